from typing import Any

from plans.backups.moving import move_to_postgres
from plans.management.maintenance import MaintenanceCommand


class Command(MaintenanceCommand):
    help = "Move the data folder's SQLite database into the empty PostgreSQL one at DATABASE_URL."

    def handle(self, *args: Any, **options: Any) -> None:
        kept = move_to_postgres()
        self.stdout.write(f"Moved. Keep DATABASE_URL set from now on. The old database is {kept}.")
