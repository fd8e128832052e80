import re
from functools import cached_property

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET, require_POST

from plans.actions.inbox import Item, waiting_for
from plans.actions.notices import Entry, dismiss_notices, unread_by
from plans.models import User
from plans.web.common.requests import PageRequest

_ID = re.compile(r"[0-9]{1,18}")


@require_GET
def inbox(request: PageRequest) -> HttpResponse:
    return render(request, "inbox/page.html")


@require_POST
def dismiss(request: PageRequest) -> HttpResponse:
    posted = request.POST.getlist("notice")
    dismiss_notices(request.user, [int(each) for each in posted if _ID.fullmatch(each)])
    return render(request, "inbox/notices.html")


def waiting(request: HttpRequest) -> dict[str, object]:
    """A context processor. Lazy, because only whole pages show the header."""
    return {"inbox": Inbox(request.user)}


class Inbox:
    def __init__(self, user: object) -> None:
        self._user = user

    @cached_property
    def waiting(self) -> list[Item]:
        return waiting_for(self._user) if isinstance(self._user, User) else []

    @cached_property
    def notices(self) -> list[Entry]:
        return unread_by(self._user, self.waiting) if isinstance(self._user, User) else []

    def count(self) -> int:
        return len(self.waiting) + len(self.notices)
