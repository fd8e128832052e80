"""Taking a trigger's files in as uploads: from a folder, a connection or a webhook's request."""

import hashlib
import threading
from datetime import date

from django.conf import settings
from django.core.files import File
from django.core.files.base import ContentFile
from django.utils import timezone

from plans.actions.files import ingest
from plans.actions.firing import folders, settling
from plans.actions.firing.folders import Listed
from plans.actions.firing.sources import DownloadSource, FolderSource, Source
from plans.engine.calls import provider_queue
from plans.engine.core import database
from plans.errors import Fault, Invalid, Outlook, TooLarge
from plans.language.values import JsonObject
from plans.language.wording import megabytes
from plans.models import ProviderGate, Trigger, Upload
from plans.tools import http_request, run_folder

_LONGEST_NAME = 255


def from_source(trigger: Trigger, source: Source, day: date, stop: threading.Event) -> JsonObject:
    """What a firing keeps of the source's present file."""
    if isinstance(source, DownloadSource):
        return _download(trigger, source, day, stop)
    return from_folder(trigger, _newest(source))


def from_folder(trigger: Trigger, file: Listed) -> JsonObject:
    settling.require_settled(file)
    with run_folder.scratch() as scratch:
        folders.copy(file, scratch / "copy")
        with (scratch / "copy").open("rb") as copied:
            taken = take(trigger, file.name, File(copied))
    return taken | {"modified": file.modified_ns // 10**9}


def take(trigger: Trigger, name: str, file: "File[bytes]") -> JsonObject:
    """Read a file as any upload is read. One that an earlier run has is not stored again."""
    name, limit = name[-_LONGEST_NAME:], settings.PLANROOM_MAX_UPLOAD_BYTES
    if file.size > limit:
        raise TooLarge(f"{name} is over the upload limit of {megabytes(limit)}.")
    digest = hashlib.sha256()
    for chunk in file.chunks():
        digest.update(chunk)
    same = trigger.uploads.filter(
        owner=trigger.owner_id, name=name, sha256=digest.hexdigest(), version=1
    )
    upload = same.filter(deleted_at=None, reader=Upload.READER).exclude(attachments=None).first()
    if not upload:
        database.release_connection()
        upload = Upload(owner_id=trigger.owner_id, trigger=trigger, name=name, size=file.size)
        _read(upload, file)
    return {"upload": str(upload.id), "name": name, "sha256": upload.sha256}


def _read(upload: Upload, file: "File[bytes]") -> None:
    try:
        # The playbook's choices may yet make sense of a file that cannot be read without them.
        ingest(upload, file, keep_unread=True)
    except Invalid as refusal:
        # A reader that was killed, as all are when the server stops, says nothing of the file.
        if isinstance(refusal.__cause__, Fault) and refusal.__cause__.outlook == Outlook.PASSING:
            raise Fault(refusal.__cause__.code, str(refusal), Outlook.PASSING) from None
        raise


def _newest(source: FolderSource) -> Listed:
    files = [each for each in folders.files_in(source.folder) if each.matches(source.pattern)]
    if not files:
        raise Fault("bad_source", f"{source.folder} has no file like {source.pattern}.")
    return files[-1]


def _download(
    trigger: Trigger, source: DownloadSource, day: date, stop: threading.Event
) -> JsonObject:
    arguments = source.arguments_on(day)
    service, gate = source.service_for(arguments), http_request.gate(arguments)
    key, now = provider_queue.key_of(gate), timezone.now()
    closed = ProviderGate.objects.filter(provider=key, closed_until__gt=now)
    if until := closed.values_list("closed_until", flat=True).first():
        seconds = (until - now).total_seconds()
        raise Fault("queued", f"{gate.label} is busy.", Outlook.THROTTLED, seconds)
    database.release_connection()
    try:
        name, content = http_request.download(service, arguments, stop)
    except Fault as fault:
        if fault.retry_after:
            ProviderGate.objects.get_or_create(provider=key)
            provider_queue.close_for(key, fault.retry_after)
        raise
    return take(trigger, name, ContentFile(content))
