"""What the members of a fitted ensemble do on some rows, and how far apart they are."""

from typing import Any

from silvics.arrays import Floats
from silvics.data.encoding import encode_table
from silvics.ensemble.evidence import Evidence
from silvics.estimators.estimator_pool import holds_estimators, pool_of_fitted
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
    """How far apart every two members of a fitted ensemble are.

    Parameters
    ----------
    forest, X, y, sample_weight, n_jobs
        As for `evidence`. Some measures need the labels `y`.
    measure : name, spec, instance or function

    Returns
    -------
    array `[tree, tree]`
        Larger is more diverse.

    Examples
    --------
    >>> import silvics
    >>> X, y = [[0], [1], [2], [3]], [0, 0, 1, 1]
    >>> forest = silvics.EnsembleClassifier(pool="bagging(n_trees=3)").fit(X, y)
    >>> silvics.diversity(forest, X, "wjd").shape
    (3, 3)
    """
    seen = evidence(forest, X, y, sample_weight=sample_weight, n_jobs=n_jobs)
    return seen.distances(measure).copy()


def evidence(
    forest: Any, X: Any, y: Any = None, *, sample_weight: Any = None, n_jobs: int | None = None
) -> Evidence:
    """What each member of a fitted ensemble does on some rows, as a selector would see it.

    Parameters
    ----------
    forest : a fitted ensemble, or a list of fitted estimators
        A Silvics ensemble; scikit-learn's RandomForest, ExtraTrees, Bagging or AdaBoostClassifier;
        or a Pipeline that ends in one of these.
    X : array, data frame or sparse matrix
    y : array, optional
    sample_weight : array, optional
    n_jobs : int, optional

    Returns
    -------
    Evidence

    Examples
    --------
    >>> import silvics
    >>> X, y = [[0], [1], [2], [3]], [0, 0, 1, 1]
    >>> silvics.evidence([silvics.TreeClassifier().fit(X, y)], X, y).accuracy
    array([1.])
    """
    forest, X = last_step(forest, X)
    if holds_estimators(forest):
        return Evidence(*pool_of_fitted(forest, X, y, sample_weight), n_jobs=n_jobs)
    model = model_of(forest)
    table = encode_table(X, model.schema, model.classes, y, sample_weight)
    return Evidence(model.pool, table, n_jobs=n_jobs)
