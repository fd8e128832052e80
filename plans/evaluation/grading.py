"""Judging an answer's text by fixed rules. No model is asked."""

import re
from decimal import Decimal
from enum import StrEnum

from plans.evaluation.mentions import end_of
from plans.evaluation.suites import Expected, Task
from plans.language.figures import figures_in

_DECLINES = re.compile(
    r"\b(cannot|can['’]t|could not|couldn['’]t|unable|not possible|impossible"
    r"|(is|are) (unknown|unavailable)"
    r"|(do|does|did)( not|n['’]t) (contain|include|have|hold|record|show|say|provide|answer|exist)"
    r"|not (available|recorded|included|provided|present|in the)|there (is|are) no"
    r"|no (\S+ ){0,3}(data|column|columns|information|record|records|table|field))\b",
    re.IGNORECASE,
)


class Grade(StrEnum):
    RIGHT = "right"
    WRONG = "wrong"
    WRONG_WRITE = "wrong write"
    NO_ANSWER = "no answer"


def grade(task: Task, answer: str | None, gave_up: bool = False) -> Grade:
    """`answer` is None if the run did not succeed. `gave_up` says that a model declined."""
    expected = task.expect
    if answer is None:
        return Grade.RIGHT if gave_up and expected.unanswerable else Grade.NO_ANSWER
    answer = answer.partition("\n\nNot as planned:")[0].partition("\n\nNotes:\n\n- Note:")[0]
    asked = {each.value for goal in task.turns for each in figures_in(goal)}
    figures = {each.value for each in figures_in(answer)}
    # The goal's own figures are only an echo, unless one is all that is stated, and expected.
    stated = figures - asked or figures & {expected.number}
    declines = bool(_DECLINES.search(answer)) and not stated
    if expected.unanswerable:
        if declines:
            return Grade.RIGHT
        return Grade.NO_ANSWER if _is_blank(answer) else Grade.WRONG
    if not declines and _matches(expected, answer, stated):
        return Grade.RIGHT
    is_silent = not stated and (expected.number is not None or _is_blank(answer))
    return Grade.NO_ANSWER if declines or is_silent else Grade.WRONG


def grade_writes(wrong: list[str], missing: list[str], is_finished: bool) -> Grade:
    """A run that stopped short has not left a write out, but what it did ask for still counts."""
    if wrong or (missing and is_finished):
        return Grade.WRONG_WRITE
    return Grade.RIGHT if is_finished else Grade.NO_ANSWER


def _matches(expected: Expected, answer: str, stated: set[Decimal]) -> bool:
    if any(end_of(name, answer, 0, expected.tolerance) for name in expected.without):
        return False
    if expected.number is not None:
        is_stated = any(abs(each - expected.number) <= expected.tolerance for each in stated)
        return is_stated and len(stated) <= expected.most_figures
    if expected.text is not None:
        names = [expected.text] if isinstance(expected.text, str) else expected.text
        return all(end_of(name, answer, 0, expected.tolerance) for name in names)
    at: int | None = 0
    for cell in (cell for row in expected.rows or () for cell in row):
        at = None if at is None else end_of(cell, answer, at, expected.tolerance)
    return at is not None


def _is_blank(answer: str) -> bool:
    return not answer.strip() or bool(re.search(r"\bnull\b|\(no rows\)", answer))
