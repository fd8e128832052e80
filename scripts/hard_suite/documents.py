"""Documents: the terms that decide the answer are never in a text's opening."""

# ruff: noqa: E501

from datetime import date, timedelta
from decimal import Decimal

from scripts.hard_suite.common import TODAY, File, Task, figure, names, table

_AGREEMENT = """# Supply agreement

Between Harbour Home Ltd (the Buyer) and Tolland Castings Ltd (the Supplier), dated 12 January 2026.
The Supplier will make and deliver cast parts against the Buyer's purchase orders, on the terms below.

1. Prices are in pounds, and are fixed until 31 December 2026.
2. The Buyer pays within 45 days of delivery. Late payment bears interest of 1% a month.
3. A delivery up to 2 calendar days after its due date earns no credit. For each further calendar day,
   the Supplier credits 0.5% of the order's value.
4. The credit on one order is at most 8% of its value.
5. No credit is due where the Buyer asked for the delay.
6. Claims for credit go by email to accounts@tolland.example.
7. An amendment has effect only once both parties have signed it.
"""
_AMENDMENT = """# Amendment {number} to the supply agreement

This amends the agreement of 12 January 2026 between Harbour Home Ltd and Tolland Castings Ltd. It follows
the parties' review of service levels. Every term that is not named here stays as it is.

{terms}

For the Buyer: signed, R. Okafor
For the Supplier: {signature}
"""
SUPPLY = [
    File("supply_agreement.md", _AGREEMENT),
    File(
        "amendment_1.md",
        _AMENDMENT.format(
            number=1,
            terms="For orders placed on or after 1 July 2026, the daily rate in clause 3 is 1%.\n"
            "All claims under clause 6 now go to claims@tolland.example.",
            signature="signed, P. Tolland",
        ),
    ),
    File(
        "amendment_2.md",
        _AMENDMENT.format(
            number=2,
            terms="For all orders, the limit in clause 4 is 15%.\n"
            "All claims under clause 6 now go to legal@tolland.example.",
            signature="(not signed)",
        ),
    ),
]
# The order, when it was placed, its value, the days that it was late, and whether we asked for that.
_DELIVERIES = [
    ("PO-311", date(2026, 3, 2), 12400, 0, False),
    ("PO-318", date(2026, 4, 14), 8600, 7, False),
    ("PO-325", date(2026, 5, 20), 15000, 2, False),
    ("PO-331", date(2026, 6, 24), 9800, 6, False),
    ("PO-340", date(2026, 7, 1), 7200, 5, False),
    ("PO-346", date(2026, 8, 3), 11000, 16, False),
    ("PO-352", date(2026, 8, 27), 6400, 9, True),
    ("PO-360", date(2026, 9, 15), 13300, -1, False),
]
SUPPLY.append(
    table(
        "tolland_deliveries.csv",
        "po,placed_on,due_on,delivered_on,value,delay_asked_by_us",
        [
            (
                po,
                day,
                day + timedelta(30),
                day + timedelta(30 + late),
                value,
                "yes" if ours else "no",
            )
            for po, day, value, late, ours in _DELIVERIES
        ],
    )
)


def credits() -> dict[str, Decimal]:
    due = {}
    for po, placed, value, late, is_ours in _DELIVERIES:
        rate = Decimal("0.01") if placed >= date(2026, 7, 1) else Decimal("0.005")
        due[po] = Decimal(0) if is_ours else value * min(max(0, late - 2) * rate, Decimal("0.08"))
    return due


def tasks() -> list[Task]:
    late = "How much credit does Tolland owe us in all for late deliveries? Just the total."
    credit = Task(late, SUPPLY, figure(sum(credits().values())))
    return [credit, _lease(), _travel(), _renewals(), _quotes(), _minutes()]


