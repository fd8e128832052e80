"""Queries that are compiled once, for the few that every step makes.

Django takes about ten times as long to build such a query as the database takes to answer it.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, partial, wraps
from inspect import signature
from typing import Any, ParamSpec
from uuid import UUID

from django.db import DEFAULT_DB_ALIAS, connections, models
from django.db.models.base import ModelState

Arguments = ParamSpec("Arguments")
_UUID: models.UUIDField[UUID, UUID] = models.UUIDField()
# Their values go to the database as they are.
_PLAIN_FIELDS = (models.BooleanField, models.CharField, models.IntegerField, models.TextField)
# An attribute, and what turns its value into the database's.
_Column = tuple[str, Callable[[Any, Any], Any] | None]


class _Slot(models.Expression):
    """Stands for an argument while the query is built."""

    def __init__(self, position: int) -> None:
        super().__init__(models.Field())
        self.position = position

    def as_sql(self, compiler: Any, connection: Any) -> Any:
        return "%s", [self]


@dataclass(frozen=True)
class _Select:
    # Its parameters are named, since Django takes long to find a plain `%s` for SQLite.
    sql: str
    params: dict[str, Any]
    converters: list[tuple[int, Callable[..., Any], Any]]
    as_row: Callable[[list[Any]], Any]

    def run(self, values: Sequence[Any]) -> list[Any]:
        connection = connections[DEFAULT_DB_ALIAS]
        given = [_UUID.get_db_prep_value(v, connection) if type(v) is UUID else v for v in values]
        params = {
            name: given[each.position] if type(each) is _Slot else each
            for name, each in self.params.items()
        }
        with connection.cursor() as cursor:
            cursor.execute(self.sql, params)
            rows = list(map(list, cursor.fetchall()))
        for row in rows:
            for index, convert, column in self.converters:
                if row[index] is not None:
                    row[index] = convert(row[index], column, connection)
        return list(map(self.as_row, rows))


def prepared(
    build: Callable[Arguments, models.QuerySet[Any, Any]],
) -> Callable[Arguments, list[Any]]:
    """`build` is called once, and may only filter by its arguments: ids, numbers or text.

    It gives whole rows of one table, or a `values_list`.
    """

    @cache
    def compiled() -> _Select:
        slots = map(_Slot, range(len(signature(build).parameters)))
        queryset: Any = build(*slots)  # type: ignore[arg-type, call-arg]
        compiler = queryset.query.get_compiler(DEFAULT_DB_ALIAS)
        sql, in_order = compiler.as_sql()
        params = {f"p{number}": each for number, each in enumerate(in_order)}
        sql = sql.replace("%%", "%%%%") % tuple(f"%({name})s" for name in params)
        columns = [column for column, *_ in compiler.select]
        found = compiler.get_converters(columns).items()
        converters = [(index, each, column) for index, (all_, column) in found for each in all_]
        if not queryset.query.default_cols:
            return _Select(sql, params, converters, tuple)
        names = [column.target.attname for column in columns]
        return _Select(sql, params, converters, partial(_instance, queryset.model, names))

    @wraps(build)
    def run(*values: Arguments.args, **by_name: Arguments.kwargs) -> list[Any]:
        assert not by_name
        return compiled().run(values)

    return run


def _instance(model: type[models.Model], names: list[str], values: list[Any]) -> models.Model:
    """Made as unpickling does it, since a model's `__init__` costs more than the query."""
    row = model.__new__(model)
    vars(row).update(zip(names, values, strict=True), _state=ModelState())
    row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS
    return row


def store(row: models.Model, *names: str) -> None:
    """As `save`, with `names` for `update_fields`. It skips `save`, `pre_save` and signals."""
    if row._state.adding:
        insert(row)
        return
    connection = connections[DEFAULT_DB_ALIAS]
    sql, columns = _update(type(row), names)
    with connection.cursor() as cursor:
        cursor.execute(sql, _values(row, columns, connection))


def insert(row: models.Model) -> None:
    """Insert a row into a table whose ids the database gives."""
    connection = connections[DEFAULT_DB_ALIAS]
    sql, columns = _insert(type(row))
    with connection.cursor() as cursor:
        cursor.execute(sql, _values(row, columns, connection))
        row.pk = cursor.lastrowid if connection.vendor == "sqlite" else cursor.fetchone()[0]
    row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS


def append(rows: Sequence[models.Model]) -> None:
    """Insert rows of one table together, without learning their ids."""
    if rows:
        connection = connections[DEFAULT_DB_ALIAS]
        sql, columns = _insert(type(rows[0]))
        with connection.cursor() as cursor:
            cursor.executemany(sql, [_values(row, columns, connection) for row in rows])


def _values(row: models.Model, columns: list[_Column], connection: Any) -> list[Any]:
    values = []
    for name, prepare in columns:
        value = getattr(row, name)
        values.append(prepare(value, connection) if prepare and value is not None else value)
    return values


def _columns(fields: Iterable[Any]) -> list[_Column]:
    columns: list[_Column] = []
    for field in fields:
        stored_as = field.target_field if field.is_relation else field
        prepare = None if isinstance(stored_as, _PLAIN_FIELDS) else stored_as.get_db_prep_value
        columns.append((field.attname, prepare))
    return columns


@cache
def _update(model: type[models.Model], names: tuple[str, ...]) -> tuple[str, list[_Column]]:
    meta = model._meta
    fields: list[Any] = list(map(meta.get_field, names)) or _all_but_the_id(model)
    changes = ", ".join(f'"{field.column}" = %s' for field in fields)
    return f'UPDATE "{meta.db_table}" SET {changes} WHERE "id" = %s', _columns([*fields, meta.pk])


@cache
def _insert(model: type[models.Model]) -> tuple[str, list[_Column]]:
    fields = _all_but_the_id(model)
    columns, slots = ", ".join(f'"{f.column}"' for f in fields), ", ".join(["%s"] * len(fields))
    returning = "" if connections[DEFAULT_DB_ALIAS].vendor == "sqlite" else ' RETURNING "id"'
    sql = f'INSERT INTO "{model._meta.db_table}" ({columns}) VALUES ({slots}){returning}'
    return sql, _columns(fields)


def _all_but_the_id(model: type[models.Model]) -> list[Any]:
    return [field for field in model._meta.concrete_fields if not field.primary_key]
