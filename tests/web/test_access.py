"""Every page, route, download and websocket, as each kind of person. A new one must be listed."""

import asyncio
import re

import duckdb
import pytest
from channels.testing import WebsocketCommunicator
from django.db import transaction
from django.test import Client
from django.urls import URLResolver, reverse

from plans.actions import people
from plans.api.base import api as ninja
from plans.models import (
    ApiToken,
    Call,
    Goal,
    Invitation,
    Plan,
    Policy,
    Provider,
    Run,
    StepRun,
    StoredService,
)
from plans.tools import table_store
from plans.web import sockets
from plans.web.urls import urlpatterns
from tests.support.api import LocalApi
from tests.support.engine import approve, previewed
from tests.support.plans import SALES, ask, formatted, sql, tool

EVERYONE = {"owner", "reviewer", "viewer", "auditor", "member", "admin"}
# Who gets in. The rest get a 403 or a 404, and a stranger is asked to sign in.
WHO = {
    "signed in": EVERYONE,
    "workers": EVERYONE - {"auditor"},
    "readers": {"owner", "reviewer", "viewer", "auditor"},
    "readers who post": {"owner", "reviewer", "viewer"},
    "reviewers": {"owner", "reviewer"},
    "reviewers and auditors": {"owner", "reviewer", "auditor"},
    "owner": {"owner"},
    "admin": {"admin"},
    "overseers": {"admin", "auditor"},
    "owner or admin": {"owner", "admin"},
}
PUBLIC = {"healthz", "setup", "login", "logout", "join", "outside", "outside-mail", "outside-file"}
# A name stands for both methods of a page, unless it is followed by one.
PAGES = {
    "signed in": "profile password token-add new-goal runs inbox ledger ledger-csv usage files:GET playbooks:GET facts:GET triggers",
    "workers": "example files:POST playbooks:POST facts:POST inbox-dismiss",
    "readers": """run compare trace trace-call trace-step trace-revision trace-decision trace-events run-export
        run-report run-bundle made-file made-file-read file:GET file-download playbook:GET playbook-export step-table
        grid grid-rows grid-workbook:GET call-table call-mail decision-mail preview-mail chart-rows thread turn-plan""",
    "readers who post": "grid-workbook:POST",
    "reviewers": """run-cancel run-pause run-resume run-replan run-attach run-recheck edit-details edit-json
        edit-values whole-days
        edit-step move-step remove-step decision decision-edit copy-step confirm-step mend-wording run-undo run-preview
        run-file-replace run-file-read run-file-remove run-stop-planning playbook:POST run-again:POST
        grid-check grid-upload grid-answer turn-keep turn-discard
        outside-ask outside-ask-mail outside-ask-file outside-withdraw trigger-new
        standing standing-fit standing-preview standing-withdraw""",
    "reviewers and auditors": "trigger",
    "owner": """token-revoke draft draft-save draft-start draft-delete draft-upload draft-detach file:POST
        file-share run-share playbook-share playbook-save playbook-change playbook-delete run-follow-up
        thread-ask turn-reword run-tools fact-change fact-delete
        trigger-edit trigger-pause trigger-resume trigger-fire trigger-secret trigger-delete""",
    "owner or admin": "file-delete",
    "overseers": "admin-log",
    "admin": """settings settings-role settings-models provider-new provider provider-delete settings-tools service-new service
        service-test service-delete service-classify service-connect service-connected service-disconnect
        settings-people people-invite people-withdraw person-change
        person-reset person-cancel-runs settings-rules settings-price settings-delete-run""",
}
ROUTES = {
    "signed in": [
        "GET /runs",
        "GET /writes",
        "GET /playbooks",
        "GET /facts",
        "GET /notices",
        "GET /triggers",
    ],
    "workers": [
        "POST /files",
        "POST /runs",
        "POST /playbooks/import",
        "POST /facts",
        "POST /notices/dismiss",
    ],
    "readers": [
        "GET /decisions/{question_id}/table",
        "GET /runs/{run_id}/thread",
        "GET /decisions/{decision_id}/requests",
        *("GET /files/{upload_id}", "GET /files/{upload_id}/rows"),
        *(
            f"GET /runs/{{run_id}}{end}"
            for end in ("", "/events", "/export", "/files/{digest}/{name}", "/tables/{checksum}")
        ),
        *(f"GET /playbooks/{{playbook_id}}{end}" for end in ("", "/export", "/triggers")),
    ],
    "reviewers and auditors": ["GET /triggers/{trigger_id}", "GET /triggers/{trigger_id}/firings"],
    "reviewers": [
        *(
            f"POST /runs/{{run_id}}/{verb}"
            for verb in ("cancel", "pause", "resume", "replan", "preview", "wording", "files")
        ),
        *(
            "PUT /runs/{run_id}/plan",
            "POST /runs/{run_id}/keep",
            "POST /runs/{run_id}/discard",
            "PUT /runs/{run_id}/files/{file}",
            "DELETE /runs/{run_id}/files/{file}",
            "POST /decisions/{decision_id}",
            "POST /decisions/{decision_id}/requests",
            "DELETE /decisions/{decision_id}/requests/{request_id}",
            "POST /playbooks/{playbook_id}/runs",
            "POST /playbooks/{playbook_id}/triggers",
        ),
    ],
    "owner": [
        "POST /files/{upload_id}/readings",
        "POST /runs/{run_id}/tools",
        "POST /runs/{run_id}/reword",
        *("PATCH /triggers/{trigger_id}", "DELETE /triggers/{trigger_id}"),
        "POST /triggers/{trigger_id}/fire",
        *(f"{method} /facts/{{fact_id}}" for method in ("GET", "PATCH", "DELETE")),
        *("POST /runs/{run_id}/fork", "POST /runs/{run_id}/follow-up", "POST /playbooks"),
        *("PATCH /playbooks/{playbook_id}", "DELETE /playbooks/{playbook_id}"),
        *("GET /{kinds}/{key}/shares", "POST /{kinds}/{key}/shares"),
    ],
    "admin": ["DELETE /runs/{run_id}"],
}
# Its address is its credential. See `tests/triggers/test_webhooks.py`.
WEBHOOK = "POST /hooks/{secret}"
SOCKETS = {
    "ws/runs/<uuid:run_id>": "readers",
    "ws/runs/<uuid:run_id>/thread": "readers",
    "ws/inbox": "signed in",
}


