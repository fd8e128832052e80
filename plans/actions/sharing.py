"""Letting another person view or review a run, a file or a playbook."""

from collections.abc import Callable
from uuid import UUID

from django.db import transaction

from plans.actions.lookup import Shared, find_playbook, find_run, find_upload
from plans.engine import push
from plans.engine.transitions import Actor, transition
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


def share(actor: Actor, kind: str, key: UUID | str, username: str, level: str) -> Shared:
    """The level `none` takes access away."""
    thing = find_own(actor.user, kind, key)
    if level not in (*LEVELS, "none"):
        raise Invalid("The access is `view`, `review` or `none`.")
    others = User.objects.exclude(pk=actor.user.pk)
    person = others.filter(username=username.replace("\0", "")).first()
    if person is None or not (person.is_active or level == "none"):
        raise Invalid(f"There is nobody else called “{shorten(username)}”.")
    if person.is_auditor and level == "review":
        raise Invalid(f"{person} is an auditor, and can only view.")
    with transaction.atomic():
        if level == "none":
            thing.shares.filter(user=person).delete()
        else:
            thing.shares.update_or_create(user=person, defaults={"access": LEVELS[level]})
        if isinstance(thing, Run):
            # The event also makes open pages look again, which ends those that may not.
            with transition(thing.id, actor) as change:
                change.record("run.shared", person=person.username, access=level)
    push.inbox_changed(person.pk)
    return thing
