"""What a web process does with jobs: work on them itself, or send them to Celery's workers."""

from functools import cache

from django.conf import settings

from plans.engine import dispatch, workers


@cache
def start() -> None:
    if settings.PLANROOM_CLUSTER:
        from agentsite import celery

        dispatch.deliver_through(dispatch.Courier(celery.send))
    else:
        workers.start()


def stop() -> None:
    workers.stop()
    dispatch.deliver_through(None)
