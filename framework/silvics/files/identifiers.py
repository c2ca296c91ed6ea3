"""Columns that name rows or subjects, and so may give the class away."""

import re

import numpy as np
import pandas as pd

from silvics.arrays import Array, Ints
from silvics.data.numerals import BLANKS
from silvics.files.cells import Cells
from silvics.files.columns import holds_digit_codes
from silvics.files.options import option
from silvics.files.raw import default_name, default_position

_ID = re.compile(r"(?i:(^|[\W_])(id|uuid|guid)($|[\W_])|^unnamed: \d+$)|[a-z]I[dD]$")
# Each of these may also name a measurement: acid, a body mass index. NO is a gas.
_MAYBE_ID = re.compile(
    r"(?i:id$|^(index|idx|key|#|n|obs|x|nr\.?|s(l|r)?[ ./]*no?\.?|(row|record|serial|case|sample|"
    r"patient|subject|participant|person|user|customer|account|order)[ _.]?(no\.?|nr|num|number|"
    r"code|key|names?)?)$)|^[Nn]o\.?$"
)
_ENOUGH_ROWS = 10
_NEARLY_ALL = 0.9
_SERIAL = 100_000
"""Rising whole numbers of this size, in a first column with no name, are serial numbers."""


def is_identifier(cells: Cells, numbers: Array | None, labels: Ints, *, is_first: bool) -> bool:
    """Whether a column surely names its rows. One that only may is refused.

    `numbers` is None for a column of text, and `labels` are the codes of the rows' classes.
    """
    name, keep = cells.name, option("nominal" if numbers is None else "numeric", cells.name)
    if numbers is None and holds_digit_codes(cells):  # 0001, 0002 number the rows as 1, 2 do
        numbers = cells.by_row(pd.to_numeric(cells.texts, errors="coerce"))
    is_text = numbers is None
    if numbers is not None and (numbers.dtype.kind == "M" or _has_fractions(numbers)):
        return False
    is_id, is_suspect = bool(_ID.search(name)), bool(_MAYBE_ID.search(name))
    keys = cells.codes if numbers is None else numbers
    is_repetitive = 4 * len(cells.distinct) < len(keys) if is_text else _repeat_early(keys)
    if is_repetitive and not (is_id or is_suspect or is_first):
        return False
    present = cells.by_row(~cells.distinct.isin(BLANKS)) if is_text else np.isfinite(keys)
    keys, labels = keys[present], labels[present]
    if len(keys) < 3 or 2 * len(keys) < len(present):
        return False
    distinct = len(pd.unique(keys))
    is_unique = distinct >= _NEARLY_ALL * len(keys)
    if is_id and is_unique:
        return True
    if len(keys) < _ENOUGH_ROWS:
        return False
    if is_unique and is_text:
        if np.mean([text[:1].isdigit() for text in cells.sample]) < _NEARLY_ALL:
            return True
        doubt = "has a different value in nearly every row, but not one that reads as a number"
    elif is_unique and _numbers_rows(name, keys, is_suspect):
        return True
    elif is_id and (distinct > 2 * _ENOUGH_ROWS or _determine_labels(keys, labels)):
        doubt = "is named like an identifier, but its values repeat"
    elif is_suspect and distinct > _ENOUGH_ROWS and _determine_labels(keys, labels):
        doubt = "may name rows or subjects"
    elif distinct == len(keys) and (_count_up(keys, is_first) or _are_too_dense_for_chance(keys)):
        doubt = "may number the rows"
    else:
        return False
    raise ValueError(
        f"column {name!r} {doubt}. An identifier can give the class away: leave it out with "
        f"{option('drop', name)}, or keep it with {keep}"
    )


def _has_fractions(numbers: Array) -> bool:
    parts = (numbers[:100], numbers) if numbers.dtype.kind == "f" else ()
    return any((np.floor(part) < part).any() for part in parts)


def _repeat_early(numbers: Array) -> bool:
    """A quick way to rule out most columns."""
    first = numbers[:300][np.isfinite(numbers[:300])]
    return len(pd.unique(first)) < len(first) - 1


def _numbers_rows(name: str, keys: Array, is_suspect: bool) -> bool:
    steps = np.diff(keys.astype(float))
    if (is_suspect or default_position(name)) and keys[0] in (0, 1) and np.all(steps == 1):
        return True
    return name == default_name(1) and (
        (np.mean(steps > 0) > 0.8 and np.median(keys) >= _SERIAL) or _are_too_dense_for_chance(keys)
    )


def _count_up(keys: Array, is_first: bool) -> bool:
    is_long = len(keys) >= 2 * _ENOUGH_ROWS
    return bool((is_long or (is_first and keys[0] in (0, 1))) and np.all(keys[1:] > keys[:-1]))


def _are_too_dense_for_chance(keys: Array) -> bool:
    """Whether no number repeats, though measurements that lay as close together would have."""
    expected_repeats = len(keys) ** 2 / (2 * (float(keys.max()) - float(keys.min()) + 1))
    return expected_repeats >= 10 and len(pd.unique(keys)) == len(keys)


def _determine_labels(keys: Array, labels: Ints) -> bool:
    """Whether nearly every value occurs with one label only."""
    return bool(pd.Series(labels).groupby(keys).nunique().eq(1).mean() >= _NEARLY_ALL)
