"""In Markdown, a plan's own words and a model's prose are markup, and all else is text."""

import random
from decimal import Decimal

import pytest
from markdown_it import MarkdownIt

from plans.language.markdown import images_in, inlines, parse, text_of
from plans.language.markdown_templates import render_markdown

BITS = [
    *"*_~`\\[]()<>!#|&;:-+=.\"' \n\t1aé",
    *("**", "__", "~~", "```", "~~~", "\n\n", "    ", "\r", "---", "1. ", "- ", "# ", "> ", "]("),
    *("<b>", "<!--", "&amp;", "&#42;", "[a](http://e.example)", "![a](b.png)", "[ref]", "[ref]: x"),
    *("<http://e.example>", "<a@e.example>", "| a |\n| - |", "2*3", "word"),
]
# Each has room for two values.
TEMPLATES = [
    "{{ a }} {{ b }} end",
    "start {{ a }}{{ b }}",
    "{{ a }}\n{{ b }}\n\nend",
    "**Total**: {{ a }} and *so* {{ b }} _on_",
    "**{{ a }}** and {{ b }}",
    "# x {{ a }}\n## {{ b }}",
    "x {{ a }}\n---\n{{ b }}",
    "- {{ a }}\n- x {{ b }}\n- end",
    "> {{ a }}\n\n1. {{ b }}",
    "[{{ a }}](https://example.com) {{ b }}",
    "[see]{{ a }} {{ b }}[this](https://example.com)\n\n[ref]: https://example.com",
    "`{{ a }}` and `x {{ b }}`",
    "a ` b {{ a }} <{{ b }} >",
    "```\n{{ a }}\n```\n{{ b }}",
    "| One | Two |\n|---|---|\n|x{{ a }}|x{{ b }}|",
    "{{ table([{'One': 'x' + a, 'Two': b}, {'One': 'y', 'Two': 'y'}]) }}",
    "{{ join(['**' + a + '**', b], '\\n- ') }}",
]
WITH_HTML = MarkdownIt("js-default", {"html": True})


def html(template, prose=(), **names):
    return WITH_HTML.render(render_markdown(template, names, prose)).strip()


def words(tokens):
    return "".join("".join(text_of([token]) for token in tokens).split())


def structure(tokens):
    plain = ("text", "softbreak", "hardbreak", "inline", "paragraph_open", "paragraph_close")
    return [token.type for token in [*tokens, *inlines(tokens)] if token.type not in plain]


def cell(chance):
    while not (text := "".join(chance.choices(BITS, k=chance.randint(1, 6)))).strip():
        pass
    return text


@pytest.mark.parametrize("template", TEMPLATES)
def test_any_text_comes_out_as_that_text_and_adds_no_markup(template):
    chance = random.Random(20)
    harmless = render_markdown(template, {"a": "AAA", "b": "BBB"})
    for _ in range(150):
        a, b = cell(chance), cell(chance)
        source = render_markdown(template, {"a": a, "b": b})
        expected = words(parse(harmless)).replace("AAA", a).replace("BBB", b)
        assert words(parse(source)) == "".join(expected.split()), (a, b, source)
        assert structure(WITH_HTML.parse(source)) == structure(WITH_HTML.parse(harmless)), source


def test_any_cell_of_a_table_comes_out_exactly():
    chance = random.Random(21)
    texts = [" ".join(cell(chance).split()) for _ in range(1000)]
    tokens = parse(render_markdown("{{ table(rows) }}", {"rows": [{"A": t} for t in texts]}))
    assert [text_of(token.children) for token in tokens if token.type == "inline"][1:] == texts


@pytest.mark.parametrize("template", ["{{ a }}", "**Total**: {{ a }}", "- {{ a }}"])
@pytest.mark.parametrize(
    "value",
    [
        *("ada_lovelace@example.com", "-5", "2*3", "2 * 3", "1.5", "R&D", "C:\\Users", "a < b"),
        *("#1", "_id", "~5", "a | b", '["a", "b"]', "Hi! (yes)", "https://e.example/a_b?c=1&d=2"),
    ],
)
def test_ordinary_values_are_written_as_they_are(template, value):
    assert render_markdown(template, {"a": value}) == template.replace("{{ a }}", value)


