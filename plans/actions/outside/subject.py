"""What a link is about: a decision, and the preview whose writes go with its approval."""

from dataclasses import dataclass
from functools import cached_property

from plans.engine.context.preview_reading import Reading
from plans.engine.context.run import RunContext
from plans.models import Decision
from plans.models.decision_kinds import BulkCallShown, ReplanShown
from plans.tools.services import digest_of

KINDS = (Decision.Kind.PLAN, Decision.Kind.REPLAN, Decision.Kind.CALL)


@dataclass
class Subject:
    decision: Decision

    @cached_property
    def context(self) -> RunContext:
        return RunContext(self.decision.run)

    @property
    def verdict(self) -> str:
        """A plan's approval adopts its revision, as `revise` does. Blank for a call."""
        if isinstance(self.decision.content, ReplanShown):
            return self.decision.content.verdict
        return "revise" if self.decision.kind == Decision.Kind.PLAN else ""

    @property
    def runs_steps(self) -> bool:
        has_steps = bool(self.decision.plan and self.decision.plan.parsed.steps)
        return self.verdict in ("revise", "continue") and has_steps

    @cached_property
    def reading(self) -> Reading | None:
        run = self.decision.run
        reading = Reading.of(run, self.context) if self.runs_steps else None
        if reading is None or reading.preview.plan_id != self.decision.plan_id:
            return None
        # Nothing may be shown of a file that has been taken off the run.
        removed = run.attachments.filter(removed_at__gt=reading.preview.created_at)
        return None if removed.exists() else reading

    @property
    def preview_id(self) -> str | None:
        return str(self.reading.preview.id) if self.reading else None

    def obstacle(self) -> str:
        """Why it cannot be put to somebody who can only approve or reject. Blank if it can."""
        if self.decision.kind not in KINDS:
            return "Somebody outside can be asked only about a plan, a replan or a call."
        problems = self.decision.reviewed_plan.all_problems() if self.verdict == "revise" else []
        if any(each.severity == "error" for each in problems):
            return "This plan has errors, so nobody can approve it. Mend them first."
        if not self.runs_steps:
            return ""
        if self.reading and self.reading.status == "running":
            return "The preview is still running. Ask once its list of changes is complete."
        if not self.reading or self.reading.status == "stale":
            return "This plan has no preview that is up to date. Preview it, and then ask."
        return ""

    @cached_property
    def digest(self) -> str:
        """Of all that its page is made from. Ids serve for what never changes."""
        files = {name: str(each.upload_id) for name, each in self.context.attachments.items()}
        goal = self.decision.run.goal_text
        return digest_of([str(self.decision.id), self.preview_id, goal, files])

    def unticked_items(self, ticked: set[str]) -> list[int] | None:
        shown = self.decision.content
        if not isinstance(shown, BulkCallShown):
            return None
        return [item.index for item in shown.items if str(item.index) not in ticked]

    def unticked_writes(self, ticked: set[str]) -> list[str] | None:
        if self.reading is None:
            return None
        return [each.key for each in self.reading.writes if each.key not in ticked]
