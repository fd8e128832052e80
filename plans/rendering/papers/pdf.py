"""A PDF. The blocks reach `pdf.typ` as JSON, so no text is ever read as Typst's markup."""

import json
import re
import unicodedata
from pathlib import Path

from plans.language.values import JsonObject
from plans.rendering.fonts import monospaced
from plans.rendering.papers import pages, typesetter
from plans.rendering.papers.blocks import (
    Block,
    Code,
    Figure,
    Heading,
    Line,
    Listing,
    Paragraph,
    Quote,
    Rule,
    Span,
    Table,
    is_right_to_left,
    text_of,
)
from plans.rendering.papers.measuring import width_of
from plans.rendering.papers.paper import Paper

_TEMPLATE = Path(__file__).with_name("pdf.typ")
_BODY_SIZE = 10
_HEADING_SIZES = (22, 15, 12, 10.5, 10, 10)
_CODE_SIZE = 8.5
_FOOTER_TITLE = 60
# A table of few rows moves to the next page whole only if they are short.
_FEW_CHARACTERS = 1000
# Typst finds the places to break Thai, Lao, Myanmar, Khmer and CJK text, which has no spaces.
_WORD = re.compile(r"[^ \n\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3000-\u9fff\uff00-\uffef]+")


def write(paper: Paper) -> bytes:
    setter = _Setter(paper)
    short_title = paper.title[:_FOOTER_TITLE] + ("…" if paper.title[_FOOTER_TITLE:] else "")
    data = {
        "title": paper.title,
        "footer": short_title,
        "language": paper.language or "en",
        "width": paper.page.width,
        "height": paper.page.height,
        "margin": pages.MARGIN,
        "indent": pages.INDENT,
        "padding": pages.CELL_PADDING,
        "size": _BODY_SIZE,
        "code-size": _CODE_SIZE,
        "code-font": monospaced().family,
        "blocks": [
            part
            for block in paper.blocks
            for part in setter.blocks([block], paper.page.text_width, is_right_to_left(block))
        ],
    }
    files = {setter.files[name]: picture.content for name, picture in paper.pictures.items()}
    files["paper.json"] = json.dumps(data).encode()
    texts = [paper.title, text_of(paper.blocks), *(each.text for each in paper.pictures.values())]
    template = _TEMPLATE.read_text(encoding="utf-8")
    return typesetter.typeset(template, "".join(texts), files, ".pdf", paper.scratch)


class _Setter:
    """Turns blocks into the template's data. `room` is the width that is left for them."""

    def __init__(self, paper: Paper) -> None:
        self.paper = paper
        self.files = {
            name: f"{number}.{picture.format}"
            for number, (name, picture) in enumerate(paper.pictures.items())
        }

    def blocks(self, blocks: list[Block], room: float, rtl: bool) -> list[JsonObject]:
        return [
            {"rtl": rtl and not isinstance(block, Code), **part}
            for block in blocks
            for part in self._parts(block, room, rtl)
        ]

    def _parts(self, block: Block, room: float, rtl: bool) -> list[JsonObject]:
        match block:
            case Heading(level, line):
                size = _HEADING_SIZES[level - 1]
                words = _line(line, room / size, bold=True)
                return [{"kind": "heading", "level": level, "size": size, "line": words}]
            case Paragraph(line):
                return [{"kind": "paragraph", "line": _line(line, room / _BODY_SIZE)}]
            case Code(text):
                pieces = _pieces(text, (room - pages.INDENT) / _CODE_SIZE, code=True)
                return [{"kind": "code", "pieces": pieces}]
            case Quote(blocks):
                return [{"kind": "quote", "blocks": self.blocks(blocks, room - pages.INDENT, rtl)}]
            case Listing(start, items):
                marker = "" if start is None else f"{start + len(items)}."
                indent = pages.INDENT + width_of(marker[2:]) * _BODY_SIZE
                inner = [self.blocks(item, room - indent, rtl) for item in items]
                return [{"kind": "list", "start": start, "items": inner}]
            case Table():
                return [_table(part) for part in pages.fit(block, room)]
            case Figure(name, caption):
                picture = self.paper.pictures[name]
                width, _ = self.paper.page.picture_size(picture.width, picture.height, room)
                below = _line([Span(caption)], room / _BODY_SIZE) if caption else []
                figure = {"file": self.files[name], "width": width, "alt": caption or name}
                return [{"kind": "figure", "caption": below, **figure}]
            case Rule():
                return [{"kind": "rule"}]


def _table(fitted: pages.FittedTable) -> JsonObject:
    table, ems = fitted.table, fitted.ems
    header, *rows = (
        [_line(cell, room, bold=number == 0) for cell, room in zip(row, ems, strict=True)]
        for number, row in enumerate(table.rows)
    )
    return {
        "kind": "table",
        "size": fitted.font_size,
        "widths": fitted.widths,
        "alignments": table.alignments,
        "header": header,
        "cells": [cell for row in rows for cell in row],
        "breakable": len(rows) > pages.FEW_ROWS or len(text_of([table])) > _FEW_CHARACTERS,
        "tall": any(map(fitted.is_tall, table.rows)),
    }


def _line(line: Line, ems: float, *, bold: bool = False) -> str | list[JsonObject]:
    """Most lines are one text with no style, which is much quicker to set as it is."""
    spans = [
        {**vars(span), "text": _pieces(span.text, ems, bold=bold or span.bold, code=span.code)}
        for span in line
    ]
    if len(line) == 1 and line[0] == Span(line[0].text) and len(spans[0]["text"]) == 1:
        return line[0].text
    return spans


def _pieces(text: str, ems: float, *, bold: bool = False, code: bool = False) -> list[str]:
    """The text, cut wherever a word that is too long for its line may be broken."""
    cuts = [0]
    for word in _WORD.finditer(text):
        if width_of(word[0], bold=bold, code=code) > ems:
            for place in range(word.start() + 1, word.end()):
                is_joined = "\u200d" in text[place - 1 : place + 1]
                is_mark = unicodedata.category(text[place]).startswith("M")
                is_due = place - max(cuts[-1], word.start()) >= min(4, ems / 2)
                if is_due and not (is_joined or is_mark):
                    cuts.append(place)
    return [text[start:end] for start, end in zip(cuts, [*cuts[1:], len(text)], strict=True)]
