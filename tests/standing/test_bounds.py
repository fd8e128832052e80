"""Reading bounds, saying them, and comparing addresses as the mail tool reads them."""

from datetime import date
from decimal import Decimal

import pytest

from plans.engine.writes.bounds import BadBound, Bounds
from plans.tools import send_email

TODAY = date(2027, 1, 4)
MAIL = send_email.tool(None)
pytestmark = pytest.mark.django_db


def read(**given):
    return Bounds.read({"max_writes": 3, "until": "2027-03-31", **given}, TODAY)


def allows(recipients, **arguments):
    return not read(recipients=recipients).objection_to(MAIL, [arguments], others=0)


@pytest.mark.parametrize(
    "to",
    [
        "jo@acme.com",
        "JO@ACME.Com",
        "Doe, Jo <jo@acme.com>",
        "jo@acme.com; al@acme.com",
        ["jo@acme.com", "Al <al+news@acme.com>"],
        "jo@ａｃｍｅ.com",
    ],
)
def test_a_domain_covers(to):
    assert allows(["@Acme.com"], to=to)


@pytest.mark.parametrize(
    "to",
    [
        "jo@mail.acme.com",
        "jo@notacme.com",
        "jo@acme.com.example.org",
        "jo@acme.co",
        "jo@аcme.com",
        "acme.com <jo@example.org>",
        "jo@acme.com <jo@example.org>",
        "jo@acme.com, al@example.org",
        ["jo@acme.com", "al@example.org"],
        "jo%example.org@acme.com",
        "example.org!jo@acme.com",
        "",
    ],
)
def test_a_domain_does_not_cover(to):
    assert not allows(["@acme.com"], to=to)


@pytest.mark.parametrize("copy", ["cc", "bcc"])
def test_copies_count(copy):
    assert allows(["@acme.com"], to="jo@acme.com", **{copy: ["al@acme.com"]})
    assert not allows(["@acme.com"], to="jo@acme.com", **{copy: ["al@example.org"]})


def test_an_address_covers_only_itself():
    assert allows(["Jo@acme.com"], to="Jo <jo@ACME.com>")
    assert not allows(["jo@acme.com"], to="jo+x@acme.com")
    assert not allows(["jo@acme.com"], to="banjo@acme.com")


def test_a_domain_beyond_ascii_is_compared_as_it_is_sent():
    assert allows(["@straße.de"], to="jo@xn--strae-oqa.de")
    assert not allows(["@straße.de"], to="jo@strasse.de")


def test_without_recipients_no_mail_is_covered():
    assert not allows([], to="jo@acme.com")


@pytest.mark.parametrize(
    ("field", "value"),
    [
        *(("max_writes", each) for each in (None, -1, Decimal("1.5"), True, "3", 10**9)),
        *(("until", each) for each in (None, "soon", "2027-02-30", "2027-01-03", 5)),
        *(("recipients", [each]) for each in ("acme.com", "@", "*@acme.com", "@*.com", None)),
        ("recipients", ["jo@acme.com, al@acme.com"]),
        ("recipients", "@acme.com"),
        ("tools", [{"tool": "nothing"}]),
        ("tools", [{"tool": "http_request"}]),
        ("tools", [{"tool": "send_email", "to": "jo@acme.com"}]),
        ("budget_usd", -1),
        ("recipient", ["@acme.com"]),
    ],
)
def test_a_bad_bound_is_refused_by_name(field, value):
    with pytest.raises(BadBound) as refusal:
        read(**{field: value})
    assert refusal.value.field == field


@pytest.mark.parametrize(
    ("given", "sentence"),
    [
        (
            {"recipients": ["@acme.com"]},
            "May send up to 3 emails a run, to @acme.com only, until 31 March.",
        ),
        (
            {
                "tools": ["pay"],
                "max_writes": 1,
                "budget_usd": Decimal("0.5"),
                "until": "2028-01-02",
            },
            "May make up to 1 call a run, of pay only, and spend up to $0.50 a run,"
            " until 2 January 2028.",
        ),
        (
            {"tools": ["pay"], "recipients": ["a@b.org", "@c.org"]},
            "May make up to 3 changes a run: emails to a@b.org and @c.org only,"
            " and calls of pay only, until 31 March.",
        ),
        ({}, "May run without sending or changing anything, until 31 March."),
    ],
)
def test_the_sentence(team_tools, given, sentence):
    assert read(**given).sentence(TODAY) == sentence
