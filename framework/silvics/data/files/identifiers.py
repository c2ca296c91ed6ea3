"""Columns that tell rows apart, and so give the class away in a file that is sorted by it."""

import re

import numpy as np
import pandas as pd

from silvics.data.files.table import default_name

_NAME = re.compile(
    r"(?i:^(index|idx|key|#|no\.?|nr\.?|(row|record|serial|case|sample)[ _.]?(no\.?|num|number)?"
    r"|unnamed: \d+)$|(^|[\W_])(id|uuid)($|[\W_]))|[a-z]I[dD]$"
)
_ENOUGH_ROWS = 10


def is_identifier(column: pd.Series, *, is_first: bool) -> bool:
    """Whether a column of numbers, dates or levels names its rows and does not describe them."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        values = column.cat.codes.to_numpy()
        values = values[values >= 0]
    elif column.dtype.kind in "iuf":
        values = column.to_numpy()
        if not np.all(np.isfinite(values[:100]) <= (values[:100] == np.floor(values[:100]))):
            return False
        values = values[np.isfinite(values)]
    else:
        return False
    rows = len(values)
    if rows < 3 or 2 * rows < len(column):
        return False
    distinct = len(pd.unique(values)) / rows
    if _NAME.search(str(column.name)):
        return distinct > 0.5 and bool(np.all(values == np.floor(values)))
    if column.dtype.kind not in "iuf":
        return rows >= _ENOUGH_ROWS and distinct > 0.95
    if distinct < 0.9 or np.any(values != np.floor(values)):
        return False
    steps = np.diff(values.astype(float))
    if is_first and values[0] in (0, 1) and rows >= _ENOUGH_ROWS and np.all(steps == 1):
        return True
    if column.name == default_name(1) and rows >= _ENOUGH_ROWS and np.mean(steps > 0) > 0.8:
        return True
    # Measurements this close together would have repeated ten times or more, by chance alone.
    span = float(values.max()) - float(values.min()) + 1
    return distinct == 1 and rows * rows / (2 * span) >= 10
