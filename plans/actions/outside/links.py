"""What the holder of a link does. The token is all that is known of them."""

from dataclasses import dataclass

from plans.actions import second_person
from plans.actions.outside import states
from plans.actions.outside.states import State
from plans.actions.outside.subject import Subject
from plans.config.limits import checked_text
from plans.engine.core import outbox
from plans.engine.core.transitions import Actor
from plans.engine.review.answering import Answer, actions_of
from plans.errors import Conflict, Forbidden, Invalid, Refusal
from plans.language.values import JsonObject
from plans.language.wording import count
from plans.models import ApiToken, OutsideRequest, User


class DeadLink(Refusal):
    """It says why, and nothing of the run or its people."""

    status = 410


class UnknownLink(DeadLink):
    status = 404


_WHY = {
    State.ANSWERED: "An answer was given with this link, and is recorded. A link works once.",
    State.WITHDRAWN: "This request was withdrawn.",
    State.REVOKED: "This request is no longer valid.",
    State.CLOSED: "Somebody else has answered, or what you were asked about has changed or ended.",
    State.EXPIRED: "This link has expired. A link lasts three days.",
    State.OUTDATED: "What you were asked about has changed, or is out of date.",
}


@dataclass(frozen=True)
class OpenLink:
    request: OutsideRequest
    subject: Subject


def open_link(token: str) -> OpenLink:
    """This changes nothing, since mail scanners fetch links."""
    found = OutsideRequest.objects.select_related("asked_by", "decision__run", "decision__plan")
    request = found.filter(digest=ApiToken.digest_of(token)).first()
    if request is None:
        raise UnknownLink("This link is not known. Check that all of it was copied from the mail.")
    subject = Subject(request.decision)
    if (state := states.state_of(request, subject)) != State.PENDING:
        raise DeadLink(_WHY[state])
    return OpenLink(request, subject)


def answer(token: str, action: str, ticked: set[str], comment: str, signed_in: User | None) -> None:
    """Only what is ticked goes, so a form that arrives in part sends less and never more."""
    link = open_link(token)
    subject, decision = link.subject, link.subject.decision
    if action not in ("approve", "reject"):
        raise Invalid("Choose whether to approve or to reject.")
    if signed_in and second_person.bars(signed_in, decision, action):
        raise Forbidden(
            "You are signed in as somebody who wrote or edited this, so cannot approve."
        )
    comment = checked_text(comment, "comment", required=False)
    given = Answer(action, comment=comment)
    if action == "approve":
        given = Answer(
            action,
            skip_items=subject.unticked_items(ticked),
            preview=subject.preview_id,
            skip_writes=subject.unticked_writes(ticked),
        )
    actor = Actor(link.request.asked_by, "link", link=_Use(link.request, given, comment))
    try:
        actions_of(decision)[action].carry_out(decision, actor, given)
    except (Conflict, Invalid):
        # The engine's refusals name people and steps. Most leave the link dead, which says enough.
        open_link(token)
        raise Conflict(
            "This cannot be approved as it stands, so nothing was recorded. Tell who asked you."
        ) from None


@dataclass(frozen=True)
class _Use:
    request: OutsideRequest
    given: Answer
    comment: str

    def __str__(self) -> str:
        return str(self.request)

    def use(self) -> JsonObject:
        """Checking a plan takes a while, in which the link may have died."""
        current = OutsideRequest.objects.unended().filter(pk=self.request.pk).first()
        if not (current and states.is_allowed(current) and states.end(current, State.ANSWERED)):
            raise Conflict("The link no longer works.")
        outbox.tell_asker(self.request, self.given.action == "approve", self._in_words())
        recorded = {"by": str(current), "asked_by": current.asked_by.username}
        return recorded | ({"comment": self.comment} if self.comment else {})

    def _in_words(self) -> str:
        sentences = [f"The link was sent to {self.request.email}."]
        if unticked := len(self.given.skip_items or ()) + len(self.given.skip_writes or ()):
            sentences.append(f"{count(unticked, 'change')} left out.")
        if self.comment:
            sentences.append(f"Comment: {self.comment}")
        return " ".join(sentences)
