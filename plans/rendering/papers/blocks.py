"""What a document is made of, whatever its format."""

import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, TypeAlias

Alignment: TypeAlias = Literal["start", "center", "right"]
# Recorded in each file as the program that made it.
GENERATOR = "Planroom"
_DIRECTIONS = {"L": "ltr", "R": "rtl", "AL": "rtl"}


@dataclass(frozen=True)
class Span:
    """Text in one style. A newline in it breaks the line."""

    text: str
    bold: bool = False
    italic: bool = False
    struck: bool = False
    code: bool = False
    link: str = ""


Line: TypeAlias = list[Span]


@dataclass
class Heading:
    level: int
    line: Line


@dataclass
class Paragraph:
    line: Line


@dataclass
class Code:
    text: str


@dataclass
class Quote:
    blocks: list["Block"]


@dataclass
class Listing:
    # The first item's number. None for bullets.
    start: int | None
    items: list[list["Block"]]


@dataclass
class Table:
    # The first is the header.
    rows: list[list[Line]]
    alignments: list[Alignment]


@dataclass
class Figure:
    # The name of its picture's file.
    name: str
    caption: str


@dataclass
class Rule:
    pass


Block: TypeAlias = Heading | Paragraph | Code | Quote | Listing | Table | Figure | Rule


def walk(blocks: list[Block]) -> Iterator[Block]:
    """Every block, with those inside quotes and lists, in reading order."""
    for block in blocks:
        yield block
        if isinstance(block, Quote):
            yield from walk(block.blocks)
        elif isinstance(block, Listing):
            for item in block.items:
                yield from walk(item)


def plain(line: Line) -> str:
    return "".join(span.text for span in line)


def text_of(blocks: list[Block]) -> str:
    texts = []
    for block in walk(blocks):
        if isinstance(block, Heading | Paragraph):
            texts.append(plain(block.line))
        elif isinstance(block, Table):
            texts += [plain(cell) for row in block.rows for cell in row]
        elif isinstance(block, Code):
            texts.append(block.text)
        elif isinstance(block, Figure):
            texts.append(block.caption)
    return "\n".join(texts)


def is_right_to_left(block: Block) -> bool:
    """Whether most of its words are. All that it holds then runs the same way.

    Unicode lets the first letter decide, but an English sentence may start with an Arabic name.
    A table goes by its header, since its cells are data in any language.
    """
    if isinstance(block, Code):
        return False
    if isinstance(block, Table):
        block = Table(block.rows[:1], block.alignments)
    words = Counter(map(_direction_of, text_of([block]).split()))
    words.pop("", None)
    # In a tie, the first that was counted is the most common.
    return bool(words) and words.most_common(1)[0][0] == "rtl"


def _direction_of(word: str) -> str:
    """Blank if it has no letter."""
    for character in word:
        if direction := _DIRECTIONS.get(unicodedata.bidirectional(character)):
            return direction
    return ""
