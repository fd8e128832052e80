from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError, CommandParser

from plans.actions.people import new_reset_link
from plans.models import User


class Command(BaseCommand):
    help = "Print a link that sets a user's password once."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("username")

    def handle(self, *args: Any, username: str, **options: Any) -> None:
        user = User.objects.filter(username=username, is_active=True).first()
        if user is None:
            raise CommandError(f"There is no active user {username}.")
        self.stdout.write(settings.SITE_ADDRESS + new_reset_link(None, user))
