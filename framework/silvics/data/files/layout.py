"""Where the table is in a text file or a sheet: below any title, with or without a header."""

from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple

import attrs

from silvics.data.files import cells
from silvics.data.files.table import TARGET_NAMES, name_key

_TOTALS = frozenset({"total", "totals", "grand total", "sum"})


class Row(NamedTuple):
    """A row that is not empty, with its cells tidied."""

    number: int
    cells: list[str]
    end: int
    """The number of the next row, which is further on if a cell holds a line break."""

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]

    @property
    def reach(self) -> int:
        """The position of the last filled cell."""
        return max((position for position, cell in enumerate(self.cells, 1) if cell), default=0)


@attrs.frozen
class Expected:
    """What is known of a file beforehand, from the options and from a fitted model."""

    header: bool | None = None
    names: frozenset[str] = frozenset()
    levels: frozenset[str] = frozenset()


@attrs.frozen
class Layout:
    """The header, with empty names if there is none, and the first rows of data."""

    header: list[str]
    start: int
    """The number of the first row after the header and whatever else is above the data."""
    data: list[Row]
    notes: list[str]
    expected: Expected
    unit: str

    @property
    def keeps_empty_rows(self) -> bool:
        """If a file has nothing but a model's features, an empty row is one with all missing."""
        return len(self.header) == len(self.expected.names)

    def drop_total(self, last: Row) -> bool:
        """Whether the `last` row of the file sums up the others. If so, that is noted."""
        word = last.filled[0] if last.filled else ""
        is_total = (
            cells.fold(word).rstrip(":") in _TOTALS
            and word not in self.expected.levels
            and not any(word in row.cells for row in self.data if row.number != last.number)
        )
        if is_total:
            self.notes.append(_skipped(last, self.unit))
        return is_total


def _skipped(row: Row, unit: str) -> str:
    return f"skipped {unit} {row.number} ({row.filled[0][:30]!r})"


def head_size(width: int) -> int:
    """How many rows to judge a file by."""
    return max(30, min(500, 10_000 // max(width, 1)))


def find_layout(rows: list[Row], expected: Expected, unit: str) -> Layout:
    """The layout of a file that starts with `rows`, each of which is called a `unit`."""
    if not rows:
        raise ValueError("it is empty")
    head = _Head(rows, expected)
    start = head.first_full_row()
    has_header = head.is_header(start) if expected.header is None else expected.header
    if has_header is None:
        raise ValueError(
            f"{unit} {rows[start].number} ({', '.join(rows[start].cells)[:60]!r}) may be a header "
            "or data. Pass --header or --no-header"
        )
    if has_header:
        header = rows[start]
        start += 1
        if start < len(rows) and head.is_units(rows[start]):
            start += 1
        fitting = [row for row in rows[start:] if len(row.cells) <= len(header.cells)]
        names = header.cells[: max(row.reach for row in [header, *fitting])]
        names[0] = names[0].removeprefix("# ")
        skipped = [row for row in rows[:start] if row is not header]
    else:
        start = next((at for at in range(start) if not head.is_title(rows[at])), start)
        reach = max(row.reach for row in rows if len(row.cells) == head.width)
        names = [""] * max(reach, min(head.width, len(expected.names)))
        skipped = rows[:start]
    notes = [_skipped(row, unit) for row in skipped]
    if len(notes) > 3:
        notes = [f"skipped {len(notes)} {unit}s above the data"]
    return Layout(names, rows[start - 1].end if start else 1, rows[start:], notes, expected, unit)


def _is_value(cell: str) -> bool:
    return cells.is_number(cell) or cells.is_date(cell)


class _Head:
    """The first rows of a file, and what each column holds in them."""

    def __init__(self, rows: list[Row], expected: Expected) -> None:
        self.rows, self.expected = rows, expected
        widths = Counter(len(row.cells) for row in reversed(rows))
        self.width = widths.most_common(1)[0][0]
        table = [row.cells for row in rows if len(row.cells) == self.width]
        self.used = sum(any(column) for column in zip(*table))
        self.numeric = [self._is_numeric(column[len(table) > 1 :]) for column in zip(*table)]

    @staticmethod
    def _is_numeric(column: Sequence[str]) -> bool:
        values = [_is_value(cell) for cell in column[-40:] if cell not in cells.GAPS]
        return 2 * sum(values) >= len(values) > 0

    def _numeric_cells(self, row: Row) -> list[bool]:
        """For each filled cell in a column of numbers or dates, whether it is one too."""
        pairs = zip(row.cells, self.numeric)
        return [_is_value(cell) for cell, numeric in pairs if numeric and cell not in cells.GAPS]

    def first_full_row(self) -> int:
        """The first row that is not a title, a comment, or names for groups of columns."""
        for at, (row, below) in enumerate(zip(self.rows, self.rows[1:])):
            is_lesser = len(row.filled) < len(below.filled) or len(row.cells) != len(below.cells)
            is_sparse = 2 * len(row.filled) <= self.used
            if self._is_named(at) or not (is_sparse or (is_lesser and self._heads_table(at + 1))):
                return at
        return len(self.rows) - 1 if self._heads_table(len(self.rows) - 1) else 0

    def _heads_table(self, at: int) -> bool:
        return len(self.rows[at].filled) >= self.used - 1 and self.is_header(at) is True

    def is_title(self, row: Row) -> bool:
        """Whether a row above a table without a header is certainly not data."""
        if len(row.cells) != self.width:
            return not any(map(_is_value, row.cells))
        return len(row.filled) == 1 and self._numeric_cells(row) == [False]

    def is_units(self, row: Row) -> bool:
        """Whether the row below the header has only words where the numbers belong."""
        found = self._numeric_cells(row)
        alone = len(found) == sum(cell not in cells.GAPS for cell in row.cells)
        return bool(found) and not any(found) and (alone or len(found) > 1)

    def _is_named(self, at: int) -> bool:
        """Whether the row has every name that a model expects, in a row as wide as the table."""
        keys = {name_key(cell) for cell in self.rows[at].cells}
        return bool(self.expected.names) and self.expected.names <= keys and len(keys) > 1

    def is_header(self, at: int) -> bool | None:
        """Whether a row names the columns below it, or None if that cannot be told."""
        row = self.rows[at]
        if self._is_named(at):
            return True
        below = zip_longest(*(other.cells for other in self.rows[at + 1 :]), fillvalue="")
        familiar, strange, named = 0, 0, False
        for cell, column, numeric in zip_longest(row.cells, below, self.numeric):
            if not cell or cell in cells.BLANKS or _is_value(cell):
                continue
            counts = Counter(map(cells.fold, column or ()))
            if counts[cells.fold(cell)] > 1 or cell in self.expected.levels:
                familiar += cell not in cells.GAPS or not numeric
                continue
            named |= name_key(cell) in TARGET_NAMES or name_key(cell) in self.expected.names
            familiar += counts[cells.fold(cell)]
            # A new word is a surprise only in a column that mostly repeats itself.
            singles = sum(count == 1 for count in counts.values())
            strange += (
                not numeric and cells.fold(cell) not in counts and 2 * singles < counts.total()
            )
        found = self._numeric_cells(row)
        values, words = sum(found), len(found) - sum(found)
        if named or (words and not values and words + strange > familiar):
            return True
        if values:
            counts_up = len(row.cells) > 2 and row.cells == [*map(str, range(len(row.cells)))]
            is_doubtful = not familiar and (words or (strange and len(self.rows) > 20))
            return None if counts_up or is_doubtful else False
        if len(set(row.filled)) < len(row.filled) or familiar > strange:
            return False
        return True if strange > 3 * familiar else None
