import io
import re
import zipfile
from base64 import b64decode

import docx
import pdfplumber
import pypdf
import pytest
import time_machine
from fontTools.ttLib import TTFont

from plans.errors import Fault
from plans.rendering.papers import writing
from plans.rendering.papers.from_markdown import read_markdown
from plans.rendering.papers.from_word import read_word
from plans.rendering.papers.limits import SUFFIXES, refuse_if_plainly_too_large
from plans.rendering.papers.pages import A4, LETTER, page_for
from tests.support.papers import SVG, pages_of, png, words_in

REPORT = """# Sales

Up **12%**, *ahead* of ~~last~~ [the plan](https://example.com/?a=1&b=2), by `sum(x)`.

## Next

3. Hire
   - In Leeds
   - In York

   Soon.
4. Build

> They want it sooner.

1. Again from one

```
a = 1
  b = 2
```

| region | revenue |
|---|---|
| North | 120400.50 |

---
"""
every_format = pytest.mark.parametrize("suffix", SUFFIXES)


@pytest.fixture
def write(tmp_path):
    def write(suffix, text, **pictures):
        paths = {}
        for name, content in pictures.items():
            (tmp_path / name).write_bytes(content)
            paths[name.replace("_", ".")] = str(tmp_path / name)
        target = tmp_path / f"draft{suffix}"
        writing.write(str(target), text, f"Report{suffix}", paths, "UTC", 0)
        return target.read_bytes()

    return write


