"""Giving and withdrawing a trigger's standing approval."""

from dataclasses import dataclass, field
from functools import cached_property
from uuid import UUID

from django.db.models import Q, QuerySet

from plans.actions.lookup import find_trigger, has_access
from plans.engine.context import preview_rules
from plans.engine.core import database
from plans.engine.core.transitions import Actor
from plans.engine.writes import lapses
from plans.engine.writes.bounds import Bounds
from plans.errors import Conflict, Forbidden
from plans.language import schedules
from plans.language.document import Step, read_document
from plans.language.values import JsonObject
from plans.models import Access, Playbook, PlaybookVersion, Policy, StandingApproval, Trigger, User
from plans.tools.services import digest_of

Ending = StandingApproval.Ending
STALE_PAGE = (
    "The playbook, the trigger, a tool or the approval itself has changed since this page was"
    " loaded, so nothing was approved."
)


@dataclass
class Terms:
    """What an approval would be given for, if it were given now."""

    trigger: Trigger
    circumstances: lapses.Circumstances = field(default_factory=lapses.Circumstances)

    @cached_property
    def version(self) -> PlaybookVersion:
        return self.trigger.playbook.latest()

    @cached_property
    def steps(self) -> list[Step]:
        return read_document(self.version.document)[0].steps

    @cached_property
    def writing_steps(self) -> list[Step]:
        specs = {name: tool.spec for name, tool in self.circumstances.tools.items()}
        return [step for step in self.steps if preview_rules.writes(step, specs)]

    @cached_property
    def grounds(self) -> JsonObject:
        """As fields of a `StandingApproval`."""
        return {
            "version_id": self.version.pk,
            "trigger_revision": self.trigger.revision,
            "pins": self.circumstances.pins_for(self.trigger, self.version),
            "facts": self.circumstances.facts_for(self.version),
        }

    def digest(self) -> str:
        return digest_of(self.grounds)

    def page_mark(self) -> str:
        """Also changes when somebody else gives or withdraws an approval."""
        latest = self.trigger.standing_approvals.last()
        is_withdrawn = latest and latest.ending == Ending.WITHDRAWN
        return digest_of([self.grounds, str(latest.pk) if latest else "", is_withdrawn])

    def is_second_person(self, user: User) -> bool:
        """Nobody looks at each run, so neither author stands in for the other in a team of two."""
        is_author = user.pk in (self.trigger.owner_id, self.version.author_id)
        return not (is_author and self.writing_steps)

    def why_barred(self, user: User) -> str:
        if self.is_second_person(user) or not Policy.in_force().second_person:
            return ""
        playbook = self.trigger.playbook
        shared = playbook.shares.filter(access__gte=Access.REVIEW).values("user")
        people = User.objects.filter(Q(pk__in=shared) | Q(pk=playbook.owner_id))
        people = people.filter(is_active=True, is_auditor=False).order_by("username")
        able = " or ".join(str(each) for each in people if self.is_second_person(each))
        advice = f"{able} can give it." if able else f"{playbook.owner} can share the playbook."
        return (
            "This writes, so its standing approval must come from somebody who wrote neither the"
            f" playbook nor the trigger. {advice}"
        )

    def why_not_ready(self) -> str:
        tools = self.circumstances.tools
        for name in (name for step in self.steps for name in step.tool_names):
            if name not in tools or not tools[name].is_set_up:
                return f"The tool {name} is not set up, so it cannot be approved."
        return ""


def give(
    actor: Actor, trigger_id: UUID | str, given: JsonObject, page_mark: str | None = None
) -> StandingApproval:
    """`given` is the API's `standing`. It takes the place of any earlier approval."""
    trigger = find_trigger(actor.user, trigger_id, Access.REVIEW)
    if not has_access(actor.user, trigger.playbook, Access.REVIEW):
        raise Forbidden("Only somebody who may run the playbook can approve it.")
    with database.atomic():
        terms = Terms(_locked(trigger))
        if page_mark is not None and page_mark != terms.page_mark():
            raise Conflict(STALE_PAGE)
        bounds = _checked(actor.user, terms, given)
        for earlier in trigger.standing_approvals.not_ended().select_for_update(no_key=True):
            lapses.end(earlier, Ending.REPLACED, f"{actor} has since given another in its place.")
        return StandingApproval.objects.create(
            trigger=terms.trigger,
            giver=actor.user,
            given_via=actor.via,
            is_second_person=terms.is_second_person(actor.user),
            **vars(bounds),
            **terms.grounds,
        )


def require_givable(
    user: User, playbook: Playbook, owner: User, time_zone: str, given: JsonObject
) -> None:
    """Refuse an approval before the trigger that it comes with is made or edited."""
    # A wrong zone is for the trigger's own checks to name.
    zone = time_zone if time_zone in schedules.time_zones() else owner.time_zone
    _checked(user, Terms(Trigger(playbook=playbook, owner=owner, time_zone=zone)), given)


def _checked(user: User, terms: Terms, given: JsonObject) -> Bounds:
    if barred := terms.why_barred(user):
        raise Forbidden(barred)
    bounds = Bounds.read(given, lapses.today_for(terms.trigger))
    if not_ready := terms.why_not_ready():
        raise Conflict(not_ready)
    return bounds


def withdraw(user: User, trigger_id: UUID | str) -> None:
    """Whoever may give one may withdraw one. Runs under way ask before their next write."""
    trigger = find_trigger(user, trigger_id, Access.REVIEW)
    with database.atomic():
        latest = _locked(trigger).standing_approvals.select_for_update(no_key=True).last()
        if latest and latest.ending != Ending.WITHDRAWN:
            lapses.end(latest, Ending.WITHDRAWN, f"{user} withdrew it.")


@dataclass(frozen=True)
class Standing:
    """A trigger's approval as it stands now."""

    approval: StandingApproval
    # A sentence. Blank while it is in force.
    lapse_reason: str

    @property
    def bounds(self) -> Bounds:
        return Bounds.of(self.approval)

    def sentence(self) -> str:
        return self.bounds.sentence(lapses.today_for(self.approval.trigger))


def standing_of(trigger: Trigger) -> Standing | None:
    return standings_of(Trigger.objects.filter(pk=trigger.pk)).get(trigger.pk)


def standings_of(triggers: QuerySet[Trigger]) -> dict[UUID, Standing]:
    """By trigger, for those that have an approval which has not been withdrawn. It only reads."""
    given = StandingApproval.objects.filter(trigger__in=triggers).exclude(ending=Ending.REPLACED)
    latest = {each.trigger_id: each for each in lapses.with_grounds(given)}
    circumstances = lapses.Circumstances()
    return {
        trigger_id: Standing(each, each.end_reason or circumstances.cause_of_lapse(each))
        for trigger_id, each in latest.items()
        if each.ending != Ending.WITHDRAWN
    }


def _locked(trigger: Trigger) -> Trigger:
    return Trigger.objects.select_for_update(no_key=True).get(pk=trigger.pk)