@pytest.fixture
def cast(person):
    roles = {"auditor": {"is_auditor": True}, "admin": {"is_superuser": True}}
    return {name: person(name, **roles.get(name, {})) for name in sorted(EVERYONE)}


@pytest.fixture
def things(cast, smtp):
    """A value for each part of an address, aimed at things of the owner's."""
    owner = cast["owner"]
    file = owner.upload("Private.csv", SALES)["id"]
    made = tool("a", "write_file", {"name": "crm.txt", "text": "A"})
    letter = formatted("{{ a.name }}")
    letter["arguments"]["attachments"] = ["crm.txt"]
    run = previewed(
        owner,
        made,
        sql("rows", "SELECT 1 AS n"),
        letter,
        formatted("Hello.", step_id="sent", to=["private@example.com"]),
        ask(table="rows"),
        goal="Private",
        files=[file],
    )
    run = approve(owner, run)
    playbook = owner.post("/playbooks", run_id=run["id"], name="Private")["id"]
    for path in (f"/runs/{run['id']}", f"/files/{file}", f"/playbooks/{playbook}"):
        for username, access in (("reviewer", "review"), ("viewer", "view")):
            assert owner.post(f"{path}/shares", username=username, access=access).code == 200
    people.invite(cast["admin"].user, "member", "")
    for kind in ("http", "mcp"):
        stored = (
            {"url": "", "command": "no-such-program", "args": []}
            if kind == "mcp"
            else {"url": smtp.url.replace("smtp", "http")}
        )
        StoredService.objects.create(kind=kind, name="crm.txt", settings=stored)
    table = table_store.path_of(Run.objects.get().folder, "0" * 64)
    duckdb.sql("SELECT 1 AS n").to_parquet(str(table))
    Policy.objects.create(outside_addresses="@acme.com")
    call = next(each["id"] for each in run["decisions"] if each["kind"] == "call")
    return {
        "checksum": table.stem,
        **dict.fromkeys(("run_id", "key"), run["id"]),
        "decision_id": call,
        "request_id": owner.post(f"/decisions/{call}/requests", email="kim@acme.com")["id"],
        "question_id": next(each["id"] for each in run["decisions"] if "table" in each),
        "goal_id": Goal.objects.create(owner=owner.user, text="Private").pk,
        **dict.fromkeys(("upload_id", "file"), file),
        "playbook_id": playbook,
        "trigger_id": owner.post(f"/playbooks/{playbook}/triggers", kind="webhook")["id"],
        "fact_id": owner.post("/facts", text="Private")["id"],
        "call_id": Call.objects.get(name="sql_query").pk,
        "mail_call_id": Call.objects.get(name="send_email").pk,
        "mail_row_id": StepRun.objects.filter(origin="preview", step_id="mail").last().pk,
        "plan_id": Plan.objects.get().pk,
        "step_run_id": StepRun.objects.get(step_id="rows").pk,
        "token_id": ApiToken.objects.get(user=owner.user).pk,
        "invitation_id": Invitation.objects.get().pk,
        "user_id": cast["member"].user.pk,
        "provider_id": Provider.objects.create(name="Local", base_url=smtp.url).pk,
        "digest": run.step("a")["output"]["sha256"],
        **{
            "position": 0,
            "number": 0,
            "role": "planner",
            "slug": "denver_flight",
            "name": "crm.txt",
            "kind": "mcp",
            "issuer": "0",
            "kinds": "runs",
        },
    }


