import pytest

from plans.engine.jobs import runner
from plans.models import Call, Plan
from tests.support.engine import (
    approve,
    around_tool_calls,
    claim_next,
    run_plan,
    settle,
    steer,
    verdict,
    work,
    work_once,
)
from tests.support.mail_server import body_of
from tests.support.model_server import calls, fails, says
from tests.support.plans import agent, calc, mail, sql

FIRST = calc("first", "111")
SURPRISING = calc(
    "second", "x * 2", {"x": "{{ first.value }}"}, check="value > 1000", expect="It is large."
)
MENDED = calc(
    "second", "x * 20", {"x": "{{ first.value }}"}, check="value > 1000", expect="It is large."
)
LAST = calc("last", "x + 1", {"x": "{{ second.value }}"})
ANSWER = {"answer": "{{ last.value }}"}


def stopped(api, **options):
    return run_plan(api, FIRST, SURPRISING, LAST, document=ANSWER, **options)


def tool_calls(step_id):
    return (
        Call.objects.exclude(step_run__origin="preview")
        .filter(kind="tool", step_run__step_id=step_id)
        .count()
    )


@pytest.mark.parametrize(
    ("steps", "executor", "code"),
    [
        ([calc("a", "1 / 0")], [], "calculation_error"),
        ([agent("a")], [fails(500)] * 3, "model_server_error"),
        ([calc("a", check="value > 9")], [], "check_failed"),
        (
            [sql("q", "SELECT 1 AS n WHERE false"), calc("a", "x", {"x": "{{ q.rows[0].n }}"})],
            [],
            "expression_error",
        ),
        ([agent("a")], [calls("report_surprise", reason="Odd data.")], "surprise"),
    ],
)
def test_what_fires_a_replan(api, models, steps, executor, code):
    models.script("cheap", *executor)
    models.script("strong", verdict("finish"))
    run = run_plan(api, *steps)
    [decision] = run["decisions"]
    [trigger] = decision["triggers"]
    assert run["status"] == "review"
    assert decision["kind"] == "replan"
    assert trigger["step"] == "a"
    assert trigger["code"] == code
    assert len(models.asked("strong")) == 1
    assert run["usage"]["replanner"]["calls"] == 1


def test_ordinary_variation_calls_no_planner(api, models):
    models.script(
        "cheap", fails(500), fails(429), calls("calculator", expression="1 / 0"), says("Fine.")
    )
    steps = [
        sql("none", "SELECT 1 WHERE false"),
        calc("nothing", "null"),
        agent("a", tools=["calculator"]),
    ]
    assert (
        run_plan(api, *steps, document={"answer": "{{ nothing.value }}"})["status"] == "succeeded"
    )
    assert models.asked("strong") == []


def test_a_revision_waits_for_a_person_and_keeps_finished_work(api, models):
    models.script("strong", verdict("revise", FIRST, MENDED, LAST, reason="Too small.", **ANSWER))
    run = stopped(api)
    [decision] = run["decisions"]
    assert run["plan"]["revision"] == 1
    assert run["proposal"]["revision"] == 2
    assert tool_calls("second") == 1
    assert decision["verdict"] == "revise"
    assert decision["reason"] == "Too small."
    assert decision["unchanged"] is False
    [change] = decision["diff"]["steps"]
    assert change["fields"] == [
        {"name": "arguments.expression", "before": "x * 2", "after": "x * 20"}
    ]
    for fact in ("x * 2", '{"value": 111}', '{"value": 222}', "It is large.", "verdict"):
        assert fact in models.requests[0].prompt
    run = approve(api, run)
    assert run["answer"] == "2221"
    assert run["plan"]["revision"] == 2
    assert run["proposal"] is None
    assert tool_calls("first") == 1
    assert run.step("first")["attempt"] == 1
    assert run.step("second")["attempt"] == 2


def test_finished_steps_that_the_replanner_leaves_out_are_kept(api, models):
    models.script("strong", verdict("revise", MENDED, LAST, **ANSWER))
    assert approve(api, stopped(api))["answer"] == "2221"


def test_a_proposal_that_changes_a_succeeded_step_is_invalid(api, models):
    models.always("strong", verdict("revise", calc("first", "999"), SURPRISING, LAST))
    run = stopped(api)
    assert "has already succeeded" in models.requests[1].prompt
    assert [error["step"] for error in run.errors()] == ["first"]
    assert api.decide(run, "approve").code == 422


@pytest.mark.parametrize(
    "steps", [[calc("first", "999"), MENDED], [calc("second")]], ids=["changed", "removed"]
)
def test_nor_can_a_person_change_one(api, steps):
    run = api.edit(stopped(api), {"steps": steps})
    assert "has already succeeded" in api.decide(run, "approve")["detail"]


