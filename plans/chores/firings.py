"""Deleting what triggers leave behind: files that no run has, and firings past retention."""

import shutil
from datetime import timedelta

from django.db.models import Max, ProtectedError
from django.utils import timezone

from plans.engine.core import database
from plans.models import Firing, Policy, Upload

# A file is taken in before its firing is recorded or its run is saved.
_UNTIL_ABANDONED = timedelta(hours=1)


def delete_unused_files() -> None:
    """A trigger's file goes with the last run that has it. One that somebody has shared stays."""
    before = timezone.now() - _UNTIL_ABANDONED
    taken = Upload.objects.filter(trigger__isnull=False, created_at__lt=before)
    unused = taken.filter(attachments=None, goals=None, shares=None)
    unused = unused.exclude(trigger__in=Firing.objects.queued().values("trigger"))
    for upload in unused[:100]:
        if upload.folder.exists():
            (upload.folder / Upload.UNSETTLED).touch()
        try:
            with database.atomic():
                Upload.objects.filter(pk=upload.pk).delete()
        except ProtectedError:
            continue  # A run has just been given it.
        shutil.rmtree(upload.folder, ignore_errors=True)


def delete_expired() -> None:
    """Each trigger keeps the last that started, to tell whether a source has changed since."""
    if not (days := Policy.in_force().retention_days):
        return
    last_started = Firing.objects.filter(state=Firing.State.STARTED).edge_of_each(Max)
    old = Firing.objects.filter(run=None, due_at__lt=timezone.now() - timedelta(days=days))
    expired = old.exclude(state=Firing.State.QUEUED).exclude(pk__in=last_started)
    if firing_ids := list(expired.values_list("pk", flat=True)[:1000]):
        with database.atomic():
            expired.filter(pk__in=firing_ids).delete()
