"""Messy values: the rare spellings are too many for a column's description, but plain once seen."""

# ruff: noqa: E501

import random
from decimal import Decimal

from scripts.hard_suite.common import Task, figure, money, table


def tasks() -> list[Task]:
    dice = random.Random(13)
    return [each(dice) for each in (_countries, _suppliers, _weights, _hours, _codes, _refunds)]


def _spelled(dice: random.Random, common: list[str], rare: list[str], rows: int) -> list[str]:
    values = [*rare, *rare, *(dice.choice(common) for _ in range(rows - 2 * len(rare)))]
    dice.shuffle(values)
    return values


def _countries(dice: random.Random) -> Task:
    german = ["Germany", "DE", "Deutschland", "germany", "DEU", "Allemagne", "Germnay", "Alemania"]
    others = "FR Frankreich Österreich AT NL Holland DK Danmark Georgia UK GB España ES Suisse CH"
    common = ["Germany", "France", "Austria", "Netherlands", "Denmark", "Spain", "Italy", "Poland"]
    countries = _spelled(dice, common, [*german[1:], *others.split()], 200)
    rows = [(n, each, money(dice.randint(900, 90_000))) for n, each in enumerate(countries, 7001)]
    return Task(
        "What did we sell to Germany in total? Customers type their own country. Just the amount.",
        [table("web_orders.csv", "order_id,country,amount", rows)],
        figure(sum(amount for _, country, amount in rows if country in german)),
    )


def _suppliers(dice: random.Random) -> Task:
    ours = ["Norwood Packaging Ltd", "NORWOOD PACKAGING", "Norwood Pkg Ltd", "Norwod Packaging", "Nor-wood Packaging Limited"]  # fmt: skip
    others = ["Norwood Plumbing", "NORWOOD PLUMBING LTD", "Eastgate Packaging", "Eastgate Pkg"]
    firms = "Alder Birch Cedar Damson Elm Fir Gorse Hazel Ivy Juniper Larch Maple Oak Pine Rowan"
    common = [ours[0], *(f"{name} Supplies" for name in firms.split())]
    payees = _spelled(dice, common, [*ours[1:], *others], 180)
    rows = [(n, each, money(dice.randint(5_000, 400_000))) for n, each in enumerate(payees, 1)]
    return Task(
        "How much have we paid Norwood Packaging? Just the total.",
        [table("payments.csv", "payment,payee,amount", rows)],
        figure(sum(amount for _, payee, amount in rows if payee in ours)),
    )


def _weights(dice: random.Random) -> Task:
    units = {" kg": "1", "kg": "1", " KG": "1", " kilos": "1", " g": "0.001", " grams": "0.001", " t": "1000", " tonnes": "1000"}  # fmt: skip
    rows, total = [], Decimal()
    for n, unit in enumerate(_spelled(dice, [" kg"], list(units)[1:], 150), 1):
        factor = Decimal(units[unit])
        size = Decimal(dice.randint(11, 39) * 10 if factor < 1 else dice.randint(11, 89))
        size = size if factor < 1 else size / 10
        rows.append((f"SH{n:03}", f"{size}{unit}"))
        total += size * factor
    return Task(
        "What do these shipments weigh altogether, in kilograms to two decimals? Just the total.",
        [table("shipments.csv", "shipment,weight", rows)],
        figure(total),
    )


def _hours(dice: random.Random) -> Task:
    common = {"1h": 60, "2h": 120, "3h": 180, "4h": 240, "5h": 300, "6h": 360, "7h": 420, "8h": 480}
    rare = {"1.5h": 90, "2h 15m": 135, "45 min": 45, "1:30": 90, "0:45": 45, "90m": 90, "3 hrs": 180, "2,5h": 150, "half an hour": 30, "1h30": 90}  # fmt: skip
    rows = []
    for n, spent in enumerate(_spelled(dice, list(common), list(rare), 160), 1):
        project = "Atlas" if spent in rare else dice.choice(("Atlas", "Beacon", "Comet"))
        rows.append((n, dice.choice(("Amara", "Bruno", "Chen")), project, spent))
    minutes = sum((common | rare)[row[3]] for row in rows if row[2] == "Atlas")
    return Task(
        "We bill Atlas at 85 an hour. What do we invoice for this timesheet? Just the amount.",
        [table("timesheet.csv", "entry,person,project,time_spent", rows)],
        figure(Decimal(minutes) * 85 / 60),
    )


def _codes(dice: random.Random) -> Task:
    costs = {n: money(dice.randint(150, 6_000)) for n in range(1, 61)}
    rare = ["sku-{:04}", "SKU{:04}", "{}", "SKU {}", "#{:04}", "SKU-{:04} (damaged box)"]
    rows, total = [], Decimal()
    for n, form in enumerate(_spelled(dice, ["SKU-{:04}"], rare, 140), 1):
        sku, units = dice.randint(1, 60), dice.randint(1, 40)
        rows.append((f"B{n:03}", form.format(sku), units))
        total += units * costs[sku]
    return Task(
        "What is everything in the stock count worth at cost? Just the total.",
        [
            table("stock_count.csv", "bin,sku,units", rows),
            table("cost_list.csv", "sku,unit_cost", [(f"SKU-{n:04}", c) for n, c in costs.items()]),
        ],
        figure(total),
    )


def _refunds(dice: random.Random) -> Task:
    done = ["refunded", "Refunded", "REFUNDED - card", "money returned", "refund paid", "refnded"]
    others = ["refund refused", "refund requested", "not refunded", "Refund pending", "swapped"]
    common = ["refunded", "exchanged", "repaired", "rejected", "in transit", "inspecting", "open"]
    statuses = _spelled(dice, common, [*done[1:], *others, "Exchanged", "lost in post"], 170)
    rows = [(f"R{n}", each, money(dice.randint(800, 30_000))) for n, each in enumerate(statuses, 1)]
    return Task(
        "How much have we actually paid back to customers on these returns? Just the total.",
        [table("returns.csv", "return_id,status,amount", rows)],
        figure(sum(amount for _, status, amount in rows if status in done)),
    )
