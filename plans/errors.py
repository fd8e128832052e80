"""The two ways things go wrong: a request is refused, or work under way meets a fault."""

from enum import StrEnum


class Refusal(Exception):
    """A request that was not carried out. The message is written for the person who made it."""

    status = 400

    def __init__(self, message: str = "", *, for_programs: str = "", field: str = "") -> None:
        """`for_programs` is the API's message, where that should name a field that no page has.

        `field` is the one at fault, such as `cron` or `inputs.since`, for a form to show it at.
        """
        super().__init__(message)
        self.field = field
        self.for_programs = for_programs or message


class Forbidden(Refusal):
    status = 403


class NotFound(Refusal):
    status = 404


class Conflict(Refusal):
    status = 409


class TooLarge(Refusal):
    status = 413


class Invalid(Refusal):
    status = 422


class TooMany(Refusal):
    status = 429


class Unavailable(Refusal):
    status = 503

    def __init__(self, cause: Exception) -> None:
        reason = getattr(cause, "strerror", None) or cause
        super().__init__(
            f"Planroom cannot save just now ({reason}). The disk may be full, or the database"
            " locked or out of reach. Nothing is lost: try again once that is mended."
        )


class Outlook(StrEnum):
    """What a fault says about trying again."""

    FINAL = "final"
    PASSING = "passing"
    THROTTLED = "throttled"  # Nothing was done, and the service is waited for.
    BLOCKED = "blocked"  # Nothing was done, and no plan can get round it until a person acts.
    UNKNOWN = "unknown"  # A write that may have happened.


class Fault(Exception):
    """A call or a step that did not work. `code` is for programs and `message` for people."""

    def __init__(
        self,
        code: str,
        message: str,
        outlook: Outlook = Outlook.FINAL,
        retry_after: float | None = None,
    ) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.outlook = outlook
        self.retry_after = retry_after
        # For a model call: it was refused before any token was read.
        self.cost_nothing = False

    def as_json(self) -> dict[str, str]:
        return {"code": self.code, "message": self.message}


class Interrupted(Exception):
    """Nobody wants this work's result any more: the run ended, or the job changed hands."""
