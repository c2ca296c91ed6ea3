"""`explain`: what each feature adds to each prediction."""

import weakref
from typing import Any

from silvics.arrays import Floats
from silvics.ensemble.model import Model
from silvics.estimators.fitted import last_step, model_of
from silvics.explaining.edges import Layout, lay_out
from silvics.explaining.tree_shap import shap_values
from silvics.registry import describe

#: The result is dense, and this many values take 8 GiB.
MAX_VALUES = 1 << 30

# Laying a model out takes longer than explaining one row, as a service does again and again.
_layouts: weakref.WeakKeyDictionary[Model, Layout] = weakref.WeakKeyDictionary()


def explain(model: Any, X: Any, *, n_jobs: int | None = None) -> tuple[Floats, Floats]:
    """The exact path-dependent SHAP values `[row, feature, class]`, and their base `[class]`.

    `base + values.sum(axis=1)` is `predict_proba(X)`. For a regressor it is `predict(X)`, and
    neither has an axis of classes. Features are in the order that the model was fitted on.

    Parameters
    ----------
    model : a fitted tree or fixed-vote ensemble, ours or scikit-learn's
        Of a Pipeline the last step is explained, by the features that it is given.
    n_jobs : int
        The number of threads; by default the model's own `n_jobs`.
    """
    estimator, X = last_step(model, X)
    fitted = model_of(estimator)
    fitted.require("explain")
    if fitted.dynamic is not None:
        raise ValueError(
            f"The combiner {describe('combiner', fitted.dynamic.combiner)!r} weighs the trees anew "
            "for each row, so their SHAP values do not add up to its prediction. Explain a model "
            "with a fixed vote, or see `tree_weights(X)` for the trees that decide each row"
        )
    table = fitted.table_of(X, type(estimator).__name__)
    per_row = table.n_features * max(table.n_classes, 1)
    if len(table) * per_row > MAX_VALUES:
        raise ValueError(
            f"{len(table):,} rows of {per_row:,} SHAP values each are more than {MAX_VALUES:,} "
            f"values. Explain up to {MAX_VALUES // per_row:,} rows at a time"
        )
    if (layout := _layouts.get(fitted)) is None:
        layout = _layouts[fitted] = lay_out(fitted)
    n_jobs = getattr(estimator, "n_jobs", None) if n_jobs is None else n_jobs
    values = shap_values(layout, table, n_jobs)
    return (
        (values[..., 0], layout.base[0]) if fitted.is_regression else (values, layout.base.copy())
    )
