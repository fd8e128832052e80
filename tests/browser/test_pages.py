import threading

from playwright.sync_api import expect

from tests.support.mail_server import body_of
from tests.support.model_server import fails, says, says_when
from tests.support.plans import agent, calc, mail


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_with_no_model_a_person_writes_and_runs_a_plan(page, make_server, sign_up, snap):
    sign_up(make_server(OPENAI_BASE_URL="").start())
    page.get_by_label("Goal").fill("Work out the VAT")
    snap("no-model")
    press(page, "Write the plan myself")
    expect(page.get_by_role("button", name="Approve and run")).to_be_disabled()
    snap("empty-plan")
    for number, (title, formula) in enumerate(
        [("Spare", "1"), ("Vat", "199.99 * 0.25"), ("Net", "2")], 1
    ):
        press(page, "Add a step")
        page.get_by_label("Title", exact=True).fill(title)
        page.get_by_label("What it does").select_option("calculator")
        page.get_by_label("Formula").fill(formula)
        press(page, "Save")
        expect(page.locator(".step")).to_have_count(number)
    press(page, "Remove Spare")
    expect(page.locator(".step h2")).to_have_text(["1 Vat", "2 Net"])
    press(page, "Move Net up")
    expect(page.locator(".step h2")).to_have_text(["1 Net", "2 Vat"])
    press(page, "Approve and run")
    expect(page.locator("#answer")).to_contain_text("49.9975")


def test_a_draft_survives_a_reload_a_bad_file_and_leaving(page, server, sign_up, model_server):
    sign_up(server)
    page.get_by_label("Goal").fill("Half a thought")
    page.reload()
    expect(page.get_by_label("Goal")).to_have_value("Half a thought")
    expect(page.locator("#saved")).to_have_text("Draft saved")
    page.get_by_label("Add files").set_input_files(
        {"name": "a.csv", "mimeType": "text/csv", "buffer": b"\0\1\2\3\0\0"}
    )
    expect(page.locator("#files")).to_contain_text("a.csv could not be read")
    page.reload()
    expect(page.get_by_label("Goal")).to_have_value("Half a thought")
    page.get_by_label("Goal").fill("Half a thought, and more")
    page.get_by_role("link", name="Runs").click()
    page.get_by_role("link", name="New goal").click()
    page.get_by_role("link", name="Half a thought, and more").click()
    page.get_by_label("Goal").fill("")
    press(page, "Write a plan")
    expect(page.locator("#toast")).to_contain_text("The goal is empty")
    assert model_server.requests == []


def test_a_goal_typed_before_the_scripts_arrive_is_saved(page, server, sign_up):
    sign_up(server)
    held = []
    page.route("**/js/keep*.js", lambda route: held.append(route))
    with page.expect_request("**/js/keep*.js"):
        page.reload(wait_until="commit")
    page.get_by_label("Goal").fill("Quick fingers")
    held[0].continue_()
    expect(page.locator("#saved")).to_have_text("Draft saved")
    assert "/goals/" in page.url


def test_an_admin_sets_up_and_tests_a_model(page, make_server, sign_up, model_server, snap):
    model_server.script("small", fails(404, "model 'small' not found"), says("OK"))
    sign_up(
        make_server(
            OPENAI_BASE_URL="", PLANROOM_PLANNER_MODEL="", PLANROOM_EXECUTOR_MODEL=""
        ).start()
    )
    page.get_by_role("link", name="Add one in Settings").click()
    page.get_by_role("link", name="Add a provider").click()
    page.get_by_label("Name").fill("Local")
    page.get_by_label("URL").fill(model_server.url)
    snap("provider")
    press(page, "Save")
    planner = page.locator("#role-planner")
    planner.get_by_label("Model").fill("small")
    press(planner, "Test connection")
    expect(planner).to_contain_text("has no model “small”")
    snap("settings")
    press(planner, "Test connection")
    expect(planner).to_contain_text("Connected: small answered")


def test_a_change_is_asked_for_in_words_after_a_failure(page, server, open_run, model_server, snap):
    model_server.script("strong", fails(401), fails(402), says({"steps": [calc("better")]}))
    open_run(server.api.start())
    expect(page.locator("#failure")).to_contain_text("refused the API key")
    snap("failed")
    press(page, "Try again")
    expect(page.locator("#failure")).to_contain_text("no credit")
    open_run(server.api.start(plan={"steps": [calc("a", "2 +"), {}]}))
    snap("problems")
    page.get_by_role("textbox", name="Ask for a change").fill("Mend it")
    press(page, "Revise the plan")
    expect(page.locator(".step h2")).to_have_text(["1 Better"])
    press(page, "Reject")
    expect(page.locator("#run-status")).to_have_text("Cancelled")


