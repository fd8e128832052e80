"""One HTML file, with its styles and pictures inside it. It loads nothing and runs nothing."""

from base64 import b64encode
from collections.abc import Callable
from html import escape
from pathlib import Path

from plans.rendering.fonts import font_by_character
from plans.rendering.papers.blocks import (
    GENERATOR,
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
    plain,
    text_of,
)
from plans.rendering.papers.font_subsets import subsets_of
from plans.rendering.papers.pages import fit
from plans.rendering.papers.paper import Paper

GENERATOR_TAG = f'<meta name="generator" content="{GENERATOR}">'
_STYLES = Path(__file__).with_name("html.css")
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; font-src data:"
# The width of the column of text, as points on paper.
_TABLE_ROOM = 440
# A cell of so few characters, such as a date, is not wrapped.
_SHORT_CELL = 16
_JOINERS = "U+200C-200D, U+FE0F"


def write(paper: Paper) -> bytes:
    def source_of(name: str) -> str:
        picture = paper.pictures[name]
        return f"data:image/{picture.format};base64,{b64encode(picture.content).decode()}"

    blocks: list[Block] = []
    for block in paper.blocks:
        if isinstance(block, Table):
            blocks += [part.table for part in fit(block, _TABLE_ROOM)]
        else:
            blocks.append(block)
    lines = [
        "<!DOCTYPE html>",
        f'<html lang="{paper.language or "en"}">',
        "<head>",
        '<meta charset="utf-8">',
        GENERATOR_TAG,
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{escape(paper.title)}</title>",
        f"<style>\n{_STYLES.read_text(encoding='utf-8')}{_font_rules(blocks)}</style>",
        "</head>",
        f"<body><main>\n{markup(blocks, source_of)}\n</main></body>",
        "</html>\n",
    ]
    return "\n".join(lines).encode()


def _font_rules(blocks: list[Block]) -> str:
    """The fonts make up one family, in which each serves its own characters."""
    fonts, rules = font_by_character(text_of(blocks)), []
    for family, content in subsets_of(fonts).items():
        codes = [f"U+{ord(each):X}" for each in fonts if fonts[each].family == family]
        source = f"url(data:font/ttf;base64,{b64encode(content).decode()})"
        ranges = ", ".join([*codes, _JOINERS])
        rules.append(
            f"@font-face {{ font-family: carried; src: {source}; unicode-range: {ranges} }}\n"
        )
    return "".join(rules)


def markup(blocks: list[Block], source_of: Callable[[str], str]) -> str:
    """`source_of` gives the address of a picture, by its name."""
    return "\n".join(
        _block(block, source_of, ' dir="rtl"' if is_right_to_left(block) else "")
        for block in blocks
    )


def _inside(blocks: list[Block], source_of: Callable[[str], str]) -> str:
    """They inherit their direction."""
    return "\n".join(_block(block, source_of, "") for block in blocks)


def _block(block: Block, source_of: Callable[[str], str], direction: str) -> str:
    match block:
        case Heading(level, line):
            return f"<h{level}{direction}>{_line(line)}</h{level}>"
        case Paragraph(line):
            return f"<p{direction}>{_line(line)}</p>"
        case Code(text):
            return f"<pre><code>{escape(text)}</code></pre>"
        case Quote(blocks):
            return f"<blockquote{direction}>{_inside(blocks, source_of)}</blockquote>"
        case Listing(start, items):
            inner = "\n".join(f"<li>{_inside(item, source_of)}</li>" for item in items)
            if start is None:
                return f"<ul{direction}>{inner}</ul>"
            return f'<ol start="{start}"{direction}>{inner}</ol>'
        case Table():
            # A wide table scrolls, and the keyboard must be able to do that.
            return f'<div class="wide" tabindex="0"{direction}>{_table(block)}</div>'
        case Figure(name, caption):
            picture = f'<img src="{escape(source_of(name))}" alt="{escape(caption or name)}">'
            below = f"<figcaption{direction}>{escape(caption)}</figcaption>" if caption else ""
            return f"<figure>{picture}{below}</figure>"
        case Rule():
            return "<hr>"


def _table(table: Table) -> str:
    classes = []
    for column, alignment in enumerate(table.alignments):
        is_short = all(len(plain(row[column])) <= _SHORT_CELL for row in table.rows[1:])
        classes.append(f' class="{alignment}{" short" if is_short else ""}"')

    def row_of(cells: list[Line], tag: str) -> str:
        pairs = zip(cells, classes, strict=True)
        inner = "".join(f"<{tag}{attribute}>{_line(cell)}</{tag}>" for cell, attribute in pairs)
        return f"<tr>{inner}</tr>\n"

    body = "".join(row_of(row, "td") for row in table.rows[1:])
    return f"<table><thead>{row_of(table.rows[0], 'th')}</thead><tbody>{body}</tbody></table>"


def _line(line: Line) -> str:
    return "".join(map(_span, line))


def _span(span: Span) -> str:
    text = escape(span.text).replace("\n", "<br>")
    styles = {"code": span.code, "strong": span.bold, "em": span.italic, "s": span.struck}
    for tag, is_set in styles.items():
        if is_set:
            text = f"<{tag}>{text}</{tag}>"
    return f'<a href="{escape(span.link)}" rel="noreferrer">{text}</a>' if span.link else text
