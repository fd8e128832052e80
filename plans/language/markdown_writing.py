"""Writing `Markup` as Markdown in which its data can only be text.

The markup is parsed with a stand-in word for each value. That tells where each value stands, such
as in a heading, a link's address or code, and so how it must be written.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from string import punctuation
from urllib.parse import quote

from markdown_it.common.utils import normalizeReference
from markdown_it.token import Token

from plans.language.escaping import escaped
from plans.language.markdown_limits import BoundedParser
from plans.language.markup import Data, Markup, Piece, Source, Table, pieces_of

# With none of the product's rules, which hide marks and images that other readers would see.
_PARSER = BoundedParser()
_AUTOLINK = re.compile(r"(?:https?://|mailto:)[^\s<>|`]+|[\w.+-]+@[a-z0-9.-]+", re.ASCII | re.I)
_ONE_LINE = {"h1", "h2", "h3", "h4", "h5", "h6", "table", "a", "em", "strong", "s", "img"}


@dataclass
class _Place:
    # One of text, span, block, info, address, file and title.
    kind: str = "text"
    # The tags that are open around it.
    within: Collection[str] = ("a",)
    # The backticks of its span of code.
    ticks: str = ""


@dataclass
class _Labels:
    """What becomes a link just by standing in square brackets."""

    steps: Collection[str]
    references: set[str] = field(default_factory=set)

    def __call__(self, text: str) -> bool:
        cited = re.findall(r"\w+", text.lower())
        is_citation = bool(cited) and all(each in self.steps for each in cited)
        return is_citation or normalizeReference(text) in self.references


def as_markdown(text: str, steps: Collection[str] = ()) -> str:
    """`steps` are the ids that the text's reader takes for citations, as in [totals]."""
    return _written(pieces_of(text), _Labels(steps))


def laid_out(header: list[str], body: list[list[str]], left: Collection[int] = ()) -> str:
    """A table of finished cells, padded so that it also reads as plain text."""
    widths = [min(40, max(3, *map(len, cells))) for cells in zip(header, *body, strict=True)]
    rule = [(":" if i in left else "").ljust(width, "-") for i, width in enumerate(widths)]
    lines = [header, rule, *body]
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def as_cell(text: str, labels: _Labels | None = None) -> str:
    if re.search(r"[\\`*_~\[\]<&]", text):
        # The word in front keeps it from the start of a line, where more would need escaping.
        inner = (Data(each.text) if isinstance(each, Table) else each for each in pieces_of(text))
        text = _written([Source("x "), *inner, Source(" x")], labels or _Labels(()), True)[2:-2]
    return " ".join(text.split()).replace("|", "\\|")


def _written(pieces: Sequence[Piece], labels: _Labels, is_cell: bool = False) -> str:
    values = [piece for piece in pieces if not isinstance(piece, Source)]
    sources = Markup(*(piece for piece in pieces if isinstance(piece, Source)))
    if not values:
        return str(sources)
    word = "zq"
    while word in sources.lower():
        word += "j"
    stand_in, numbers = re.compile(rf"{word}(\d+)x"), iter(range(len(values)))
    outline = "".join(
        piece.text if isinstance(piece, Source) else f"{word}{next(numbers)}x" for piece in pieces
    )
    places: dict[int, _Place] = {}
    if sources.strip("x "):
        for text, place in _texts_of(outline, labels):
            places |= {int(number): place for number in stand_in.findall(text)}
    else:
        places = dict.fromkeys(range(len(values)), _Place(within=()))
    for number, place in places.items():
        if place.kind == "span" and "`" in values[number].text:
            outline = _with_longer_ticks(outline, f"{word}{number}x", place, values[number].text)
    parts: list[tuple[str, bool]] = []
    around = stand_in.split(outline)[::2]
    for number, value in enumerate(values):
        before, after = around[number], around[number + 1]
        place = places.get(number, _Place())
        # A backslash in the markup would undo the escape that follows it.
        if place.kind in ("text", "title") and (len(before) - len(before.rstrip("\\"))) % 2:
            before += "\\"
        parts.append((before, False))
        if isinstance(value, Table) and place.kind == "text" and "table" not in place.within:
            # `words()` brings blank lines of its own.
            earlier = "".join(text for text, _ in parts[-3:])
            later = after + "".join(each.text[:2] for each in values[number + 1 : number + 2])
            above = _blank_line_after(earlier) if number or before else ""
            is_last = number == len(values) - 1 and not after.strip()
            below = "" if is_last else _blank_line_to(later)
            parts.append((f"{above}{_table(value, labels)}{below}", False))
        else:
            text = re.sub(r"\r\n?", "\n", value.text)
            parts += _placed(" ".join(text.split()) if is_cell else text, place, before, after)
    return escaped([*parts, (around[-1], False)], labels)


