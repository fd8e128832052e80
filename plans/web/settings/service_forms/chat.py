"""The form for the team's chat."""

from typing import Any

from django import forms

from plans.errors import Fault
from plans.tools import chat
from plans.tools.services import Kind, Service
from plans.web.settings.service_forms.base import ServiceForm
from plans.web.settings.service_forms.fields import secret_field


class ChatForm(ServiceForm):
    kind, heading, secret_fields = Kind.CHAT, "Team chat", ("address",)
    introduction = (
        "Notices about everyone's triggers are posted there. They name the playbook and its"
        " owner, and hold no data and no link that decides."
    )
    address = secret_field(
        "Address",
        "A webhook's address from Slack, Teams, Discord or Google Chat, or an Apprise address,"
        " such as mmosts://chat.example.com/TOKEN for Mattermost.",
    )

    def __init__(self, data: Any, service: Service | None) -> None:
        super().__init__(data, service)
        # The address is all that there is, so without it the chat is removed instead.
        self.fields.pop("forget", None)
        self.fields["address"].required = not (service and service.secrets)

    def clean_address(self) -> str:
        address: str = self.cleaned_data["address"]
        if address:
            try:
                chat.require_valid(address)
            except Fault as fault:
                raise forms.ValidationError(fault.message) from None
        return address
