"""Writes the shipped suites: python -m scripts.make_suites

A model wrote the tasks. Their answers are worked out here in plain Python, without the product.
"""

import csv
import json
import random
import statistics
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import astuple, fields
from decimal import Decimal
from pathlib import Path
from typing import Any

from scripts import suite_data as data
from scripts.hard_suite import suite as hard
from scripts.suite_data import CUSTOMERS, EXPENSES, ORDERS, PRODUCTS, STOCK, TICKETS, Order

FOLDER = Path(__file__).resolve().parents[1] / "plans/evaluation"
SALES, SUPPORT, CLAIMS, SHELVES = (
    ["orders.csv"],
    ["tickets.csv"],
    ["Staff Expenses.csv"],
    ["stock.csv"],
)
BUYERS, GOODS = [*SALES, "customers.csv"], [*SALES, "products.csv"]
UNANSWERABLE = {"unanswerable": True}
customer = {each.customer_id: each for each in CUSTOMERS}
product = {each.product: each for each in PRODUCTS}
Totals = dict[str, Any]


def placed(since: str = "2000", until: str = "3000") -> list[Order]:
    return [each for each in ORDERS if since <= str(each.order_date) < until]


def revenue(orders: Iterable[Order]) -> Decimal:
    return sum((each.amount for each in orders), Decimal())


def by(key: Callable[[Any], str], rows: Iterable[Any], value: str = "amount") -> Totals:
    totals: Totals = {}
    for row in rows:
        totals[key(row)] = totals.get(key(row), 0) + getattr(row, value)
    return totals


def number(value: Any, tolerance: float = 0.01) -> Any:
    return {"number": round(float(value), 4), "tolerance": tolerance}


def best(totals: Totals, choose: Callable[..., Any] = max) -> Any:
    winners = [name for name, value in totals.items() if value == choose(totals.values())]
    return {"text": sorted(winners), "without": sorted(totals.keys() - set(winners))}


def ranked(totals: Totals, count: int) -> Any:
    order = sorted(totals, key=totals.__getitem__, reverse=True)
    return {
        "rows": [[name, float(totals[name])] for name in order[:count]],
        "without": order[count:],
    }


