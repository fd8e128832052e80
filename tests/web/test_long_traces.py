"""The trace draws a bounded part of a run, and links to all the rest."""

import re
from datetime import timedelta

import pytest
from django.db.models.signals import post_init

from plans.models import Call, Job, Run, StepRun
from plans.web.trace import gaps, timeline, tree
from plans.web.trace.nodes import url_of
from tests.support.engine import run_plan
from tests.support.plans import calc


@pytest.fixture
def ada(person):
    return person("ada")


@pytest.fixture
def run(ada):
    """A loop of three items, and three plain steps."""
    loop = calc("each", "n", {"n": "{{ item }}"}, for_each="inputs.all")
    inputs = {"all": {"type": "list", "default": [1, 2, 3]}}
    made = run_plan(ada, loop, *map(calc, "abc"), document={"inputs": inputs, "answer": "Done."})
    return Run.objects.get(pk=made["id"])


@pytest.fixture
def small_pages(monkeypatch):
    monkeypatch.setattr(tree, "CHILDREN_A_PAGE", 2)
    monkeypatch.setattr(tree, "MOST_DRAWN", 3)


def add_items(run, first, end):
    loop = run.step_runs.steps().get(step_id="each")
    rows = StepRun.objects.bulk_create(map(loop.new_item, range(first, end)))
    jobs = Job.objects.bulk_create(Job(run=run, step_run=row, state="done") for row in rows)
    return Call.objects.bulk_create(
        Call(run=run, job=job, step_run=job.step_run, kind="tool", name="calculator", request={})
        for job in jobs
    )


def links_in_tree(html):
    return set(re.findall(r'href="([^"]+)"', html.partition('id="tree"')[2].partition("</nav>")[0]))


def cost_of(browser, path):
    """The rows that a page loads, and its bytes."""
    rows = []

    def note(instance, **_):
        rows.append(instance)

    post_init.connect(note)
    try:
        size = len(browser.get(path).content)
    finally:
        post_init.disconnect(note)
    return len(rows), size


def test_ten_times_the_items_load_no_more_rows_and_draw_no_more(ada, run):
    paths = [f"/runs/{run.id}/trace", url_of(add_items(run, 3, 60)[10])]
    before = [cost_of(ada.browser, path) for path in paths]
    add_items(run, 60, 600)
    for path, (rows, size) in zip(paths, before, strict=True):
        rows_now, size_now = cost_of(ada.browser, path)
        assert rows_now == rows
        assert size_now < size * 1.05


def test_plain_links_lead_to_every_row(ada, run, small_pages):
    start = f"/runs/{run.id}/trace"
    found = links_in_tree(ada.browser.get(start).text)
    assert url_of(run.calls.last()) not in found
    opened = set()
    while more := {link for link in found - opened if "?page=" in link}:
        opened |= more
        for link in more:
            found |= links_in_tree(ada.browser.get(link).text)
    rows = [*run.revisions.all(), *run.step_runs.all(), *run.calls.all(), *run.decisions.all()]
    assert {link for link in found if "?" not in link} == {start, *map(url_of, rows)}


def test_a_link_to_a_row_opens_the_way_down_to_it(ada, run, small_pages):
    for row in [*run.step_runs.all(), *run.calls.filter(step_run__item_index=2)]:
        drawn = ada.browser.get(url_of(row)).context["tree"].walk()
        assert [node.row for node in drawn if node.is_chosen] == [row]


def test_a_branch_is_sent_alone(ada, run, small_pages):
    loop = run.step_runs.steps().get(step_id="each")
    html = ada.browser.get(f"{url_of(loop)}?page=2", headers={"HX-Request": "true"}).text
    assert html.startswith("<ul>")
    assert re.findall(r"Item \d", html) == ["Item 3"]


def test_each_attempt_at_a_loop_has_its_own_items(ada, run):
    first = run.step_runs.steps().get(step_id="each")
    second = StepRun.objects.create(
        run=run, plan=first.plan, step_id="each", attempt=2, origin=first.origin
    )
    second.new_item(0).save()
    drawn = ada.browser.get(f"/runs/{run.id}/trace").context["tree"].walk()
    sizes = {node.row: len(node.children) for node in drawn}
    assert sizes[first] == 3
    assert sizes[second] == 1


def test_the_timeline_is_paged(ada, run, monkeypatch):
    monkeypatch.setattr(timeline, "LANES_A_PAGE", 3)
    pages = [ada.browser.get(f"/runs/{run.id}/trace?lanes={number}") for number in (1, 2)]
    lanes = [lane.node for page in pages for lane in page.context["timeline"].lanes]
    assert 'href="?lanes=2"' in pages[0].text
    assert sorted(row.step_id for row in lanes) == ["a", "b", "c", "each"]


def test_the_longest_waits_between_calls_are_found(run, monkeypatch):
    def at(seconds):
        return run.created_at + timedelta(seconds=seconds)

    # The second and third lie within the first, and the fifth was cut off.
    spans = [(3, 20), (4, 5), (10, 11), (21, 22), (30, None), (40, 41)]
    for call, (start, end) in zip(run.calls.all(), spans, strict=True):
        call.started_at, call.finished_at = at(start), end and at(end)
        call.status = "succeeded" if end else "unknown"
        call.save()
    waits = [(at(start), at(end)) for start, end in [(0, 3), (22, 30), (30, 40), (41, 45)]]
    assert gaps.longest_gaps(run, at(0), at(45), now=at(60)) == waits
    monkeypatch.setattr(gaps, "MOST_GAPS", 2)
    assert gaps.longest_gaps(run, at(0), at(45), now=at(60)) == waits[1:3]


def test_the_pages_of_events_hold_each_once(ada, run, monkeypatch):
    monkeypatch.setattr("plans.web.trace.views._EVENTS_A_PAGE", run.event_count - 1)
    pages = [ada.browser.get(f"/runs/{run.id}/trace/events?page={number}") for number in (1, 2)]
    assert [event for page in pages for event in page.context["events"]] == list(run.events.all())
