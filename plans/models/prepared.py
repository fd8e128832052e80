"""Queries that are compiled once, for the few that every step makes.

Django takes about ten times as long to build such a query as the database takes to answer it.
"""

import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache, partial, wraps
from inspect import signature
from typing import Any, ParamSpec, TypeVar
from uuid import UUID

from django.db import DEFAULT_DB_ALIAS, connection, connections, models
from django.db.models.base import ModelState

Arguments = ParamSpec("Arguments")
ModelT = TypeVar("ModelT", bound=models.Model)
# Their values go to the database as they are.
_PLAIN_FIELDS = (models.BooleanField, models.CharField, models.IntegerField, models.TextField)
_REPEATED_FIELDS = (models.DateTimeField, models.UUIDField)
# An attribute, and what turns its value into the database's.
_Column = tuple[str, Callable[[Any], Any] | None]


class _Slot(models.Expression):
    """Stands for an argument while the query is built."""

    def __init__(self, position: int) -> None:
        super().__init__(models.Field())
        self.position = position

    def as_sql(self, compiler: Any, connection: Any) -> Any:
        return "%s", [self]


@dataclass(frozen=True)
class _Select:
    sql: str
    params: Sequence[Any]
    converters: list[tuple[int, Callable[[Any], Any]]]
    as_row: Callable[[Sequence[Any]], Any]

    def run(self, values: Sequence[Any]) -> list[Any]:
        cursor = _this_threads.cursor()
        is_native = cursor.db.features.has_native_uuid_field
        given = [v.hex if type(v) is UUID and not is_native else v for v in values]
        params = [given[each.position] if type(each) is _Slot else each for each in self.params]
        cursor.execute(self.sql, params)
        with cursor.db.wrap_database_errors:
            found = cursor.cursor.fetchall()
        if not self.converters:
            return list(map(self.as_row, found))
        rows = list(map(list, found))
        for row in rows:
            for index, convert in self.converters:
                if row[index] is not None:
                    row[index] = convert(row[index])
        return list(map(self.as_row, rows))


class _Cursors(threading.local):
    """One for all of a thread's prepared queries, since making it costs as much as a query."""

    def __init__(self) -> None:
        self._wrapper: Any = None
        self._made_for: object = None

    def cursor(self) -> Any:
        wrapper = self._wrapper = self._wrapper or connections[DEFAULT_DB_ALIAS]
        # A new connection needs a new cursor, and so does a test that counts queries.
        if self._made_for != (wrapper.connection, wrapper.force_debug_cursor):
            self._cursor = wrapper.cursor()
            self._made_for = wrapper.connection, wrapper.force_debug_cursor
        return self._cursor


_this_threads = _Cursors()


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
        sql, params = compiler.as_sql()
        columns = [column for column, *_ in compiler.select]
        found = compiler.get_converters(columns).items()
        converters = [(at, _from_database(f, column)) for at, (all_, column) in found for f in all_]
        if not queryset.query.default_cols:
            return _Select(sql, params, converters, tuple)
        names = [column.target.attname for column in columns]
        return _Select(sql, params, converters, partial(_instance, queryset.model, names))

    @wraps(build)
    def run(*values: Arguments.args, **by_name: Arguments.kwargs) -> list[Any]:
        assert not by_name
        return compiled().run(values)

    return run


def row_with_id(model: type[ModelT], pk: object) -> ModelT:
    """As `model.objects.get(pk=pk)`."""
    if rows := _query_by_id(model)(pk):
        row: ModelT = rows[0]
        return row
    raise model.DoesNotExist  # type: ignore[attr-defined]


def reload(row: models.Model) -> None:
    """As `refresh_from_db`."""
    vars(row).update(vars(row_with_id(type(row), row.pk)))


@cache
def _query_by_id(model: type[models.Model]) -> Callable[[object], list[Any]]:
    return prepared(lambda pk: model._base_manager.filter(pk=pk).order_by())


