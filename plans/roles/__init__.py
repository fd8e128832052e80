"""What the models are asked, and what is made of their replies.

A role is a pure function from the calls so far to the next move. The engine makes each call and
records it, so resuming after a crash is the ordinary path and no question is asked twice.
"""
