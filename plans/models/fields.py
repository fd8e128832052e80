"""Column types: JSON that keeps its digits and key order, reasons, and encrypted text."""

import base64
from typing import Any

from cryptography.fernet import Fernet, InvalidToken
from django.db import models
from django.utils.crypto import salted_hmac

from plans.language.values import Json, dumps, loads_stored, well_formed


class ExactJSONField(models.Field[Any, Any]):
    """`JSONField` reads fractions as floats, and PostgreSQL's jsonb reorders keys."""

    def get_internal_type(self) -> str:
        return "TextField"

    def from_db_value(self, value: str | None, *args: object) -> Json:
        return None if value is None else loads_stored(value)

    def get_prep_value(self, value: Json) -> str | None:
        return None if value is None else dumps(value, compact=True)

    def to_python(self, value: Json) -> Json:
        return loads_stored(value) if isinstance(value, str) else value

    def value_to_string(self, obj: models.Model) -> str:
        return dumps(self.value_from_object(obj))


class ReasonField(models.TextField[str, str]):
    """A message that may quote anything. PostgreSQL would refuse a NUL, and with it the commit."""

    def get_prep_value(self, value: object) -> str:
        return well_formed(str(value)).replace("\0", "\ufffd")


def encrypt(secret: str) -> str:
    return _fernet().encrypt(secret.encode()).decode() if secret else ""


def decrypt(stored: str) -> str | None:
    """The secret, or None if it was encrypted under another secret key."""
    try:
        return _fernet().decrypt(stored).decode() if stored else ""
    except InvalidToken:
        return None


def _fernet() -> Fernet:
    key = salted_hmac("planroom.stored-secrets", "", algorithm="sha256").digest()
    return Fernet(base64.urlsafe_b64encode(key))
