from django.conf import settings
from django.core.files import File
from django.http import HttpRequest, HttpResponse
from ninja import Router, Status

from plans.actions import standing, triggers
from plans.actions.firing import webhooks
from plans.actions.lookup import find_playbook, find_trigger
from plans.api import rendering, schemas, standing_field, trigger_schemas
from plans.api.base import ApiRequest, error_reply
from plans.api.conventions import Limit, Offset, page_of, replies
from plans.errors import Invalid, Refusal, TooMany
from plans.language.values import BadJson, Json, JsonObject, loads
from plans.language.wording import shorten
from plans.models import Access, Firing, Trigger

router = Router(tags=["Triggers"])
_AS_IT_IS = trigger_schemas.Fire(inputs=None)


def _shown(trigger: Trigger) -> JsonObject:
    names = ("id", "playbook_id", "kind", "time_zone", "inputs", "sources", "paused", "revision")
    last = trigger.firings.select_related("run").first()
    return {
        **{name: getattr(trigger, name) for name in (*names, "next_due_at", "created_at")},
        **{name: getattr(trigger, name) or None for name in ("cron", "url", "pause_reason")},
        "owner": trigger.owner.username,
        "standing": standing_field.shown(standing.standing_of(trigger)),
        "last_firing": _firing(last) if last else None,
    }


def _firing(firing: Firing) -> JsonObject:
    names = ("id", "state", "due_at", "by_hand", "run_id", "doubts")
    return {
        **{name: getattr(firing, name) for name in names},
        "reason": firing.reason or None,
        "run_status": firing.run.status if firing.run else None,
    }


@router.get("/triggers", response=replies(trigger_schemas.TriggerPage))
def list_triggers(request: ApiRequest, offset: Offset = 0, limit: Limit = 50) -> JsonObject:
    """Your own, and those of the playbooks that you may run."""
    visible = Trigger.objects.visible_to(request.auth.user).select_related("owner")
    return page_of(request, visible, _shown, offset, limit)


@router.get("/playbooks/{playbook_id}/triggers", response=replies(trigger_schemas.TriggerPage))
def list_triggers_of(
    request: ApiRequest, playbook_id: str, offset: Offset = 0, limit: Limit = 50
) -> JsonObject:
    user = request.auth.user
    visible = Trigger.objects.visible_to(user).filter(playbook=find_playbook(user, playbook_id))
    return page_of(request, visible.select_related("owner"), _shown, offset, limit)


@router.post("/playbooks/{playbook_id}/triggers", response=replies(trigger_schemas.TriggerOut, 201))
def create_trigger(
    request: ApiRequest, playbook_id: str, body: trigger_schemas.NewTrigger
) -> Status[JsonObject]:
    """It runs the playbook's latest version, as you."""
    user, fields = request.auth.user, dict(body)
    bounds = fields.pop("standing")
    if bounds is not None:
        playbook = find_playbook(user, playbook_id, Access.REVIEW)
        standing.require_givable(user, playbook, user, body.time_zone or user.time_zone, bounds)
    trigger = triggers.create_trigger(user, playbook_id, **fields)
    if bounds is not None:
        standing.give(request.auth, trigger.pk, bounds)
    return Status(201, _shown(trigger))


@router.get("/triggers/{trigger_id}", response=replies(trigger_schemas.TriggerOut))
def get_trigger(request: ApiRequest, trigger_id: str) -> JsonObject:
    return _shown(find_trigger(request.auth.user, trigger_id))


