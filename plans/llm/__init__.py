"""The one gateway to language models, over the Responses and Chat Completions protocols."""