def routes(patterns):
    for entry in patterns:
        if isinstance(entry, URLResolver):
            yield from routes(entry.url_patterns)
        else:
            yield entry


def addresses(things):
    for route in routes(urlpatterns):
        if route.name not in PUBLIC:
            yield (
                route.name,
                reverse(route.name, kwargs={n: things[n] for n in route.pattern.converters}),
            )


def undone(request):
    with transaction.atomic():
        response = request()
        transaction.set_rollback(True)
    return response


def is_let_in(status, body):
    # The owner of a file that a run has used gets as far as being told that only an admin may.
    return status not in (403, 404) or "is evidence" in body


@pytest.mark.slow
def test_every_page_and_download(cast, things):
    listed = {name: WHO[who] for who, names in PAGES.items() for name in names.split()}
    data = {"base": 1, "action": "approve", "run": things["run_id"]}
    for name, url in addresses(things):
        assert Client().get(url)["Location"].startswith("/login"), name
        assert Client(headers={"HX-Request": "true"}).post(url).status_code == 401, name
        for method in ("GET", "POST"):
            let_in, is_taken = set(), True
            for role, person in cast.items():
                send = getattr(person.browser, method.lower())
                response = undone(lambda send=send, url=url: send(url, data))
                is_taken &= response.status_code != 405
                let_in |= (
                    {role} if is_let_in(response.status_code, str(response.getvalue())) else set()
                )
            if is_taken:
                assert let_in == listed.get(f"{name}:{method}", listed.get(name)), (name, method)