@router.patch("/triggers/{trigger_id}", response=replies(trigger_schemas.TriggerOut))
def change_trigger(
    request: ApiRequest, trigger_id: str, body: trigger_schemas.TriggerChange
) -> JsonObject:
    """`inputs`, `sources` and `standing` are each replaced whole.

    Anybody who may run the playbook can send `standing` alone. The rest is for the owner.
    """
    user, fields = request.auth.user, dict(body)
    bounds = fields.pop("standing")
    is_edit = body.model_fields_set != {"standing"}
    trigger = find_trigger(user, trigger_id, Access.OWN if is_edit else Access.REVIEW)
    if bounds is None and "standing" in body.model_fields_set:
        # First, so that a trigger which is resumed in the same request does not fire under it.
        standing.withdraw(user, trigger_id)
    if bounds is not None and is_edit:
        zone = body.time_zone or trigger.time_zone
        standing.require_givable(user, trigger.playbook, trigger.owner, zone, bounds)
    if is_edit:
        trigger = triggers.change_trigger(user, trigger_id, **fields)
    if bounds is not None:
        standing.give(request.auth, trigger_id, bounds)
    return _shown(trigger)


@router.delete("/triggers/{trigger_id}", response=replies(None, 204))
def delete_trigger(request: ApiRequest, trigger_id: str) -> Status[None]:
    triggers.delete_trigger(request.auth.user, trigger_id)
    return Status(204, None)


@router.get("/triggers/{trigger_id}/firings", response=replies(trigger_schemas.FiringPage))
def list_firings(
    request: ApiRequest, trigger_id: str, offset: Offset = 0, limit: Limit = 50
) -> JsonObject:
    """Newest first."""
    firings = find_trigger(request.auth.user, trigger_id).firings.select_related("run")
    return page_of(request, firings, _firing, offset, limit)


@router.post("/triggers/{trigger_id}/fire", response=replies(schemas.RunOut, 201))
def fire_trigger(
    request: ApiRequest, trigger_id: str, body: trigger_schemas.Fire = _AS_IT_IS
) -> Status[JsonObject]:
    """Fire it now, even if it is paused. 409 if a schedule has a run under way."""
    firing = triggers.fire_trigger(request.auth.user, trigger_id, body.inputs)
    return Status(201, rendering.run_or_queued(request.auth.user, firing.reserved_run_id))


@router.post("/hooks/{secret}", auth=None, response=replies(trigger_schemas.WebhookReply, 201))
def call_webhook(request: HttpRequest, secret: str) -> Status[JsonObject] | HttpResponse:
    """Send `{"inputs": {…}}`, or multipart: that object as `inputs`, and a file for each table.

    A call with the `Idempotency-Key` of an earlier one gets that one's run.
    """
    trigger = webhooks.find_webhook(secret)
    key = webhooks.key_for(request.headers.get("Idempotency-Key", ""))
    try:
        firing = webhooks.admit(trigger, key) or webhooks.call(trigger, key, *_brought(request))
    except TooMany as refusal:
        reply = error_reply(request, refusal.status, str(refusal))
        reply["Retry-After"] = "60"
        return reply
    status = firing.run.status if firing.run else firing.state
    return Status(201, {"id": firing.reserved_run_id, "status": status})


def _brought(request: HttpRequest) -> tuple[JsonObject, dict[str, "File[bytes]"]]:
    files: dict[str, File[bytes]] = {}
    body: Json
    if request.content_type == "multipart/form-data":
        body = {name: request.POST[name] for name in request.POST}
        if "inputs" in body:
            body["inputs"] = _json(request.POST["inputs"], "`inputs`")
        for table in request.FILES:
            files[table], *others = request.FILES.getlist(table)
            if others:
                raise Invalid(f"Send one file for `{shorten(table)}`, and not several.")
    else:
        body = _json(request.body, "The body") if request.body else {}
    if not isinstance(body, dict):
        raise Refusal("The body must be a JSON object.")
    for name in body.keys() - {"inputs"}:
        raise Invalid(f"There is no field `{shorten(name)}`. Values go inside `inputs`.")
    if not isinstance(body.get("inputs"), dict | None):
        raise Invalid("`inputs` must be a JSON object.")
    return body.get("inputs") or {}, files


def _json(text: str | bytes, subject: str) -> Json:
    try:
        return loads(text, settings.PLANROOM_MAX_DEPTH)
    except BadJson as error:
        raise Refusal(f"{subject} is not valid JSON: {error}.") from None
