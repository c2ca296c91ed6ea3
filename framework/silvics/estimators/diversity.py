"""The distances between the trees of a fitted forest."""

from typing import Any

from silvics.arrays import Floats
from silvics.data.encoding import encode_table
from silvics.ensemble.evidence import Evidence
from silvics.estimators.fitted import last_step, model_of
from silvics.registry import defaults


def diversity(
    forest: Any,
    X: Any,
    measure: Any = defaults.MEASURE,
    *,
    y: Any = None,
    sample_weight: Any = None,
    n_jobs: int | None = None,
) -> Floats:
    """The matrix `[tree, tree]` of a measure on the rows X. Some measures need the labels `y`."""
    seen = evidence(forest, X, y, sample_weight=sample_weight, n_jobs=n_jobs)
    return seen.distances(measure).copy()


def evidence(
    forest: Any, X: Any, y: Any = None, *, sample_weight: Any = None, n_jobs: int | None = None
) -> Evidence:
    """What each tree of a fitted forest, ours or scikit-learn's, does on the rows X."""
    forest, X = last_step(forest, X)
    model = model_of(forest)
    table = encode_table(X, model.schema, model.classes, y, sample_weight)
    return Evidence(model.pool, table, n_jobs=n_jobs)
