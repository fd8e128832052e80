"""Removing and replacing a run's files, and adding tools."""

import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from plans.actions import readings
from plans.models import Upload
from plans.records.verification import faults_in
from plans.tables.matching import match_successors
from tests.support.engine import approve, around_tool_calls, run_plan, settle, steer
from tests.support.mail_server import body_of
from tests.support.plans import ask, attaching, calc, mail, sql, write_file

TOTAL = sql("total", "SELECT sum(amount) AS n FROM sept")
ANSWER = {"answer": "{{ total.rows[0].n }}"}
REPORT = mail(body="It is {{ total.rows[0].n }}.")


@pytest.fixture
def kim(person):
    return person("kim")


@pytest.fixture
def sept(kim):
    return kim.upload("sept.csv", "amount\n111\n")["id"]


@pytest.fixture
def october(kim):
    return kim.upload("October export.csv", "amount\n222\n")["id"]


def replace(who, run, old, new):
    return who.send("PUT", f"/runs/{run['id']}/files/{old}", json.dumps({"file": new}))


def remove(who, run, file):
    return who.send("DELETE", f"/runs/{run['id']}/files/{file}")


def page_of(who, run):
    return " ".join(who.browser.get(f"/runs/{run['id']}").text.split())


def test_a_file_of_any_name_takes_over_the_tables(kim, sept, october):
    run = replace(kim, kim.start(TOTAL, files=[sept], document=ANSWER), sept, october)
    assert run["files"] == [october]
    assert "sept.csv" not in page_of(kim, run).partition("<aside")[0]
    assert approve(kim, run)["answer"] == "222"
    export = kim.get(f"/runs/{run['id']}/export")
    assert [each["name"] for each in export["files"]] == ["sept.csv", "October export.csv"]
    assert faults_in(export) == []
    assert "sept.csv (taken off the run)" in kim.browser.get(f"/runs/{run['id']}/report").text


def test_an_approval_never_covers_files_that_it_did_not_show(kim, sept, october):
    seen = kim.start(TOTAL, files=[sept])
    replaced = replace(kim, seen, sept, october)
    assert kim.decide(seen, "approve").code == 409
    remove(kim, seen, october)
    assert kim.decide(replaced, "approve").code == 409
    assert remove(kim, seen, october).code == 409


def test_removing_a_file_does_not_hand_its_names_to_another(kim, sept):
    second = kim.upload("sept.csv", "amount\n5\n")["id"]
    run = remove(kim, kim.start(TOTAL, files=[sept, second]), sept)
    assert "no table" in run.errors()[0]["message"]
    run = kim.edit(run, {"steps": [sql("total", "SELECT amount AS n FROM sept_2")], **ANSWER})
    assert approve(kim, run)["answer"] == "5"
    assert approve(kim, kim.post(f"/runs/{run['id']}/fork"))["answer"] == "5"


def test_a_file_added_after_a_removal_fills_the_gap_only_if_it_fits(kim, sept, october):
    run = remove(kim, kim.start(TOTAL, files=[sept], document=ANSWER), sept)
    other = kim.upload("people.csv", "name\nAl\n")["id"]
    assert kim.post(f"/runs/{run['id']}/files", files=[other]).errors()
    run = kim.post(f"/runs/{run['id']}/files", files=[october])
    assert approve(kim, run)["answer"] == "222"


def test_a_file_can_be_put_back(kim, sept, october):
    run = replace(kim, kim.start(TOTAL, files=[sept], document=ANSWER), sept, october)
    assert approve(kim, replace(kim, run, october, sept))["answer"] == "111"
    assert faults_in(kim.get(f"/runs/{run['id']}/export")) == []


def test_a_playbooks_wrong_file_is_replaced(kim, sept, october):
    source = kim.start(TOTAL, files=[sept], document=ANSWER)
    playbook = kim.post("/playbooks", run_id=source["id"], name="Total", replanning=False)
    wrong = kim.upload("wrong.csv", "amount\n9\n")["id"]
    run = replace(kim, kim.post(f"/playbooks/{playbook['id']}/runs", files=[wrong]), wrong, october)
    assert approve(kim, run)["answer"] == "222"


