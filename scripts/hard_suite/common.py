"""What the kinds of task share."""

import csv
import io
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from typing import Any

TODAY = date(2026, 11, 16)
Json = dict[str, Any]


@dataclass(frozen=True)
class File:
    name: str
    text: str


@dataclass(frozen=True)
class Task:
    goal: str
    files: list[File]
    expect: Json
    facts: list[str] = field(default_factory=list)
    earlier: list[str] = field(default_factory=list)
    connections: dict[str, str] = field(default_factory=dict)


def table(name: str, heading: str, rows: Iterable[Sequence[Any]]) -> File:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([heading.split(","), *rows])
    return File(name, text.getvalue())


def money(cents: int) -> Decimal:
    return Decimal(cents).scaleb(-2)


def figure(value: Any, tolerance: float = 0.011) -> Json:
    """No other figure is likely to equal it, so an answer may show some of its working."""
    return {"number": round(float(value), 5), "tolerance": tolerance, "most_figures": 10}


def whole(value: int) -> Json:
    return {"number": value}


def names(chosen: Iterable[str], among: Iterable[str]) -> Json:
    right = set(chosen)
    return {"text": sorted(right), "without": sorted(set(among) - right)}
