"""What the review page shows of a preview, and what its button approves."""

import re
from html import unescape

import pytest
from django.utils.html import strip_tags

from plans.models import Policy, Run
from plans.web.run.updates import render_run
from tests.support.engine import approve, in_full, previewed, settle, work_once
from tests.support.labelling import enrich, labeller
from tests.support.model_server import says
from tests.support.plans import agent, ask, attaching, calc, formatted, mail, sql, tool, write_file

DONE = {"answer": "Done."}


def people(number=3):
    columns = "'p' || range || '@example.com' AS email, 'Name ' || range AS name"
    return sql("people", f"SELECT {columns}, 1000 + range AS owed FROM range({number})")


def reminders(body="You owe {{ item.owed }}."):
    return mail("remind", body, ["{{ item.email }}"], for_each="people.rows")


def html_of(page, run, element_id, end="section"):
    html = page.get(f"/runs/{run['id']}").text
    return re.search(rf'<\w+ id="{element_id}".*?</{end}>', html, re.DOTALL)[0]


def text_of(page, run, element_id, end="section"):
    return " ".join(unescape(strip_tags(html_of(page, run, element_id, end))).split())


def press_approve(page, run, *ticked):
    form = {"action": "approve", "preview": run["preview"]["id"], "write": ticked}
    return page.post(f"/decisions/{run['decisions'][0]['id']}", form)


def test_each_write_is_listed_with_its_final_text_and_its_row(api, page, smtp):
    run = previewed(api, people(), reminders(), mail("summary", "<b>{{ len(people.rows) }}</b>"))
    changes = text_of(page, run, "changes")
    assert "Sends 4 emails" in changes
    assert "p1@example.com You owe 1001. email p1@example.comname Name 1owed 1001" in changes
    assert "<b>3</b>" in changes
    assert "Approve and send 4 emails" in text_of(page, run, "approval")
    assert "asks first" not in text_of(page, run, "approval")


def test_only_what_is_ticked_goes_and_the_records_say_so(api, page, smtp):
    run = previewed(api, people(), reminders(), document=DONE)
    assert press_approve(page, run, "remind:0", "remind:2").status_code == 200
    assert settle(api, run)["status"] == "succeeded"
    assert sorted(each["To"] for each in smtp.messages) == ["p0@example.com", "p2@example.com"]
    assert "Taken over from the preview" in text_of(page, run, "step-people", "article")
    report = page.get(f"/runs/{run['id']}/report").text
    assert f"with the preview {run['preview']['id']}, and 2 of its 3 changes" in report
    trace = page.get(f"/runs/{run['id']}/trace/decisions/{run['decisions'][0]['id']}").text
    assert "2 of 3 were ticked" in trace


def test_ticks_of_a_preview_that_was_replaced_approve_nothing(api, page, smtp, models):
    models.script("cheap", says("Hello."))
    old = previewed(api, people(), reminders(), agent("words"))
    in_full(api, old)
    assert press_approve(page, old, "remind:0").status_code == 409
    assert settle(api, old)["status"] == "review"


def test_a_preview_that_is_running_is_not_offered_for_approval(api, page, smtp):
    run = api.start(people(), reminders())
    assert 'name="preview"' not in html_of(page, run, "approval")
    assert "Working out the changes" in text_of(page, run, "approval")
    assert 'name="write"' not in html_of(page, run, "changes")


def test_a_stale_preview_is_marked_and_can_be_made_again(api, ada, page, smtp):
    run = previewed(api, mail(body="{{ me.name }}"), document=DONE)
    ada.name = "Ada King"
    ada.save()
    assert 'name="preview"' not in html_of(page, run, "approval")
    assert "Preview again" in text_of(page, run, "changes")
    assert "Stale" in text_of(page, run, "draft-answer")
    page.post(f"/runs/{run['id']}/preview")
    assert "Ada King" in text_of(page, settle(api, run), "changes")


