"""Check the parameters that scikit-learn's forests have and a Silvics tree does not."""

import math
import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np

#: The parameters that go to each tree as they are.
TREE_LIMITS = (
    "max_depth", "min_samples_split", "min_samples_leaf", "min_weight_fraction_leaf",
    "max_features", "max_leaf_nodes", "monotonic_cst",
)  # fmt: skip


def is_word(value: object, *words: str) -> bool:
    """`value in words`, for a value that may be an array."""
    return isinstance(value, str) and value in words


def _is_flag(value: object) -> bool:
    return isinstance(value, bool | np.bool_)


def _is_amount(value: object) -> bool:
    return isinstance(value, numbers.Real) and 0 <= float(value) < math.inf


def _is_count(value: object) -> bool:
    return isinstance(value, numbers.Integral) and int(value) > 0


def _is_class_weight(value: object) -> bool:
    is_preset = is_word(value, "balanced", "balanced_subsample")
    return is_preset or isinstance(value, Mapping | list | None)


def _is_leaf_size(value: object) -> bool:
    return value is None or _is_count(value) or (isinstance(value, float) and 0 < value <= 1)


_FLAG, _AMOUNT = (_is_flag, "True or False"), (_is_amount, "a number from 0 up")
_RULES = {
    "n_estimators": (_is_count, "1 or more"),
    "bootstrap": _FLAG,
    "warm_start": _FLAG,
    "oob_score": (
        lambda value: _is_flag(value) or callable(value),
        "True, False or a function of y_true and y_pred",
    ),
    "max_samples": (
        lambda value: value is None or (_is_amount(value) and value > 0),
        "None, a number of rows or a share of them",
    ),
    "max_samples_leaf": (_is_leaf_size, "None, a number of rows or a share of them"),
    "class_weight": (
        _is_class_weight,
        "None, 'balanced', 'balanced_subsample', a dict, or a dict for each target",
    ),
    "ccp_alpha": _AMOUNT,
    "min_impurity_decrease": _AMOUNT,
    "verbose": (lambda value: _is_flag(value) or _is_amount(value), "0 or more"),
}


def check_forest_parameters(given: Mapping[str, Any]) -> None:
    """Raise a ValueError that names the first parameter which is wrong."""
    for name, (holds, wanted) in _RULES.items():
        if name in given and not holds(given[name]):
            raise ValueError(f"{name} must be {wanted}, not {given[name]!r}")
    # These two keep the words by which scikit-learn's users, and its tests, know them.
    if given["oob_score"] and not given["bootstrap"]:
        raise ValueError(
            "Out of bag estimation only available if bootstrap=True. Set that, or oob_score=False"
        )
    if given["max_samples"] is not None and not given["bootstrap"]:
        raise ValueError(
            "`max_sample` cannot be set if `bootstrap=False`. Either switch to `bootstrap=True` or "
            f"set `max_sample=None`. Got max_samples={given['max_samples']!r}"
        )
