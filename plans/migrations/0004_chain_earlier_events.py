"""Chains the events of existing runs, and fills in what budgets and the ledger read of calls."""

import hashlib
from datetime import UTC

from django.apps.registry import Apps
from django.db import migrations
from django.db.models import F

from plans.language.templates import strings_in
from plans.language.values import dumps


def chain_events(apps: Apps, editor: object) -> None:
    events, runs = apps.get_model("plans", "Event").objects, apps.get_model("plans", "Run").objects
    for run_id in list(runs.values_list("pk", flat=True)):
        head, rows = "", list(events.filter(run=run_id).select_related("actor").order_by("number"))
        for row in rows:
            who, when = row.actor and row.actor.username, row.created_at.astimezone(UTC).isoformat()
            linked = [head, str(run_id), row.number, row.kind, row.step_id, who, row.data, {}, when]
            text = dumps(linked, compact=True, sort_keys=True)
            head = row.digest = hashlib.sha256(text.encode()).hexdigest()
        events.bulk_update(rows, ["digest"], batch_size=200)
        runs.filter(pk=run_id).update(head=head)


def describe_calls(apps: Apps, editor: object) -> None:
    calls = apps.get_model("plans", "Call").objects
    calls.exclude(input_tokens=None).update(charged_tokens=F("input_tokens") + F("output_tokens"))
    for pk, name, request in list(calls.filter(is_write=True).values_list("pk", "name", "request")):
        addressed = [request.get(each) for each in ("to", "cc", "bcc")]
        texts = strings_in(addressed if name == "send_email" else request)
        short = (text for text in texts if len(text) <= 320 and "\0" not in text)
        calls.filter(pk=pk).update(target=", ".join(dict.fromkeys(short)))


class Migration(migrations.Migration):
    dependencies = [("plans", "0003_loops_playbooks_budgets_teams")]
    operations = [
        migrations.RunPython(chain_events, migrations.RunPython.noop),
        migrations.RunPython(describe_calls, migrations.RunPython.noop),
    ]
