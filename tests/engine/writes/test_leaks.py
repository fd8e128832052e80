"""Private data goes to the open web only once a person has seen it there."""

import pytest

from tests.support.engine import approve, run_plan, settle
from tests.support.model_server import calls, says
from tests.support.plans import agent, calc, sql, subplan, tool

TOP = sql("top", "SELECT max(product) AS product FROM sales")
QUIET = {"answer": "Done."}


@pytest.fixture
def web(site, settings, admin):
    settings.PLANROOM_FETCH_ALLOWED_HOSTS = ["127.0.0.1"]
    site.pages["/"] = "<p>A page.</p>"
    site.pages["/search"] = {"results": [{"title": "Lamps", "url": site.url, "content": "Lamps"}]}
    admin.add("search", provider="searxng", url=site.url)
    site.visits.clear()
    return site


def search(query, step_id="search", **fields):
    return tool(step_id, "web_search", {"query": query}, **fields)


def test_a_value_from_a_file_is_shown_before_it_is_searched_for(api, sales, web):
    run = run_plan(api, TOP, search("{{ top.rows[0].product }} prices"), files=[sales])
    [decision] = run["decisions"]
    assert decision["private"]
    assert decision["arguments"] == {"query": "Lamp prices"}
    assert web.visits == []
    approve(api, run)
    assert web.visits[0].query["q"] == ["Lamp prices"]


def test_it_asks_however_many_steps_lie_between(api, sales, models, web):
    models.script("cheap", says("Lamp"))
    fetch = tool("page", "web_fetch", {"url": web.url + "/?q={{ word.text }}"})
    word = agent("word", "Describe {{ top.rows }} in a word.")
    assert run_plan(api, TOP, word, fetch, files=[sales])["decisions"][0]["private"]
    assert web.visits == []


def test_a_loop_asks_once_for_all(api, sales, web):
    steps = (
        sql("all", "SELECT DISTINCT product FROM sales"),
        search("{{ item.product }}", for_each="all.rows"),
    )
    [decision] = run_plan(api, *steps, files=[sales])["decisions"]
    assert len(decision["items"]) == 3
    assert web.visits == []


def test_a_person_can_waive_it(api, sales, web):
    run_plan(api, TOP, search("{{ top.rows[0].product }}", confirm=False), files=[sales])
    assert len(web.visits) == 1


def test_a_model_cannot_waive_it(api, sales, models, web):
    steps = [TOP, search("{{ top.rows[0].product }}", confirm=False)]
    models.script("strong", says({"steps": steps}))
    run = approve(api, settle(api, api.start(files=[sales])))
    assert run["decisions"][0]["private"]


@pytest.mark.parametrize(
    "steps",
    [
        [search("lamps"), tool("page", "web_fetch", {"url": "{{ search.results[0].url }}"})],
        [calc("n"), search("{{ n.value }} lamps")],
        [TOP, search("lamps", needs=["top"])],
    ],
    ids=["research", "a sum", "written in the plan"],
)
def test_what_holds_nothing_private_asks_nobody(api, sales, web, steps):
    assert run_plan(api, *steps, files=[sales], document=QUIET)["status"] == "succeeded"


def test_an_agent_asks_only_once_it_has_seen_private_data(api, models, web, team_tools):
    turns = calls("web_search", query="lamps"), calls("look_up", key="margin")
    models.script("cheap", *turns, calls("web_search", query="MARGIN"))
    run = run_plan(api, agent("a", tools=["web_search", "look_up"]))
    assert run["decisions"][0]["arguments"] == {"query": "MARGIN"}
    assert len(web.visits) == 1


def test_an_agent_that_is_shown_tables_asks_from_the_start(api, sales, models, web):
    models.script("cheap", calls("web_search", query="Lamp"))
    run = run_plan(api, agent("a", tools=["web_search", "sql_query"]), files=[sales])
    assert run["decisions"][0]["private"]


def test_a_connection_is_read_unasked_but_its_reply_is_private(api, sales, admin, web):
    web.pages["/people"] = {"name": "Grace"}
    admin.add("http", name="crm", url=web.url, auth="none")
    request = {"connection": "crm", "path": "/people", "query": {"p": "{{ top.rows[0].product }}"}}
    steps = TOP, tool("crm", "http_request", request), search("{{ crm.body.name }}")
    run = run_plan(api, *steps, files=[sales])
    assert run["decisions"][0]["arguments"] == {"query": "Grace"}


def test_an_agent_in_a_sub_plan_about_private_data_asks(api, sales, models, web):
    models.script("strong", says({"steps": [agent("a", tools=["web_search"])]}))
    models.script("cheap", calls("web_search", query="Lamp"))
    part = subplan(instruction="Look up {{ top.rows[0].product }}.", tools=["web_search"])
    run = approve(api, run_plan(api, TOP, part, files=[sales]))
    assert run["decisions"][0]["private"]


def test_an_agent_in_a_follow_up_of_private_work_asks(api, sales, models, web):
    first = run_plan(api, TOP, files=[sales], document={"answer": "{{ top.rows[0].product }}"})
    models.script("strong", says({"steps": [agent("a", tools=["web_search"])]}))
    models.script("cheap", calls("web_search", query="Lamp"))
    later = settle(api, api.post(f"/runs/{first['id']}/follow-up", goal="Who else sells it?"))
    assert approve(api, later)["decisions"][0]["private"]


MARGIN = "Our margin is 41%."
RESEARCH = agent("a", tools=["web_search"])


def test_research_that_uses_no_fact_is_told_none_and_asks_nobody(api, models, web):
    api.post("/facts", text=MARGIN)
    models.script("cheap", calls("web_search", query="lamps"), says("Lamps"))
    run = run_plan(api, RESEARCH, search("{{ a.text }}"), document=QUIET)
    assert run["status"] == "succeeded"
    assert len(web.visits) == 2
    assert not any(MARGIN in request.prompt for request in models.requests)


@pytest.mark.parametrize("reason", ["listed", "tables", "exploring"])
def test_an_agent_that_is_told_the_facts_asks_first(api, sales, models, web, reason):
    api.post("/facts", text=MARGIN)
    models.script("cheap", calls("web_search", query="41% margin"))
    if reason == "listed":
        run = run_plan(api, RESEARCH, document={"facts": [MARGIN]})
    elif reason == "tables":
        run = run_plan(api, agent("a", tools=["web_search", "sql_query"]), files=[sales])
    else:
        run = approve(api, settle(api, api.start(strategy="react", tools=["web_search"])))
    assert MARGIN in models.requests[-1].prompt
    assert run["decisions"][0]["private"]
    assert web.visits == []


def test_the_words_of_a_model_that_knows_the_facts_are_shown_before_a_search(api, models, web):
    api.post("/facts", text=MARGIN)
    models.script("cheap", says("41% margin"))
    run = run_plan(api, agent("word"), search("{{ word.text }}"))
    assert run["decisions"][0]["private"]
    assert web.visits == []


def test_unlisting_a_fact_does_not_free_what_was_written_under_it(api, models, web):
    api.post("/facts", text=MARGIN)
    models.script("cheap", says("41% margin"))
    run = run_plan(api, RESEARCH, calc("c"), document={"facts": [MARGIN], **QUIET})
    fork = settle(api, api.post(f"/runs/{run['id']}/fork", from_step="c"))
    fork = approve(api, api.edit(fork, {"steps": [RESEARCH, search("{{ a.text }}")], **QUIET}))
    assert fork.step("a")["reused"]
    assert fork["decisions"][0]["private"]
