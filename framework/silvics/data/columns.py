"""Learn what one column holds, and turn its values into numbers."""

import datetime
import enum
import numbers
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from silvics.arrays import Floats
from silvics.data.numerals import TRUTHS, are_numbers, read_numbers
from silvics.data.schema import Feature, Level, Ranks

# What pandas infers of a column's values, by the kind of feature that they make.
_NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal"}
_DATES = {"datetime64", "datetime", "date"}
_DURATIONS = {"timedelta64", "timedelta"}
_TEXT = {"string", "bytes", "mixed", "mixed-integer"}


def learn_feature(name: str, column: Any, nominal: bool) -> Feature:
    """Text, categories and booleans are nominal, and so is anything if `nominal` says so.

    So is a column of nothing but None, which may then hold anything when the model predicts.
    Text that spells numbers is numeric, and ordered categories split in their order.
    """
    if not nominal and _is_category(column) and column.ordered:
        order = tuple(_distinct(name, column.categories)[1])
        return Feature.encoded(name, Ranks(order, tuple(range(len(order)))))
    holds = pd.api.types.infer_dtype(column)
    if holds == "complex":
        raise ValueError(f"Complex data not supported: the column {name!r} holds complex numbers")
    if not nominal and holds in _NUMBERS | _DURATIONS:
        return Feature(name)
    if not nominal and holds in _DATES:
        return Feature(name, "date")
    positions, values = _distinct(name, column)
    if not nominal and not _is_category(column) and are_numbers(name, values):
        return Feature(name)
    levels: list[Level] = sorted(set(values), key=lambda level: (isinstance(level, str), level))
    return Feature(name, "nominal", (*levels, None) if positions.min() < 0 else tuple(levels))


def encode_column(feature: Feature, column: Any) -> Floats:
    """The column as the numbers that `feature` says it is held as."""
    if feature.encoding is not None:
        return feature.encoding.apply(encode_column(feature.source, column))
    if feature.nominal:
        return _encode_nominal(feature, column)
    if isinstance(column, np.ndarray) and column.dtype.kind in "fiub" and feature.kind == "number":
        return column.astype(float, copy=False)
    try:
        series = pd.Series(column, name=feature.name, copy=False)
        return _as_numbers(series, dates=feature.kind == "date")
    except OverflowError as error:
        raise ValueError(f"The column {feature.name!r} holds too large a value: {error}") from None
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"The column {feature.name!r} held {feature.kind}s when the model was fitted: {error}"
        ) from error


def _as_numbers(series: pd.Series, dates: bool) -> Floats:
    """Dates and durations become seconds."""
    present = series.dropna()
    if present.empty:
        return np.full(len(series), np.nan)
    holds = pd.api.types.infer_dtype(present)
    if holds in (_NUMBERS if dates else {*_DATES, "complex"}):
        raise ValueError(f"it now holds values such as {present.iloc[0]}")
    if dates:
        moments = pd.to_datetime(series, utc=True, format="ISO8601").dt.as_unit("us")
        series = (moments - pd.Timestamp(0, tz="UTC", unit="s")).dt.total_seconds()
    elif holds in _DURATIONS:
        series = pd.to_timedelta(series).dt.total_seconds()
    elif holds in _TEXT:
        positions, values = _distinct(str(series.name), series)
        read: Floats = read_numbers([*values, None])[positions]  # a missing value is at -1
        return read
    return np.asarray(series.to_numpy(dtype=float, na_value=np.nan))


def _encode_nominal(feature: Feature, column: Any) -> Floats:
    positions, values = _distinct(feature.name, column)
    code_of = {level: code for code, level in enumerate(feature.levels)}
    _check_same_type(feature, values)
    # A missing value has position -1, and so takes the last of these codes.
    codes = np.array([code_of.get(value, len(code_of)) for value in (*values, None)], dtype=float)
    encoded: Floats = codes[positions]
    return encoded


def _check_same_type(feature: Feature, values: list[Level]) -> None:
    """Refuse text in place of numbers or the reverse, in which every value would be unseen."""
    levels = [level for level in feature.levels if level is not None]
    if all(isinstance(level, bool) for level in levels):
        # Another word is a third answer, such as "unknown"; only these are booleans in disguise.
        values = [each for each in values if str(each).strip().lower() in TRUTHS]
    fitted_text, given_text = (
        {isinstance(each, str) for each in part} for part in (levels, values)
    )
    if fitted_text and given_text and not fitted_text & given_text:
        raise ValueError(
            f"The column {feature.name!r} held values such as {levels[0]!r} when the model was "
            f"fitted, but now holds values such as {values[0]!r}; convert it to the same type"
        )


def _is_category(column: Any) -> bool:
    return isinstance(column.dtype, pd.CategoricalDtype)


def _distinct(name: str, column: Any) -> tuple[Any, list[Level]]:
    """Each row's position among the distinct values (-1 if missing), and those values."""
    try:
        positions, distinct = pd.factorize(column)
        if distinct.dtype.kind in "mM":  # NumPy's own list depends on the unit of time
            distinct = pd.Index(distinct)
        return positions, [_as_level(value) for value in distinct.tolist()]
    except (TypeError, NotImplementedError) as error:
        raise TypeError(
            f"In the column {name!r}, each argument must be a string, a number or a date: {error}"
        ) from error


def _as_level(value: Any) -> Level:
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, enum.Enum):
        return value.name if not isinstance(value, str | int) else _as_level(value.value)
    if isinstance(value, str | int | float):
        return value
    if isinstance(value, numbers.Real | Decimal):
        return float(value)
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(
        value, datetime.date | datetime.time | datetime.timedelta | pd.Interval | pd.Period
    ):
        return str(value)
    raise TypeError(f"found {type(value).__name__}")
