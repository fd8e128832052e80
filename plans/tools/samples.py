"""Made-up flights, contacts and bookings for an example, written as any team's tools are."""

import csv
import secrets
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

from django.conf import settings

from plans.language.values import JsonObject, dumps
from plans.tools.custom import ToolError, tool


@dataclass
class Flights:
    columns: list[str]
    rows: list[JsonObject]


@dataclass
class Contact:
    name: str
    email: str


@dataclass
class Booking:
    confirmation: str
    flight: str
    price: Decimal


@tool("local", label="Sample flights", by_default=False)
def sample_flights(destination: str) -> Flights:
    """Made-up flights to a city, cheapest first. Rows have flight, airline, departs and price."""
    rows = [row for row in _flights() if row["destination"].casefold() == destination.casefold()]
    return Flights(list(_flights()[0]), sorted(rows, key=lambda row: row["price"]))


@tool("local", label="Sample contacts", by_default=False)
def sample_contact(role: str) -> Contact:
    """A made-up colleague, by role: manager or finance."""
    for row in _read("contacts.csv"):
        if row["role"] == role.casefold():
            return Contact(row["name"], row["email"])
    raise ToolError(f"No sample contact has the role {role}.")


@tool("write", label="Books a sample flight", by_default=False)
def sample_booking(flight: str, traveller: str, price: Decimal) -> Booking:
    """Book a made-up flight at its listed price. This only adds a line to a local file."""
    if not any((row["flight"], row["price"]) == (flight, price) for row in _flights()):
        raise ToolError(f"There is no sample flight {flight} at {price}.")
    booking = Booking(f"SAMPLE-{secrets.token_hex(3).upper()}", flight, price)
    with Path(settings.PLANROOM_DATA_DIR, "sample-bookings.jsonl").open(
        "a", encoding="utf-8"
    ) as file:
        file.write(dumps({**vars(booking), "traveller": traveller}) + "\n")
    return booking


def _flights() -> list[JsonObject]:
    return [{**row, "price": Decimal(row["price"])} for row in _read("flights.csv")]


def _read(name: str) -> list[dict[str, str]]:
    text = (Path(__file__).parent / "sample_data" / name).read_text(encoding="utf-8")
    return list(csv.DictReader(text.splitlines()))


TOOLS = (sample_flights, sample_contact, sample_booking)
