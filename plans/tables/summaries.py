"""What a model is told of a stored column, so that its queries fit the data."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from itertools import pairwise

import duckdb

from plans.language.values import from_python, to_text
from plans.language.wording import shorten
from plans.tables.schema import Column, quote_name

_SAMPLES, _MOST_CHOICES, _LONGEST_VALUE = 3, 10, 60
_RANGED = re.compile(r"\w*INT\w*|DECIMAL\(.*\)|DOUBLE|FLOAT|DATE|TIMESTAMP[\w ]*")
_WHOLE, _EXACT = re.compile(r"[A-Z]*INT(EGER)?"), re.compile(r"[A-Z]*INT(EGER)?|DECIMAL\([\d,]+\)")
_ROWS_READ, _MOST_COUNTS, _ENOUGH_EVIDENCE, _FEWEST_PRICES = 200, 20, 10, 5


def summarise(connection: duckdb.DuckDBPyConnection, table: str) -> list[Column]:
    described = connection.execute(f"DESCRIBE {table}").fetchall()
    columns = [_column(connection, table, name, kind) for name, kind, *_ in described]
    exact = [each.name for each in columns if _EXACT.fullmatch(each.type)]
    counts = [each.name for each in columns if _WHOLE.fullmatch(each.type)][:_MOST_COUNTS]
    if not counts:
        return columns
    query = f"SELECT {', '.join(map(quote_name, exact))} FROM {table} LIMIT {_ROWS_READ}"
    rows = connection.execute(query).fetchall()
    values = {name: [row[at] for row in rows] for at, name in enumerate(exact)}
    # A total is a multiple of a whole price too, but the count is likelier to be the smaller.
    counts.sort(key=lambda name: max(filter(None, values[name]), default=0))
    factors = {name: _factor_of(values[name], {n: values[n] for n in counts}) for name in exact}
    return [replace(each, multiple_of=factors.get(each.name, "")) for each in columns]


def _factor_of(values: Sequence[Decimal | None], counts: Mapping[str, Sequence[int | None]]) -> str:
    scale = 100 if any(value and value != int(value) for value in values) else 1
    totals = [int((value or 0) * scale) for value in values]
    return next((name for name, each in counts.items() if _is_multiple(totals, each)), "")


def _is_multiple(totals: Sequence[int], counts: Sequence[int | None]) -> bool:
    if any(count and total % count for total, count in zip(totals, counts, strict=True)):
        return False
    pairs = [(total, count) for total, count in zip(totals, counts, strict=True) if total and count]
    # A few ratios throughout are rates, such as a tax's, and no prices.
    if len({abs(total // count) for total, count in pairs}) < _FEWEST_PRICES:
        return False
    # A round price is a multiple of most counts, and so of the next row's too.
    unlike_next = {(total, count) for (total, _), (_, count) in pairwise(pairs) if total % count}
    return len(unlike_next) >= _ENOUGH_EVIDENCE


def _column(connection: duckdb.DuckDBPyConnection, table: str, name: str, kind: str) -> Column:
    column, run = quote_name(name), connection.execute
    filled = f"{column} FROM {table} WHERE {column} IS NOT NULL"
    found = from_python(
        [value for (value,) in run(f"SELECT {filled} LIMIT {_ROWS_READ}").fetchall()]
    )
    values = list({to_text(value): value for value in found}.values())
    samples = [
        shorten(to_text(value), _LONGEST_VALUE) if isinstance(value, str | list | dict) else value
        for value in values[:_SAMPLES]
    ]
    extremes = f"min({column}), max({column})" if values and _RANGED.fullmatch(kind) else ""
    [(has_nulls, *ends)] = run(
        f"SELECT count({column}) < count(*), {extremes} FROM {table}"
    ).fetchall()
    choices = []
    if kind == "VARCHAR" and len(values) <= min(_MOST_CHOICES, len(found) // 3):
        distinct = run(f"SELECT DISTINCT {filled} LIMIT {_MOST_CHOICES + 1}").fetchall()
        choices = sorted(value for (value,) in distinct)
    if len(choices) > _MOST_CHOICES or any(len(each) > _LONGEST_VALUE for each in choices):
        choices = []
    return Column(name, kind, from_python(samples), from_python(ends or None), choices, has_nulls)
