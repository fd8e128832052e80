"""Finding the figures and links that a model wrote and that nothing in the run bears out."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from django.db.models import Q, QuerySet

from plans.engine.context import enriched_rows
from plans.engine.context.run import RunContext
from plans.language.document import Step
from plans.language.exploring import STOP_NOTE, STOPPED_EARLY
from plans.language.figures import Figure, figures_in, unsupported
from plans.language.graph import ancestors
from plans.language.links import links_in, page_of, pages_in, without_links
from plans.language.templates import strings_in
from plans.language.values import Json, JsonObject, to_text
from plans.models import Call, Plan, StepRun
from plans.models.decision_kinds import Unchecked

_HEADING_NUMBER = re.compile(r"^#+ +\d\d?(?:\.\d\d?)*[.)]? ", re.MULTILINE)


@dataclass
class _Authorship:
    written: list[Json] = field(default_factory=list)
    # What a model's step only passed on.
    passed_on: list[Json] = field(default_factory=list)
    # By column, the cells that a model wrote. A query that copies one does not bear it out.
    cells: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))


def models_behind(plan: Plan, step: Step | None) -> list[Step]:
    """The steps whose model can have written into the step's arguments, or into the answer."""
    before = {step.id, *ancestors(plan.graph, step.id)} if step else plan.graph
    return [each for each in plan.parsed.steps if each.id in before and each.traits.calls_model]


def unchecked_in(
    context: RunContext, plan: Plan, texts: Sequence[str], row: StepRun | None = None
) -> list[Unchecked]:
    """The findings for each text, which is the answer or else an argument of the `row`'s step."""
    step = row.step if row else None
    among = row.peers().filter(item_index=None) if row else context.run.step_runs.steps()
    done = among.filter(status=StepRun.Status.SUCCEEDED)
    by_models = models_behind(plan, step)
    nothing = [Unchecked(file="", figures=[], links=[]) for _ in texts]
    if step and not by_models:
        return nothing
    plain = [_HEADING_NUMBER.sub("", without_links(text)) for text in texts]
    figures, links = [figures_in(text) for text in plain], [links_in(text) for text in texts]
    all_figures = [figure for each in figures for figure in each]
    pages = {page_of(link) for each in links for link in each}
    if not (all_figures or pages):
        return nothing

    sought = {*pages, *(str(abs(int(figure.value))) for figure in all_figures)}
    authorship = _authorship(context, done, by_models, sought)
    if step is None:
        replies = context.run.calls.filter(role="finalizer")
        authorship.written += replies.values_list("response", flat=True)
    elif step.traits.chooses_calls:
        authorship.written += texts
    # The rest was worked out by code. A template may have rounded a figure, or dropped its sign.
    not_said = set(unsupported(all_figures, authorship.written, any_sign=True))
    said = [figure for figure in all_figures if figure not in not_said]
    if pages:
        prose = list(strings_in(authorship.written))
        linked = (page_of(link) for text in prose for link in links_in(text))
        pages &= {*linked, *(page for text in prose for page in pages_in(text))}
    doubted: set[Figure] = set()
    if said or pages:
        evidence = list(_evidence(context, plan, done, authorship))
        # Whoever approved the plan has read what it tells its steps to say.
        told = [[each.instruction for each in by_models], step.arguments if step else ""]
        doubted = set(unsupported(said, [*evidence, *strings_in(told)] if step else evidence))
        if pages:
            given = strings_in([evidence, plan.document, context.constants, _fetched(context)])
            pages -= {page for text in given for page in pages_in(text)}
    return [
        Unchecked(
            file="",
            figures=list(dict.fromkeys(text[slice(*f.span)] for f in stated if f in doubted)),
            links=[link for link in own_links if page_of(link) in pages],
        )
        for text, stated, own_links in zip(plain, figures, links, strict=True)
    ]


def _authorship(
    context: RunContext, done: QuerySet[StepRun], by_models: list[Step], sought: set[str]
) -> _Authorship:
    found, steps = _Authorship(), {step.id: step for step in by_models}
    for step_id, output in done.filter(step_id__in=steps).values_list("step_id", "output"):
        if not steps[step_id].traits.adds_columns:
            found.written.append(_own_words(output))
            continue
        added, given = enriched_rows.cells_by_author(context, steps[step_id], output, sought)
        found.passed_on += given
        for name, cell in added:
            found.written.append(cell)
            found.cells[name].add(to_text(cell))
    return found


def _own_words(output: JsonObject) -> Json:
    """The note on why exploring stopped is Planroom's, and so is the figure in it."""
    if output.get(STOPPED_EARLY) is True and STOP_NOTE in output["text"]:
        return output["text"].rpartition(STOP_NOTE)[0]
    return output


def _evidence(
    context: RunContext, plan: Plan, done: QuerySet[StepRun], authorship: _Authorship
) -> Iterator[Json]:
    run = context.run
    yield from (run.goal_text, run.input_values(), context.constants["today"])
    yield from run.facts_under(plan)
    yield from authorship.passed_on
    by_models = [step.id for step in models_behind(plan, None)]
    # An earlier preview's calls were made on a sample, or for a revision that never ran.
    stand = ~Q(step_run__origin=StepRun.Origin.PREVIEW)
    if run.preview_id:
        stand |= Q(step_run__preview=run.preview_id)
    calls = Call.objects.filter(stand, run__in=run.subtree(), kind=Call.Kind.TOOL)
    outputs = []
    for step_id, output in done.exclude(step_id__in=by_models).values_list("step_id", "output"):
        step = plan.step(step_id)
        # A loop's result repeats its items, which a model may have written.
        is_echo = step.for_each and models_behind(plan, step)
        outputs.append([each["output"] for each in output["items"]] if is_echo else output)
    for result in (*outputs, *calls.values_list("response", flat=True)):
        yield _without(authorship.cells, result) if authorship.cells else result


def _without(cells: dict[str, set[str]], value: Json) -> Json:
    if isinstance(value, list):
        return [_without(cells, each) for each in value]
    if not isinstance(value, dict):
        return value
    return {
        name: _without(cells, each)
        for name, each in value.items()
        if name not in cells or to_text(each) not in cells[name]
    }


def _fetched(context: RunContext) -> list[Json]:
    """The addresses that were asked for. A result has only the one that they led to."""
    calls = Call.objects.filter(
        run__in=context.run.subtree(),
        kind=Call.Kind.TOOL,
        status=Call.Status.SUCCEEDED,
        is_write=False,
    )
    return [request.get("url") for request in calls.values_list("request", flat=True)]
