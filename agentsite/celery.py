"""Celery carries job ids to workers, and nothing else. Leases, not redelivery, recover a job."""

from celery import Celery
from django.conf import settings
from kombu.exceptions import OperationalError
from redis import RedisError

from plans.engine.workers import process

_SOCKET = {"socket_connect_timeout": 2, "socket_timeout": 5, "max_retries": 0}

app = Celery("planroom")
app.conf.update(
    broker_url=settings.REDIS_URL,
    broker_transport_options=_SOCKET,
    broker_connection_max_retries=None,
    broker_connection_retry_on_startup=True,
    task_default_queue="planroom",
    task_ignore_result=True,
    worker_prefetch_multiplier=1,
    worker_enable_prefetch_count_reduction=False,
    worker_enable_remote_control=False,
    worker_cancel_long_running_tasks_on_connection_loss=False,
    worker_hijack_root_logger=False,
    worker_redirect_stdouts=False,
)


# Processes of different releases share the queue, so the name and arguments must stay.
@app.task(name="planroom.work")  # type: ignore[untyped-decorator]
def work(job_id: int) -> None:
    process.receive(job_id)


def send(job_id: int) -> None:
    """Queue a job, trying once. If that fails, a worker's sweeper finds it."""
    try:
        work.apply_async([job_id], retry=False)
    except (OperationalError, RedisError) as error:
        raise ConnectionError(f"Redis cannot be reached: {error}") from None
