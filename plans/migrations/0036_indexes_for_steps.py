import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


def drop_index(name: str, table: str, column: str) -> migrations.RunSQL:
    return migrations.RunSQL(f"DROP INDEX {name}", f"CREATE INDEX {name} ON {table} ({column})")


class Migration(migrations.Migration):
    dependencies = [
        ("plans", "0035_answers_from_outside"),
    ]

    operations = [
        # Left to itself, Django would copy each of SQLite's tables in order to drop an index.
        migrations.SeparateDatabaseAndState(
            database_operations=[
                drop_index("plans_event_actor_id_8aa8b80f", "plans_event", "actor_id"),
                drop_index("plans_event_run_id_96d0fb13", "plans_event", "run_id"),
                drop_index("plans_job_run_id_6b1099e8", "plans_job", "run_id"),
            ],
            state_operations=[
                migrations.AlterField(
                    model_name="event",
                    name="actor",
                    field=models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                migrations.AlterField(
                    model_name="event",
                    name="run",
                    field=models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="events",
                        to="plans.run",
                    ),
                ),
                migrations.AlterField(
                    model_name="job",
                    name="run",
                    field=models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="jobs",
                        to="plans.run",
                    ),
                ),
            ],
        ),
        migrations.AddIndex(
            model_name="decision",
            index=models.Index(fields=["run", "status"], name="decisions_by_run"),
        ),
    ]
