"""The cap on a reply, and the context that it shares with the prompt."""

import json
from decimal import Decimal

import pytest

from plans.errors import Fault, Outlook
from plans.llm.limits import forget_limits, learn_limits
from plans.llm.types import Endpoint, Message
from plans.models import Call, ModelPrice
from plans.records.verification import faults_in
from tests.support import providers
from tests.support.engine import approve, run_plan, settle
from tests.support.model_server import Stream, Whole, delta, fails, says
from tests.support.plans import agent, calc

PLAN = json.dumps({"steps": [calc("a")], "answer": "It is {{ a.value }}."})
SAID = {"answer": "{{ a.text }}"}
TOO_LARGE = (
    "Request too large for m in organization org-a on tokens per min (TPM): Limit 30000, Requested"
    " 45000. The input or output tokens must be reduced in order to run successfully."
)


@pytest.fixture(autouse=True)
def fresh_limits():
    """Another test's server may get the same port."""
    forget_limits()
    yield
    forget_limits()


@pytest.fixture
def reasoning(models, settings):
    settings.PLANROOM_MODEL_PROFILE = "DeepSeek"
    return models


def caps(server):
    return [request.body["max_tokens"] for request in server.requests]


def listing(server, **model):
    server.pages["/v1/models"] = Whole({"data": [{"id": "other", "context_length": 9}, model]})


def test_a_hosted_model_has_room_to_reason(api, reasoning):
    reasoning.always("strong", providers.thinker(20_000, PLAN))
    assert settle(api, api.start()).errors() == []
    assert caps(reasoning) == [25_000]


def test_a_cut_reply_says_so_is_paid_for_and_is_asked_again_with_more_room(api, models):
    models.always("strong", providers.thinker(20_000, PLAN))
    run = settle(api, api.start())
    assert run.errors() == []
    assert caps(models) == [8192, 64_000]
    cut, whole = Call.objects.filter(kind="model")
    assert "cut off at 8,192 tokens" in cut.error["message"]
    assert cut.output_tokens == 8192
    assert cut.charged_tokens + whole.charged_tokens == 28_392
    assert approve(api, run)["answer"] == "It is 2."
    assert faults_in(api.get(f"/runs/{run['id']}/export")) == []


def test_an_agent_is_asked_again_without_losing_a_turn(api, models, settings):
    settings.PLANROOM_MAX_AGENT_TURNS = 1
    models.always("cheap", providers.thinker(9000, "Hello."))
    assert run_plan(api, agent("a"), document=SAID)["answer"] == "Hello."


def test_a_plan_that_never_fits_says_why_and_keeps_the_larger_cap(api, models):
    models.always("strong", providers.thinker(10**6, PLAN))
    run = settle(api, api.start())
    assert "cut off" in run["plan"]["document"]["summary"]
    assert caps(models) == [8192, 64_000, 64_000, 64_000]


def test_a_small_budget_gets_a_smaller_cap_instead_of_a_question(api, reasoning):
    reasoning.always("cheap", says("Hello."))
    assert run_plan(api, agent("a"), document=SAID, budget_tokens=12_000)["answer"] == "Hello."
    assert caps(reasoning) == [8192]


def test_more_room_than_the_budget_has_is_asked_for_and_not_paid_for_twice(api, reasoning):
    reasoning.always("cheap", providers.thinker(20_000, "Hello."))
    run = run_plan(api, agent("a"), document=SAID, budget_tokens=12_000)
    assert run["decisions"][0]["reached"] == ["budget_tokens"]
    assert caps(reasoning) == [8192]
    assert approve(api, run, budget_tokens=40_000)["answer"] == "Hello."
    assert caps(reasoning) == [8192, 25_000]


def test_a_reservation_holds_where_cache_writes_are_cheap(api, models):
    rates = {"input": Decimal(1000), "output": 0, "cache_write": 0}
    ModelPrice.objects.create(provider="Environment", model="cheap", **rates)
    run = run_plan(api, agent("a"), document=SAID, budget_usd=0.05)
    assert run["decisions"][0]["reached"] == ["budget_usd"]