def test_a_fork_reuses_only_what_owes_nothing_to_the_old_file(kim, sept, october):
    run = run_plan(kim, TOTAL, calc("other"), calc("last"), files=[sept], document=ANSWER)
    fork = kim.post(f"/runs/{run['id']}/fork", from_step="last")
    fork = approve(kim, replace(kim, fork, sept, october))
    assert fork["answer"] == "222"
    assert fork.step("other")["reused"]


@pytest.mark.parametrize("is_paused", [False, True])
def test_finished_steps_run_again_on_the_new_file(kim, sept, october, smtp, is_paused):
    run = run_plan(kim, TOTAL, calc("other"), REPORT, files=[sept])
    if is_paused:
        steer(kim, run, "pause")
    held = replace(kim, run, sept, october)
    assert kim.decide(run, "approve").code == 409
    assert "will run again: Total." in page_of(kim, held)
    run = approve(kim, approve(kim, held))
    assert [body_of(each) for each in smtp.messages] == ["It is 222."]
    assert run.step("other")["attempt"] == 1
    assert faults_in(kim.get(f"/runs/{run['id']}/export")) == []


def test_a_loops_items_are_not_taken_over_from_the_old_file(kim, sept, october):
    loop = TOTAL | {"for_each": "[1]"}
    run = run_plan(kim, loop, ask(needs=["total"]), files=[sept])
    run = approve(kim, replace(kim, run, sept, october))
    assert run.step("total")["output"]["items"][0]["output"]["rows"] == [{"n": 222}]


def test_a_read_in_flight_is_dropped(kim, sept, october):
    run = kim.start(TOTAL, files=[sept], document=ANSWER)
    with around_tool_calls(after=lambda: replace(kim, run, sept, october)):
        held = approve(kim, run)
    assert approve(kim, held)["answer"] == "222"


def test_a_write_in_flight_refuses_the_change(kim, sept, october, smtp):
    run, codes = run_plan(kim, TOTAL, REPORT, files=[sept]), []
    with around_tool_calls(before=lambda: codes.append(replace(kim, run, sept, october).code)):
        run = approve(kim, run)
    assert codes == [409]
    assert run["files"] == [sept]


def test_what_was_sent_is_not_sent_again(kim, sept, october, smtp):
    run = approve(kim, run_plan(kim, TOTAL, REPORT, ask(needs=["mail"]), files=[sept]))
    run = replace(kim, run, sept, october)
    assert "stay as they are: Mail." in page_of(kim, run)
    run = approve(kim, run)
    kim.decide(run, "answer", text="Go on")
    assert settle(kim, run)["status"] == "succeeded"
    assert len(smtp.messages) == 1


def test_a_preview_of_the_old_file_is_no_longer_shown(kim, sept, october):
    run = settle(kim, kim.start(TOTAL, files=[sept]))
    assert 'class="preview' in page_of(kim, run)
    replace(kim, run, sept, october)
    assert 'class="preview' not in page_of(kim, run)
    assert settle(kim, run)["preview"]["steps"][0]["output"]["rows"] == [{"n": 222}]


def test_a_corrected_reading_reaches_the_run_and_run_again(kim):
    file = kim.upload("paid.csv", "day\n03/04/2026\n")["id"]
    options = {"files": [file], "document": {"answer": "{{ q.rows[0].m }}"}}
    step = sql("q", "SELECT month(day) AS m FROM paid")
    finished, waiting = run_plan(kim, step, **options), kim.start(step, **options)
    order = "month first" if finished["answer"] == "4" else "day first"
    new = readings.read_again(kim.user, file, {"date_order": order})
    assert waiting["id"] in kim.browser.get(new.get_absolute_url()).text
    for run in (waiting, kim.post(f"/runs/{finished['id']}/fork")):
        assert "Use the corrected reading" in page_of(kim, run)
        kim.browser.post(f"/runs/{run['id']}/files/replace", {"old": file, "earlier": new.pk})
        assert "Use the corrected reading" not in page_of(kim, run)
        assert {approve(kim, kim.reload(run))["answer"], finished["answer"]} == {"3", "4"}


