import secrets

from django.contrib.auth.hashers import UNUSABLE_PASSWORD_PREFIX
from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils.crypto import constant_time_compare, salted_hmac

from plans.errors import Forbidden, Invalid, NotFound
from plans.models import ApiToken, User


def needs_setup() -> bool:
    """True until somebody can sign in. Users made for tokens have no password."""
    return not User.objects.exclude(password__startswith=UNUSABLE_PASSWORD_PREFIX).exists()


def setup_code() -> str:
    return salted_hmac("planroom.first-account", "", algorithm="sha256").hexdigest()[:32]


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
    token = f"planroom_{secrets.token_urlsafe(32)}"
    with transaction.atomic():
        user = User.objects.filter(username=username).first() or User.objects.create_user(username)
        user.is_superuser |= admin
        user.save()
        ApiToken.objects.create(user=user, digest=ApiToken.digest_of(token))
    return token


def user_with_token(token: str) -> User | None:
    return User.objects.filter(tokens__digest=ApiToken.digest_of(token), is_active=True).first()


def update_profile(user: User, name: str, email: str, time_zone: str) -> None:
    user.name, user.email, user.time_zone = name, email, time_zone
    user.save(update_fields=["name", "email", "time_zone"])


def require_admin(user: User) -> None:
    if not user.is_admin:
        raise Forbidden("Only an admin can see or change these settings.")
