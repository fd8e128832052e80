"""Delivering notices in the test's own thread, with no waiting."""

import json

from django.utils import timezone

from plans.chores.notices import delivery, waiting
from plans.models import Delivery, Notice

CHAT_PATH = "/hooks/s3cret-token"


def send_due():
    waiting.queue_for_reviewers()
    waiting.queue_reminders()
    delivery.send_mail()
    delivery.send_chat()


def send_all():
    """As if every wait and back-off were over."""
    Delivery.objects.update(due_at=timezone.now())
    send_due()


def remind():
    Notice.objects.exclude(remind_at=None).update(remind_at=timezone.now())
    waiting.queue_reminders()
    send_all()


def set_up_chat(admin, site, query=""):
    site.pages[CHAT_PATH] = "ok"
    return admin.add("chat", address=f"json://127.0.0.1:{site.port}{CHAT_PATH}{query}")


def posts(site):
    sent = (json.loads(each.body) for each in site.visits)
    return [f"{each['title']}\n{each['message']}" for each in sent]
