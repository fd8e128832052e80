"""Finding a person's own things. Someone else's are as absent as those that never existed."""

from typing import TypeVar
from uuid import UUID

from django.core.exceptions import ObjectDoesNotExist, ValidationError
from django.db.models import Model, QuerySet

from plans.errors import NotFound
from plans.language.wording import shorten
from plans.models import Decision, Run, Upload, User

ModelT = TypeVar("ModelT", bound=Model)


def find_run(user: User, run_id: UUID | str) -> Run:
    return one_of(Run.objects.visible_to(user).select_related("plan", "proposal"), run_id, "run")


def find_decision(user: User, decision_id: UUID | str) -> Decision:
    theirs = Decision.objects.filter(run__in=Run.objects.visible_to(user))
    return one_of(theirs.select_related("run", "plan"), decision_id, "decision")


def find_upload(user: User, upload_id: UUID | str) -> Upload:
    return one_of(user.uploads.filter(deleted_at=None), upload_id, "file")


def one_of(candidates: QuerySet[ModelT], key: UUID | str | int, noun: str) -> ModelT:
    try:
        return candidates.get(pk=key)
    except (ObjectDoesNotExist, ValidationError):
        raise NotFound(f"There is no {noun} {shorten(str(key), 40)}.") from None
