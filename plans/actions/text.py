from django.conf import settings

from plans.errors import Invalid


def checked_text(text: str, what: str, *, required: bool = True) -> str:
    """A goal or a comment, trimmed, or a refusal that says what is wrong with it."""
    text, limit = text.replace("\r\n", "\n").strip(), settings.PLANROOM_MAX_GOAL_CHARACTERS
    if required and not text:
        raise Invalid(f"The {what} is empty.{' Say what you want done.' * (what != 'answer')}")
    if len(text) > limit:
        raise Invalid(f"The {what} is {len(text):,} characters long; the limit is {limit:,}.")
    if "\0" in text:
        raise Invalid(f"The {what} holds a NUL character, which cannot be stored.")
    return text
