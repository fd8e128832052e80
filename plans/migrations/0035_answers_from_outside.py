from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("plans", "0034_indexes_for_lists"),
    ]

    operations = [
        migrations.AlterField(
            model_name="notice",
            name="cause",
            field=models.CharField(
                choices=[
                    ("failed", "A run failed"),
                    ("fell_short", "A run finished, but not all of it was done"),
                    ("paused", "A run was paused"),
                    ("held", "A run is held for a decision"),
                    ("not_started", "A run could not start"),
                    ("missed", "A firing was missed"),
                    (
                        "superseded",
                        "A run that nobody had reviewed was cancelled by the next firing",
                    ),
                    ("stale_source", "A source is stale or unchanged"),
                    ("trigger_paused", "The trigger was paused"),
                    ("lapsing", "The standing approval is about to lapse"),
                    ("lapsed", "The standing approval has lapsed"),
                    ("waiting", "A decision is waiting for you"),
                    ("request", "A request to somebody outside"),
                    ("outside_approved", "Somebody outside approved your request"),
                    ("outside_rejected", "Somebody outside rejected your request"),
                ],
                max_length=20,
            ),
        ),
    ]
