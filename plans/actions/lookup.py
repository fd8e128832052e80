"""Finding what a person may reach. What they cannot see is as absent as what never existed."""

from typing import TypeVar
from uuid import UUID

from django.core.exceptions import ObjectDoesNotExist, ValidationError
from django.db.models import Model, QuerySet

from plans.errors import Forbidden, NotFound
from plans.language.wording import shorten
from plans.models import Access, Decision, Firing, Playbook, Run, Trigger, Upload, User
from plans.models.prepared import prepared

ModelT = TypeVar("ModelT", bound=Model)
Shared = Run | Upload | Playbook


def find_run(user: User, run_id: UUID | str, access: Access = Access.VIEW) -> Run:
    # An open page asks this at every look, and is most often its owner's.
    if own := _own_run(user.pk, _as_id(run_id, "run")):
        run: Run = own[0]
    else:
        run = one_of(Run.objects.visible_to(user).select_related("plan", "proposal"), run_id, "run")
    _require(user, run, access, "run")
    return run


@prepared
def _own_run(user_id: int, run_id: UUID) -> QuerySet[Run]:
    return Run.objects.filter(pk=run_id, owner=user_id).order_by()


def find_decision(user: User, decision_id: UUID | str, access: Access = Access.REVIEW) -> Decision:
    """By default, a decision that `user` may answer."""
    if own := _own_decision(user.pk, _as_id(decision_id, "decision")):
        decision: Decision = own[0]
    else:
        visible = Decision.objects.filter(Run.objects.visible_to(user).includes("run"))
        decision = one_of(visible, decision_id, "decision")
    _require(user, decision.run, access, "run")
    return decision


@prepared
def _own_decision(user_id: int, decision_id: UUID) -> QuerySet[Decision]:
    return Decision.objects.filter(pk=decision_id, run__owner=user_id).order_by()


def find_upload(user: User, upload_id: UUID | str, access: Access = Access.VIEW) -> Upload:
    upload = one_of(Upload.objects.visible_to(user), upload_id, "file")
    _require(user, upload, access, "file")
    return upload


def find_playbook(user: User, playbook_id: UUID | str, access: Access = Access.VIEW) -> Playbook:
    playbook = one_of(Playbook.objects.visible_to(user), playbook_id, "playbook")
    _require(user, playbook, access, "playbook")
    return playbook


def find_trigger(user: User, trigger_id: UUID | str, access: Access = Access.VIEW) -> Trigger:
    visible = Trigger.objects.visible_to(user).select_related("playbook", "owner")
    trigger = one_of(visible, trigger_id, "trigger")
    _require(user, trigger, access, "trigger")
    return trigger


def firing_of(user: User, run_id: UUID | str) -> Firing | None:
    """The firing that has given out this id, whether or not its run has been made."""
    theirs = Firing.objects.all() if user.is_auditor else Firing.objects.filter(trigger__owner=user)
    try:
        return theirs.filter(reserved_run_id=run_id).first()
    except ValidationError:
        return None


def has_access(user: User, thing: Shared | Trigger, access: Access) -> bool:
    if isinstance(thing, Run) and thing.owner_id == user.pk and not user.is_auditor:
        return True
    return type(thing).objects.visible_to(user, access).filter(pk=thing.pk).exists()


def one_of(candidates: QuerySet[ModelT], key: UUID | str | int, noun: str) -> ModelT:
    try:
        return candidates.get(pk=key)
    except (ObjectDoesNotExist, ValidationError):
        raise _absent(key, noun) from None


def _as_id(key: UUID | str, noun: str) -> UUID:
    try:
        return UUID(str(key))
    except ValueError:
        raise _absent(key, noun) from None


def _absent(key: UUID | str | int, noun: str) -> NotFound:
    return NotFound(f"There is no {noun} {shorten(str(key), 40)}.")


def _require(user: User, thing: Shared | Trigger, access: Access, noun: str) -> None:
    if access == Access.VIEW or has_access(user, thing, access):
        return
    if access == Access.OWN:
        raise Forbidden(f"Only {thing.owner}, whose {noun} this is, can do that.")
    raise Forbidden(f"You can only view this {noun}. {thing.owner} can let you do more.")
