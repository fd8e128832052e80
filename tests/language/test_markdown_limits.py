import pytest
from markdown_it.parser_inline import ParserInline

from plans.language.markdown import images_in, inlines, parse, text_of


@pytest.mark.parametrize("unit", ["![", "[", "![[a]", "[![a]", "[a\n"])
def test_unclosed_brackets_are_read_a_few_times_and_stay_text(monkeypatch, unit):
    looks, look = [], ParserInline.skipToken
    monkeypatch.setattr(ParserInline, "skipToken", lambda *given: looks.append(look(*given)))
    text = f"{unit * 3000}end"
    assert text_of(parse(text)) == text
    assert len(looks) < 10 * len(text)


def test_short_rows_cannot_make_cells_without_end():
    table = "|a" * 100 + "\n" + "|-" * 100 + "\n" + "x\n" * 100 + "\n"
    tokens = parse(table * 10)
    assert len(tokens) < 3 * len(parse(table))
    assert text_of(tokens).count("x") == 1000


def test_a_text_of_many_links_and_open_intervals_keeps_them_all():
    text = "[0, 1) " * 30 + "\n\n" + "[![a [b]](a.png)](https://e.example) " * 1000
    assert sum(token.type == "link_open" for token in inlines(parse(text))) == 1000
    assert images_in(text) == ["a.png"]
