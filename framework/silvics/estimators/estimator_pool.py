"""Any scikit-learn estimators as a pool: a list of them, or a `Bagging` of one that is no tree."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import attrs
import numpy as np
from sklearn.base import BaseEstimator, clone, is_classifier, is_regressor
from sklearn.ensemble import BaggingClassifier, BaggingRegressor
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import _safe_indexing, get_tags
from sklearn.utils.validation import check_is_fitted

from silvics.arrays import Array, Floats, Ints
from silvics.data.decoding import rows_like, template_of
from silvics.data.encoding import as_source, encode_table, learn_schema
from silvics.data.labels import find_classes
from silvics.data.table import Table
from silvics.ensemble.folds import has_copies, out_of_fold
from silvics.ensemble.members import Member, WholeModel, in_columns_of
from silvics.ensemble.pool import Pool
from silvics.errors import ComponentError
from silvics.estimators.base import Estimator
from silvics.estimators.fitted import thawed
from silvics.formats.sklearn_import import TREES
from silvics.registry import signature_of

#: With fewer trees, some row may well be in every sample.
_LEAST_TREES_FOR_OUT_OF_BAG = 30


class FittedElsewhereError(ComponentError, ValueError):
    """A component asked what a member predicts for rows that the member may have been fitted to.

    As a `ComponentError`, it is not blamed on the component that asked.
    """


def holds_estimators(pool: Any) -> bool:
    """Whether `pool=` names whole estimators, and not trees."""
    if isinstance(pool := thawed(pool), BaggingClassifier | BaggingRegressor):
        return not (pool.estimator is None or isinstance(pool.estimator, TREES))
    return isinstance(pool, list | tuple)


def is_fitted(estimator: Any) -> bool:
    if isinstance(estimator, BaseEstimator) and not get_tags(estimator).requires_fit:
        return False
    try:
        check_is_fitted(estimator)
    except NotFittedError:
        return False
    return True


def _holds_frozen(estimator: Any) -> bool:
    """Whether a part of it stays fitted in every fold, as under `CalibratedClassifierCV`."""
    return any(isinstance(part, FrozenEstimator) for part in estimator.get_params().values())


@attrs.frozen(repr=False)
class EstimatorPool:
    """Fits the estimators that are not fitted yet, and takes the others as they are."""

    task = "any"
    grows_trees = False
    out_of_sample = True

    given: Any
    #: Whether the user has said that the members may be judged on the training rows.
    in_sample: bool = False

    @classmethod
    def checked(cls, given: Any, regression: bool, in_sample: bool) -> "EstimatorPool":
        estimators = given if isinstance(given, list | tuple) else [given]
        if not estimators:
            raise ValueError("pool is an empty list; give it at least one estimator")
        for each in estimators:
            is_estimator = hasattr(each, "__sklearn_tags__") and hasattr(each, "predict")
            if isinstance(each, type) or not is_estimator:
                raise TypeError(
                    "A pool that is a list holds estimators, such as SVC() or your own subclass "
                    f"of scikit-learn's BaseEstimator; got {each!r}"
                )
            if is_classifier(each) if regression else is_regressor(each):
                task = "regression" if regression else "classification"
                raise TypeError(f"A {type(each).__name__} cannot serve in a pool for {task}")
        return cls(given, in_sample)

    def __repr__(self) -> str:
        # An estimator's own is cut short, and equal text must mean an equal pool.
        each = [
            id(one) if is_fitted(one) else (type(one).__name__, one.get_params())
            for one in self._estimators
        ]
        return f"estimators({each}, in_sample={self.in_sample})"

    @property
    def _estimators(self) -> Sequence[Any]:
        return self.given if isinstance(self.given, list | tuple) else [self.given]

    @property
    def any_fitted(self) -> bool:
        return any(is_fitted(each) or _holds_frozen(each) for each in self._estimators)

    def generate(self, table: Table, grower: object, seed: int) -> Pool:
        if isinstance(self.given, list | tuple):
            members = [_member(each, table, seed) for each in self.given]
        else:
            members = _bagged_members(self.given, table, seed)
        if self.in_sample:
            members = [
                attrs.evolve(each, out_of_sample=functools.partial(each.ask, table))
                for each in members
            ]
        return Pool(members)


def pool_of_fitted(given: Any, X: Any, y: Any, sample_weight: Any) -> tuple[Pool, Table]:
    """The pool of fitted estimators, and the table of rows on which the user has it judged."""
    estimators = given if isinstance(given, list | tuple) else [given]
    if not (estimators and all(map(is_fitted, estimators))):
        raise NotFittedError("Evidence is that of fitted estimators; call fit on each first")
    known = [np.asarray(each.classes_) for each in estimators if hasattr(each, "classes_")]
    classes, source = find_classes(*known) if known else np.empty(0), as_source(X)
    table = encode_table(source, learn_schema(source), classes, y, sample_weight)
    generator = EstimatorPool.checked(given, table.is_regression, in_sample=True)
    return generator.generate(table, None, seed=0), table


def _member(estimator: Any, table: Table, seed: int) -> Member:
    if is_fitted(estimator):
        classes = np.asarray(getattr(estimator, "classes_", ()))
        return _fitted_elsewhere(_whole(thawed(estimator), classes, table), table)
    estimator = _seeded(estimator, seed)
    if _holds_frozen(estimator):
        return _fitted_elsewhere(_fit(estimator, table)[1], table)
    parameters = estimator.get_params(deep=False)
    has_bags = (
        parameters.get("bootstrap") is True
        and "oob_score" in parameters
        and parameters.get("n_estimators", 0) >= _LEAST_TREES_FOR_OUT_OF_BAG
        and (table.weights == 1).all()  # a heavy row is in every sample
        and (_predicts_by_its_model(estimator) or not isinstance(estimator, Estimator))
        and not has_copies(table)
    )
    fitted, whole = _fit(
        clone(estimator).set_params(oob_score=True) if has_bags else estimator, table
    )

    @functools.cache
    def out_of_sample() -> Floats:
        if has_bags:
            name = "oob_prediction_" if table.is_regression else "oob_decision_function_"
            outputs: Floats = np.reshape(getattr(fitted, name), (len(table), -1))
            if (np.abs(outputs).sum(axis=1) > 0).all():  # a row in every sample has zeros or NaN
                is_number = table.is_regression
                return outputs if is_number else in_columns_of(table, outputs, whole.classes)
        return _cross_validated(estimator, table.take, table, seed)

    return Member(whole, table.n_classes, out_of_sample=out_of_sample)


def _cross_validated(
    estimator: Any, sample_of: Callable[[Ints], Table], table: Table, seed: int
) -> Floats:
    """Each fold's predictions by a copy that is fitted on `sample_of(the other rows)`."""

    def predict(training: Ints, held: Ints) -> Floats:
        sample = sample_of(training)
        if not table.is_regression and (sample.y == sample.y[0]).all():  # which many refuse
            return np.tile(np.arange(table.n_classes) == sample.y[0], (len(held), 1)).astype(float)
        return Member(_fit(estimator, sample)[1], table.n_classes).ask(table.take(held))

    try:
        return out_of_fold(predict, table, seed)
    except ValueError as error:  # or the selector or combiner that asked would be blamed
        name = type(estimator).__name__
        raise ComponentError(f"The member {name} failed in cross-validation: {error}") from error