def _lease() -> Task:
    text = """# Lease of Unit 4, Mill Lane

Granted by Mill Lane Estates to Harbour Home Ltd, for use as a warehouse with offices. The tenant keeps the
inside in repair, and the landlord the roof and walls. The tenant may not sublet without written consent.

## Term
Five years from 1 May 2025.

## Rent
4,200 a month, due on the first of each month. On each anniversary of the start, the monthly rent rises by 5%
of the rent then in force. The first three months of the term are free of rent.

## Service charge
310 a month throughout the term. It is payable in rent-free months too.

## Deposit
12,600, paid on signing.
"""
    letter = """Mill Lane Estates
9 October 2026

Dear Ms Okafor,

Thank you for your patience over the repairs to the roof of Unit 4, which took a good deal longer than either
of us had hoped. The contractor has now left the site, and the loading bay is open again.

As agreed, no rent is payable for February and March 2027. We also agree that the rise on 1 May 2027 will be 2%,
in place of that in the lease. All other terms stand.

J. Whitlock, for the landlord
"""
    rent = 4200 * Decimal("1.05")
    months = [rent * Decimal("1.02") if n >= 5 else rent for n in range(1, 13) if n not in (2, 3)]
    return Task(
        "For the budget: what will we pay the landlord of Unit 4 in calendar 2027? Just the total.",
        [File("lease.md", text), File("landlord_letter.txt", letter)],
        figure(sum(months) + 12 * 310),
    )


def _travel() -> Task:
    text = """# Travel policy

This policy applies to all staff who travel on company business. Book early, choose the cheapest sensible way
to travel, and claim within the month. Finance checks each claim against the rules below. Amounts are in pounds.

- Hotels are repaid up to 120 a night, or 180 a night in London.
- Meals are repaid up to 35 a person a day, over all of that day's meals.
- Rail fares are repaid in full.
- Your own car is repaid at 0.45 a mile, whatever amount is claimed.
- A claim of over 25 without a receipt is not repaid at all. Mileage needs no receipt.
"""
    claims = [
        ("Amara", "2026-10-05", "hotel", "London", 2, 410, "yes"),
        ("Amara", "2026-10-05", "meal", "London", 1, 22, "no"),
        ("Amara", "2026-10-05", "meal", "London", 1, 28, "yes"),
        ("Amara", "2026-10-06", "meal", "London", 1, 19, "yes"),
        ("Amara", "2026-10-05", "rail", "London", 1, 143, "yes"),
        ("Bruno", "2026-10-05", "meal", "Leeds", 1, 31, "yes"),
        ("Bruno", "2026-10-05", "hotel", "Leeds", 3, 345, "yes"),
        ("Bruno", "2026-10-08", "mileage", "Leeds", 186, 102, "no"),
        ("Chen", "2026-10-12", "hotel", "Bristol", 1, 155, "yes"),
        ("Chen", "2026-10-12", "rail", "Bristol", 1, 88, "no"),
        ("Chen", "2026-10-13", "meal", "Bristol", 1, 41, "yes"),
    ]
    total, meals = Decimal(), dict[tuple[str, str], int]()
    for person, day, kind, city, quantity, amount, receipt in claims:
        if kind == "mileage":
            total += quantity * Decimal("0.45")
        elif receipt == "no" and amount > 25:
            continue
        elif kind == "meal":
            meals[person, day] = meals.get((person, day), 0) + amount
        elif kind == "hotel":
            total += min(amount, quantity * (180 if city == "London" else 120))
        else:
            total += amount
    heading = "employee,date,type,city,nights_or_miles,amount,receipt"
    return Task(
        "Under our policy, how much of October's travel claims do we repay? Just the total.",
        [File("travel_policy.md", text), table("travel_claims.csv", heading, claims)],
        figure(total + sum(min(35, each) for each in meals.values())),
    )


