"""Letting another person view or review a run, a file or a playbook."""

from collections.abc import Callable
from uuid import UUID

from plans.actions.lookup import Shared, find_playbook, find_run, find_upload, has_access
from plans.actions.outside.states import revoke_disallowed
from plans.engine.core import database, push
from plans.engine.core.transitions import Actor, transition
from plans.engine.writes import lapses
from plans.errors import Conflict, Invalid
from plans.language.wording import shorten
from plans.models import Access, Run, User

LEVELS = {"view": Access.VIEW, "review": Access.REVIEW}
FINDERS: dict[str, Callable[[User, UUID | str, Access], Shared]] = {
    "run": find_run,
    "file": find_upload,
    "playbook": find_playbook,
}


def find_own(user: User, kind: str, key: UUID | str) -> Shared:
    thing = FINDERS[kind](user, key, Access.OWN)
    if isinstance(thing, Run) and thing.parent_id:
        raise Conflict("This is a sub-plan. Share the run that it is part of.")
    return thing


def earlier_runs(thing: Shared) -> list[Run]:
    """The runs whose goals and results a follow-up holds, the latest first."""
    return thing.earlier_turns()[::-1] if isinstance(thing, Run) else []


def share(
    actor: Actor,
    kind: str,
    key: UUID | str,
    username: str,
    level: str,
    *,
    with_earlier: bool = False,
) -> Shared:
    """The level `none` takes access away, from a run's follow-ups too.

    A follow-up is shared only with somebody who can view the runs before it, or is let to
    by `with_earlier`.
    """
    thing = find_own(actor.user, kind, key)
    if level not in (*LEVELS, "none"):
        raise Invalid("The access is `view`, `review` or `none`.")
    others = User.objects.exclude(pk=actor.user.pk)
    person = others.filter(username=username.replace("\0", "")).first()
    if person is None or not (person.is_active or level == "none"):
        raise Invalid(f"There is nobody else called “{shorten(username)}”.")
    if person.is_auditor and level == "review":
        raise Invalid(f"{person} is an auditor, and can only view.")
    with database.atomic():
        if level == "none":
            for later in _later_runs(thing):
                if later.shares.filter(user=person).exists():
                    _set_access(actor, later, person, "none")
        else:
            _open_earlier_runs(actor, thing, person, with_earlier)
        _set_access(actor, thing, person, level)
        revoke_disallowed()
        lapses.look_over(person)
    push.access_changed(person.pk)
    return thing


def _later_runs(thing: Shared) -> list[Run]:
    direct = list(thing.follow_ups.all()) if isinstance(thing, Run) else []
    return direct + [run for each in direct for run in _later_runs(each)]


def _open_earlier_runs(actor: Actor, thing: Shared, person: User, is_allowed: bool) -> None:
    closed = [run for run in earlier_runs(thing) if not has_access(person, run, Access.VIEW)]
    if closed and not is_allowed:
        named = ", ".join(f"“{shorten(run.goal_text)}” ({run.id})" for run in reversed(closed))
        raise Conflict(
            f"This follow-up holds the goal and results of {named}, which {person} cannot view."
            " Share what came before it too."
        )
    for run in closed:
        _set_access(actor, run, person, "view")


def _set_access(actor: Actor, thing: Shared, person: User, level: str) -> None:
    if level == "none":
        thing.shares.filter(user=person).delete()
    else:
        thing.shares.update_or_create(user=person, defaults={"access": LEVELS[level]})
    if isinstance(thing, Run):
        # The event also makes open pages look again, which ends those that may not.
        with transition(thing.id, actor) as change:
            change.record("run.shared", person=person.username, access=level)
