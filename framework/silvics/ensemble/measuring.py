"""Run a diversity measure over pairs of trees, and check the distances that one returns."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from silvics.arrays import Floats, read_only
from silvics.data.table import Table
from silvics.ensemble.members import Member
from silvics.ensemble.partition import LabelledPartition
from silvics.ensemble.pool import Pool
from silvics.protocols import AnyMeasure
from silvics.registry import check_targets, declared, describe, fault, signature_of


def check_members(kind: str, component: object, pool: Pool) -> None:
    """Refuse a component that needs trees, or one target, unless the pool has those."""
    check_targets(kind, component, pool.n_targets)
    if not pool.all_trees and declared(component, "needs_trees"):
        name = next(each.name for each in pool.members if isinstance(each, Member))
        raise ValueError(
            f"The {kind} {describe(kind, component)!r} needs trees, and this pool holds a {name}. "
            f"Use a {kind} that reads only predictions; `silvics plugins` shows which need trees"
        )


def needs_labels(measure: Any) -> bool:
    """Whether a measure declares that it needs the true labels, or takes them as `y`."""
    if declared(measure, "needs_labels"):
        return True
    if hasattr(measure, "matrix"):
        return False
    return "y" in signature_of(getattr(measure, "distance", measure)).parameters


def pairwise_distances(
    measure: Any, partitions: Sequence[LabelledPartition], table: Table
) -> Floats:
    """The distances `[tree, tree]` under a measure that is given for two trees."""
    distance = getattr(measure, "distance", measure)
    truth = (table.y,) if needs_labels(measure) else ()
    symmetric = "symmetric" in declared(measure, "axioms", ())
    matrix = np.empty((len(partitions),) * 2)
    for a, b in itertools.product(range(len(partitions)), repeat=2):
        mirrored = symmetric and b < a
        matrix[a, b] = matrix[b, a] if mirrored else distance(partitions[a], partitions[b], *truth)
    return matrix


def checked_distances(measure: AnyMeasure, matrix: Floats, n_trees: int) -> Floats:
    """The matrix, read-only; or an error that names the measure."""
    if matrix.shape != (n_trees, n_trees):
        raise fault("measure", measure, f"returned the shape {matrix.shape} for {n_trees} trees")
    if not np.isfinite(matrix).all():
        a, b = np.argwhere(~np.isfinite(matrix))[0]
        shown = "NaN" if np.isnan(matrix[a, b]) else matrix[a, b]
        raise fault("measure", measure, f"returned {shown} between the trees {a} and {b}")
    return read_only(matrix)
