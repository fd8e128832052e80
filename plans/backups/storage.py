"""Noticing a data folder that does not go with the database."""

from django.conf import settings

from plans.errors import Invalid
from plans.models import Upload

_LOOKED_FOR = 5


def require_the_files(lead: str = "") -> None:
    latest = Upload.objects.filter(deleted_at=None).only("id", "name").reverse()[:_LOOKED_FOR]
    if latest and not any(upload.original.exists() for upload in latest):
        raise Invalid(
            f"{lead} The uploaded files are not in {settings.PLANROOM_DATA_DIR}. Every process"
            " needs the same data folder: mount it, and name it in PLANROOM_DATA_DIR.".strip()
        )
