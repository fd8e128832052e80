"""The one Markdown parser, for answers, documents and mail.

It reads CommonMark with tables and strikethrough, and without HTML. A line break is kept.
"""

import re
from collections.abc import Iterator, Sequence
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.token import Token

from plans.language.markdown_limits import BoundedParser
from plans.language.markdown_tables import tidy_tables

_SCHEME = re.compile(r"\s*([a-z][a-z0-9+.-]*):", re.IGNORECASE)
_SAFE_SCHEMES = ("http", "https", "mailto")


class _Parser(BoundedParser):
    def validateLink(self, url: str) -> bool:
        scheme = _SCHEME.match(url)
        return not scheme or scheme[1].lower() in _SAFE_SCHEMES


def new_parser() -> MarkdownIt:
    """For a renderer that adds rules of its own. Its tokens are those of `parse`."""
    parser = _Parser()
    parser.core.ruler.push("inline_limits", _limit_inlines)
    parser.core.ruler.push("tidy_tables", lambda state: tidy_tables(state.tokens))
    return parser


def parse(text: str) -> list[Token]:
    """markdown-it's tokens, ready to be shown.

    An image has `meta["file"]`, the name of a file that the run may or may not have. A table's
    cells are already formatted. Each `th_open` and `td_open` has `meta["numeric"]`, and
    `meta["align"]`, which is left, center or right.
    """
    return _PARSER.parse(text)


def inlines(tokens: Sequence[Token]) -> Iterator[Token]:
    for token in tokens:
        yield from token.children or ()


def images_in(text: str) -> list[str]:
    """The names of the files that `text` embeds, each once."""
    if "![" not in text:
        return []
    images = (token for token in inlines(parse(text)) if token.type == "image")
    return list(dict.fromkeys(token.meta["file"] for token in images))


def text_of(tokens: Sequence[Token]) -> str:
    """The words of inline tokens, such as an image's caption."""
    return "".join(
        "\n" if token.type.endswith("break") else text_of(token.children or ()) or token.content
        for token in tokens
    )


def _limit_inlines(state: StateCore) -> None:
    for token in state.tokens:
        if token.children:
            _keep_marks_as_typed(token.children)
            token.children = list(_without_remote_images(token.children))


def _keep_marks_as_typed(tokens: list[Token]) -> None:
    """In a model's prose, 2*3*4 is a product and __init__ is a name."""
    opened: list[bool] = []
    for index, token in enumerate(tokens):
        if token.tag not in ("em", "strong"):
            continue
        if token.nesting == 1:
            before = tokens[index - 1].content[-1:] if index else ""
            is_in_word = before.isascii() and before.isalnum()
            opened.append(token.markup == "__" or (token.markup == "*" and is_in_word))
        if opened[-1] if token.nesting == 1 else opened.pop():
            tokens[index] = Token("text", "", 0, content=token.markup)


def _without_remote_images(tokens: list[Token]) -> Iterator[Token]:
    """A remote image would tell its host that it was seen, and could carry data in its URL."""
    links_open = 0
    for token in tokens:
        if token.tag == "a":
            links_open += token.nesting
        if token.type != "image":
            yield token
            continue
        address = str(token.attrs["src"])
        name = address.removeprefix("./")
        if name and "/" not in name and not _SCHEME.match(name):
            token.meta["file"] = unquote(name)
            yield token
            continue
        caption = Token("text", "", 0, content=text_of(token.children or ()) or address)
        if links_open:
            yield caption
        else:
            yield Token("link_open", "a", 1, attrs={"href": address})
            yield from (caption, Token("link_close", "a", -1))


_PARSER = new_parser()
