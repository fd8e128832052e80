from typing import Any

from django.core.management import BaseCommand, CommandParser, call_command


class Command(BaseCommand):
    help = "Another name for `serve`. Django's own server has no websockets and runs no jobs."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("addrport", nargs="?", default="8000", help="PORT or HOST:PORT")
        parser.add_argument("--noreload", action="store_true", help="accepted; it never reloads")

    def handle(self, *args: Any, addrport: str, **options: Any) -> None:
        host, _, port = addrport.rpartition(":")
        call_command(
            "serve", f"--host={host.strip('[]') or '127.0.0.1'}", f"--port={port}", "--no-browser"
        )
