"""Writes across runs: what became of each, and who let it go."""

import tempfile
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import IO

from plans.config.services import known_tools
from plans.engine.context.deliveries import Delivery, State, deliveries_of
from plans.language.values import Json, JsonObject, dumps
from plans.models import Call, Decision
from plans.tables.writers import delimited
from plans.tools.base import Tool

_OUTCOMES = {
    "succeeded": "Done",
    "failed": "Not done",
    "abandoned": "Not done, and put off",
    "started": "Under way",
    "unknown": "Unknown",
    "done": "Done, a person said",
    "retry": "Not done, a person said",
    "skip": "Unknown, and skipped",
}

_COLUMNS = [
    *("time", "tool", "recipients", "outcome", "owner"),
    *("approved_by", "approved_as", "approved_via", "run", "step", "arguments"),
    "by_recipient",
]


@dataclass(frozen=True)
class Entry:
    call: Call
    # Reading them takes a query, so whoever lists many entries passes them in.
    tools: Mapping[str, Tool] | None = None

    @cached_property
    def deliveries(self) -> list[Delivery]:
        return deliveries_of(self.call, (self.tools or known_tools()).get(self.call.name))

    @property
    def is_mixed(self) -> bool:
        return any(each.state == State.REFUSED for each in self.deliveries)

    @property
    def outcome(self) -> str:
        return "Refused in part" if self.is_mixed else self._outcome_of_call

    @property
    def shown_status(self) -> str:
        return "warning" if self.is_mixed else self.call.status

    def by_recipient(self) -> list[dict[str, str]]:
        return [
            {
                "recipient": each.recipient,
                "outcome": f"Not done. {each.detail}"
                if each.state == State.REFUSED
                else self._outcome_of_call,
            }
            for each in self.deliveries
        ]

    @property
    def _outcome_of_call(self) -> str:
        is_unknown = self.call.status == Call.Status.UNKNOWN
        return _OUTCOMES[(is_unknown and self.call.resolution) or self.call.status]

    @cached_property
    def approval(self) -> Decision | None:
        """The call's own decision, its loop's, or else the last that let its plan run."""
        call, row = self.call, self.call.step_run
        assert row
        given = Decision.objects.filter(run=call.run_id, closed_at__lte=call.started_at)
        given = given.filter(action__in=("approve", "retry", "keep", "continue"))
        given = given.select_related("answered_by").defer("shown").order_by("closed_at")
        own = given.filter(job=call.job_id, slot=call.slot).last()
        bulk = row.approval and given.filter(pk=row.approval["decision"]).first()
        return own or bulk or given.filter(kind__in=("plan", "replan")).last()

    def as_row(self) -> JsonObject:
        call, approval = self.call, self.approval
        return {
            "time": call.started_at.isoformat(timespec="seconds"),
            "tool": call.name,
            "recipients": call.target,
            "outcome": self.outcome,
            "owner": call.run.owner.username,
            "approved_by": approval and approval.answerer,
            "approved_as": approval and approval.kind,
            "approved_via": approval and approval.answered_via,
            "run": str(call.run_id),
            "step": call.step_id,
            "arguments": dumps(call.request),
            "by_recipient": self.by_recipient(),
        }


def entries(calls: Iterable[Call]) -> Iterator[Entry]:
    tools = known_tools()
    return (Entry(call, tools) for call in calls)


def as_csv(calls: Iterable[Call]) -> IO[bytes]:
    """A temporary file, which is gone once closed."""
    file = tempfile.TemporaryFile()  # noqa: SIM115
    delimited.write(file, chain([_COLUMNS], map(_csv_line, entries(calls))))
    file.seek(0)
    return file


def _csv_line(entry: Entry) -> list[Json]:
    row = entry.as_row()
    outcomes = (f"{each['recipient']}: {each['outcome']}" for each in row["by_recipient"])
    row["by_recipient"] = "; ".join(outcomes)
    return [row[name] for name in _COLUMNS]
