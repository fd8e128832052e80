"""A Word file. Text goes only into text elements, so none of it can become a field.

The body is built as XML, since python-docx's own paragraphs and cells take quadratic time.
"""

import io
import re
import unicodedata
import zipfile
from dataclasses import dataclass, replace
from itertools import count, groupby
from pathlib import Path
from typing import Any

import docx
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml.ns import qn
from docx.oxml.parser import parse_xml
from docx.oxml.shape import CT_Inline
from docx.shared import Pt
from lxml.etree import SubElement

from plans.rendering.papers import pages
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
    text_of,
)
from plans.rendering.papers.paper import Paper
from plans.rendering.papers.word_fonts import embed_fonts

_STYLES = Path(__file__).with_name("word_styles.xml")
_RIGHT_TO_LEFT = "\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc"
# Word wants these in runs of their own, with the spaces and marks between and after their words.
_RIGHT_TO_LEFT_RUN = re.compile(rf"([{_RIGHT_TO_LEFT}](?:[{_RIGHT_TO_LEFT}]|[^\w\n])*)")
_EAST_ASIAN = {"ja": "ja-JP", "ko": "ko-KR", "zh": "zh-CN"}
_UNUSED_PARTS = ("thumbnail", "stylesWithEffects", "customXml")
_LIST_LEVELS = 9
_LONGEST_PROPERTY = 255


@dataclass(frozen=True)
class _Place:
    """Where a block stands among lists and quotes."""

    style: str = "BodyText"
    indent: float = 0
    lists: int = 0


def write(paper: Paper) -> bytes:
    writer = _Writer(paper)
    for block in paper.blocks:
        writer.is_mirrored = is_right_to_left(block)
        writer.blocks([block], _Place())
    return writer.finish()


