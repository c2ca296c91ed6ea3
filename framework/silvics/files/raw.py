"""What every format is opened as: named columns, whose cells are not yet interpreted."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Any

import attrs
import pandas as pd
from scipy import sparse

from silvics.files import limits
from silvics.files.cells import Cells, cell_text, word_key
from silvics.files.options import Column, Columns, listing, option

TARGET_NAMES = frozenset({"class", "target", "label"})
_JOINERS = str.maketrans("", "", " _.-")


def name_key(name: str) -> str:
    """What is left of a column's name without its case, or what stands between its words."""
    return word_key(name).translate(_JOINERS)


def default_name(position: int) -> str:
    """The name of a column that has none. Positions count from 1."""
    return f"column_{position}"


def default_position(name: str) -> int | None:
    """The position that a name from `default_name` stands for."""
    return int(found[1]) if (found := re.fullmatch(r"column_([1-9]\d{0,8})", name)) else None


def complete_names(header: Iterable[object]) -> list[str]:
    """A name for each cell of a header."""
    positions: dict[str, int] = {}
    for position, cell in enumerate(header, 1):
        name = cell_text(cell) or default_name(position)
        if positions.setdefault(name, position) != position:
            raise ValueError(
                f"columns {positions[name]} and {position} are both named {name!r}. Rename one, "
                f"or pass {option('header', False)} if that row is data"
            )
    limits.check_shape(1, len(positions))
    return list(positions)


@attrs.frozen
class Declared:
    """What a file says of its own columns."""

    targets: Sequence[str] = ()
    nominal: Collection[str] = ()
    numeric: Collection[str] = ()
    ignored: Collection[str] = ()
    weight: str | None = None
    missing: Sequence[str] = ()


@attrs.define
class RawTable:
    """An opened file."""

    names: list[str] = attrs.field(converter=complete_names)
    #: Gives the rows, whole or in chunks, with the columns at some positions kept as text.
    read: Callable[[Collection[int], bool], Iterator[pd.DataFrame]]
    declared: Declared = Declared()
    has_header: bool = True
    separator: str | None = None
    #: The decimal mark of the numbers that came parsed, if it was given or the first rows show it.
    decimal: str | None = None
    encoding: str | None = None
    weights: pd.Series | None = None
    #: The features, if they are a sparse matrix and so no columns; and the index of the first.
    matrix: sparse.csr_matrix | None = None
    first_index: int | None = None
    notes: list[str] = attrs.Factory(list)
    #: How the rows start that were skipped as units or totals.
    skipped: list[str] = attrs.Factory(list)
    #: The values that mark a missing cell, besides the usual ones.
    missing: list[str] = attrs.Factory(list)
    #: A target in which those values are classes.
    literal_target: str | None = None

    @classmethod
    def of(cls, frame: pd.DataFrame, **fields: Any) -> "RawTable":
        """The table of a frame that is already in memory."""
        return cls(frame.columns, lambda *_: iter([frame]), **fields)

    def chunks(self, as_text: Collection[str | None], *, whole: bool) -> Iterator[dict[str, Cells]]:
        """The columns, all at once or some rows at a time.

        One that is certainly numbers or dates has that dtype, unless it is wanted `as_text`.
        """
        positions = {position for position, name in enumerate(self.names) if name in as_text}
        is_empty = True
        for frame in self.read(positions, whole):
            if len(frame):
                is_empty, frame.columns = False, self.names
                yield {name: self._cells(column) for name, column in frame.items()}
        if is_empty:
            raise ValueError("it has no rows of data")

    def _cells(self, column: pd.Series) -> Cells:
        is_marked = self.missing and column.name != self.literal_target
        return Cells(column).without(self.missing, self.decimal) if is_marked else Cells(column)

    def find(self, column: Column) -> str | None:
        """The column of that name, else of that name spelled loosely, else at that position."""
        if isinstance(column, str):
            if column in self.names:
                return column
            alike = [name for name in self.names if name_key(name) == name_key(column)]
            if len(alike) == 1:
                return alike[0]
            if not column.isdecimal():
                return None
        return self.names[int(column) - 1] if 1 <= int(column) <= len(self.names) else None

    def select(self, columns: Columns, role: str, *, if_present: bool = False) -> list[str]:
        """The names of the `columns` given for a `role`, which must exist unless `if_present`."""
        if columns is None:
            return []
        if isinstance(columns, str) and "," in columns and not self.find(columns):
            columns = columns.split(",")
        if not isinstance(columns, str | int) and isinstance(columns, Iterable):
            return [n for each in columns for n in self.select(each, role, if_present=if_present)]
        if (found := self.find(columns)) or if_present:
            return [found] if found else []
        raise ValueError(
            f"{option(role, columns)} is not one of its columns. Give a position from 1 to "
            f"{len(self.names)}, or a name: {listing(self.names, 20)}"
        )

    def named_target(self, among: Collection[str]) -> str | None:
        """The column that the file itself marks as the target, if one is `among` these."""
        named = [name for name in self.declared.targets if name in among]
        named = named or [name for name in among if name_key(name) in TARGET_NAMES]
        if len(named) > 1:
            raise ValueError(
                f"any of {listing(named)} may be the target. Choose with {option('target')}"
            )
        return named[0] if named else None
