"""markdown-it, with a bound on the work that a text can cause.

The server parses what models write. Left alone, the library reads each unclosed bracket up to a
hundred times, and fills a table's short rows with cells that take no text. Past either bound, the
rest of the brackets or tables stay as they were typed. No text that is meant to be read gets there.
"""

from collections.abc import MutableMapping
from typing import Any

from markdown_it import MarkdownIt, rules_block
from markdown_it.parser_inline import ParserInline
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

# Of looks ahead, and of tokens before a table. A text of nothing but empty cells has three.
_MOST_A_CHARACTER = 4
_MOST_IN_ANY_TEXT = 10_000


class BoundedParser(MarkdownIt):
    def __init__(self) -> None:
        super().__init__("js-default", {"breaks": True})
        self.inline = _BoundedInlines()
        self.block.ruler.at("table", _bounded_table, {"alt": ["paragraph", "reference"]})

    def parse(self, src: str, env: MutableMapping[str, Any] | None = None) -> list[Token]:
        env = {} if env is None else env
        env["looks_left"] = _allowance(src)
        return super().parse(src, env)


class _BoundedInlines(ParserInline):
    def skipToken(self, state: StateInline) -> None:
        """The library calls this to look ahead for the bracket that ends a link's text."""
        state.env["looks_left"] -= 1
        if state.env["looks_left"] < 0:
            state.pos = state.posMax
        else:
            super().skipToken(state)


def _bounded_table(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    has_room = len(state.tokens) < _allowance(state.src)
    return has_room and rules_block.table(state, start, end, silent)


def _allowance(text: str) -> int:
    return _MOST_IN_ANY_TEXT + _MOST_A_CHARACTER * len(text)