class _Writer:
    def __init__(self, paper: Paper) -> None:
        self.paper, self.document, self.ids = paper, docx.Document(), count(1)
        self.part: Any = self.document.part
        self.body = self.part.element.body
        self.numbering = self.part.numbering_part.element
        self.list_ids: list[int] = []
        # Whether the block that is being written runs right to left.
        self.is_mirrored = False
        self.document.styles.element[:] = parse_xml(_STYLES.read_bytes())[:]
        self.numbering[:] = []
        self.families = embed_fonts(self.part, text_of(paper.blocks))
        self._set_up_page()

    def blocks(self, blocks: list[Block], place: _Place) -> None:
        room = self.paper.page.text_width - place.indent
        for block in blocks:
            match block:
                case Heading(level, line):
                    self._paragraph(self.body, f"Heading{level}", line, place.indent)
                case Paragraph(line):
                    self._paragraph(self.body, place.style, line, place.indent)
                case Code(text):
                    self._paragraph(self.body, "Code", [Span(text)], place.indent)
                case Quote(inner):
                    indent = place.indent + pages.INDENT
                    self.blocks(inner, replace(place, style="Quote", indent=indent))
                case Listing():
                    self._list(block, place)
                case Table():
                    for part in pages.fit(block, room):
                        self._table(part, place.indent)
                case Figure():
                    self._figure(block, place.indent)
                case Rule():
                    self._paragraph(self.body, "Rule", [], place.indent)

    def finish(self) -> bytes:
        self.body.append(self.body.sectPr)
        for number in self.list_ids:
            _add(_add(self.numbering, "num", numId=number), "abstractNumId", val=number)
        for relationships in (self.part.rels, self.part.package.rels):
            for key, each in list(relationships.items()):
                if each.reltype.endswith(_UNUSED_PARTS):
                    del relationships[key]
        self._describe()
        self.document.save(saved := io.BytesIO())
        return _without_times(saved)

    def _set_up_page(self) -> None:
        page, section = self.paper.page, self.document.sections[0]
        section.page_width, section.page_height = Pt(page.width), Pt(page.height)
        if page.width > page.height:
            self.body.sectPr.pgSz.set(qn("w:orient"), "landscape")
        section.left_margin = section.right_margin = Pt(pages.MARGIN)
        section.top_margin = section.bottom_margin = Pt(pages.MARGIN)
        section.footer_distance = Pt(pages.MARGIN / 2)
        footer = section.footer.paragraphs[0]._p
        for field, before in (("PAGE", ""), ("NUMPAGES", " / ")):
            self._runs(footer, Span(before))
            self._runs(_add(footer, "fldSimple", instr=field), Span("1"))

    def _describe(self) -> None:
        """Replace what python-docx's template says of its author, its dates and its version."""
        properties = self.document.core_properties
        properties._element[:] = []
        properties.title, properties.author = self.paper.title[:_LONGEST_PROPERTY], GENERATOR
        settings = self.document.settings.element
        settings[:] = []
        if self.families:
            _add(settings, "embedTrueTypeFonts")
            _add(settings, "saveSubsetFonts")
        uri = "http://schemas.microsoft.com/office/word"
        _add(_add(settings, "compat"), "compatSetting", name="compatibilityMode", uri=uri, val=15)
        if language := _EAST_ASIAN.get(self.paper.language):
            [default] = self.document.styles.element.iter(qn("w:lang"))
            default.set(qn("w:eastAsia"), language)

    def _paragraph(
        self,
        parent: Any,
        style: str,
        line: Line,
        indent: float = 0,
        *,
        item: tuple[int, int] | None = None,
        keep_with_next: bool = False,
        alignment: str = "start",
        size: float | None = None,
    ) -> Any:
        """`item` is a list's id and level. The order of the properties is the schema's."""
        paragraph = _add(parent, "p")
        properties = _add(paragraph, "pPr")
        _add(properties, "pStyle", val=style)
        if keep_with_next:
            _add(properties, "keepNext")
        if item:
            numbering = _add(properties, "numPr")
            _add(numbering, "ilvl", val=item[1])
            _add(numbering, "numId", val=item[0])
        is_mirrored = style != "Code" and self.is_mirrored
        if is_mirrored:
            _add(properties, "bidi")
        if indent:
            _add(properties, "ind", left=_twips(indent))
        if alignment != "start":
            # In a right-to-left paragraph, Word's "left" is the right.
            side = "left" if is_mirrored and alignment == "right" else alignment
            _add(properties, "jc", val=side)
        for span in line:
            self._runs(self._link(paragraph, span.link) if span.link else paragraph, span, size)
        return paragraph

    def _runs(self, parent: Any, span: Span, size: float | None = None) -> None:
        for place, part in enumerate(_RIGHT_TO_LEFT_RUN.split(span.text)):
            for family, text in self._by_family(part):
                _run(parent, replace(span, text=text), size, family, is_mirrored=place % 2 == 1)

    def _by_family(self, text: str) -> list[tuple[str, str]]:
        """Stretches of the text, each with its embedded font's family, or with none."""
        if self.families.keys().isdisjoint(text):
            return [("", text)] if text else []
        families = [""]
        for character in text:
            # A joiner or a variation selector belongs to what stands before it.
            is_attached = unicodedata.category(character) in ("Cf", "Mn")
            families.append(self.families.get(character, families[-1] if is_attached else ""))
        groups = groupby(zip(families[1:], text, strict=True), lambda pair: pair[0])
        return [(family, "".join(each for _, each in pairs)) for family, pairs in groups]

    def _link(self, paragraph: Any, address: str) -> Any:
        key = f"link{next(self.ids)}"
        self.part.rels.add_relationship(RELATIONSHIP_TYPE.HYPERLINK, address, key, True)
        return SubElement(paragraph, qn("w:hyperlink"), {qn("r:id"): key})

    def _list(self, listing: Listing, place: _Place) -> None:
        last = "" if listing.start is None else str(listing.start + len(listing.items))
        hanging = pages.INDENT + 5 * len(last[2:])
        inner = _Place("ListContinue", place.indent + hanging, place.lists + 1)
        # Each list has a numbering of its own, or Word would count on from the last list.
        self.list_ids.append(number := next(self.ids))
        definition = _add(self.numbering, "abstractNum", abstractNumId=number)
        _add(definition, "multiLevelType", val="multilevel")
        for depth in range(_LIST_LEVELS):
            level = _add(definition, "lvl", ilvl=depth)
            _add(level, "start", val=1 if listing.start is None else listing.start)
            _add(level, "numFmt", val="bullet" if listing.start is None else "decimal")
            marker = "•–"[depth % 2] if listing.start is None else f"%{depth + 1}."
            _add(level, "lvlText", val=marker)
            left = max(hanging, inner.indent + (depth - place.lists) * pages.INDENT)
            _add(_add(level, "pPr"), "ind", left=_twips(left), hanging=_twips(hanging - 4))
        style = "ListBullet" if listing.start is None else "ListNumber"
        for item in listing.items:
            line, rest = [], item
            if item and isinstance(item[0], Paragraph):
                line, rest = item[0].line, item[1:]
            self._paragraph(self.body, style, line, item=(number, place.lists))
            self.blocks(rest, inner)

    def _table(self, fitted: pages.FittedTable, indent: float) -> None:
        table, widths = fitted.table, [_twips(width) for width in fitted.widths]
        element = _add(self.body, "tbl")
        properties = _add(element, "tblPr")
        _add(properties, "tblStyle", val="ReportTable")
        if self.is_mirrored:
            _add(properties, "bidiVisual")
        _add(properties, "tblW", w=sum(widths), type="dxa")
        _add(properties, "tblInd", w=_twips(indent), type="dxa")
        _add(properties, "tblLayout", type="fixed")
        _add(properties, "tblLook", val="0620", firstRow=1, noHBand=1, noVBand=1)
        grid = _add(element, "tblGrid")
        for width in widths:
            _add(grid, "gridCol", w=width)
        size = None if fitted.font_size == pages.TABLE_SIZE else fitted.font_size
        is_short = len(table.rows[1:]) <= pages.FEW_ROWS
        for number, cells in enumerate(table.rows, start=1):
            row = _add(element, "tr")
            row_properties = _add(row, "trPr")
            # Word clips a row that may not split and is taller than the page.
            if not fitted.is_tall(cells):
                _add(row_properties, "cantSplit")
            if number == 1:
                _add(row_properties, "tblHeader")
            for line, width, alignment in zip(cells, widths, table.alignments, strict=True):
                cell = _add(row, "tc")
                _add(_add(cell, "tcPr"), "tcW", w=width, type="dxa")
                self._paragraph(
                    cell,
                    "TableHeading" if number == 1 else "TableText",
                    line,
                    keep_with_next=is_short and number < len(table.rows),
                    alignment=alignment,
                    size=size,
                )
        # Word joins tables that touch.
        self._paragraph(self.body, "AfterTable", [])

    def _figure(self, figure: Figure, indent: float) -> None:
        picture, page = self.paper.pictures[figure.name], self.paper.page
        width, height = page.picture_size(picture.width, picture.height, page.text_width - indent)
        key, _ = self.part.get_or_add_image(io.BytesIO(picture.content))
        inline = CT_Inline.new_pic_inline(next(self.ids), key, "picture", Pt(width), Pt(height))
        inline.docPr.set("descr", figure.caption or figure.name)
        has_caption = bool(figure.caption)
        paragraph = self._paragraph(self.body, "Figure", [], indent, keep_with_next=has_caption)
        _add(_add(paragraph, "r"), "drawing").append(inline)
        if has_caption:
            self._paragraph(self.body, "Caption", [Span(figure.caption)], indent)