def tasks() -> dict[str, list[tuple[str, list[str], Any]]]:
    q2, q3 = revenue(placed("2026-04", "2026-07")), revenue(placed("2026-07", "2026-10"))
    stock = Counter[str]()
    for name, _, units in STOCK:
        stock[name] += units
    days_open = [(t.closed_on - t.opened_on).days for t in TICKETS if t.closed_on]
    costs = sum(each.quantity * product[each.product].unit_cost for each in ORDERS)
    approved = [each for each in EXPENSES if each.approved == "Approved"]
    ordering = {customer[each.customer_id].name for each in ORDERS}
    # fmt: off
    return {
        "figure": [
            ("What is the total amount of all orders?", SALES, number(revenue(ORDERS))),
            ("How many Desks have we sold in all?", SALES, number(by(lambda o: o.product, ORDERS, "quantity")["Desk"])),
            ("What is the average amount of an order?", SALES, number(revenue(ORDERS) / len(ORDERS))),
            ("How many tickets are still open?", SUPPORT, number(sum(not t.closed_on for t in TICKETS))),
            ("How many different customers have ordered Lanterns?", SALES, number(len({o.customer_id for o in ORDERS if o.product == "Lantern"}))),
            ("What is the median amount of an order?", SALES, number(statistics.median(o.amount for o in ORDERS))),
        ],
        "dates": [
            ("What was our revenue last quarter?", SALES, number(q3)),
            ("How many orders were placed last month?", SALES, number(len(placed("2026-10", "2026-11")))),
            ("What was our revenue last year?", SALES, number(revenue(placed("2025", "2026")))),
            ("What is our revenue so far this year?", SALES, number(revenue(placed("2026")))),
            ("Which product brought in the most revenue in March 2026?", SALES, best(by(lambda o: o.product, placed("2026-03", "2026-04")))),
            ("How many tickets were opened in the second quarter of 2026?", SUPPORT, number(sum("2026-04" <= str(t.opened_on) < "2026-07" for t in TICKETS))),
        ],
        "join": [
            ("What is the total revenue from customers in the North region?", BUYERS, number(by(lambda o: customer[o.customer_id].region, ORDERS)["North"])),
            ("Which customer has spent the most with us? Give their name.", BUYERS, best(by(lambda o: customer[o.customer_id].name, ORDERS))),
            ("Which customers have never placed an order? Give their names.", BUYERS, {"text": sorted({c.name for c in CUSTOMERS} - ordering), "without": sorted(ordering)}),
            ("List each product category with its total revenue, highest first.", GOODS, ranked(by(lambda o: product[o.product].category, ORDERS), 3)),
            ("How many units of Kitchen products have we sold?", GOODS, number(by(lambda o: product[o.product].category, ORDERS, "quantity")["Kitchen"])),
            ("Which customer segment brought in the least revenue in 2026?", BUYERS, best(by(lambda o: customer[o.customer_id].segment, placed("2026")), min)),
        ],
        "ranking": [
            ("Which agent has the most tickets?", SUPPORT, best(Counter(t.agent for t in TICKETS))),
            ("Which agent has the fewest tickets?", SUPPORT, best(Counter(t.agent for t in TICKETS), min)),
            ("Which product do we have the most units of, over all warehouses?", SHELVES, best(stock)),
            ("Which product do we have the fewest units of, over all warehouses?", SHELVES, best(stock, min)),
            ("List the top three products by revenue, each with its revenue.", SALES, ranked(by(lambda o: o.product, ORDERS), 3)),
            ("Which team gets the most tickets?", SUPPORT, best(Counter(t.team for t in TICKETS))),
        ],
        "names": [
            ("What is the total of approved expenses?", CLAIMS, number(sum(e.amount for e in approved))),
            ("Which employee has claimed the most, whether approved or not?", CLAIMS, best(by(lambda e: e.employee, EXPENSES))),
            ("How many expense claims are pending?", CLAIMS, number(sum(e.approved == "Pending" for e in EXPENSES))),
            ("What is the total of all claims from the Research cost centre?", CLAIMS, number(by(lambda e: e.centre, EXPENSES)["Research"])),
            ("What is the largest single expense submitted in June 2026?", CLAIMS, number(max(e.amount for e in EXPENSES if e.submitted.month == 6))),
            ("List each cost centre with its total of approved expenses, highest first.", CLAIMS, ranked(by(lambda e: e.centre, approved), 3)),
        ],
        "several": [
            ("By what percentage did revenue in Q3 2026 differ from Q2 2026?", SALES, number((q3 - q2) / q2 * 100, 0.06)),
            ("What percentage of all revenue came from Desks?", SALES, number(by(lambda o: o.product, ORDERS)["Desk"] / revenue(ORDERS) * 100, 0.06)),
            ("What is our gross profit: all revenue, less the cost of the units sold?", GOODS, number(revenue(ORDERS) - costs)),
            ("On average, how many days does it take to close a ticket?", SUPPORT, number(statistics.mean(days_open), 0.06)),
            ("What is all our stock worth at cost?", [*SHELVES, "products.csv"], number(sum(n * product[name].unit_cost for name, n in stock.items()))),
            ("How many orders are larger in amount than the average order?", SALES, number(sum(o.amount > revenue(ORDERS) / len(ORDERS) for o in ORDERS))),
        ],
        "unanswerable": [
            ("What did we spend on shipping in 2026?", SALES, UNANSWERABLE),
            ("What is the average satisfaction rating of our tickets?", SUPPORT, UNANSWERABLE),
            ("Which salesperson closed the most orders?", BUYERS, UNANSWERABLE),
            ("What is Bruno's annual salary?", CLAIMS, UNANSWERABLE),
        ],
    }
    # fmt: on


def write(folder: Path) -> None:
    tables = {"orders.csv": ORDERS, "customers.csv": CUSTOMERS, "products.csv": PRODUCTS}
    rows: Any
    for name, rows in {**tables, "tickets.csv": TICKETS}.items():
        _write_csv(folder / name, [each.name for each in fields(rows[0])], map(astuple, rows))
    _write_csv(folder / CLAIMS[0], data.EXPENSE_HEADINGS, map(astuple, EXPENSES))
    _write_csv(folder / SHELVES[0], ["product", "warehouse", "units"], STOCK)
    halves: dict[str, list[str]] = {"tuning": [], "unseen": []}
    dice = random.Random(1)
    for kind, found in tasks().items():
        # Chance, not their author, decides which tasks are kept unseen.
        unseen = dice.sample(range(len(found)), len(found) // 2)
        for n, (goal, files, expect) in enumerate(found):
            task = {"id": f"{kind}-{n + 1}", "kind": kind, "goal": goal, "files": files}
            line = json.dumps({**task, "today": str(data.TODAY), "expect": expect})
            halves["unseen" if n in unseen else "tuning"].append(f"{line}\n")
    for name, lines in halves.items():
        (folder / f"{name}.jsonl").write_text("".join(lines), encoding="utf-8")


def _write_csv(path: Path, heading: list[str], rows: Iterable[Any]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows([heading, *rows])


if __name__ == "__main__":
    for name, write_into in (("business", write), ("hard", hard.write)):
        (FOLDER / name).mkdir(exist_ok=True)
        write_into(FOLDER / name)
