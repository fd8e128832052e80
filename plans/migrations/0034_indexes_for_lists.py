import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("plans", "0033_outside"),
    ]

    operations = [
        migrations.RemoveIndex(
            model_name="call",
            name="writes_by_time",
        ),
        migrations.RemoveIndex(
            model_name="run",
            name="runs_by_owner",
        ),
        migrations.RemoveIndex(
            model_name="run",
            name="runs_by_time",
        ),
        migrations.AlterField(
            model_name="run",
            name="parent",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="children",
                to="plans.run",
            ),
        ),
        migrations.AddIndex(
            model_name="call",
            index=models.Index(
                condition=models.Q(("is_write", True)),
                fields=["-started_at", "-id"],
                name="writes_by_time",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("parent", None)), fields=["-created_at"], name="runs_by_time"
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("parent", None)),
                fields=["status", "-created_at"],
                name="runs_by_status",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("parent", None)),
                fields=["owner", "-created_at"],
                name="runs_by_owner",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("parent", None)),
                fields=["owner", "status", "-created_at"],
                name="runs_by_owner_and_status",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("parent__isnull", False)),
                fields=["parent"],
                name="runs_by_parent",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("paused", True)), fields=["paused"], name="runs_paused"
            ),
        ),
    ]
