"""Inviting people, and changing what they may do. All but following a link is for admins."""

import secrets
from datetime import timedelta

from axes.utils import reset as forget_failed_sign_ins
from django.db import transaction
from django.db.models import QuerySet
from django.urls import reverse
from django.utils import timezone

from plans.actions.accounts import require_admin
from plans.actions.lookup import one_of
from plans.engine import push
from plans.errors import Conflict, Invalid, NotFound
from plans.models import AdminEntry, ApiToken, Invitation, Role, User

_INVITATION_LASTS, _RESET_LASTS = timedelta(days=7), timedelta(days=1)


def open_invitations() -> QuerySet[Invitation]:
    return Invitation.objects.filter(expires_at__gt=timezone.now())


def invite(admin: User, role: str, note: str) -> str:
    """The link's path. Only its hash is kept, so it can be shown just once."""
    require_admin(admin)
    note = note.replace("\0", "").strip()[:150]
    AdminEntry.add(
        admin, "person.invited", f"Invited {note or 'somebody'} as {_role(role).label.lower()}."
    )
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
            _give(user, Role(invitation.role))
        user.set_password(password)
        user.save()
        what = "set a new password" if invitation.user else f"joined as {user.role.label.lower()}"
        AdminEntry.add(user, "person.joined", f"{user.username} {what}.")
    forget_failed_sign_ins(username=user.username)
    push.inbox_changed(user.pk)
    return user


def change_person(admin: User, user_id: int, role: str, is_active: bool) -> None:
    """A deactivated person's sessions, tokens and sockets stop working. Their runs stay."""
    require_admin(admin)
    user = one_of(User.objects.all(), user_id, "person")
    if user == admin:
        raise Conflict("You cannot change your own role. Another admin can.")
    _give(user, _role(role))
    user.is_active = is_active
    with transaction.atomic():
        user.save(update_fields=["is_superuser", "is_auditor", "is_active"])
        if not is_active:
            Invitation.objects.filter(user=user).delete()
        if not (is_active and user.is_admin):
            # Otherwise a link that they had made would let them back in.
            Invitation.objects.filter(made_by=user).delete()
        state = f"is now {user.role.label.lower()}" if is_active else "is deactivated"
        AdminEntry.add(admin, "person.changed", f"{user.username} {state}.")
    push.inbox_changed(user.pk)


def _role(name: str) -> Role:
    if name not in Role.values:
        raise Invalid(f"A role is one of {', '.join(Role.values)}.")
    return Role(name)


def _give(user: User, role: Role) -> None:
    user.is_superuser, user.is_auditor = role == Role.ADMIN, role == Role.AUDITOR


def _link(lasts: timedelta, **fields: object) -> str:
    code = secrets.token_urlsafe(32)
    expiry = timezone.now() + lasts
    Invitation.objects.create(digest=ApiToken.digest_of(code), expires_at=expiry, **fields)
    return reverse("join", args=[code])
