from plans.language.renaming import with_references_renamed
from plans.tools.registry import known_tools
from tests.support.plans import agent, ask, calc, sql

TOOLS = {name: tool.spec for name, tool in known_tools().items()}


def plan(name):
    return {
        "steps": [
            sql(
                "b",
                "SELECT sum FROM t -- {{ sum.rows }}",
                {"tables": {"sum": name}, "params": {"sum": f"{{{{ sum({name}.rows) }}}}"}},
            ),
            agent(
                "c",
                f"sum: {{{{ {name}.sum + 'sum.rows' }}}}",
                needs=[name],
                when=f"{name}.n == 1",
                for_each=f"{{{{ {name}.rows }}}}",
            ),
            ask(choices=f"[r.sum for r in {name}.rows]"),
            calc(
                "d",
                "sum",
                {"sum": "{{ [sum for sum in b.rows] }}"},
                check=f"value > len({name}.rows)",
            ),
        ],
        "answer": f"{{{{ {name}.rows[0].sum }}}}",
    }


def test_every_reference_is_renamed_and_nothing_else():
    assert with_references_renamed(plan("sum"), "sum", "total", TOOLS) == plan("total")
