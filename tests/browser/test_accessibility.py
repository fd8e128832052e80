"""axe, on every page and each kind of decision, in both themes."""

import re

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.model_server import calls, says
from tests.support.plans import SALES, agent, ask, calc, mail, sql, subplan

SETTINGS = (
    "settings settings/providers/new?preset=Azure settings/tools settings/people settings/rules"
)
FORMS = [
    f"settings/tools/add/{kind}" for kind in ("mail", "search", "fetch", "postgres", "http", "mcp")
]


def test_no_page_has_a_serious_violation(page, server, sign_up, model_server, snap):
    axe, found, api = Axe(), {}, server.api

    def check(name):
        for theme in ("light", "dark"):
            page.emulate_media(color_scheme=theme)
            # The second theme changes only colours.
            only = {"runOnly": ["color-contrast", "link-in-text-block"]} if theme == "dark" else {}
            for violation in axe.run(
                page, options={"resultTypes": ["violations"], **only}
            ).response["violations"]:
                if violation["impact"] in ("serious", "critical"):
                    found[f"{name}, {theme}: {violation['id']}"] = [
                        node["html"][:120] for node in violation["nodes"][:2]
                    ]

    def visit(*paths):
        for path in paths:
            page.goto(f"{server.url}/{path}")
            check(re.sub(r"[\da-f-]{36}", "ID", path))

    visit("login", server.setup_link.removeprefix(f"{server.url}/"))
    sign_up(server)
    file = api.upload("Sales.csv", SALES)["id"]
    rows = sql("rows", "SELECT product, revenue FROM sales WHERE units > 1")
    model_server.script("cheap", calls("calculator", expression="1"), says("A **word**."))
    model_server.script(
        "strong",
        says({"steps": [calc("a")]}),
        says({"verdict": "revise", "reason": "Mend it.", "steps": [calc("a", "2")]}),
    )
    draft = api.start(
        rows, agent("b", "Do"), mail(body="{{ rows.rows }}"), calc("bad", "1 +"), files=[file]
    )
    done = api.start(
        rows,
        agent("b", tools=["calculator"]),
        mail(),
        files=[file],
        document={"answer": "{{ b.text }}", "schedule": {"cron": "0 8 * * 1"}},
    )
    api.wait_for(api.decide(done, "approve"), "succeeded")
    asking = api.start(
        ask(),
        ask("pick", choices=["A"]),
        mail(body="{{ today }}"),
        mail("each", "{{ item }}", for_each="[1, 2]"),
        subplan(tools=["calculator"]),
    )
    api.wait_for(api.decide(asking, "approve"), "review")
    replanned = api.wait_for(api.decide(api.start(calc("a", "1 / 0")), "approve"), "review")
    short = api.wait_for(api.start(budget_tokens=1), "waiting")
    playbook = api.post("/playbooks", run_id=done["id"], name="Monthly")["id"]
    trigger = api.post(f"/playbooks/{playbook}/triggers", kind="webhook")["id"]
    api.post(f"/runs/{draft['id']}/preview")
    api.post("/facts", text="Revenue excludes refunds.")

    visit(
        "",
        "inbox",
        "runs",
        "writes",
        "usage",
        "admin-log",
        "profile",
        "facts",
        "files",
        f"files/{file}",
        "playbooks",
        f"playbooks/{playbook}",
        f"playbooks/{playbook}/triggers/new",
        "triggers",
        f"triggers/{trigger}",
        "nowhere",
    )
    visit(
        *SETTINGS.split(),
        *FORMS,
        *(f"runs/{run['id']}" for run in (done, asking, short)),
        f"runs/{replanned['id']}/compare",
    )
    visit(
        *(
            f"runs/{done['id']}/{end}"
            for end in ("report", "share", "save", "trace/events", "trace")
        )
    )
    for node in ("Revision 1", "Plan decision", "Rows", "Executor"):
        page.locator("#tree").get_by_text(node).first.click()
        expect(page.locator("#detail h2").first).to_contain_text(node)
        check(f"trace, {node}")
    visit(f"runs/{replanned['id']}")
    snap("dark-replan")
    visit(f"runs/{draft['id']}")
    page.get_by_role("button", name="Edit Rows").click()
    expect(page.locator("[data-editor]")).to_be_visible()
    page.evaluate("document.querySelectorAll('details').forEach((each) => (each.open = true))")
    check("editor")
    assert not found, "\n".join(f"{name}: {nodes}" for name, nodes in found.items())
