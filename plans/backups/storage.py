"""Noticing a data folder or a secret key that does not go with the database."""

from django.conf import settings

from plans.errors import Invalid
from plans.models import Provider, StoredService, Upload
from plans.models.encryption import decrypt

_LOOKED_FOR = 5


def require_the_files(lead: str = "") -> None:
    latest = Upload.objects.filter(deleted_at=None).only("id", "name").reverse()[:_LOOKED_FOR]
    if latest and not any(upload.original.exists() for upload in latest):
        raise Invalid(
            f"{lead} The uploaded files are not in {settings.PLANROOM_DATA_DIR}. Every process"
            " needs the same data folder: mount it, and name it in PLANROOM_DATA_DIR.".strip()
        )


def require_the_key(lead: str) -> None:
    stored = [
        *Provider.objects.values_list("encrypted_key", flat=True),
        *StoredService.objects.values_list("encrypted_secrets", flat=True),
        *StoredService.objects.values_list("encrypted_grant", flat=True),
    ]
    if any(stored) and not any(map(decrypt, stored)):
        raise Invalid(
            f"{lead} This secret key reads none of the stored secrets. Give the command the"
            " server's PLANROOM_SECRET_KEY and PLANROOM_DATA_DIR."
        )
