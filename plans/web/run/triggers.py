"""What a run's page says of triggers: the one that started it, or that its goal asks for."""

from dataclasses import dataclass
from functools import cached_property

from django.urls import reverse

from plans.language import schedules
from plans.language.document import AskedSchedule, Document
from plans.models import Firing, Playbook, Run, Trigger, User


@dataclass
class RunTriggers:
    run: Run
    document: Document
    user: User | None

    @cached_property
    def firing(self) -> Firing | None:
        if not self.run.playbook_version_id:
            return None
        return Firing.objects.select_related("trigger").filter(run=self.run).first()

    def may_open_trigger(self) -> bool:
        if not (self.user and self.firing):
            return False
        return Trigger.objects.visible_to(self.user).filter(pk=self.firing.trigger_id).exists()

    @cached_property
    def asked(self) -> AskedSchedule | None:
        """A playbook keeps its goal's schedule for the trigger's form, and does not ask again."""
        run, asked = self.run, self.document.schedule
        if not asked or run.parent_id or run.status in (Run.Status.FAILED, Run.Status.CANCELLED):
            return None
        version = run.playbook_version
        assert run.plan
        if version and version.document.get("schedule") == run.plan.document.get("schedule"):
            return None
        return asked

    def asked_in_words(self) -> str:
        """Blank if the planner's cron line cannot be read. The form then says why."""
        if not self.asked or schedules.cron_objection(self.asked.cron):
            return ""
        zone = self.asked.time_zone or ""
        zone = zone if zone in schedules.time_zones() else self.run.owner.time_zone
        return schedules.in_words(self.asked.cron, zone)

    @cached_property
    def _saved_as(self) -> Playbook | None:
        if not self.user:
            return None
        return Playbook.objects.visible_to(self.user).filter(versions__source=self.run).first()

    @cached_property
    def set_up(self) -> Trigger | None:
        if not (self.user and self._saved_as):
            return None
        visible = Trigger.objects.visible_to(self.user)
        return visible.filter(playbook=self._saved_as, kind=Trigger.Kind.SCHEDULE).last()

    def offer_url(self) -> str:
        if self._saved_as and self._saved_as.latest().source_id == self.run.pk:
            return reverse("trigger-new", args=[self._saved_as.pk])
        return reverse("playbook-save", args=[self.run.pk]) + "?then=schedule"
