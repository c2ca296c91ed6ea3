"""Columns of numbers and dates, in the notation of their file."""

import math
from collections import Counter
from collections.abc import Iterable
from typing import Any

import attrs
import pandas as pd

from silvics.data.files import cells


def distinct(column: pd.Series) -> tuple[Any, pd.Series]:
    """Each row's code, and the distinct cells, indexed by where each first stands.

    Cells are interpreted once each, and `spread` takes the results back to the rows.
    """
    codes, values = pd.factorize(column, use_na_sentinel=False)
    first = column.index[~pd.Series(codes).duplicated().to_numpy()]
    found = pd.Series(values.astype(object), first, dtype=object, name=column.name)
    return codes, found.where(found.notna(), "")


def spread(values: pd.Series, codes: Any, column: pd.Series) -> pd.Series:
    """The column that has `values` in place of its distinct cells."""
    return values.take(codes).set_axis(column.index).rename(column.name)


def first_cell(column: pd.Series) -> str:
    """The words that point to the first cell of `column` in its file."""
    text = cells.tidy(column.iloc[0])[:60]
    return f"{column.index.name} {column.index[0]} has {text!r} in column {column.name!r}"


def decimal_mark(texts: Iterable[str]) -> str | None:
    """The mark that most of the numbers which can be read in only one way have."""
    marks = Counter(next(iter(found)) for found in map(cells.readings, texts) if len(found) == 1)
    return max(".,", key=marks.__getitem__) if marks else None


@attrs.define
class Notation:
    """What is known of how a file writes numbers and dates. It learns from each column."""

    decimal: str | None = None
    day_first: bool | None = None
    point_is_decimal: bool = True
    """Whether to read 1.234 as a fraction when nothing else in the file tells."""

    def numbers(self, values: pd.Series) -> pd.Series:
        """The distinct `values` as floats: NaN where one is no number, or has an odd unit."""
        parts = {value: cells.split_unit(value.strip()) for value in values if type(value) is str}
        found = {value: cells.readings(text) for value, (text, _) in parts.items()}
        units = Counter(unit for value, (_, unit) in parts.items() if found[value])
        units[""] += len(values) - len(parts)
        usual = units.most_common(1)[0][0]
        mark = decimal_mark(text for text, _ in parts.values()) or self.decimal

        def number(value: Any) -> float:
            if value not in parts:
                return float(value) if isinstance(value, int | float) else math.nan
            options = found[value]
            if not options or parts[value][1] != usual:
                return math.nan
            if len(set(options.values())) == 1:
                return next(iter(options.values()))
            if mark or (self.point_is_decimal and "." in value):
                return options[mark or "."]
            raise ValueError(
                f"{first_cell(values[values == value])}, which may be {options['.']:g} or "
                f"{options[',']:g}. Give the decimal mark: --decimal . or --decimal ,"
            )

        return values.map(number).astype(float)

    def dates(self, values: pd.Series) -> pd.Series:
        """The distinct `values` as dates: NaT where one is no date. Times with a zone are UTC."""
        texts = values.map(cells.tidy)
        unordered = texts.map(cells.DAY_AND_MONTH.fullmatch).dropna()
        day_first = self._day_comes_first(unordered, texts)

        def ordered(text: str) -> str | None:
            if not (found := cells.DAY_AND_MONTH.fullmatch(text)):
                return text if cells.is_date(text) else None
            day, month = found.group(1, 3) if day_first else found.group(3, 1)
            # pandas would swap an impossible month with the day, and say nothing.
            return f"{month}/{day}/{text[found.end(3) + 1 :]}" if int(month) <= 12 else None

        dates = pd.to_datetime(texts.map(ordered), format="mixed", errors="coerce", utc=True)
        return dates.dt.tz_localize(None).dt.as_unit("us")

    def _day_comes_first(self, matches: pd.Series, texts: pd.Series) -> bool:
        if self.day_first is None:
            if any(int(found[3]) > 12 for found in matches):
                self.day_first = False
            elif any(int(found[1]) > 12 or found[2] == "." for found in matches):
                self.day_first = True
            elif unclear := [at for at, found in matches.items() if int(found[1]) != int(found[3])]:
                raise ValueError(
                    f"{first_cell(texts.loc[unclear])}, and no date there shows which number is "
                    "the day. Pass --day-first or --month-first"
                )
        return bool(self.day_first)
