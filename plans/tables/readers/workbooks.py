"""xlsx, xls and ods: a table for each sheet that has anything on it."""

import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)
from xlsxwriter.utility import xl_col_to_name

from plans.language.wording import megabytes
from plans.tables.grids import Grid, RealNumber, Row, Sheet, Source, Style, cell_text, unreadable
from plans.tables.readers.cell_formats import Marks, is_padding, marks_by_sheet
from plans.tables.readers.layout import find_grids
from plans.tables.readers.ods_formats import Merge, ods_formats
from plans.tables.readers.row_styles import RowStyles, styles_by_sheet
from plans.tables.readers.xls_formats import xls_marks
from plans.tables.schema import Notes

# The reader gives both as empty cells, which would quietly shrink a total.
_ERRORS = "Some cells hold errors such as #DIV/0!."
_SILENT_GAPS = {
    re.compile(rb'<c [^>]*\bt="e"|value-type="error"'): _ERRORS,
    re.compile(
        rb"</f>(?:<v ?/>|<v></v>)?</c>|<table:table-cell(?![^>]*value-type)[^>]*:formula=[^>]*/>"
    ): ("Some formulas have no saved result; opening and saving the workbook would add them."),
}
_XLS = b"\xd0\xcf\x11\xe0"
_ENCRYPTED = "EncryptedPackage".encode("utf-16-le")
_PROTECTED = "It is protected by a password. Save a copy without one."

# By sheet. None if the workbook is not ods, and the reader knows its merged cells.
_OdsMerges = dict[str, list[Merge]] | None


def read_workbook(source: Source) -> Iterator[Grid]:
    for sheet in workbook_sheets(source):
        yield from find_grids(sheet, source)


def plain_sheets(source: Source) -> Iterator[Iterator[tuple[int, list[Any]]]]:
    """Each sheet's lines, with their numbers. The cells are just as they are stored."""
    for sheet in _opened(source)[0]:
        top, _ = sheet.start or (0, 0)
        yield enumerate(sheet.to_python(), start=top + 1)


def _opened(
    source: Source,
) -> tuple[list[CalamineSheet], dict[str, Marks], _OdsMerges, dict[str, RowStyles]]:
    path, notes = source.path, source.notes
    ods_merges: _OdsMerges
    try:
        with path.open("rb") as file:
            # An xls file can hold a ZIP archive, its theme, so only the start tells them apart.
            is_xls = file.read(len(_XLS)) == _XLS
            if is_xls:
                marks, ods_merges = _look_inside_xls(path, notes), None
            else:
                marks, ods_merges = _look_inside(path, notes, source.max_bytes)
            file.seek(0)
            workbook = CalamineWorkbook.from_filelike(file)
            sheets = _sheets_with_content(workbook, notes, with_merges=ods_merges is None)
        styles = styles_by_sheet(path, is_xls)
    except PasswordError:
        raise unreadable(_PROTECTED) from None
    except (CalamineError, zipfile.BadZipFile, EOFError, NotImplementedError, zlib.error) as error:
        if _ENCRYPTED in path.read_bytes():
            raise unreadable(_PROTECTED) from None
        raise unreadable(f"It is damaged, or is not a workbook ({error}).") from None
    return sheets, marks, ods_merges, styles


def workbook_sheets(source: Source) -> Iterator[Sheet]:
    label, notes = source.label, source.notes
    sheets, marks, ods_merges, styles = _opened(source)
    for sheet in sheets:
        several = len(sheets) > 1
        own_notes = notes.about(f"Sheet {sheet.name}") if several else notes
        merged = sheet.merged_cell_ranges if ods_merges is None else ods_merges.get(sheet.name, [])
        yield Sheet(
            sheet.name,
            f"{label} {sheet.name}" if several else label,
            _rows(sheet, merged, marks.get(sheet.name, {}), own_notes),
            own_notes,
            styles=_styles(sheet, styles.get(sheet.name, RowStyles())),
            merges=_merges_across(sheet, merged),
            has_real_numbers=True,
        )


