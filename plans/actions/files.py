import hashlib
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any
from uuid import UUID

from django.conf import settings
from django.core.files import File
from django.db import transaction
from django.db.models import Count, Q, QuerySet, TextField
from django.db.models.functions import Cast
from django.utils import timezone

from plans.actions.lookup import find_run, find_upload
from plans.engine.context import progress
from plans.engine.context.run import attached_tables
from plans.engine.core.transitions import Actor, transition
from plans.errors import Conflict, Fault, Forbidden, Invalid, NotFound, TooLarge
from plans.language.values import Json, JsonObject, dumps
from plans.language.wording import megabytes
from plans.models import Access, AdminEntry, Attachment, Run, StepRun, Upload, User
from plans.sandbox.shared import children
from plans.tables.schema import Table, quote_name
from plans.tools import sql_query
from plans.tools.base import Workspace

_PREVIEW_ROWS = 10
_QUOTING_FIELDS = ("tables", "notes", "warnings", "column_warnings", "doubts", "applied_choices")


class KeptUnread(Invalid):
    """A file that could not be read, and is kept so that its owner can say how to read it."""

    def __init__(self, upload: Upload) -> None:
        cause = f"{upload.name} could not be read. {upload.error}"
        advice = "It is kept under Files, where you can say how to read it."
        super().__init__(f"{cause} {advice}", for_programs=cause)
        self.upload = upload


def upload_file(user: User, file: "File[bytes]") -> Upload:
    """Keep the file as it came, and read its tables or its text."""
    name, limit = file.name or "data.csv", settings.PLANROOM_MAX_UPLOAD_BYTES
    if file.size > limit:
        raise TooLarge(f"{name} is over the upload limit of {megabytes(limit)}.")
    upload = ingest(Upload(owner=user, name=name, size=file.size), file, keep_unread=True)
    require_read(upload)
    return upload


def require_read(upload: Upload) -> None:
    if upload.error:
        raise KeptUnread(upload)


def files_of(
    user: User, access: Access = Access.REVIEW, with_unread: bool = False
) -> QuerySet[Upload]:
    """The user's own files, but for their triggers', and those shared with them by name."""
    named = Q(owner=user, trigger=None) | Q(pk__in=user.shares.values("upload"))
    kept = Upload.objects.visible_to(user, access).filter(named).select_related("owner")
    if not with_unread:
        kept = kept.filter(error="")
    uses = Attachment.objects.used().filter(run__parent=None)
    run_count = Count("attachments", filter=Q(attachments__in=uses))
    return kept.annotate(run_count=run_count).order_by("-created_at")


def draft_count(user: User, upload: Upload) -> int:
    return upload.goals.filter(runs=None, owner=user).count()


def others_evidence(user: User) -> QuerySet[Upload]:
    """The files that their owners cannot delete. An admin sees their names, not their contents."""
    used = Upload.objects.filter(
        deleted_at=None, attachments__in=Attachment.objects.used()
    ).exclude(owner=user)
    return used.select_related("owner").distinct() if user.is_admin else used.none()


def preview(upload: Upload) -> Iterator[tuple[Table, JsonObject]]:
    workspace = Workspace(tables=attached_tables([upload]), time_zone=upload.owner.time_zone)
    for each in workspace.tables:
        query = f"SELECT * FROM {quote_name(each.name)} LIMIT {_PREVIEW_ROWS}"
        try:
            yield each.table, sql_query.run({}, {"query": query}, workspace)
        except Fault as fault:
            yield each.table, {"text": f"No preview: {fault.message}"}


def delete_file(actor: Actor, upload_id: UUID | str) -> None:
    """A file that a run used is evidence: only an admin can delete it, and its runs say so."""
    user = actor.user
    evidence = others_evidence(user).filter(pk=upload_id).first()
    upload = evidence or find_upload(user, upload_id, Access.OWN)
    with transaction.atomic():
        runs = list(Run.objects.filter(attachments__upload=upload))
        is_evidence = upload.attachments.used().exists()
        if is_evidence and not user.is_admin:
            raise Forbidden(f"{upload} is evidence for a run, so only an admin can delete it.")
        if upload.attachments.current().filter(run__finished_at=None).exists():
            raise Conflict(
                f"A run that has not ended uses {upload}. Take it off that run, or end the run."
            )
        for run in runs:
            with transition(run.id, actor) as change:
                change.record("run.file_deleted", name=upload.name, sha256=upload.sha256)
        if is_evidence:
            text = f"Deleted the file {upload.name} of {upload.owner}, which runs had used."
            AdminEntry.add(user, "file.deleted", text, sha256=upload.sha256)
        if upload.folder.exists():
            (upload.folder / Upload.UNSETTLED).touch()
        # The row stays, without the sample values that it held. Drafts that have it say so.
        upload.deleted_at, upload.error = timezone.now(), ""
        for field in _QUOTING_FIELDS:
            setattr(upload, field, [])
        upload.save()
    shutil.rmtree(upload.folder, ignore_errors=True)


