"""What a web process does with jobs: work on them itself, or send them to Celery's workers."""

import gc
from functools import cache

from django.conf import settings

from plans.actions.firing import clock
from plans.chores import CHORES
from plans.engine.core import dispatch
from plans.engine.workers import process


@cache
def start() -> None:
    gc.freeze()  # What is loaded by now stays for good, and need not be searched for cycles.
    gc.set_threshold(20_000)  # Drawing one page would otherwise set off dozens of searches.
    if settings.PLANROOM_CLUSTER:
        from agentsite import celery

        dispatch.set_dispatcher(dispatch.Dispatcher(celery.send))
    else:
        process.start(chores=CHORES)
        clock.start()


def stop() -> None:
    clock.stop()
    process.stop()
    dispatch.set_dispatcher(None)
