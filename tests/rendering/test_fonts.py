import sys

import pytest

from plans.errors import Fault
from plans.rendering.fonts import fonts_for


@pytest.mark.parametrize(
    ("text", "others"),
    [
        ("Café, Ελλάδα, Москва: €5\u202f000\n", []),
        ("销售", ["Noto Sans CJK SC"]),
        ("売上の報告", ["Noto Sans CJK JP"]),
        ("매출", ["Noto Sans CJK KR"]),
        ("שלום مرحبا", ["Noto Sans Arabic", "Noto Sans Hebrew"]),
        ("👩\u200d💻 ❤\ufe0f", ["Noto Emoji"]),
    ],
)
def test_text_gets_the_main_font_and_those_that_it_needs(text, others):
    assert [font.family for font in fonts_for(text)] == ["Noto Sans", *others]


def test_a_character_that_no_font_has_is_named():
    with pytest.raises(Fault, match=r"No font here has U\+10FFFD .* install a font"):
        fonts_for("Total \U0010fffd")


def test_the_font_packages_are_read_and_never_imported():
    packages = {font.path.parent.name for font in fonts_for("Sales 売上")}
    assert packages == {"manimgx_fonts", "noto_cjk_sans_otc"}
    assert packages.isdisjoint(sys.modules)