@pytest.mark.parametrize(
    "template",
    [
        "{{ w.text }}",
        "{{ '' + w.text }}",
        "{{ default(w.text, 'none') }}",
        "{{ join([each.output.text for each in loop.items], ' ') }}",
        "{{ item.output.text }}",
    ],
)
def test_a_models_prose_is_markup(template):
    item = {"item": 1, "output": {"text": "**bold**"}}
    names = {"w": {"text": "**bold**"}, "loop": {"items": [item]}, "item": item}
    assert html(template, ["w", "loop"], **names) == "<p><strong>bold</strong></p>"
    assert html(template, [], **names) == "<p>**bold**</p>"


def test_data_that_is_added_to_prose_stays_data():
    found = html("{{ w.text + w.name }}", ["w"], w={"text": "*a* ", "name": "*b*"})
    assert found == "<p><em>a</em> *b*</p>"


def test_a_plan_can_make_a_link_of_data():
    found = html("[{{ name }}]({{ url }})", name="a](x) [b", url="https://e.example/a b) ![c](d")
    address = "https://e.example/a%20b%29%20!%5Bc%5D%28d"
    assert found == f'<p><a href="{address}">a](x) [b</a></p>'


@pytest.mark.parametrize("url", ["javascript:alert(1)", "data:image/png;base64,AA", "file:///x"])
def test_a_link_leads_only_to_the_web_or_to_mail(url):
    assert structure(parse(render_markdown("[a]({{ url }})", {"url": url}))) == []


@pytest.mark.parametrize("name", ["sales.png", "Q3 (final) 5%20.png", "größe.png"])
def test_a_plan_can_embed_a_file_by_a_name_from_data(name):
    assert images_in(render_markdown("![chart]({{ name }})", {"name": name})) == [name]


@pytest.mark.parametrize("address", ["https://e.example/a.png", "//e.example/a.png", "../a.png"])
def test_an_image_from_anywhere_else_is_only_a_link(address):
    assert structure(parse(f"![chart]({address})")) == ["link_open", "link_close"]


def test_data_cannot_cite_a_step():
    assert render_markdown("[q] {{ q }}", {"q": "[q]"}) == "[q] \\[q\\]"


def test_a_table_is_a_block_of_its_own():
    source = render_markdown("Rows: {{ table(rows) }}\nThanks", {"rows": [{"n": 1}]})
    assert source == "Rows: \n\n| n   |\n| --- |\n| 1   |\n\nThanks"


@pytest.mark.parametrize(
    ("name", "values", "shown", "align"),
    [
        ("sales", [1234567, Decimal("-2.5"), None], ["Sales", "1,234,567.0", "-2.5", ""], "right"),
        ("cost", ["$1,200.50", "$3"], ["Cost", "$1,200.50", "$3.00"], "right"),
        ("share", [Decimal("0.123456789"), 1], ["Share", "0.123456789", "1"], "right"),
        (
            "average",
            [Decimal("4711.09304347826"), Decimal("4570.125"), 9],
            ["Average", "4,711.09", "4,570.13", "9.00"],
            "right",
        ),
        ("rate", [Decimal(2) / 3000, 1], ["Rate", "0.000667", "1.000000"], "right"),
        ("lat", [Decimal("51.5073509123456")], ["Lat", "51.5073509123456"], "right"),
        ("month", ["2026-07-01", "2026-08-01"], ["Month", "Jul 2026", "Aug 2026"], "left"),
        ("month", ["2026-07-01", "2026-07-31"], ["Month", "1 Jul 2026", "31 Jul 2026"], "left"),
        ("year", [2025], ["Year", "2025"], "left"),
        ("founded", [1999, 2025], ["Founded", "1999", "2025"], "right"),
        ("order_id", [100234], ["Order ID", "100234"], "left"),
        ("sales_per_year", [100234], ["Sales per year", "100,234"], "right"),
        ("area", ["90210", "10001"], ["Area", "90210", "10001"], "left"),
        ("model", ["3.9", "3.10"], ["Model", "3.9", "3.10"], "left"),
        (
            "due",
            ["2026-07-01", "2026-07-02T09:30:00"],
            ["Due", "1 Jul 2026", "2 Jul 2026 09:30"],
            "left",
        ),
        ("month", ["2026-07"], ["Month", "Jul 2026"], "left"),
        ("Season FY", ["2011-12"], ["Season FY", "2011-12"], "left"),
    ],
)
def test_a_table_is_easy_to_read(name, values, shown, align):
    tokens = parse(render_markdown("{{ table(rows) }}", {"rows": [{name: v} for v in values]}))
    assert [text_of(token.children) for token in tokens if token.type == "inline"] == shown
    assert {token.meta["align"] for token in tokens if token.type == "td_open"} == {align}
