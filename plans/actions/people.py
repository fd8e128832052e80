"""Inviting people, and changing what they may do. All but following a link is for admins."""

import secrets
from contextlib import suppress
from datetime import timedelta

from axes.utils import reset as forget_failed_sign_ins
from django.contrib.auth import SESSION_KEY
from django.contrib.sessions.models import Session
from django.db import transaction
from django.db.models import Q, QuerySet
from django.urls import reverse
from django.utils import timezone

from plans.actions.accounts import require_admin
from plans.actions.lookup import one_of
from plans.actions.outside.states import revoke_disallowed
from plans.engine.core import push
from plans.engine.core.transitions import Actor
from plans.engine.runs import lifecycle
from plans.engine.writes import lapses
from plans.errors import Conflict, Forbidden, Invalid, NotFound
from plans.models import AdminEntry, ApiToken, Invitation, Role, User

_INVITATION_LASTS, _RESET_LASTS = timedelta(days=7), timedelta(days=1)
_CHECK_PEOPLE_FOR = timedelta(days=14)


def open_invitations() -> QuerySet[Invitation]:
    return Invitation.objects.filter(expires_at__gt=timezone.now())


def recent_restore() -> AdminEntry | None:
    """A restore brings people back as they were, so for a while admins are asked to check."""
    entry = AdminEntry.last_restore()
    return entry if entry and entry.created_at > timezone.now() - _CHECK_PEOPLE_FOR else None


def invite(admin: User, role: str, note: str) -> str:
    """Make an invitation and return its link's path, of which only a hash is kept."""
    require_admin(admin)
    note = note.replace("\0", "").strip()[:150]
    text = f"Invited {note or 'somebody'} as {_role(role).label.lower()}."
    AdminEntry.add(admin, "person.invited", text)
    return _link(_INVITATION_LASTS, made_by=admin, role=role, note=note)


def withdraw_invitation(admin: User, invitation_id: int) -> None:
    require_admin(admin)
    invitation = one_of(Invitation.objects.all(), invitation_id, "invitation")
    AdminEntry.add(admin, "person.uninvited", f"Withdrew the invitation of {invitation}.")
    invitation.delete()


def reset_password(admin: User, user_id: int) -> tuple[User, str]:
    require_admin(admin)
    user = one_of(User.objects.filter(is_active=True), user_id, "active person")
    return user, new_reset_link(admin, user)


def new_reset_link(admin: User | None, user: User) -> str:
    Invitation.objects.filter(user=user).delete()
    AdminEntry.add(admin, "person.reset", f"Made a password link for {user.username}.")
    return _link(_RESET_LASTS, made_by=admin, user=user)


def find_invitation(code: str) -> Invitation:
    found = open_invitations().filter(digest=ApiToken.digest_of(code)).first()
    if found is None:
        raise NotFound("This link has been used, has expired or was withdrawn. Ask for a new one.")
    return found


def accept(code: str, password: str, username: str = "", **profile: str) -> User:
    with transaction.atomic():
        invitation = find_invitation(code)
        user = invitation.user or User(username=username, **profile)
        if not Invitation.objects.filter(pk=invitation.pk).delete()[0]:
            raise NotFound("This link has just been used.")
        if user.pk is None:
            if User.objects.filter(username__iexact=username).exists():
                raise Invalid("That username is taken.")
            _set_role(user, Role(invitation.role))
        user.set_password(password)
        user.save()
        what = "set a new password" if invitation.user else f"joined as {user.role.label.lower()}"
        AdminEntry.add(user, "person.joined", f"{user.username} {what}.")
    forget_failed_sign_ins(username=user.username)
    push.access_changed(user.pk)
    return user


