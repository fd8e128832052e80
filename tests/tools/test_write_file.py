import io
from datetime import datetime

import openpyxl
import pytest

from tests.support.engine import approve, run_plan
from tests.support.model_server import calls, calls_together, says
from tests.support.plans import agent, attaching, sql, tool, write_file

ROWS = sql(
    "q",
    "SELECT '=1+1' AS \"@who\", DATE '2026-07-01' AS day, -1200.50 AS spend, 12345678901234567 AS id",
)


def made(api, step):
    output = run_plan(api, ROWS, step).step("file")["output"]
    return api.download(output["url"]).getvalue()


def test_a_workbook_has_named_sheets_real_dates_formats_and_no_formulas(api):
    step = write_file(
        "Spend 26.xlsx", sheets={"Q3": "{{ q.rows }}", "Empty": []}, formats={"spend": "$#,##0.00"}
    )
    book = openpyxl.load_workbook(io.BytesIO(made(api, step)))
    who, day, spend, long_id = book["Q3"][2]
    assert book.sheetnames == ["Q3", "Empty"]
    assert who.value == "=1+1"
    assert who.data_type == "s"
    assert day.value == datetime.fromisoformat("2026-07-01")
    assert day.number_format == "yyyy-mm-dd"
    assert (spend.value, spend.number_format, long_id.value) == (
        -1200.5,
        "$#,##0.00",
        "12345678901234567",
    )


@pytest.mark.parametrize(
    ("step", "content"),
    [
        (
            write_file("a.csv", rows="{{ q.rows }}"),
            "\ufeff'@who,day,spend,id\r\n'=1+1,2026-07-01,-1200.50,12345678901234567\r\n",
        ),
        (write_file("a.csv", text="n\n=2+2\n-3"), "\ufeffn\r\n'=2+2\r\n-3\r\n"),
        (
            write_file("a.json", rows="{{ [{'m': q.rows[0].spend}] }}"),
            '[\n  {\n    "m": -1200.50\n  }\n]',
        ),
        (write_file("a.csv", text='a;b\n"x;y";-1,5'), '\ufeffa;b\r\n"x;y";-1,5\r\n'),
        (write_file("a.md", text="# Größe {{ q.rows[0].day }}"), "# Größe 2026-07-01"),
    ],
)
def test_text_formats(api, step, content):
    assert made(api, step).decode() == content


def test_only_the_owner_can_download_it(api, outsider):
    url = run_plan(api, write_file("a.txt", text="Private")).step("file")["output"]["url"]
    assert outsider.download(url).status_code == 404
    assert api.download(url.replace("a.txt", "a.html")).status_code == 404


@pytest.mark.parametrize(
    ("steps", "cause"),
    [
        ([write_file("../a.txt", text="x")], "plain file name"),
        ([write_file("a.exe", text="x")], "plain file name"),
        ([write_file("a.txt")], "exactly one"),
        ([write_file("a.xlsx", text="x")], "takes `rows` or `sheets`"),
        ([write_file("a.xlsx", sheets={"a/b": []})], "distinct names"),
        ([write_file("a.txt", text="x"), write_file("a.txt", "again", text="y")], "already makes"),
    ],
)
def test_mistakes_are_found_at_validation(api, steps, cause):
    assert cause in api.start(*steps).errors()[0]["message"]


def test_an_email_that_names_it_waits_for_it_and_asks_first(api, smtp):
    run = run_plan(api, attaching("a.txt"), write_file("a.txt", text="Made"))
    assert run.statuses() == {"mail": "waiting", "file": "succeeded"}
    assert smtp.messages == []
    approve(api, run, arguments=run["decisions"][0]["arguments"] | {"subject": "Edited"})
    [attachment] = smtp.messages[0].iter_attachments()
    assert attachment.get_filename() == "a.txt"
    assert attachment.get_content() == "Made"


@pytest.mark.parametrize(
    ("name", "rows", "text"),
    [
        ("a.csv", "q.rows[:0]", "@who,day,spend,id"),
        ("a.csv", "[row for row in q.rows if row.spend > 0]", "@who,day,spend,id"),
        ("a.csv", "[{'Cost': row.spend} for row in q.rows if row.spend > 0]", "Cost"),
        ("a.md", "[{'Cost': row.spend} for row in q.rows[:0]]", "| Cost |\n| ---- |"),
    ],
)
def test_no_rows_still_have_their_header(api, name, rows, text):
    content = made(api, write_file(name, rows=f"{{{{ {rows} }}}}"))
    assert content.decode("utf-8-sig").strip().lstrip("'") == text


def test_each_empty_sheet_has_its_own_header(api):
    steps = sql("a", "SELECT 1 AS one WHERE false"), sql("b", "SELECT 2 AS two WHERE false")
    step = write_file("a.xlsx", sheets={"A": "{{ a.rows }}", "B": "{{ b.rows }}"})
    url = run_plan(api, *steps, step).step("file")["output"]["url"]
    book = openpyxl.load_workbook(io.BytesIO(api.download(url).getvalue()))
    assert [list(sheet.values) for sheet in book] == [[("one",)], [("two",)]]


def test_an_agent_can_attach_what_it_has_just_made(api, models, smtp):
    letter = calls(
        "send_email", to=["ops@example.com"], subject="Hi", body="Hi", attachments=["a.txt"]
    )
    models.script("cheap", calls("write_file", name="a.txt", text="Made"), letter, says("Sent."))
    approve(
        api,
        run_plan(api, agent("a", tools=["write_file", "send_email"]), document={"answer": "Done."}),
    )
    assert [part.get_content() for part in smtp.messages[0].iter_attachments()] == ["Made"]


def test_an_agent_can_attach_what_it_makes_in_the_same_reply(api, models, smtp):
    letter = {"to": ["ops@example.com"], "subject": "Hi", "body": "Hi", "attachments": ["a.txt"]}
    both = calls_together(("write_file", {"name": "a.txt", "text": "New"}), ("send_email", letter))
    models.script("cheap", both, says("Sent."))
    step = agent("a", tools=["write_file", "send_email"], confirm=False)
    run_plan(api, step, document={"answer": "Done."})
    assert [part.get_content() for part in smtp.messages[0].iter_attachments()] == ["New"]


def test_a_format_for_no_column_is_an_error(api):
    arguments = {"name": "a.xlsx", "rows": [{"amount": 1}], "formats": {"amout": "0.00"}}
    error = run_plan(api, tool("a", "write_file", arguments)).step("a")["error"]
    assert "Did you mean `amount`?" in error["message"]
