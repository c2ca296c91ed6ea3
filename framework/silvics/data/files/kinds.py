"""The types that the columns of a model were fitted with."""

from typing import Literal

import attrs
import pandas as pd

Level = str | bool | int | float | None


@attrs.frozen
class ColumnType:
    """A column of numbers, of dates, or of the nominal `levels`, in which None is missing."""

    kind: Literal["number", "date", "nominal"]
    levels: tuple[Level, ...] = ()


def column_types(frame: pd.DataFrame) -> dict[str, ColumnType]:
    """The type of each column of `frame`, by name and in order."""
    return {str(name): _column_type(column) for name, column in frame.items()}


def _column_type(column: pd.Series) -> ColumnType:
    if column.dtype.kind in "iuf":
        return ColumnType("number")
    if column.dtype.kind == "M":
        return ColumnType("date")
    levels = column.drop_duplicates().tolist()
    return ColumnType("nominal", tuple(None if pd.isna(level) else level for level in levels))
