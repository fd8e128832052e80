from typing import Any

from django.db import migrations, models


def keep_who_was_told(apps: Any, schema_editor: Any) -> None:
    """A notice with no delivery is never sent, and keeps its decision from being told again."""
    Decision, Notice = apps.get_model("plans", "Decision"), apps.get_model("plans", "Notice")
    told = Decision.notified.through.objects.filter(decision__status="open")
    Notice.objects.bulk_create(
        Notice(
            key=f"waiting:{decision_id}:{user_id}",
            cause="waiting",
            user_id=user_id,
            run_id=run_id,
            decision_id=decision_id,
        )
        for decision_id, run_id, user_id in told.values_list("decision", "decision__run", "user")
    )
    if schema_editor.connection.vendor == "postgresql":
        # No table can be altered while checks on its rows are outstanding.
        schema_editor.execute("SET CONSTRAINTS ALL IMMEDIATE")


class Migration(migrations.Migration):
    dependencies = [("plans", "0031_fair_turns")]

    operations = [
        migrations.RunPython(keep_who_was_told, migrations.RunPython.noop),
        migrations.RemoveField(model_name="decision", name="notified"),
        migrations.AlterField(
            model_name="storedservice",
            name="kind",
            field=models.CharField(
                choices=[
                    ("mail", "mail"),
                    ("search", "search"),
                    ("fetch", "fetch"),
                    ("postgres", "postgres"),
                    ("http", "http"),
                    ("mcp", "mcp"),
                    ("chat", "chat"),
                ],
                max_length=10,
            ),
        ),
    ]
