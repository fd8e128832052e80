import pytest

from plans.engine.jobs import runner
from plans.models import Job, StepRun
from plans.tools.custom import ToolError
from tests.support.engine import (
    approve,
    around_tool_calls,
    claim_next,
    crash,
    expire_leases,
    run_plan,
    settle,
    steer,
    verdict,
    work_once,
)
from tests.support.model_server import calls, says
from tests.support.plans import agent, calc, mail, pay, sql, tool

PEOPLE = "[" + ", ".join(f"'p{n}@example.com'" for n in range(40)) + "]"


def divide(items, **fields):
    return calc("each", "12 / n", {"n": "{{ item }}"}, for_each=items, **fields)


def reminders(items=PEOPLE, body="Dear {{ item }}", **fields):
    return mail(to=["{{ item }}"], body=body, for_each=items, **fields)


def values(run, step_id="each"):
    return [each["output"]["value"] for each in run.step(step_id)["output"]["items"]]


def test_results_are_in_order_whichever_finishes_first(api, sales):
    rows = sql("rows", "SELECT DISTINCT units FROM sales WHERE units < 10 ORDER BY 1")
    double = calc("each", "n * 2", {"n": "{{ item.units }}"}, for_each="rows.rows")
    total = calc("total", "n", {"n": "{{ sum([x.output.value for x in each.items]) }}"})
    run = api.start(rows, double, total, files=[sales])
    api.decide(run, "approve")
    work_once("rows")
    work_once("each")
    for lease in reversed([claim_next() for _ in range(3)]):
        runner.work_on(lease)
    run = settle(api, run)
    assert run.step("each")["output"]["items"][0] == {"item": {"units": 1}, "output": {"value": 2}}
    assert values(run) == [2, 6, 18]
    assert run.step("total")["output"]["value"] == 26
    assert run.step("each")["items"] == {"succeeded": 3}


def test_items_keep_within_the_parallel_limit(api, settings):
    settings.PLANROOM_MAX_PARALLEL_STEPS = 3
    api.decide(api.start(divide("[1, 2, 3, 4, 6]")), "approve")
    work_once()
    assert Job.objects.active().count() == 3
    work_once()
    assert Job.objects.active().count() == 3


def test_items_that_wait_for_a_person_do_not_hold_back_the_later_ones(api, models, smtp, settings):
    settings.PLANROOM_MAX_PARALLEL_STEPS = 2
    models.always("cheap", calls("send_email", to="ops@example.com", subject="Hi", body="Hi."))
    each = agent("each", "Greet {{ item }}.", for_each="[1, 2, 3, 4, 5]", tools=["send_email"])
    assert run_plan(api, each).step("each")["items"] == {"waiting": 5}


def test_an_empty_list_succeeds_and_a_long_one_names_the_limit(api, settings):
    assert values(run_plan(api, divide("[]"))) == []
    settings.PLANROOM_MAX_ITEMS = 2
    assert (
        "3 items; the limit is 2"
        in run_plan(api, calc("list", "[1, 2, 3]"), divide("list.value")).step("each")["error"][
            "message"
        ]
    )
    assert "must be a list" in run_plan(api, divide("1 + 1")).step("each")["error"]["message"]


def test_under_continue_a_failed_item_is_listed_and_named_in_the_answer(api):
    run = run_plan(
        api,
        divide("[1, 0, 12, 4]", on_failure="continue", check="value > 1"),
        document={"answer": "Done."},
    )
    failed = run.step("each")["output"]["failed"]
    assert values(run) == [12, 3]
    assert [(each["item"], each["error"]["code"]) for each in failed] == [
        (0, "calculation_error"),
        (12, "check_failed"),
    ]
    assert "- Failed: “Each” for 0. " in run["answer"]
    assert "- Failed: “Each” for 12. " in run["answer"]


def test_under_stop_a_failed_item_ends_the_run(api):
    run = run_plan(api, divide("[0, 1]", on_failure="stop"))
    assert run["status"] == "failed"
    assert run.step("each")["status"] == "failed"


