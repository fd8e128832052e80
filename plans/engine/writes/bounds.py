"""The bounds of a standing approval: reading them, saying them, and holding a write to them."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from itertools import chain

from plans.config.limits import Budget
from plans.config.services import known_tools
from plans.errors import Invalid
from plans.language.toolspec import ToolClass
from plans.language.values import Json, JsonObject, is_number, to_text
from plans.language.wording import count, shorten, suggestion
from plans.llm.prices import in_dollars
from plans.models import StandingApproval
from plans.tools import send_email
from plans.tools.base import Tool

MOST_WRITES = 100_000
MOST_ENTRIES = 1_000
_MOST_NAMED = 5
_FIELDS = ("max_writes", "until", "recipients", "tools", "budget_usd")
# The arguments that say where a call goes and what it does, if the plan has to spell them out.
_NARROWING = ("connection", "method")
# Some mail servers pass `a%other.com@acme.com` and its like on to the other domain.
_ROUTES_ONWARD = re.compile(r'[%!@"]')


class BadBound(Invalid):
    def __init__(self, field: str, message: str) -> None:
        super().__init__(message, for_programs=f"`standing.{field}`: {message}", field=field)


@dataclass(frozen=True)
class Bounds:
    # For a whole run, with its sub-plans and what people approve in it.
    max_writes: int
    # Its last day, in its trigger's zone.
    until: date
    # Addresses, and domains as `@acme.com`, in the form that `addressees_of` gives.
    recipients: list[str]
    # The other writes, each as `kind_of` gives it.
    tools: list[JsonObject]
    budget_nano: int | None = None

    @classmethod
    def of(cls, approval: StandingApproval) -> "Bounds":
        return cls(
            approval.max_writes,
            approval.until,
            approval.recipients,
            approval.tools,
            approval.budget_nano,
        )

    @classmethod
    def read(cls, given: JsonObject, today: date) -> "Bounds":
        """From the API's `standing`. Raises `BadBound`."""
        for name in given.keys() - set(_FIELDS):
            raise BadBound(shorten(name), f"There is no such bound. {suggestion(name, _FIELDS)}")
        try:
            budget = Budget.of(given.get("budget_usd"), None)
        except Invalid as refusal:
            raise BadBound("budget_usd", str(refusal)) from None
        return cls(
            _read_max_writes(given.get("max_writes")),
            _read_until(given.get("until"), today),
            list(dict.fromkeys(map(_read_recipient, _entries(given, "recipients")))),
            _read_tools(_entries(given, "tools")),
            budget.nano,
        )

    def as_json(self) -> JsonObject:
        return {
            "max_writes": self.max_writes,
            "until": self.until.isoformat(),
            "recipients": self.recipients,
            "tools": self.tools,
            "budget_usd": in_dollars(self.budget_nano),
        }

    def sentence(self, today: date | None = None) -> str:
        """The year is left out if it is that of `today`."""
        people, calls = _listed(self.recipients), _listed(list(map(in_words, self.tools)))
        if not (self.max_writes and (people or calls)):
            may = "May run without sending or changing anything"
        elif not calls:
            may = f"May send up to {count(self.max_writes, 'email')} a run, to {people} only"
        elif not people:
            may = f"May make up to {count(self.max_writes, 'call')} a run, of {calls} only"
        else:
            may = (
                f"May make up to {count(self.max_writes, 'change')} a run: emails to {people}"
                f" only, and calls of {calls} only"
            )
        if (dollars := in_dollars(self.budget_nano)) is not None:
            amount = f"{dollars:,.2f}" if dollars == round(dollars, 2) else f"{dollars:f}"
            may += f", and spend up to ${amount} a run"
        year = "" if today and today.year == self.until.year else f" {self.until.year}"
        return f"{may}, until {self.until.day} {self.until:%B}{year}."

    def objection_to(self, tool: Tool, calls: Sequence[JsonObject], others: int) -> str:
        """A sentence on why these writes are out of bounds, or blank. The run has `others` too."""
        if tool.spec.sends_email:
            addressed = [addressees_of(tool, each) for each in calls]
            if not all(addressed):
                return "The mail has no address that it could check."
            everybody = dict.fromkeys(chain.from_iterable(addressed))
            if outside := [each for each in everybody if not self._allows(each)]:
                return f"It does not allow mail to {_listed(outside)}."
        else:
            for kind in (kind_of(tool, each) for each in calls):
                if kind not in self.tools:
                    return f"It does not allow {in_words(kind)}."
        if calls and (total := others + len(calls)) > self.max_writes:
            allowed = count(self.max_writes, "write")
            return f"It allows {allowed} a run, and this would bring the run to {total:,}."
        return ""

    def _allows(self, address: str) -> bool:
        user, _, domain = address.rpartition("@")
        by_domain = f"@{domain}" in self.recipients and not _ROUTES_ONWARD.search(user)
        return by_domain or address in self.recipients


