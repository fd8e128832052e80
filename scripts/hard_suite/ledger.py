"""The sales and invoices that the facts, follow-ups and actions are about."""

import random
from collections.abc import Callable, Iterable
from datetime import date, timedelta
from decimal import Decimal
from typing import NamedTuple

from scripts.hard_suite.common import TODAY, money, table

_dice = random.Random(17)
_FIRMS = "Alder Birch Cedar Damson Gorse Hazel Juniper Larch Maple Rowan"
CUSTOMERS = _FIRMS.split()
REPS = ("Amara", "Bruno", "Chen")
REGIONS = ("North", "South", "West")


class Sale(NamedTuple):
    order_id: int
    order_date: date
    customer: str
    region: str
    rep: str
    channel: str
    status: str
    amount: Decimal


class Invoice(NamedTuple):
    invoice: str
    customer: str
    due_on: date
    amount: Decimal
    paid: Decimal
    disputed: str

    @property
    def owed(self) -> Decimal:
        return self.amount - self.paid

    def is_overdue(self, by_more_than: int = 0) -> bool:
        return self.owed > 0 and (TODAY - self.due_on).days > by_more_than


def _sale(number: int) -> Sale:
    return Sale(
        number,
        TODAY - timedelta(_dice.randint(1, 680)),
        _dice.choice(CUSTOMERS),
        _dice.choice(REGIONS),
        _dice.choice(REPS),
        _dice.choice(("online", "online", "store")),
        _dice.choice(["completed"] * 5 + ["refunded", "cancelled"]),
        money(_dice.randint(4_000, 250_000)),
    )


def _invoice(number: int) -> Invoice:
    amount = money(_dice.randint(20_000, 500_000))
    paid = _dice.choice((amount, amount, money(0), money(0), round(amount / 3, 2)))
    due = TODAY - timedelta(_dice.randint(-30, 100))
    disputed = "yes" if paid < amount and _dice.random() < 0.25 else "no"
    return Invoice(f"INV-{number}", _dice.choice(CUSTOMERS), due, amount, paid, disputed)


SALES = [_sale(number) for number in range(3001, 3451)]
INVOICES = [_invoice(number) for number in range(801, 837)]
SALES_FILE = table("sales.csv", ",".join(Sale._fields), SALES)
INVOICE_FILE = table("invoices.csv", ",".join(Invoice._fields), INVOICES)


def completed(since: str, until: str, **wanted: str) -> list[Sale]:
    """From `since` up to, but not including, `until`."""
    return [
        sale
        for sale in SALES
        if sale.status == "completed" and since <= str(sale.order_date) < until
        if all(getattr(sale, name) == value for name, value in wanted.items())
    ]


def total(sales: Iterable[Sale]) -> Decimal:
    return sum((sale.amount for sale in sales), Decimal())


def best_first(sales: list[Sale], key: Callable[[Sale], str]) -> list[str]:
    totals = {name: total(s for s in sales if key(s) == name) for name in map(key, sales)}
    return sorted(totals, key=totals.__getitem__, reverse=True)