def test_a_replan_keeps_finished_items_whose_input_is_unchanged(api, models, team_tools):
    def look(items):
        return tool("each", "look_up", {"key": "{{ item }}"}, for_each=items, check="value != 'B'")

    models.script("strong", verdict("revise", look("['c', 'd', 'a', 'a']"), answer="Done."))
    run = run_plan(api, look("['a', 'b', 'c']"))
    assert run["status"] == "review"
    assert run.step("each")["status"] == "failed"
    assert "1 of 3 items succeeded" in models.requests[0].prompt
    assert values(approve(api, run)) == ["C", "D", "A", "A"]
    assert team_tools.lookups == ["a", "b", "c", "d", "a"]


@pytest.mark.parametrize(("action", "results"), [("keep", ["A", "B"]), ("continue", ["B"])])
def test_a_failed_item_is_tried_again_or_gone_past(api, team_tools, action, results):
    def refuse():
        raise ToolError("Not now.")

    team_tools.during.append(refuse)
    run = run_plan(api, tool("each", "look_up", {"key": "{{ item }}"}, for_each="['a', 'b']"))
    api.decide(run, action)
    assert values(settle(api, run)) == results


def test_an_agent_sees_its_own_item_and_not_the_list(api, models):
    models.always(
        "cheap",
        lambda request: says(
            request.prompt.count("Oslo") * "O" + request.prompt.count("Rome") * "R"
        ),
    )
    cities = calc("cities", "['Oslo', 'Rome']")
    run = run_plan(
        api, cities, agent("each", "Describe {{ item }} briefly.", for_each="cities.value")
    )
    assert [each["output"]["text"] for each in run.step("each")["output"]["items"]] == ["O", "R"]


@pytest.mark.slow
def test_forty_emails_are_one_decision_and_some_can_be_left_out(api, smtp):
    run = run_plan(api, reminders())
    [decision] = run["decisions"]
    assert decision["items"][39]["arguments"]["body"] == "Dear p39@example.com"
    assert not smtp.messages
    assert api.decide(run, "approve", skip_items=[40]).code == 422
    assert api.decide(run, "approve", arguments={}).code == 422
    run = approve(api, run, skip_items=[0, 7])
    assert sorted(smtp.envelopes) == sorted([f"p{n}@example.com"] for n in range(1, 40) if n != 7)
    assert [each["item"] for each in run.step("mail")["output"]["skipped"]] == [
        "p0@example.com",
        "p7@example.com",
    ]


def test_even_literal_writes_ask_and_a_rejection_skips_the_step(api, smtp):
    run = run_plan(api, mail(for_each="[1, 2]"), calc("after", needs=["mail"]))
    api.decide(run, "reject")
    assert settle(api, run).statuses() == {"mail": "skipped", "after": "skipped"}
    assert smtp.messages == []


def test_one_bad_address_stops_everything_before_anything_is_sent(api, smtp):
    run = run_plan(api, reminders("['a@example.com', 'nonsense']", confirm=False))
    assert run["decisions"][0]["kind"] == "replan"
    assert smtp.messages == []
    assert "Item 2" in run.step("mail")["error"]["message"]


@pytest.mark.slow
def test_after_a_crash_only_the_item_in_flight_is_in_doubt(api, smtp):
    run = run_plan(api, reminders())
    api.decide(run, "approve")
    for _ in range(21):
        work_once()
    with around_tool_calls(after=crash):
        work_once()
    expire_leases()
    run = settle(api, run)
    assert [(each["kind"], each["index"]) for each in run["decisions"]] == [("outcome", 20)]
    api.decide(run, "done")
    assert settle(api, run)["status"] == "succeeded"
    assert len(smtp.envelopes) == len(set(map(tuple, smtp.envelopes))) == 40


@pytest.mark.slow
def test_three_failed_sends_in_a_row_hold_the_rest(api, smtp):
    smtp.refuse = {f"p{n}@example.com" for n in (1, 2, 4, 5, 6)}
    run = approve(api, run_plan(api, reminders(on_failure="continue")))
    assert len(smtp.messages) == 2
    assert run.step("mail")["error"]["code"] == "writes_failing"
    smtp.refuse = set()
    run = approve(api, run)
    assert [each["index"] for each in run["decisions"][0]["items"]] == [1, 2, *range(4, 40)]
    assert approve(api, run)["status"] == "succeeded"
    assert len(smtp.messages) == 40