def _look_inside(path: Path, notes: Notes, max_bytes: int) -> tuple[dict[str, Marks], _OdsMerges]:
    """The marks by sheet and, in ods, the merged cells."""
    with zipfile.ZipFile(path) as archive:
        members = archive.infolist()
        if sum(member.file_size for member in members) > max_bytes:
            raise unreadable(f"It expands past the limit of {megabytes(max_bytes)}.")
        if any(member.flag_bits & 1 for member in members):
            raise unreadable(_PROTECTED)
        cells = [
            m for m in members if re.fullmatch(r"xl/worksheets/[^/]+|content\.xml", m.filename)
        ]
        if not cells:
            raise unreadable(
                "It is an archive or a document, not a workbook. Upload the data itself."
            )
        found = {warning for member in cells for warning in _gaps_in(archive, member)}
        for warning in sorted(found):
            notes.warn(f"{warning} They were read as empty.")
        is_ods = cells[0].filename == "content.xml"
        return ods_formats(archive) if is_ods else (marks_by_sheet(archive), None)


def _look_inside_xls(path: Path, notes: Notes) -> dict[str, Marks]:
    marks, has_errors = xls_marks(path)
    if has_errors:
        notes.warn(f"{_ERRORS} They were read as empty.")
    return marks


def _gaps_in(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Iterator[str]:
    with archive.open(member) as xml:
        tail = b""
        while block := xml.read(2**22):
            yield from (said for sign, said in _SILENT_GAPS.items() if sign.search(tail + block))
            tail = block[-200:]


def _sheets_with_content(
    workbook: CalamineWorkbook, notes: Notes, with_merges: bool
) -> list[CalamineSheet]:
    sheets = []
    for about in workbook.sheets_metadata:
        if about.typ != SheetTypeEnum.WorkSheet:
            continue
        sheet = workbook.get_sheet_by_name(about.name, load_merged_cells=with_merges)
        if sheet.start is None or not any(cell_text(v) for row in sheet.iter_rows() for v in row):
            continue
        if about.visible != SheetVisibleEnum.Visible:
            notes.add(f"Sheet {about.name} is hidden, and was read like the others.")
        sheets.append(sheet)
    # A lone title is a cover, not a table, if there is a table elsewhere.
    tables = [sheet for sheet in sheets if sheet.height > 1 or sheet.width > 1] or sheets
    for sheet in sheets:
        if sheet not in tables:
            notes.add(f"Sheet {sheet.name} holds a single cell, and was set aside.")
    if not tables:
        raise unreadable("It is empty.")
    return tables


def _styles(sheet: CalamineSheet, found: RowStyles) -> dict[int, Style]:
    top, left = sheet.start or (0, 0)
    styles = {}
    for line, row in enumerate(sheet.to_python(), start=top + 1):
        for column, value in enumerate(row, start=left):
            if value != "":
                if style := found.style(line, column, value):
                    styles[line] = style
                break
    return styles


def _merges_across(sheet: CalamineSheet, merged: list[Merge]) -> dict[int, list[tuple[int, int]]]:
    _, left = sheet.start or (0, 0)
    merges = defaultdict(list)
    for (row, first), (_, last) in merged:
        if last > first >= left:
            merges[row + 1].append((first - left, last - left))
    return dict(merges)


def _rows(sheet: CalamineSheet, merged: list[Merge], marks: Marks, notes: Notes) -> Iterator[Row]:
    top, left = sheet.start or (0, 0)
    rows = sheet.to_python()
    # A label merged down several rows belongs to each. A merged figure must count only once.
    for (first, column), (last, end_column) in merged:
        inside = first >= top and first - top < len(rows) and 0 <= column - left < sheet.width
        if last > first and column == end_column and inside:
            label = rows[first - top][column - left]
            if label and not isinstance(label, int | float):
                notes.add("Labels in merged cells were repeated on each of their rows.")
                for row in rows[first - top : last - top + 1]:
                    row[column - left] = label
    currencies: dict[int, set[str]] = defaultdict(set)
    for line, row in enumerate(rows, start=top + 1):
        cells = [cell_text(value) for value in row]
        for column, mark in marks.get(line, {}).items():
            place = column - left
            if not (0 <= place < len(cells) and isinstance(cells[place], RealNumber)):
                continue
            if not is_padding(mark):
                currencies[column].add(mark)
            elif cells[place].isdigit():
                cells[place] = cells[place].zfill(len(mark))
        yield line, cells
    for column, found in currencies.items():
        if len(found) > 1:
            mixed = " and ".join(sorted(found))
            notes.warn(
                f"Column {xl_col_to_name(column)} mixes {mixed}: its sum would mean nothing."
            )