def test_a_steps_event_redraws_its_card_and_the_end_redraws_all(api, ada, smtp):
    run = api.start(people(), reminders())
    work_once()
    seen = Run.objects.get().progress()
    work_once()
    update, seen = render_run(ada, run["id"], after=seen)
    assert "Name 2" in update
    assert 'id="step-remind"' not in update
    settle(api, run)
    assert "Sends 3 emails" in render_run(ada, run["id"], after=seen)[0]


def test_somebody_who_cannot_approve_is_not_offered_ticks(api, page, smtp):
    Policy.objects.create(second_person=True)
    run = previewed(api, people(), reminders())
    ticks = re.findall(r"<input[^>]*name=\"write\"[^>]*>", html_of(page, run, "changes"))
    assert ["disabled" in each for each in ticks] == [True] * 3
    assert press_approve(page, run, "remind:0").status_code == 403


def test_repeats_start_unticked(api, page, smtp):
    press_approve(page, first := previewed(api, people(), reminders()), "remind:0")
    settle(api, first)
    again = previewed(api, people(), reminders())
    assert "Sends 2 emails" in text_of(page, again, "changes")
    assert text_of(page, again, "changes").count("Repeats") == 1


def test_it_says_what_is_not_known_and_what_will_not_happen(api, page, smtp):
    steps = ask(), mail("asked", "{{ ask.text }}"), mail("never", when="1 > 2")
    changes = text_of(page, previewed(api, *steps), "changes")
    assert "Not yet known" in changes
    assert "It depends on “Ask”. You will be asked first." in changes
    assert "will change nothing. Its condition is not met. It runs only if 1 > 2." in changes


def test_an_attachment_can_be_opened_before_approval(api, page, smtp):
    run = previewed(api, write_file("a.txt", text="Figures"), attaching("a.txt"))
    url = re.search(r'href="([^"]+/a\.txt)"', html_of(page, run, "changes"))[1]
    assert b"".join(page.get(url).streaming_content) == b"Figures"


def test_a_formatted_mail_is_seen_as_it_will_go_with_what_is_unchecked(api, page, smtp, models):
    models.script("cheap", says("Sales rose 17%."))
    each = formatted("Dear **{{ item.name }}**. {{ words.text }}", for_each="people.rows")
    run = in_full(api, previewed(api, people(), agent("words"), each))
    assert "Unchecked: 17." in text_of(page, run, "changes")
    url = re.search(r'href="([^"]+/mail\?item=2)"', html_of(page, run, "changes"))[1]
    assert re.search(r"<strong[^>]*>Name 2</strong>", page.get(url).text)


def test_a_chart_shows_on_its_step_and_in_the_draft_answer(api, page):
    chart = {"name": "a.png", "type": "bar", "rows": "{{ people.rows }}", "x": "name", "y": "owed"}
    steps = people(), tool("plot", "chart", chart)
    run = previewed(api, *steps, document={"answer": "![Debts](a.png)"})
    url = re.search(r'<img src="(.*?)"', html_of(page, run, "step-plot", "article"))[1]
    assert url in html_of(page, run, "draft-answer")
    assert page.get(url).status_code == 200


def test_an_error_can_be_sent_back_for_repair(api, page, models):
    run = previewed(api, calc("share", "1 / 0"), calc("sure", check="value > 5"))
    assert "Its check is false." in text_of(page, run, "step-sure", "article")
    comment = re.search(
        r'name="comment" value="(.*?)"', html_of(page, run, "step-share", "article")
    )
    models.script("strong", says({"steps": [calc("share")]}))
    form = {"action": "revise", "comment": unescape(comment[1])}
    page.post(f"/decisions/{run['decisions'][0]['id']}", form)
    work_once()
    assert "Trying the draft on the real data" in page.get(f"/runs/{run['id']}").text
    assert run["preview"]["steps"][0]["error"]["message"] in models.asked("strong")[0].prompt


def test_an_edit_shows_what_it_changed_in_the_effects(api, page, smtp):
    total = sql("sum", "SELECT sum(owed) AS total FROM t", {"tables": {"t": "people"}})
    run = previewed(api, people(2), total, reminders())
    run = settle(api, api.edit(run, {"steps": [people(4), total, reminders("Pay.")]}))
    effects = text_of(page, run, "effects", "div")
    assert "4 rows in place of 2; the total of owed goes from 2,001 to 4,006." in effects
    assert "the total goes from 2,001 to 4,006." in effects
    assert "2 more recipients (p2@example.com, p3@example.com); 2 emails changed." in effects


