from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from plans.actions import accounts
from plans.errors import Refusal
from plans.management.startup import migrate


class Command(BaseCommand):
    help = "Print a new API token for USERNAME, creating that user if needed."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("username")
        parser.add_argument("--admin", action="store_true", help="make the user an admin")

    def handle(self, *args: Any, username: str, admin: bool, **options: Any) -> None:
        migrate()
        try:
            self.stdout.write(accounts.create_token(username, admin=admin))
        except Refusal as refusal:
            raise CommandError(refusal) from None
