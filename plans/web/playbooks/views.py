from uuid import UUID

from django.conf import settings
from django.contrib import messages
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.views.decorators.http import require_GET, require_http_methods, require_POST

from plans.actions import files, playbook_files, playbooks
from plans.actions.lookup import find_playbook, find_run, has_access
from plans.config.services import known_specs
from plans.errors import Invalid, TooLarge, TooMany
from plans.language import parameters
from plans.language.document import read_document
from plans.language.following import leftovers
from plans.language.values import dumps
from plans.models import Access, Playbook, PlaybookVersion, Run
from plans.records import changed_facts
from plans.web.common.look_choice import LookRules, wants_looks
from plans.web.common.requests import PageRequest, download
from plans.web.playbooks.forms import RunForm, SaveForm

_RUNS_SHOWN = 10


@require_http_methods(["GET", "POST"])
def library(request: PageRequest) -> HttpResponse:
    refusal = ""
    if file := request.FILES.get("file"):
        try:
            content = file.read(settings.PLANROOM_MAX_BODY_BYTES + 1)
            playbook = playbook_files.import_file(request.user, content)
            messages.success(request, f"{playbook.latest()} is imported. Its writes ask first.")
            return redirect(playbook)
        except (Invalid, TooLarge) as error:
            refusal = f"{file.name}: {error}"
    visible = Playbook.objects.visible_to(request.user)
    flagged = {each for each in visible if changed_facts.in_playbook(each.latest(), request.user)}
    context = {"playbooks": visible, "flagged": flagged, "refusal": refusal}
    return render(request, "playbooks/library.html", context, status=422 if refusal else 200)


@require_http_methods(["GET", "POST"])
def save(request: PageRequest, run_id: UUID) -> HttpResponse:
    run = find_run(request.user, run_id, Access.OWN)
    plan = playbooks.plan_to_save(run)
    found = parameters.candidates(plan.document, known_specs())
    declared = list(read_document(plan.document, 0)[0].inputs)
    form = SaveForm(request.POST if request.method == "POST" else None, run, found, declared)
    is_for_schedule = request.GET.get("then") == "schedule"
    if is_for_schedule:
        form.suggest_name(run)
    assert run.plan
    if form.is_bound and request.POST.get("revision") != str(run.plan.revision):
        # The ticks were made against other values, and only the words still hold.
        form = SaveForm(None, run, found, declared)
        form.initial.update({name: request.POST.get(name) for name in ("name", "goal", "fixed")})
        messages.info(request, "The plan has changed meanwhile. Look at its values again.")
    if form.is_valid():
        values = form.cleaned_data
        try:
            playbook = playbooks.save_playbook(
                request.user,
                run_id,
                values["name"],
                goal=values["goal"],
                inputs=form.inputs(),
                replanning=not values["fixed"],
            )
            messages.success(request, f"{playbook.latest()} is saved.")
            saved = playbook.latest()
            for note in leftovers(saved.document, saved.goal, known_specs()):
                messages.warning(request, note)
            return redirect("trigger-new", playbook.id) if is_for_schedule else redirect(playbook)
        except Invalid as refusal:
            form.add_error(None, str(refusal))
    context = {"run": run, "form": form, "declared": declared, "carried": plan.carried}
    context["is_for_schedule"] = is_for_schedule
    return render(request, "playbooks/save.html", context)


@require_http_methods(["GET", "POST"])
def detail(request: PageRequest, playbook_id: UUID) -> HttpResponse:
    version = _version(request, playbook_id)
    posted, refusals = _with_uploads(request, version) if request.method == "POST" else (None, [])
    form = RunForm(posted, version, request.user)
    others = posted.getlist("other") if posted else []
    if form.is_valid() and not refusals:
        try:
            if version.tables and not (form.tables() or others):
                raise Invalid("Choose the files to run it on.")
            run = playbooks.run_playbook(
                request.actor,
                version,
                inputs=form.inputs(),
                file_ids=others,
                tables=form.tables(),
                look=wants_looks(request),
            )
            return redirect(run)
        except (Invalid, TooMany) as refusal:
            refusals.append(str(refusal))
    return _detail(request, version, form, 200, others=others, refusals=refusals)


def _detail(
    request: PageRequest, version: PlaybookVersion, form: RunForm, status: int, **extra: object
) -> HttpResponse:
    playbook = version.playbook
    runs = Run.objects.visible_to(request.user).listed().filter(playbook_version__playbook=playbook)
    context = {
        "typed": {"name": playbook.name, "replanning": playbook.replanning},
        "playbook": playbook,
        "version": version,
        "document": read_document(version.document)[0],
        "changed_facts": changed_facts.in_playbook(version, request.user),
        "form": form,
        "look": wants_looks(request),
        "looks": LookRules.in_force(),
        "may_run": has_access(request.user, version.playbook, Access.REVIEW),
        "runs": runs[:_RUNS_SHOWN],
        "triggers": playbook.triggers.visible_to(request.user).select_related("owner"),
    }
    return render(request, "playbooks/detail.html", context | extra, status=status)


@require_POST
def change(request: PageRequest, playbook_id: UUID) -> HttpResponse:
    name, replanning = request.POST.get("name"), "replanning" in request.POST
    try:
        playbook = playbooks.change_playbook(
            request.user, playbook_id, name=name, replanning=replanning
        )
    except Invalid as refusal:
        version = _version(request, playbook_id)
        typed = {"name": name, "replanning": replanning, "refusal": str(refusal)}
        return _detail(request, version, RunForm(None, version, request.user), 422, typed=typed)
    messages.success(request, "Saved.")
    return redirect(playbook)


@require_POST
def delete(request: PageRequest, playbook_id: UUID) -> HttpResponse:
    playbooks.delete_playbook(request.user, playbook_id)
    return redirect("playbooks")


@require_GET
def export(request: PageRequest, playbook_id: UUID) -> HttpResponse:
    version = _version(request, playbook_id)
    text = dumps(playbook_files.export_playbook(version), indent=2)
    return download(text, "application/json", f"{version.playbook}.playbook.json")


def _version(request: PageRequest, playbook_id: UUID) -> PlaybookVersion:
    number = request.GET.get("version", "")
    is_given = number.isdecimal() and len(number) < 9
    return playbooks.find_version(request.user, playbook_id, int(number) if is_given else None)


def _with_uploads(request: PageRequest, version: PlaybookVersion) -> tuple[QueryDict, list[str]]:
    """New files are kept and chosen first, so that a mistake elsewhere does not lose them."""
    find_playbook(request.user, version.playbook_id, Access.REVIEW)
    posted, refusals = request.POST.copy(), []
    for field in ("other", *(f"table_{table['name']}" for table in version.tables)):
        for file in request.FILES.getlist(f"new_{field}"):
            try:
                posted.appendlist(field, str(files.upload_file(request.user, file).id))
            except (Invalid, TooLarge) as refusal:
                if isinstance(refusal, files.KeptUnread) and version.readings:
                    # The playbook's choices may be just what it needs.
                    posted.appendlist(field, str(refusal.upload.id))
                else:
                    refusals.append(str(refusal))
    return posted, refusals
