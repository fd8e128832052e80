"""A backup: one ZIP of the rows, the files and the secret key, made while the server runs."""

import json
import os
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path, PurePosixPath
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from django.conf import settings
from django.db import DEFAULT_DB_ALIAS
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone
from django.utils.crypto import salted_hmac

from plans.backups import rows
from plans.engine.core import database, outbox
from plans.engine.writes import restores
from plans.errors import Conflict, Invalid
from plans.language.values import JsonObject
from plans.models import AdminEntry, Event, Firing, Notice, Run, Trigger

FORMAT = 1
_MANIFEST, _KEY = "planroom-backup.json", "secret_key"
_FOLDERS = ("files", "runs", "threads")
_RESTORED = "Planroom was restored from a backup."


def back_up(target: Path) -> None:
    """The file appears whole or not at all, and only its owner can read it."""
    if target.exists():
        raise Conflict(f"{target} already exists. Choose another name.")
    if not target.parent.is_dir():
        raise Invalid(f"There is no folder {target.parent}.")
    with tempfile.TemporaryDirectory(dir=target.parent) as folder:
        draft = Path(folder, target.name)
        draft.touch(0o600)
        with draft.open("wb") as file:
            with ZipFile(
                file, "w", ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
            ) as zipped:
                _add_rows(zipped)
                # A file is stored before the row that names it, so none is missed in this order.
                _add_files(zipped)
            os.fsync(file.fileno())
        draft.rename(target)


def restore(source: Path) -> int:
    """Load a backup into an empty database. Gives the number of unfinished runs, now paused."""
    try:
        with ZipFile(source) as zipped, database.alone():
            manifest = _manifest_of(zipped)
            complete = partial(_complete, zipped, manifest)
            rows.load(manifest["migration"], partial(_rows_in, zipped), complete)
    except (BadZipFile, zlib.error, EOFError, KeyError, ValueError) as error:
        raise Invalid(f"{source} is not a whole Planroom backup: {error}") from None
    finish_restore()
    return Run.objects.roots().unfinished().count()


def finish_restore() -> None:
    """Tell runs' traces and triggers' owners, once. `serve` does too, for a cut-off restore."""
    told = Event.objects.filter(
        run=OuterRef("pk"), kind="run.restored", created_at__gte=OuterRef("restored_at")
    )
    untold = Run.objects.unfinished().exclude(restored_at=None).exclude(Exists(told))
    if entry := AdminEntry.last_restore():
        restores.announce(untold, entry.data.get("backed_up_at", ""))
        for trigger in Trigger.objects.filter(deleted_at=None, pause_reason=_RESTORED):
            outbox.notify(trigger, Notice.Cause.TRIGGER_PAUSED, f"restore:{entry.pk}", _RESTORED)


def _add_rows(zipped: ZipFile) -> None:
    with database.without_timeouts(), rows.one_moment(DEFAULT_DB_ALIAS):
        migration = rows.migration_of(DEFAULT_DB_ALIAS)
        manifest = {"format": FORMAT, "migration": migration, "key": _mark_of(settings.SECRET_KEY)}
        zipped.writestr(_MANIFEST, json.dumps({**manifest, "created_at": str(timezone.now())}))
        for table in rows.tables_at(migration):
            with zipped.open(_member_for(table), "w", force_zip64=True) as member:
                for row in rows.read(table, DEFAULT_DB_ALIAS):
                    member.write(f"{json.dumps(row)}\n".encode())


def _add_files(zipped: ZipFile) -> None:
    data = settings.PLANROOM_DATA_DIR
    for path in (path for name in _FOLDERS for path in sorted((data / name).rglob("*"))):
        with suppress(FileNotFoundError):  # Somebody has just deleted it.
            if path.is_file():
                zipped.write(path, path.relative_to(data))
    if settings.SECRET_KEY_FILE:
        zipped.writestr(_KEY, settings.SECRET_KEY)


