from pathlib import Path
from typing import Any

from django.core.management import CommandParser

from plans.backups.archive import restore
from plans.backups.storage import require_the_files
from plans.language.wording import count
from plans.management.maintenance import MaintenanceCommand
from plans.models import Trigger, User


class Command(MaintenanceCommand):
    help = "Load a backup into an empty database and data folder. Stop every other process first."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, *args: Any, file: Path, **options: Any) -> None:
        paused = restore(file)
        self.stdout.write(f"Restored {file}.")
        if paused:
            self.stdout.write(
                f"Paused {count(paused, 'unfinished run')}. Once resumed, each remaining write asks"
                " whether it was made after the backup."
            )
        if triggers := Trigger.objects.filter(deleted_at=None).count():
            self.stdout.write(f"Paused {count(triggers, 'trigger')}. Each owner can resume theirs.")
        self.stdout.write(
            "Every session, API token and link has ended. These people are active, with the"
            " passwords that they had at the backup. Check them under People, in Settings:"
        )
        for user in User.objects.filter(is_active=True).order_by("username"):
            self.stdout.write(f"  {user.username} ({user.role})")
        require_the_files("The backup held the rows alone.")
