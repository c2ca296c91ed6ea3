"""`explain`: what each feature adds to each prediction."""

import weakref
from typing import Any

from silvics.ensemble.model import Model
from silvics.estimators.fitted import last_step, model_of
from silvics.explaining.blocks import shap_values
from silvics.explaining.edges import FlatModel, flatten
from silvics.registry import describe

#: The result is dense, and this many values take 8 GiB.
MAX_VALUES = 1 << 30

# Flattening a model takes longer than explaining one row, as a service does again and again.
_flattened: weakref.WeakKeyDictionary[Model, FlatModel] = weakref.WeakKeyDictionary()


def explain(
    model: Any, X: Any, *, background: Any = None, n_jobs: int | None = None
) -> tuple[Any, Any]:
    """Exact SHAP values: how far each feature moves each row's prediction from a base value.

    `base + values.sum(axis=1)` is `predict_proba(X)`, or a regressor's `predict(X)`. For a model
    with a link, such as gradient boosting, it is the sum before the link.

    Parameters
    ----------
    model : estimator
        A fitted tree, or an ensemble with fixed votes, of Silvics or of scikit-learn. Of a
        Pipeline the last step is explained, by the features that it is given.
    X : array, frame or sparse matrix
        The rows to explain.
    background : array, frame or sparse matrix, optional
        Rows to compare with. An absent feature then takes its values from these (interventional
        SHAP). By default it follows the training rows down the tree (path-dependent SHAP).
    n_jobs : int, optional
        The number of threads; by default the model's own `n_jobs`.

    Returns
    -------
    values : array `[row, feature, class]`, or `[row, feature]` for a regressor
        Features are in the order that the model was fitted on. With several targets, a regressor
        gives `[row, feature, target]`, and a classifier a list, as `predict_proba` does.
    base : array `[class]`, or a number for a regressor
        The model's mean output, over the background rows or else the training rows.

    Examples
    --------
    >>> import silvics
    >>> tree = silvics.TreeRegressor().fit([[0, 5], [1, 5]], [10.0, 20.0])
    >>> values, base = silvics.explain(tree, [[1, 5]], background=[[0, 5]])
    >>> values.tolist(), float(base)
    ([[10.0, 0.0]], 10.0)
    """
    estimator, X, background = last_step(model, X, background)
    fitted, owner = model_of(estimator), type(estimator).__name__
    fitted.require("explain", link=True, several_targets=True)
    if fitted.dynamic is not None:
        raise ValueError(
            f"The combiner {describe('combiner', fitted.dynamic.combiner)!r} weighs the trees anew "
            "for each row, so their SHAP values do not add up to its prediction. Explain a model "
            "with a fixed vote, or see `tree_weights(X)` for the trees that decide each row"
        )
    table = fitted.table_of(X, owner)
    try:
        others = None if background is None else fitted.table_of(background, owner)
    except ValueError as error:
        raise ValueError(f"The background must be rows like those of X. {error}") from None
    per_row = table.n_features * fitted.pool.n_outputs
    if len(table) * per_row > MAX_VALUES:
        raise ValueError(
            f"{len(table):,} rows of {per_row:,} SHAP values each are more than {MAX_VALUES:,} "
            f"values. Explain up to {MAX_VALUES // per_row:,} rows at a time"
        )
    if (flat := _flattened.get(fitted)) is None:
        flat = _flattened[fitted] = flatten(fitted)
    n_jobs = getattr(estimator, "n_jobs", None) if n_jobs is None else n_jobs
    values = shap_values(flat, table, others, n_jobs)
    if others is None:
        base = flat.base.copy()
    else:
        base = fitted.pool.voter.vote(others, n_jobs=None, apply_link=False).mean(axis=0)
    if fitted.schema.n_targets > 1 and not fitted.is_regression:
        return fitted.schema.by_target(values), fitted.schema.by_target(base)
    return (values[..., 0], base[0]) if fitted.is_regression and len(base) == 1 else (values, base)
