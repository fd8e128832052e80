from typing import Literal

from django.http import FileResponse
from ninja import Query, Router, Status

from plans.actions import corrections, decisions, files, rules, runs, tables
from plans.actions.lookup import find_run, find_upload
from plans.api import rendering, schemas
from plans.api.base import ApiRequest
from plans.api.conventions import Limit, Offset, page_of, replies
from plans.api.queries import RunQuery
from plans.config.limits import Budget
from plans.engine.review.answering import Answer
from plans.language.values import JsonObject
from plans.models import Access
from plans.records import search

router = Router()
_AUTOMATIC = schemas.PreviewRequest(full=False)
_NO_FORK = schemas.Fork(from_step=None)


@router.post("/runs", response=replies(schemas.RunOut, 201), tags=["Runs"])
def start_run(request: ApiRequest, body: schemas.NewRun) -> Status[JsonObject]:
    """Start a run. Only its preview runs until its `plan` decision is approved."""
    run = runs.start_run(
        request.auth,
        body.goal,
        file_ids=body.files or (),
        tools=body.tools,
        plan=body.plan,
        inputs=body.inputs,
        strategy=body.strategy or "plan",
        budget=Budget.of(body.budget_usd, body.budget_tokens),
        look=body.look is not False,
    )
    return Status(201, rendering.run_reply(request.auth.user, run.id))


@router.get("/runs", response=replies(schemas.RunPage), tags=["Runs"])
def list_runs(request: ApiRequest, query: Query[RunQuery]) -> JsonObject:
    """The runs that you can see, newest first. `q` searches goals and answers."""
    found = search.find_runs(request.auth.user, query.filters())
    return page_of(request, found, rendering.run_summary, query.offset, query.limit)


@router.delete("/runs/{run_id}", response=replies(None, 204), tags=["Runs"])
def delete_run(request: ApiRequest, run_id: str) -> Status[None]:
    """For admins. The run must have ended, and the deletion is recorded."""
    rules.delete_run(request.auth.user, run_id)
    return Status(204, None)


@router.get("/runs/{run_id}", response=replies(schemas.RunOut), tags=["Runs"])
def get_run(request: ApiRequest, run_id: str) -> JsonObject:
    return rendering.run_or_queued(request.auth.user, run_id)


@router.put("/runs/{run_id}/plan", response=replies(schemas.RunOut), tags=["Runs"])
def edit_plan(request: ApiRequest, run_id: str, body: schemas.PlanEdit) -> JsonObject:
    """Save a new revision, errors and all. 409 if `base` is stale or the run is under way."""
    runs.edit_plan(request.auth, run_id, body.base, body.document)
    return rendering.run_reply(request.auth.user, run_id)


@router.post("/runs/{run_id}/wording", response=replies(schemas.RunOut), tags=["Runs"])
def mend_wording(request: ApiRequest, run_id: str, body: schemas.WordingMend) -> JsonObject:
    """Save a revision in which the plan's `stale_text` spells its present values."""
    runs.mend_wording(request.auth, run_id, body.base, body.texts)
    return rendering.run_reply(request.auth.user, run_id)


@router.post(
    "/runs/{run_id}/preview",
    response=replies(schemas.Previews) | {202: schemas.RunOut},
    tags=["Runs"],
)
def preview_plan(
    request: ApiRequest, run_id: str, body: schemas.PreviewRequest = _AUTOMATIC
) -> Status[JsonObject]:
    """With `full`, start a full preview. Without, wait for the automatic one and give its steps."""
    if body.full:
        runs.start_preview(request.auth, run_id, is_full=True)
        return Status(202, rendering.run_reply(request.auth.user, run_id))
    found = runs.preview_plan(request.auth, run_id)
    return Status(200, {"items": list(map(rendering.previewed_step, found))})


@router.post("/runs/{run_id}/cancel", response=replies(schemas.RunOut), tags=["Runs"])
def cancel_run(request: ApiRequest, run_id: str) -> JsonObject:
    runs.cancel_run(request.auth, run_id)
    return rendering.run_reply(request.auth.user, run_id)


@router.post("/runs/{run_id}/pause", response=replies(schemas.RunOut), tags=["Runs"])
def pause_run(request: ApiRequest, run_id: str) -> JsonObject:
    """Calls in flight finish, and nothing new starts."""
    runs.pause_run(request.auth, run_id)
    return rendering.run_reply(request.auth.user, run_id)


