"""A list costs what it shows, however many runs there are."""

import uuid

import pytest
from django.db import connection

from plans.models import Access, Call, Goal, Job, Run, Share
from plans.records import search
from plans.web.records import views
from tests.support.engine import run_plan
from tests.support.plans import mail

LISTS = [
    "/runs",
    "/runs?status=failed",
    "/runs?status=cancelled",
    "/runs?person=bob",
    "/writes",
    "/inbox",
]


def add_runs(owner, count):
    """Every other one has failed, and each has called a tool."""
    goal = Goal.objects.create(owner=owner)
    runs = Run.objects.bulk_create(
        Run(
            id=(run_id := uuid.uuid4()),
            root_id=run_id,
            owner=owner,
            goal=goal,
            goal_text="Add up",
            status="failed" if number % 2 else "succeeded",
        )
        for number in range(count)
    )
    jobs = Job.objects.bulk_create(Job(run=run, kind="step", state="done") for run in runs)
    Call.objects.bulk_create(
        Call(run=job.run, job=job, kind="tool", name="calculator", request={}) for job in jobs
    )
    return runs


def share(runs, user):
    Share.objects.bulk_create(Share(user=user, run=run, access=Access.REVIEW) for run in runs)


def database_work(browser, path):
    """The instructions that SQLite carries out for a page, in tens."""
    ticks = []
    connection.connection.set_progress_handler(lambda: ticks.append(1), 10)
    try:
        assert browser.get(path).status_code == 200
    finally:
        connection.connection.set_progress_handler(None, 0)
    return len(ticks)


def test_more_runs_give_the_database_no_more_work(person):
    owner, colleague = person("ada"), person("bob", is_superuser=True)
    readers = {"owner": owner, "admin": colleague, "auditor": person("eve", is_auditor=True)}
    add_runs(colleague.user, 3)
    share(add_runs(owner.user, 70)[:5], colleague.user)

    def work():
        return {
            (who, path): database_work(reader.browser, path)
            for who, reader in readers.items()
            for path in LISTS
        }

    before = work()
    add_runs(owner.user, 600)
    grown = {page: (before[page], now) for page, now in work().items() if now > before[page] + 50}
    assert grown == {}


def test_own_and_shared_runs_are_paged_in_one_order(person):
    ada, bob = person("ada"), person("bob")
    visible = []
    for _ in range(7):
        visible += add_runs(bob.user, 4)
        share(shared := add_runs(ada.user, 5), bob.user)
        visible += shared
        add_runs(ada.user, 1)
    pages = [bob.browser.get(f"/runs?page={number}").context["page"] for number in (1, 2, 3)]
    assert [run for page in pages for run in page] == visible[::-1]
    assert [page.has_next for page in pages] == [True, True, False]


def test_a_filter_narrows_shared_runs_too(person):
    ada, bob = person("ada"), person("bob")
    share(runs := add_runs(ada.user, 2), bob.user)
    assert list(bob.browser.get("/runs?status=failed&tool=calculator").context["page"]) == [runs[1]]


@pytest.mark.parametrize("asked", ["9", "0", "-1", "last", "9" * 30])
def test_a_page_that_does_not_exist_gives_the_first(person, asked):
    ada = person("ada")
    runs = add_runs(ada.user, 1)
    assert list(ada.browser.get(f"/runs?page={asked}").context["page"]) == runs


def test_only_the_owners_of_visible_runs_are_offered(person):
    ada, bob, carol = (person(name).user for name in ("ada", "bob", "carol"))
    share(add_runs(ada, 1), bob)
    add_runs(carol, 1)
    assert list(search.owners_seen_by(bob)) == [ada]
    assert set(search.owners_seen_by(person("eve", is_auditor=True).user)) == {ada, carol}


def test_the_ledger_says_when_it_has_stopped_counting(person, smtp, monkeypatch):
    ada = person("ada")
    run_plan(ada, mail())
    assert "<h2>1 write</h2>" in ada.browser.get("/writes").text
    run_plan(ada, mail(to=["bob@example.com"]))
    monkeypatch.setattr(views, "_MOST_COUNTED", 1)
    assert "<h2>At least 1 write</h2>" in ada.browser.get("/writes").text
