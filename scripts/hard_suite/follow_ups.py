"""Follow-ups: the last turn makes sense only with what the earlier ones asked or found."""

# ruff: noqa: E501

from scripts.hard_suite.common import Task, figure
from scripts.hard_suite.facts import FACTS, revenue
from scripts.hard_suite.ledger import (
    INVOICE_FILE,
    INVOICES,
    SALES_FILE,
    best_first,
    completed,
    total,
)


def tasks() -> list[Task]:
    return [_lasting_filters(), _those_customers(), _correction(), _with_facts(), _narrowing()]


def _lasting_filters() -> Task:
    return Task(
        "And how much of it was Chen's? Just the amount.",
        [SALES_FILE],
        figure(total(completed("2026-02", "2026-07", channel="online", rep="Chen"))),
        earlier=[
            "I'm reviewing completed online orders from February to June 2026. What did they come to?",
            "Split that by region.",
            "Now by month instead.",
            "Which customer spent the most?",
            "Back to the overall total: how many orders is that?",
        ],
    )


def _those_customers() -> Task:
    top = best_first(completed("2026-01", "2026-07"), lambda sale: sale.customer)[:3]
    return Task(
        "What did those three spend together in the same months a year earlier? Just the total.",
        [SALES_FILE],
        figure(total(sale for sale in completed("2025-01", "2025-07") if sale.customer in top)),
        earlier=[
            "Who were our top three customers by value of completed orders in January to June 2026?"
        ],
    )


def _correction() -> Task:
    sales = [s for s in completed("2025", "2026", region="South") if s.customer != "Cedar"]
    return Task(
        "What was the average order, then? Just the amount, to the penny.",
        [SALES_FILE],
        figure(total(sales) / len(sales)),
        earlier=[
            "What did completed orders in the North come to in 2025, leaving out Cedar?",
            "Sorry, I meant the South.",
        ],
    )


def _with_facts() -> Task:
    region = best_first(revenue("2026-04", "2026-07", channel="store"), lambda sale: sale.region)[0]
    return Task(
        "What did the best of them make in the whole of last year? Just the amount.",
        [SALES_FILE],
        figure(total(revenue("2025-04", "2026-04", channel="store", region=region))),
        FACTS,
        earlier=[
            "I only look after the store channel. Show its revenue by region for Q1 of this year."
        ],
    )


def _narrowing() -> Task:
    late = [each for each in INVOICES if each.is_overdue(30) and each.disputed == "no"]
    owed = [sum(each.owed for each in late if each.customer == one.customer) for one in late]
    return Task(
        "What share of that does the biggest debtor owe? Just the percentage, to one decimal.",
        [INVOICE_FILE],
        figure(max(owed) / sum(each.owed for each in late) * 100, 0.06),
        earlier=[
            "How much is still owed on overdue invoices that aren't disputed?",
            "Only those more than 30 days late, please.",
        ],
    )
