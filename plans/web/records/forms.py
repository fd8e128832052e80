from django import forms
from django.http import QueryDict

from plans.config.services import available_tools
from plans.models import Playbook, Run, User
from plans.records.search import Filters, owners_seen_by
from plans.web.common.forms.base import Form

_ANY = [("", "Any")]


class SearchForm(Form):
    """Its choices come from what the person can see, so they give nothing else away."""

    q = forms.CharField(label="Goal or answer", required=False, max_length=200)
    status = forms.ChoiceField(required=False, choices=[*_ANY, *Run.Status.choices])
    person = forms.ChoiceField(required=False)
    # Any name can be typed, since a tool may be gone, and listing those used would read every call.
    tool = forms.CharField(
        required=False, max_length=200, widget=forms.TextInput({"list": "tool-names"})
    )
    playbook = forms.ChoiceField(required=False)
    since = forms.DateField(label="From", required=False, widget=forms.DateInput({"type": "date"}))
    until = forms.DateField(label="To", required=False, widget=forms.DateInput({"type": "date"}))
    wrote = forms.BooleanField(label="Made a write", required=False)

    def __init__(self, query: QueryDict, user: User, *, of_writes: bool = False) -> None:
        super().__init__(query)
        owners = owners_seen_by(user)
        choices = {
            "person": [
                (owner.username, owner.username if of_writes else str(owner)) for owner in owners
            ],
            "playbook": Playbook.objects.visible_to(user).values_list("id", "name"),
        }
        for name, listed in choices.items():
            self.fields[name] = forms.ChoiceField(required=False, choices=[*_ANY, *listed])
        if of_writes:
            self.fields["q"].label = "Recipient"
            self.fields["person"].label = "Run by"
            for name in ("status", "playbook", "wrote"):
                del self.fields[name]

    def tool_names(self) -> list[str]:
        return sorted(available_tools())

    def filters(self) -> Filters | None:
        """The filters, or None if one cannot be read: ignoring it would show too much."""
        if not self.is_valid():
            return None
        return Filters(**{name: value for name, value in self.cleaned_data.items() if value})
