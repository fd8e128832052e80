import json

import pytest

from plans.models import Goal, Run, Upload
from tests.support.api import LocalApi
from tests.support.engine import run_plan
from tests.support.plans import SALES, calc

PLAN = {"steps": [calc("a")]}


def test_a_run_has_the_documented_shape(api):
    run = run_plan(api, calc("a"), document={"answer": "{{ a.value }}"})
    assert run["status"] == "succeeded"
    assert run["answer"] == "2"
    assert run["error"] is None
    assert run["proposal"] is None
    assert run["estimate_usd"] == 0
    assert run["cost_usd"] == 0
    assert run["usage"] == {}
    assert run["decisions"] == []
    assert run["plan"].keys() == {"revision", "stale_text", "document", "problems"}
    [step] = run["steps"]
    assert step.keys() >= {
        "id",
        "status",
        "attempt",
        "output",
        "error",
        "started_at",
        "finished_at",
    }
    assert step["started_at"] <= step["finished_at"]


def test_an_upload_reports_its_tables_and_guesses(api):
    file = api.upload("Vendor Spend.csv", "vendor;amount\nAcme;1.200,50\n")
    columns = [{"name": "vendor", "type": "VARCHAR"}, {"name": "amount", "type": "DECIMAL(18,2)"}]
    assert file.code == 201
    assert file["name"] == "Vendor Spend.csv"
    assert file["tables"] == [{"name": "vendor_spend", "columns": columns, "row_count": 1}]
    assert "Column amount uses a decimal comma." in file["notes"]
    assert Upload.objects.get().original.read_text() == "vendor;amount\nAcme;1.200,50\n"


def test_an_unreadable_upload_leaves_nothing_behind(api, settings, tmp_path):
    settings.PLANROOM_DATA_DIR = tmp_path
    refusal = api.upload("empty.csv", "")
    assert refusal.code == 422
    assert refusal["detail"] == "empty.csv could not be read. It is empty."
    assert Upload.objects.count() == 0
    assert list((tmp_path / "files").iterdir()) == []


def test_the_limit_on_uploads(api, settings):
    settings.PLANROOM_MAX_UPLOAD_BYTES = len(SALES)
    assert api.upload("sales.csv", SALES).code == 201
    refusal = api.upload("sales.csv", SALES + "\n")
    assert refusal.code == 413
    assert f"limit of {len(SALES)} bytes" in refusal["detail"]


def test_runs_are_listed_a_page_at_a_time(api):
    ids = [api.start(plan=PLAN)["id"] for _ in range(3)]
    first = api.get("/runs?limit=2")
    second = api.get(first["next"].removeprefix("/api/v1"))
    assert [run["id"] for run in first["items"] + second["items"]] == ids[::-1]
    assert second["next"] is None


def test_events_are_numbered_without_gaps_and_name_who_acted(api):
    run = run_plan(api, calc("a"))
    events = api.events(run)
    assert [event["number"] for event in events] == list(range(1, len(events) + 1))
    kinds = [event["kind"] for event in events]
    assert (
        kinds.index("decision.answered")
        < kinds.index("step.running")
        < kinds.index("step.succeeded")
    )
    assert events[kinds.index("decision.answered")]["actor"] == "ada"
    page = api.get(f"/runs/{run['id']}/events?after=3&limit=2")
    assert page["items"] == events[3:5]
    assert page["next"].endswith("?after=5&limit=2") is True


def test_everything_of_someone_elses_is_a_404_even_to_an_admin(api, outsider, sales):
    run = api.start(plan=PLAN)
    path = f"/runs/{run['id']}"
    replies = [
        outsider.get(path),
        outsider.get(f"{path}/events"),
        *(outsider.post(f"{path}/{verb}") for verb in ("cancel", "pause", "resume", "replan")),
        outsider.edit(run, {"steps": []}),
        outsider.decide(run, "approve"),
    ]
    assert [reply.code for reply in replies] == [404] * 8
    assert outsider.get("/runs")["items"] == []
    assert "no file" in outsider.post("/runs", goal="Peek", plan=PLAN, files=[sales])["detail"]
    assert api.reload(run) == run


def test_every_route_needs_a_token(client, ada):
    client.force_login(ada)
    paths = client.get("/api/v1/openapi.json").json()["paths"]
    assert len(paths) >= 7
    # Its address is its credential.
    del paths["/api/v1/hooks/{secret}"]
    for path, methods in paths.items():
        for method in methods:
            assert client.generic(method, path.replace("{", "").replace("}", "")).status_code == 401
    assert LocalApi("planroom_wrong").get("/runs").code == 401


