"""Recording a firing for each new file in a folder trigger's folders."""

import hashlib
from collections import Counter
from contextlib import suppress
from uuid import UUID

from django.utils import timezone

from plans.actions.firing import firings, folders, intake
from plans.actions.firing.folders import Listed, StillWritten
from plans.actions.firing.sources import watched
from plans.engine.core import outbox
from plans.errors import Fault, Outlook, Refusal
from plans.language.values import JsonObject
from plans.models import Firing, Notice, Trigger

_MOST_TRIES = 3
# How often this process has met a fault in taking a file for a trigger.
_tries: Counter[tuple[UUID, Listed]] = Counter()
# For each trigger, the last notice of an unreadable folder that this process has queued.
_told: dict[UUID, str] = {}


def note_present_files(trigger: Trigger, sources_before: JsonObject) -> None:
    """What is in a folder when a trigger begins to watch it is not new."""
    before = {(each.folder, each.pattern) for each in watched(sources_before).values()}
    now = {(each.folder, each.pattern) for each in watched(trigger.sources).values()}
    seen = {folder: trigger.seen_files.get(folder, {}) for folder, _ in now}
    for folder, pattern in now - before:
        # A file that the old pattern covered may have come just now, and is still to be taken.
        old_patterns = [old for old_folder, old in before if old_folder == folder]
        for file in folders.files_in(folder):
            if file.matches(pattern) and not any(map(file.matches, old_patterns)):
                seen[folder][file.name] = file.mark
    trigger.seen_files = seen


def look(trigger: Trigger) -> None:
    """With nothing new in its folders, this makes no query."""
    for folder in dict.fromkeys(each.folder for each in watched(trigger.sources).values()):
        try:
            present = folders.files_in(folder)
        except Fault as fault:
            _tell_unreadable(trigger, fault)
            continue
        for file in present:
            if _is_new(trigger, file):
                with suppress(StillWritten):
                    _take(trigger, file, present)


def _tables_for(trigger: Trigger, file: Listed) -> list[str]:
    return [
        table
        for table, source in watched(trigger.sources).items()
        if source.folder == file.folder and file.matches(source.pattern)
    ]


def _is_new(trigger: Trigger, file: Listed) -> bool:
    is_seen = trigger.seen_files.get(file.folder, {}).get(file.name) == file.mark
    return not is_seen and bool(_tables_for(trigger, file))


def _take(as_listed: Trigger, file: Listed, present: list[Listed]) -> None:
    """The file is copied first, so that it may be replaced or removed while its firing waits."""
    taken, failure = {}, ""
    try:
        taken = intake.from_folder(as_listed, file)
    except Refusal as refusal:
        failure = refusal.for_programs
    except Fault as fault:
        _tries[as_listed.pk, file] += 1
        if fault.outlook == Outlook.PASSING and _tries[as_listed.pk, file] < _MOST_TRIES:
            return
        failure = fault.message
    del _tries[as_listed.pk, file]
    with firings.locked(as_listed.pk) as trigger:
        if trigger.paused or trigger.deleted_at or not _is_new(trigger, file):
            return
        if failure:
            firings.close(
                firings.queue(trigger, _key_of_arrival(file)), Firing.State.FAILED, failure
            )
        else:
            _record(trigger, file, taken)
        # Only now are removed files forgotten: a share that is not mounted looks empty too.
        seen = trigger.seen_files.get(file.folder, {})
        kept = {each.name: seen[each.name] for each in present if each.name in seen}
        trigger.seen_files[file.folder] = kept | {file.name: file.mark}
        trigger.save(update_fields=["seen_files"])


def _record(trigger: Trigger, file: Listed, taken: JsonObject) -> None:
    key = f"file:{taken['sha256']}"
    if not firings.standing_for(trigger, key):
        firings.queue(trigger, key, files=dict.fromkeys(_tables_for(trigger, file), taken))
        return
    repeat = firings.queue(trigger, _key_of_arrival(file))
    reason = f"{file.name} is the same as the file of an earlier firing, so it is not run again."
    firings.close(repeat, Firing.State.MISSED, reason, tell=False)
    outbox.notify(trigger, Notice.Cause.STALE_SOURCE, repeat.pk, reason)


def _key_of_arrival(file: Listed) -> str:
    return f"arrival:{hashlib.sha256(repr(file).encode()).hexdigest()}"


def _tell_unreadable(trigger: Trigger, fault: Fault) -> None:
    """Once a day. The trigger is not paused, so that it goes on when the folder is back."""
    occasion = f"folder:{timezone.now().date()}"
    if _told.get(trigger.pk) != occasion:
        outbox.notify(trigger, Notice.Cause.NOT_STARTED, occasion, fault.message)
        _told[trigger.pk] = occasion
