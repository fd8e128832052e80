"""Showing what a firing would do now, to somebody who may give a standing approval.

That is the preview of a run which is made as a firing's is, but belongs to whoever looks.
"""

import threading
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, replace
from datetime import date, timedelta
from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone

from plans.actions import playbooks, runs
from plans.actions.firing import doubts, fitness, intake
from plans.actions.firing.folders import StillWritten
from plans.actions.firing.sources import read_sources
from plans.actions.lookup import find_trigger
from plans.actions.standing import Terms
from plans.engine.context.run import RunContext, constants_for
from plans.engine.core.transitions import Actor
from plans.engine.runs import lifecycle
from plans.engine.runs.scheduling import advancing
from plans.engine.writes.lapses import today_for
from plans.errors import Fault, Refusal
from plans.language.values import JsonObject
from plans.models import Access, Firing, Rehearsal, Run, Trigger, Upload, User

# Past this, it no longer shows what a firing would do now.
LIFETIME = timedelta(hours=1)


def current(user: User, terms: Terms) -> Rehearsal | None:
    """The person's rehearsal, unless anything that it stands for has changed."""
    fresh = _open().filter(run__created_at__gt=timezone.now() - LIFETIME, run__plan__revision=1)
    own = fresh.filter(trigger=terms.trigger, run__owner=user, terms=terms.digest())
    return own.select_related("run").last()


def rehearse(actor: Actor, trigger_id: UUID | str, is_full: bool = False) -> None:
    terms = Terms(find_trigger(actor.user, trigger_id, Access.REVIEW))
    if is_full and (rehearsal := current(actor.user, terms)):
        runs.start_preview(actor, rehearsal.run_id, is_full=True)
        return
    close(actor.user, terms.trigger)
    trigger, version, day = terms.trigger, terms.version, today_for(terms.trigger)
    # Or asking again would be taken for a second click, and read no source again.
    actor = replace(actor, request_digest="")
    files, notes = _read_sources(actor.user, trigger, day)
    tables = {name: file["upload"] for name, file in files.items()}
    wanted = [each["name"] for each in version.tables]
    stand_ins = _earlier_files(actor.user, terms) if set(wanted) - tables.keys() else []
    if stand_ins:
        notes.append("Files of an earlier run stand in for those that a firing would bring.")
    run, attachments, document = playbooks.prepare_run(
        actor,
        version,
        inputs=fitness.input_values(trigger, version, day, {}, is_whole=False),
        file_ids=[*tables.values(), *stand_ins],
        tables={name: upload for name, upload in tables.items() if name in wanted},
    )
    run.owner = actor.user
    run.constants = constants_for(trigger.owner) | {"today": day.isoformat()}
    found = [{"code": "stand_in", "message": each} for each in notes]
    if not notes:
        as_fired = Firing(trigger=trigger, by_hand=True)
        found = doubts.of_firing(as_fired, files, RunContext(run, attachments))
    occasion = _Occasion(Rehearsal(trigger=trigger, terms=terms.digest(), doubts=found))
    runs.launch(actor, run, attachments, document, playbooks.REASON, occasion=occasion)


def close(user: User, trigger: Trigger) -> None:
    _cancel(_open().filter(trigger=trigger, run__owner=user))


def close_old() -> None:
    _cancel(_open().filter(run__created_at__lte=timezone.now() - LIFETIME))


@dataclass(frozen=True)
class _Occasion:
    """Marks the run in the transaction that saves it, so it is never taken for a real one."""

    rehearsal: Rehearsal

    def admit(self) -> None:
        """A person has one open for each trigger, so the limit on their runs is not needed."""

    def record(self, run: Run) -> None:
        self.rehearsal.run = run
        self.rehearsal.save()


def _read_sources(user: User, trigger: Trigger, day: date) -> tuple[JsonObject, list[str]]:
    """By table, the present file of each source. Also why any could not be read."""
    theirs = copy(trigger)
    theirs.owner = user
    files, notes = {}, []
    for table, source in read_sources(trigger.sources).items():
        try:
            files[table] = intake.from_source(theirs, source, day, threading.Event())
        except StillWritten:
            notes.append(f"The newest file for {table} is still being written.")
        except (Fault, Refusal) as failure:
            notes.append(str(failure))
    return files, notes


def _earlier_files(user: User, terms: Terms) -> list[UUID]:
    """Those of the last firing, or else of the playbook's own run, if the person may use them."""
    last = terms.trigger.firings.exclude(run=None).values_list("run", flat=True).first()
    usable = Upload.objects.visible_to(user, Access.REVIEW)
    for run_id in filter(None, (last, terms.version.source_id)):
        attached = usable.filter(attachments__run=run_id, attachments__removed_at=None)
        if found := list(attached.values_list("pk", flat=True)):
            return found
    return []


def _open() -> QuerySet[Rehearsal]:
    return Rehearsal.objects.filter(run__finished_at=None)


def _cancel(rehearsals: QuerySet[Rehearsal]) -> None:
    for run_id in list(rehearsals.values_list("run", flat=True)):
        with suppress(Run.DoesNotExist), advancing(run_id) as change:
            lifecycle.end(change, Run.Status.CANCELLED)
