from django.conf import settings
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET, require_POST

from plans.actions import people
from plans.actions.accounts import require_admin
from plans.models import Role, User
from plans.web.requests import PageRequest


@require_GET
def overview(request: PageRequest) -> HttpResponse:
    return _render(request, "settings/people_page.html")


@require_POST
def invite(request: PageRequest) -> HttpResponse:
    path = people.invite(request.user, request.POST.get("role", ""), request.POST.get("note", ""))
    return _with_link(request, path, "Send this link yourself. It works once, within seven days.")


@require_POST
def withdraw(request: PageRequest, invitation_id: int) -> HttpResponse:
    people.withdraw_invitation(request.user, invitation_id)
    return _render(request)


@require_POST
def change(request: PageRequest, user_id: int) -> HttpResponse:
    role, is_active = request.POST.get("role", ""), request.POST.get("active") == "yes"
    people.change_person(request.user, user_id, role, is_active)
    return _render(request)


@require_POST
def reset(request: PageRequest, user_id: int) -> HttpResponse:
    user, path = people.reset_password(request.user, user_id)
    return _with_link(request, path, f"Give this link to {user}. It works once, within a day.")


def _with_link(request: PageRequest, path: str, advice: str) -> HttpResponse:
    link = (
        settings.PLANROOM_URL + path if settings.PLANROOM_URL else request.build_absolute_uri(path)
    )
    return _render(request, link=link, advice=advice)


def _render(
    request: PageRequest, template: str = "settings/people.html", **said: str
) -> HttpResponse:
    require_admin(request.user)
    context = {
        "people": User.objects.order_by("-is_active", "username"),
        "invitations": people.open_invitations().filter(user=None),
        "roles": Role.choices,
    }
    return render(request, template, {**context, **said})
