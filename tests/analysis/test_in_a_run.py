"""The `analysis` tool among a run's other steps, pages and records."""

import io
import shutil
import zipfile
from decimal import Decimal

import pytest
from django.test import Client
from django.urls import reverse
from PIL import Image

from plans.engine.context import file_readers
from plans.engine.context.run import RunContext
from plans.models import PlaybookVersion, Run
from plans.tools.run_folder import scratch_root
from tests.support.analysis import analyse, turn_on
from tests.support.engine import approve, in_full, previewed, run_plan
from tests.support.plans import mail, sql, tool

pytestmark = pytest.mark.slow
BIG = "SELECT range AS n, (range / 100)::DECIMAL(12,2) AS price FROM range(3000)"


@pytest.fixture(autouse=True)
def offered(settings):
    turn_on(settings)


def test_tables_go_in_and_out_and_only_those_that_the_code_names(api, sales, settings):
    settings.PLANROOM_MAX_OUTPUT_BYTES = 8000
    files = [sales, api.upload("Wages.csv", "who,pay\nAnn,5\n")["id"]]
    files.append(api.upload("Notes.txt", "A note.")["id"])
    code = """
import os
print(sorted(name for name in os.listdir("../in") if name.endswith(".parquet")))
print(len(sales), documents.text[0].strip(), len(none), class_.x[0])
big.assign(price=big.price * factor)
"""
    tables = {"big": "big", "none": "lists.value.none", "class": "lists.value.one"}
    run = run_plan(
        api,
        sql("big", BIG),
        tool("lists", "python", {"code": "{'none': [], 'one': [{'x': 7}]}"}),
        analyse("more", code, {"tables": tables, "params": {"factor": 1.1}}),
        sql("total", "SELECT sum(price) AS total FROM t", {"tables": {"t": "more"}}),
        files=files,
    )
    output = run.step("more")["output"]
    assert output["stdout"].splitlines()[0] == "['0.parquet', '2.parquet']"
    assert output["stdout"].splitlines()[1].endswith(" A note. 0 7")
    assert output["rows"] is None
    assert run.step("total")["output"]["rows"] == [{"total": Decimal("49483.5")}]
    assert list(scratch_root().iterdir()) == []


def test_a_figure_is_shown_mailed_forked_and_bundled(api, ada, smtp):
    code = """
import matplotlib.pyplot as plt
plt.plot([1, 2]); plt.title("Größe by month"); plt.savefig("a.png"); plt.close()
plt.bar(["a"], [3]); plt.show()
pd.Series([3, 1]).plot()
"""
    letter = mail(confirm=False)
    letter["arguments"]["attachments"] = ["{{ draw.images[0].name }}"]
    run = run_plan(api, analyse("draw", code), letter)
    output = run.step("draw")["output"]
    assert output["value"] is None
    assert [each["name"][:-15] for each in output["images"]] == [
        "größe-by-month",
        "figure",
        "figure",
    ]
    [attachment] = smtp.messages[0].iter_attachments()
    picture = attachment.get_content()
    assert Image.open(io.BytesIO(picture)).getpixel((0, 0)) == (255, 255, 255, 255)

    fork = api.post(f"/runs/{run['id']}/fork", from_step="mail")
    approve(api, fork)
    shutil.rmtree(Run.objects.get(pk=run["id"]).folder)
    browser = Client()
    browser.force_login(ada)
    assert browser.get(f"/runs/{fork['id']}").text.count('class="made-image"') == 3
    bundle = browser.get(reverse("run-bundle", args=[fork["id"]]))
    with zipfile.ZipFile(io.BytesIO(b"".join(bundle.streaming_content))) as archive:
        assert picture in map(archive.read, archive.namelist())


def test_it_is_previewed_only_in_full(api):
    run = previewed(
        api, sql("rows", "SELECT 1 AS n"), analyse("fit", "t", {"tables": {"t": "rows"}})
    )
    assert run["preview"]["unknown"] == ["fit"]
    assert in_full(api, run)["preview"]["steps"][1]["output"]["rows"] == [{"n": 1}]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"code": "x = 1\ny = = 2"}, "Line 2 is not valid Python"),
        ({"tables": {"a b": "rows"}}, "cannot be the name of a Python variable"),
        ({"tables": {"t": "rows.row_count"}}, "neither a table nor a list"),
        ({"tables": {"t": "rows"}, "params": {"t": 1}}, "also the name of one of `params`"),
        ({"code": "np.datetime64('today')"}, "pd.Timestamp.today()"),
    ],
)
def test_review_shows_what_cannot_work(api, arguments, message):
    run = api.start(sql("rows", "SELECT 1 AS n"), analyse("fit", "1", arguments))
    [problem] = Run.objects.get(pk=run["id"]).latest_plan.errors()
    assert message in problem.message


def test_it_reads_every_column_of_the_tables_that_it_names(api, sales):
    wages = api.upload("Wages.csv", "who,pay\nAnn,5\n")["id"]
    answer = run_plan(api, analyse("count", "len(sales)"), files=[sales, wages])
    run = Run.objects.get(pk=answer["id"])
    context, document = RunContext(run), run.plan.parsed
    assert file_readers.reads_column(document, context.specs, "sales", "revenue")
    assert not file_readers.reads_column(document, context.specs, "wages", "pay")
    assert file_readers.readers(document, context.specs, "Sales.csv", ["sales"]) == {"count"}
    assert context.tools["analysis"].reads_private(None, context.workspace)
    api.post("/playbooks", run_id=answer["id"], name="Count")
    assert [each["name"] for each in PlaybookVersion.objects.get().tables] == ["sales"]