def test_an_input_that_a_succeeded_step_read_is_pinned(api):
    def plan(n):
        steps = [calc("first", "n", {"n": "{{ inputs.n }}"}), SURPRISING]
        return {"inputs": {"n": {"type": "number", "default": n}}, "steps": steps}

    assert api.edit(approve(api, api.start(plan=plan(1))), plan(900)).errors()[0]["step"] == "first"


def test_an_identical_proposal_says_so_and_retries_the_failed_step(api, models):
    models.script("strong", verdict("revise", FIRST, SURPRISING, LAST, **ANSWER), verdict("finish"))
    run = stopped(api)
    assert run["decisions"][0]["unchanged"] is True
    assert Plan.objects.count() == 1
    assert approve(api, run).step("second")["attempt"] == 2


def test_an_empty_proposal_is_invalid_and_goes_to_a_person(api, models):
    models.always("strong", verdict("revise"))
    run = stopped(api)
    assert run["status"] == "review"
    assert api.decide(run, "approve").code == 422


def test_continue_accepts_a_surprising_output(api, models):
    models.script("strong", verdict("continue"))
    run = approve(api, stopped(api))
    assert run["answer"] == "223"
    assert run.step("second")["status"] == "succeeded"
    assert tool_calls("second") == 1


def test_continue_carries_on_past_a_failure(api, models):
    models.script("strong", verdict("continue"))
    steps = [calc("bad", "1 / 0"), calc("after", needs=["bad"]), calc("other")]
    run = approve(api, run_plan(api, *steps, document={"answer": "Done."}))
    assert run["status"] == "succeeded"
    assert run.statuses() == {"bad": "failed", "after": "skipped", "other": "succeeded"}


def test_finish_skips_the_rest_and_answers(api, models):
    models.script("strong", verdict("finish"))
    models.script("cheap", says("It is 111 [first]."))
    run = approve(api, stopped(api))
    assert run["status"] == "succeeded"
    assert run.step("last")["status"] == "skipped"
    assert "It is 111" in run["answer"]
    assert "Failed: “Second”." in run["answer"]


def test_give_up_fails_the_run_only_once_a_person_agrees(api, models):
    models.script("strong", verdict("give_up", reason="No such data."))
    run = stopped(api)
    assert run["status"] == "review"
    assert approve(api, run)["error"] == {"code": "gave_up", "message": "No such data."}


def test_the_answer_is_shown_with_the_surprise_that_was_accepted(person):
    api = person("eve")
    run = settle(api, api.decide(stopped(api), "continue"))
    for page in ("", "/report"):
        assert (
            "eve accepted a surprise in “Second”"
            in api.browser.get(f"/runs/{run['id']}{page}").text
        )


def test_a_person_can_choose_another_verdict(api, models):
    models.script("strong", verdict("give_up"))
    assert settle(api, api.decide(stopped(api), "continue"))["answer"] == "223"


@pytest.mark.parametrize(
    "replies", [[fails(401)], [says("Hmm.")] * 3, [says({"verdict": "panic"})] * 3]
)
def test_if_the_replanner_fails_a_person_gets_the_plan_to_edit(api, models, replies):
    models.script("strong", *replies)
    run = stopped(api)
    assert "replanner failed" in run["decisions"][0]["note"]
    assert run["proposal"] == run["plan"]
    assert (
        approve(api, api.edit(run, {"steps": [FIRST, MENDED, LAST], **ANSWER}))["answer"] == "2221"
    )


def test_with_no_model_a_person_gets_the_plan_to_edit(api):
    run = stopped(api)
    assert "No planner model" in run["decisions"][0]["note"]
    edited = api.edit(run, {"steps": [FIRST, MENDED, LAST], **ANSWER})
    assert api.decide(run, "approve").code == 409
    assert approve(api, edited)["answer"] == "2221"


def test_the_limit_on_replans(api, models):
    models.always("strong", verdict("revise", SURPRISING, LAST, **ANSWER))
    run = stopped(api)
    for _ in range(3):
        assert run["decisions"][0]["note"] == ""
        run = approve(api, run)
    assert "limit of 3 replans" in run["decisions"][0]["note"]
    assert len(models.requests) == 3