def _bagged_members(bagging: Any, table: Table, seed: int) -> list[Member]:
    if is_fitted(bagging):
        bagging = thawed(bagging)
        models = _bagged_models(bagging, np.asarray(getattr(bagging, "classes_", ())), table)
        return [_fitted_elsewhere(each, table) for each in models]
    bagging, whole = _fit(_seeded(bagging, seed), table)
    unweighted, originals = table.with_weights(np.ones(len(table))), table.originals()

    def member(model: WholeModel, sample: Ints) -> Member:
        """A row that it drew is predicted by a copy, fitted on its sample less the row's fold."""

        def sample_of(training: Ints) -> Table:
            rows = sample[np.isin(sample, training)]
            return unweighted.take(rows if len(rows) else training)

        @functools.cache
        def out_of_sample() -> Floats:
            predictions = Member(model, table.n_classes).ask(table)
            seen = np.isin(originals, originals[sample])
            predictions[seen] = _cross_validated(model.model, sample_of, table, seed)[seen]
            return predictions

        return Member(model, table.n_classes, out_of_sample=out_of_sample)

    models = _bagged_models(bagging, whole.classes, table)
    return list(map(member, models, bagging.estimators_samples_))


def _bagged_models(bagging: Any, classes: Array, table: Table) -> list[WholeModel]:
    """Each of its estimators, behind a step that picks the columns that the estimator saw."""
    models, template = [], template_of(table)
    for estimator, columns in zip(bagging.estimators_, bagging.estimators_features_):
        pick = FunctionTransformer(_columns, kw_args={"columns": columns})
        own = classes[estimator.classes_.astype(np.intp)] if len(classes) else classes
        models.append(WholeModel(make_pipeline(pick, estimator), own, template=template))
    return models


