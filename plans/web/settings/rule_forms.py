from typing import Any

from django import forms

from plans.actions.outside import addresses
from plans.config.providers import endpoint_for, price_of
from plans.errors import Invalid
from plans.llm.prices import in_dollars
from plans.llm.types import Usage
from plans.models import ModelPrice, Policy
from plans.web.common.forms.base import Form, SettingsForm


class PolicyForm(SettingsForm):
    budget_usd = forms.DecimalField(
        label="A run's budget in dollars", min_value=0, max_value=10**6, decimal_places=4
    )
    budget_tokens = forms.IntegerField(
        label="A run's budget in tokens",
        min_value=0,
        max_value=10**12,
        help_text="This also holds a model that has no price. A run can set its own of either.",
    )
    second_person = forms.BooleanField(
        label="What writes must be approved by a second person, who did not write or edit it",
        required=False,
    )
    forbid_looks = forms.BooleanField(
        label="The planner may not look at rows or documents before it plans",
        required=False,
        help_text="It is still told a few values of each column, and the results of steps that have"
        " run. A run can turn looks off too.",
    )
    outside_addresses = forms.CharField(
        label="Who may be asked from outside to approve, by a link and with no account",
        required=False,
        max_length=20_000,
        widget=forms.Textarea({"rows": 3}),
        help_text="An address or an @domain on each line. Blank turns it off. As a second person,"
        " only an exact address counts.",
    )
    retention_days = forms.IntegerField(
        label="Delete runs this many days after they end",
        required=False,
        min_value=1,
        max_value=36_500,
        help_text="Blank keeps them. Older runs go within a minute of saving, for good.",
    )

    def __init__(self, data: Any) -> None:
        policy = Policy.in_force()
        super().__init__(data, initial={name: getattr(policy, name) for name in self.base_fields})
        self.initial["budget_usd"] = f"{policy.budget_usd:.4f}".rstrip("0").rstrip(".")
        for name in Policy.in_environment():
            self.fields[name].disabled = True
            self.fields[name].help_text = f"Set by PLANROOM_{name.upper()}."

    def clean_outside_addresses(self) -> str:
        try:
            return addresses.checked_list(self.cleaned_data["outside_addresses"])
        except Invalid as refusal:
            raise forms.ValidationError(str(refusal)) from None


def _rate(label: str) -> forms.Field:
    return forms.DecimalField(
        label=label, required=False, min_value=0, max_digits=12, decimal_places=6
    )


class PriceForm(Form):
    input = _rate("Input")
    cached = _rate("Cached input")
    cache_write = _rate("Cache write")
    output = _rate("Output")

    def __init__(self, role: str, data: Any = None) -> None:
        self.role, self.endpoint = role, endpoint_for(role)
        which = self.endpoint and {"provider": self.endpoint.provider, "model": self.endpoint.model}
        own = (
            ModelPrice.objects.filter(**which).values(*self.base_fields).first() if which else None
        )
        initial = {name: f"{v.normalize():f}" for name, v in (own or {}).items() if v is not None}
        super().__init__(data, initial=initial, prefix=role)

    def in_force(self) -> str:
        if not (price := price_of(self.endpoint)):
            return "Price unknown"
        # A thousand tokens, since a million would be in a dearer tier.
        counts = (
            Usage(input_tokens=1000, output_tokens=0),
            Usage(input_tokens=0, output_tokens=1000),
        )
        read, written = (in_dollars(price(each) * 1000) for each in counts)
        return f"${read} in, ${written} out"

    def clean(self) -> None:
        given = {name: rate for name, rate in self.cleaned_data.items() if rate is not None}
        if self.errors or not given:
            return
        if not {"input", "output"} <= given.keys():
            raise forms.ValidationError("Give both an input and an output price, or no price.")
        # A budget reserves for the dearest case, which it takes to be a cache write.
        if given.get("cache_write", given["input"]) < given["input"]:
            raise forms.ValidationError("A cache write costs at least as much as other input.")
