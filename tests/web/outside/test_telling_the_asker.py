"""Whoever sent a link hears of its answer."""

import pytest

from tests.support.mail_server import body_of
from tests.support.notices import send_due
from tests.support.outside import KIM, ask_outside, in_review, press_approve


@pytest.fixture(autouse=True)
def address(ada):
    ada.email = "ada@example.com"
    ada.save()


def test_her_words_reach_the_inbox_and_stay_out_of_the_mail(api, ada, client, phone, smtp):
    run = in_review(api)
    link = ask_outside(api, run, smtp)
    press_approve(phone, link, tick=["remind:0"], comment="<b>Two have paid.")
    press_approve(phone, link)
    [notice] = api.get("/notices")["items"]
    assert notice["cause"] == "outside_approved"
    assert notice["detail"] == (
        f"The link was sent to {KIM}. 2 changes left out. Comment: <b>Two have paid."
    )
    client.force_login(ada)
    assert "&lt;b&gt;Two have paid." in client.get("/inbox").text
    send_due()
    [message] = [each for each in smtp.messages if each["To"] == "ada@example.com"]
    assert message["Subject"] == "Somebody outside approved your request in Planroom"
    assert f"https://planroom.example.com/runs/{run['id']}" in body_of(message)
    assert "paid" not in body_of(message)
    assert KIM not in body_of(message)


def test_each_rejection_has_its_own_line_and_is_dismissed_alone(api, phone, smtp):
    for link in [ask_outside(api, in_review(api), smtp) for _ in range(2)]:
        phone.post(link, {"action": "reject"})
    later, earlier = api.get("/notices")["items"]
    assert later["cause"] == "outside_rejected"
    api.post("/notices/dismiss", ids=[later["id"]])
    assert api.get("/notices")["items"] == [earlier]


def test_an_answer_that_is_refused_tells_nobody(api, phone, smtp):
    run = in_review(api)
    link = ask_outside(api, run, smtp)
    api.decide(run, "reject")
    assert phone.post(link, {"action": "approve"}).status_code == 410
    assert api.get("/notices")["items"] == []
