"""Markdown as HTML for a page."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import nh3
from django.urls import reverse
from django.utils.html import escape, format_html, format_html_join
from django.utils.safestring import SafeString, mark_safe
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from plans.engine.context import progress
from plans.engine.context.run import RunContext
from plans.engine.core import steps
from plans.language.markdown import new_parser, text_of
from plans.language.markdown_limits import BoundedParser
from plans.models import Preview, Run
from plans.web.common.pictures import pictures_among

_CITATION = re.compile(r"\[\w+(?:[,;] ?\w+)*\](?!\()")
_IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp")
_SANITISER = nh3.Cleaner(
    attributes={"a": {"href", "title"}, "ol": {"start"}, "img": {"src", "alt"}},
    allowed_classes={
        "th": {"number", "center"},
        "td": {"number", "center"},
        "img": {"made-image", "plot"},
    },
    url_schemes={"http", "https", "mailto"},
)


@dataclass(frozen=True)
class Image:
    url: str
    # Only a chart has one.
    description: str = ""


def as_html(
    text: str,
    titles: Mapping[str, str] | None = None,
    images: Mapping[str, Image] | None = None,
    *,
    is_escaped: bool = True,
) -> SafeString:
    """With `titles`, a citation such as [totals] links to that step."""
    parser = _PARSER if is_escaped else _UNESCAPED
    html = parser.render(text, {"titles": titles or {}, "images": images or {}})
    return mark_safe(_SANITISER.clean(html))


def images_of(run: Run, preview: Preview | None = None) -> dict[str, Image]:
    """Each image that the run was given, or that it or its `preview` has made, by its name."""
    context = RunContext(run)
    found = {
        name: Image(reverse("file-download", args=[each.upload_id]))
        for name, each in context.attachments.items()
        if name.lower().endswith(_IMAGE_SUFFIXES)
    }
    files = (
        steps.files_made_by(preview.rows().only("reused")) if preview else progress.files_made(run)
    )
    for made in context.not_replaced(files):
        for each in pictures_among([made], run.folder):
            url = reverse("made-file", args=[run.id, each.digest, each.name])
            found[each.name] = Image(url, each.description)
    return found


def _citation(state: StateInline, silent: bool) -> bool:
    """A step's id would read as a word of the sentence, so its number stands for it, raised."""
    titles = state.env["titles"]
    match = _CITATION.match(state.src, state.pos, state.posMax)
    cited = re.findall(r"\w+", match[0].lower()) if match else []
    # In silent mode the parser is measuring a link's text, in which brackets are only brackets.
    if silent or not (match and titles.keys() >= set(cited)):
        return False
    links = ((each, titles[each], list(titles).index(each) + 1) for each in cited)
    html = format_html_join("", '<a href="#step-{}" title="{}">[{}]</a>', links)
    state.pending = state.pending.rstrip(" ")
    state.push("html_inline", "", 0).content = f"<sup>{html}</sup>"
    state.pos = match.end()
    return True


def _image(renderer: Any, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
    name = tokens[index].meta["file"]
    caption, image = text_of(tokens[index].children or ()), env["images"].get(name)
    if image is None:
        return escape(f"[Image: {caption or name}]")
    classes = "made-image plot" if image.description else "made-image"
    alt = caption or image.description or name
    return format_html('<img class="{}" src="{}" alt="{}">', classes, image.url, alt)


def _cell(renderer: Any, tokens: Sequence[Token], index: int, *context: Any) -> str:
    token = tokens[index]
    style = {"right": ' class="number"', "center": ' class="center"'}.get(token.meta["align"], "")
    return f"<{token.tag}{style}>"


def _bold_or_as_typed(renderer: Any, tokens: Sequence[Token], index: int, *context: Any) -> str:
    token = tokens[index]
    return renderer.renderToken(tokens, index, *context) if token.markup == "**" else token.markup


_PARSER = new_parser()
_PARSER.add_render_rule("image", _image)
_PARSER.add_render_rule("th_open", _cell)
_PARSER.add_render_rule("td_open", _cell)

# For answers whose data was put in unescaped, in which C:\_x and *a* must keep their marks.
_UNESCAPED = BoundedParser().disable(["image", "escape", "entity"])
for _tag in ("em", "strong", "s"):
    _UNESCAPED.add_render_rule(f"{_tag}_open", _bold_or_as_typed)
    _UNESCAPED.add_render_rule(f"{_tag}_close", _bold_or_as_typed)

for _parser in (_PARSER, _UNESCAPED):
    _parser.inline.ruler.before("link", "citation", _citation)