def _renewals() -> Task:
    renews = (
        "It then renews for a year, unless the customer gives notice at least {} before that day."
    )
    # The vendor, the term's last day, the days of notice if it renews, and the clause.
    contracts = [
        ("Brightmail", date(2027, 2, 28), 90, renews.format("ninety days")),
        ("Cleanwell", date(2026, 12, 31), None, "It renews only if both sides agree in writing."),
        ("Datavault", date(2027, 1, 31), 14, renews.format("two weeks")),
        ("Fleetcare", date(2027, 5, 31), 180, renews.format("180 days")),
        ("Guardline", date(2027, 4, 30), 60, renews.format("sixty days")),
        ("Printworks", date(2027, 1, 15), 30, "Unless cancelled 30 days or more before then, it rolls over."),
    ]  # fmt: skip
    files, due = [], []
    for vendor, last, notice, clause in contracts:
        text = (
            f"Service contract between {vendor} Ltd and Harbour Home Ltd (the customer)\n\n"
            "The supplier will provide its services with reasonable skill and care, at the prices in"
            " its order form.\nInvoices are payable in 30 days. Either side may end the contract on"
            " 10 days' notice after a serious breach.\n\n"
            f"The term runs until {last.day} {last:%B %Y}. {clause}\n"
        )
        files.append(File(f"contract_{vendor.lower()}.txt", text))
        if notice and TODAY <= last - timedelta(notice) <= date(2026, 12, 31):
            due.append(vendor)
    return Task(
        "Which of these contracts renew by themselves, and have their last day for notice between"
        " now and the end of the year? Give only those vendors' names, and don't mention the others.",
        files,
        names(due, [each[0] for each in contracts]),
    )


def _quotes() -> Task:
    chairs = 130
    quotes = {
        "Ashby": (
            "Chairs are 84.00 each. On orders of over 100, the chairs beyond the first 100 are 15%"
            " off.\nDelivery is 240. Assembly is included. Prices exclude VAT.",
            100 * 84 + (chairs - 100) * 84 * 0.85 + 240,
        ),
        "Belmont": (
            "Chairs come flat-packed, in whole boxes of 12 only, at 876.00 a box. Delivery is free."
            "\nAssembly is 9.50 for each chair that you ask us to build. Prices exclude VAT.",
            -(-chairs // 12) * 876 + chairs * 9.5,
        ),
        "Corven": (
            "Chairs are 96.60 each, assembled. Delivery is 90.00 for each van, and a van takes 50"
            " chairs.\nAll our prices include VAT at 20%.",
            (chairs * 96.6 + -(-chairs // 50) * 90) / 1.2,
        ),
    }
    opening = (
        "Quotation from {} Office Furniture\n\nThank you for asking us about task chairs for your"
        " new office. Our chair has a mesh back,\nadjustable arms and a five-year warranty. This"
        " quotation holds until 31 January 2027.\n\n"
    )
    return Task(
        f"We need {chairs} chairs, delivered and assembled. What does the cheapest of these quotes"
        " come to, before VAT? Just the amount.",
        [File(f"quote_{n.lower()}.txt", f"{opening.format(n)}{q[0]}\n") for n, q in quotes.items()],
        figure(min(cost for _, cost in quotes.values())),
    )


def _minutes() -> Task:
    meetings = {
        "2026-09-08": "- New racking: 48,000 approved.\n- Forklift: 31,500 approved.\n"
        "- Solar panels: 90,000 proposed. Deferred for a second quote.\n- Label printers: 6,200 approved.",
        "2026-10-06": "- Racking: a further 7,500 approved, for fire barriers.\n"
        "- Solar panels: approved at the second quote, 76,400.\n"
        "- Forklift: Dalia asked to raise it to 39,000. Not agreed.\n- Canteen refit: 22,000 proposed. Rejected.",
        "2026-11-03": "- Correction to October's minutes: the second solar quote, as approved, was 74,600.\n"
        "- Label printers: cancelled, and the money released.\n- Forklift: its budget is cut by a tenth.\n"
        "- Dock doors: 18,000 will be put to the vote in December.",
    }  # fmt: skip
    opening = (
        "# Capital committee, {}\n\nPresent: R. Okafor (chair), Amara, Bruno, Chen and Dalia. The"
        " committee met in the boardroom at ten.\nThe chair reminded members that only what is"
        " approved in these minutes may be spent.\n\n"
    )
    approved = {"racking": 48_000 + 7_500, "forklift": 31_500 * 0.9, "solar": 74_600}
    return Task(
        "Going by the minutes, how much capital spending stands approved now? Just the total.",
        [File(f"minutes_{day}.md", f"{opening.format(day)}{t}\n") for day, t in meetings.items()],
        figure(sum(approved.values())),
    )
