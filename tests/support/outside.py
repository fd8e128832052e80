"""Asking somebody outside, and answering as they would."""

import re
from html import unescape

from django.utils.html import strip_tags

from plans.chores.notices.delivery import send_mail
from tests.support.engine import approve, previewed
from tests.support.mail_server import body_of
from tests.support.plans import mail, sql

KIM = "kim@acme.com"
DONE = {"answer": "Done."}


def reminder_steps():
    columns = "'p' || range || '@example.com' AS email, 1000 + range AS owed"
    return [
        sql("people", f"SELECT {columns} FROM range(3)"),
        mail("remind", "You owe {{ item.owed }}.", ["{{ item.email }}"], for_each="people.rows"),
    ]


def in_review(api, **options):
    return previewed(api, *reminder_steps(), document=DONE, goal="Chase the debts", **options)


def at_a_call(api, *steps):
    """The plan is approved without its preview, so its write asks."""
    return approve(api, previewed(api, *steps, document=DONE))


def requests_of(run):
    return f"/decisions/{run['decisions'][0]['id']}/requests"


def link_in(message):
    return re.search(r"/outside/[\w-]+", body_of(message))[0]


def ask_outside(api, run, smtp, email=KIM):
    """Gives the link's path, and leaves only the run's own mail on the server."""
    answer = api.post(requests_of(run), email=email)
    assert answer.code == 201, answer
    send_mail()
    return link_in(smtp.messages.pop())


def words(response):
    return " ".join(unescape(strip_tags(response.text)).split())


def ticks_on(response):
    return re.findall(r'name="tick"\s+value="([^"]+)"\s+checked', response.text)


def press_approve(phone, link, **fields):
    return phone.post(link, {"action": "approve", "tick": ticks_on(phone.get(link)), **fields})


def recipients(smtp):
    return sorted(each["To"] for each in smtp.messages)
