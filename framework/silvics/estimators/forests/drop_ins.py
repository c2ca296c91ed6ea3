"""Subclasses of scikit-learn's four forests, with their signatures, which Silvics grows."""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

from numpy.typing import ArrayLike
from sklearn import ensemble, tree

from silvics.arrays import Array, Floats, Ints
from silvics.estimators.base import Classifier, Regressor
from silvics.estimators.forests.base import Forest
from silvics.estimators.forests.docstrings import with_shared_sections
from silvics.estimators.forests.partial_dependence import partial_dependence
from silvics.estimators.tree import TreeClassifier, TreeRegressor
from silvics.registry import defaults

ClassWeight: TypeAlias = Mapping[Any, float] | list[Mapping[Any, float]] | str | None


@with_shared_sections(regression=False, bootstrap=True)
class RandomForestClassifier(Forest, Classifier, ensemble.RandomForestClassifier):  # type: ignore[misc]
    """scikit-learn's random forest classifier, grown by Silvics.

    X may also hold text, categories and dates.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    {attributes}

    Examples
    --------
    >>> from silvics import RandomForestClassifier
    >>> X, y = [[0], [1], [2], [7], [8], [9]], ["low"] * 3 + ["high"] * 3
    >>> RandomForestClassifier(random_state=0).fit(X, y).predict([[1], [8]]).tolist()
    ['low', 'high']
    """

    _tree_type, _sklearn_tree = TreeClassifier, tree.DecisionTreeClassifier

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: Any = defaults.CRITERION,
        max_depth: int | None = None,
        min_samples_split: int | float = 2,
        min_samples_leaf: int | float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: int | float | str | None = "sqrt",
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = True,
        oob_score: bool | Callable[..., float] = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        warm_start: bool = False,
        class_weight: ClassWeight = None,
        ccp_alpha: float = 0.0,
        max_samples: int | float | None = None,
        monotonic_cst: ArrayLike | None = None,
        categorical_features: Any = None,
    ) -> None:
        self._store(locals())


@with_shared_sections(regression=True, bootstrap=True)
class RandomForestRegressor(Forest, Regressor, ensemble.RandomForestRegressor):  # type: ignore[misc]
    """scikit-learn's random forest regressor, grown by Silvics.

    X may also hold text, categories and dates.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    {attributes}

    Examples
    --------
    >>> from silvics import RandomForestRegressor
    >>> X, y = [[0], [1]] * 10, [2.0, 4.0] * 10
    >>> RandomForestRegressor(random_state=0).fit(X, y).predict([[1]]).round(1)
    array([4.])
    """

    _tree_type, _sklearn_tree = TreeRegressor, tree.DecisionTreeRegressor

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: Any = defaults.REGRESSION_CRITERION,
        max_depth: int | None = None,
        min_samples_split: int | float = 2,
        min_samples_leaf: int | float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: int | float | str | None = 1.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = True,
        oob_score: bool | Callable[..., float] = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        warm_start: bool = False,
        ccp_alpha: float = 0.0,
        max_samples: int | float | None = None,
        monotonic_cst: ArrayLike | None = None,
        categorical_features: Any = None,
    ) -> None:
        self._store(locals())

    def _compute_partial_dependence_recursion(self, grid: Array, target_features: Ints) -> Floats:
        return partial_dependence(self._fitted, grid, target_features)


@with_shared_sections(regression=False, bootstrap=False)
class ExtraTreesClassifier(Forest, Classifier, ensemble.ExtraTreesClassifier):  # type: ignore[misc]
    """scikit-learn's extremely randomised trees for classes, grown by Silvics.

    Each node tries one random cut of each feature that it draws, and by default each tree sees all
    the rows (Geurts, Ernst and Wehenkel 2006). X may also hold text, categories and dates.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    {attributes}

    Examples
    --------
    >>> from silvics import ExtraTreesClassifier
    >>> X, y = [[0], [1], [2], [7], [8], [9]], ["low"] * 3 + ["high"] * 3
    >>> ExtraTreesClassifier(random_state=0).fit(X, y).predict([[1], [8]]).tolist()
    ['low', 'high']
    """

    _tree_type, _sklearn_tree = TreeClassifier, tree.ExtraTreeClassifier
    _pool = defaults.EXTRA_TREES

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: Any = defaults.CRITERION,
        max_depth: int | None = None,
        min_samples_split: int | float = 2,
        min_samples_leaf: int | float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: int | float | str | None = "sqrt",
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = False,
        oob_score: bool | Callable[..., float] = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        warm_start: bool = False,
        class_weight: ClassWeight = None,
        ccp_alpha: float = 0.0,
        max_samples: int | float | None = None,
        monotonic_cst: ArrayLike | None = None,
        categorical_features: Any = None,
    ) -> None:
        self._store(locals())


@with_shared_sections(regression=True, bootstrap=False)
class ExtraTreesRegressor(Forest, Regressor, ensemble.ExtraTreesRegressor):  # type: ignore[misc]
    """scikit-learn's extremely randomised trees for regression, grown by Silvics.

    Each node tries one random cut of each feature that it draws, and by default each tree sees all
    the rows (Geurts, Ernst and Wehenkel 2006). X may also hold text, categories and dates.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    {attributes}

    Examples
    --------
    >>> from silvics import ExtraTreesRegressor
    >>> X, y = [[0], [1]] * 10, [2.0, 4.0] * 10
    >>> ExtraTreesRegressor(random_state=0).fit(X, y).predict([[1]]).round(1)
    array([4.])
    """

    _tree_type, _sklearn_tree = TreeRegressor, tree.ExtraTreeRegressor
    _pool = defaults.EXTRA_TREES

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: Any = defaults.REGRESSION_CRITERION,
        max_depth: int | None = None,
        min_samples_split: int | float = 2,
        min_samples_leaf: int | float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: int | float | str | None = 1.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = False,
        oob_score: bool | Callable[..., float] = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        warm_start: bool = False,
        ccp_alpha: float = 0.0,
        max_samples: int | float | None = None,
        monotonic_cst: ArrayLike | None = None,
        categorical_features: Any = None,
    ) -> None:
        self._store(locals())
