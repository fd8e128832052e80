"""Calls to one provider share a limit and its Retry-After, and nobody is starved."""

import threading
from datetime import timedelta

import pytest
from django.utils import timezone

from plans.engine.calls import provider_queue
from plans.engine.core import leases
from plans.engine.jobs import runner
from plans.models import Job, Provider, ProviderGate, RoleModel, Run
from tests.support.engine import claim_next, settle, steer
from tests.support.model_server import fails, says, says_when
from tests.support.plans import agent, calc
from tests.support.waiting import eventually

QUIET = {"answer": "Done."}


def begin(api, *steps, **document):
    return api.decide(api.start(*steps, document=QUIET | document), "approve")


def work_on_what_is_due():
    provider_queue.call_next()
    for job_id in list(Job.objects.order_by("-pk").values_list("pk", flat=True)):
        if lease := leases.claim(job_id):
            runner.work_on(lease)


def test_one_retry_after_holds_back_every_run_and_the_longest_wait_goes_first(api, models):
    models.script("cheap", fails(429, headers={"Retry-After": "90"}))
    models.always("cheap", says("Hello"))
    begin(api, agent("told"))
    runner.work_on(claim_next())
    waiting = []
    for name in ("first", "second"):
        waiting.append(begin(api, agent(name, f"Greet the {name} guest.")))
        work_on_what_is_due()
    assert len(models.requests) == 1
    held = api.reload(waiting[0])
    assert held["status"] == "running"
    assert held.step("first")["error"]["code"] == "queued"
    assert ProviderGate.objects.get().closed_until > timezone.now() + timedelta(seconds=60)

    Provider.objects.create(name="Environment", max_calls=1)
    ProviderGate.objects.update(closed_until=timezone.now())
    begin(api, agent("newcomer", "Greet the third guest."))
    for _ in range(3):
        work_on_what_is_due()
    guests = [each.prompt.split("Greet the ")[1].split()[0] for each in models.requests[1:]]
    assert guests == ["first", "second", "third"]
    assert api.reload(waiting[0]).step("first")["attempt"] == 1


def test_a_paused_run_gives_up_its_place(api, models, settings):
    settings.PLANROOM_MAX_PROVIDER_CALLS = 1
    models.always("cheap", says("Hello"))
    later = timezone.now() + timedelta(minutes=1)
    ProviderGate.objects.create(provider="Environment", closed_until=later)
    paused = begin(api, agent("a"))
    work_on_what_is_due()
    api.post(f"/runs/{paused['id']}/pause")
    assert settle(api, begin(api, agent("b")))["status"] == "succeeded"
    assert steer(api, paused, "resume")["status"] == "succeeded"


def test_an_evaluation_that_was_killed_loses_its_place(api, models, settings):
    settings.PLANROOM_MAX_PROVIDER_CALLS = 1
    models.always("cheap", says("Hello"))
    left, earlier = begin(api, agent("a")), timezone.now() - timedelta(minutes=1)
    Run.objects.filter(pk=left["id"]).update(evaluation="killed")
    Job.objects.update(queued_for="Environment", queued_at=earlier, run_after=earlier)
    run = begin(api, agent("b"))
    work_on_what_is_due()
    assert api.reload(run).step("b")["status"] == "succeeded"


@pytest.mark.django_db(transaction=True)
def test_runs_share_a_providers_limit_and_wait_with_no_thread(
    api, model_server, settings, start_workers
):
    settings.PLANROOM_MAX_JOBS = 3
    provider = Provider.objects.create(name="Small", base_url=model_server.url, max_calls=2)
    RoleModel.objects.create(role="executor", provider=provider, model="cheap")
    gate = threading.Event()
    model_server.always("cheap", says_when(gate, "Hello"))
    start_workers()
    runs = [begin(api, agent("a"), agent("b")) for _ in range(3)]
    eventually(lambda: Job.objects.exclude(queued_at=None).count() == 4)
    api.wait_for(begin(api, calc("no_model")), "succeeded")
    assert eventually(lambda: len(model_server.requests) >= 2)
    assert len(model_server.requests) == 2
    gate.set()
    for run in runs:
        api.wait_for(run, "succeeded")
    assert len(model_server.requests) == 6


def test_a_long_list_lets_another_persons_run_through(api, outsider, settings):
    loop = calc("each", "n + 1", {"n": "{{ item }}"}, for_each="inputs.numbers")
    begin(api, loop, inputs={"numbers": {"type": "list", "default": list(range(500))}})
    for _ in range(5):
        work_in_turn()
    short, turns = begin(outsider, calc("a"), calc("b", needs=["a"])), 0
    while not outsider.reload(short)["finished_at"]:
        work_in_turn()
        turns += 1
    # Each of its three jobs waits behind one round of the other's items, not behind all 500.
    assert turns <= 3 * (settings.PLANROOM_MAX_PARALLEL_STEPS + 1)


def work_in_turn():
    """As a pool of one thread would."""
    oldest = Job.objects.filter(state=Job.State.READY).order_by("run_after", "pk").first()
    runner.work_on(leases.claim(oldest.pk))


def greeted(models):
    return [each.prompt.split("Greet ")[1].split(".")[0] for each in models.requests]


def test_people_take_turns_at_a_provider_however_long_one_has_queued(
    api, outsider, models, settings
):
    settings.PLANROOM_MAX_PROVIDER_CALLS = 1
    models.always("cheap", says("Hello"))
    later = timezone.now() + timedelta(minutes=1)
    ProviderGate.objects.create(provider="Environment", closed_until=later)
    for person, name in ((api, "ada"), (outsider, "bob")):
        begin(person, *(agent(f"s{n}", f"Greet {name}.") for n in range(3)))
        work_on_what_is_due()
    ProviderGate.objects.update(closed_until=None)
    for _ in range(6):
        work_on_what_is_due()
    assert greeted(models) == ["ada", "bob"] * 3


@pytest.mark.django_db(transaction=True)
def test_one_person_cannot_take_a_providers_last_places(
    api, outsider, models, settings, start_workers
):
    settings.PLANROOM_MAX_PROVIDER_CALLS = 8
    answer = threading.Event()
    models.always("cheap", says_when(answer, "Hello"))
    start_workers()
    begin(api, *(agent(f"s{n}", "Greet ada.") for n in range(8)))
    eventually(lambda: Job.objects.filter(queued_at__isnull=False).exists())
    begin(outsider, agent("a", "Greet bob."))
    eventually(lambda: len(models.requests) == 8)
    assert sorted(greeted(models)) == ["ada"] * 7 + ["bob"]
    answer.set()