def test_a_deactivated_users_token_stops_working(api, ada):
    ada.is_active = False
    ada.save()
    assert api.get("/runs").code == 401


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ('{"goal": ', 400, "not valid JSON: Expecting value at line 1"),
        ("[1]", 400, "must be a JSON object"),
        ("", 422, "needs a JSON body"),
        ({}, 422, "`goal` is required"),
        ({"goal": 5}, 422, "`goal`"),
        ({"goal": " \n", "plan": PLAN}, 422, "goal is empty"),
        ({"goal": "a\0b", "plan": PLAN}, 422, "NUL"),
        ({"goal": "Go"}, 422, "No planner model"),
        ({"goal": "Go", "plan": "soon"}, 422, "`plan`"),
        ({"goal": "Go", "plan": PLAN, "colour": 1}, 422, "no field `colour`"),
        ({"goal": "Go", "plan": PLAN, "files": ["7"]}, 422, "no file 7"),
        ({"goal": "Go", "plan": PLAN, "tools": ["sql"]}, 422, "no tool `sql`"),
        ({"goal": "Go", "plan": PLAN, "tools": ["send_email"]}, 422, "not set up"),
        ({"goal": "Go", "plan": PLAN, "inputs": {"n": 1}}, 422, "no input `n`"),
        ({"goal": "Go", "plan": PLAN, "budget_usd": -1}, 422, "`budget_usd` must be"),
        ({"goal": "Go", "plan": PLAN, "budget_tokens": True}, 422, "`budget_tokens` must be"),
    ],
)
def test_bad_input_names_its_cause_and_creates_nothing(api, body, status, cause):
    refusal = api.send("POST", "/runs", body if isinstance(body, str) else json.dumps(body))
    assert refusal.code == status
    assert cause in refusal["detail"]
    assert Run.objects.count() == 0
    assert Goal.objects.count() == 0


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"action": "yes"}, "approve, revise, reject"),
        ({"action": "revise"}, "comment is empty"),
        ({"action": "revise", "comment": "Shorter"}, "No planner model"),
        ({"action": "approve", "arguments": {}}, "`arguments` does not go"),
    ],
)
def test_a_bad_answer_leaves_the_decision_open(api, fields, cause):
    run = api.start(plan=PLAN)
    refusal = api.decide(run, **fields)
    assert refusal.code == 422
    assert cause in refusal["detail"]
    assert api.reload(run) == run


@pytest.mark.parametrize(
    ("method", "path", "status"),
    [
        ("GET", "/runs/7", 404),
        ("GET", "/nothing", 404),
        ("DELETE", "/runs", 405),
        ("GET", "/runs?limit=x", 422),
        ("POST", "/files", 422),
    ],
)
def test_every_error_is_json(api, method, path, status):
    refusal = api.send(method, path)
    assert refusal.code == status
    assert isinstance(refusal["detail"], str)


def test_the_limit_on_a_goal(api):
    assert api.post("/runs", goal="é" * 20_000, plan=PLAN).code == 201
    assert "limit is 20,000" in api.post("/runs", goal="é" * 20_001, plan=PLAN)["detail"]


def test_the_limit_on_a_body(api):
    body = json.dumps({"goal": "Go", "plan": PLAN}).ljust(6 * 2**20)
    assert api.send("POST", "/runs", body).code == 201
    refusal = api.send("POST", "/runs", body + " ")
    assert refusal.code == 413
    assert "limit of 6 MB" in refusal["detail"]


def test_the_limit_on_json_depth(api):
    def nested(depth):
        return '{"goal": "Go", "plan": {"steps": ' + "[" * (depth - 2) + "]" * (depth - 2) + "}}"

    assert api.send("POST", "/runs", nested(32)).code == 201
    assert "limit of 32" in api.send("POST", "/runs", nested(33))["detail"]


@pytest.mark.slow
def test_the_limit_on_runs_under_way(api, outsider):
    runs = [api.start(plan=PLAN) for _ in range(200)]
    refusal = api.post("/runs", goal="One more", plan=PLAN)
    assert refusal.code == 429
    assert "200 runs under way" in refusal["detail"]
    outsider.start(plan=PLAN)
    api.post(f"/runs/{runs[0]['id']}/cancel")
    api.start(plan=PLAN)
