"""How one column is written, and its cells read that way."""

import attrs
import numpy as np
import pandas as pd
from attrs.validators import in_, instance_of, optional

from silvics.arrays import Array, Floats
from silvics.files import dates
from silvics.files.cells import Cells
from silvics.files.options import FIRST_YEARS, listing, option

_USUAL_FIRST_YEAR = 1970
_DOUBTFUL_YEARS = np.array(["2040", "2070"], "datetime64[us]")


@attrs.frozen(cache_hash=True)
class Format:
    """How one column is written. What is None has not been shown by any cell or option."""

    kind: str = attrs.field(default="number", validator=in_(("number", "date", "time", "nominal")))
    #: The decimal mark of numbers, or what comes first in dates.
    style: str | None = attrs.field(default=None, validator=in_((None, ".", ",", "day", "month")))
    #: The marks between digits that the style is known to hold for.
    marks: str = attrs.field(default="", validator=instance_of(str))
    unit: str | None = attrs.field(default="", validator=instance_of((str, type(None))))
    first_year: int | None = attrs.field(default=None, validator=optional(in_(FIRST_YEARS)))
    #: Whether a cell that does not fit is missing, or in a nominal column an unseen value.
    lenient: bool = attrs.field(default=False, validator=instance_of(bool))
    #: Whether the column is known to have had missing cells in training.
    has_gaps: bool = attrs.field(default=False, validator=instance_of(bool))

    def parse(self, cells: Cells, notes: list[str]) -> Array:
        """The array of numbers or dates. A cell that contradicts the format is refused."""
        if cells.typed == self.kind and self.unit != "%":
            return np.asarray(cells.raw)
        if self.kind == "time":
            values = np.array(list(map(dates.parse_time, cells.texts)))
        else:
            values = self._dates(cells) if self.kind == "date" else self._numbers(cells)
        if (strays := pd.isna(values) & cells.filled).any():
            if not self.lenient:
                raise ValueError(f"{cells.locate(strays)}, {self._advice(cells.name)}")
            words = [cells.texts[at] for at in np.flatnonzero(strays)]
            notes.append(f"in {cells.name!r}, read {listing(words, 3)} as missing")
        return cells.by_row(values)

    def _numbers(self, cells: Cells) -> Floats:
        # A bare number is in the column's unit, except that 0.05 may be 5% or 0.05%.
        units = {"%"} if self.unit == "%" else {self.unit, ""}
        numbers = (each if each and each.unit in units else None for each in cells.numbers)
        return np.array([each and each.under(self.style) for each in numbers], dtype=float)

    def _dates(self, cells: Cells) -> Array:
        first_year = self.first_year or _USUAL_FIRST_YEAR
        values, short = dates.parse_dates(cells.texts, self.style == "day", first_year)
        doubtful = short & (values >= _DOUBTFUL_YEARS[0]) & (values < _DOUBTFUL_YEARS[1])
        if self.first_year is None and np.any(doubtful):
            raise ValueError(
                f"{cells.locate(doubtful)}, which does not show its century. Give the earliest "
                f"year that two digits may stand for, such as {option('first_year', 1930)}"
            )
        return values

    def _advice(self, name: str) -> str:
        wanted, effect = f"a {self.kind}", "to read it as missing"
        if self.kind == "date" and self.style:
            wanted += f" with the {self.style} first"
        elif self.kind == "number":
            wanted += f" in {self.unit!r}" if self.unit else " without a unit"
            wanted += f", with the decimal mark {self.style!r}," if self.style else ""
            if self.unit is None:
                effect = "to read words as missing, and a unit as the one that the model knows"
        return f"where {wanted} is expected. Correct it, or pass {option('numeric', name)} {effect}"


NUMBER, DATE, NOMINAL = Format("number"), Format("date"), Format("nominal")
