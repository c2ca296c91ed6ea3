"""`TreeClassifier` and `TreeRegressor`: one tree, grown by any criterion."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

import attrs

from silvics.arrays import Ints
from silvics.data.table import Table
from silvics.ensemble.fitting import TreeSettings, fit_tree
from silvics.estimators.base import Classifier, Estimator, Regressor, draw_seed
from silvics.estimators.inputs import Inputs
from silvics.protocols import AnyCriterion, TreePruner
from silvics.registry import declared, defaults, resolve
from silvics.tree.grow.settings import Settings
from silvics.tree.tree import Tree


class TreeEstimator(Estimator):
    """What the two have in common, which is all but their parameters."""

    _components: ClassVar[dict[str, str]] = {
        "criterion": "criterion",
        "discretiser": "discretiser",
        "pruning": "pruner",
    }

    pruning: Any

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, extra: Any = None) -> Self:
        """Grow the tree. A weight of 2 is the row twice, and a weight of 0 is no row at all.

        `extra` is a frame of further columns for the criterion to see, which are no features.
        """
        inputs, settings = Inputs(X, y, sample_weight, extra=extra), self._settings()
        seed = None if self.max_features is None else draw_seed(self.random_state)
        model = fit_tree(settings, self._table(inputs), seed)
        return self._adopt(attrs.evolve(model, notation=inputs.notation))

    def _table(self, inputs: Inputs) -> Table:
        return inputs.new_table(self.categorical_features, self._regression)

    def _set_options(self, owner: str, options: dict[str, Any]) -> None:
        if owner == "pruning":
            self.pruning = self._pruner(resolve("criterion", self.criterion))
        super()._set_options(owner, options)

    def _pruner(self, criterion: AnyCriterion) -> TreePruner | None:
        pruning = declared(criterion, "pruner") if self.pruning == "auto" else self.pruning
        return (
            None
            if pruning in (None, "none")
            else self._suited("pruner", resolve("pruner", pruning))
        )

    def _settings(self) -> TreeSettings:
        given = vars(self)  # a regressor lacks some of a classifier's parameters
        limits = Settings(
            **{name: given[name] for name in attrs.fields_dict(Settings).keys() & given}
        )
        criterion, discretiser = (
            self._suited("criterion", resolve("criterion", self.criterion)),
            given.get("discretiser"),
        )
        discretiser = None if discretiser is None else resolve("discretiser", discretiser)
        class_weight = given.get("class_weight")
        return TreeSettings(criterion, self._pruner(criterion), limits, class_weight, discretiser)

    def _check_parameters(self) -> None:
        """Raise what `fit` would for a parameter that is wrong whatever the data."""
        self._settings()

    @property
    def tree_(self) -> Tree:
        return self._fitted.trees[0]

    def apply(self, X: Any) -> Ints:
        """The node that each row ends in."""
        model = self._fitted
        nodes: Ints = model.pool.apply(model.table_of(X, type(self).__name__))[0]
        return nodes

    def get_n_leaves(self) -> int:
        return self.tree_.n_leaves

    def get_depth(self) -> int:
        return self.tree_.depth


class TreeClassifier(TreeEstimator, Classifier):
    """A decision tree for numeric, nominal and missing values.

    Parameters
    ----------
    criterion : name, spec, instance or function of `counts[branch, class]`
    max_depth, min_samples_split, min_samples_leaf, min_weight_fraction_leaf, max_leaf_nodes
        As in scikit-learn.
    max_features, class_weight, random_state
        As in scikit-learn. `random_state` matters only with `max_features`.
    monotonic_cst : array `[feature]` of -1, 0 or 1, or a dict of those by feature name
        As in scikit-learn: the prediction may only fall (-1) or rise (1) with that feature. It
        applies to regression, and to the probability of the second of two classes.
    categorical_features : names, positions or a mask
        Columns of numbers to treat as nominal. Text, category and boolean columns always are.
    nominal_split : "multiway" or "binary"
        A branch for each value, or two subsets. None is multiway, unless a pool says otherwise,
        for up to 16 values. More are ranked by their classes and cut in that order.
    missing : "branch" or "fractional"
        A missing value takes one branch, or goes down all of them as in C4.5. None is "branch",
        unless the criterion says otherwise.
    discretiser : name, spec or instance
        Cuts numeric features into intervals, which are then nominal.
    pruning : name, spec or instance of a pruner
        "auto" is the criterion's own pruner, if it has one. None never prunes.

    Attributes
    ----------
    tree_ : Tree
        The read-only arrays of the tree.
    classes_, n_features_in_, feature_names_in_, feature_importances_
        As in scikit-learn.
    """

    def __init__(
        self,
        criterion: Any = defaults.CRITERION,
        *,
        max_depth: int | None = None,
        min_samples_split: int | float = 2,
        min_samples_leaf: int | float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: int | float | str | None = None,
        max_leaf_nodes: int | None = None,
        monotonic_cst: Any = None,
        class_weight: Mapping[Any, float] | str | None = None,
        categorical_features: Any = None,
        nominal_split: str | None = None,
        missing: str | None = None,
        discretiser: Any = None,
        pruning: Any = "auto",
        random_state: Any = None,
    ) -> None:
        self.criterion = criterion
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.max_features = max_features
        self.max_leaf_nodes = max_leaf_nodes
        self.monotonic_cst = monotonic_cst
        self.class_weight = class_weight
        self.categorical_features = categorical_features
        self.nominal_split = nominal_split
        self.missing = missing
        self.discretiser = discretiser
        self.pruning = pruning
        self.random_state = random_state


class TreeRegressor(TreeEstimator, Regressor):
    """A regression tree for numeric, nominal and missing values.

    It has the parameters of `TreeClassifier`, less `class_weight` and `discretiser`. A plain
    function as its `criterion` gets `sums[branch, 3]`: the weight, and the weighted sum and sum of
    squares of the standardised target.
    """

    def __init__(
        self,
        criterion: Any = defaults.REGRESSION_CRITERION,
        *,
        max_depth: int | None = None,
        min_samples_split: int | float = 2,
        min_samples_leaf: int | float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: int | float | str | None = None,
        max_leaf_nodes: int | None = None,
        monotonic_cst: Any = None,
        categorical_features: Any = None,
        nominal_split: str | None = None,
        missing: str | None = None,
        pruning: Any = "auto",
        random_state: Any = None,
    ) -> None:
        self.criterion = criterion
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.max_features = max_features
        self.max_leaf_nodes = max_leaf_nodes
        self.monotonic_cst = monotonic_cst
        self.categorical_features = categorical_features
        self.nominal_split = nominal_split
        self.missing = missing
        self.pruning = pruning
        self.random_state = random_state


def pruner_of(estimator: TreeEstimator) -> TreePruner | None:
    """The pruner that `estimator.fit` uses, which may be its criterion's own."""
    return estimator._settings().pruner
