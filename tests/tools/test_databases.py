from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plans.models import Run
from plans.tables.sql.postgres import with_numbered_parameters
from plans.tools import databases
from plans.tools.services import Kind, Service
from tests.support.engine import looking, run_plan, settle
from tests.support.model_server import says
from tests.support.plans import calc, query_look, sql
from tests.support.waiting import free_port

PASSWORD = "reader pässword"
SHOP = f"""
CREATE TABLE orders (product text, ordered_on date, total numeric, "Extra Data" jsonb);
INSERT INTO orders VALUES ('Lamp', '2026-07-01', 0.10, '{{"tax": 0.07}}'), ('Lamp', '2026-08-01', 0.20, NULL),
  ('Desk', '2026-01-01', 5, NULL);
CREATE TABLE salaries (amount int);
CREATE SEQUENCE numbers;
CREATE FUNCTION wipe() RETURNS int LANGUAGE sql AS 'DELETE FROM orders RETURNING 1';
CREATE ROLE reader LOGIN PASSWORD '{PASSWORD}';
GRANT SELECT ON orders TO reader;
CREATE TYPE stage AS ENUM ('open', 'won''t do');
CREATE TABLE "Deals" (stage stage, history stage[], cents int, margin int);
COMMENT ON COLUMN "Deals".cents IS 'In cents,
  before tax';
COMMENT ON COLUMN "Deals".margin IS 'Kept from sellers';
CREATE ROLE seller LOGIN PASSWORD '{PASSWORD}';
GRANT SELECT (stage, history, cents) ON "Deals" TO seller;
CREATE ROLE writer LOGIN PASSWORD '{PASSWORD}';
GRANT ALL ON orders, numbers TO writer;
GRANT CREATE ON SCHEMA public TO writer;
CREATE ROLE root_like LOGIN SUPERUSER PASSWORD '{PASSWORD}';
CREATE ROLE deputy LOGIN NOINHERIT PASSWORD '{PASSWORD}' IN ROLE root_like;
CREATE ROLE replica LOGIN REPLICATION PASSWORD '{PASSWORD}';
CREATE ROLE janitor LOGIN PASSWORD '{PASSWORD}' IN ROLE pg_signal_backend;
"""


@pytest.fixture(scope="module")
def login(postgres):
    postgres.execute(SHOP)
    place = {
        "host": "127.0.0.1",
        "port": postgres.port,
        "database": "postgres",
        "sslmode": "prefer",
    }
    return {"name": "shop", "user": "reader", "password": PASSWORD, **place}


@pytest.fixture
def shop(admin, login):
    return admin.add("postgres", **login)


def query(text, step_id="q", **params):
    return sql(step_id, text, {"connection": "shop", "params": params})


def looked_at_shop(api, models, *queries, **body):
    looks = [query_look(each, connection="shop") for each in queries]
    models.script("strong", looking(*looks), says({"steps": [calc("n")]}))
    return settle(api, api.start(**body))["looks"]


def test_a_connection_is_not_looked_at_unless_its_admin_allows_that(api, models, shop, sales):
    [look] = looked_at_shop(api, models, "SELECT * FROM orders", files=[sales])
    assert look["error"]["code"] == "look_not_allowed"


def test_a_look_at_a_connection_reads_fifty_rows_and_changes_nothing(api, models, admin, login):
    admin.add("postgres", **login | {"user": "writer"}, allow_looks="on")
    queries = (
        "SELECT generate_series(1, 2e9::bigint)",
        "SELECT wipe()",
        "SELECT product FROM orders",
    )
    looks = looked_at_shop(api, models, *queries)
    assert [each["status"] for each in looks] == ["succeeded", "failed", "succeeded"]
    assert 'of connections, only "shop"' in models.requests[0].prompt
    assert "more than the 50 rows shown" in models.requests[1].prompt
    assert '[["Lamp"], ["Lamp"], ["Desk"]]' in models.requests[1].prompt
    assert "The planner may read from shop" in admin.browser.get("/").text


def test_a_run_with_looks_off_looks_at_no_connection(api, models, admin, login):
    admin.add("postgres", **login, allow_looks="on")
    [look] = looked_at_shop(api, models, "SELECT * FROM orders", look=False)
    assert look["error"]["code"] == "look_not_allowed"


def test_current_date_is_the_plans_day(api, shop):
    run = api.start(query("SELECT current_date, 'current_date' AS words"))
    api.decide(run, "approve")
    Run.objects.update(constants=Run.objects.get().constants | {"today": "2024-02-29"})
    rows = settle(api, run).step("q")["output"]["rows"]
    assert rows == [{"current_date": "2024-02-29", "words": "current_date"}]


