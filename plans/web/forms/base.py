from typing import Any

from django import forms


class Form(forms.Form):
    """Rendered by our own field template, with no colons after the labels."""

    template_name = "forms/form.html"

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.label_suffix = ""
