"""Who may be asked: the admin's list, narrowed by the second-person rule."""

import re

from plans.actions import second_person
from plans.actions.authorship import authors_of
from plans.errors import Forbidden, Invalid
from plans.language.wording import shorten
from plans.models import Decision, Policy, User

_DOMAIN = r"@[a-z0-9-]+(?:\.[a-z0-9-]+)+"
# With no quotes, `%` or `!`, by which a mail server could pass it on to another domain.
_MAILBOX = r"[a-z0-9_'+-]+(?:\.[a-z0-9_'+-]+)*"
_LONGEST = 254


def checked_address(text: str) -> str:
    address = text.strip().lower()
    if len(address) > _LONGEST or not re.fullmatch(_MAILBOX + _DOMAIN, address):
        rule = "must be one address in ASCII, such as kim@example.com."
        raise Invalid(f"The address {rule}", for_programs=f"`email` {rule}")
    return address


def checked_list(text: str) -> str:
    """What an admin typed, as it is stored: an entry a line."""
    entries = text.lower().replace(",", " ").split()
    for entry in entries:
        if not re.fullmatch(f"(?:{_MAILBOX})?{_DOMAIN}", entry):
            raise Invalid(
                f"“{shorten(entry)}” is neither an address nor a domain such as @acme.com."
            )
    return "\n".join(dict.fromkeys(entries))


def listed() -> list[str]:
    return Policy.in_force().outside_addresses.split()


def askable(decision: Decision) -> list[str]:
    """The entries of the list that count for this decision."""
    if not second_person.applies(decision):
        return listed()
    barred = _barred_mailboxes(decision)
    return [each for each in listed() if each[0] != "@" and _mailbox(each) not in barred]


def require_on() -> None:
    if not listed():
        raise Forbidden(
            "Asking somebody outside is off until an admin lists, in Settings, who may be asked."
        )


def require_askable(address: str, decision: Decision) -> None:
    require_on()
    matching = {address, address[address.index("@") :]}
    if matching.intersection(askable(decision)):
        return
    if not matching.intersection(listed()):
        raise Forbidden(f"{address} is not among those who may be asked. An admin keeps the list.")
    if _mailbox(address) in _barred_mailboxes(decision):
        raise Forbidden(
            f"This writes, so it needs a second person, and {address} is the address of somebody"
            " who wrote or edited it."
        )
    raise Forbidden(
        f"This writes, so it needs a second person. An admin must list {address} itself: its"
        " domain is not enough."
    )


def _barred_mailboxes(decision: Decision) -> set[str]:
    barred = [user for user in _authors(decision) if second_person.bars(user, decision)]
    return {_mailbox(name) for user in barred for name in (user.email, user.username)}


def _authors(decision: Decision) -> list[User]:
    return list(User.objects.filter(pk__in=authors_of(decision, decision.plan).everyone))


def _mailbox(address: str) -> str:
    """Most servers deliver kim+anything@ to kim@."""
    return re.sub(r"\+[^@]*", "", address.lower())
