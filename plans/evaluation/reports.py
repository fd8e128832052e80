"""An evaluation's results: kept as JSON after each task, and shown as tables."""

from collections import Counter
from collections.abc import Sequence
from decimal import Decimal
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError, computed_field

from plans.errors import Invalid
from plans.evaluation.grading import Grade
from plans.language.values import dumps
from plans.language.wording import shorten


class Result(BaseModel):
    id: str
    kind: str
    # Of the task and its files, when it was run.
    digest: str
    grade: Grade
    # Or why there is none, or what is wrong with its writes.
    answer: str
    trace: str
    # Null where no planner was asked.
    valid_at_once: bool | None
    valid_in_the_end: bool | None
    repairs: int
    steps: int
    replans: int
    tokens: int
    cost_usd: Decimal | None
    seconds: float


class Setup(BaseModel):
    strategy: str
    planner: str
    executor: str

    def __str__(self) -> str:
        return f"{self.strategy}, planner {self.planner}, executor {self.executor}"


class Report(BaseModel):
    format: Literal[1] = 1
    suite: str
    setup: Setup
    results: list[Result] = []

    @computed_field  # type: ignore[prop-decorator]
    @property
    def totals(self) -> dict[str, int | float | Decimal | None]:
        grades = Counter(each.grade for each in self.results)
        totals: dict[str, int | float | Decimal | None] = {"tasks": len(self.results)}
        totals |= {each.name.lower(): grades[each] for each in Grade}
        for name in list(Result.model_fields)[list(Result.model_fields).index("valid_at_once") :]:
            values = [getattr(each, name) for each in self.results]
            totals[name] = None if None in values else round(sum(values), 6)
        return totals

    def save(self, path: Path) -> None:
        draft = path.with_name(f"{path.name}.part")
        draft.write_text(dumps(self.model_dump(), indent=2), encoding="utf-8")
        draft.replace(path)

    @classmethod
    def load(cls, path: Path) -> "Report":
        try:
            return cls.model_validate_json(path.read_bytes())
        except ValidationError:
            raise Invalid(f"{path} is not a report of this command.") from None


def as_text(report: Report) -> str:
    rows = []
    for r in report.results:
        figures = (r.repairs, r.steps, r.replans, r.tokens, round(r.seconds))
        rows.append((r.id, r.grade, *figures, one_line(r.answer)))
    heading = ("Task", "Result", "Repairs", "Steps", "Replans", "Tokens", "Seconds", "Answer")
    return "\n\n".join([str(report.setup), _table([heading, *rows]), _table(_totals(report))])


def compared(first: Report, second: Report) -> str:
    """Totals count only the tasks that both ran, with the same goal, files and answer."""
    theirs = {(each.id, each.digest): each for each in second.results}
    pairs = [(a, theirs[a.id, a.digest]) for a in first.results if (a.id, a.digest) in theirs]
    if not pairs:
        raise Invalid("The two reports have no task in common.")
    rows = [(a.id, a.grade, b.grade, "" if a.grade == b.grade else "differs") for a, b in pairs]
    shared = [
        report.model_copy(update={"results": list(results)})
        for report, results in zip((first, second), zip(*pairs, strict=True), strict=True)
    ]
    totals = [(*a, b[1]) for a, b in zip(*map(_totals, shared), strict=True)]
    left_out = len(first.results) + len(second.results) - 2 * len(pairs)
    parts = [
        f"A: {first.setup}\nB: {second.setup}",
        _table([("Task", "A", "B", ""), *rows]),
        _table([("", "A", "B"), *totals]),
    ]
    if left_out:
        parts.append(f"Results left out, as only one report has their task: {left_out}")
    return "\n\n".join(parts)


def _totals(report: Report) -> list[tuple[str, str]]:
    shares = ("right", "wrong", "wrong_write", "no_answer", "valid_at_once", "valid_in_the_end")
    lines = []
    for name, value in report.totals.items():
        if value is None:
            text = "price unknown" if name == "cost_usd" else "no planner"
        elif name in shares:
            text = f"{value} ({value / len(report.results):.0%})"
        else:
            text = f"${value:.4f}" if name == "cost_usd" else f"{value:,.0f}"
        lines.append((name.removesuffix("_usd").replace("_", " ").capitalize(), text))
    return lines


def one_line(text: str, width: int = 60) -> str:
    """Shorten text to one line, without control characters that could steer the terminal."""
    return shorten(" ".join("".join(c if c.isprintable() else " " for c in text).split()), width)


def _table(rows: Sequence[Sequence[object]]) -> str:
    cells = [list(map(str, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)
