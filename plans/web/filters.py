"""Template filters. Whatever they mark as safe has been escaped or sanitised here."""

import re
from collections.abc import Mapping
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from django import template
from django.conf import settings
from django.utils.dateformat import format as date_format
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from plans.actions import second_person
from plans.actions.standing import standing_of
from plans.engine.writes.standing import reason_for
from plans.language import values, wording
from plans.language.document import NEEDS
from plans.language.expressions import Expression, ExpressionError
from plans.language.tables import is_stored
from plans.language.templates import split
from plans.language.values import Json
from plans.llm.prices import in_dollars
from plans.models import Preview, Run
from plans.models.trace import Spend
from plans.rendering.papers.limits import SUFFIXES as PAPER_SUFFIXES
from plans.web.common import prose
from plans.web.common.covered import covered_by
from plans.web.common.table_changes import changes_in
from plans.web.trace.nodes import url_of

register = template.Library()
register.filter("megabytes", wording.megabytes)
register.filter("trace_url", url_of)
register.filter("covered_by", covered_by)
register.filter("who_can_approve", second_person.who_can_approve)
register.filter("standing_of", standing_of)
register.filter("not_covered", reason_for)
register.filter("is_document", lambda name: name.lower().endswith(PAPER_SUFFIXES))
register.filter("counted", wording.count)
register.filter("need_in_words", lambda need: NEEDS[need])

_LONGEST_SHOWN = 100_000
_MOST_FINDINGS_SHOWN = 30


@register.filter
def markdown(text: str) -> SafeString:
    return prose.as_html(clipped(text))


@register.simple_tag
def answer_of(
    run: Run, text: str, titles: Mapping[str, str] | None = None, alone: bool = False
) -> SafeString:
    """`text` is the run's answer, or its first part. A file that stands `alone` has no images."""
    images = prose.images_of(run) if "![" in text and not alone else {}
    return prose.as_html(clipped(text), titles, images, is_escaped=run.answer_is_escaped)


@register.filter
def by_place(findings: list[Any] | None, kind: str) -> list[tuple[str, list[str]]]:
    """The findings' `figures` or `links`, with where they are. A mail and its files often agree."""
    files: dict[tuple[str, ...], list[str]] = {}
    for each in map(dict, findings or ()):
        if each[kind]:
            files.setdefault(tuple(each[kind]), []).append(each["file"])
    return [(_place(names), list(texts)) for texts, names in files.items()]


def _place(files: list[str]) -> str:
    named = ", ".join(filter(None, files))
    if not named:
        return ""
    return f" here and in {named}" if "" in files else f" in {named}"


@register.simple_tag
def draft_answer_of(preview: Preview, titles: Mapping[str, str]) -> SafeString:
    images = prose.images_of(preview.run, preview) if "![" in preview.answer else {}
    return prose.as_html(clipped(preview.answer), titles, images)


@register.filter
def first_few(texts: list[str]) -> str:
    shown, rest = texts[:_MOST_FINDINGS_SHOWN], texts[_MOST_FINDINGS_SHOWN:]
    return "; ".join(shown) + (f"; and {len(rest):,} more" if rest else "")


@register.filter
def with_chips(value: Json, titles: Mapping[str, str]) -> SafeString:
    """A template or an argument, with each `{{ }}` shown as a chip that names its step."""
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return format_html_join(", ", "{}", ([with_chips(item, titles)] for item in value))
    if isinstance(value, dict):
        pairs = ((key, with_chips(item, titles)) for key, item in value.items())
        return format_html_join("\n", "{} = {}", pairs)
    text = values.to_text(value)
    try:
        parts = split(text)
    except ExpressionError:
        parts = [text]
    return format_html_join(
        "", "{}", ([part if isinstance(part, str) else _chip(part, titles)] for part in parts)
    )


@register.simple_tag
def upload_limit() -> int:
    return settings.PLANROOM_MAX_UPLOAD_BYTES


@register.filter
def as_text(value: Json) -> str:
    """A final value, exactly as it will be used."""
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return ", ".join(value)
    return values.to_text(value)


@register.filter
def brief(value: Json) -> str:
    """An item, a call's arguments or its result, in a line."""
    if is_stored(value):
        return wording.count(value["row_count"], "row")
    if isinstance(value, dict):
        value = value["rows"] if "rows" in value and "columns" in value else value
    if isinstance(value, dict) and {"name", "sha256"} <= value.keys():
        return as_text(value["name"])
    if isinstance(value, dict) and len(value) == 1:
        return brief(*value.values())
    if isinstance(value, dict):
        parts = (f"{name}: {as_text(each)}" for name, each in value.items() if each not in ([], ""))
        return wording.shorten(" · ".join(parts), 200)
    if isinstance(value, list) and value and all(isinstance(each, dict) for each in value):
        return wording.shorten("; ".join(map(brief, value[:20])), 200)
    return "" if value is None else wording.shorten(as_text(value), 200)