def test_a_result_is_exact_and_joins_with_a_file(api, shop, sales):
    totals = query(
        "SELECT product, sum(total) AS total FROM orders WHERE ordered_on >= $since GROUP BY 1;",
        since="2026-06-01",
    )
    both = "SELECT sum(revenue) + any_value(total) AS n FROM sales JOIN shop USING (product)"
    run = run_plan(api, totals, sql("both", both, {"tables": {"shop": "q"}}), files=[sales])
    assert run.step("q")["output"]["rows"] == [{"product": "Lamp", "total": Decimal("0.30")}]
    assert run.step("both")["output"]["rows"] == [{"n": Decimal("1200.60")}]


def test_every_kind_of_value_passes_through_tables(api, shop):
    text = """SELECT avg(total) AS mean, 1e60::numeric AS huge, 'NaN'::numeric AS nan, ARRAY[1, 2] AS list,
        now()::date - now()::date AS days, interval '1 month' AS wait, 'x'::bytea AS raw, NULL AS nothing,
        timestamptz '2026-01-01 12:00Z' AS at, '100%' AS sign FROM orders"""
    run = run_plan(api, query(text), sql("again", "FROM q", {"tables": {"q": "q"}}))
    [row], [again] = (run.step(each)["output"]["rows"] for each in ("q", "again"))
    assert again == row
    assert row["wait"] == "1 mon"
    assert row["list"] == [1, 2]
    assert row["nan"] is None


def test_values_from_other_steps_stay_values(api, shop):
    tricky = calc("name", "v", {"v": "x' OR true; --"})
    text = "SELECT count(*) * $n * $n AS n, '$n' AS text FROM orders WHERE product = $name OR product = ANY($some)"
    run = run_plan(
        api,
        tricky,
        calc("two"),
        query(text, name="{{ name.value }}", n="{{ two.value }}", some=["Desk"]),
    )
    assert run.step("q")["output"]["rows"] == [{"n": 4, "text": "$n"}]


@given(st.text("$a' \"-/*\n\\"))
def test_quoted_text_is_never_taken_for_a_parameter(text):
    quoted = "'" + text.replace("'", "''") + "'"
    assert with_numbered_parameters(f"SELECT {quoted}, $a", {"a": 5}) == (
        f"SELECT {quoted}, $1",
        [5],
    )


def test_the_planner_sees_the_schema_and_no_values(api, shop, models):
    models.script("strong", says({"steps": [query("SELECT 1")]}))
    settle(api, api.start())
    prompt = models.requests[0].prompt
    assert 'orders(product text, ordered_on date, total numeric, "Extra Data" jsonb)' in prompt
    # The fixed part of the prompt has a lamp of its own, in an example.
    assert prompt.count("Lamp") == prompt.count("Lamp (total 20)")
    assert not any(each in prompt for each in ("salaries", PASSWORD, "127.0.0.1"))


def test_the_planner_sees_comments_and_labels_and_how_integers_divide(api, admin, login, models):
    admin.add("postgres", **login | {"user": "seller"})
    models.script("strong", says({"steps": [query("SELECT 1")]}))
    settle(api, api.start())
    prompt = models.requests[0].prompt
    assert """"Deals".stage: one of 'open', 'won''t do'.""" in prompt
    assert """"Deals".history: one of 'open', 'won''t do'.""" in prompt
    assert '"Deals".cents: In cents, before tax' in prompt
    assert "Kept from sellers" not in prompt
    assert "7/2 is 3" in prompt


def test_long_comments_crowd_out_no_table_and_no_label():
    def table(name, note="", labels=()):
        remark = {"column": "n", "note": note, "labels": list(labels)}
        return {"name": name, "note": "", "columns": ["n integer"], "remarks": [remark]}

    catalogue = [*(table(f"t{n}", "word " * 100) for n in range(50)), table("last", labels=["a"])]
    guide = databases.describe(Service(Kind.POSTGRES, "shop", catalogue=catalogue))
    assert "last(n integer)" in guide
    assert "last.n: one of 'a'." in guide
    assert "are left out for 31 more columns" in guide


def test_dates_that_python_cannot_hold_keep_their_meaning(api, shop):
    text = """SELECT 'infinity'::date AS ends, '-infinity'::timestamptz AS starts,
        '0044-03-15 12:00 BC'::timestamp AS ides, '10000-01-01'::date AS far,
        '24:00'::time AS closes, ARRAY['infinity'::date, '2026-07-01'] AS days"""
    later = """SELECT ends > far AND starts < ides AS in_order, year(ides) AS year FROM q"""
    run = run_plan(api, query(text), sql("later", later, {"tables": {"q": "q"}}))
    assert run.step("q")["output"]["rows"] == [
        {
            "ends": "infinity",
            "starts": "-infinity",
            "ides": "0044-03-15 (BC) 12:00:00",
            "far": "10000-01-01",
            "closes": "24:00:00",
            "days": ["infinity", "2026-07-01"],
        }
    ]
    assert run.step("later")["output"]["rows"] == [{"in_order": True, "year": -43}]