def test_asking_for_another_change_shows_the_replanner_what_was_turned_down(api, models):
    models.script(
        "strong",
        verdict("revise", calc("second", "77777"), LAST),
        verdict("revise", MENDED, LAST, **ANSWER),
    )
    run = settle(api, api.decide(stopped(api), "revise", comment="Approve nothing made up"))
    assert "77777" in models.requests[1].prompt
    assert "Ada: Approve nothing made up" in models.requests[1].prompt
    assert run["status"] == "review"
    assert run["proposal"]["revision"] == 3
    assert tool_calls("second") == 1


def test_rejection_pauses_and_resuming_reopens_the_decision(api, models):
    models.script("strong", verdict("revise", MENDED, LAST, **ANSWER))
    run = settle(api, api.decide(stopped(api), "reject"))
    assert run["status"] == "paused"
    assert run["decisions"] == []
    run = steer(api, run, "resume")
    assert run["status"] == "review"
    assert run["proposal"]["revision"] == 2
    assert len(models.requests) == 1
    assert approve(api, run)["answer"] == "2221"


def test_the_hold_starts_nothing_lets_calls_finish_and_merges_triggers(api, models):
    models.script("strong", verdict("finish"))
    steps = [
        calc("bad", "1 / 0"),
        calc("flying", check="value > 9"),
        calc("queued"),
        agent("claimed"),
    ]
    run = api.decide(api.start(*steps), "approve")
    claimed = claim_next("claimed")
    others = iter([lambda: work_once("bad")])
    with around_tool_calls(before=lambda: next(others, lambda: None)()):
        work_once("flying")
    work()
    assert api.reload(run)["status"] == "running"
    assert models.requests == []
    runner.work_on(claimed)
    run = settle(api, run)
    assert [trigger["step"] for trigger in run["decisions"][0]["triggers"]] == ["bad", "flying"]
    assert len(models.requests) == 1
    assert tool_calls("queued") == 0
    assert not Call.objects.filter(step_run__step_id="claimed").exists()


def test_a_waiting_write_is_withdrawn_and_asks_again_if_it_survives(api, smtp):
    run = run_plan(
        api,
        mail("kept", "A {{ today }}"),
        mail("changed", "B {{ today }}"),
        mail("dropped", "C {{ today }}"),
    )
    held = steer(api, run, "replan", comment="Think again")
    assert [each["kind"] for each in held["decisions"]] == ["replan"]
    assert api.decide(run, "approve").code == 409
    run = approve(
        api,
        api.edit(
            held, {"steps": [mail("kept", "A {{ today }}"), mail("changed", "New {{ today }}")]}
        ),
    )
    assert [each["step"] for each in run["decisions"]] == ["kept", "changed"]
    assert smtp.messages == []
    approve(api, approve(api, run))
    assert [body_of(message).split()[0] for message in smtp.messages] == ["A", "New"]


def test_new_tools_and_writes_are_called_out_and_earlier_writes_are_told(api, models, smtp):
    models.script("strong", verdict("revise", sql("second", "SELECT 1"), mail("again", "More")))
    [decision] = run_plan(api, mail(body="Sent before"), calc("second", "1 / 0", needs=["mail"]))[
        "decisions"
    ]
    assert decision["new_tools"] == ["sql_query"]
    assert decision["new_writes"] == ["again"]
    assert "Sent before" in models.requests[0].prompt.split("Writes already made:")[1]


def test_the_replanner_builds_on_the_persons_own_edit(api, models):
    models.script("strong", verdict("give_up"), verdict("finish"))
    edited = api.edit(stopped(api), {"steps": [FIRST, calc("second", "77777"), LAST]})
    settle(api, api.decide(edited, "revise", comment="And round it"))
    plan, _, turned_down = models.requests[1].prompt.partition("Proposals that were not approved")
    assert "77777" in plan
    assert "77777" not in turned_down


def test_a_verdict_does_not_outlive_a_failed_second_opinion(api, models):
    models.script("strong", verdict("give_up"), fails(401))
    run = settle(api, api.decide(stopped(api), "revise", comment="Try harder"))
    assert run["decisions"][0]["verdict"] == "revise"
    assert run["decisions"][0]["unchanged"] is True


def test_a_new_plan_takes_back_a_finish(api):
    finishing = api.decide(stopped(api), "finish")
    run = api.edit(
        steer(api, finishing, "replan", comment="No, go on"),
        {"steps": [FIRST, MENDED, LAST], **ANSWER},
    )
    assert approve(api, run)["answer"] == "2221"


def test_finish_waits_for_a_step_in_flight(api, smtp):
    run = api.decide(api.start(mail()), "approve")
    claim_next()
    run = api.edit(steer(api, run, "pause"), {"steps": [mail(), calc("more")]})
    assert "in flight" in api.decide(run, "finish")["detail"]
