"""SQL, the calculator and Python give the figures that `fractions` and `statistics` give."""

import io
import math
import statistics
from decimal import Decimal
from fractions import Fraction
from itertools import accumulate
from random import Random

import duckdb
import openpyxl
import pytest

from plans.errors import Fault
from plans.language.evaluator import evaluate
from plans.language.expressions import parse
from plans.tables.sql import local as queries
from plans.tables.sql.precision import MACROS, precise
from plans.tools.base import Workspace
from plans.tools.python import PYTHON
from tests.support.engine import run_plan
from tests.support.mail_server import body_of
from tests.support.model_server import says
from tests.support.plans import mail, sql, tool

MEMORY = 2**29


def make_rows():
    random = Random(14)
    return [
        {
            "id": n,
            "g": n // 6,
            "a": Decimal(random.randint(-(10**digits) // 3, 10**digits)).scaleb(-2),
            "b": Decimal(random.choice([40, 80, 125, 200, 300, 1600, 2500])).scaleb(-2),
            "n": random.choice([1, 2, 3, 4, 6, 7, 8, 10, 12]),
        }
        for n in range(600)
        for digits in [(3, 5, 7, 10)[n // 150]]
    ]


ROWS = make_rows()
EXACT_ROWS = [{name: Fraction(value) for name, value in row.items()} for row in ROWS]
GROUPS = [EXACT_ROWS[start : start + 6] for start in range(0, len(ROWS), 6)]


def to_the_cent(value):
    cents = math.floor(abs(value) * 100 + Fraction(1, 2))
    return Decimal(cents if value > 0 else -cents).scaleb(-2)


def select(text, kind="DECIMAL(18,2)", rows=ROWS, **params):
    types = ["BIGINT", "BIGINT", kind, kind, "BIGINT"]
    table = {"columns": list(ROWS[0]), "types": types, "rows": rows}
    sources = {"stored": [], "results": {"t": table}, "time_zone": "UTC", "today": ""}
    return queries.select(text, params, sources, MEMORY, 10**7)


def column(text, *arguments, **params):
    return [next(iter(row.values())) for row in select(text, *arguments, **params)["rows"]]


def python(code, **params):
    return PYTHON.run({"code": code, "params": params}, Workspace())["value"]


def calculate(formula, **names):
    return evaluate(parse(formula), names)


# Each reads the same in SQL, in an expression and in Python.
FORMULAS = {
    "a / 2": lambda a, b, n: a / 2,
    "a * 15 / 100": lambda a, b, n: a * 15 / 100,
    "a / b": lambda a, b, n: a / b,
    "a / n / b": lambda a, b, n: a / n / b,
    "a / (b / n)": lambda a, b, n: a / (b / n),
    "a / 3 * 1.5": lambda a, b, n: a / 2,
    "a / 6 + a / 3": lambda a, b, n: a / 2,
    "((a + 0.01) / 2 - a / 2) * n": lambda a, b, n: n / 200,
    "((b + 0.01) / b - 1) * 100": lambda a, b, n: 1 / b,
    "a * b * 0.5": lambda a, b, n: a * b / 2,
    "n * 201 / 200": lambda a, b, n: n * 201 / 200,
}
COLUMN_TYPES = ["DECIMAL(18,2)", "DOUBLE"]


def expected(formula):
    return [to_the_cent(FORMULAS[formula](row["a"], row["b"], row["n"])) for row in EXACT_ROWS]


@pytest.mark.parametrize("formula", FORMULAS)
@pytest.mark.parametrize("kind", COLUMN_TYPES)
def test_sql_rounds_to_the_cent(formula, kind):
    assert column(f"SELECT round({formula}, 2) FROM t ORDER BY id", kind) == expected(formula)


@pytest.mark.parametrize("formula", FORMULAS)
def test_an_expression_rounds_to_the_cent(formula):
    assert [calculate(f"round({formula}, 2)", **row) for row in ROWS] == expected(formula)


@pytest.mark.parametrize("formula", FORMULAS)
def test_python_rounds_to_the_cent(formula):
    code = f"[round({formula}, 2) for a, b, n in [(r['a'], r['b'], r['n']) for r in rows]]"
    assert python(code, rows=ROWS) == expected(formula)


@pytest.mark.parametrize("formula", FORMULAS)
def test_money_of_an_unrounded_sql_figure(formula):
    figures = column(f"SELECT {formula} FROM t ORDER BY id")
    assert [calculate("money(x)", x=x) for x in figures] == [f"{x:,}" for x in expected(formula)]


@pytest.mark.parametrize(
    "text",
    [
        "SELECT (a / 2)::DECIMAL(18, 2) FROM t ORDER BY id",
        "SELECT round(TRY_CAST(a / 2 AS DECIMAL(38, 14)), 2) FROM t ORDER BY id",
        "SELECT (a * 50 / 1)::BIGINT / 100 FROM t ORDER BY id",
        "SELECT round(a::FLOAT / 2, 2) FROM t ORDER BY id",
        "SELECT printf('%.2f', a / 2)::DECIMAL(18, 2) FROM t ORDER BY id",
        "SELECT format('{1:.2f}', id, a * 0.5)::DECIMAL(18, 2) FROM t ORDER BY id",
        "SELECT round(a / $parts, $places) FROM t ORDER BY id",
        "WITH h AS (SELECT id, a / 2 AS half FROM t) SELECT half.round(2) FROM h ORDER BY id",
        "SELECT round((SELECT u.a / 2 FROM t u WHERE u.id = t.id), 2) FROM t ORDER BY id",
        "SELECT [round(x / 2, 2) FOR x IN [a]][1] FROM t ORDER BY id",
        "SELECT round(COLUMNS('^a$') / 2, 2) FROM t ORDER BY id",
    ],
)
def test_every_way_to_the_cent_in_sql(text):
    assert column(text, parts=2, places=2) == expected("a / 2")


def amounts(group):
    return [row["a"] for row in group]


def mad(values):
    return statistics.median(abs(each - statistics.median(values)) for each in values)


def decile(values, number):
    return statistics.quantiles(values, n=10, method="inclusive")[number - 1]


AGGREGATES = {
    "avg(a)": lambda group: statistics.mean(amounts(group)),
    "sum(a) / count(*)": lambda group: statistics.mean(amounts(group)),
    "sum(a / n)": lambda group: sum(row["a"] / row["n"] for row in group),
    "avg(a / b)": lambda group: statistics.mean(row["a"] / row["b"] for row in group),
    "median(a)": lambda group: statistics.median(amounts(group)),
    "median(a) FILTER (id % 6 < 4)": lambda group: statistics.median(amounts(group)[:4]),
    "list_median(list(a))": lambda group: statistics.median(amounts(group)),
    "list_aggr(list(a), 'median')": lambda group: statistics.median(amounts(group)),
    "mad(a)": lambda group: mad(amounts(group)),
    "quantile_cont(a, 0.9)": lambda group: decile(amounts(group), 9),
    "quantile_cont(a, [0.1, 0.3])[2]": lambda group: decile(amounts(group), 3),
    "percentile_cont(0.3) WITHIN GROUP (ORDER BY a DESC)": lambda group: decile(amounts(group), 7),
}


@pytest.mark.parametrize("aggregate", AGGREGATES)
@pytest.mark.parametrize("kind", COLUMN_TYPES)
def test_aggregates_to_the_cent(aggregate, kind):
    found = column(f"SELECT round({aggregate}, 2) FROM t GROUP BY g ORDER BY g", kind)
    assert found == [to_the_cent(AGGREGATES[aggregate](group)) for group in GROUPS]


@pytest.mark.parametrize("aggregate", ["median(a)", "mad(a)", "quantile_cont(a, 0.9)"])
def test_quantiles_are_exact_without_rounding(aggregate):
    found = column(f"SELECT {aggregate} FROM t GROUP BY g ORDER BY g")
    assert found == [AGGREGATES[aggregate](group) for group in GROUPS]


@pytest.mark.parametrize("aggregate", ["avg(a)", "median(a)", "sum(a / n)"])
def test_window_functions_to_the_cent(aggregate):
    found = column(f"SELECT round({aggregate} OVER (PARTITION BY g), 2) FROM t ORDER BY id")
    assert found[::6] == [to_the_cent(AGGREGATES[aggregate](group)) for group in GROUPS]


def test_a_running_sum_of_quotients_is_exact():
    found = column("SELECT sum(a / 10) OVER (ORDER BY id) FROM t ORDER BY id")
    assert found == list(accumulate(row["a"] / 10 for row in ROWS))


@pytest.mark.parametrize("function", ["mean", "median"])
def test_pythons_statistics_to_the_cent(function):
    code = f"import statistics\n[round(statistics.{function}(each), 2) for each in groups]"
    groups = [amounts(ROWS[start : start + 6]) for start in range(0, len(ROWS), 6)]
    right = [to_the_cent(getattr(statistics, function)(amounts(group))) for group in GROUPS]
    assert python(code, groups=groups) == right


def test_a_quotient_equals_its_decimal():
    assert column("SELECT count(*) FROM t WHERE a / 10 = a * 0.1") == [len(ROWS)]


@pytest.mark.parametrize(
    ("formula", "value"),
    [
        ("1.15 / 10", "0.115"),
        ("(1.15 / 10)::VARCHAR = '0.115'", "1"),
        ("floor(1.15 / 1 * 100)", "115"),
        ("trunc(1.15 / 1, 2)", "1.15"),
        ("(1.15 / 1) % 0.05", "0"),
        ("round_even(1.015 / 1, 2)", "1.02"),
        ("round(-5 / 2)", "-3"),
        ("round(1250 / 1, -2)", "1300"),
        ("round(0.1146::NUMERIC, 2)", "0.11"),
        ("0.1::DOUBLE + 0.2 - 0.3", "0"),
        ("12345678901234.56 / 1", "12345678901234.56"),
        ("round(12345678901234.56 / 2, 2)", "6172839450617.28"),
        ("round(1234567890123.45 / 2, 2)", "617283945061.73"),
        ("12345678901234567.89 * 3 + 0.01", "37037036703703703.68"),
        ("1e-155 * 2", "2e-155"),
        ("round(1e300 / 2, 2)", "5e299"),
        (
            "* FROM (SELECT 1.15 AS x, 1 AS g) PIVOT (sum(x / 2)::DECIMAL(9, 2) FOR g IN (1))",
            "0.58",
        ),
        ("1 / 3", "0.3333333333333333"),
        ("9000000000 * 9000000000", "81e18"),
        ("1000::DECIMAL(38,10) * 1000::DECIMAL(38,10) * 1000.5::DECIMAL(38,10)", "1000500000"),
        ("x * x * x * x FROM (SELECT 1.1::DECIMAL(38,10) AS x)", "1.4641"),
    ],
)
def test_edges_in_sql(formula, value):
    assert column(f"SELECT {formula}") == [Decimal(value)]


@pytest.mark.parametrize(
    ("code", "value"),
    [
        ("x", Decimal("12345678901234.56")),
        ("1.0000000005", Decimal("1.0000000005")),
        ("1e-155", Decimal("1e-155")),
        (
            "[round(2.5), round(-2.5), round(25, -1), round(1e300, 2)]",
            [3, -3, 30, Decimal("1e300")],
        ),
        ("from decimal import Decimal\nround(Decimal('0.125'), 2)", Decimal("0.13")),
        ("1.15 / 10 == 0.115", True),
        ("0 < 0.115 <= 1.15 / 10", True),
        ("0.1 + 0.2 - 0.3", 0),
        ("due = 0.3\nfor paid in (0.1, 0.2):\n    due -= paid\ndue == 0", True),
        ("int(1.15 * 100)", 115),
        ("f'{1.15 / 10} {1.15 / 10:,.2f} {0.00125:.2%}'", "0.115 0.12 0.13%"),
        ("['%s %.2f' % ('a', 1.005), '%.2f' % 1.005]", ["a 1.01", "1.01"]),
        ("['{} {:.2f}'.format(1.005, 1.005), format(1.005, '.2f')]", ["1.005 1.01", "1.01"]),
        ("type = abs = 2\nround(1.005 * type - 1.005, abs)", Decimal("1.01")),
        ("a = b = {1, 2}\na -= {1}\nb", [2]),
        ("a = b = [1]\na += [2]\nb", [1, 2]),
        ("0.1 + 0.2 + -0.3", 0),
        ("sum(each for each in [1000.10, 2000.20, -3000.30])", 0),
        ("[sum([[1], [2]], []), sum([1, 2], start=3), sum([])]", [[1, 2], 6, 0]),
        ("due = 0\nfor each in [19.99] * 5000 + [-99950]:\n    due += each\ndue", 0),
        ("due = {'a': 0.3}\ndue['a'] -= 0.1\ndue['a'] -= 0.2\ndue", {"a": 0}),
        ("keys, due = [0, 1], [1, 1]\ndue[keys.pop()] += 0.5\ndue", [1, Decimal("1.5")]),
        ("a = [1, 2]\na[:1] += [3]\na", [1, 3, 2]),
        ("class A:\n    pass\na = A()\na.due = 0.1 * 3\na.due -= 0.3\na.due", 0),
        ("[1.15 // 0.05, 1.15 % 0.05, divmod(0.3, 0.1)]", [23, 0, [3, 0]]),
        ("[-7 // 2, -7 % 3, -7.5 // 2, -7.5 % 2, 1e-20 % 1]", [-4, 2, -4, 0.5, Decimal("1e-20")]),
        ("0.001 / 3 * 0.003001", Decimal("1.00033333333333e-6")),
        ("1e-20 + 2e-20 - 1e-21", Decimal("2.9e-20")),
        ("from decimal import Decimal\nround(Decimal(1.005), 2)", Decimal("1.01")),
        ("['{a:.2f}'.format(a=1.005), '%(a).2f' % {'a': 1.005}]", ["1.01", "1.01"]),
        ("a, b, c = '{:.2f}', '%.2f', (1.005,)\n[a.format(*c), b % c]", ["1.01", "1.01"]),
        ("'{a} {:.2f} {:.1f}'.format(1.005, 0.25, a=1)", "1 1.01 0.3"),
        ("places = 2\nf'{1.005:.{places}f} {1.5!r:>4} {\"a\":>2}'", "1.01  1.5  a"),
        ("'{:{}} {} {:.0f}'.format('a', 1, 1.25, 2.0)", "a 1.25 2"),
        ("'%*s %s %.0f' % (1, 'a', 1.25, 2.0)", "a 1.25 2"),
        ("def _round(x):\n    return round(x, 2)\n_round(1.005)", Decimal("1.01")),
        ("sum = max = math = 2\nsum + max * 0.25 + math", Decimal("4.5")),
    ],
)
def test_edges_in_python(code, value):
    assert python(code, x=Decimal("12345678901234.56")) == value


def test_a_traceback_shows_the_code_as_written():
    with pytest.raises(Fault, match=r"line 3[\s\S]*1 - 'a'") as raised:
        python("# A comment\n\n1 - 'a'")
    assert "subtract" not in raised.value.message


@pytest.mark.parametrize(
    ("formula", "value"),
    [
        ("1 / 3 * 3 == 1", True),
        ("sum(unique([2.5, 2.50, 5.00 / 2]))", Decimal("2.5")),
        ("len(unique([{'a': 2.5, 'b': [1]}, {'b': [1.0], 'a': 2.50}]))", 1),
        ("len(unique([1, true, '1', [], {}, null]))", 6),
        ("abs(-1 / 3) * 3 - sum([1 / 3, 2 / 3])", 0),
        ("text(123456789012345678901.01 / 3)", "41152263004115226300.3367"),
        ("table([{'n': round(-0.001, 2)}])[-8:]", "| 0.00 |"),
        ("words({'rate': 1.084567})", "1.084567"),
        ("words({'mean': 357224565 / 7})", "51,032,080.7143"),
        ("words({'p': 1e-155})", "1e-155"),
        ("join([1e-155, 2.5e300])", "1e-155, 2.5e+300"),
    ],
)
def test_edges_in_expressions(formula, value):
    assert calculate(formula) == value


UNTOUCHED_IN_MEANING = [
    "SELECT a / 2, sum(b) OVER (), -n, n // 2, n % 2, 1 + 1, (SELECT max(n) * 2 FROM t) FROM t",
    'SELECT "(n * 2)" FROM (SELECT n * 2 FROM t)',
    "FROM (SELECT COLUMNS('^(a|b)$') - n, COLUMNS('^id$') * 2 FROM t)",
    "SELECT * EXCLUDE (a) REPLACE (n + id AS n) FROM t QUALIFY sum(n) OVER (PARTITION BY g) > n + 9",
    "SELECT n + 1 + g, count(*), grouping(n + 1) FROM t GROUP BY ROLLUP (n + 1), g ORDER BY ALL",
    "SELECT g, sum(n) * 2 AS x, x + 1 FROM t GROUP BY ALL HAVING x > 1 ORDER BY ALL DESC LIMIT 1 + 1",
    "FROM (SELECT g, n FROM t) PIVOT (sum(n)::INT, median(n), avg(n * 2) FOR g IN (0, 1))",
    "FROM (PIVOT (SELECT g, n FROM t) ON g IN (0, 1) USING sum(n + 1))",
    "UNPIVOT (SELECT n * 2 AS x, id + n AS y FROM t) ON x, y",
    "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n * 2 + n FROM r WHERE n < 99) FROM r",
    "SELECT n * 2 FROM t UNION SELECT id - n FROM t ORDER BY n * 2",
    "SELECT DISTINCT ON (g + g) g + g, lag(n, 1 + 0) OVER (ORDER BY id) FROM t ORDER BY g + g, id",
    "SELECT d + 1, d - d, d + INTERVAL (n * 2) DAY, d::TIMESTAMP + '1 day'::INTERVAL / 2, NULL + n"
    " FROM t, (SELECT DATE '2026-01-31' AS d)",
    "SELECT median(d), mad(d), avg(d), median(d::TEXT), quantile_cont(d, [0.5]), sum(n > 2)"
    " FROM (SELECT DATE '2026-01-31' + id::INT AS d, n FROM t)",
    "SELECT unnest([1, 2]) + n, list_reduce([1, n], lambda x, y: x + y), [n, 2][1 + 1] FROM t",
    "SELECT (n > 2)::INT, TRY_CAST(n || 'x' AS INT), (n || '')::INT, [n]::INT[], ('{\"a\": 1}'::JSON).a::INT FROM t",
    "SELECT t.id, u.id FROM t ASOF JOIN t u ON t.id - 1 >= u.id + u.g ORDER BY ALL",
    "SELECT n + 1, E'a\\n', $$it's$$, 'é' COLLATE NOCASE = 'É', x: {'a': n}.a, 1 / 0 FROM t -- note",
    "SELECT printf('%d%% %s %5.1f', n, 'a', b * 10), format('{{}} {:>4} {}', n, b) FROM t",
    "FROM range(1 + 1, 2 * 3), LATERAL (SELECT range * 2)",
    "SELECT (n * 2)::INT, sum(n)::DECIMAL(9, 1), round(avg(n), 2) FROM t GROUP BY ALL ORDER BY ALL",
    "SELECT n::INT + 1 FROM t GROUP BY n::INT HAVING sum(a)::INT > n::INT ORDER BY sum(a)::INT",
    "SELECT n * 2 AS x, x::INT + x FROM t WHERE x::INT > 2 QUALIFY rank() OVER (ORDER BY x::INT)::INT > 1",
    "SELECT id FROM t WHERE n::INT > (SELECT avg(u.n - t.g)::INT FROM t u WHERE u.g = t.g + t.n)",
    "SELECT COLUMNS('^(n|g)$')::INT, unnest([n, g])::INT FROM t",
    "SELECT sum(sum(n)) OVER (ORDER BY g ROWS (1 + 1)::INT PRECEDING) FROM t GROUP BY g",
    "FROM t FULL JOIN t u ON t.id::INT + t.g = u.id - u.n ORDER BY ALL LIMIT (2 * 9)::INT",
    "FROM (SELECT g, n FROM t) PIVOT (sum(n) FOR g IN (0 + 1, 2))",
    "SELECT g, n - lag(n) OVER w, sum(n) OVER w / sum(n) OVER () FROM t WINDOW w AS (ORDER BY id)",
    "SELECT CASE WHEN n > 1 THEN id // (n - 1) END, sum(DISTINCT nullif(n, 2)) OVER () FROM t",
    "SELECT sum(a), avg(a), round(sum(a) / count(*), 2) FROM t WHERE id < 0",
    "SELECT 9007199254740993 + n, 9007199254740993 // n, sum(9007199254740993) OVER () FROM t",
    "VALUES (1 + 1, 2 * 1.5)",
]


@pytest.mark.parametrize("text", UNTOUCHED_IN_MEANING)
def test_a_query_keeps_its_names_types_and_meaning(text):
    with duckdb.connect() as connection:
        connection.execute(
            "CREATE TABLE t AS SELECT range AS id, range // 3 AS g, (range * 1.5)::DECIMAL(18, 2)"
            " AS a, 0.25 AS b, range % 4 + 1 AS n FROM range(9)"
        )
        connection.execute(MACROS)
        as_written, as_run = connection.sql(text), connection.sql(precise(connection, text))
        assert as_run.description == as_written.description
        assert as_run.fetchall() == as_written.fetchall()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("SELECT sum(a / 2), n FROM t", "must appear in the GROUP BY"),
        ("SELECT round(id::TEXT, 2) FROM t", r"round\(VARCHAR, INTEGER"),
        ("SELECT (n || 'x')::INT + n FROM t", "Could not convert string"),
        ("SELECT 2 ** 200 * a::HUGEINT::TINYINT FROM t", "out of range"),
    ],
)
def test_errors_speak_of_the_query_as_written(text, cause):
    with pytest.raises(Fault, match=cause) as raised:
        select(text)
    assert " _" not in raised.value.message


def test_a_formula_too_deep_to_rewrite_still_runs():
    assert column(f"SELECT {' + '.join(['n'] * 400)} FROM t", "DOUBLE", ROWS[:1]) == [
        400 * ROWS[0]["n"]
    ]


def test_an_uploads_median(api):
    file = api.upload("t.csv", "x\n22.5\n23.0\n")["id"]
    run = run_plan(api, sql("q", "SELECT median(x), mad(x) FROM t"), files=[file])
    assert run.step("q")["output"]["rows"] == [
        {"median(x)": Decimal("22.75"), "mad(x)": Decimal("0.25")}
    ]


def test_an_uploads_long_product(api):
    file = api.upload("t.csv", "qty,price,fx,vat\n120.5,9000.00,1.123456,0.1925\n")["id"]
    run = run_plan(api, sql("q", "SELECT sum(qty * price * fx * vat) AS due FROM t"), files=[file])
    product = math.prod(map(Decimal, ["120.5", "9000.00", "1.123456", "0.1925"]))
    assert run.step("q")["output"]["rows"] == [{"due": product}]


def test_a_mail_and_its_workbook_hold_the_same_figure(api, smtp):
    file = api.upload("t.csv", "amount\n1.15\n")["id"]
    run = run_plan(
        api,
        sql("q", "SELECT amount / 10 AS fee, 1e-155 AS p FROM t"),
        tool("book", "write_file", {"name": "fee.xlsx", "rows": "{{ q.rows }}"}),
        mail(
            body="{{ q.rows[0].fee }} {{ money(q.rows[0].fee) }} {{ q.rows[0].p }}", confirm=False
        ),
        files=[file],
    )
    book = openpyxl.load_workbook(
        io.BytesIO(api.download(run.step("book")["output"]["url"]).getvalue())
    )
    assert body_of(smtp.messages[0]).strip() == "0.115 0.12 1e-155"
    assert book.active["A2"].value == 0.115


@pytest.mark.parametrize(("stated", "unchecked"), [("1.2e-155", []), ("1.2e-15", ["1.2e-15"])])
def test_a_figure_with_an_exponent_is_checked_as_one_number(api, models, stated, unchecked):
    models.always("cheap", says(f"The p-value is {stated}."))
    assert run_plan(api, sql("q", "SELECT 1.23e-155 AS p"))["unchecked_figures"] == unchecked
