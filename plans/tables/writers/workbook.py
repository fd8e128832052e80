"""An Excel workbook, written a row at a time."""

import math
from datetime import UTC, datetime
from typing import IO, Any

from plans.errors import Fault
from plans.language.values import Json, to_text
from plans.language.wording import count, suggestion
from plans.tables.writers.cell_looks import ColumnLook, is_spreadsheet_number, moment_in
from plans.tables.writers.sheets import Sheet

# Excel's limit, less the header.
MOST_ROWS = 1_048_575
_HEADING = {"bold": True, "bg_color": "#E8EDF3", "bottom": 1, "text_wrap": True, "valign": "top"}
_LINE_POINTS, _HIGHEST_ROW_POINTS = 15, 409
# In characters.
_PORTRAIT_WIDTH = 95
_MOST_WIDTH_A_PAGE = 220


def write(
    file: IO[bytes], sheets: dict[str, Sheet], formats: dict[str, str], scratch: str = ""
) -> None:
    """With a `scratch` folder, rows wait there and not in memory."""
    import xlsxwriter

    _require_fit(sheets, formats)
    options = {"constant_memory": True, "tmpdir": scratch} if scratch else {"in_memory": True}
    with xlsxwriter.Workbook(file, options) as book:
        # Without the time of writing in them, the same rows give the same file, and so a repeat.
        book.set_properties({"created": datetime(2000, 1, 1, tzinfo=UTC)})
        for name, sheet in sheets.items():
            _fill(book, book.add_worksheet(name), sheet, formats)


def _require_fit(sheets: dict[str, Sheet], formats: dict[str, str]) -> None:
    longest = max((sheet.row_count for sheet in sheets.values()), default=0)
    if longest > MOST_ROWS:
        message = f"There are {count(longest, 'row')}, and Excel holds {MOST_ROWS:,} on a sheet."
        raise Fault("output_too_large", f"{message} Make a CSV file, or filter the rows.")
    columns = {name for sheet in sheets.values() for name in sheet.columns}
    unknown = formats.keys() - columns
    # An empty sheet has no columns to tell by.
    if unknown and all(sheet.row_count for sheet in sheets.values()):
        name = next(iter(unknown))
        hint = suggestion(name, sorted(columns))
        raise Fault("bad_arguments", f"`formats` names `{name}`, which is no column. {hint}")


def _fill(book: Any, page: Any, sheet: Sheet, formats: dict[str, str]) -> None:
    columns = [ColumnLook(name) for name in sheet.columns]
    for line in sheet.lines():
        for column, value in zip(columns, line, strict=True):
            column.add(value)
    styles = [_Styles(book, each, formats.get(each.name, "")) for each in columns]
    widths = [each.width(formats.get(each.name, "")) for each in columns]
    wrapping = [position for position, each in enumerate(columns) if each.wraps]
    _fit_height(page, 0, [each.heading_lines for each in columns])
    for position, column in enumerate(columns):
        page.set_column(position, position, widths[position])
        if write_text(page, 0, position, column.name, styles[position].heading):
            raise _does_not_fit(column)
    for number, line in enumerate(sheet.lines(), start=1):
        _fit_height(page, number, [columns[n].lines_for(line[n]) for n in wrapping])
        for position, value in enumerate(line):
            if _write(page, number, position, value, styles[position]):
                raise _does_not_fit(columns[position])
    page.freeze_panes(1, 0)
    if columns:
        page.autofilter(0, 0, sheet.row_count, len(columns) - 1)
        _set_up_printing(page, sum(widths))


def _fit_height(page: Any, row: int, lines: list[int]) -> None:
    """Not every spreadsheet program makes room for wrapped text by itself."""
    if max(lines, default=1) > 1:
        page.set_row(row, min(max(lines) * _LINE_POINTS, _HIGHEST_ROW_POINTS))


class _Styles:
    """One for each kind of value, so that a number among dates is not shown as a date."""

    def __init__(self, book: Any, column: ColumnLook, given_format: str) -> None:
        top = {"valign": "top"}
        is_text = not (column.has_numbers or column.moment_length)
        # The indent keeps a heading on the right clear of its filter's button.
        side = {"align": "left", "indent": 1} if is_text else {"align": "right", "indent": 2}
        self.heading = book.add_format(_HEADING | side)
        self.text = book.add_format(top | {"text_wrap": column.wraps, "align": "left", "indent": 1})
        self.number = book.add_format(top | {"num_format": given_format or column.number_format})
        self.moment = book.add_format(top | {"num_format": given_format or column.date_format})


def _set_up_printing(page: Any, width: int) -> None:
    """Columns are fitted to the page, or to as few as leave them readable."""
    if width > _PORTRAIT_WIDTH:
        page.set_landscape()
    page.fit_to_pages(math.ceil(width / _MOST_WIDTH_A_PAGE), 0)
    page.repeat_rows(0)
    page.set_margins(left=0.5, right=0.5)
    page.set_footer("&L&A&RPage &P of &N")


def _does_not_fit(column: ColumnLook) -> Fault:
    reason = "a cell is too long, or there are too many"
    return Fault("output_too_large", f"Column {column.name} does not fit a workbook: {reason}.")


def _write(page: Any, row: int, column: int, value: Json, styles: _Styles) -> int:
    """Write one cell. Gives zero if it fits."""
    if value is None:
        return 0
    if isinstance(value, bool):
        return page.write_boolean(row, column, value, styles.text)
    if is_spreadsheet_number(value):
        return page.write_number(row, column, float(value), styles.number)
    if moment := moment_in(value):
        return page.write_datetime(row, column, moment, styles.moment)
    return write_text(page, row, column, to_text(value), styles.text)


def write_text(page: Any, row: int, column: int, text: str, style: Any) -> int:
    """Write a cell that is text, whatever it holds. Gives zero if it fits."""
    if text.startswith("<r>") and text.endswith("</r>"):
        # The library would take it for its own markup, and copy it into the file as XML.
        return page.write_rich_string(row, column, text[0], text[1], text[2:], style)
    return page.write_string(row, column, text, style)
