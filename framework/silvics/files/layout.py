"""Where the table is in a text file or a sheet: below any title, and above any totals."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any

import attrs
import pandas as pd

from silvics.data.numerals import parse_number
from silvics.files.cells import cell_text
from silvics.files.head import Expected, Head, Row
from silvics.files.options import either
from silvics.files.orange import orange_header
from silvics.files.raw import Declared, RawTable

TOTALS = frozenset(
    spell(word) + end
    for word in (
        "total", "totals", "grand total", "subtotal", "sum", "average", "mean",
        "summe", "gesamt", "totale", "totaal", "suma", "итого", "合计", "合計",
    )
    for spell in (str.lower, str.upper, str.title, str.capitalize)
    for end in ("", ":", ".")
)  # fmt: skip
_FOOTER_ROWS = 8
_MOST_NOTES = 5


@attrs.frozen
class Layout:
    """The header, with empty names if there is none, and the first rows of data."""

    header: list[str]
    #: The number of the first row after the header and whatever else is above the data.
    start: int
    data: list[Row]
    expected: Expected
    unit: str
    declared: Declared = attrs.Factory(Declared)
    notes: list[str] = attrs.Factory(list)
    skipped: list[str] = attrs.Factory(list)

    def table(
        self, read: Callable[[Collection[int], bool], Iterator[pd.DataFrame]], **fields: Any
    ) -> RawTable:
        """The table whose rows `read` gives."""
        fields |= {"notes": self.notes, "skipped": self.skipped}
        return RawTable(self.header, read, self.declared, any(self.header), **fields)

    def note_skipped(self, row: Row, *, remember: bool = False) -> None:
        """Say that a row is no data. If it is to be remembered, it is none for the model either."""
        first = next(iter(row.filled), "")
        note = f"skipped {self.unit} {row.number} ({first[:30]!r})"
        if len(self.notes) >= _MOST_NOTES and note not in self.notes:
            note = f"skipped more {self.unit}s"
        if note not in self.notes:
            self.notes.append(note)
        if remember and first not in self.skipped:
            self.skipped.append(first)

    def trim(self, frame: pd.DataFrame, is_last: bool) -> pd.DataFrame:
        """The rows less repeats of the header, and less the totals and footnotes if they end."""
        if frame.empty:
            return frame
        repeats, footer = self._repeats_of_header(frame), self._footer(frame) if is_last else []
        for row in [*repeats, *footer]:
            self.note_skipped(row, remember=row in footer)
        return (
            frame.drop([row.number for row in [*repeats, *footer]]) if repeats or footer else frame
        )

    def _repeats_of_header(self, frame: pd.DataFrame) -> list[Row]:
        parsed = (name for name, dtype in zip(self.header, frame.dtypes) if dtype.kind in "iuf")
        if not any(self.header) or any(name and not parse_number(name) for name in parsed):
            return []  # the name would have made its column text
        others = (row.cells for row in self.data if row.cells != self.header)
        if self.expected.levels.union(*others).issuperset(self.header):
            return []  # such a row is data
        name = next(filter(None, reversed(self.header)))
        column = frame.iloc[:, self.header.index(name)]
        alike = column.isin([cell for cell in column.unique() if cell_text(cell) == name])
        return [row for row in _rows(frame[alike]) if row.cells[: len(self.header)] == self.header]

    def _footer(self, frame: pd.DataFrame) -> list[Row]:
        footer: list[Row] = []
        for row in _rows(frame.iloc[: -_FOOTER_ROWS - 1 : -1]):
            if not row.filled and not self.expected.every_row:
                footer += [row] if footer else []
                continue
            word = next(iter(row.filled), "")
            is_footnote = len(row.filled) == 1 < len(row.cells) - 1 and re.search("[ :]", word)
            if not (is_footnote or is_total(row.cells)) or word in self.expected.levels:
                break
            if self.expected.every_row and word not in self.expected.notation.skipped:
                if is_total(row.cells):
                    self.notes.append(f"kept {self.unit} {row.number} ({word!r}) as a row")
                break
            if frame.iloc[:, row.cells.index(word)].eq(word).sum() > 1:
                break
            footer.append(row)
        return footer[::-1]


def _rows(frame: pd.DataFrame) -> Iterator[Row]:
    grid = frame.to_numpy(object).tolist()
    return (
        Row(at, list(map(cell_text, row)), at + 1) for at, row in zip(frame.index.tolist(), grid)
    )


def is_total(cells: Sequence[str]) -> bool:
    """Whether a row starts as the totals of a table do."""
    return next(filter(None, cells), "") in TOTALS


def head_size(width: int) -> int:
    """How many rows to judge a file by."""
    return max(24, min(200, 1200 // max(width, 1)))


def find_layout(rows: list[Row], expected: Expected, unit: str) -> Layout:
    """The layout of a file that starts with `rows`, each of which is called a `unit`."""
    if not rows:
        raise ValueError("it is empty")
    if expected.header is not False and (orange := orange_header(rows)):
        names, start, declared = orange
        data = [row for row in rows if row.number >= start]
        return Layout(names, start, data, expected, unit, declared)
    head = Head(rows, expected)
    start, units = head.first_full_row(), None
    has_header = head.is_header(start) if expected.header is None else expected.header
    if has_header is None:
        raise ValueError(
            f"{unit} {rows[start].number} ({', '.join(rows[start].cells)[:60]!r}) may be a header "
            f"or data. Pass {either('header')}"
        )
    if has_header:
        header, skipped = rows[start], rows[:start]
        start += 1
        if start < len(rows) and head.is_units(start):
            units, start = rows[start], start + 1
        fitting = [row for row in rows[start:] if len(row.cells) <= len(header.cells)]
        names = header.cells[: max(row.filled_width for row in [header, *fitting])]
        names[0] = names[0].removeprefix("# ")
    else:
        start = next((at for at in range(start) if not head.is_title(rows[at])), start)
        reach = max(row.filled_width for row in rows if len(row.cells) == head.width)
        names, skipped = [""] * max(reach, min(head.width, len(expected.names))), rows[:start]
    layout = Layout(names, rows[start - 1].end if start else 1, rows[start:], expected, unit)
    for row in [*skipped, *filter(None, [units])]:
        layout.note_skipped(row, remember=row is units)
    return layout
