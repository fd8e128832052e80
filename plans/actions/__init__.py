"""What a person can do, one function each, with its permission check.

Pages, the API and commands all come through here. A refusal is a `plans.errors.Refusal`.
"""
