"""`class_weight`, as scikit-learn means it, turned into row weights."""

import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np

from silvics.arrays import Floats
from silvics.data.encoding import without_weightless
from silvics.data.table import Table


def weigh_classes(table: Table, class_weight: Any) -> Table:
    """The table with each row's weight multiplied by that of its class."""
    if class_weight is None:
        return table
    weights = table.weights * class_factors(table, class_weight)
    return without_weightless(table, weights, "class_weight")


def class_factors(table: Table, class_weight: Any) -> Floats:
    """The weight of each row's class. With several targets it is the product over them."""
    factors: Floats = by_class(table, class_weight)[table.targets].prod(axis=1)
    return factors


def by_class(table: Table, given: Any) -> Floats:
    """The weight of each of the table's classes."""
    if isinstance(given, str) and given == "balanced":
        return _balanced(table)
    n_targets, dicts = table.n_targets, given if isinstance(given, list | tuple) else [given]
    if len(dicts) != n_targets or not all(isinstance(each, Mapping) for each in dicts):
        wanted = "a dict" if n_targets == 1 else f"a list of {n_targets} dicts"
        raise ValueError(f"class_weight must be None, 'balanced' or {wanted}, not {given!r}")
    classes = [each.tolist() for each in table.schema.by_target(table.classes)]
    return np.concatenate(list(map(_named, dicts, classes)))


def _balanced(table: Table) -> Floats:
    weights = table.weights.repeat(table.n_targets)
    totals = np.bincount(table.targets.ravel(), weights, table.n_classes)
    return np.concatenate(
        [
            np.divide(own[own > 0].mean(), own, out=np.zeros(len(own)), where=own > 0)
            for own in table.schema.by_target(totals)
        ]
    )


def _named(class_weight: Mapping[Any, float], classes: list[Any]) -> Floats:
    # A fold may lack a class that is named; but if it also has unnamed ones, suspect a slip.
    unknown = class_weight.keys() - set(classes)
    if unknown and not class_weight.keys() >= set(classes):
        raise ValueError(f"class_weight names {unknown}, but the classes are {classes}")
    weights = class_weight.values()
    if not all(isinstance(each, numbers.Real) and 0 <= float(each) <= 1e100 for each in weights):
        raise ValueError(f"class_weight must be numbers from 0 to 1e100: {class_weight}")
    return np.array([class_weight.get(label, 1.0) for label in classes], dtype=float)
