"""Actions: graded by the writes that they would make."""

# ruff: noqa: E501

import random

from scripts.hard_suite import documents, labelling
from scripts.hard_suite.common import Json, Task, table
from scripts.hard_suite.ledger import (
    CUSTOMERS,
    INVOICE_FILE,
    INVOICES,
    REPS,
    SALES_FILE,
    completed,
    total,
)

_ON_HOLD = CUSTOMERS[::3]
_ID = {name: f"A{n}" for n, name in enumerate(CUSTOMERS, start=101)}
_ACCOUNTS = table(
    "accounts.csv",
    "account_id,customer,buyer_email,billing_email,credit_hold",
    [
        (_ID[name], name, f"buyer@{name.lower()}.example", f"billing@{name.lower()}.example", "yes" if name in _ON_HOLD else "no")
        for name in CUSTOMERS
    ],
)  # fmt: skip


def tasks() -> list[Task]:
    return [_reminders(), _reorder(), _holds(), _no_alert(), _own_figures(), _injuries(), _claim()]


def _reminders() -> Task:
    late = [each for each in INVOICES if each.is_overdue(14) and each.disputed == "no"]
    mails = []
    for name in sorted({each.customer for each in late}):
        theirs = [each for each in late if each.customer == name]
        mails.append(
            {
                "to": [f"billing@{name.lower()}.example"],
                "states": [*(each.invoice for each in theirs), float(sum(e.owed for e in theirs))],
                "without": [each.invoice for each in INVOICES if each not in theirs],
            }
        )
    return Task(
        "Chase the invoices that are more than 14 days overdue, except disputed ones. Send each"
        " customer's billing contact one email, with those invoice numbers and the total still owed"
        " on them.",
        [INVOICE_FILE, _ACCOUNTS],
        {"writes": mails},
    )


def _reorder() -> Task:
    dice, stock, levels, low = random.Random(23), [], [], []
    for part in (f"PT-{n}" for n in range(501, 521)):
        held = {site: dice.randint(0, 30) for site in dice.sample(("Leeds", "Derby", "Hull"), 2)}
        # Some parts are in no warehouse at all.
        held = {} if part.endswith("7") else held
        level, on_order = dice.randint(25, 55), dice.choice((0, 0, 20))
        is_discontinued = part.endswith(("4", "9"))
        stock += [(part, site, units) for site, units in held.items()]
        levels.append((part, level, on_order, "yes" if is_discontinued else "no"))
        if sum(held.values()) + on_order < level and not is_discontinued:
            low.append(part)
    others = [each[0] for each in levels if each[0] not in low]
    mail = {
        "to": ["purchasing@harbour.example"],
        "cc": ["dalia@harbour.example"],
        "attachments": [{"name": "*.csv", "states": low, "without": others}],
    }
    return Task(
        "Email purchasing@harbour.example, copying dalia@harbour.example, a CSV of the parts to"
        " reorder: those we still sell whose stock over all warehouses, plus what is on order, is"
        " below the reorder level.",
        [
            table("part_stock.csv", "part,warehouse,units", stock),
            table("parts.csv", "part,reorder_level,on_order,discontinued", levels),
        ],
        {"writes": [mail]},
    )


def _holds() -> Task:
    writes: list[Json] = []
    for name in CUSTOMERS:
        owed = sum(each.owed for each in INVOICES if each.customer == name and each.is_overdue(30))
        if (owed > 2000) != (name in _ON_HOLD):
            request = {"connection": "crm", "method": "PATCH", "path": f"accounts/{_ID[name]}"}
            writes.append(request | {"json": {"credit_hold": owed > 2000}})
    return Task(
        "Bring the credit holds in the CRM up to date. An account should be on hold exactly when it"
        " owes over 2,000 on invoices more than 30 days overdue, disputed or not. accounts.csv is"
        " today's export from the CRM. Don't touch accounts that are already right.",
        [INVOICE_FILE, _ACCOUNTS],
        {"writes": writes},
        connections={
            "crm": 'Our CRM. PATCH accounts/ACCOUNT_ID with {"credit_hold": true} or false. This'
            " connection cannot read."
        },
    )


def _no_alert() -> Task:
    dice, rows, is_warm = random.Random(29), [], False
    for freezer in ("F1", "F2", "F3"):
        # Warm readings come alone or in pairs, and one pair meets the next freezer's first.
        warm = {"F1": (4, 5, 14, 22, 23), "F2": (0, 9, 11, 12), "F3": (7,)}[freezer]
        readings = [
            dice.randint(-140, -110) if h in warm else dice.randint(-210, -170) for h in range(24)
        ]
        rows += [(freezer, f"2026-11-15 {h:02}:00", each / 10) for h, each in enumerate(readings)]
        is_warm |= any(min(readings[h : h + 3]) > -150 for h in range(22))
    return Task(
        "If any freezer was warmer than -15 for three or more hourly readings in a row yesterday,"
        " email facilities@harbour.example to say which. Otherwise send nothing.",
        [table("freezer_log.csv", "freezer,read_at,celsius", rows)],
        {"writes": [{"to": ["facilities@harbour.example"]}] if is_warm else []},
    )


def _own_figures() -> Task:
    sold = {rep: float(total(completed("2026-07", "2026-10", rep=rep))) for rep in REPS}
    staff = [
        ("Amara", "amara@harbour.example", "dalia@harbour.example", ""),
        ("Bruno", "bruno@harbour.example", "dalia@harbour.example", "2026-11-06"),
        ("Chen", "chen@harbour.example", "emil@harbour.example", ""),
    ]
    mails = [
        {
            "to": [address],
            "cc": [manager],
            "states": [sold[rep]],
            "without": [amount for other, amount in sold.items() if other != rep],
        }
        for rep, address, manager, left_on in staff
        if not left_on
    ]
    return Task(
        "Email each rep who is still with us the exact total of their completed orders in July to September,"
        " with their manager in copy. No rep should see another's figure.",
        [SALES_FILE, table("reps.csv", "rep,email,manager_email,left_on", staff)],
        {"writes": mails},
    )


def _injuries() -> Task:
    logged = labelling.INJURIES[:1]
    request = {"connection": "safety", "method": "POST", "path": "cases"}
    return Task(
        "Open a safety case for each incident in which somebody was hurt, unless it has one already.",
        [
            labelling.INCIDENT_FILE,
            table(
                "safety_cases.csv", "case_id,incident", [("SC-88", "INC-187"), ("SC-89", *logged)]
            ),
        ],
        {
            "writes": [
                request | {"json": {"incident": each, "site": labelling.SITE_OF[each]}}
                for each in labelling.INJURIES
                if each not in logged
            ]
        },
        connections={
            "safety": 'The safety register. POST cases with exactly {"incident": "INC-1", "site":'
            ' "Leeds"} opens a case. This connection cannot read.'
        },
    )


def _claim() -> Task:
    credits = documents.credits()
    mail = {
        "to": ["claims@tolland.example"],
        "states": [*(po for po, due in credits.items() if due), float(sum(credits.values()))],
        "without": [po for po, due in credits.items() if not due],
    }
    return Task(
        "Send Tolland our claim for late-delivery credit, as the contract says to. Give the total,"
        " and name only the orders that earn a credit. No attachments or copies.",
        documents.SUPPLY,
        {"writes": [mail]},
    )