def test_typing_survives_an_edit_from_elsewhere(page, server, open_run):
    run = open_run(server.api.start(calc("a")))
    page.get_by_role("textbox", name="Ask for a change").fill("Half a comment")
    run = server.api.edit(run, {"steps": [calc("a", "2")]})
    expect(page.locator("#run-header")).to_contain_text("Revision 2")
    expect(page.get_by_role("textbox", name="Ask for a change")).to_have_value("Half a comment")
    expect(page.get_by_role("textbox", name="Ask for a change")).to_be_focused()
    page.reload()
    expect(page.get_by_role("textbox", name="Ask for a change")).to_have_value("Half a comment")
    press(page, "Edit A")
    page.get_by_label("Formula").fill("333")
    server.api.edit(run, {"steps": [calc("b"), calc("a")]})
    press(page, "Save")
    expect(page.locator("[data-editor]")).to_contain_text("now at revision 3")
    expect(page.get_by_label("Formula")).to_have_value("333")
    press(page, "Save")
    expect(page.locator(".step pre")).to_have_text(["1 + 1", "333"])


def test_the_page_says_when_it_is_offline_and_catches_up(page, server, open_run, model_server):
    model_server.script("cheap", says_when(threading.Event(), "So far"), says("All done."))
    run = open_run(server.api.start(agent("a"), document={"answer": "{{ a.text }}"}))
    server.api.decide(run, "approve")
    expect(page.locator("#step-a .stream")).to_have_text("So far")
    page.reload()
    expect(page.locator("#step-a .stream")).to_have_text("So far")
    server.stop()
    expect(page.locator("#offline")).to_be_visible()
    server.start()
    expect(page.locator("#answer")).to_contain_text("All done.")
    expect(page.locator("#offline")).to_be_hidden()


def test_an_email_is_edited_before_it_goes(page, server, open_run, smtp, snap):
    server.api.decide(
        open_run(server.api.start(mail(body="Today is {{ today }}"), document={"answer": "Sent."})),
        "approve",
    )
    press(page, "Edit first")
    page.get_by_label("To", exact=True).fill("nobody")
    page.get_by_label("Body").fill("My own words")
    press(page, "Approve this version")
    expect(page.locator("[data-editor]")).to_contain_text("is not an email address")
    snap("call-editor")
    page.get_by_label("To", exact=True).fill("boss@example.com")
    press(page, "Approve this version")
    expect(page.locator("#answer")).to_be_visible()
    assert smtp.envelopes == [["boss@example.com"]]
    assert body_of(smtp.messages[0]) == "My own words"


def test_the_api_docs_are_served_locally(page, server, snap):
    page.goto(f"{server.url}/api/v1/docs")
    page.get_by_text("Start Run").click()
    expect(page.get_by_text("Only its preview runs until")).to_be_visible()
    snap("api-docs")


def test_a_double_click_answers_only_the_decision_that_was_clicked(page, server, open_run, smtp):
    run = server.api.start(mail("a", "A {{ today }}"), mail("b", "B {{ today }}"))
    open_run(server.api.wait_for(server.api.decide(run, "approve"), "waiting"))
    page.get_by_role("button", name="Approve and send").first.click()
    expect(page.locator(".decision")).to_have_count(1)
    page.get_by_role("button", name="Approve and send").hover()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    press(page, "Do not send")
    expect(page.locator("#run-status")).to_have_text("Finished, not all done")
    assert len(smtp.messages) == 1


def test_quick_runs_always_reach_the_page(page, server, open_run):
    for _ in range(8):
        open_run(server.api.start(calc("a"), calc("b", needs=["a"]), document={"answer": "Done."}))
        press(page, "Approve and run")
        expect(page.locator("#answer")).to_contain_text("Done.")


def test_a_socket_that_dies_silently_is_noticed_and_replaced(page, server, open_run):
    sockets = []

    def relay_until_cut(route):
        upstream = route.connect_to_server()
        sockets.append(route)
        upstream.on_message(lambda message: route in sockets and route.send(message))

    page.route_web_socket("**/ws/runs/*", relay_until_cut)
    run = open_run(server.api.start(calc("a"), document={"answer": "Missed it."}))
    sockets.clear()
    server.api.wait_for(server.api.decide(run, "approve"), "succeeded")
    expect(page.locator("#run-status")).to_have_text("Waiting for your review")
    expect(page.locator("#answer")).to_contain_text("Missed it.")
    expect(page.locator("#offline")).to_be_hidden()
    assert sockets


def test_a_planner_that_declines_is_answered_and_a_made_up_figure_is_marked(
    page, server, open_run, model_server, snap
):
    plan = {"steps": [agent("guess")], "answer": "{{ guess.text }} That is 12% more."}
    model_server.script("strong", says({"missing": "No table records freight."}), says(plan))
    model_server.script("cheap", says("Freight was 4,310.50."))
    run = open_run(server.api.start(goal="What did freight cost?"))
    expect(page.locator("#failure")).to_contain_text("No table records freight.")
    snap("declined")
    server.api.decide(server.api.reload(run), "revise", comment="Estimate it")
    expect(page.get_by_text("The answer states 12, which no step works out")).to_be_visible()
    snap("figure-written-in")
    press(page, "Approve and run")
    expect(page.locator("#answer")).to_contain_text("Unchecked: 4,310.50.")
    snap("unchecked")
