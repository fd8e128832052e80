"""Deleting old notices. Those about a run also go with that run."""

from datetime import timedelta

from django.utils import timezone

from plans.models import Decision, Delivery, Notice

_KEPT_FOR = timedelta(days=30)
_AT_A_TIME = 500


def delete_old_notices() -> None:
    """The notice of an open decision stays, since it is what keeps that from being told again."""
    old = (
        Notice.objects.filter(created_at__lt=timezone.now() - _KEPT_FOR, remind_at=None)
        .exclude(decision__status=Decision.Status.OPEN)
        .exclude(deliveries__state=Delivery.State.PENDING)
    )
    if ids := list(old.values_list("pk", flat=True)[:_AT_A_TIME]):
        Notice.objects.filter(pk__in=ids).delete()
