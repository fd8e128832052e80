"""A `call` decision on all the items of a loop: a person ticks those that may go."""

from plans.config.services import known_tools
from plans.engine.core import holds, steps
from plans.engine.core.decisions import job_of
from plans.engine.core.transitions import Actor
from plans.engine.review.answering import Action, Answer, answering, any_call_writes
from plans.engine.review.call import rejection
from plans.engine.writes import bulk, repeats
from plans.errors import Fault, Invalid
from plans.models import Decision, Job, StepRun
from plans.models.decision_kinds import BulkCallShown, BulkItem

Status = StepRun.Status


def approve(decision: Decision, actor: Actor, answer: Answer) -> None:
    """Without `skip_items`, those are skipped that the page leaves unticked."""
    if answer.arguments is not None:
        raise Invalid("A decision on many calls takes `skip_items`, not `arguments`.")
    items, skip_items = _items(decision), answer.skip_items
    if skip_items is None:
        skip_items = [item.index for item in items.values() if not item.starts_ticked()]
    for index in skip_items:
        if index not in items:
            raise Invalid(f"`skip_items` takes the `index` of items shown, and {index} is not one.")
    skipped = set(skip_items)
    details = {"skip_items": sorted(skipped)} if skipped else {}
    with answering(decision, actor, "approve", **details) as change:
        job, rows = _job_and_rows(decision)
        for row in rows:
            if row.item_index in skipped:
                why = Fault("rejected", f"{actor} left it out.")
                steps.abandon(change, row, Status.SKIPPED, why)
            else:
                row.approval = {
                    "decision": str(decision.id),
                    **items[row.item_index].model_dump(exclude_unset=True),
                }
        StepRun.objects.bulk_update(rows, ["approval"], batch_size=100)
        _record_choices(decision, rows)
        holds.park(change, job)


def _record_choices(decision: Decision, rows: list[StepRun]) -> None:
    items = _items(decision)
    tool = known_tools().get(decision.content_as(BulkCallShown).tool)
    if tool is None:
        return
    choices = []
    for row in rows:
        item = items[row.item_index]
        keys = repeats.choice_keys(tool, item.arguments, row.item_digest)
        choices.append((item, keys, bool(row.approval)))
    bulk.record_choices(repeats.History(decision.run), choices)


def reject(decision: Decision, actor: Actor, answer: Answer) -> None:
    comment = answer.optional_comment()
    why = rejection(actor, comment)
    with answering(decision, actor, "reject", comment=comment) as change:
        job, rows = _job_and_rows(decision)
        for row in rows:
            steps.abandon(change, row, Status.SKIPPED, why)
        assert job.step_run
        # Items that were done or approved before still have their results gathered.
        if job.step_run.item_rows().exclude(status__in=(Status.SKIPPED, Status.FAILED)).exists():
            holds.park(change, job)
        else:
            steps.abandon(change, job.step_run, Status.SKIPPED, why)


def _job_and_rows(decision: Decision) -> tuple[Job, list[StepRun]]:
    job = job_of(decision)
    assert job.step_run
    return job, list(job.step_run.item_rows().filter(item_index__in=list(_items(decision))))


def _items(decision: Decision) -> dict[int | None, BulkItem]:
    return {item.index: item for item in decision.content_as(BulkCallShown).items}


ACTIONS = {
    "approve": Action(approve, takes=("arguments", "skip_items"), lets_write=any_call_writes),
    "reject": Action(reject, takes=("comment",)),
}
