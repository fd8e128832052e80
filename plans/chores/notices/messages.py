"""The words of a message. None holds data, and each link only opens a page that needs a sign-in.

Nobody confirms a profile's address, so a member could name any. Mail therefore holds nothing that
a member wrote, not even a playbook's name, or it would carry their words anywhere with no approval.
"""

from dataclasses import dataclass
from datetime import datetime

from django.conf import settings
from django.urls import reverse

from plans.language import schedules
from plans.language.values import loads_stored
from plans.models import Decision, Delivery, Notice, Trigger
from plans.models.encryption import decrypt
from plans.tools import chat

Cause = Notice.Cause
_MOST_LINES = 5
_HELD_FOR = {
    Decision.Kind.PLAN: "its plan needs a review",
    Decision.Kind.REPLAN: "a check or a step failed, or its plan is to change",
    Decision.Kind.CALL: "a call needs approval",
    Decision.Kind.QUESTION: "it has a question",
    Decision.Kind.OUTCOME: "a write may or may not have happened",
    Decision.Kind.BUDGET: "it has reached its budget",
}
_TIMES = {Cause.MISSED: "due", Cause.NOT_STARTED: "due", Cause.LAPSING: "it ends"}


@dataclass(frozen=True)
class Message:
    subject: str
    body: str
    to: str = ""


def mail_for(deliveries: list[Delivery]) -> Message | None:
    """None if its letter was stored under another secret key."""
    notice = deliveries[0].notice
    if notice.cause == Cause.REQUEST:
        letter = decrypt(deliveries[0].encrypted_letter)
        return Message(**loads_stored(letter)) if letter else None
    to = notice.user.email if notice.user.is_active else ""
    if notice.is_an_answer:
        body = f"{notice}. The run's page says who was asked, and has any comment.\n{_link(notice)}"
        return Message(f"{notice} in Planroom", body, to)
    if notice.trigger is None:
        closing = (
            "Nothing is approved until you do so there. You can turn these off in your profile."
        )
        body = f"{_link(notice)}\n\n{closing}"
        return Message("A decision is waiting for you in Planroom", body, to)
    trigger = notice.trigger
    paragraphs = [f"This is about your trigger: {_described(trigger)}.", *_news(deliveries)]
    if any(each.notice.detail for each in deliveries):
        paragraphs.append(
            f"The details are in your inbox: {settings.SITE_ADDRESS}{reverse('inbox')}"
        )
    paragraphs.append("A link only opens a page. Nothing is approved until you do so there.")
    subject = f"{_headline(deliveries)} (Planroom: {_described(trigger)})"
    return Message(subject, "\n\n".join(paragraphs), to)


def chat_for(deliveries: list[Delivery]) -> Message:
    trigger = deliveries[0].notice.trigger
    assert trigger
    name, owner = chat.inert(trigger.playbook.name), chat.inert(str(trigger.owner))
    paragraphs = [f"Trigger: {_described(trigger)}. Owner: {owner}.", *_news(deliveries)]
    return Message(f"“{name}”: {_headline(deliveries)}", "\n\n".join(paragraphs))


def _described(trigger: Trigger) -> str:
    if trigger.kind == Trigger.Kind.SCHEDULE:
        return schedules.in_words(trigger.cron, trigger.time_zone)
    what = "Webhook" if trigger.kind == Trigger.Kind.WEBHOOK else "Watched folder"
    return f"{what}, set up on {_moment(trigger.created_at, trigger)}"


def _headline(deliveries: list[Delivery]) -> str:
    first = _by_urgency(deliveries)[0]
    label = first.notice.get_cause_display()
    return f"Reminder: {label}" if first.is_reminder else label


def _by_urgency(deliveries: list[Delivery]) -> list[Delivery]:
    return sorted(deliveries, key=lambda each: Cause.values.index(each.notice.cause))


def _news(deliveries: list[Delivery]) -> list[str]:
    """A paragraph for each page to open, with all that there is to say of it."""
    sentences: dict[str, dict[str, str]] = {}
    for each in _by_urgency(deliveries):
        # Of several with one cause, the latest speaks for all.
        sentences.setdefault(_link(each.notice), {})[each.notice.cause] = _sentence(each)
    news = [f"{' '.join(said.values())}\n{link}" for link, said in sentences.items()]
    if len(news) > _MOST_LINES:
        return [*news[:_MOST_LINES], f"And {len(news) - _MOST_LINES:,} more."]
    return news


def _sentence(delivery: Delivery) -> str:
    notice = delivery.notice
    assert notice.trigger
    text = notice.get_cause_display()
    if notice.decision:
        text += f": {_HELD_FOR[Decision.Kind(notice.decision.kind)]}"
    if notice.at and (word := _TIMES.get(Cause(notice.cause))):
        text += f" ({word} {_moment(notice.at, notice.trigger)})"
    if delivery.is_reminder:
        text += f". It has waited since {_moment(notice.created_at, notice.trigger)}"
    return f"{text}."


def _link(notice: Notice) -> str:
    return f"{settings.SITE_ADDRESS}{notice.get_absolute_url()}"


def _moment(moment: datetime, trigger: Trigger) -> str:
    local = moment.astimezone(trigger.zone)
    return f"{local.day} {local:%B %Y at %H:%M %Z}"
