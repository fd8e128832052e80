"""What a person changed in a table, arranged for `run/table_changes.html`."""

from collections import Counter
from dataclasses import dataclass

from plans.language.values import Json, JsonObject, in_cell
from plans.language.wording import count

_SHOWN_ON_A_CARD = 10


@dataclass(frozen=True)
class TableChanges:
    changes: list[JsonObject]
    is_reordered: bool = False
    # A card shows the first few, and the trace and the report show all.
    is_whole: bool = True

    def summary(self) -> str:
        made = Counter(each["change"] for each in self.changes)
        nouns = {"edited": "cell", "added": "row", "deleted": "row"}
        parts = [f"{count(made[verb], noun)} {verb}" for verb, noun in nouns.items() if made[verb]]
        if self.is_reordered:
            parts.append("rows put in another order")
        return ", ".join(parts) or "No cell changed"

    def author(self) -> str:
        return self.changes[0]["by"] if self.changes else ""

    def lines(self) -> list[JsonObject]:
        shown = self.changes if self.is_whole else self.changes[:_SHOWN_ON_A_CARD]
        return [
            each | {side: _text(each[side], each["column"]) for side in ("before", "after")}
            for each in shown
        ]

    def left_out(self) -> int:
        return 0 if self.is_whole else len(self.changes[_SHOWN_ON_A_CARD:])


def changes_in(answer: JsonObject) -> TableChanges | None:
    """Those of a decision's answer, if it was about a table."""
    if "changes" not in answer:
        return None
    return TableChanges(answer["changes"], is_reordered=answer["order"] is not None)


def _text(value: Json, column: str | None) -> str:
    if column is not None or value is None:
        return in_cell(value)
    filled = ((name, in_cell(cell)) for name, cell in value.items())
    return " · ".join(f"{name}: {text}" for name, text in filled if text)
