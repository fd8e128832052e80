"""What it costs to keep an open page true, and whose turn it is to be drawn."""

import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.contrib.sessions.models import Session
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from plans.engine.core.transitions import consistently, transition
from plans.errors import NotFound
from plans.models import Run, User
from plans.web.run.redrawing import Bursts, Drawings
from plans.web.run.updates import render_run
from plans.web.sockets import signed_in_user
from tests.support.engine import work_once
from tests.support.plans import calc


def queries_of(draw):
    with CaptureQueriesContext(connection) as queries:
        draw()
    return [each["sql"] for each in queries]


def test_a_look_that_finds_nothing_new_is_cheap(api, ada, page):
    api.start(calc("a"))
    run = Run.objects.get()
    key = page.session.session_key

    def look():
        assert render_run(signed_in_user(ada.pk, key), run.id, run.progress())[0] == ""

    assert len(queries_of(look)) <= 4


def test_a_changed_step_takes_few_queries_and_spares_the_other_cards(api, ada):
    run = api.start(calc("a"), calc("b", needs=["a"]), calc("c", needs=["b"]))
    api.decide(run, "approve")
    run = Run.objects.get()
    work_once("a")
    update = render_run(ada, run.id, run.progress())[0]
    assert 'id="step-a"' in update
    assert 'id="step-c"' not in update
    assert len(queries_of(lambda: render_run(ada, run.id, run.progress()))) <= 11


def sign_out(ada):
    Session.objects.all().delete()


def let_the_session_expire(ada):
    Session.objects.update(expire_date=timezone.now() - timedelta(seconds=1))


def change_the_password(ada):
    User.objects.filter(pk=ada.pk).update(password="another")


def deactivate(ada):
    User.objects.filter(pk=ada.pk).update(is_active=False)


@pytest.mark.parametrize("end", [sign_out, let_the_session_expire, change_the_password, deactivate])
def test_a_stream_ends_with_its_session(ada, page, end):
    key = page.session.session_key
    assert signed_in_user(ada.pk, key) == ada
    end(ada)
    with pytest.raises(NotFound):
        signed_in_user(ada.pk, key)


def test_a_run_is_read_once_as_it_stood_while_it_moves_on(transactional_db, api):
    run_id = api.start(calc("a"))["id"]
    before = Run.objects.get().event_count

    def move_on():
        with transition(Run.objects.get().id) as change:
            change.record("step.running", "a")
        connection.close()

    def read(run):
        with ThreadPoolExecutor(1) as worker:
            worker.submit(move_on).result()
        return run.events.count()

    assert consistently(lambda: Run.objects.get(pk=run_id), read) == before
    assert Run.objects.get().event_count == before + 1


def test_one_persons_slow_pages_leave_room_for_a_colleagues():
    drawings, may_finish = Drawings(), threading.Event()
    slow = [drawings.submit(1, lambda: str(may_finish.wait())) for _ in range(20)]
    try:
        assert drawings.submit(2, lambda: "drawn").result(30) == "drawn"
    finally:
        may_finish.set()
    assert [each.result(30) for each in slow] == ["True"] * 20


def test_a_page_waits_for_a_burst_only_while_others_are_changing():
    bursts = Bursts()
    assert [bursts.seconds_to_gather("alone") for _ in range(3)] == [0, 0, 0]
    assert max(bursts.seconds_to_gather(f"page {n}") for n in range(100)) == 0.4
