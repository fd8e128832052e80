"""The made-up business behind the shipped suites."""

import random
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal

TODAY = date(2026, 11, 16)
_dice = random.Random(7)


@dataclass(frozen=True)
class Customer:
    customer_id: str
    name: str
    region: str
    segment: str


@dataclass(frozen=True)
class Product:
    product: str
    category: str
    unit_cost: Decimal


@dataclass(frozen=True)
class Order:
    order_id: int
    order_date: date
    customer_id: str
    product: str
    quantity: int
    amount: Decimal


@dataclass(frozen=True)
class Expense:
    employee: str
    centre: str
    submitted: date
    amount: Decimal
    approved: str


@dataclass(frozen=True)
class Ticket:
    ticket: int
    agent: str
    team: str
    priority: str
    opened_on: date
    closed_on: date | None


EXPENSE_HEADINGS = ["Employee Name", "Cost-Centre", "Date Submitted", "Amount (EUR)", "Approved?"]
REGIONS = ("North", "South", "East", "West")
_FIRMS = "Alder Birch Cedar Damson Elm Fir Gorse Hazel Ivy Juniper Larch Maple Oak Pine"
CUSTOMERS = [
    Customer(f"C{n:02}", f"{name} Ltd", REGIONS[n % 4], ("Retail", "Trade", "Online")[n % 3])
    for n, name in enumerate(_FIRMS.split(), start=1)
]
PRODUCTS = [
    Product(name, category, Decimal(cost))
    for name, category, cost in [
        ("Kettle", "Kitchen", "14.20"),
        ("Toaster", "Kitchen", "18.75"),
        ("Blender", "Kitchen", "31.00"),
        ("Desk", "Furniture", "96.40"),
        ("Chair", "Furniture", "52.10"),
        ("Lamp", "Lighting", "11.35"),
        ("Lantern", "Lighting", "8.90"),
    ]
]


def _day_within(days: int) -> date:
    return TODAY - timedelta(_dice.randrange(1, days))


def _order(number: int) -> Order:
    product, quantity = _dice.choice(PRODUCTS), _dice.randint(1, 12)
    price = round(product.unit_cost * _dice.randint(130, 190) / 100, 2)
    # The last two customers have never ordered.
    customer = _dice.choice(CUSTOMERS[:-2]).customer_id
    return Order(number, _day_within(680), customer, product.product, quantity, price * quantity)


def _ticket(number: int, agent: str, team: str) -> Ticket:
    opened = _day_within(300) - timedelta(20)
    closed = opened + timedelta(_dice.randrange(1, 20)) if _dice.random() < 0.8 else None
    return Ticket(number, agent, team, _dice.choice(("low", "normal", "high")), opened, closed)


ORDERS = [_order(number) for number in range(5001, 5401)]
EXPENSES = [
    Expense(
        _dice.choice(("Amara", "Bruno", "Chen", "Dalia", "Emil")),
        _dice.choice(("Sales", "Logistics", "Research")),
        _day_within(310),
        Decimal(_dice.randrange(500, 90_000)) / 100,
        _dice.choice(("Approved", "Approved", "Rejected", "Pending")),
    )
    for _ in range(120)
]
# Two agents tie for the most tickets and two for the fewest, and two teams tie as well.
_LOADS = [
    *(("Farah", "Billing", 22), ("Goran", "Delivery", 22), ("Hana", "Returns", 15)),
    *(("Idris", "Billing", 9), ("Jonas", "Delivery", 9), ("Kaya", "Returns", 12)),
]
_ASSIGNED = [(agent, team) for agent, team, count in _LOADS for _ in range(count)]
_dice.shuffle(_ASSIGNED)
TICKETS = [_ticket(number, *each) for number, each in enumerate(_ASSIGNED, start=901)]
# Product, warehouse and units. It has ties at both ends.
STOCK = [
    *(("Kettle", "Leeds", 40), ("Kettle", "Derby", 35), ("Toaster", "Leeds", 75)),
    *(("Blender", "Derby", 6), ("Desk", "Leeds", 2), ("Desk", "Derby", 4)),
    *(("Chair", "Derby", 58), ("Lamp", "Leeds", 21), ("Lantern", "Hull", 33)),
]
