from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Literal

from plans.language.values import JsonObject


@dataclass(frozen=True)
class Problem:
    """Something wrong with a plan. An error blocks approval; a warning does not."""

    message: str
    field: str | None = None
    step: str | None = None
    # The step's index in `steps`, since a broken step may have no id, or share one.
    position: int | None = None
    severity: Literal["error", "warning"] = "error"

    def as_json(self) -> JsonObject:
        return asdict(self)

    def __str__(self) -> str:
        number = None if self.position is None else self.position + 1
        step = f"step {self.step or number}" if self.step or number else None
        place = ", ".join(part for part in (step, self.field) if part)
        return f"{place}: {self.message}" if place else self.message


def errors(problems: Iterable[Problem]) -> list[Problem]:
    return [problem for problem in problems if problem.severity == "error"]
