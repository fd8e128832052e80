"""The example that labels tickets, and the form for its step."""

import csv
import re
import threading
from collections import Counter

from playwright.sync_api import expect

from plans.examples import catalogue
from tests.browser.test_examples import start
from tests.support.labelling import labeller

WORDS = {"charged": "billing", "Error": "bug", "Locked": "access", "Could": "request, big"}


def label_for(message):
    return next((label for word, label in WORDS.items() if word in message), "other")


def test_two_thousand_tickets_are_labelled_and_totalled(page, server, sign_up, model_server, snap):
    gate, answer = threading.Event(), labeller(lambda row: {"label": label_for(row["message"])})

    def after_the_gate(request):
        gate.wait(60)
        return answer(request)

    model_server.script("cheap", *[answer] * 12)
    model_server.always("cheap", after_the_gate)
    sign_up(server)
    start(page, "Label 2,000 support tickets")
    card = page.locator("#step-labelled")
    expect(card).to_contain_text("label (one of: billing, bug, access, request, other)")
    snap("enrich-review")
    page.get_by_role("button", name="Edit Label each ticket").click()
    expect(page.get_by_label("Columns that the model sees")).to_have_value("message")
    page.get_by_label("Outputs").fill('label: text [billing, bug, access, "request, big", other]')
    snap("enrich-editor")
    page.get_by_role("button", name="Save", exact=True).click()
    expect(card).to_contain_text("request, big")
    page.get_by_role("button", name="Approve and run").click()

    expect(card).to_contain_text("600 of 2,000 rows done")
    expect(card.get_by_role("progressbar")).to_have_attribute("value", "600")
    snap("enrich-running")
    gate.set()

    expect(page.locator("#answer")).to_contain_text("2,000 tickets", timeout=60_000)
    with catalogue()["support_tickets"].files[0].open() as file:
        counts = Counter(label_for(row["message"]) for row in csv.DictReader(file))
    totals = [f"{count:,}" for _, count in counts.most_common()]
    expect(page.locator("#answer tbody td:nth-child(2)")).to_have_text(totals)
    assert len(model_server.asked("cheap")) == 40
    snap("enrich-answer")
    page.get_by_role("link", name="Trace", exact=True).click()
    page.locator("#tree").get_by_role("link", name=re.compile("^Label each ticket")).click()
    expect(page.locator("#detail")).to_contain_text("opened_on")
    snap("enrich-trace")