def _columns(X: Any, columns: Ints) -> Any:
    return _safe_indexing(X.to_numpy() if hasattr(X, "to_numpy") else X, columns, axis=1)


def _fitted_elsewhere(model: WholeModel, table: Table) -> Member:
    def refuse() -> Floats:
        raise FittedElsewhereError(
            "A member was fitted elsewhere, so it is not known which rows it saw, and it cannot be "
            "judged on X. Pass X_val and y_val to fit; or, if no member saw X, set "
            "validation='training'; or give the members unfitted"
        )

    if unknown := set(model.classes.tolist()) - set(table.classes.tolist()):
        name = type(model.model).__name__
        raise ValueError(f"the fitted {name} predicts {sorted(unknown)}, which y does not have")
    return Member(model, table.n_classes, out_of_sample=refuse)


def _predicts_by_its_model(estimator: object) -> bool:
    """Whether it is a Silvics estimator, but not one such as a quantile forest."""
    return isinstance(estimator, Estimator) and not hasattr(estimator, "_refuse_export")


def _whole(fitted: Any, classes: Array, table: Table) -> WholeModel:
    if _predicts_by_its_model(fitted):
        return WholeModel(fitted.model_, fitted.model_.classes)
    return WholeModel(fitted, classes, template=template_of(table))


def _seeded(estimator: Any, seed: int) -> Any:
    """A copy in which each `random_state` that the user has left open follows the ensemble's."""
    parameters = estimator.get_params()
    names = [name for name in parameters if name.endswith("random_state")]
    open_names = [name for name in names if parameters[name] is None]
    return clone(estimator).set_params(**dict.fromkeys(open_names, seed % 2**31))


def _fit(estimator: Any, table: Table) -> tuple[Any, WholeModel]:
    """A fitted copy, and the same as a member's predictor."""
    estimator, X, keywords = clone(estimator), rows_like(table), _weights_for(estimator, table)
    if isinstance(estimator, Estimator) and table.extra:
        keywords["extra"] = dict(table.extra)
    classes, y = table.classes, table.strata
    if isinstance(estimator, Estimator) and not table.is_regression:
        y = table.classes[table.y]
    elif not table.is_regression:  # XGBoost, for one, takes only the codes 0, 1, 2, ...
        classes, y = np.unique(table.classes[table.y], return_inverse=True)
        estimator.set_params(**_class_weights_by_code(estimator, classes))
    estimator.fit(X, y, **keywords)
    return estimator, _whole(estimator, classes, table)


def _class_weights_by_code(estimator: Any, classes: Array) -> dict[str, dict[int, float]]:
    return {
        name: {code: given.get(label, 1.0) for code, label in enumerate(classes.tolist())}
        for name, given in estimator.get_params().items()
        if name.endswith("class_weight") and isinstance(given, Mapping)
    }


def _weights_for(estimator: Any, table: Table) -> dict[str, Any]:
    if (table.weights == 1).all():
        return {}
    prefix, last = "", estimator
    while isinstance(last, Pipeline):
        prefix, last = f"{prefix}{last.steps[-1][0]}__", last.steps[-1][1]
    # A wrapper such as `GridSearchCV` takes any keyword, and passes it on.
    parameters = signature_of(last.fit).parameters.values()
    if not any(
        each.name == "sample_weight" or each.kind == each.VAR_KEYWORD for each in parameters
    ):
        raise ValueError(f"the rows have weights, and a {type(last).__name__} takes none")
    return {f"{prefix}sample_weight": np.array(table.weights)}
