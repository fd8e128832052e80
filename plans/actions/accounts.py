import secrets

from django.contrib.auth.hashers import UNUSABLE_PASSWORD_PREFIX
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet
from django.utils.crypto import constant_time_compare, salted_hmac

from plans.actions.lookup import one_of
from plans.engine.core import push
from plans.errors import Forbidden, Invalid, NotFound
from plans.models import AdminEntry, ApiToken, User
from plans.models.prepared import prepared

AUDITORS_ONLY_READ = "An auditor can read every run, and change nothing."


def needs_setup() -> bool:
    """True until somebody can sign in. Users made for tokens have no password."""
    return not User.objects.exclude(password__startswith=UNUSABLE_PASSWORD_PREFIX).exists()


def setup_code() -> str:
    """The code in the setup link. A restore changes it, or an old backup would revive it."""
    restore = AdminEntry.last_restore()
    since = restore.created_at.isoformat() if restore else ""
    return salted_hmac("planroom.first-account", since, algorithm="sha256").hexdigest()[:32]


def require_setup_link(code: str) -> None:
    if not (constant_time_compare(code, setup_code()) and needs_setup()):
        raise NotFound("This set-up link has been used, or is not the one that the server printed.")


def create_first_account(code: str, username: str, password: str, **profile: str) -> User:
    """A user who so far has only a token can be taken over, and keeps their runs."""
    with transaction.atomic():
        require_setup_link(code)
        user, _ = User.objects.update_or_create(
            username=username, defaults={**profile, "is_superuser": True}
        )
        user.set_password(password)
        user.save()
    return user


def create_token(username: str, *, admin: bool = False) -> str:
    try:
        User._meta.get_field("username").clean(username, None)
    except ValidationError as error:
        raise Invalid(" ".join(error.messages)) from None
    with transaction.atomic():
        user = User.objects.filter(username=username).first() or User.objects.create_user(username)
        if not user.is_active:
            raise Invalid(f"{username} is deactivated. An admin can reactivate them.")
        if admin and not user.is_admin:
            AdminEntry.add(None, "person.changed", f"{username} is now admin, by command.")
        if admin:
            user.is_superuser, user.is_auditor = True, False
        user.save()
        return add_token(user, "Made by command")


def add_token(user: User, name: str) -> str:
    token, name = f"planroom_{secrets.token_urlsafe(32)}", name.replace("\0", "").strip()[:80]
    ApiToken.objects.create(user=user, name=name, digest=ApiToken.digest_of(token))
    return token


def revoke_token(user: User, token_id: int) -> None:
    one_of(user.tokens.all(), token_id, "token").delete()


def user_with_token(token: str) -> User | None:
    return next(iter(_holder_of(ApiToken.digest_of(token))), None)


@prepared
def _holder_of(digest: str) -> QuerySet[User]:
    return User.objects.filter(tokens__digest=digest, is_active=True)


def update_profile(
    user: User, name: str, email: str, time_zone: str, wants_mail: bool = False
) -> None:
    user.name, user.email, user.time_zone, user.wants_mail = name, email, time_zone, wants_mail
    user.save(update_fields=["name", "email", "time_zone", "wants_mail"])


def change_password(user: User, present: str, password: str) -> None:
    """Change the password. Other sessions end, because they hold a hash of the old one."""
    if not user.check_password(present):
        raise Invalid("That is not your present password.")
    user.set_password(password)
    user.save(update_fields=["password"])
    push.access_changed(user.pk)


def require_admin(user: User) -> None:
    if not user.is_admin:
        raise Forbidden("Only an admin can see or change these settings.")


def require_not_auditor(user: User) -> None:
    if user.is_auditor:
        raise Forbidden(AUDITORS_ONLY_READ)
