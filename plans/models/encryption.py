"""Secrets as they are stored: encrypted under the installation's secret key."""

import base64

from cryptography.fernet import Fernet, InvalidToken
from django.utils.crypto import salted_hmac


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
