"""Telling whether a write repeats an earlier one, and whom a person has left out before."""

import hashlib
from collections.abc import Iterable
from datetime import datetime, timedelta
from functools import cached_property
from uuid import UUID

from django.db.models import Q, QuerySet
from django.utils import timezone

from plans.language.values import Json, JsonObject, dumps, is_number, to_text
from plans.models import (
    Call,
    Firing,
    Goal,
    ItemChoice,
    Playbook,
    PlaybookVersion,
    Rehearsal,
    Run,
    StepRun,
    User,
    WriteDigest,
)
from plans.models.decision_kinds import EarlierWrite
from plans.tools.base import Tool, Workspace

# For this long, the same write by the same person or playbook is a repeat under any goal.
RECENT = timedelta(hours=24)
# How far back the writes of related runs are searched for each recipient's last.
_MOST_WRITES_SEARCHED = 20_000


class History:
    """The earlier writes and choices that bear on one run."""

    def __init__(self, run: Run) -> None:
        self.run = run

    def digest_of(
        self, row: StepRun, tool: Tool, arguments: JsonObject, workspace: Workspace
    ) -> WriteDigest:
        """The unsaved digest of a write that `row` is about to make."""
        run = self.run
        named = sorted(tool.spec.files_named(arguments))
        checksums = [workspace.checksums.get(name, "") for name in named]
        above = [each.parent_step.step_id for each in [*run.ancestors(), run] if each.parent_step]
        return WriteDigest(
            owner_id=run.owner_id,
            run_id=run.id,
            origin=run.root.origin,
            goal_id=run.goal_id,
            playbook_id=self._playbook_id,
            trigger_id=self._trigger_id,
            tool=tool.name,
            fingerprint=fingerprint(tool, arguments),
            files=_digest(*checksums) if checksums else "",
            delegation=_digest(*above) if above else "",
            step=_digest(row.step_id),
            item=row.item_digest,
            recipients=" ".join(_digest(each) for each in tool.recipients(arguments)),
        )

    def repeated_by(self, write: WriteDigest, row: StepRun) -> list[WriteDigest]:
        """The earlier writes that `write` would repeat."""
        alike = self._same_effect(write) | self._same_work(write, row)
        if write.trigger_id:
            # However long ago that was, nobody has yet said whether it happened.
            same = Q(fingerprint=write.fingerprint, files=write.files, trigger_id=write.trigger_id)
            alike |= same & Q(call__status=Call.Status.UNKNOWN, call__resolution="")
        found = list(_possible_writes().filter(alike).select_related("call__run", "call__step_run"))
        return _without_earlier_firings(found, write) if write.trigger_id else found

    def wait_for_other_runs(self) -> None:
        """Lock the owner and playbook, so that two runs cannot both find their write is first."""
        list(User.objects.select_for_update(no_key=True).filter(pk=self.run.owner_id))
        if self._playbook_id:
            list(Playbook.objects.select_for_update(no_key=True).filter(pk=self._playbook_id))

    def describe(self, earlier: WriteDigest, write: WriteDigest) -> EarlierWrite:
        """Describe an earlier write. Another run's may be private, unless it is the same."""
        shown = EarlierWrite(
            call=earlier.call_id,
            run=None,
            step=None,
            status="deleted",
            started_at=earlier.made_at,
            arguments={},
        )
        if not (call := earlier.call):
            return shown
        shown.status = call.resolution or call.status
        if earlier.owner_id == write.owner_id:
            shown.run, shown.step = str(call.run_id), call.step_id
            if earlier.fingerprint == write.fingerprint or call.run.root_id == self.run.root_id:
                shown.arguments = call.request
        return shown

    def last_written_to(self, write: WriteDigest) -> datetime | None:
        """When a related run last wrote to any of the same people, whatever it said."""
        times = [self._last_writes.get(each) for each in write.recipients.split()]
        return max(filter(None, times), default=None)

    def was_left_out(self, tool: Tool, arguments: JsonObject, row: StepRun) -> bool:
        return not self._left_out.isdisjoint(choice_keys(tool, arguments, row.item_digest))

    def record_choices(self, left_out: set[str], ticked: set[str]) -> None:
        """Somebody who is both, for different items, counts as left out."""
        changes = dict.fromkeys(ticked & self._left_out, False) | dict.fromkeys(left_out, True)
        ItemChoice.objects.bulk_create(
            ItemChoice(
                goal_id=self.run.goal_id, playbook_id=self._playbook_id, key=key, is_left_out=is_out
            )
            for key, is_out in changes.items()
        )

    def _same_effect(self, write: WriteDigest) -> Q:
        recent = Q(made_at__gte=timezone.now() - RECENT, files__in=("", write.files))
        recent &= Q(owner=write.owner_id) | self._related
        return Q(fingerprint=write.fingerprint) & (Q(goal_id=write.goal_id) | recent)

    def _same_work(self, write: WriteDigest, row: StepRun) -> Q:
        """Writes for the same purpose in other words, in this run or one tied to it by forks."""
        alike = Q(step=write.step, item=write.item) & ~Q(call__job__step_run=row.pk or 0)
        if write.delegation:
            # The step that this sub-plan works for had an earlier one.
            alike |= Q(tool=write.tool) & ~Q(run_id=write.run_id)
        # An earlier form of the step, or a step that has since been dropped, wrote to them.
        other_steps = [_digest(each) for each in row.plan.graph if each != row.step_id]
        replaced = ~Q(step__in=other_steps) & ~Q(call__run=self.run, call__step_run__current=True)
        for recipient in write.recipients.split():
            alike |= replaced & Q(recipients__contains=recipient)
        return Q(origin=write.origin, delegation=write.delegation) & alike

    @cached_property
    def _playbook_id(self) -> UUID | None:
        """The playbook that this run's goal began with. A follow-up has none of its own."""
        versions = PlaybookVersion.objects.filter(runs__goal=self.run.goal_id)
        return versions.values_list("playbook", flat=True).first()

    @cached_property
    def _trigger_id(self) -> UUID | None:
        """The trigger that fired this run, or that it rehearses. A fork has none."""
        root = self.run.root
        if not root.playbook_version_id:
            return None
        fired = Firing.objects.filter(run=root).values_list("trigger", flat=True).first()
        return fired or Rehearsal.objects.filter(run=root).values_list("trigger", flat=True).first()

    @cached_property
    def _related(self) -> Q:
        """Rows of this goal, of playbooks that it runs or was saved as, and of their sources."""
        saved_as = PlaybookVersion.objects.filter(source_goal_id=self.run.goal_id)
        playbooks = {self._playbook_id, *saved_as.values_list("playbook", flat=True)} - {None}
        versions = PlaybookVersion.objects.filter(playbook__in=playbooks)
        goals = {self.run.goal_id, *versions.values_list("source_goal_id", flat=True)} - {None}
        return Q(goal_id__in=goals) | Q(playbook_id__in=playbooks)

    @cached_property
    def _left_out(self) -> set[str]:
        latest = dict(ItemChoice.objects.filter(self._related).values_list("key", "is_left_out"))
        return {key for key, is_left_out in latest.items() if is_left_out}

    @cached_property
    def _last_writes(self) -> dict[str, datetime]:
        writes = _possible_writes().filter(self._related).exclude(recipients="").order_by("-id")
        found: dict[str, datetime] = {}
        for recipients, at in writes.values_list("recipients", "made_at")[:_MOST_WRITES_SEARCHED]:
            for recipient in recipients.split():
                found.setdefault(recipient, at)
        return found


