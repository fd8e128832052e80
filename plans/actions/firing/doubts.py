"""What a person should see before a firing's run goes ahead."""

import re
from collections.abc import Iterator

from django.db.models import Q
from django.utils import timezone

from plans.actions.firing.sources import FolderSource, read_sources
from plans.engine.context.run import RunContext
from plans.language.values import JsonObject
from plans.language.wording import count
from plans.models import AdminEntry, Attachment, Firing, PlaybookVersion, Run, Trigger, Upload
from plans.tables.matching import stand_in_problems

STALE, UNCHANGED = "stale_source", "unchanged_source"
_FIGURES = re.compile(r"\d+(?:[.,:/-]\d+)*")


def of_firing(firing: Firing, files: JsonObject, context: RunContext) -> list[JsonObject]:
    """No message quotes a cell, since people who cannot see the run may see its firing."""
    found = [
        *_of_sources(firing.trigger, files),
        *_of_readings(firing.trigger, context),
        *_of_restore(firing),
    ]
    return [{"code": code, "message": message} for code, message in dict.fromkeys(found)]


def _of_sources(trigger: Trigger, files: JsonObject) -> Iterator[tuple[str, str]]:
    started = trigger.firings.filter(state=Firing.State.STARTED)
    before = started.values_list("files", flat=True).first() or {}
    for table, source in read_sources(trigger.sources).items():
        file = files[table]
        if isinstance(source, FolderSource) and source.max_age_hours and "modified" in file:
            hours = (timezone.now().timestamp() - file["modified"]) / 3600
            if hours > source.max_age_hours:
                age = count(int(hours), "hour") if hours >= 1 else "less than an hour"
                yield STALE, f"{file['name']} is {age} old. Its limit is {source.max_age_hours}."
        if not source.reference and before.get(table, {}).get("sha256") == file["sha256"]:
            yield UNCHANGED, f"{file['name']} has not changed since the last firing."


def _of_readings(trigger: Trigger, context: RunContext) -> Iterator[tuple[str, str]]:
    """A warning is new unless the playbook's own run, or the last approved one, had it too."""
    version = context.run.playbook_version
    assert version
    approved = Run.objects.filter(firing__trigger=trigger).exclude(started_at=None)
    last = approved.order_by("-firing__id").first()
    is_accepted = Q(run=last.pk if last else None) | Q(run=version.source_id)
    accepted = Attachment.objects.current().filter(is_accepted).select_related("upload")
    known = {kind for each in accepted for kind in _kinds_of_warning(each.upload)}
    for attachment in context.attachments.values():
        if new := _kinds_of_warning(attachment.upload) - known:
            yield "file_warning", f"{attachment.upload.name} has {count(len(new), 'new warning')}."
    known_gaps = _gaps(version, RunContext(last)) if last else {}
    for kind, message in _gaps(version, context).items():
        if kind not in known_gaps:
            yield "file_warning", message


def _kinds_of_warning(upload: Upload) -> set[str]:
    """Line numbers, counts and sums differ from week to week, though the warning is the same."""
    return {_FIGURES.sub("#", each.replace(upload.name, "")) for each in upload.warnings}


def _gaps(version: PlaybookVersion, context: RunContext) -> dict[str, str]:
    problems = stand_in_problems(version.tables, context.workspace.tables)
    return {_FIGURES.sub("#", each.message): each.message for each in problems}


def _of_restore(firing: Firing) -> Iterator[tuple[str, str]]:
    if firing.by_hand or not (restore := AdminEntry.last_restore()):
        return
    arrivals = [each["modified"] for each in firing.files.values() if "modified" in each]
    if min([firing.due_at.timestamp(), *arrivals]) < int(restore.created_at.timestamp()):
        yield "restored", "It is from before a restore, and may have been run after the backup."
