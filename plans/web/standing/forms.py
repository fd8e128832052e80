import re
from datetime import date
from typing import Any

from django import forms

from plans.config.limits import typed_number
from plans.engine.writes import bounds
from plans.engine.writes.bounds import BadBound, Bounds
from plans.language.values import JsonObject, dumps
from plans.llm.prices import in_dollars
from plans.web.common.forms.base import Form

_BETWEEN_RECIPIENTS = re.compile(r"[\s,;]+")


class BoundsForm(Form):
    """It only gathers the fields. `Bounds` judges them, as it does for the API."""

    max_writes = forms.CharField(
        label="At most, in one run",
        help_text="Emails and other changes together.",
        required=False,
        widget=forms.NumberInput({"min": 0, "max": bounds.MOST_WRITES}),
    )
    recipients = forms.CharField(
        label="Email only to",
        help_text="Addresses, or @acme.com for a domain without its subdomains. Cc and Bcc count.",
        required=False,
        widget=forms.Textarea({"rows": 3, "spellcheck": "false"}),
    )
    tools = forms.MultipleChoiceField(
        label="Other changes",
        help_text="A ticked call is allowed whatever its data.",
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )
    until = forms.CharField(
        label="Last day", required=False, widget=forms.DateInput({"type": "date"})
    )
    budget_usd = forms.CharField(
        label="Budget of a run, in dollars",
        help_text="Optional. It can only lower the usual budget.",
        required=False,
        widget=forms.NumberInput({"min": 0, "step": "any"}),
    )

    def __init__(
        self, data: Any, proposed: Bounds, kinds: list[JsonObject], sends_mail: bool, today: date
    ) -> None:
        """`kinds` are the playbook's writes other than mail."""
        initial = {
            "max_writes": proposed.max_writes,
            "recipients": "\n".join(proposed.recipients),
            "tools": [dumps(each) for each in proposed.tools],
            "until": proposed.until.isoformat(),
            "budget_usd": in_dollars(proposed.budget_nano),
        }
        super().__init__(data, initial=initial)
        self._kinds, self._today = {dumps(each): each for each in kinds}, today
        # What the fields say, or None while one is wrong.
        self.bounds = None if self.is_bound else proposed
        tools = self.fields["tools"]
        assert isinstance(tools, forms.MultipleChoiceField)
        tools.choices = [(key, bounds.in_words(kind)) for key, kind in self._kinds.items()]
        if not sends_mail:
            del self.fields["recipients"]

    def clean(self) -> None:
        values = self.cleaned_data
        given = {
            "max_writes": typed_number(values.get("max_writes")),
            "until": values.get("until"),
            "recipients": list(
                filter(None, _BETWEEN_RECIPIENTS.split(values.get("recipients", "")))
            ),
            "tools": [self._kinds[key] for key in values.get("tools", ())],
            "budget_usd": typed_number(values.get("budget_usd")),
        }
        try:
            read = Bounds.read(given, self._today)
        except BadBound as refusal:
            self.add_error(refusal.field, str(refusal))
        else:
            self.bounds = None if self.errors else read
