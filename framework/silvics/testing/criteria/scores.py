"""Ask a criterion for one score, in Python or compiled."""

import ctypes
import numbers
from typing import Any

import numpy as np
from hypothesis import strategies as st

from silvics.arrays import Floats
from silvics.registry import errors_attributed_to
from silvics.testing.assertions import close, require
from silvics.testing.laws import Case
from silvics.tree.criterion.compiling import Criterion

FINITE = "scores every table with a finite number or -inf"
SAME_COMPILED = "scores the same compiled as in Python"
_SCORER = ctypes.CFUNCTYPE(None, *[ctypes.c_ssize_t] * 6)


def for_each_method(criterion: Any, cases: st.SearchStrategy[Case]) -> st.SearchStrategy[Case]:
    """The cases, some of which are put to `score_nominal` if the criterion has that."""
    if not hasattr(criterion, "score_nominal"):
        return cases
    return cases | cases.map(lambda case: case | {"method": "score_nominal"})


def checked_score(criterion: Any, table: Floats, method: str = "score") -> float:
    given = table.copy()
    with errors_attributed_to("criterion", criterion):
        score = getattr(criterion, method, criterion)(given)
    is_number = isinstance(score, numbers.Real | np.bool_)
    require(is_number, "It returned {score}, which is not one number", score=repr(score))
    require(score < np.inf, "It returned {score}", score=float(score))
    require(np.array_equal(given, table), "It wrote to its table; work on a copy")
    return float(score)


def require_compiled_score(expected: float, ready: Criterion, table: Floats, method: str) -> None:
    """`table` is as the grower keeps it, with any column that the criterion does not see."""
    compiled, out = _SCORER(getattr(ready, method)), np.full(1, np.nan)
    compiled(table.ctypes.data, 1, *table.shape, ready.options, out.ctypes.data)
    otherwise = "In Python it scores {a}, but compiled {b} (nan if it raised)"
    require(close(expected, out[0]), otherwise, a=expected, b=out[0])
