"""The one door through which a job reaches a worker."""

from collections.abc import Callable

_deliver: Callable[[int], None] | None = None


def deliver_through(deliver: Callable[[int], None] | None) -> None:
    global _deliver
    _deliver = deliver


def dispatch(job_id: int) -> None:
    """A job may be delivered twice or not at all: the claim and the sweeper see to both."""
    if _deliver:
        _deliver(job_id)