def prepare_foreign_keys(model: type[models.Model]) -> None:
    """Have `run.owner` and the like load their row with a prepared query, from the one database."""
    for field in model._meta.concrete_fields:
        if field.is_relation:
            descriptor = getattr(model, field.name)
            descriptor.get_object = partial(_related_row, field)


def _related_row(field: Any, row: models.Model) -> models.Model:
    return row_with_id(field.related_model, getattr(row, field.attname))


def _instance(model: type[models.Model], names: list[str], values: Sequence[Any]) -> models.Model:
    """Made as unpickling does it, since a model's `__init__` costs more than the query."""
    row = model.__new__(model)
    vars(row).update(zip(names, values, strict=True), _state=ModelState())
    row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS
    return row


def new_row(model: type[ModelT], **values: Any) -> ModelT:
    """As `model(**values)`, without the signals, in a third of the time."""
    row = model.__new__(model)
    fixed, made = _defaults(model)
    vars(row).update(fixed, _state=ModelState())
    for name, make in made:
        if name not in values:
            vars(row)[name] = make()
    for name, value in values.items():
        setattr(row, name, value)
    return row


@cache
def _defaults(model: type[models.Model]) -> tuple[dict[str, Any], list[tuple[str, Any]]]:
    """Those that every row can share, and those that are made for each."""
    fields = model._meta.concrete_fields
    made = [field for field in fields if field.has_default() and callable(field.default)]
    fixed = {field.attname: field.get_default() for field in fields if field not in made}
    return fixed, [(field.attname, field.default) for field in made]


def store(row: models.Model, *names: str) -> None:
    """As `save`, with `names` for `update_fields`. It skips `save`, `pre_save` and signals."""
    if row._state.adding:
        insert(row)
        return
    cursor = _this_threads.cursor()
    sql, columns = _update(type(row), names)
    cursor.execute(sql, _values(row, columns))


def insert(row: models.Model) -> None:
    """Insert a row into a table whose ids the database gives."""
    cursor = _this_threads.cursor()
    sql, columns = _insert(type(row))
    cursor.execute(sql, _values(row, columns))
    row.pk = cursor.lastrowid if cursor.db.vendor == "sqlite" else cursor.fetchone()[0]
    row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS


def append(rows: Sequence[models.Model]) -> None:
    """Insert rows of one table together, without learning their ids."""
    if rows:
        cursor = _this_threads.cursor()
        sql, columns = _insert(type(rows[0]))
        cursor.executemany(sql, [_values(row, columns) for row in rows])


def _values(row: models.Model, columns: list[_Column]) -> list[Any]:
    values = []
    for name, prepare in columns:
        value = getattr(row, name)
        values.append(prepare(value) if prepare and value is not None else value)
    return values


def _to_database(field: Any) -> Callable[[Any], Any] | None:
    if isinstance(field, _PLAIN_FIELDS):
        return None
    return _remembering(field, partial(field.get_db_prep_value, connection=connection))


def _from_database(convert: Callable[..., Any], column: Any) -> Callable[[Any], Any]:
    return _remembering(column.output_field, lambda value: convert(value, column, connection))


def _remembering(field: Any, convert: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """A transition converts the same few ids and moments over and over."""
    stored_as = field.target_field if field.is_relation else field
    return lru_cache(16)(convert) if isinstance(stored_as, _REPEATED_FIELDS) else convert


def _columns(fields: Iterable[Any]) -> list[_Column]:
    columns: list[_Column] = []
    for field in fields:
        stored_as = field.target_field if field.is_relation else field
        columns.append((field.attname, _to_database(stored_as)))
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
    returning = "" if connection.vendor == "sqlite" else ' RETURNING "id"'
    sql = f'INSERT INTO "{model._meta.db_table}" ({columns}) VALUES ({slots}){returning}'
    return sql, _columns(fields)


def _all_but_the_id(model: type[models.Model]) -> list[Any]:
    return [field for field in model._meta.concrete_fields if not field.primary_key]
