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
        """Grow the tree.

        Parameters
        ----------
        X : array, data frame or sparse matrix `[row, feature]`
            It may hold numbers, text, categories, dates and missing cells.
        y : array `[row]`, or `[row, target]` for several targets
        sample_weight : array `[row]`, optional
            A weight of 2 is the row twice, and a weight of 0 is no row at all.
        extra : data frame or dict of columns, optional
            Further columns for the criterion to read. No tree splits on them.

        Returns
        -------
        self
        """
        inputs, settings = Inputs(X, y, sample_weight, extra=extra), self._settings()
        seed = None if self.max_features is None else draw_seed(self.random_state)
        model = fit_tree(settings, self._table(inputs), seed)
        return self._adopt(attrs.evolve(model, notation=inputs.notation))

    def _methods(self) -> list[object]:
        settings = self._settings()
        return [settings.criterion, settings.pruner, settings.discretiser]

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
        """The read-only arrays of the fitted tree."""
        return self._fitted.trees[0]

    def apply(self, X: Any) -> Ints:
        """Find the node that each row ends in.

        Parameters
        ----------
        X : array, data frame or sparse matrix

        Returns
        -------
        array `[row]`
            A leaf; or an inner node, if it has no branch for the row's value.
        """
        model = self._fitted
        nodes: Ints = model.pool.apply(model.table_of(X, type(self).__name__))[0]
        return nodes

    def get_n_leaves(self) -> int:
        """The number of leaves."""
        return self.tree_.n_leaves

    def get_depth(self) -> int:
        """The number of splits on the longest path."""
        return self.tree_.depth


class TreeClassifier(TreeEstimator, Classifier):
    """A decision tree for numeric, nominal (categorical) and missing values.

    Parameters
    ----------
    criterion : name, spec, instance or function, default "gini"
        How splits are scored. A function gets the table `counts[branch, class]`.
    max_depth : int, optional
        The most splits on a path.
    min_samples_split : int or float, default 2
        The fewest rows in a node that is split. A float is a share of all the rows.
    min_samples_leaf : int or float, default 1
        The fewest rows in a leaf. A float is a share of all the rows.
    min_weight_fraction_leaf : float, default 0
        The least share of the total weight in a leaf.
    max_features : int, float, "sqrt" or "log2", optional
        How many features are drawn at each node. A float is a share. By default all are tried.
    max_leaf_nodes : int, optional
        The most leaves. The best splits are then made first.
    monotonic_cst : array `[feature]` of -1, 0 or 1, or a dict of those by feature name, optional
        The probability of the second of two classes may only fall (-1) or rise (1) with a feature.
    class_weight : dict, "balanced" or a list of dicts, optional
        A factor for the weight of each class's rows. Several targets take a dict for each.
    categorical_features : names, positions or a mask, optional
        Columns of numbers to treat as nominal. Text, category and boolean columns always are.
    nominal_split : {"multiway", "binary"}, optional
        A branch for each value, or two subsets of the values. By default a feature of up to 16
        values is multiway, unless a pool says otherwise; more values are ranked by the target.
    missing : {"branch", "fractional"}, optional
        A missing value takes one branch, or goes down all of them as in C4.5. The default is
        "branch", unless the criterion says otherwise.
    discretiser : name, spec or instance, optional
        Cuts numeric features into intervals, which are then nominal.
    pruning : name, spec or instance of a pruner, or None, default "auto"
        "auto" is the criterion's own pruner, if it has one. None never prunes.
    random_state : int or NumPy generator, optional
        Seeds the draws of `max_features`. Nothing else is random.

    Attributes
    ----------
    tree_ : Tree
        The read-only arrays of the tree.
    classes_ : array, or a list of arrays with several targets
        The sorted labels.
    n_classes_ : int or list of int
        The number of classes.
    n_outputs_ : int
        The number of targets.
    n_features_in_ : int
        The number of features.
    feature_names_in_ : array
        The features' names, if X had any.
    feature_importances_ : array `[feature]`
        Each feature's share of the fall in impurity.

    Examples
    --------
    >>> from silvics import TreeClassifier
    >>> X, y = [["sunny", 30], ["sunny", 15], ["rainy", 20]], ["beach", "walk", "walk"]
    >>> TreeClassifier("entropy").fit(X, y).predict([["sunny", 28]]).tolist()
    ['beach']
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
    """A regression tree for numeric, nominal (categorical) and missing values.

    Parameters
    ----------
    criterion : name, spec, instance or function, default "squared_error"
        How splits are scored. A function gets `sums[branch, 3]`: the weight, and the weighted sum
        and sum of squares of the standardised target.
    max_depth, min_samples_split, min_samples_leaf, min_weight_fraction_leaf
        The limits on a tree's size, as in `TreeClassifier`.
    max_features, max_leaf_nodes, categorical_features, nominal_split, missing
        As in `TreeClassifier`.
    monotonic_cst : array `[feature]` of -1, 0 or 1, or a dict of those by feature name, optional
        The prediction may only fall (-1) or rise (1) with a feature.
    pruning, random_state
        As in `TreeClassifier`.

    Attributes
    ----------
    tree_, n_outputs_, n_features_in_, feature_names_in_, feature_importances_
        As in `TreeClassifier`.

    Examples
    --------
    >>> from silvics import TreeRegressor
    >>> tree = TreeRegressor(max_depth=1).fit([[1], [2], [8], [9]], [10, 12, 30, 34])
    >>> tree.predict([[0], [7]]).tolist()
    [11.0, 32.0]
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