def _manifest_of(zipped: ZipFile) -> JsonObject:
    manifest = json.loads(zipped.read(_MANIFEST))
    if manifest["format"] > FORMAT:
        raise Invalid("That backup is from a later release. Upgrade Planroom first.")
    brings_its_key = _KEY in zipped.namelist() and settings.SECRET_KEY_FILE
    if not brings_its_key and manifest["key"] != _mark_of(settings.SECRET_KEY):
        advice = "Unset it, and the backup's own is used."
        advice = advice if _KEY in zipped.namelist() else "Set it as it was then."
        raise Invalid(f"The backup's secrets need another PLANROOM_SECRET_KEY. {advice}")
    return manifest


def _rows_in(zipped: ZipFile, table: rows.Table) -> Iterator[rows.Row]:
    with zipped.open(_member_for(table)) as member:
        yield from map(json.loads, member)


def _complete(zipped: ZipFile, manifest: JsonObject, tables: dict[str, rows.Table]) -> None:
    # In the same commit as the rows, so that no worker ever finds these runs free to write.
    unfinished = tables["Run"]._base_manager.filter(finished_at=None, parent=None)
    unfinished.update(paused=True, restored_at=timezone.now())
    if "Trigger" in tables:
        _pause_triggers(tables)
    # Any of them may have been revoked or used since the backup.
    tables["ApiToken"]._base_manager.all().delete()
    tables["Invitation"]._base_manager.all().delete()
    if "OutsideRequest" in tables:
        tables["OutsideRequest"]._base_manager.filter(ended_as="").update(ended_as="revoked")
    active = tables["User"]._base_manager.filter(is_active=True).order_by("username")
    tables["AdminEntry"]._base_manager.create(
        kind=AdminEntry.RESTORED,
        text="Restored a backup, and ended every session, API token and link. The people active"
        f" in it were: {', '.join(active.values_list('username', flat=True)) or 'nobody'}.",
        data={"backed_up_at": manifest["created_at"]},
    )
    _extract_files(zipped)
    _adopt_key(zipped, manifest)


def _pause_triggers(tables: dict[str, rows.Table]) -> None:
    """The installation that was backed up may still be firing them, or have done so since."""
    active = tables["Trigger"]._base_manager.filter(deleted_at=None, paused=False)
    active.update(paused=True, pause_reason=_RESTORED, next_due_at=None)
    queued = tables["Firing"]._base_manager.filter(state=Firing.State.QUEUED)
    for_its_time = queued.filter(Q(trigger__kind=Trigger.Kind.SCHEDULE) | Q(by_hand=True))
    for_its_time.update(state=Firing.State.MISSED, reason=_RESTORED, inputs={})


def _extract_files(zipped: ZipFile) -> None:
    for name in zipped.namelist():
        if PurePosixPath(name).parts[0] in _FOLDERS and ".." not in name and name[-1] != "/":
            # On disk before the rows that name it are committed.
            with Path(zipped.extract(name, settings.PLANROOM_DATA_DIR)).open("ab") as file:
                os.fsync(file.fileno())


def _adopt_key(zipped: ZipFile, manifest: JsonObject) -> None:
    """The key file is replaced in one step, so that an interruption leaves one key or the other."""
    if manifest["key"] == _mark_of(settings.SECRET_KEY):
        return
    path, key = settings.SECRET_KEY_FILE, zipped.read(_KEY).decode()
    assert path
    if manifest["key"] != _mark_of(key):
        raise ValueError("its secret key is not the one that its rows were stored under")
    # Another database's secrets may rest on it.
    shutil.copy(path, path.with_name(f"{_KEY}.until-{timezone.now():%Y%m%d-%H%M%S}"))
    with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False) as draft:
        draft.write(key)
        draft.flush()
        os.fsync(draft.fileno())
    Path(draft.name).replace(path)
    # The migrations that follow must work under the key that the server will have.
    settings.SECRET_KEY = key


def _member_for(table: rows.Table) -> str:
    return f"rows/{table._meta.db_table}.jsonl"


def _mark_of(key: str) -> str:
    return salted_hmac("planroom.backup", "", key, algorithm="sha256").hexdigest()
