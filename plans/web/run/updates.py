"""Drawing a run's page: all of it, or just the steps that have changed."""

from uuid import UUID

from django.db.models import QuerySet
from django.template.loader import render_to_string
from django.utils import timezone

from plans.actions.lookup import find_run
from plans.engine.core.transitions import consistently
from plans.models import Event, Run, User
from plans.models.prepared import prepared
from plans.web.run.page import RunView

_STEP_EVENTS = ("step.", "item.", "call.", "job.", "preview.step.", "preview.item.")


def render_run(user: User, run_id: UUID, after: int | None = None) -> tuple[str, int]:
    """The page's body and its last event's number. With `after`, only what changed, if any."""

    def render(run: Run) -> tuple[str, int]:
        if (seen := run.progress()) == after:
            return "", seen
        if run.root_id == run.id:
            run.root = run  # Or it would be fetched again.
        changed = None if after is None or run.has_children else _only_steps_changed(run, after)
        context = {
            "view": RunView(run, user),
            "run": run,
            "user": user,
            "changed": changed,
            "after": after,
            "seen": seen,
        }
        with timezone.override(user.zone):
            html = render_to_string("run/update.html" if changed else "run/body.html", context)
        return html, seen

    return consistently(lambda: find_run(user, run_id), render)


def _only_steps_changed(run: Run, after: int) -> set[str] | None:
    events = _events_after(run.id, after)
    just_steps = all(step_id and kind.startswith(_STEP_EVENTS) for kind, step_id in events)
    # While the run is held, a step that finishes also changes what can be edited.
    if not just_steps or run.paused or run.replan_id:
        return None
    return {step_id for _, step_id in events}


@prepared
def _events_after(run_id: UUID, number: int) -> QuerySet[Event, tuple[str, str]]:
    return Event.objects.filter(run=run_id, number__gt=number).values_list("kind", "step_id")
