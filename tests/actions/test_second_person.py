import pytest
from django.urls import reverse

from plans.models import Decision, Policy, User
from tests.support.engine import approve, run_plan, settle
from tests.support.forms import HtmlForm
from tests.support.mail_server import body_of
from tests.support.model_server import says
from tests.support.notices import send_all, send_due
from tests.support.plans import calc, mail, subplan

COMPUTED = mail(body="{{ today }}")


@pytest.fixture
def team(api, person, smtp):
    Policy.objects.create(second_person=True)
    bob, eve = person("bob"), person("eve")

    def shared(*steps, **body):
        run = api.start(*steps, **body)
        for username in ("bob", "eve"):
            api.post(f"/runs/{run['id']}/shares", username=username, access="review")
        return settle(api, run)

    return shared, bob, eve


def test_a_plan_that_only_reads_needs_nobody_else(api, team):
    assert run_plan(api, calc("a"))["status"] == "succeeded"


def test_neither_its_owner_nor_an_editor_can_approve_a_plan_that_writes(api, team, smtp):
    shared, bob, eve = team
    run = bob.edit(shared(mail()), {"steps": [mail(body="Better.")]})
    assert [who.decide(run, "approve").code for who in (api, bob)] == [403, 403]
    assert approve(eve, run)["status"] == "succeeded"
    assert len(smtp.messages) == 1


def test_asking_the_planner_for_a_change_counts_as_editing(api, team, models):
    shared, bob, eve = team
    models.always("strong", says({"steps": [mail()]}))
    bob.decide(run := shared(), "revise", comment="Mail it")
    assert [who.decide(settle(api, run), "approve").code for who in (api, bob, eve)] == [
        403,
        403,
        200,
    ]


def test_an_edited_call_goes_to_somebody_else(api, team, smtp):
    shared, bob, eve = team
    run = approve(bob, shared(COMPUTED))
    assert api.decide(run, "approve").code == 403
    run = approve(bob, run, arguments={**COMPUTED["arguments"], "body": "Bob's words"})
    assert run["decisions"][0]["arguments"]["body"] == "Bob's words"
    assert smtp.messages == []
    assert bob.decide(run, "approve").code == 403
    approve(eve, run)
    assert body_of(smtp.messages[0]) == "Bob's words"


def test_there_is_no_way_round_by_a_replan_a_retry_or_a_sub_plan(api, team, smtp, models):
    shared, bob, _ = team
    run = approve(bob, shared(calc("a", check="false"), mail(needs=["a"])))
    assert [
        api.decide(run, action).code for action in ("approve", "keep", "continue", "finish")
    ] == [403, 403, 403, 200]
    smtp.hang_up_after_accepting = True
    assert api.decide(approve(bob, shared(mail())), "retry").code == 403
    models.script("strong", says({"steps": [mail()]}))
    assert api.decide(approve(bob, shared(subplan(tools=["send_email"]))), "approve").code == 403


def test_reviewers_who_want_it_get_one_email_whose_link_only_opens_the_page(
    api, team, smtp, settings
):
    shared, bob, _ = team
    User.objects.filter(username="bob").update(wants_mail=True)
    run = shared(mail())
    send_due()
    assert smtp.messages == []
    settings.PLANROOM_NOTIFY_SECONDS = 0
    send_due(), send_due()
    assert smtp.envelopes == [["bob@example.com"]]
    [link] = [word for word in body_of(smtp.messages[0]).split() if word.startswith("http")]
    assert link.endswith(f"/runs/{run['id']}")
    assert bob.browser.get(link.removeprefix(settings.SITE_ADDRESS)).status_code == 200
    assert Decision.objects.get().status == "open"


def test_a_notice_that_the_mail_server_puts_off_is_sent_later(api, person, smtp, settings):
    settings.PLANROOM_NOTIFY_SECONDS = 0
    person("bob", wants_mail=True)
    api.post(f"/runs/{api.start(mail())['id']}/shares", username="bob", access="review")
    smtp.script["text"] = ["451 Try later"]
    for _ in range(3):
        send_all()
    assert smtp.envelopes == [["bob@example.com"]]


def test_a_reviewer_who_is_added_later_is_still_told(api, person, smtp, settings):
    settings.PLANROOM_NOTIFY_SECONDS = 0
    person("bob", wants_mail=True)
    run = api.start(mail(), goal="Pay account 123")
    send_due()
    api.post(f"/runs/{run['id']}/shares", username="bob", access="review")
    send_due()
    assert smtp.envelopes == [["bob@example.com"]]
    assert "account 123" not in smtp.messages[0].as_string()