def _run(parent: Any, span: Span, size: float | None, family: str, *, is_mirrored: bool) -> None:
    run = _add(parent, "r")
    properties = _add(run, "rPr")
    if span.link or span.code:
        _add(properties, "rStyle", val="Hyperlink" if span.link else "InlineCode")
    if family:
        _add(properties, "rFonts", ascii=family, hAnsi=family, eastAsia=family, cs=family)
    for tags, is_on in (("b bCs", span.bold), ("i iCs", span.italic), ("strike", span.struck)):
        for tag in tags.split() if is_on else ():
            _add(properties, tag)
    if size:
        _add(properties, "sz", val=round(size * 2))
        _add(properties, "szCs", val=round(size * 2))
    if is_mirrored:
        _add(properties, "rtl")
    for number, line in enumerate(span.text.split("\n")):
        if number:
            _add(run, "br")
        SubElement(run, qn("w:t"), {qn("xml:space"): "preserve"}).text = line


def _add(parent: Any, tag: str, /, **attributes: object) -> Any:
    named = {qn(f"w:{name}"): str(value) for name, value in attributes.items()}
    return SubElement(parent, qn(f"w:{tag}"), named)


def _twips(points: float) -> int:
    return int(points * 20)


def _without_times(saved: io.BytesIO) -> bytes:
    """A zip file dates its entries, so the same text would give other bytes each time."""
    output = io.BytesIO()
    with zipfile.ZipFile(saved) as source, zipfile.ZipFile(output, "w") as target:
        for name in source.namelist():
            target.writestr(zipfile.ZipInfo(name), source.read(name), zipfile.ZIP_DEFLATED)
    return output.getvalue()