def test_a_query_that_forgets_its_connection_is_told_which(api, shop):
    [error] = api.start(sql("q", "SELECT total FROM orders")).errors()
    assert 'Add "connection": "shop"' in error["message"]


def test_a_query_is_bound_before_approval(api, shop):
    assert (
        '"totl" does not exist'
        in api.start(query("SELECT totl FROM orders")).errors()[0]["message"]
    )
    run = api.start(query("SELECT total FROM orders"), document={"answer": "{{ q.rows[0].sum }}"})
    assert run.errors()[0]["field"] == "answer"


@pytest.mark.parametrize(
    "text",
    [
        "DELETE FROM orders",
        "SELECT 1; COMMIT; DELETE FROM orders",
        "WITH gone AS (DELETE FROM orders RETURNING 1) SELECT * FROM gone",
        "SELECT * INTO copied FROM orders",
        "SELECT wipe()",
        "SELECT set_config('transaction_read_only', 'off', true), wipe()",
        "SELECT nextval('numbers')",
    ],
)
def test_even_an_account_that_may_write_cannot_change_data(api, admin, postgres, login, text):
    report = admin.add("postgres", **login | {"user": "writer"})
    assert "can change data" in report["warnings"][0]
    run = api.start(query(text))
    api.decide(run, "approve")
    assert run.errors() or settle(api, run).step("q")["error"]["code"] == "sql_error"
    assert postgres.execute("SELECT count(*) FROM orders") == [(3,)]


def test_a_large_result_is_stored_with_every_digit(api, shop, settings):
    settings.PLANROOM_MAX_OUTPUT_BYTES = 5000
    last_is_longer = "CASE WHEN n < 2500 THEN 0.1 ELSE 0.00001 END"
    large = query(f"SELECT {last_is_longer} AS part FROM generate_series(1, 2500) AS n")
    run = run_plan(api, large, sql("total", "SELECT sum(part) AS t FROM q", {"tables": {"q": "q"}}))
    assert run.step("q")["output"]["rows"] is None
    assert run.step("total")["output"]["rows"] == [{"t": Decimal("249.90001")}]


def test_the_limits_hold(api, shop, settings):
    settings.PLANROOM_MAX_TABLE_ROWS = 10_000

    def error(text):
        return run_plan(api, query(text)).step("q")["error"]["code"]

    assert error("SELECT repeat('x', 1000) FROM generate_series(1, 100000)") == "output_too_large"
    settings.PLANROOM_SQL_SECONDS = 2
    assert error("SELECT pg_sleep(600)") == "time_limit"


def test_the_test_button_names_the_cause(admin, shop, login):
    assert shop["message"] == "Connected. The account can read 1 table."
    assert shop["warnings"] == []
    assert (
        "password authentication failed"
        in admin.change("postgres", **login | {"password": "wrong"})["message"]
    )
    assert "refused" in admin.change("postgres", **login | {"port": free_port()})["message"]


def test_a_server_that_is_down_is_retried_and_then_replanned(api, admin, login):
    admin.add("postgres", **login | {"port": free_port()})
    step = run_plan(api, query("SELECT 1")).step("q")
    assert step["error"]["code"] == "unreachable"
    assert step["attempt"] == 3


def test_numbers_stay_numbers(api, shop):
    steps = (
        calc("n", "300"),
        query("SELECT $n * $n AS n WHERE current_date - $n < current_date", n="{{ n.value }}"),
    )
    assert run_plan(api, *steps).step("q")["output"]["rows"] == [{"n": 90000}]


def test_money_is_an_exact_number(api, shop):
    text = "SELECT unnest(ARRAY[99, 1200.05, -0.5])::money AS price, ARRAY[5::money] AS list"
    total = sql("total", "SELECT max(price) AS top, sum(price) AS n FROM q", {"tables": {"q": "q"}})
    run = run_plan(api, query(text), total)
    assert run.step("q")["output"]["rows"][2] == {"price": Decimal("-0.50"), "list": [5]}
    assert run.step("total")["output"]["rows"] == [
        {"top": Decimal("1200.05"), "n": Decimal("1298.55")}
    ]


@pytest.mark.parametrize("user", ["root_like", "deputy", "replica", "janitor"])
def test_an_account_that_a_read_only_transaction_cannot_hold_is_refused(api, admin, login, user):
    assert "pg_read_all_data" in admin.add("postgres", **login | {"user": user})["message"]
    assert run_plan(api, query("SELECT 1")).step("q")["error"]["code"] == "account_too_strong"
