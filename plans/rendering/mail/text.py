"""The plain part, for readers who see no HTML."""

import textwrap
from collections.abc import Sequence

from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode

from plans.language.markdown import text_of
from plans.language.wording import width_of

_WIDEST_COLUMN = 40


def as_text(tokens: Sequence[Token]) -> str:
    return _blocks(SyntaxTreeNode(tokens)) + "\n"


def _blocks(parent: SyntaxTreeNode, gap: str = "\n\n") -> str:
    return gap.join(map(_block, parent.children))


def _block(node: SyntaxTreeNode) -> str:
    match node.type:
        case "heading":
            text = _words(node)
            return f"{text}\n{('=' if node.tag == 'h1' else '-') * min(len(text), 72)}"
        case "bullet_list" | "ordered_list":
            first = int(node.attrs.get("start", 1))
            items = enumerate(node.children, start=first)
            return "\n".join(_item("- " if node.tag == "ul" else f"{n}. ", li) for n, li in items)
        case "blockquote":
            return textwrap.indent(_blocks(node), "> ", lambda line: True)
        case "fence" | "code_block":
            return textwrap.indent(node.content.rstrip("\n"), "    ")
        case "hr":
            return "-" * 20
        case "table":
            return _table([row.children for part in node.children for row in part.children])
    return _words(node)


def _item(marker: str, item: SyntaxTreeNode) -> str:
    return marker + textwrap.indent(_blocks(item, "\n"), " " * len(marker))[len(marker) :]


def _table(rows: list[list[SyntaxTreeNode]]) -> str:
    columns = []
    for cells in zip(*rows, strict=True):
        heading, *texts = map(_words, cells)
        width = min(_WIDEST_COLUMN, max(map(width_of, [heading, *texts])))
        pad = str.rjust if cells[0].meta["align"] == "right" else str.ljust
        lines = (heading, "-" * width, *texts)
        columns.append([pad(text, width - width_of(text) + len(text)) for text in lines])
    return "\n".join("  ".join(line).rstrip() for line in zip(*columns, strict=True))


def _words(node: SyntaxTreeNode) -> str:
    if node.type.endswith("break"):
        return "\n"
    if node.type == "image":
        return f"[Image: {text_of(node.to_tokens()) or node.meta['file']}]"
    text = "".join(map(_words, node.children)) if node.children else ""
    if node.type == "link":
        address = str(node.attrs["href"]).removeprefix("mailto:")
        return text if text == address else f"{text} ({address})"
    if node.type == "s":
        # Without its marks, what was struck out would read as if it held.
        return f"~~{text}~~"
    return node.content if node.type in ("text", "code_inline") else text
