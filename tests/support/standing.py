"""Triggers with standing approvals, set up and fired over the API."""

import json
from datetime import timedelta

from django.utils import timezone

from tests.support.engine import settle
from tests.support.plans import mail
from tests.support.triggers import add_trigger, fire

ACME = ["@acme.com"]


def bounds(**given):
    until = timezone.now().date() + timedelta(days=30)
    return {"max_writes": 3, "until": until.isoformat(), "recipients": ACME, **given}


def to_acme(step_id="mail", **fields):
    return mail(step_id, **{"to": [f"{step_id}@acme.com"], **fields})


def mails_to(addresses, step_id="loop", **fields):
    return mail(step_id, to=["{{ item }}"], for_each=json.dumps(list(addresses)), **fields)


def saved(api, *steps, name="Weekly", replanning=None, document=None, **options):
    """A playbook whose own run was never approved."""
    run = api.start(*steps, document={"answer": "Done.", **(document or {})}, **options)
    playbook = api.post("/playbooks", run_id=run["id"], name=name, replanning=replanning)
    assert playbook.code == 201, playbook
    api.post(f"/runs/{run['id']}/cancel")
    return playbook


def trigger_for(api, playbook, **fields):
    return add_trigger(api, playbook, **{"kind": "webhook", **fields})


def approved(api, *steps, standing=None, **options):
    return trigger_for(api, saved(api, *steps, **options), standing=bounds(**standing or {}))


def started(api, trigger, **body):
    run = fire(api, trigger, **body)
    assert run.code == 201, run
    return run


def fired(api, trigger, **body):
    return settle(api, started(api, trigger, **body))


def reason(run):
    """Why the run's one decision waits."""
    [decision] = run["decisions"]
    return decision["not_covered"]
