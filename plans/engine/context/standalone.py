"""A turn's plan made to stand alone, with the earlier steps whose results it reads.

A playbook has no earlier turns, and next month's figures must come from next month's files.
"""

from dataclasses import dataclass, field

from plans.config.services import known_specs
from plans.engine.context.file_readers import names_table
from plans.engine.context.run import RunContext
from plans.errors import Conflict
from plans.language import carrying
from plans.language.document import Step, read_step
from plans.language.editing import steps_of
from plans.language.graph import ancestors
from plans.language.result_tables import path_to
from plans.language.table_sources import step_of
from plans.language.values import Json, JsonObject, dumps
from plans.models import Call, Run
from plans.tables.schema import quote_name
from plans.tools import sql_query


@dataclass(frozen=True)
class Standalone:
    document: JsonObject
    # Each earlier turn that gave steps, oldest first, with those steps.
    carried: list[tuple[Run, list[Step]]] = field(default_factory=list)


def standalone_plan(run: Run) -> Standalone:
    assert run.plan
    document = run.plan.document
    # By a step's id in `document`: the earlier tables that it reads, by name.
    reads = {step.id: found for step in run.plan.parsed.steps if (found := _read_by(run, step))}
    if not reads:
        return Standalone(document)
    carried: list[tuple[Run, list[Step]]] = []
    # By a turn's id and the id that its step had there.
    new_ids: dict[tuple[str, str], str] = {}
    specs = known_specs()
    # In `table`, a step's id would hide a file's table.
    taken = {*run.plan.graph, *RunContext(run).headings}
    for turn in reversed(run.earlier_turns()):
        assert turn.plan
        tables = (each for found in reads.values() for each in found.values())
        wanted = {each["step"] for each in tables if each.get("turn") == str(turn.id)}
        needed = wanted.union(*(ancestors(turn.plan.graph, each) for each in wanted))
        if not needed:
            continue
        part = carrying.part_of(turn.plan.document, needed)
        part, ids = carrying.with_free_ids(part, taken, specs)
        document = carrying.put_before(part, document, specs)
        taken |= set(ids.values())
        new_ids |= {(str(turn.id), old): new for old, new in ids.items()}
        steps = [step for step in turn.plan.parsed.steps if step.id in needed]
        reads |= {ids[step.id]: found for step in steps if (found := _read_by(turn, step))}
        carried.insert(0, (turn, steps))
    return Standalone(document | {"steps": _linked(document, reads, new_ids, taken)}, carried)


def _read_by(run: Run, step: Step) -> dict[str, JsonObject]:
    """The earlier turns' tables that the step reads, by the name that it has for each."""
    if not run.earlier_tables:
        return {}
    assert run.plan
    names = [each.name for each in RunContext(run).workspace.tables][-len(run.earlier_tables) :]
    code, own = _code_of(run, step), {name.casefold() for name in _own_tables(step)}
    is_of_a_step = step_of(step.table) in run.plan.graph.keys() - {step.id}
    return {
        name: table
        for name, table in zip(names, run.earlier_tables, strict=True)
        if (name == step.table.casefold() and not is_of_a_step)
        or (names_table(code, name) and name not in own)
    }


def _code_of(run: Run, step: Step) -> str:
    """All in which it may name a table. An agent writes its own, so its calls tell."""
    specs = [spec for name, spec in known_specs().items() if name in step.tool_names]
    readers = {spec.name: spec.table_reader for spec in specs if spec.table_reader}
    if step.traits.calls_one_tool or not readers:
        return " ".join(str(step.arguments.get(name)) for name in readers.values())
    calls = run.calls.filter(kind=Call.Kind.TOOL, name__in=readers, step_run__step_id=step.id)
    return " ".join([step.instruction, *(str(c.request.get(readers[c.name])) for c in calls)])


def _own_tables(step: Step) -> JsonObject:
    given = step.arguments.get("tables")
    return given if isinstance(given, dict) else {}


def _linked(
    document: JsonObject,
    reads: dict[str, dict[str, JsonObject]],
    new_ids: dict[tuple[str, str], str],
    taken: set[str],
) -> list[Json]:
    """The steps, each reading from a step of the plan what it read from an earlier turn."""
    steps: list[Json] = []
    row_steps: dict[str, str] = {}
    for raw in steps_of(document):
        sources = {}
        for name, table in reads.get(read_step(raw)[0].id, {}).items():
            step_id = new_ids.get((table.get("turn", ""), table.get("step", "")))
            if step_id is None:
                raise Conflict(_why_not_carried(name, table))
            if table["cells"] and step_id not in row_steps:
                row_steps[step_id] = carrying.free_name(f"{step_id[:56]}_row", taken)
                taken.add(row_steps[step_id])
                steps.append(_row_step(row_steps[step_id], step_id, table))
            path = path_to(step_id, tuple(table["keys"]))
            sources[name] = row_steps[step_id] if table["cells"] else path
        steps.append(_reading(raw, sources) if sources else raw)
    return steps


def _why_not_carried(name: str, table: JsonObject) -> str:
    if "turn" in table:
        why = "the turn that made it has been deleted"
    else:
        why = "it is not known which step made it. Ask this question again, and save that turn"
    return f"This plan reads `{name}`, which a playbook could not make again: {why}."


def _row_step(row_id: str, step_id: str, table: JsonObject) -> JsonObject:
    """A result's plain values are no table, so a query makes one row of them."""
    params: JsonObject = {}
    columns = []
    for column, keys in zip(table["columns"], table["cells"].values(), strict=True):
        name = f"value_{len(params) + 1}"
        params[name] = f"{{{{ {path_to(step_id, tuple(keys))} }}}}"
        # JSON has no dates. A number is left alone, since next time it may have more places.
        cast = f"::{column['type']}" if column["type"].startswith(("DATE", "TIMESTAMP")) else ""
        columns.append(f"${name}{cast} AS {quote_name(column['name'])}")
    return {
        "id": row_id,
        "title": f"The result of {step_id}, as a table",
        "kind": "tool",
        "tool": sql_query.SPEC.name,
        "arguments": {"query": f"SELECT {', '.join(columns)}", "params": params},
    }


def _reading(raw: JsonObject, sources: dict[str, str]) -> JsonObject:
    step = read_step(raw)[0]
    if step.table:
        return raw | {"table": sources[step.table.casefold()]}
    if step.traits.calls_one_tool:
        return raw | {"arguments": step.arguments | {"tables": _own_tables(step) | sources}}
    needs = list(dict.fromkeys([*step.needs, *map(step_of, sources.values())]))
    how = f"To read {', '.join(sources)}, give your call these `tables`: {dumps(sources)}"
    return raw | {"needs": needs, "instruction": f"{step.instruction}\n{how}"}