@router.post("/runs/{run_id}/resume", response=replies(schemas.RunOut), tags=["Runs"])
def resume_run(request: ApiRequest, run_id: str) -> JsonObject:
    runs.resume_run(request.auth, run_id)
    return rendering.run_reply(request.auth.user, run_id)


@router.post("/runs/{run_id}/replan", response=replies(schemas.RunOut), tags=["Runs"])
def request_replan(request: ApiRequest, run_id: str, body: schemas.ReplanRequest) -> JsonObject:
    """Hold the run and ask for a new plan, which then waits for approval."""
    runs.request_replan(
        request.auth, run_id, comment=body.comment or "", goal=body.goal, file_ids=body.files or ()
    )
    return rendering.run_reply(request.auth.user, run_id)


@router.post("/runs/{run_id}/fork", response=replies(schemas.RunOut, 201), tags=["Runs"])
def fork_run(request: ApiRequest, run_id: str, body: schemas.Fork = _NO_FORK) -> Status[JsonObject]:
    """A new run in review. Its decision's `writes_again` are the steps that would write again."""
    fork = runs.fork_run(request.auth, run_id, body.from_step or "", body.inputs)
    return Status(201, rendering.run_reply(request.auth.user, fork.id))


@router.post("/runs/{run_id}/follow-up", response=replies(schemas.RunOut, 201), tags=["Runs"])
def follow_up(request: ApiRequest, run_id: str, body: schemas.FollowUp) -> Status[JsonObject]:
    """A linked run, whose planner gets this one's goal, answer, files and result tables."""
    run = runs.follow_up(request.auth, run_id, body.goal)
    return Status(201, rendering.run_reply(request.auth.user, run.id))


@router.get("/runs/{run_id}/files/{digest}/{name}", tags=["Files"])
def download_file(request: ApiRequest, run_id: str, digest: str, name: str) -> FileResponse:
    """A file that the run made. This is the `url` in a `write_file` result."""
    path = files.made_file(request.auth.user, run_id, digest, name)
    headers = files.made_file_headers(name)
    return FileResponse(path.open("rb"), as_attachment=True, filename=name, headers=headers)


@router.get("/runs/{run_id}/tables/{checksum}", tags=["Files"])
def download_table(
    request: ApiRequest, run_id: str, checksum: str, format: Literal["csv", "parquet"] = "csv"
) -> FileResponse:
    """A table that is too large for its step's `rows`. This is the `url` in that step's output."""
    file = tables.as_file(tables.stored_table(request.auth.user, run_id, checksum), f".{format}")
    return FileResponse(file, as_attachment=True, filename=f"table.{format}")


@router.get("/runs/{run_id}/events", response=replies(schemas.EventPage), tags=["Runs"])
def list_events(
    request: ApiRequest, run_id: str, after: Offset = 0, limit: Limit = 200
) -> JsonObject:
    """The run's events with a number above `after`, oldest first."""
    run = find_run(request.auth.user, run_id)
    rows = run.events.filter(number__gt=after).select_related("actor")[:limit]
    end = after + limit
    return {
        "items": [rendering.event(row) for row in rows],
        "next": f"{request.path}?after={end}&limit={limit}" if end < run.event_count else None,
    }


@router.post("/decisions/{decision_id}", response=replies(schemas.RunOut), tags=["Decisions"])
def answer_decision(
    request: ApiRequest, decision_id: str, body: schemas.DecisionAnswer
) -> JsonObject:
    """409 if it is answered or withdrawn; 422 if the plan has errors."""
    given = dict(body)
    if body.file is not None:
        given["file"] = find_upload(request.auth.user, body.file, Access.REVIEW)
    decision = decisions.answer_decision(request.auth, decision_id, Answer(**given))
    return rendering.run_reply(request.auth.user, decision.run_id)


@router.get("/decisions/{question_id}/table", tags=["Decisions"])
def download_table_to_correct(
    request: ApiRequest, question_id: str, format: Literal["json", "xlsx"] = "json"
) -> FileResponse:
    """The table that a question asks about, with its `rows`. This is the `url` in its `table`."""
    file = corrections.export(corrections.find_question(request.auth.user, question_id), format)
    return FileResponse(file, as_attachment=format == "xlsx", filename=f"table.{format}")
