"""Whether a standing approval still stands. That is worked out anew each time that it is used.

A lapse that has been seen is stored, so that undoing its cause brings no approval back.
"""

from collections import defaultdict
from datetime import UTC, date, datetime, time, timedelta
from functools import cached_property

from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from plans.config.services import known_tools
from plans.engine.core import database, outbox
from plans.language.document import read_document
from plans.language.facts import listed_in
from plans.language.wording import shorten
from plans.models import (
    Access,
    AdminEntry,
    Fact,
    Notice,
    PlaybookVersion,
    Policy,
    Share,
    StandingApproval,
    Trigger,
    User,
)
from plans.tools.base import Tool

Ending = StandingApproval.Ending
WARNING = timedelta(days=7)
_SHORT_WARNING = timedelta(days=1)


class Circumstances:
    """All that approvals rest on besides their own rows, read once for any number of them."""

    @cached_property
    def tools(self) -> dict[str, Tool]:
        return known_tools()

    @cached_property
    def pins(self) -> dict[str, str]:
        return {name: pin for tool in self.tools.values() for name, pin in tool.pins().items()}

    def pins_for(self, trigger: Trigger, version: PlaybookVersion) -> dict[str, str]:
        """Of the tools, servers and connections that its runs use, and of no others."""
        pins: dict[str, str] = {}
        for step in read_document(version.document)[0].steps:
            for name in self.tools.keys() & step.tool_names:
                pins |= self.tools[name].pins(
                    step.arguments if step.traits.calls_one_tool else None
                )
        for source in trigger.sources.values():
            if (name := f"the connection {source.get('connection')}") in self.pins:
                pins[name] = self.pins[name]
        return pins

    def facts_for(self, version: PlaybookVersion) -> list[str]:
        listed = listed_in(version.document)
        return [text for text in listed if self._is_a_fact(text, version.author_id)]

    def cause_of_lapse(self, approval: StandingApproval) -> str:
        """A sentence, or blank if it stands. `approval` comes from `with_grounds`."""
        trigger, version, giver = approval.trigger, approval.version, approval.giver
        if trigger.deleted_at:
            return "The trigger was deleted."
        if trigger.playbook.deleted_at:
            return "The playbook was deleted."
        if approval.has_later_version:
            return f"The playbook has changed since version {version.number}."
        if trigger.revision != approval.trigger_revision:
            return "The trigger was changed."
        may_run = trigger.playbook.owner_id == giver.pk or approval.is_shared_with_giver
        if not (may_run and giver.is_active) or giver.is_auditor:
            return f"{giver}, who gave it, has lost access to the playbook."
        if not approval.is_second_person and self._wants_second_person:
            return f"A second person must now approve, and the rule bars {giver}, who gave it."
        for name, pin in approval.pins.items():
            if self.pins.get(name) != pin:
                what = name.removeprefix("the ") if name.startswith("the ") else f"tool {name}"
                return f"The {what} has changed."
        for text in approval.facts:
            if not self._is_a_fact(text, version.author_id):
                return f"A fact that the playbook rests on has changed: “{shorten(text)}”"
        if self._last_restore and self._last_restore.created_at > approval.created_at:
            return "A backup was restored, and it may have been withdrawn after that was made."
        if today_for(trigger) > approval.until:
            return f"Its last day was {approval.until.day} {approval.until:%B %Y}."
        return ""

    @cached_property
    def _last_restore(self) -> AdminEntry | None:
        return AdminEntry.last_restore()

    @cached_property
    def _wants_second_person(self) -> bool:
        return Policy.in_force().second_person

    def _is_a_fact(self, text: str, author_id: int) -> bool:
        return not self._owners_of_facts[text].isdisjoint({None, author_id})

    @cached_property
    def _owners_of_facts(self) -> defaultdict[str, set[int | None]]:
        owners: defaultdict[str, set[int | None]] = defaultdict(set)
        for text, owner_id in Fact.objects.values_list("text", "owner"):
            owners[text].add(owner_id)
        return owners


def today_for(trigger: Trigger) -> date:
    return timezone.localdate(timezone=trigger.zone)


def with_grounds(approvals: QuerySet[StandingApproval]) -> QuerySet[StandingApproval]:
    """With all that `cause_of_lapse` reads of other rows, in one query."""
    playbook = OuterRef("trigger__playbook")
    later = PlaybookVersion.objects.filter(
        playbook=playbook, number__gt=OuterRef("version__number")
    )
    shares = Share.objects.filter(
        playbook=playbook, user=OuterRef("giver"), access__gte=Access.REVIEW
    )
    joined = approvals.select_related("trigger__playbook", "version", "giver")
    unread = ("version__document", "version__tables", "version__readings", "trigger__seen_files")
    grounds = {"has_later_version": Exists(later), "is_shared_with_giver": Exists(shares)}
    return joined.defer(*unread).annotate(**grounds)


def checked(
    approvals: QuerySet[StandingApproval], circumstances: Circumstances | None = None
) -> StandingApproval | None:
    """The latest of `approvals`, which has ended if it no longer stands. Needs a transaction.

    Its row is locked, so once a withdrawal has been answered, no further write begins under it.
    """
    approval = with_grounds(approvals).select_for_update(no_key=True, of=["self"]).last()
    if approval is None or approval.ended_at:
        return approval
    if cause := (circumstances or Circumstances()).cause_of_lapse(approval):
        lapse(approval, cause)
    return approval


def end(approval: StandingApproval, ending: Ending, reason: str) -> None:
    approval.ended_at, approval.ending, approval.end_reason = timezone.now(), ending, reason
    approval.save(update_fields=["ended_at", "ending", "end_reason"])


def lapse(approval: StandingApproval, cause: str) -> None:
    end(approval, Ending.LAPSED, cause)
    if not approval.trigger.deleted_at:
        outbox.notify(approval.trigger, Notice.Cause.LAPSED, approval.pk, cause)


def look_over(giver: User | None = None) -> None:
    """Store each lapse and warn of those to come. With none, this costs a few queries in all.

    Whatever takes access away names the `giver`, since it might be given back before the next look.
    """
    circumstances, approvals = Circumstances(), StandingApproval.objects.not_ended()
    for each in with_grounds(approvals.filter(giver=giver) if giver else approvals):
        if circumstances.cause_of_lapse(each) or _needs_warning(each):
            with database.atomic():
                approval = checked(StandingApproval.objects.filter(pk=each.pk))
                if approval and not approval.ended_at and _needs_warning(approval):
                    _warn(approval)


def _needs_warning(approval: StandingApproval) -> bool:
    if approval.has_warned or approval.until - today_for(approval.trigger) > WARNING:
        return False
    # Whoever gave it for a few days need not hear at once that they will be over.
    is_short = _lapses_at(approval) - approval.created_at <= WARNING
    return _lapses_at(approval) - timezone.now() <= (_SHORT_WARNING if is_short else WARNING)


def _warn(approval: StandingApproval) -> None:
    approval.has_warned = True
    approval.save(update_fields=["has_warned"])
    detail = f"Its last day is {approval.until.day} {approval.until:%B %Y}."
    outbox.notify(
        approval.trigger, Notice.Cause.LAPSING, approval.pk, detail, at=_lapses_at(approval)
    )


def _lapses_at(approval: StandingApproval) -> datetime:
    day_after = approval.until + timedelta(days=1)
    return datetime.combine(day_after, time(), approval.trigger.zone).astimezone(UTC)
