import hashlib
import os
import shutil
from pathlib import Path

from django.conf import settings
from django.core.files.uploadedfile import UploadedFile

from plans.errors import Fault, Invalid, TooLarge
from plans.language.wording import megabytes
from plans.models import Upload, User
from plans.tools.sandbox import children


def upload_file(user: User, file: "UploadedFile[bytes]") -> Upload:
    """Keep the file as it came, and read its tables."""
    name, limit = file.name or "data.csv", settings.PLANROOM_MAX_UPLOAD_BYTES
    if (file.size or 0) > limit:
        raise TooLarge(f"{name} is over the upload limit of {megabytes(limit)}.")
    upload = Upload(owner=user, name=name, size=file.size or 0)
    upload.folder.mkdir(parents=True)
    try:
        upload.sha256 = _store(file, upload.original)
        _read_tables(upload)
        upload.save()
    except BaseException:
        shutil.rmtree(upload.folder, ignore_errors=True)
        raise
    return upload


def _store(file: "UploadedFile[bytes]", path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("wb") as stored:
        for chunk in file.chunks():
            stored.write(chunk)
            digest.update(chunk)
        stored.flush()
        os.fsync(stored.fileno())
    return digest.hexdigest()


def _read_tables(upload: Upload) -> None:
    request = {
        "source": str(upload.original),
        "name": upload.name,
        "database": str(upload.database),
        "text": str(upload.text),
        "max_bytes": settings.PLANROOM_MAX_EXPANDED_BYTES,
    }
    try:
        found = children().call("load", request, settings.PLANROOM_FILE_SECONDS)
    except Fault as fault:
        raise Invalid(f"{upload.name} could not be read. {fault.message}") from None
    upload.tables, upload.notes, upload.warnings = (
        found["tables"],
        found["notes"],
        found["warnings"],
    )
