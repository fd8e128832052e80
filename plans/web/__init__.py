"""Pages, forms and websocket consumers. Thin: parse, call an action, render."""