@pytest.mark.slow
def test_every_api_route(cast, things):
    listed = {route: WHO[who] for who, routes in ROUTES.items() for route in routes}
    paths = ninja.get_openapi_schema(path_prefix="/")["paths"]
    assert {
        f"{method.upper()} {path}" for path, methods in paths.items() for method in methods
    } == listed.keys() | {WEBHOOK}
    bodies = {
        "plan": '{"base": 1, "document": {}}',
        "{file}": f'{{"file": "{things["file"]}"}}',
        "requests": '{"email": "jo@acme.com"}',
        "tools": '{"tools": ["calculator"]}',
        "wording": '{"base": 1}',
        "facts": '{"text": "Mine"}',
        "reword": '{"goal": "And?"}',
        "triggers": '{"kind": "webhook"}',
        "keep": '{"preview": ""}',
        "follow-up": '{"goal": "And?"}',
        "shares": '{"username": "member", "access": "view"}',
        "{decision_id}": '{"action": "reject"}',
        "playbooks": f'{{"run_id": "{things["run_id"]}", "name": "Mine"}}',
    }
    for route, expected in listed.items():
        method, path = route.split()
        url, body = path.format(**things), bodies.get(path.rpartition("/")[2], "{}")
        if path == "/runs/{run_id}/files":
            body = '{"files": []}'
        assert LocalApi("wrong").send(method, url, body).code == 401, route
        codes = {
            role: undone(lambda p=p, m=method, u=url, b=body: p.raw(m, u, b)).status_code
            for role, p in cast.items()
        }
        assert {role for role, code in codes.items() if code not in (403, 404)} == expected, (
            route,
            codes,
        )
        assert "{" not in path or codes["member"] == (403 if expected == WHO["admin"] else 404), (
            route
        )


@pytest.mark.django_db(transaction=True)
def test_every_websocket(cast, things):
    async def connects(path, cookie):
        headers = [
            (b"origin", b"http://localhost"),
            (b"host", b"localhost"),
            (b"cookie", cookie.encode()),
        ]
        socket = WebsocketCommunicator(sockets.websocket_application, path, headers)
        accepted, _ = await socket.connect(timeout=30)
        await socket.disconnect(timeout=30)
        return accepted

    assert {str(route.pattern) for route in sockets._paths} - {""} == SOCKETS.keys()
    cookies = {
        role: f"planroom_session={p.browser.cookies['planroom_session'].value}"
        for role, p in cast.items()
    }
    for pattern, who in SOCKETS.items():
        path = "/" + re.sub("<.*>", things["run_id"], pattern)
        assert {
            role
            for role, cookie in (cookies | {"stranger": ""}).items()
            if asyncio.run(connects(path, cookie))
        } == WHO[who]


def test_lists_hold_only_what_may_be_seen(cast, things):
    for role, person in cast.items():
        pages = ("/runs", "/writes", "/writes.csv", "/playbooks")
        seen = [b"rivate" in person.browser.get(page).getvalue() for page in pages]
        seen += [bool(person.get(path)["items"]) for path in ("/runs", "/writes", "/playbooks")]
        assert seen == [role in WHO["readers"]] * 7, role
        assert (b"Private" in person.browser.get("/inbox").content) == (role in WHO["reviewers"]), (
            role
        )
    assert (
        b"Private"
        not in cast["member"].browser.get("/files").content
        + cast["member"].browser.get("/").content
    )


def test_a_file_shared_to_view_cannot_be_used_and_unsharing_ends_access(cast, things):
    body = {"goal": "Mine", "plan": {"steps": []}, "files": [things["upload_id"]]}
    assert [cast[role].post("/runs", **body).code for role in ("reviewer", "viewer", "member")] == [
        201,
        403,
        422,
    ]
    cast["owner"].post(f"/runs/{things['run_id']}/shares", username="reviewer", access="none")
    assert (
        cast["reviewer"].post(f"/decisions/{things['decision_id']}", action="approve").code == 404
    )


def test_every_post_needs_the_csrf_token(cast, things):
    client = Client(enforce_csrf_checks=True)
    client.force_login(cast["owner"].user)
    for name, url in addresses(things):
        assert b"could not be verified" in client.post(url).content, name
