"""Telling titles, headers and data apart in the first rows of a file."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple

import attrs

from silvics.data.numerals import BLANKS, GAPS
from silvics.files.columns import is_quantity
from silvics.files.notation import Notation
from silvics.files.raw import TARGET_NAMES, name_key

_DASH = re.compile(r"[(\[]?[-–—]+[)\]]?")
_BOUND = re.compile(r"[<>≤≥~]=? ?[\d.,]")
"""A measurement past a limit of detection, such as <0.1."""


class Row(NamedTuple):
    """A row, with each cell as `cell_text` gives it."""

    number: int
    cells: list[str]
    end: int
    """The number of the next row, which is further on if a cell holds a line break."""

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]

    @property
    def filled_width(self) -> int:
        """The position of the last filled cell."""
        return next((at for at in range(len(self.cells), 0, -1) if self.cells[at - 1]), 0)


@attrs.frozen
class Expected:
    """What is known of a file beforehand, from the options and from a fitted model."""

    header: bool | None = None
    names: frozenset[str] = frozenset()
    levels: frozenset[str] = frozenset()
    #: How the training file was written.
    notation: Notation = attrs.Factory(Notation)
    #: Whether each row is owed a prediction, so that none may be skipped on a guess.
    every_row: bool = False


@attrs.define
class _Words:
    """How the words of a row compare with the columns below them."""

    recurring: int = 0
    """How many recur below."""
    unique: int = 0
    """How many do not, in a column that mostly repeats itself."""
    has_known_name: bool = False
    differ_in_case: bool = True


class Head:
    """The first rows of a file that are not empty, and what each column holds in them."""

    def __init__(self, rows: list[Row], expected: Expected) -> None:
        self.rows, self.expected = rows, expected
        self.width = Counter(len(row.cells) for row in reversed(rows)).most_common(1)[0][0]
        table = [row.cells for row in rows if len(row.cells) == self.width]
        self._used = sum(map(any, zip(*table)))
        self._numeric = list(map(_is_numeric, zip(*table[1:] or table)))

    def first_full_row(self) -> int:
        """The first row that is not a title, a comment, or names for groups of columns."""
        for at, (row, below) in enumerate(zip(self.rows, self.rows[1:])):
            is_sparse = 2 * len(row.filled) <= self._used
            is_lesser = len(row.filled) < len(below.filled) or len(row.cells) != len(below.cells)
            is_above = is_sparse or (is_lesser and self._is_full_header(at + 1))
            if self._has_all_names(row) or not is_above:
                return at
        last = len(self.rows) - 1
        return last if self._is_full_header(last) else 0

    def is_header(self, at: int) -> bool | None:
        """Whether a row names the columns below it, or None if that cannot be told."""
        row = self.rows[at]
        if self._has_all_names(row) or (words := self._compare_words(at)).has_known_name:
            return True
        n_values, n_words = self._count_values(row)
        if n_values:  # which may still be names, such as years, or the positions that pandas writes
            counts_up = len(row.cells) > 2 and row.cells == list(map(str, range(len(row.cells))))
            is_odd = n_words or (words.unique and len(self.rows) > 20)
            return None if counts_up or (is_odd and not words.recurring) else False
        if n_words:
            return True if n_words + words.unique > words.recurring else None
        if len(set(row.filled)) < len(row.filled) or words.recurring > 3 * words.unique:
            return False
        if words.unique > 3 * words.recurring or (words.differ_in_case and not words.recurring):
            return True
        return None

    def is_title(self, row: Row) -> bool:
        """Whether a row above a table without a header is certainly not data."""
        if len(row.cells) != self.width:
            return not any(map(is_quantity, row.cells))
        is_lone_word = len(row.filled) == 1 and self._count_values(row) == (0, 1)
        return is_lone_word and not self.expected.every_row

    def is_units(self, at: int) -> bool:
        """Whether a row has only words where the numbers belong, and nothing that data has."""
        was_skipped = self.rows[at].filled[0] in self.expected.notation.skipped
        if self.expected.every_row and not was_skipped:
            return False
        if self._is_dashes(at):
            return True
        n_values, n_words = self._count_values(self.rows[at])
        filled = sum(cell not in GAPS for cell in self.rows[at].cells)
        has_only_units = n_words > 1 or n_words == filled > 0
        return has_only_units and not n_values and not self._compare_words(at).recurring

    def _is_dashes(self, at: int) -> bool:
        """Whether a row only says that there are no units, with a dash that is no level."""
        dashes = self.rows[at].filled
        if not all(map(_DASH.fullmatch, dashes)) or self.expected.levels.intersection(dashes):
            return False
        below = self.rows[at + 1 :]
        # A dash among numbers is a gap. Among words it may be a value, such as the class "-".
        return bool(below) and not any(
            cell and cell == other and not numeric
            for row in below
            for cell, other, numeric in zip(self.rows[at].cells, row.cells, self._numeric)
        )

    def _is_full_header(self, at: int) -> bool:
        # One name may be missing, as pandas writes none for its index.
        return len(self.rows[at].filled) >= self._used - 1 and self.is_header(at) is True

    def _has_all_names(self, row: Row) -> bool:
        names = self.expected.names
        is_wide = len(row.cells) >= self.width
        return bool(names) and is_wide and names.issubset(map(name_key, row.cells))

    def _count_values(self, row: Row) -> tuple[int, int]:
        """In the columns of numbers or dates: how many cells are those, and how many are words."""
        pairs = zip(row.cells, self._numeric)
        filled = [cell for cell, numeric in pairs if numeric and cell not in GAPS]
        fits = [is_quantity(cell) or bool(_BOUND.match(cell)) for cell in filled]
        return fits.count(True), fits.count(False)

    def _compare_words(self, at: int) -> _Words:
        words = _Words()
        below = zip_longest(*(row.cells for row in self.rows[at + 1 :]), fillvalue="")
        for cell, column, numeric in zip_longest(self.rows[at].cells, below, self._numeric):
            if not cell or cell in (GAPS if numeric else BLANKS) or is_quantity(cell):
                continue
            counts = Counter(() if numeric else column or ())
            recurs = sum(n for word, n in counts.items() if word.casefold() == cell.casefold())
            is_level = cell in self.expected.levels
            is_name = (key := name_key(cell)) in TARGET_NAMES or key in self.expected.names
            repeats = 2 * list(counts.values()).count(1) < counts.total()
            words.recurring += recurs > 0 or is_level
            words.unique += not (recurs or is_level or numeric) and repeats
            words.has_known_name |= is_name and recurs < 2 and not is_level
            words.differ_in_case &= {word.islower() for word in counts} == {not cell.islower()}
        return words


def _is_numeric(column: Sequence[str]) -> bool:
    values = [is_quantity(cell) for cell in column[-12:] if cell not in GAPS]
    return 2 * sum(values) >= len(values) > 0
