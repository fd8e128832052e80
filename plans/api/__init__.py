"""The JSON API. Thin: parse, call an action, render."""
