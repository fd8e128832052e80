import pytest

from tests.support.engine import run_plan
from tests.support.model_server import says
from tests.support.plans import agent, calc, sql

FACTS = [calc("total", "1200.304"), calc("share", "0.4385")]
WORDS = "In 2031 the 7 shops took $1,200.30, or 43.9%, up from $1,100.25."


@pytest.mark.parametrize(
    ("steps", "answer"),
    [([], ""), ([agent("words")], "{{ words.text }} Twice that is {{ total.value * 2 }}.")],
)
def test_a_models_figure_that_no_result_shows_is_marked(person, models, steps, answer):
    models.always("cheap", says(WORDS))
    api = person("eve")
    run = run_plan(api, *FACTS, *steps, goal="Our 7 shops in 2031?", document={"answer": answer})
    assert run["unchecked_figures"] == ["$1,100.25"]
    assert run["answer"].startswith(WORDS)
    assert "Unchecked: $1,100.25" in api.browser.get(f"/runs/{run['id']}").text


def test_a_models_figure_is_marked_even_if_the_template_rounds_it(api, models):
    models.always("cheap", says({"total": 1234.567}))
    step = agent("a", outputs={"total": {"type": "number"}})
    run = run_plan(api, step, document={"answer": "{{ money(a.total) }}"})
    assert run["unchecked_figures"] == ["1,234.57"]


def test_a_figure_written_into_the_template_is_a_warning(api):
    template = "Over 500 in Q3: {{ round(a.value, 2) }}, up 12.5%."
    run = api.start(calc("a", "900 - 500"), document={"answer": template})
    [warning] = run["plan"]["problems"]
    assert warning["severity"] == "warning"
    assert warning["field"] == "answer"
    assert warning["message"].startswith("The answer states 12.5, which no step")


@pytest.mark.parametrize(
    ("result", "words", "unchecked"),
    [
        ("-0.12", "Grew 12%.", ["12"]),
        ("-1200.5", "A profit of $1,200.50.", ["$1,200.50"]),
        ("'-1200'", "A profit of 1200.", ["1200"]),
        ("0.12", "Changed by -12%.", ["-12"]),
        ("-0.12", "Changed by -12%.", []),
        ("-0.12", "Changed by –12%.", []),
        ("0.12", "From 12%-12.0%.", []),
        ("1083551.40", "It took $1.08 million, or 1,084k, or $1.1M.", []),
        ("1083551.40", "It took $1.2 million, or $1.1bn.", ["$1.2 million", "$1.1bn"]),
    ],
)
def test_a_figures_sign_and_scale_must_be_the_results(api, models, result, words, unchecked):
    models.always("cheap", says(words))
    assert run_plan(api, sql("a", f"SELECT {result} AS change"))["unchecked_figures"] == unchecked


def test_a_figure_is_checked_however_late_in_the_answer(api, models):
    models.always("cheap", says("It is 42. " * 80 + "Or 77."))
    assert run_plan(api, calc("a", "6 * 7"))["unchecked_figures"] == ["77"]