def made_file_headers(name: str) -> dict[str, str]:
    """Whatever an SVG file holds, a browser that opens it runs and fetches nothing."""
    policy = "default-src 'none'; style-src 'unsafe-inline'; sandbox"
    return {"Content-Security-Policy": policy} if name.lower().endswith(".svg") else {}


def made_file(user: User, run_id: UUID | str, digest: str, name: str) -> Path:
    """A fork's reused result links to the first run. If that is gone, the fork's copy serves."""
    try:
        run = find_run(user, run_id)
    except NotFound:
        reused = StepRun.objects.filter(run__in=Run.objects.visible_to(user), reused__isnull=False)
        candidates = reused.annotate(text=Cast("reused", TextField())).filter(text__contains=digest)
        for row in candidates.select_related("run").defer("output"):
            if [name, digest] in row.reused["files"]:
                return row.run.folder / digest
        raise
    if (name, digest) not in {*run.calls.files_made(), *progress.files_made(run)}:
        raise NotFound("This run made no such file.")
    return run.folder / digest


def ask_child(operation: str, upload: Upload, **arguments: Json) -> Any:
    """Run one of the child's operations on the original file."""
    request = {
        "original": str(upload.original),
        "name": upload.name,
        "max_bytes": settings.PLANROOM_MAX_EXPANDED_BYTES,
        "overrides": upload.overrides,
    }
    return children().call(operation, request | arguments, settings.PLANROOM_FILE_SECONDS)


def ingest(
    upload: Upload,
    file: "File[bytes]",
    keep_unread: bool = False,
    check: Callable[[Upload], None] | None = None,
) -> Upload:
    """Store the file, read it and save its row. A failure leaves nothing behind.

    `check` is shown the reading before it is saved, and may refuse it.
    """
    upload.reader = Upload.READER
    upload.folder.mkdir(parents=True)
    try:
        (upload.folder / Upload.UNSETTLED).touch()
        upload.sha256 = _store(file, upload.original)
        try:
            _read(upload)
        except Fault as fault:
            if not (keep_unread and fault.code == "unreadable_file" and _has_rows(upload)):
                raise Invalid(f"{upload.name} could not be read. {fault.message}") from fault
            upload.error = fault.message
            upload.database.unlink(missing_ok=True)
            upload.text.unlink(missing_ok=True)
        if check:
            check(upload)
        upload.save()
    except BaseException:
        shutil.rmtree(upload.folder, ignore_errors=True)
        raise
    (upload.folder / Upload.UNSETTLED).unlink(missing_ok=True)
    return upload


def _store(file: "File[bytes]", path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("wb") as stored:
        for chunk in file.chunks():
            stored.write(chunk)
            digest.update(chunk)
        stored.flush()
        os.fsync(stored.fileno())
    return digest.hexdigest()


def _read(upload: Upload) -> None:
    places = {"database": str(upload.database), "text": str(upload.text)}
    found = ask_child("load", upload, seconds=settings.PLANROOM_FILE_SECONDS, **places)
    upload.tables = found["tables"]
    unused = list(_unused_choices(upload, [sheet["name"] for sheet in found["sheets"]]))
    upload.notes = [*upload.notes, *unused, *found["notes"]]
    upload.warnings = [*upload.warnings, *unused, *found["warnings"]]
    upload.column_warnings = found["column_warnings"]
    upload.doubts += [
        {"sheet": sheet["name"], **doubt} for sheet in found["sheets"] for doubt in sheet["doubts"]
    ]
    spans = {sheet["name"]: sheet["spans"] for sheet in found["sheets"]}
    upload.roles.write_text(dumps(spans), encoding="utf-8")


def _unused_choices(upload: Upload, sheets: list[str]) -> Iterator[str]:
    """Another header gives other columns, which the types chosen earlier may not name."""
    present = {
        (table["name"], each["name"]) for table in upload.tables for each in table["columns"]
    }
    for table, types in upload.overrides.get("types", {}).items():
        for column in types:
            if (table, column) not in present:
                yield f"A type was chosen for the column {column}, but {table} has no such column."
    for sheet, roles in upload.overrides.get("rows", {}).items():
        if roles and sheet not in sheets:
            yield f"Roles were chosen for rows of the sheet “{sheet}”, but there is no such sheet."


def _has_rows(upload: Upload) -> bool:
    """Whether there is anything that a person's choices could make a table of."""
    # Mac Roman decodes any bytes, so a file whose only trouble is its encoding counts.
    for encoding in ("", "mac_roman"):
        with suppress(Fault):
            found = ask_child("rows", upload, overrides={"encoding": encoding}, limit=1)
            return bool(found["next_line"]) or any(any(row["cells"]) for row in found["rows"])
    return False
