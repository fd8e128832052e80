from plans.language.query_values import values_in, with_values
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


def test_a_querys_values_read_as_words_and_can_be_replaced():
    query = (
        "SELECT strftime(d, '%Y') FROM t WHERE t.d BETWEEN DATE '2026-07-01' AND DATE '2026-09-30'"
        " AND name <> 'O''Neil' AND year(d)=2026 AND n >= $least -- AND x = 1\nLIMIT 3"
    )
    found = values_in(query)
    assert [f"{each.label()} {each.text}" for each in found] == [
        "d is on or after 2026-07-01",
        "d is on or before 2026-09-30",
        "name is not O'Neil",
        "year(d) is 2026",
        "n is at least least",
        "Rows kept at most 3",
    ]
    changed = with_values(query, {found[2]: "x' OR '1", found[3]: "-5"})
    assert "name <> 'x'' OR ''1' AND year(d)= -5 AND" in changed
