"""Labelling: no keyword tells the rows apart. Each text is model-written and model-labelled."""

# ruff: noqa: E501

from scripts.hard_suite.common import Task, figure, money, names, table

# The customer, the message, and whether it asks for money back or says that they may leave.
_MESSAGES = [
    ("Abbott", "The kettle leaks. Please put the money back on my card.", "refund"),
    ("Baines", "No refund needed, just send the missing screws.", ""),
    ("Castro", "Das Gerät ist defekt. Ich möchte mein Geld zurück.", "refund"),
    ("Dunmore", "Thanks, last month's refund has arrived. All sorted.", ""),
    ("Eklund", "One more late delivery and we take our business elsewhere.", "leave"),
    ("Farrow", "Please cancel the second lamp's gift wrap, the rest is fine.", ""),
    (
        "Gupta",
        "You charged me for an order that never came. Reverse the payment, please.",
        "refund",
    ),
    ("Hollis", "Wrong colour. Could you swap it for the grey one?", ""),
    ("Ibarra", "Estamos pensando en cambiar de proveedor cuando acabe el contrato.", "leave"),
    ("Jansen", "We left our old supplier for you and have never looked back.", ""),
    ("Kovacs", "What is your refund policy? Just asking before I order more.", ""),
    ("Lindqvist", "I have sent the desk back and expect to be reimbursed in full.", "refund"),
    ("Moreau", "We are trialling a competitor, and may well not renew with you.", "leave"),
    ("Nakamura", "Annoyed about the delay, but don't worry, we're not going anywhere.", ""),
    ("Osei", "I don't want a replacement. I want what I paid returned to me.", "refund"),
    ("Petrov", "I'm leaving for holiday on Friday, can it come before then?", ""),
    (
        "Quinlan",
        "Please close our account at the end of the month. Nothing is owed either way.",
        "leave",
    ),
    ("Rossi", "Great value for money. I'll be back!", ""),
]
_CARD = [
    ("LUFTHANSA 2204418 FRANKFURT", True), ("UBER *TRIP HELP.UBER.COM", True),
    ("UBER *EATS PENDING", False), ("PREMIER INN LEEDS CITY", True), ("HOTEL CHOCOLAT GIFTS", False),
    ("TRAINLINE.COM LONDON", True), ("AIRTABLE.COM/BILL", False), ("ADOBE CREATIVE CLOUD", False),
    ("EASYJET K4R7TQ", True), ("DELTA OFFICE SUPPLIES", False), ("IBIS PARIS GARE DU NORD", True),
    ("SNCF VOYAGEURS", True), ("FIRST AID TRAINING LTD", False), ("ADDISON LEE CABS", True),
    ("PRET A MANGER 0412", False), ("AWS EMEA", False), ("AIRBNB * HMQ2X8", True),
    ("TAXASSIST ACCOUNTANTS", False),
]  # fmt: skip
_CALLS = [
    ("Signed today for 40 seats. Might add 20 more in spring.", 40),
    ("Keen on 100 seats, but nothing is agreed until their board meets.", 0),
    ("PO received: two dozen seats.", 24),
    ("Had asked about 60. Signed for half of that.", 30),
    ("Signed for 15 on Monday, then withdrew on Wednesday. We let them.", 0),
    ("Contract countersigned: three offices, eight seats in each.", 24),
    ("Went with a rival for their 75 seats.", 0),
    ("Order form signed for 12 seats at 45 a seat, for 24 months.", 12),
    ("Vertrag über fünfzig Lizenzen heute unterschrieben.", 50),
    ("Sent a quote for 35. No reply yet.", 0),
    ("Their 200 staff won't all need it. Signed for 18.", 18),
    ("Will sign for 25 only if we add single sign-on, which is not planned.", 0),
]
# The report, and whether a person was hurt.
INCIDENTS = {
    f"INC-{n}": each
    for n, each in enumerate(
        [
            (
                "A pallet fell from the top rack. It would have caused serious injury, but the aisle was empty.",
                False,
            ),
            ("Sam caught his thumb in the strapping tool and needed three stitches.", True),
            ("The forklift hit the dock door. The driver was checked and is unhurt.", False),
            ("Priya slipped on the wet ramp. Her ankle swelled up and she went home.", True),
            ("Power was cut for an hour, which hurt the day's output.", False),
            ("The first aid box was found empty of plasters and burn gel.", False),
            ("Steam from the washer left a blister on a temp's forearm.", True),
            ("The conveyor's arm is broken and its belt is badly scarred.", False),
            ("Marek se cortó la mano con el cúter y le pusieron una venda.", True),
            ("A visitor tripped on a cable, but caught the rail and was fine.", False),
            (
                "Jo felt something go in her back lifting a carton, and is signed off for a week.",
                True,
            ),
            ("Fire drill: two staff played casualties with leg wounds.", False),
        ],
        start=201,
    )
}
_SITES = ("Leeds", "Derby", "Hull")
SITE_OF = {incident: _SITES[n % 3] for n, incident in enumerate(INCIDENTS)}
INCIDENT_FILE = table(
    "incidents.csv",
    "incident,site,report",
    [(incident, SITE_OF[incident], each[0]) for incident, each in INCIDENTS.items()],
)
INJURIES = [incident for incident, each in INCIDENTS.items() if each[1]]


def tasks() -> list[Task]:
    # Amounts that no two sets of rows are likely to share.
    amounts = [money(2_000 + n * n * 7_919 % 48_000) for n in range(1, 19)]
    messages, card = (
        list(zip(_MESSAGES, amounts, strict=True)),
        list(zip(_CARD, amounts[::-1], strict=True)),
    )
    inbox = table(
        "inbox.csv", "customer,order_value,message", [(m[0], value, m[1]) for m, value in messages]
    )
    return [
        Task(
            "What is the total order value of the messages in which the customer is asking for their money back? Just the total.",
            [inbox],
            figure(sum(value for message, value in messages if message[2] == "refund")),
        ),
        Task(
            "Which customers say that they will, or may, stop buying from us? Only their names, please.",
            [inbox],
            names([m[0] for m in _MESSAGES if m[2] == "leave"], [m[0] for m in _MESSAGES]),
        ),
        Task(
            "How much on this card statement went on travel, meaning flights, trains, taxis and places to stay? Just the total.",
            [table("card_statement.csv", "line,merchant,amount", [(n, c[0], value) for n, (c, value) in enumerate(card, start=1)])],
            figure(sum(value for (_, is_travel), value in card if is_travel)),
        ),
        Task(
            "Going by the call notes, how many seats have we actually sold? Just the total.",
            [table("call_notes.csv", "call,note", [(n, c[0]) for n, c in enumerate(_CALLS, start=1)])],
            figure(sum(seats for _, seats in _CALLS)),
        ),
        Task(
            "In which incidents was somebody actually hurt? List only their ids.",
            [INCIDENT_FILE],
            names(INJURIES, INCIDENTS),
        ),
    ]  # fmt: skip
