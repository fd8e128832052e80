"""Looking across runs, and taking one away: history, ledger, usage, export and report."""

from collections.abc import Iterable
from pathlib import Path
from uuid import UUID

from django.contrib.staticfiles import finders
from django.db.models import Exists, F, OuterRef
from django.http import FileResponse, HttpResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.views.decorators.http import require_GET

from plans.actions.lookup import find_run
from plans.engine.core.transitions import consistently
from plans.errors import Invalid
from plans.language.values import JsonObject
from plans.models import Call, Decision, Run
from plans.models.trace import Spend
from plans.records import bundle, ledger, search, verification
from plans.records.export import export_file, trace_of
from plans.records.usage import usage_of
from plans.web.common.charts import bar_chart
from plans.web.common.requests import PageRequest
from plans.web.records.forms import SearchForm
from plans.web.records.paging import UncountedPage
from plans.web.run.page import RunView

_ROWS_A_PAGE = 30
_MOST_COUNTED = 1000
_PERIODS = ("7", "30", "90", "365")


@require_GET
def history(request: PageRequest) -> HttpResponse:
    form = SearchForm(request.GET, request.user)
    filters = form.filters()
    later = Run.objects.visible_to(request.user).filter(follows=OuterRef("pk"))

    def runs_between(start: int, end: int) -> Iterable[Run]:
        if not filters:
            return []
        runs = search.runs_between(request.user, filters, start, end)
        return runs.annotate(has_follow_ups=Exists(later), fired_by=F("firing__trigger__kind"))

    page = UncountedPage(runs_between, _ROWS_A_PAGE, request.GET.get("page", ""))
    return render(request, "records/history.html", {"page": page, "form": form})


@require_GET
def writes(request: PageRequest) -> HttpResponse:
    form = SearchForm(request.GET, request.user, of_writes=True)
    filters = form.filters()
    calls = search.find_writes(request.user, filters) if filters else Call.objects.none()
    asked = request.GET.get("page", "")
    page = UncountedPage(lambda start, end: calls[start:end], _ROWS_A_PAGE, asked)
    context = {"page": page, "form": form, "entries": list(ledger.entries(page))}
    statuses = list(calls.values_list("status", flat=True)[: _MOST_COUNTED + 1])
    context["put_off_count"] = put_off = statuses[:_MOST_COUNTED].count(Call.Status.ABANDONED)
    context["write_count"] = len(statuses[:_MOST_COUNTED]) - put_off
    context["has_more"] = len(statuses) > _MOST_COUNTED
    return render(request, "records/ledger.html", context)


@require_GET
def writes_as_csv(request: PageRequest) -> FileResponse:
    filters = SearchForm(request.GET, request.user, of_writes=True).filters()
    if filters is None:
        raise Invalid("One of the filters cannot be read. Open the ledger to see which.")
    file = ledger.as_csv(search.find_writes(request.user, filters).iterator(100))
    return FileResponse(file, as_attachment=True, filename="writes.csv", content_type="text/csv")


@require_GET
def usage(request: PageRequest) -> HttpResponse:
    days = int(given if (given := request.GET.get("days", "")) in _PERIODS else 30)
    found = usage_of(request.user, days)
    # A chart in dollars would show a model with no price as free.
    in_dollars = found.total.nano is not None and found.total.known_nano > 0
    amounts = {
        day: (spend.known_nano if in_dollars else spend.tokens) if spend else 0
        for day, spend in found.days.items()
    }
    context = {"usage": found, "by_day": bar_chart(amounts), "in_dollars": in_dollars}
    return render(
        request, "records/usage.html", {**context, "days": str(days), "periods": _PERIODS}
    )


@require_GET
def export(request: PageRequest, run_id: UUID) -> FileResponse:
    file = consistently(lambda: find_run(request.user, run_id), export_file)
    return FileResponse(file, as_attachment=True, filename=f"run-{run_id}.json")


@require_GET
def report(request: PageRequest, run_id: UUID) -> HttpResponse:
    context = consistently(lambda: find_run(request.user, run_id), _report)
    return render(request, "records/report.html", context)


@require_GET
def audit_bundle(request: PageRequest, run_id: UUID) -> FileResponse:
    context, contents = consistently(
        lambda: find_run(request.user, run_id), lambda run: (_report(run), bundle.Contents.of(run))
    )
    sheets = (finders.find(f"css/{name}.css") for name in ("base", "run", "records"))
    styles = "\n".join(Path(str(path)).read_text("utf-8") for path in sheets)
    html = render_to_string("records/report.html", {**context, "styles": styles})
    archive = bundle.bundle(contents, html, request.user)
    return FileResponse(archive, as_attachment=True, filename=f"run-{run_id}.zip")


def _report(run: Run) -> JsonObject:
    calls = Call.objects.filter(run__in=run.subtree())
    return {
        "run": run,
        "views": [RunView(each) for each in Run.objects.filter(pk__in=run.subtree()).reverse()],
        "decisions": Decision.objects.under(run).select_related("answered_by"),
        "writes": list(ledger.entries(calls.writes_not_put_off())),
        "put_off_count": calls.put_off_writes().count(),
        "spend": Spend.under(run),
        "head": run.head,
        "faults": verification.faults_in(trace_of(run)),
    }
