"""Excel workbooks."""

import datetime
import re
import warnings
import zipfile
import zlib
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import pandas as pd
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from silvics.files import limits
from silvics.files.cells import cell_text, word_key
from silvics.files.head import Expected, Row
from silvics.files.layout import find_layout, head_size
from silvics.files.options import listing, option
from silvics.files.raw import RawTable


def open_workbook(path: Path, name: str | None, expected: Expected) -> RawTable:
    """The table on the sheet of that `name`, or on the only sheet that has one."""
    try:
        if zipfile.is_zipfile(path):  # the older format has no room for far-off cells
            _check_archive(path)
        # Releases of calamine differ on an option for merged cells, which are not used here.
        with (
            warnings.catch_warnings(action="ignore", category=DeprecationWarning),
            CalamineWorkbook.from_path(path) as workbook,
        ):
            grid = _choose_sheet(workbook, name).to_python(skip_empty_area=False)
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise ValueError(f"it is damaged, locked by a password, or no workbook: {error}") from error
    rows = {
        number: [_plain(cell) for cell in row]
        for number, row in enumerate(grid, 1)
        if any(cell != "" and not str(cell).isspace() for cell in row)
    }
    width = len(grid[0]) if grid else 0
    head = [
        Row(at, list(map(cell_text, rows[at])), at + 1) for at in islice(rows, head_size(width))
    ]
    layout = find_layout(head, expected, "row")
    numbers: Sequence[int] = [number for number in rows if number >= layout.start]
    if numbers and expected.every_row:
        numbers = range(layout.start if any(layout.header) else numbers[0], numbers[-1] + 1)
    layout.header.extend([""] * (width - len(layout.header)))
    index = pd.Index(numbers, name="row")
    frame = pd.DataFrame([rows.get(at, [""] * width) for at in numbers], index, dtype=object)
    frame = layout.trim(frame, is_last=True)
    frame = frame.mask(frame == "").infer_objects()
    return layout.table(lambda *_: iter([frame]))


def _plain(cell: object) -> object:
    """A number as it is, and anything else as the text that a CSV file would have."""
    if isinstance(cell, datetime.timedelta):
        minutes, seconds = divmod(abs(cell.total_seconds()), 60)
        return f"{'-' * (cell.days < 0)}{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:09.6f}"
    return cell if type(cell) in (float, int, str) else str(cell)


def _choose_sheet(workbook: CalamineWorkbook, name: str | None) -> CalamineSheet:
    if name is not None:
        for known in workbook.sheet_names:
            if word_key(known) == word_key(name):
                return workbook.get_sheet_by_name(known)
        raise ValueError(f"it has no sheet {name!r}, only {listing(workbook.sheet_names)}")
    sheets = [
        workbook.get_sheet_by_name(sheet.name)
        for sheet in workbook.sheets_metadata
        if sheet.visible == SheetVisibleEnum.Visible
    ]
    tables = [sheet for sheet in sheets if sheet.height > 1 and sheet.width > 1]
    if len(tables) > 1:
        names = listing([sheet.name for sheet in tables])
        raise ValueError(f"the sheets {names} each hold a table. Choose one with {option('sheet')}")
    if not sheets:
        raise ValueError(f"it has no visible sheet. Choose one with {option('sheet')}")
    return tables[0] if tables else sheets[0]


def _check_archive(path: Path) -> None:
    """calamine allocates the whole rectangle around a sheet's cells, and aborts if it cannot."""
    with zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
        limits.check_expansion(path.stat().st_size, size)
        limits.check_size(size)
        for member in archive.namelist():
            if "worksheets/" in member and member.endswith(".xml"):
                xml = archive.read(member)
                rows = max(map(int, re.findall(rb'row r="(\d{1,9})"', xml)), default=0)
                letters = re.findall(rb' r="([A-Z]{1,3})\d', xml)
                columns = max(map(_column_number, set(letters)), default=0)
                limits.check_sheet(rows, columns, filled=len(letters))


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters)))
