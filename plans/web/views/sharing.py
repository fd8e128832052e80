from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from plans.actions import sharing
from plans.models import User
from plans.web.requests import PageRequest


@require_http_methods(["GET", "POST"])
def share(request: PageRequest, kind: str, **key: UUID) -> HttpResponse:
    thing = sharing.find_own(request.user, kind, *key.values())
    if request.method == "POST":
        username, level = request.POST.get("username", ""), request.POST.get("access", "")
        sharing.share(request.actor, kind, thing.pk, username, level)
        return redirect(request.path)
    others = User.objects.filter(is_active=True, is_auditor=False).exclude(pk=request.user.pk)
    context = {
        "thing": thing,
        "kind": kind,
        "shares": thing.shares.select_related("user"),
        "others": others.order_by("name", "username"),
    }
    return render(request, "accounts/share.html", context)