def _texts_of(outline: str, labels: _Labels) -> Iterator[tuple[str, _Place]]:
    found: dict[str, dict[str, dict[str, str]]] = {}
    yield from _texts_in(_PARSER.parse(outline, found), [])
    for label, reference in found.get("references", {}).items():
        labels.references.add(label)
        yield reference["href"], _Place("address")
        yield reference["title"], _Place("title")


def _texts_in(tokens: Sequence[Token], within: list[str]) -> Iterator[tuple[str, _Place]]:
    for token in tokens:
        if token.nesting == 1:
            within = [*within, token.tag]
        elif token.nesting == -1:
            within = within[:-1]
        if token.type in ("link_open", "image"):
            yield str(token.attrs.get("href", "")), _Place("address")
            yield str(token.attrs.get("src", "")), _Place("file")
            yield str(token.attrs.get("title", "")), _Place("title")
            if token.markup == "autolink":
                within = [*within[:-1], "autolink"]
        if token.children:
            yield from _texts_in(token.children, [*within, token.tag])
        elif token.type == "code_inline":
            yield token.content, _Place("span", within, token.markup)
        elif token.type in ("fence", "code_block"):
            yield token.content, _Place("block")
            yield token.info, _Place("info")
        elif token.type == "text" and "autolink" not in within:
            yield token.content, _Place("text", within)


def _with_longer_ticks(outline: str, stand_in: str, place: _Place, text: str) -> str:
    """A span of code has no escapes, but only as many backticks as opened it can close it."""
    longer = "`" * max(map(len, re.findall("`+", text))) + place.ticks + "`"
    before, _, after = outline.partition(stand_in)
    start, _, inside = before.rpartition(place.ticks)
    rest, _, end = after.partition(place.ticks)
    place.ticks = longer
    return f"{start}{longer} {inside}{stand_in}{rest} {longer}{end}"


def _placed(text: str, place: _Place, before: str, after: str) -> list[tuple[str, bool]]:
    """The value as it must be written there, in parts, with whether each still needs escaping."""
    if place.kind != "text":
        return [(_outside_text(text, place, before), False)]
    if before.endswith("<") and after.startswith(">") and _AUTOLINK.fullmatch(text):
        return [(text, False)]
    if not _ONE_LINE.isdisjoint(place.within):
        text = re.sub(r"\n\s*", " ", text)
    elif "li" in place.within or "blockquote" in place.within:
        text = re.sub(r"\n\s*\n", "\n", text.lstrip() if before.endswith(" ") else text)
    if after.partition("\n")[0].strip() and "\n" in text[len(text.rstrip()) :]:
        # What follows on this line would mean something else at the start of the next.
        text = f"{text.rstrip()} "
    if before.endswith(("*", "_", "~")) and not {"em", "strong", "s"}.isdisjoint(place.within):
        # Marks do not work beside a space, and with nothing between them they draw a line.
        text = text.strip()
        if not text and after.startswith(before[-1]):
            return [("&nbsp;", False)]
    if "table" not in place.within:
        return [(text, True)]
    cells = re.split(r"(\|)", text)
    return [("\\|", False) if each == "|" else (each, True) for each in cells]


def _outside_text(text: str, place: _Place, before: str) -> str:
    if place.kind == "block":
        margin = re.sub(r"[^>\s]", " ", re.split(r"[^>\s]", before.rpartition("\n")[2])[0])
        # A fence that is indented this far closes nothing.
        text = re.sub(r"^(?=[ \t]*(?:```|~~~))", "    ", text, flags=re.MULTILINE)
        return text.replace("\n", f"\n{margin}")
    if place.kind == "span":
        text = text.replace("\n", " ") or " "
        return text.replace("|", "\\|") if "table" in place.within else text
    if place.kind == "address":
        address = quote(text.strip(), safe="%/:?#@!$&+,;=*")
        return re.sub(r"&(?=#?\w+;)", "&amp;", address)
    if place.kind == "file":
        return quote(text, safe="/")
    if place.kind == "title":
        return re.sub(f"[{re.escape(punctuation)}]", r"\\\g<0>", " ".join(text.split()))
    return re.sub(r"\W", "", text)


def _table(table: Table, labels: _Labels) -> str:
    header = [as_cell(name, labels) for name in table.header]
    body = [[as_cell(cell, labels) for cell in row] for row in table.body]
    return laid_out(header, body, table.verbatim)


def _blank_line_after(text: str) -> str:
    return "\n" * max(0, 2 - text[len(text.rstrip()) :].count("\n"))


def _blank_line_to(text: str) -> str:
    return "\n" * max(0, 2 - text[: len(text) - len(text.lstrip())].count("\n"))