@register.filter
def readable(value: Json) -> Json:
    """A date in words, since 1 July 2026 cannot be taken for 7 January."""
    return date_format(date.fromisoformat(value), "j F Y") if values.is_date(value) else value


@register.filter
def as_chip(source: str, titles: Mapping[str, str]) -> SafeString:
    """A bare expression, such as that of `for_each`."""
    return with_chips(source if "{{" in source else f"{{{{ {source} }}}}", titles)


@register.filter
def as_json(value: Json) -> str:
    return values.dumps(value, indent=2)


@register.filter
def cell(value: Json) -> SafeString:
    if values.is_number(value):
        # Whole numbers may be years or ids, which read badly with separators.
        is_plain = isinstance(value, Decimal) and not values.is_extreme(value)
        text = f"{value:,f}" if is_plain else values.in_text(value)
        return format_html('<td class="number">{}</td>', text)
    return format_html("<td>{}</td>", "" if value is None else wording.shorten(as_text(value), 300))


register.filter("table_changes", changes_in)


@register.filter
def clipped(value: Json) -> str:
    text = as_text(value)
    if len(text) <= _LONGEST_SHOWN:
        return text
    return f"{text[:_LONGEST_SHOWN]}… (shown in part; the trace has all of it)"


@register.filter
def until(start: datetime | None, end: datetime | None) -> str:
    if not (start and end):
        return ""
    seconds = (end - start).total_seconds()
    if seconds >= 3600:
        return f"{seconds // 3600:.0f} h {seconds % 3600 // 60:.0f} min"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes else f"{seconds:.1f} s"


@register.filter
def dollars(nano: int | None) -> str:
    """Small sums keep two digits, so that nothing that cost something reads as $0.00."""
    if (amount := in_dollars(nano)) is None:
        return "price unknown"
    return f"${amount:,.{max(2, 1 - amount.adjusted()) if amount else 2}f}"


@register.filter
def cost(spend: Spend) -> str:
    return _known_cost(spend.known_nano, spend.unpriced)


@register.filter
def cost_on_planner(spend: Spend) -> str:
    return _known_cost(spend.known_on_planner, spend.unpriced_on_planner)


def _known_cost(nano: int, unpriced: int) -> str:
    """A call with no price is never taken for free, and does not hide the cost of the others."""
    if not unpriced:
        return dollars(nano)
    if not nano:
        return dollars(None)
    return f"{dollars(nano)} and {wording.count(unpriced, 'unpriced call')}"


@register.filter
def tone(status: str) -> str:
    return _TONES.get(status, "plain")


@register.filter
def with_code(message: str) -> SafeString:
    """A message whose `quoted names` are set as code."""
    parts = message.split("`") if message.count("`") % 2 == 0 else [message]
    pieces = (
        format_html("<code>{}</code>", part) if odd % 2 else part for odd, part in enumerate(parts)
    )
    return format_html_join("", "{}", ([piece] for piece in pieces))


_TONES = {
    **dict.fromkeys(("planning", "review", "running", "started", "open"), "accent"),
    **dict.fromkeys(("waiting", "paused", "unknown", "warning", "changed"), "warn"),
    **dict.fromkeys(("in_doubt", "left_undone", "edited"), "warn"),
    **dict.fromkeys(("failed", "error", "removed", "refused"), "bad"),
    **dict.fromkeys(("succeeded", "added", "approve", "sent"), "good"),
}


def _chip(expression: Expression, titles: Mapping[str, str]) -> SafeString:
    label = expression.source
    # How a value is formatted says nothing of where it comes from.
    formatted = r"(?:money|round|date|table|text|words)\(([^(),]*)(?:,[^()]*)?\)"
    if wrapped := re.fullmatch(formatted, label):
        label = wrapped[1]
    owners = {"item": "Each item", "me": "You", "inputs": "Input", **titles}

    def in_words(match: re.Match[str]) -> str:
        is_owner = match[1] in expression.names and match[1] in owners
        return f"{owners[match[1]]} › " if is_owner else match[0]

    label = re.sub(r"(?<![\w.])(\w+)\.(?:rows\[0\]\.)?", in_words, label)
    return format_html('<span class="chip" title="{}">{}</span>', expression.source, label)