def test_vllm_is_asked_for_no_more_than_its_context_has_left(api, models):
    listing(models, id="strong", max_model_len=8192)
    models.always("strong", providers.vllm(8192, says(PLAN)))
    assert settle(api, api.start()).errors() == []
    assert len(models.requests) == 1


@pytest.mark.parametrize(
    "refusal",
    [
        providers.vllm(8192, says("Hi")),
        fails(400, "max_tokens is too large: 8192. This model supports at most 4096 tokens."),
        fails(402, "This request requires more credits, or fewer max_tokens."),
        fails(429, TOO_LARGE, code="rate_limit_exceeded"),
        Stream([{"error": {"code": "rate_limit_exceeded", "message": TOO_LARGE}}]),
    ],
    ids=["context", "model's limit", "credit", "a minute's tokens", "in the stream"],
)
def test_a_cap_that_is_refused_is_lowered(ask, refusal):
    reply = ask(refusal, says("Hi"), max_output_tokens=8192)
    assert reply.adjustments == ["max_tokens was lowered to 4096"]


@pytest.mark.parametrize(
    ("reply", "code"),
    [
        (fails(429, TOO_LARGE, code="rate_limit_exceeded"), "model_over_limit"),
        (fails(429, "Quota exceeded for metric: requests, limit: 0, model: m"), "model_no_credit"),
        (Stream([{"error": {"code": "invalid_prompt", "message": "Flagged"}}]), "model_filtered"),
        (providers.vllm(1, says("Hi")), "model_context_overflow"),
    ],
)
def test_a_refusal_that_no_wait_would_mend_is_final(ask, model_server, reply, code):
    model_server.always("m", reply)
    with pytest.raises(Fault) as raised:
        ask(max_output_tokens=1024)
    assert raised.value.code == code
    assert raised.value.outlook == Outlook.FINAL


def test_openrouter_tells_its_context_and_its_longest_reply(api, models, settings):
    settings.PLANROOM_MODEL_PROFILE = "OpenRouter"
    listing(models, id="cheap", context_length=128_000, top_provider={"max_completion_tokens": 900})
    models.always("cheap", says("Hello."))
    run_plan(api, agent("a"), agent("b"), document=SAID)
    assert caps(models) == [900, 900]
    assert len(models.listings) == 1


@pytest.mark.parametrize(("set_by_hand", "used"), [(None, 4096), (8192, 4096), (2048, 2048)])
def test_ollama_tells_the_context_that_it_loads_a_model_with(model_server, set_by_hand, used):
    providers.ollama(model_server, "m", 4096)
    endpoint = Endpoint("Test", model_server.url, "m", context_tokens=set_by_hand)
    assert learn_limits(endpoint).context_tokens == used


def test_a_prompt_that_ollama_would_cut_is_refused_with_advice(api, models):
    providers.ollama(models, "cheap", 2048)
    # Open models take a token for each digit.
    run = run_plan(api, agent("a", "Add up " + "123456789 " * 250, on_failure="stop"))
    assert "OLLAMA_CONTEXT_LENGTH" in run.step("a")["error"]["message"]
    assert models.requests == []


@pytest.mark.parametrize(("read", "words"), [(700, "It filled the context"), (23, "read 23 of")])
def test_a_prompt_that_ollama_cut_though_it_seemed_to_fit_is_refused(ask, read, words):
    usage = {"choices": [], "usage": {"prompt_tokens": read, "completion_tokens": 1}}
    with pytest.raises(Fault, match=words):
        ask(
            Stream([delta("stop", content="Hi"), usage]),
            endpoint={"profile_name": "Ollama", "context_tokens": 700},
            history=[Message(role="user", text="龘靐齉" * 130)],
        )
