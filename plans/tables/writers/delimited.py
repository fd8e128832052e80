"""CSV that a spreadsheet opens as it was meant."""

import codecs
import csv
import io
import re
from collections.abc import Iterable
from typing import IO

from plans.language.values import Json, in_cell

# Python and DuckDB read both alike. A cell that starts so is marked as text, unless it is a number.
FORMULA_START = r"^(\s*[=+\-@]|[\t\r])"
PLAIN_NUMBER = r"-[$€£]?[\d.,]*%?"


def write(file: IO[bytes], lines: Iterable[Iterable[Json]], separator: str = ",") -> None:
    # Excel needs the byte-order mark to read UTF-8.
    file.write(codecs.BOM_UTF8)
    writer = csv.writer(codecs.getwriter("utf-8")(file), delimiter=separator)
    writer.writerows(map(_cell, line) for line in lines)


def encode(lines: Iterable[Iterable[Json]], separator: str = ",") -> bytes:
    write(buffer := io.BytesIO(), lines, separator)
    return buffer.getvalue()


def encode_text(text: str) -> bytes:
    separator = max(",;\t", key=text.partition("\n")[0].count)
    return encode(csv.reader(io.StringIO(text), delimiter=separator), separator)


def _cell(value: Json) -> str:
    text = in_cell(value)
    is_formula = re.match(FORMULA_START, text) and not re.fullmatch(PLAIN_NUMBER, text)
    return f"'{text}" if is_formula else text
