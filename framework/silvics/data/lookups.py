"""Cells become numbers one by one, which for a few rows is far quicker than column by column.

A lookup takes only the cells whose meaning is plain. For any other it raises a `LookupError`, and
leaves the answer, or the error for the user, to `encode_column`.
"""

import math
import weakref
from collections.abc import Callable

import numpy as np
import pandas as pd

from silvics.data.schema import Bins, Feature, Ranks, Schema

Lookup = Callable[[object], float]
_NUMBERS = {float, int, bool, np.float64, np.float32, np.int64, np.int32, np.bool_}
_EXACT = 2**53
_by_schema: dict[int, list[Lookup]] = {}


def lookups_of(schema: Schema) -> list[Lookup]:
    """A lookup for each feature. They are kept for as long as the schema lives."""
    if (key := id(schema)) not in _by_schema:  # hashing a schema would take longer than a row does
        _by_schema[key] = list(map(_lookup, schema.features))
        weakref.finalize(schema, _by_schema.pop, key, None)
    return _by_schema[key]


def _lookup(feature: Feature) -> Lookup:
    if feature.source.nominal:
        codes = _Codes(feature)
        # NumPy's booleans are slow to compare with Python's.
        return lambda cell: codes[bool(cell) if type(cell) is np.bool_ else cell]
    read = _seconds if feature.source.kind == "date" else _number
    if isinstance(bins := feature.encoding, Bins):
        return lambda cell: float(bins.apply(np.array(read(cell))))
    return read


class _Codes(dict[object, float]):
    """What each level of a nominal column is held as."""

    def __init__(self, feature: Feature) -> None:
        levels = feature.source.levels
        codes = np.arange(len(levels) + 1.0)
        if isinstance(feature.encoding, Ranks):
            codes = feature.encoding.apply(codes)
        self._unseen = float(codes[-1])
        self._has_text = any(isinstance(level, str) for level in levels)
        super().__init__({None: self._unseen} | dict(zip(levels, codes.tolist())))
        for level in levels:
            if isinstance(level, int) and abs(level) >= _EXACT:  # pandas may round it in a row
                del self[level]

    def __missing__(self, cell: object) -> float:
        if type(cell) is str and self._has_text:
            return self._unseen
        _require_missing(cell)
        return self[None]


def _number(cell: object) -> float:
    if type(cell) in _NUMBERS:
        return float(cell)  # type: ignore[arg-type]
    _require_missing(cell)
    return math.nan


def _seconds(cell: object) -> float:
    if isinstance(cell, pd.Timestamp):
        return float(cell.as_unit("us").asm8.view(np.int64) / 1e6)
    _require_missing(cell)
    return math.nan


def _require_missing(cell: object) -> None:
    is_nan = type(cell) in _NUMBERS and cell != cell
    if not (is_nan or cell is None or cell is pd.NA or cell is pd.NaT):
        raise LookupError