def test_a_reworded_mail_to_the_same_person_is_marked_as_a_repeat(api, smtp):
    both = "['a@example.com', 'b@example.com']"
    smtp.refuse = {"b@example.com"}
    run = approve(api, run_plan(api, reminders(both)))
    reworded = reminders("[{'to': x} for x in " + both + "]", "Hello again", confirm=False)
    reworded["arguments"]["to"] = ["{{ item.to }}"]
    run = approve(api, api.edit(run, {"steps": [reworded]}))
    assert [each["repeat"] for each in run["decisions"][0]["items"]] == [True, False]
    assert len(smtp.messages) == 1


def test_the_same_item_twice_is_a_repeat_even_when_asking_is_waived(api, team_tools):
    run = run_plan(api, pay(payee="{{ item }}", for_each="['Acme', 'Acme']", confirm=False))
    assert len(team_tools.payments) == 1
    assert run["decisions"][0]["repeat"] is True


def test_a_bulk_decision_is_withdrawn_by_a_replan_and_asked_again(api, smtp):
    first = run_plan(api, reminders())
    run = steer(api, first, "replan", comment="Wait")
    assert api.decide(first, "approve").code == 409
    assert len(approve(api, run)["decisions"][0]["items"]) == 40


def test_finishing_early_or_cancelling_sends_no_more(api, smtp):
    for end in (
        lambda run: api.decide(steer(api, run, "replan", comment="Stop"), "finish"),
        lambda run: steer(api, run, "cancel"),
    ):
        smtp.messages.clear()
        run = run_plan(api, reminders())
        api.decide(run, "approve")
        work_once(), work_once()
        end(run)
        assert settle(api, run)["finished_at"]
        assert len(smtp.messages) == 1
    assert not StepRun.objects.filter(status__in=StepRun.UNFINISHED)


def test_each_item_can_attach_the_file_made_for_it(api, smtp):
    made = tool(
        "made",
        "write_file",
        {"name": "{{ item }}.txt", "text": "For {{ item }}"},
        for_each="['a', 'b']",
    )
    send = mail(to=["{{ item.item }}@example.com"], for_each="made.items")
    send["arguments"]["attachments"] = ["{{ item.output.name }}"]
    approve(api, run_plan(api, made, send))
    assert [next(m.iter_attachments()).get_content() for m in smtp.messages] == ["For a", "For b"]


def test_sending_none_after_a_hold_sends_none(api, smtp):
    smtp.data_reply = "550 No"
    run = approve(api, run_plan(api, reminders(on_failure="continue")))
    smtp.data_reply = "250 OK"
    api.decide(approve(api, run), "reject")
    assert settle(api, run)["status"] == "succeeded"
    assert smtp.messages == []


def test_a_loop_lists_its_items_again_when_a_step_before_it_is_mended(api, smtp):
    loop = reminders("default(a.value, b.value)", join="any")
    steps = [calc("a", "1 / 0", on_failure="continue"), calc("b", "['old@example.com']"), loop]
    run = steer(api, run_plan(api, *steps), "pause")
    steps[0] = calc("a", "['new@example.com']")
    run = approve(api, api.edit(run, {"steps": steps}))
    assert [each["key"] for each in run["decisions"][0]["items"]] == ["new@example.com"]


def test_whoever_was_left_out_is_marked_when_the_text_changes(api, smtp):
    both, smtp.refuse = "['a@example.com', 'b@example.com']", {"b@example.com"}
    run = approve(api, run_plan(api, reminders(both)), skip_items=[0])
    run = approve(api, api.edit(run, {"steps": [reminders(both, "Reworded")]}))
    assert [each["left_out_before"] for each in run["decisions"][0]["items"]] == [True, False]


def test_a_kept_item_must_pass_a_new_check(api):
    run = run_plan(api, divide("[1, 0]"))
    run = approve(api, api.edit(run, {"steps": [divide("[1, 6]", check="value < 3")]}))
    assert run.step("each")["error"]["code"] == "check_failed"
