"""Run a diversity measure over a pool, and check what it returns."""

from __future__ import annotations

import inspect
import itertools
from typing import TYPE_CHECKING, Any

import numpy as np

from silvics.arrays import Floats, read_only
from silvics.registry import blaming, declared, describe, fault

if TYPE_CHECKING:
    from silvics.ensemble.evidence import Evidence


def needs_labels(measure: Any) -> bool:
    """Whether a measure declares that it needs the true labels, or takes them as `y`."""
    if declared(measure, "needs_labels"):
        return True
    if hasattr(measure, "matrix"):
        return False
    return "y" in inspect.signature(getattr(measure, "distance", measure)).parameters


def distance_matrix(measure: Any, evidence: Evidence) -> Floats:
    """The checked, read-only distances `[tree, tree]`."""
    if needs_labels(measure) and not evidence.table.labelled:
        raise ValueError(f"The measure {describe('measure', measure)!r} needs true labels; pass y")
    with blaming("measure", measure):
        whole = (
            measure.matrix(evidence) if hasattr(measure, "matrix") else _pairs(measure, evidence)
        )
        matrix = np.array(whole, dtype=float)
    if matrix.shape != (evidence.n_trees,) * 2:
        what = f"returned the shape {matrix.shape} for {evidence.n_trees} trees"
        raise fault("measure", measure, what)
    if not np.isfinite(matrix).all():
        a, b = np.argwhere(~np.isfinite(matrix))[0]
        shown = "NaN" if np.isnan(matrix[a, b]) else matrix[a, b]
        raise fault("measure", measure, f"returned {shown} between the trees {a} and {b}")
    return read_only(matrix)


def _pairs(measure: Any, evidence: Evidence) -> Floats:
    distance = getattr(measure, "distance", measure)
    truth = (evidence.y,) if needs_labels(measure) else ()
    partitions = [evidence.partition(tree) for tree in range(evidence.n_trees)]
    symmetric = "symmetric" in declared(measure, "axioms", ())
    matrix = np.empty((evidence.n_trees,) * 2)
    for a, b in itertools.product(range(evidence.n_trees), repeat=2):
        mirrored = symmetric and b < a
        matrix[a, b] = matrix[b, a] if mirrored else distance(partitions[a], partitions[b], *truth)
    return matrix