def test_a_replan_shows_them_against_the_approved_plan(api, page, smtp):
    run = approve(api, previewed(api, people(2), reminders()))
    api.post(f"/runs/{run['id']}/pause")
    run = settle(api, api.edit(api.reload(run), {"steps": [people(2), reminders("Pay.")]}))
    assert "2 emails changed." in text_of(page, run, "effects", "div")
    assert "Approve and send 2 emails" in text_of(page, run, "approval")


def test_nothing_shows_of_a_file_that_was_taken_off(api, page):
    file = api.upload("secret.csv", b"word,n\nzebra,7654\n")["id"]
    run = previewed(api, sql("rows", "SELECT * FROM secret"), files=[file])
    assert "zebra" in page.get(f"/runs/{run['id']}").text
    api.send("DELETE", f"/runs/{run['id']}/files/{file}")
    assert "zebra" not in page.get(f"/runs/{run['id']}").text
    run = settle(api, api.edit(api.reload(run), {"steps": [sql("rows", "SELECT 1 AS n")]}))
    assert "7,654" not in page.get(f"/runs/{run['id']}").text


def test_the_full_previews_button_names_what_it_would_reach(api, page):
    fetch = tool("read", "web_fetch", {"url": "https://rates.example/today"})
    later = tool("later", "web_fetch", {"url": "https://later.example/"}, needs=["ask"])
    offer = text_of(page, previewed(api, fetch, ask(), later), "full-preview", "ul")
    assert "https://rates.example/today" in offer
    assert "later.example" not in offer


def test_a_sample_is_marked(api, page, models):
    models.always("cheap", labeller())
    run = previewed(api, sql("rows", "SELECT range AS id FROM range(30)"), enrich(table="rows"))
    assert "unknown length" not in text_of(page, run, "approval")
    assert "Sample" in text_of(page, in_full(api, run), "step-label", "article")


def test_the_estimate_has_real_lengths_and_leaves_out_what_is_paid_for(api, page, models):
    models.always("cheap", says("Hello."))
    run = previewed(api, people(2), agent("each", for_each="people.rows"), document=DONE)
    assert "unknown length" not in text_of(page, run, "approval")
    in_full(api, run)
    spent = re.search(r"Spent ([\d,]+ tokens)", text_of(page, run, "approval"))[1]
    assert spent in text_of(page, run, "estimate", "dd")


def test_a_later_bulk_decision_shows_the_source_row(api, page, smtp):
    run = approve(api, previewed(api, people(), reminders()))
    assert "Name 2" in text_of(page, run, f"decision-{run['decisions'][0]['id']}", "form")


def code(source="6 * 7", **fields):
    return tool("code", "python", {"code": source}, **fields)


def test_a_planner_must_put_its_code_into_words(api, page, models):
    drafts = code(), code(method="Multiplies six by seven.")
    models.script("strong", *(says({"steps": [each]}) for each in drafts))
    run = settle(api, api.post("/runs", goal="Multiply"))
    assert "needs a `method`" in models.asked("strong")[1].prompt
    card = text_of(page, run, "step-code", "article")
    assert "in the planner's words: Multiplies six by seven." in card


@pytest.mark.parametrize(("method", "kept"), [("Multiplies.", None), ("Adds.", "Adds.")])
def test_a_method_does_not_outlive_its_code(api, method, kept):
    run = api.edit(api.start(code(method="Multiplies.")), {"steps": [code("6 + 7", method=method)]})
    assert run["plan"]["document"]["steps"][0].get("method") == kept


def test_a_method_changes_no_result(api):
    run = previewed(api, code(method="Multiplies."))
    settle(api, api.edit(run, {"steps": [code(method="Takes the product.")]}))
    assert Run.objects.get().calls.count() == 1
