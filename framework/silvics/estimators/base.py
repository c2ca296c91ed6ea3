"""What the estimators share: each is a fitted `Model` behind scikit-learn's interface."""

from contextlib import suppress
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import NotFittedError
from sklearn.metrics import accuracy_score
from sklearn.utils import check_random_state

from silvics.arrays import Array, Floats
from silvics.ensemble.model import Model
from silvics.estimators.export import Exportable
from silvics.registry import check_task, declared, with_options

_C = TypeVar("_C")


def draw_seed(random_state: Any) -> int:
    """The seed for a number, None, or a NumPy generator of either kind."""
    if isinstance(random_state, int | np.integer) and random_state >= 0:
        return int(random_state)
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31))
    return int(check_random_state(random_state).randint(2**31 - 1))


def check_both_or_neither(X_val: Any, y_val: Any) -> None:
    if (X_val is None) != (y_val is None):
        raise ValueError("Pass both X_val and y_val, or neither")


class Estimator(Exportable, BaseEstimator):  # type: ignore[misc]
    """A fitted model, and parameters that reach into frozen components."""

    _regression: ClassVar[bool]
    #: The kind of component that each parameter holds.
    _components: ClassVar[dict[str, str]]
    model_: Model

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        with suppress(ValueError, TypeError):  # `fit` reports a parameter that is wrong
            methods = self._methods()
            takes_several = all(
                each is None or declared(each, "several_targets") for each in methods
            )
            tags.target_tags.multi_output = takes_several
            if tags.classifier_tags is not None:
                tags.classifier_tags.multi_label = takes_several
        return tags

    def _methods(self) -> list[object]:
        """The components that `fit` would use, with None for one that it would not."""
        return []

    def set_params(self, **params: Any) -> Self:
        """As in scikit-learn. `selector__measure` and the like rebind the frozen component."""
        direct = {key: value for key, value in params.items() if "__" not in key}
        super().set_params(**direct)
        nested: dict[str, dict[str, Any]] = {}
        for key in params.keys() - direct.keys():
            owner, _, option = key.partition("__")
            nested.setdefault(owner, {})[option] = params[key]
        for owner, options in nested.items():
            self._set_options(owner, options)
        return self

    def _set_options(self, owner: str, options: dict[str, Any]) -> None:
        held = getattr(self, owner, None)
        if owner not in self._components or hasattr(held, "set_params"):
            super().set_params(**{f"{owner}__{name}": value for name, value in options.items()})
        elif held is None:
            raise ValueError(
                f"{owner} is None, so it has no option {next(iter(options))}; name one"
            )
        else:
            setattr(self, owner, with_options(self._components[owner], held, options))

    def _adopt(self, model: Model) -> Self:
        """Become the fitted estimator of a model."""
        self.model_ = model
        self.n_features_in_, self.n_outputs_ = len(model.schema.features), model.schema.n_targets
        if model.schema.named:
            self.feature_names_in_ = np.array(model.schema.names, dtype=object)
        elif hasattr(self, "feature_names_in_"):  # from an earlier fit
            del self.feature_names_in_
        return self

    @property
    def _fitted(self) -> Model:
        try:
            return self.model_
        except AttributeError:
            name = type(self).__name__
            raise NotFittedError(f"This {name} is not fitted yet; call fit first") from None

    def _suited(self, kind: str, component: _C) -> _C:
        """The component, unless it is for the other task."""
        check_task(kind, component, self._regression)
        return component

    @property
    def feature_importances_(self) -> Floats:
        """Each feature's share of the fall in Gini impurity or variance.

        Under a criterion with statistics of its own, such as `uplift`, it is of that one's score.
        """
        return self._fitted.importances()

    def _outputs(self, X: Any) -> Floats:
        return self._fitted.predict_proba(X, getattr(self, "n_jobs", None), type(self).__name__)


class Regressor(RegressorMixin, Estimator):  # type: ignore[misc]
    _regression = True

    def predict(self, X: Any) -> Floats:
        """Predict a number for each row.

        Parameters
        ----------
        X : array, data frame or sparse matrix

        Returns
        -------
        array `[row]`, or `[row, target]` with several targets
        """
        return self._decided(self._outputs(X))

    def _decided(self, outputs: Floats) -> Floats:
        """What `predict` gives for some outputs `[row, column]`."""
        return outputs if outputs.shape[1] > 1 else outputs[:, 0]


class Classifier(ClassifierMixin, Estimator):  # type: ignore[misc]
    _regression = False

    def _adopt(self, model: Model) -> Self:
        super()._adopt(model)
        self.classes_ = self._per_target(model.classes)
        self.n_classes_ = list(model.schema.target_widths) or len(model.classes)
        return self

    def _per_target(self, columns: Array) -> Any:
        """Classes or outputs as they are; but with several targets, a list of each one's."""
        schema = self._fitted.schema
        return schema.by_target(columns) if schema.target_widths else columns

    def predict_proba(self, X: Any) -> Any:
        """Predict the probability of each class.

        Parameters
        ----------
        X : array, data frame or sparse matrix

        Returns
        -------
        array `[row, class]`, or a list of them with several targets
            The columns follow `classes_`.
        """
        return self._per_target(self._outputs(X))

    def predict_log_proba(self, X: Any) -> Any:
        """The logarithm of `predict_proba`."""
        with np.errstate(divide="ignore"):
            return self._per_target(np.log(self._outputs(X)))

    def predict(self, X: Any) -> Array:
        """Predict each row's most probable class. In a tie, that is the first in `classes_`.

        Parameters
        ----------
        X : array, data frame or sparse matrix

        Returns
        -------
        array `[row]`, or `[row, target]` with several targets
        """
        return self._decided(self._outputs(X))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy. With several targets, a row is right only if all of them are.

        Parameters
        ----------
        X : array, data frame or sparse matrix
        y : array `[row]`, or `[row, target]` with several targets
        sample_weight : array `[row]`, optional

        Returns
        -------
        float
        """
        predicted = self.predict(X)
        if predicted.ndim == 1 or np.shape(y) != predicted.shape or issparse(y):
            return float(accuracy_score(y, predicted, sample_weight=sample_weight))
        is_right = (np.asarray(y, object) == predicted).all(axis=1)
        return float(np.average(is_right, weights=sample_weight))

    def _decided(self, outputs: Floats) -> Array:
        """What `predict` gives for some outputs `[row, column]`."""
        schema = self._fitted.schema
        if not schema.target_widths:
            best = outputs.argmax(axis=1)
        else:
            parts = schema.by_target(outputs)
            best = np.column_stack([part.argmax(axis=1) for part in parts]) + schema.target_starts
        labels: Array = np.asarray(self.classes_ if best.ndim == 1 else self._fitted.classes)[best]
        return labels