def table(header, rows):
    lines = [header, ["-"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def test_a_pdf_has_an_outline_links_and_numbers(write):
    content = write(".pdf", REPORT)
    pdf, text = pypdf.PdfReader(io.BytesIO(content)), words_in(".pdf", content)
    title, [section] = pdf.outline
    [link] = pdf.pages[0].annotations
    assert pdf.metadata.title == title.title == "Sales"
    assert section.title == "Next"
    assert link.get_object()["/A"]["/URI"] == "https://example.com/?a=1&b=2"
    assert "3. Hire • In Leeds • In York Soon. 4. Build" in text
    assert "North 120,400.50" in text
    assert text.endswith("1 / 1")


def test_a_word_file_uses_words_own_styles_and_page_numbers(write):
    document = docx.Document(io.BytesIO(write(".docx", REPORT)))
    styles = {paragraph.text: paragraph.style.name for paragraph in document.paragraphs}
    [figures] = document.tables
    assert styles["Sales"] == "Heading 1"
    assert styles["Next"] == "Heading 2"
    assert styles["Hire"] == "List Number"
    assert styles["In York"] == "List Bullet"
    assert figures.cell(1, 1).text == "120,400.50"
    assert figures.cell(1, 1).paragraphs[0].alignment.name == "RIGHT"
    assert figures.rows[0]._tr.xpath("w:trPr/w:tblHeader")
    assert 'w:instr="PAGE"' in document.sections[0].footer._element.xml


def test_a_word_file_reads_back_as_what_was_written(write):
    assert read_word(docx.Document(io.BytesIO(write(".docx", REPORT)))) == read_markdown(REPORT)


def test_a_long_table_repeats_its_header_and_aligns_its_figures(write):
    content = write(".pdf", table(["name", "amount"], [[f"row{n}", n**3] for n in range(60)]))
    with pdfplumber.open(io.BytesIO(content)) as pdf:
        words = pdf.pages[0].extract_words()
    edges = {round(word["x1"]) for word in words if word["text"] in ("8", "729", "8,000")}
    assert [page.split()[:2] for page in pages_of(content)] == [["Name", "Amount"]] * 2
    assert len(edges) == 1


def test_nothing_wide_or_tall_runs_off_the_page(write):
    amounts = [1_000_000 + n for n in range(30)]
    wide = table(["name", *(f"m{n}" for n in range(30))], [["Kettle", *amounts]])
    tall = table(["note", "n"], [["word " * 1500 + "last " + "W" * 200, 1]])
    content = write(".pdf", f"{wide}\n\n{tall}\n\n{'M' * 200}\n\n```\n{'c' * 300}\n```")
    with pdfplumber.open(io.BytesIO(content)) as pdf:
        characters = [each for page in pdf.pages for each in page.chars if each["text"] != " "]
    text = words_in(".pdf", content)
    assert max(each["x1"] for each in characters) < A4.width - 60
    assert max(each["bottom"] for each in characters) < A4.height - 20
    assert re.findall(r"1,000,0\d\d", text) == [f"{amount:,}" for amount in amounts]
    assert text.count("word") == 1500
    assert text.count("W") == 200


@pytest.mark.parametrize(
    ("zone", "page"),
    [("America/Denver", LETTER), ("America/Sao_Paulo", A4), ("Europe/Paris", A4), ("UTC", A4)],
)
def test_the_paper_is_that_of_the_time_zones_country(zone, page):
    assert page_for(zone, []) == page


def test_a_document_that_is_one_wide_table_lies_on_its_side():
    blocks = read_markdown(table([f"m{n}" for n in range(13)], [[1_000_000] * 13]))
    assert page_for("UTC", blocks).width == A4.height


@every_format
def test_text_is_never_a_command(write, suffix):
    hostile = '#read("main.typ") $x$ @a </w:t><script>b</script> { PAGE } =1+1'
    content = write(
        suffix, f"# A\n\n#### {hostile}\n\n{hostile}\x07\n\n{table(['a'], [[hostile]])}"
    )
    assert words_in(suffix, content).count(hostile) == 3


def test_only_web_and_mail_addresses_become_links(write):
    text = "[a](file:///x) [b](../x) [c](//host/x) [d](javascript:x) [e](mailto:a@example.com)"
    assert re.findall(rb'href="(.*?)"', write(".html", text)) == [b"mailto:a@example.com"]


def test_a_pdf_has_a_glyph_for_every_script(write):
    samples = ["Ελλάδα", "Москва", "销售", "売上です", "매출", "שלום", "مرحبا", "भारत", "😀", "✓"]
    content = write(".pdf", "\n\n".join(f"{each} `{each}`" for each in samples))
    with pdfplumber.open(io.BytesIO(content)) as pdf:
        fonts = {each["fontname"].partition("+")[2] for each in pdf.pages[0].chars}
    assert set("".join(samples)) <= set(words_in(".pdf", content))
    for script in ("CJKjp", "Hebrew", "Arabic", "Devanagari", "Emoji"):
        assert any(script in font for font in fonts)


def test_a_word_file_carries_the_glyphs_that_its_reader_may_lack(write):
    with zipfile.ZipFile(io.BytesIO(write(".docx", "Sales 销售"))) as package:
        key = re.search(r'fontKey="{(.*?)}"', package.read("word/fontTable.xml").decode())[1]
        content = bytearray(package.read("word/fonts/font1.odttf"))
    for place, byte in enumerate(bytes.fromhex(key.replace("-", ""))[::-1] * 2):
        content[place] ^= byte
    font = TTFont(io.BytesIO(content))
    assert font["glyf"][font.getBestCmap()[ord("销")]].numberOfContours > 0


def test_an_html_file_carries_those_glyphs_too(write):
    [content] = re.findall(rb"data:font/ttf;base64,(.*?)\)", write(".html", "Sales 销售"))
    assert ord("销") in TTFont(io.BytesIO(b64decode(content))).getBestCmap()


@every_format
def test_a_character_that_no_font_has_is_an_error(write, suffix):
    with pytest.raises(Fault, match=r"U\+10FFFD"):
        write(suffix, table(["a"], [["\U0010fffd"]]))


@every_format
def test_the_same_text_gives_the_same_bytes_on_another_day(write, suffix):
    text = "# שלום\n\n![One](a.png)\n\n![Two](b.svg)"
    first = write(suffix, text, a_png=png(), b_svg=SVG)
    with time_machine.travel("2031-05-06"):
        assert write(suffix, text, a_png=png(), b_svg=SVG) == first
    assert "One Two" in words_in(suffix, first)
    assert b"CreationDate" not in first


@pytest.mark.parametrize(
    ("text", "pictures", "message"),
    [
        ("![](a.png)", {"a_png": b"text"}, "cannot be read as a picture"),
        ("![](a.png)", {"a_png": png()[:60]}, "cannot be read as a picture"),
        ("![](a.svg)", {"a_svg": b"<svg"}, "cannot be read as a picture"),
        ("![](a.svg)", {"a_svg": b"<p/>"}, "could not be typeset"),
        ("![](a.svg)", {"a_svg": SVG.replace(b"rect", b'image href="b.png"')}, "another file"),
        ("![](a.svg)", {"a_svg": SVG.replace(b"</", b"<text>&#x10fffd;</text></")}, "No font"),
        ("# ![](a.png)", {"a_png": png()}, "its own line"),
        ("![](a.png)" * 101, {"a_png": png()}, "100 pictures"),
        ("> " * 9 + "deep", {}, "8 levels"),
    ],
    ids=range(9),
)
def test_what_cannot_be_shown_is_refused(write, text, pictures, message):
    with pytest.raises(Fault, match=message):
        write(".pdf", text, **pictures)


@pytest.mark.parametrize(
    ("piece", "count", "unit"),
    [("a", 1_000_000, "characters"), ("a\n\n", 30_000, "lines"), ("|a|b|\n", 15_000, "cells")],
)
def test_a_text_past_a_limit_is_refused_before_it_is_parsed(piece, count, unit):
    refuse_if_plainly_too_large(piece * count)
    with pytest.raises(Fault, match=unit):
        refuse_if_plainly_too_large(piece * (count + 1))


@every_format
def test_empty_parts_are_no_error(write, suffix):
    text = "#\n\n-\n- a\n\n>\n\n```\n```\n\n| | |\n|-|-|\n\n![](a.png)"
    assert "a" in words_in(suffix, write(suffix, text, a_png=png()))


@pytest.mark.parametrize(
    ("text", "is_mirrored"),
    [
        ("شركة النور has the highest average order.", False),
        ("- شركة النور للتجارة\n- South had no orders in May.", False),
        ("| Customer |\n| - |\n| شركة النور للتجارة |", False),
        ("Acme هي أكبر عميل", True),
        ("| العميل |\n| - |\n| Acme and Sons |", True),
    ],
)
def test_most_of_a_blocks_words_decide_its_direction(write, text, is_mirrored):
    body = docx.Document(io.BytesIO(write(".docx", text))).element.body
    with pdfplumber.open(io.BytesIO(write(".pdf", text))) as pdf:
        first_line = pdf.pages[0].extract_text_lines()[0]
    assert bool(body.xpath("//w:bidi")) == is_mirrored
    assert (b' dir="rtl">' in write(".html", text)) == is_mirrored
    assert (first_line["x0"] > A4.width / 2) == is_mirrored