def _without_earlier_firings(found: list[WriteDigest], write: WriteDigest) -> list[WriteDigest]:
    """A trigger is meant to do the same again, so its earlier firings are not repeated by it.

    Nor is a write by hand that one of them has repeated since, which a person had to approve.
    """
    same = [each for each in found if each.fingerprint == write.fingerprint]
    last_fired = max((each.pk for each in same if each.trigger_id == write.trigger_id), default=0)
    return [
        each
        for each in found
        if each.goal_id == write.goal_id or each.pk > last_fired or _is_in_doubt(each.call)
    ]


def _is_in_doubt(call: Call | None) -> bool:
    if call is None or call.went_through:
        return False
    if call.status != Call.Status.STARTED:
        return True
    # It is simply under way, unless its worker has been lost.
    expiry = call.job.lease_expires_at
    return expiry is None or expiry < timezone.now()


def remember(write: WriteDigest, call: Call) -> None:
    write.call, write.made_at = call, call.started_at
    write.save()


def choice_keys(tool: Tool, arguments: JsonObject, item_digest: str) -> set[str]:
    """What a person knows an item by, whatever else changes about it."""
    if recipients := tool.recipients(arguments):
        return {_digest(each) for each in recipients}
    return {_digest(tool.name, item_digest or fingerprint(tool, arguments))}


def fingerprint(tool: Tool, arguments: JsonObject) -> str:
    """A digest that is equal for two calls that would have the same effect."""
    return _digest(dumps([tool.name, _canonical(tool.normalize(arguments))], sort_keys=True))


def prepare_for_deletion(runs: Iterable[Run]) -> None:
    """Without its call, a digest stands for a write that may have happened."""
    writes = WriteDigest.objects.filter(call__run__in=runs)
    writes.exclude(call__in=Call.objects.possible_writes()).delete()
    # Without its trigger, one that is in doubt still stops the next firing.
    in_doubt = writes.filter(call__status=Call.Status.UNKNOWN)
    in_doubt.exclude(call__resolution=Call.Resolution.DONE).update(trigger_id=None)


def delete_unneeded() -> None:
    """Forget what no run that is left, or yet to come, could be related to."""
    playbooks = Playbook.objects.filter(deleted_at=None)
    sources = PlaybookVersion.objects.filter(playbook__in=playbooks, source_goal_id__isnull=False)
    needed = Q(goal_id__in=Goal.objects.values("id")) | Q(playbook_id__in=playbooks.values("id"))
    needed |= Q(goal_id__in=sources.values("source_goal_id"))
    old = WriteDigest.objects.filter(call=None, made_at__lt=timezone.now() - RECENT)
    old.exclude(needed).delete()
    ItemChoice.objects.exclude(needed).delete()


def _possible_writes() -> QuerySet[WriteDigest]:
    ruled_out = Q(call__status=Call.Status.UNKNOWN, call__resolution=Call.Resolution.RETRY)
    return WriteDigest.objects.exclude(ruled_out | Q(call__status__in=Call.NOT_MADE))


def _digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()


def _canonical(value: Json) -> Json:
    if isinstance(value, dict):
        return {key: _canonical(item) for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return [_canonical(item) for item in value]
    if not is_number(value):
        return value
    # 12.5 and 12.50 are one amount.
    return {"number": int(value) if value == int(value) else to_text(value).rstrip("0")}
