"""What a worker process does now and then, outside any run."""

from plans.actions import rehearsals
from plans.chores import firings, leftovers, retention
from plans.chores.notices import delivery, waiting
from plans.chores.notices.retention import delete_old_notices
from plans.engine.calls import provider_queue
from plans.engine.workers.process import Apart
from plans.engine.writes import lapses

CHORES = (
    waiting.queue_for_reviewers,
    waiting.queue_reminders,
    Apart(delivery.send_mail),
    Apart(delivery.send_chat),
    delete_old_notices,
    lapses.look_over,
    rehearsals.close_old,
    retention.delete_expired,
    firings.delete_expired,
    firings.delete_unused_files,
    leftovers.delete_cut_off_uploads,
    leftovers.delete_abandoned_drafts,
    provider_queue.delete_unused_gates,
)
