"""Facts: every task is told them all, and needs some that its goal does not repeat."""

# ruff: noqa: E501

import random
from datetime import date, timedelta
from decimal import Decimal

from scripts.hard_suite.common import Task, figure, money, table, whole
from scripts.hard_suite.ledger import SALES_FILE, Sale, completed, total

FACTS = [
    "Our fiscal year starts on 1 April. When we say year or quarter, we mean the fiscal one.",
    "Revenue counts completed orders only, and never those of Rowan, which is our own test account.",
    "A rep's commission is 3% of their revenue in a quarter up to 10,000, and 7% of the part above that.",
    "The key accounts are Birch, Hazel and Maple.",
    "We report in pounds, at the budget rates: 1 EUR is 0.86 GBP, and 1 GBP is 1.25 USD.",
    "Our SLA is to resolve an urgent case by the next working day after it is opened, and any other by the third.",
    "We work Monday to Friday, except on 25 May and 31 August 2026.",
]


def revenue(since: str, until: str, **wanted: str) -> list[Sale]:
    return [sale for sale in completed(since, until, **wanted) if sale.customer != "Rowan"]


def tasks() -> list[Task]:
    dice = random.Random(19)
    sold = total(revenue("2026-07", "2026-10", rep="Bruno"))
    lower = min(sold, Decimal(10_000))
    commission = lower * Decimal("0.03") + (sold - lower) * Decimal("0.07")
    so_far = revenue("2026-04", "2027-04")
    key = total(sale for sale in so_far if sale.customer in ("Birch", "Hazel", "Maple"))
    return [
        Task("What was our revenue last year? Just the figure.", [SALES_FILE], figure(total(revenue("2025-04", "2026-04"))), FACTS),
        Task("What commission did Bruno earn in Q2 of this year? Just the amount.", [SALES_FILE], figure(commission), FACTS),
        Task("What percentage of this year's revenue so far is from key accounts? Just the percentage, to one decimal.", [SALES_FILE], figure(key / total(so_far) * 100, 0.06), FACTS),
        _bills(dice),
        _cases(dice),
    ]  # fmt: skip


def _bills(dice: random.Random) -> Task:
    rates = {"GBP": Decimal(1), "EUR": Decimal("0.86"), "USD": 1 / Decimal("1.25")}
    rows = []
    for n in range(1, 81):
        day = date(2026, 1, 1) + timedelta(dice.randrange(300))
        rows.append((f"B{n}", day, dice.choice(list(rates)), money(dice.randint(30, 4_000) * 100)))
    spent = sum(amount * rates[unit] for _, day, unit, amount in rows if 4 <= day.month <= 6)
    return Task(
        "What did our suppliers bill us in the first quarter of this year? Just the total.",
        [table("supplier_bills.csv", "bill,billed_on,currency,amount", rows)],
        figure(spent),
        FACTS,
    )


def _cases(dice: random.Random) -> Task:
    days = [date(2026, 5, 18) + timedelta(n) for n in range(130)]
    working = [
        d for d in days if d.weekday() < 5 and d not in (date(2026, 5, 25), date(2026, 8, 31))
    ]
    before_holidays = [working.index(date(2026, 5, 22)), working.index(date(2026, 8, 28))]
    rows, missed = [], 0
    for n in range(1, 91):
        start = dice.choice(before_holidays) if n % 5 == 0 else dice.randrange(len(working) - 6)
        priority, taken = (
            dice.choice(("urgent", "normal", "low")),
            dice.choice((0, 1, 1, 2, 3, 3, 4, 5)),
        )
        rows.append((f"CS{n}", priority, working[start], working[start + taken]))
        missed += taken > (1 if priority == "urgent" else 3)
    return Task(
        "How many of these cases missed our SLA? Just the number.",
        [table("cases.csv", "case_id,priority,opened_on,resolved_on", rows)],
        whole(missed),
        FACTS,
    )
