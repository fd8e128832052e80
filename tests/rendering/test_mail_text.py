from plans.language.markdown import parse
from plans.rendering.mail.text import as_text


def test_a_table_lines_up_although_an_ideograph_takes_two_places():
    text = as_text(parse("| City | Units |\n| - | - |\n| 東京都 | 1 |\n| Leeds | 20 |"))
    assert text.splitlines()[2:] == ["東京都      1", "Leeds      20"]
