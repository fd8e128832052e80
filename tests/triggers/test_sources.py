import threading

import pytest

from plans.actions.firing import clock, starting
from plans.models import Firing, Notice, Trigger, Upload
from tests.support.engine import approve
from tests.support.plans import sql
from tests.support.triggers import add_trigger, drop, fire, firings_of, import_playbook, tick
from tests.support.waiting import eventually
from tests.support.web_server import Page, redirect
from tests.triggers.conftest import TABLE, export

CSV = {"Content-Type": "text/csv"}


def from_folder(api, report, folder, **source):
    return add_trigger(api, report, sources={"sales": {"folder": str(folder), **source}})


def from_crm(api, report, path="sales", **source):
    return add_trigger(
        api, report, sources={"sales": {"connection": "crm", "path": path, **source}}
    )


def last_doubts(api, trigger):
    return [each["code"] for each in firings_of(api, trigger)[-1]["doubts"]]


@pytest.fixture
def crm(admin, site):
    admin.add("http", name="crm", url=f"{site.url}/v1", token="sk-crm-token", description="CRM")
    site.visits.clear()
    return site


def test_the_newest_matching_file_is_taken(api, report, folder):
    trigger = from_folder(api, report, folder, pattern="sales-*.csv", max_age_hours=24)
    drop(folder, "sales-z.csv", export(1), hours_old=30)
    drop(folder, "sales-a.csv", export(2), hours_old=3)
    drop(folder, "stock.csv", export(3))
    assert approve(api, fire(api, trigger))["answer"] == "2"
    assert last_doubts(api, trigger) == []


def test_a_stale_or_unchanged_file_is_a_doubt_with_a_notice(api, report, folder):
    trigger = from_folder(api, report, folder, max_age_hours=0.5)
    drop(folder, "sales.csv", export(1), hours_old=3)
    approve(api, fire(api, trigger))
    assert last_doubts(api, trigger) == ["stale_source"]
    drop(folder, "sales.csv", export(1))
    fire(api, trigger)
    assert last_doubts(api, trigger) == ["unchanged_source"]
    assert Notice.objects.filter(cause="stale_source").count() == 2
    assert Upload.objects.count() == 1


def test_a_reference_may_be_unchanged(api, report, folder):
    trigger = from_folder(api, report, folder, reference=True)
    drop(folder, "sales.csv", export(1))
    fire(api, trigger)
    fire(api, trigger)
    assert last_doubts(api, trigger) == []


@pytest.mark.parametrize(
    "content", ["day,revenue\n01/02/2026,{}\n03/04/2026,5\n", "product,revenue\nLamp,{}x\n"]
)
def test_a_warning_is_new_until_a_person_has_approved_a_run_with_it(api, folder, content):
    playbook = import_playbook(api, sql("all", "SELECT * FROM sales"), tables=[TABLE])
    trigger = from_folder(api, playbook, folder)
    for week in (1, 2):
        drop(folder, f"week{week}.csv", content.format(week))
        run = fire(api, trigger)
        assert last_doubts(api, trigger) == ["file_warning"]
    approve(api, run)
    drop(folder, "week3.csv", content.format(3))
    fire(api, trigger)
    assert last_doubts(api, trigger) == []


def test_with_no_file_it_cannot_start_and_says_so(api, report, folder, at):
    trigger = from_folder(api, report, folder, pattern="*.csv")
    at("2027-01-04 08:00")
    tick()
    assert firings_of(api, trigger)[0]["state"] == "failed"
    assert "has no file like *.csv" in Notice.objects.get(cause="not_started").detail
    assert fire(api, trigger).code == 422


def test_it_waits_for_the_newest_file_and_takes_no_older_one(api, report, folder, at, settings):
    trigger, settings.PLANROOM_SETTLE_SECONDS = from_folder(api, report, folder), 600
    drop(folder, "old.csv", export(1), hours_old=1)
    drop(folder, "new.csv", export(2))
    at("2027-01-04 08:00")
    tick()
    assert firings_of(api, trigger)[0]["reason"] == "Its file is still being written."
    settings.PLANROOM_SETTLE_SECONDS = 0
    tick()
    assert Firing.objects.get(state="started").files["sales"]["name"] == "new.csv"


def test_a_download_has_the_connections_credentials_and_keeps_none(api, report, crm, at):
    crm.pages["/v1/2027/sales"] = Page("product,revenue\nsk-crm-token,4\n", headers=CSV)
    trigger = from_crm(api, report, "{{ date(today, '%Y') }}/sales", query={"on": "{{ today }}"})
    assert approve(api, fire(api, trigger))["answer"] == "4"
    assert crm.visits[0].headers["Authorization"] == "Bearer sk-crm-token"
    assert crm.visits[0].query == {"on": ["2027-01-01"]}
    assert Upload.objects.get(name="sales.csv").original.read_text().endswith("[secret],4\n")


def test_a_path_cannot_leave_the_connection(api, report, crm):
    sources = {"sales": {"connection": "crm", "path": "../admin"}}
    refused = api.post(f"/playbooks/{report['id']}/triggers", kind="webhook", sources=sources)
    assert "not a plain path below the base URL" in refused["detail"]


@pytest.mark.parametrize(
    ("page", "cause"),
    [
        (redirect("/admin"), "The redirect was not followed"),
        (Page("No", 403), "403 Forbidden"),
        (Page(export(1), headers={"Link": '</v1/more>; rel="next"'}), "first of several pages"),
        (Page(export(1) * 100), "over the limit"),
    ],
)
def test_a_bad_download_starts_nothing(api, report, crm, settings, page, cause):
    crm.pages["/v1/sales"], settings.PLANROOM_MAX_DOWNLOAD_BYTES = page, 1000
    assert cause in fire(api, from_crm(api, report))["detail"]
    assert [each.path for each in crm.visits] == ["/v1/sales"]


@pytest.mark.parametrize(("failures", "state"), [(4, "started"), (5, "failed")])
def test_a_passing_fault_is_tried_again_four_times(api, report, crm, failures, state):
    pages = iter([Page("Down", 503)] * failures + [Page(export(1), headers=CSV)])
    crm.pages["/v1/sales"] = lambda visit: next(pages)
    run = fire(api, from_crm(api, report))
    assert run["status"] == "queued"
    for _ in range(4):
        tick()
    assert Firing.objects.get().state == state
    assert api.reload(run)["status"] == {"started": "review", "failed": "failed"}[state]


def test_a_connection_that_asks_for_a_wait_is_left_alone_by_all(api, report, crm):
    crm.pages["/v1/sales"] = Page("Busy", 429, {"Retry-After": "300"})
    fire(api, from_crm(api, report))
    assert "is busy" in fire(api, from_crm(api, report))["error"]["message"]
    assert len(crm.visits) == 1


@pytest.mark.django_db(transaction=True)
def test_a_slow_connection_holds_up_no_other_trigger(api, report, playbook, crm):
    answered = threading.Event()
    crm.pages["/v1/sales"] = lambda visit: answered.wait(60) and Page("No", 403)
    for _ in range(5):
        from_crm(api, report)
    quick, ticker = add_trigger(api, playbook), clock.Clock()
    Trigger.objects.update(next_due_at=Trigger.objects.first().created_at)
    ticker.start()
    try:
        eventually(lambda: Firing.objects.filter(trigger=quick["id"], state="started").exists())
        assert Firing.objects.queued().count() == 5
    finally:
        answered.set()
        eventually(lambda: not (Firing.objects.queued().exists() or starting._held))
        ticker.stop()
