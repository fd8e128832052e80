"""Reading a stored file in another way, which makes a new version of it."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from uuid import UUID

from django.core.files import File
from django.db import transaction
from django.db.models import Max, QuerySet
from pydantic import BaseModel, ConfigDict, Field, field_validator

from plans.actions.files import ask_child, ingest
from plans.actions.lookup import find_upload
from plans.actions.refusals import invalid_on_fault
from plans.errors import Invalid
from plans.language.values import JsonObject
from plans.language.wording import shorten, suggestion
from plans.models import Access, Attachment, Run, Share, Upload, User
from plans.models.files import UploadQuerySet
from plans.tables.row_roles import ROLES
from plans.tables.schema import COLUMN_TYPES, DATE_ORDERS, ENCODINGS, Overrides

MOST_CHOSEN_ROWS = 5000


class FileChoices(BaseModel):
    """Choices from outside, other than roles, which are checked here."""

    model_config = ConfigDict(extra="forbid", strict=True)

    encoding: str = Field("", description=f"One of: {', '.join(ENCODINGS)}.")
    header_line: int | None = Field(None, ge=0, le=200, description="0 says that there is none.")
    date_order: str = Field("", description=f"One of: {', '.join(DATE_ORDERS)}.")
    types: dict[str, dict[str, str]] = Field(
        {}, description=f"By table, then by column. One of: {', '.join(COLUMN_TYPES)}."
    )

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, value: str) -> str:
        return _one_of(ENCODINGS, value)

    @field_validator("date_order")
    @classmethod
    def _known_order(cls, value: str) -> str:
        return _one_of(DATE_ORDERS, value)

    @field_validator("types")
    @classmethod
    def _known_types(cls, tables: dict[str, dict[str, str]]) -> dict[str, dict[str, str]]:
        return {
            table: {name: _one_of(COLUMN_TYPES, kind) for name, kind in columns.items() if kind}
            for table, columns in tables.items()
        }


def read_again(user: User, upload_id: UUID | str, overrides: JsonObject) -> Upload:
    """Make a new version, read as the person says. Drafts move to it; runs are offered it."""
    old = find_upload(user, upload_id, Access.OWN)
    new = new_version(user, old, overrides)
    move_drafts(user, old, new)
    return new


def new_version(
    user: User,
    old: Upload,
    overrides: JsonObject,
    applied_choices: Sequence[str] = (),
    warnings: Sequence[str] = (),
    check: Callable[[Upload], None] | None = None,
    questions: Sequence[JsonObject] = (),
) -> Upload:
    """The version belongs to the file's owner, so that a borrowed file is not passed on.

    `warnings` are added to those of the reading. `questions` are about rows where a playbook
    contradicts the reader. Those that `overrides` does not answer become doubts.
    """
    new = Upload(owner=old.owner, name=old.name, size=old.size, sha256=old.sha256)
    new.trigger_id = old.trigger_id
    new.version = (versions_of(new).aggregate(last=Max("version"))["last"] or 0) + 1
    new.overrides = completed(overrides)
    new.applied_choices = list(applied_choices)
    new.notes, new.warnings = list(warnings), list(warnings)
    if user != old.owner:
        new.notes.append(f"This version was made for a run by {user}.")
    _check_roles(new.overrides["rows"])
    if asked := unanswered(questions, new.overrides):
        with invalid_on_fault(f"{old.name} could not be read. "):
            doubts = ask_child("weigh_rows", old, overrides=new.overrides, questions=asked)
        new.doubts = [{**doubt, "is_from_playbook": True} for doubt in doubts]
        said = list(dict.fromkeys(doubt["warning"] for doubt in doubts))
        new.notes += said
        new.warnings += said
    with old.original.open("rb") as original:
        ingest(new, File(original), check=check)
    if user != old.owner:
        for share in Share.objects.filter(upload=old):
            Share.objects.create(upload=new, user=share.user, access=share.access)
    return new


def unanswered(questions: Sequence[JsonObject], overrides: JsonObject) -> list[JsonObject]:
    rows = overrides.get("rows", {})
    return [each for each in questions if str(each["line"]) not in rows.get(each["sheet"], {})]


def completed(overrides: JsonObject) -> JsonObject:
    return asdict(Overrides(**overrides))


def move_drafts(user: User, old: Upload, new: Upload) -> None:
    with transaction.atomic():
        for draft in old.goals.filter(runs=None, owner=user):
            draft.files.remove(old)
            draft.files.add(new)


def with_role(overrides: JsonObject, sheet: str, line: int, role: str) -> JsonObject:
    rows = overrides.get("rows", {})
    return {**overrides, "rows": {**rows, sheet: {**rows.get(sheet, {}), str(line): role}}}


def corrected_reading(user: User, upload: Upload) -> Upload | None:
    """The latest version of the file that the user may use, if it was made after this one."""
    later = versions_of(upload).filter(version__gt=upload.version, created_at__gt=upload.created_at)
    return later.visible_to(user, Access.REVIEW).last()


def runs_with_earlier_reading(user: User, upload: Upload) -> QuerySet[Run]:
    """The unfinished runs that the user could move to this version."""
    earlier = versions_of(upload).filter(version__lt=upload.version)
    having = Attachment.objects.current().filter(upload__in=earlier).values("run")
    return Run.objects.visible_to(user, Access.REVIEW).unfinished().filter(pk__in=having)


def versions_of(upload: Upload) -> UploadQuerySet:
    return Upload.objects.filter(owner=upload.owner_id, name=upload.name, sha256=upload.sha256)


def _one_of(options: tuple[str, ...], value: str) -> str:
    if value and value not in options:
        raise ValueError(f"choose one of: {', '.join(options)}")
    return value


def _check_roles(rows: dict[str, dict[str, str]]) -> None:
    chosen = [pair for lines in rows.values() for pair in lines.items()]
    if len(chosen) > MOST_CHOSEN_ROWS:
        raise Invalid(f"At most {MOST_CHOSEN_ROWS:,} rows of a file can be given a role.")
    for line, role in chosen:
        if not (line.isascii() and line.isdecimal() and line[0] != "0" and len(line) < 10):
            raise Invalid(f"“{shorten(line)}” is not a line number. Lines are counted from 1.")
        if role not in ROLES:
            raise Invalid(f"There is no role “{shorten(role)}”. {suggestion(role, ROLES)}".strip())
