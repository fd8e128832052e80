"""What a person has said about a file, in place of a guess."""

from dataclasses import dataclass, field

ENCODINGS = ("utf-8", "utf-16", "cp1252", "cp1250", "cp1251", "mac_roman", "shift_jis", "gb18030")
DATE_ORDERS = ("day first", "month first")
COLUMN_TYPES = ("text", "number", "number with a decimal comma", "date")


@dataclass(frozen=True)
class Overrides:
    encoding: str = ""
    # Counted from 1. Zero says that there is no header.
    header_line: int | None = None
    date_order: str = ""
    # By table, then by column.
    types: dict[str, dict[str, str]] = field(default_factory=dict)