def addressees_of(tool: Tool, arguments: JsonObject) -> list[str]:
    """Everybody whom the mail server is given, copies included."""
    return list(dict.fromkeys(map(_folded, tool.addressees(arguments))))


def kind_of(tool: Tool, arguments: JsonObject) -> JsonObject:
    """A write's entry in `tools`."""
    return {"tool": tool.name, **{name: arguments.get(name) for name in _narrowed_by(tool)}}


def in_words(kind: JsonObject) -> str:
    if "connection" in kind and "method" in kind:
        return f"{kind['method']} to {kind['connection']}"
    return " ".join(to_text(each) for each in kind.values())


def _narrowed_by(tool: Tool) -> list[str]:
    return [name for name in _NARROWING if name in tool.spec.literal_arguments]


def _folded(address: str) -> str:
    """Only ASCII loses its case, since `lower` turns some other letters into ASCII ones."""
    return address.encode().lower().decode()


def _listed(names: list[str]) -> str:
    if len(names) > _MOST_NAMED + 1:
        names = [*names[:_MOST_NAMED], f"{len(names) - _MOST_NAMED:,} others"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def _read_max_writes(given: Json) -> int:
    if not (is_number(given) and 0 <= given <= MOST_WRITES and given == int(given)):
        raise BadBound("max_writes", f"Give a whole number from 0 to {MOST_WRITES:,}.")
    return int(given)


def _read_until(given: Json, today: date) -> date:
    until = None
    if isinstance(given, str):
        with suppress(ValueError):
            until = date.fromisoformat(given)
    if until is None:
        raise BadBound("until", f"Give its last day, such as {today.isoformat()}.")
    if until < today:
        raise BadBound("until", "That day has passed.")
    return until


def _entries(given: JsonObject, field: str) -> list[Json]:
    entries = [] if given.get(field) is None else given[field]
    if not isinstance(entries, list) or len(entries) > MOST_ENTRIES:
        raise BadBound(field, f"Give a list of at most {MOST_ENTRIES:,}.")
    return entries


def _read_recipient(given: Json) -> str:
    """The mail tool reads it, so a bound and a mail cannot disagree about what an address is."""
    text = given.strip() if isinstance(given, str) else ""
    stand_in = "a" if text.startswith("@") else ""
    found = send_email.addressees({"to": stand_in + text}) if text.count("@") == 1 else []
    if len(found) != 1 or "*" in text:
        raise BadBound(
            "recipients",
            f"“{shorten(to_text(given))}” is neither one address nor a domain such as @acme.com.",
        )
    return _folded(found[0]).removeprefix(stand_in)


def _read_tools(entries: list[Json]) -> list[JsonObject]:
    tools, kinds = known_tools(), []
    for given in entries:
        entry = given if isinstance(given, dict) else {"tool": given}
        entry = {name: value for name, value in entry.items() if value is not None}
        name = to_text(entry.get("tool", ""))
        if name not in tools:
            raise BadBound(
                "tools", f"There is no tool `{shorten(name)}`. {suggestion(name, tools)}"
            )
        tool = tools[name]
        if isinstance(entry.get("method"), str):
            entry["method"] = entry["method"].upper()
        _require_narrowed(tool, entry)
        kind = kind_of(tool, entry)
        # Mail is bounded by `recipients` alone, and a read needs no entry.
        is_needed = tool.spec.class_of(entry) == ToolClass.WRITE and not tool.spec.sends_email
        if is_needed and kind not in kinds:
            kinds.append(kind)
    return kinds


def _require_narrowed(tool: Tool, entry: JsonObject) -> None:
    for name in entry.keys() - {"tool", *_narrowed_by(tool)}:
        raise BadBound("tools", f"An entry for {tool.name} takes no `{shorten(name)}`.")
    for name in _narrowed_by(tool):
        choices = tool.spec.properties[name].get("enum", [])
        if entry.get(name) not in choices:
            hint = suggestion(to_text(entry.get(name, "")), choices)
            raise BadBound("tools", f"An entry for {tool.name} needs its `{name}`. {hint}")
