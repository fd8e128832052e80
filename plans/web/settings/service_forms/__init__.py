"""A form for each kind of service."""

from plans.web.settings.service_forms.base import ServiceForm
from plans.web.settings.service_forms.chat import ChatForm
from plans.web.settings.service_forms.connections import HttpForm, PostgresForm
from plans.web.settings.service_forms.mail import MailForm
from plans.web.settings.service_forms.mcp import McpForm
from plans.web.settings.service_forms.web import FetchForm, SearchForm

FORMS: dict[str, type[ServiceForm]] = {
    form.kind: form
    for form in (MailForm, ChatForm, SearchForm, FetchForm, PostgresForm, HttpForm, McpForm)
}
