"""What a worker process does now and then, outside any run."""

from plans.actions import rehearsals
from plans.chores import firings, leftovers, notices, retention
from plans.engine.calls import provider_queue
from plans.engine.writes import lapses

CHORES = (
    notices.send_due,
    lapses.look_over,
    rehearsals.close_old,
    retention.delete_expired,
    firings.delete_expired,
    firings.delete_unused_files,
    leftovers.delete_cut_off_uploads,
    leftovers.delete_abandoned_drafts,
    provider_queue.delete_unused_gates,
)
