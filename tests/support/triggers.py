"""Firing triggers by hand, so that a test decides exactly what happens when."""

import json
import os
import threading
import time
from urllib.parse import urlsplit

from django.test import Client

from plans.actions.firing import clock, due, fitness, starting
from plans.models import Firing
from tests.support.api import Answer


def _at_once(lane, subject, task):
    task()


def tick():
    """All that the clock does, in this thread, and without waiting for what was put off."""
    fitness.pause_unfit()
    due.record_all()
    clock.look_at_folders(_at_once)
    Firing.objects.exclude(reason="").update(not_before=None)
    tried = set()
    while firing_ids := set(starting.next_up().values_list("pk", flat=True)) - tried:
        tried |= firing_ids
        clock.start_firings(_at_once, threading.Event())


def import_playbook(api, *steps, name="Weekly", tables=(), **document):
    plan = {"steps": list(steps), "answer": "Done.", **document}
    body = {"format": 1, "name": name, "goal": "Report", "tables": list(tables), "plan": plan}
    playbook = api.post("/playbooks/import", **body)
    assert playbook.code == 201, playbook
    return playbook


def add_trigger(api, playbook, kind="schedule", **body):
    cron = {"cron": "0 8 * * 1"} if kind == "schedule" else {}
    trigger = api.post(f"/playbooks/{playbook['id']}/triggers", kind=kind, **cron | body)
    assert trigger.code == 201, trigger
    return trigger


def change(api, trigger, **body):
    return api.send("PATCH", f"/triggers/{trigger['id']}", json.dumps(body))


def fire(api, trigger, **body):
    return api.post(f"/triggers/{trigger['id']}/fire", **body)


def firings_of(api, trigger):
    """Oldest first."""
    return api.get(f"/triggers/{trigger['id']}/firings?limit=1000")["items"][::-1]


def call(trigger, key="", files=None, **body):
    path, headers = urlsplit(trigger["url"]).path, {"Idempotency-Key": key} if key else {}
    client = Client(enforce_csrf_checks=True, headers=headers)
    if files is None:
        return Answer(client.post(path, body, "application/json"))
    return Answer(client.post(path, files | {name: json.dumps(body[name]) for name in body}))


def drop(folder, name, content, hours_old=0):
    (folder / name).write_text(content)
    then = time.time() - 3600 * hours_old
    os.utime(folder / name, (then, then))