def test_the_ledger_names_whoever_had_a_write_made_again(api, team, smtp):
    shared, bob, eve = team
    smtp.hang_up_after_accepting = True
    run = approve(bob, shared(mail()))
    smtp.hang_up_after_accepting = False
    eve.decide(run, "retry")
    settle(api, run)
    assert [each["approved_by"] for each in api.get("/writes")["items"]] == ["eve", "bob"]


@pytest.fixture
def pair(person, smtp):
    """Kim's run, which only Bob reviews."""
    Policy.objects.create(second_person=True)
    kim, bob = person("kim"), person("bob")

    def start(*steps, **body):
        run = kim.start(*steps, **body)
        kim.post(f"/runs/{run['id']}/shares", username="bob", access="review")
        return run

    return start, kim, bob


def test_in_a_team_of_two_the_other_approves_a_mended_plan(pair, smtp):
    start, kim, bob = pair
    run = bob.edit(start(mail(body="Helo.")), {"steps": [mail(body="Hello.")]})
    refusal = bob.decide(run, "approve")
    assert refusal.code == 403
    assert "kim can approve it" in refusal["detail"]
    approve(kim, run)
    assert body_of(smtp.messages[0]) == "Hello."


def test_in_a_team_of_two_each_edit_of_a_call_passes_it_to_the_other(pair, smtp):
    start, kim, bob = pair
    run = approve(bob, start(COMPUTED))
    for editor, body in ((bob, "One"), (kim, "Two"), (bob, "Three")):
        run = approve(editor, run, arguments={**COMPUTED["arguments"], "body": body})
        assert editor.decide(run, "approve").code == 403
    assert smtp.messages == []
    approve(kim, run)
    assert body_of(smtp.messages[0]) == "Three"


def test_an_edited_call_keeps_its_words_and_its_author_through_a_change_of_file(pair, smtp):
    start, kim, bob = pair
    run = approve(bob, start(COMPUTED))
    approve(bob, run, arguments={**COMPUTED["arguments"], "body": "Bob's"})
    run = approve(bob, kim.post(f"/runs/{run['id']}/files", files=[kim.upload("a.txt", "A")["id"]]))
    assert run["decisions"][0]["arguments"]["body"] == "Bob's"
    assert bob.decide(run, "approve").code == 403


@pytest.mark.parametrize("asks", [True, False])
def test_turning_asking_first_on_or_off_is_not_writing(pair, asks):
    start, kim, bob = pair
    run = bob.edit(start(mail()), {"steps": [mail(confirm=asks)]})
    assert kim.decide(run, "approve").code == 403
    assert bob.decide(run, "approve").code == 200


@pytest.mark.parametrize("undoer", [0, 1])
def test_an_edit_that_is_undone_does_not_count(pair, undoer):
    start, kim, bob = pair
    run = bob.edit(start(mail()), {"steps": [mail(body="Other.")]})
    run = (kim, bob)[undoer].edit(run, {"steps": [mail()]})
    assert kim.decide(run, "approve").code == 403
    assert bob.decide(run, "approve").code == 200


def test_an_owner_cannot_go_back_to_a_version_that_the_other_did_not_put_forward(pair):
    start, kim, bob = pair
    run = kim.edit(start(mail(body="Bad.")), {"steps": [mail()]})
    run = bob.post(f"/runs/{run['id']}/files", files=[bob.upload("a.txt", "A")["id"]])
    run = kim.edit(run, {"steps": [mail(body="Bad.")]})
    assert kim.decide(run, "approve").code == 403


def test_the_editors_say_beforehand_what_an_edit_means(pair, smtp):
    start, _, bob = pair
    run = start(COMPUTED)
    assert (
        "you cannot approve"
        in bob.browser.get(reverse("edit-step", args=[run["id"], 0]), {"base": 1}).text
    )
    decision = approve(bob, run)["decisions"][0]["id"]
    editor = bob.browser.get(f"/decisions/{decision}/edit")
    assert "you cannot approve" in editor.text
    assert "Approve this version" not in editor.text
    assert "Nothing is changed" in HtmlForm(editor).submit(bob.browser).text
    assert Decision.objects.get(pk=decision).status == "open"