def change_role(admin: User, user_id: int, role: str, shown_role: str) -> None:
    """Change a person's role, if it is still the `shown_role` that the admin's page showed."""
    with transaction.atomic():
        user = _locked_person(admin, user_id)
        _require_as_shown(user, shown_role, is_active=True)
        if _role(role) == user.role:
            return
        _set_role(user, _role(role))
        user.save(update_fields=["is_superuser", "is_auditor"])
        lapses.look_over(user)
        # Otherwise a link that they had made as an admin would give that role back.
        Invitation.objects.filter(made_by=user).delete()
        revoke_disallowed()
        text = f"{user.username} is now {user.role.label.lower()}, and was {shown_role}."
        AdminEntry.add(admin, "person.changed", text)
    push.access_changed(user.pk)


def deactivate(admin: User, user_id: int) -> None:
    """Deactivate a person. Their sessions, tokens and links end for good; their runs stay."""
    with transaction.atomic():
        user = _locked_person(admin, user_id)
        if user.is_active:
            _set_active(user, False)
            lapses.look_over(user)
            AdminEntry.add(admin, "person.changed", f"{user.username} is deactivated.")
    push.access_changed(user.pk)


def cancel_runs(actor: Actor, user_id: int) -> None:
    """Cancel a deactivated person's unfinished runs, which the admin need not be able to read."""
    require_admin(actor.user)
    user = one_of(User.objects.all(), user_id, "person")
    if user.is_active:
        raise Conflict(f"{user} is active, so their runs are theirs to cancel.")
    for run in user.runs.roots().listed().unfinished():
        # It may have ended by itself meanwhile.
        with suppress(Conflict):
            lifecycle.cancel(run, actor)
            text = f"Cancelled the run {run.id} of {user.username}, who is deactivated."
            AdminEntry.add(actor.user, "run.cancelled", text)


def reactivate(admin: User, user_id: int, shown_role: str) -> None:
    """Let a person sign in again with their password, and with nothing else that they had."""
    with transaction.atomic():
        user = _locked_person(admin, user_id)
        _require_as_shown(user, shown_role, is_active=False)
        _set_active(user, True)
        AdminEntry.add(admin, "person.changed", f"{user.username} is reactivated, as {shown_role}.")


def _locked_person(admin: User, user_id: int) -> User:
    """The admin's row is locked too, so that two admins cannot remove each other at once."""
    both = User.objects.select_for_update(no_key=True).filter(pk__in=[admin.pk, user_id])
    if not any(each == admin and each.is_active and each.is_admin for each in both.order_by("pk")):
        raise Forbidden("Only an admin can change people.")
    user = one_of(both, user_id, "person")
    if user == admin:
        raise Conflict("You cannot change your own role. Another admin can.")
    return user


def _require_as_shown(user: User, role: str, is_active: bool) -> None:
    if (user.role, user.is_active) != (role, is_active):
        state = f"an active {user.role}" if user.is_active else f"a deactivated {user.role}"
        raise Conflict(f"{user} has become {state} since this page was loaded. Nothing was saved.")


def _set_active(user: User, is_active: bool) -> None:
    """End their tokens, links and sessions either way: a race with deactivation may leave some."""
    user.is_active = is_active
    user.save(update_fields=["is_active"])
    user.tokens.all().delete()
    Invitation.objects.filter(Q(user=user) | Q(made_by=user)).delete()
    revoke_disallowed()
    for session in Session.objects.filter(expire_date__gt=timezone.now()):
        if session.get_decoded().get(SESSION_KEY) == str(user.pk):
            session.delete()


def _role(name: str) -> Role:
    if name not in Role.values:
        raise Invalid(f"A role is one of {', '.join(Role.values)}.")
    return Role(name)


def _set_role(user: User, role: Role) -> None:
    user.is_superuser, user.is_auditor = role == Role.ADMIN, role == Role.AUDITOR


def _link(lasts: timedelta, **fields: object) -> str:
    code = secrets.token_urlsafe(32)
    expiry = timezone.now() + lasts
    Invitation.objects.create(digest=ApiToken.digest_of(code), expires_at=expiry, **fields)
    return reverse("join", args=[code])