def test_an_attachment_is_corrected_at_the_mails_decision(kim, smtp):
    run = run_plan(kim, write_file("list.txt", text="Wrong"), attaching("list.txt"))
    assert "Replace list.txt" in page_of(kim, run)
    posted = {"old": "list.txt", "file": SimpleUploadedFile("list fixed.txt", b"Right")}
    following = kim.browser.post(f"/runs/{run['id']}/files/replace", posted).text
    assert "It goes by the name list.txt" in following
    assert "failed step" not in following
    run = approve(kim, kim.reload(run))
    assert smtp.messages == []
    approve(kim, run)
    [part] = smtp.messages[0].iter_attachments()
    assert part.get_filename() == "list.txt"
    assert part.get_content() == "Right"


@pytest.mark.parametrize("loop", [{}, {"for_each": "[1]"}])
def test_a_mail_approved_with_the_old_attachment_asks_again(kim, smtp, loop):
    old, new = (kim.upload(name, name)["id"] for name in ("a.txt", "b.txt"))
    run = run_plan(kim, attaching("a.txt", confirm=True) | loop, files=[old])
    kim.decide(run, "approve")
    run = approve(kim, replace(kim, run, old, new))
    assert run["decisions"][0]["kind"] == "call"
    assert smtp.messages == []


def test_a_file_taken_off_before_the_start_is_not_evidence(kim, person, sept):
    bob, run = person("bob"), kim.start(calc("a"), files=[sept])
    kim.post(f"/runs/{run['id']}/shares", username="bob", access="view")
    approve(kim, remove(kim, run, sept))
    assert bob.browser.get(f"/files/{sept}/download").status_code == 404
    kim.browser.post(f"/files/{sept}/delete")
    assert Upload.objects.get().deleted_at
    assert faults_in(kim.get(f"/runs/{run['id']}/export")) == []


def test_sheets_with_the_same_columns_follow_their_names():
    def sheets(*names):
        return {name: {"name": name, "columns": [{"name": "n"}]} for name in names}

    old, new = sheets("sept_north", "sept_south"), sheets("oct_south", "oct_north")
    matched = match_successors({name: name for name in old}, list(old.values()), new)
    assert matched == {"sept_north": "oct_north", "sept_south": "oct_south"}


def test_mail_that_is_set_up_after_planning_can_be_added(kim, smtp, settings):
    settings.EMAIL_URL = ""
    run = kim.start(mail())
    assert kim.post(f"/runs/{run['id']}/tools", tools=["send_email"]).code == 422
    settings.EMAIL_URL = smtp.url
    assert 'value="send_email">Add the tool' in page_of(kim, run)
    kim.browser.post(f"/runs/{run['id']}/tools", {"tool": "send_email"})
    assert kim.reload(run).errors() == []
    approve(kim, kim.reload(run))
    assert len(smtp.messages) == 1


def test_a_tool_added_under_way_needs_an_approved_revision_and_reaches_forks(kim, smtp):
    run = steer(kim, run_plan(kim, ask(), tools=["calculator"]), "pause")
    run = kim.post(f"/runs/{run['id']}/tools", tools=["send_email"])
    run = kim.edit(run, {"steps": [mail()]})
    assert run["decisions"][0]["new_tools"] == ["send_email"]
    assert approve(kim, run)["status"] == "succeeded"
    assert kim.post(f"/runs/{run['id']}/fork")["tools"] == ["calculator", "send_email"]


def test_a_worker_that_goes_straight_on_reads_the_new_file(kim, sept, october):
    run = kim.start(calc("first"), TOTAL | {"needs": ["first"]}, files=[sept], document=ANSWER)
    kim.decide(run, "approve")

    def swap_once():
        if kim.reload(run).step("first")["status"] == "running":
            assert replace(kim, run, sept, october).code == 200
            assert kim.decide(kim.reload(run), "approve").code == 200

    with around_tool_calls(before=swap_once):
        assert settle(kim, run)["answer"] == "222"
