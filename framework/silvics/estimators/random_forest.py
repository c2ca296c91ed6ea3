"""`RandomForestClassifier` and `RandomForestRegressor`, with scikit-learn's signatures."""

import math
import numbers
import sys
import time
import warnings
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, ClassVar, Self

import attrs
import numpy as np
import scipy.sparse
from sklearn.metrics import accuracy_score, r2_score

from silvics.arrays import Array, Floats, Ints
from silvics.data.table import Table
from silvics.ensemble.evidence import Evidence
from silvics.ensemble.fitting import PoolSettings, grow_pool, select_and_combine
from silvics.ensemble.model import Model
from silvics.ensemble.out_of_bag import Samples, out_of_bag, out_of_fold
from silvics.estimators.base import draw_seed
from silvics.estimators.ensemble import (
    EnsembleClassifier,
    EnsembleEstimator,
    EnsembleRegressor,
)
from silvics.estimators.inputs import Inputs
from silvics.estimators.tree import TreeEstimator
from silvics.registry import defaults, describe, resolve, with_options

#: The parameters that go to each tree as they are.
TREE_LIMITS = (
    "max_depth", "min_samples_split", "min_samples_leaf", "min_weight_fraction_leaf",
    "max_features", "max_leaf_nodes",
)  # fmt: skip
#: What is known of one fit's very trees, and so does not hold for any that take their place.
_OF_THE_TREES = ("_members", "_samples", "oob_score_", "oob_decision_function_", "oob_prediction_")


def _is_flag(value: Any) -> bool:
    return isinstance(value, bool | np.bool_)


def _is_amount(value: Any) -> bool:
    return isinstance(value, numbers.Real) and 0 <= float(value) < math.inf


class RandomForest(EnsembleEstimator):
    """An ensemble that keeps every tree, and whose `tree` and `pool` follow from its parameters."""

    _components: ClassVar[dict[str, str]] = {"criterion": "criterion"}
    shortlist = selector = combiner = None
    keep = validation = "auto"
    class_weight: Any = None
    criterion: Any
    n_estimators: int
    _samples: Samples

    def _store(self, arguments: dict[str, Any]) -> None:
        """Keep the arguments of `__init__` as they are, which scikit-learn's `clone` counts on."""
        for name, value in arguments.items():
            if value is not self:
                setattr(self, name, value)

    @property
    def tree(self) -> TreeEstimator:
        criterion, nominal = self._criterion(), self.categorical_features
        tree = self._tree_type(criterion).set_params(
            **{name: getattr(self, name) for name in TREE_LIMITS},
            # A column of the category dtype is nominal in any case.
            categorical_features=None if _is_word(nominal, "from_dtype") else nominal,
        )
        if self.class_weight is not None and not self._balances_samples:
            tree.set_params(class_weight=self.class_weight)
        if self.ccp_alpha or self.min_impurity_decrease:
            options = {"alpha": self.ccp_alpha, "min_decrease": self.min_impurity_decrease}
            name = describe("criterion", resolve("criterion", criterion))
            options |= {"impurity": name} if name in defaults.OWN_IMPURITY else {}
            tree.pruning = with_options("pruner", defaults.IMPURITY_PRUNER, options)
        return tree

    @property
    def pool(self) -> Any:
        options = {
            "n_trees": self.n_estimators,
            "max_features": None,  # the tree has its own
            "bootstrap": bool(self.bootstrap),
            "max_samples": self.max_samples,
            "balanced": self._balances_samples,
        }
        return with_options("pool", defaults.POOL, options)

    @property
    def _balances_samples(self) -> bool:
        return _is_word(self.class_weight, "balanced_subsample")

    def _criterion(self) -> Any:
        given = self.criterion
        return defaults.SKLEARN_CRITERIA.get(given, given) if isinstance(given, str) else given

    def _set_options(self, owner: str, options: dict[str, Any]) -> None:
        if owner != "criterion":
            raise ValueError(
                f"{type(self).__name__} has no parameter {owner}__{next(iter(options))}"
            )
        self.criterion = with_options("criterion", self._criterion(), options)

    def _check_settings(self) -> None:
        n_trees, weights = self.n_estimators, self.class_weight
        checks = {
            "n_estimators": (
                isinstance(n_trees, numbers.Integral) and int(n_trees) > 0,
                "1 or more",
            ),
            "bootstrap": (_is_flag(self.bootstrap), "True or False"),
            "oob_score": (
                _is_flag(self.oob_score) or callable(self.oob_score),
                "True, False or a function of y_true and y_pred",
            ),
            "class_weight": (
                isinstance(weights, Mapping | None)
                or _is_word(weights, "balanced", "balanced_subsample"),
                "None, 'balanced', 'balanced_subsample' or a dict",
            ),
            "ccp_alpha": (_is_amount(self.ccp_alpha), "a number from 0 up"),
            "min_impurity_decrease": (_is_amount(self.min_impurity_decrease), "a number from 0 up"),
            "verbose": (_is_flag(self.verbose) or _is_amount(self.verbose), "0 or more"),
            "warm_start": (
                _is_flag(self.warm_start) and not self.warm_start,
                "False, as Silvics adds no trees to a fitted forest (fit it anew with more)",
            ),
            "monotonic_cst": (
                self.monotonic_cst is None or not np.any(self.monotonic_cst),
                "None, as Silvics has no monotonic constraints (scikit-learn's forest does)",
            ),
        }
        for name, (holds, wanted) in checks.items():
            if not holds:
                raise ValueError(f"{name} must be {wanted}, not {getattr(self, name)!r}")
        if self.oob_score and not self.bootstrap:
            raise ValueError("oob_score needs bootstrap=True; without, no row is out of bag")

    def fit(  # type: ignore[override]
        self, X: Any, y: Any, sample_weight: Any = None, *, extra: Any = None
    ) -> Self:
        """Grow the forest. `extra` is a frame of further columns for the criterion to see."""
        start, inputs = time.perf_counter(), Inputs(X, y, sample_weight, extra=extra)
        pool, selection = self._settings(has_validation=False, seed=draw_seed(self.random_state))
        table = self.tree._table(inputs)
        grown = grow_pool(pool, table, None, self.n_jobs)
        self._adopt(select_and_combine(selection, grown, inputs.notation).model)
        self.selected_, self.keep_scores_ = np.arange(self.n_estimators), dict[int, float]()
        self._samples = Samples.of(grown.training, sample_weight, self.class_weight)
        if self.oob_score:
            self._set_oob(self._out_of_bag(pool, table, grown.training), grown.training.table, X)
        if self.verbose:
            n_nodes, seconds = sum(t.n_nodes for t in self.trees_), time.perf_counter() - start
            size = f"{len(self.trees_)} trees of {n_nodes:,} nodes in all, in {seconds:.2f} s"
            print(f"[{type(self).__name__}] Grew {size}", file=sys.stderr)
        return self

    def _out_of_bag(self, pool: PoolSettings, table: Table, training: Evidence) -> Floats:
        outputs = out_of_bag(training, self._samples)
        # A heavy row, as of a rare class that is balanced, is in every sample of any forest.
        is_weighted = pool.tree.class_weight is not None or np.ptp(table.weights) > 0
        unjudged = np.isnan(outputs[:, 0]) & is_weighted | bool(training.table.schema.ranked)
        if unjudged.any() and len(table) > 1:
            # A row is out of the bag of 1/e of the trees.
            fewer = {"n_trees": math.ceil(self.n_estimators / math.e)}
            pool = attrs.evolve(pool, source=with_options("pool", pool.source, fewer))
            outputs[unjudged] = out_of_fold(pool, table, self.n_jobs)[unjudged]
        return outputs

    def _set_oob(self, outputs: Floats, table: Table, X: Any) -> None:
        """Set the `oob_` attributes from the outputs for the table's rows."""
        known = ~np.isnan(outputs[:, 0])
        if not known.all():
            warnings.warn(
                f"Some inputs do not have OOB scores: {np.count_nonzero(~known)} of {len(known)} "
                "rows are in every tree's sample. They get NaN, and oob_score_ leaves them out. "
                "Grow more trees, or lower max_samples",
                stacklevel=3,
            )
        truth: Array
        if self._regression:
            score, truth, predicted = r2_score, table.target, outputs[:, 0]
        else:
            score, truth, predicted = accuracy_score, table.y, outputs.argmax(axis=1)
        score = self.oob_score if callable(self.oob_score) else score
        self.oob_score_ = score(truth[known], predicted[known]) if known.any() else math.nan
        if (rows := self._samples.of_input) is not None:  # the others weigh 0, and no tree saw them
            weighed, outputs = outputs, self._outputs(X)
            outputs[rows] = weighed
        if self._regression:
            self.oob_prediction_ = outputs[:, 0]
        else:
            self.oob_decision_function_ = outputs

    def _adopt(self, model: Model) -> Self:
        for name in _OF_THE_TREES:
            self.__dict__.pop(name, None)
        if self.n_estimators != len(model.trees):  # after `shrink`
            self.n_estimators = len(model.trees)
        self.n_outputs_ = 1
        return super()._adopt(model)

    @property
    def estimators_(self) -> tuple[TreeEstimator, ...]:
        """Each tree as a fitted estimator. The mean of their predictions is the forest's.

        It cannot be set or changed, as the forest would not follow; `shrink` keeps some trees.
        """
        return self._members

    @cached_property
    def _members(self) -> tuple[TreeEstimator, ...]:
        model, parameters = self._fitted, self.tree.get_params(deep=False)
        alone = map(model.one_tree, range(len(model.trees)))
        return tuple(self._tree_type(**parameters)._adopt(each) for each in alone)

    @property
    def estimators_samples_(self) -> list[Ints]:
        """The rows that each tree drew, ascending and with repeats."""
        if not hasattr(self, "_samples"):
            raise AttributeError("estimators_samples_ is set by fit, and lost in shrink and save")
        return [self._samples.input_rows(position) for position in range(len(self.trees_))]

    def decision_path(self, X: Any) -> tuple[Any, Ints]:
        """The sparse matrix `[row, node]` of the nodes passed, and each tree's first column."""
        starts = np.cumsum([0, *(tree.n_nodes for tree in self.trees_)])
        parents = np.concatenate([tree.parents + at for tree, at in zip(self.trees_, starts)])
        parents[starts[:-1]] = -1
        ends = self.apply(X) + starts[:-1]
        rows, nodes, passed = np.repeat(np.arange(len(ends)), ends.shape[1]), ends.ravel(), []
        while len(nodes):
            passed.append((rows, nodes))
            goes_on = parents[nodes] >= 0
            rows, nodes = rows[goes_on], parents[nodes[goes_on]]
        rows, nodes = map(np.concatenate, zip(*passed))
        cells = np.ones(len(rows), np.intp), (rows, nodes)
        return scipy.sparse.csr_matrix(cells, shape=(len(ends), starts[-1])), starts


def _is_word(value: Any, *words: str) -> bool:
    return isinstance(value, str) and value in words


class RandomForestClassifier(RandomForest, EnsembleClassifier):
    """scikit-learn's random forest, grown by Silvics. X may hold text, categories and dates too.

    Parameters
    ----------
    criterion : "gini", "entropy", "log_loss", or any name, spec, instance or function
    warm_start, monotonic_cst
        Not supported, and an error if set.
    All others
        As in scikit-learn.

    Attributes
    ----------
    estimators_ : tuple of TreeClassifier
    oob_score_, oob_decision_function_
        As in scikit-learn, but a row that every tree drew has NaN, and is not scored. Ten-fold
        cross-validation stands in for such a row if the rows are weighted, and for every row if
        a feature of many values is ranked by y.
    classes_, n_classes_, n_features_in_, feature_names_in_, n_outputs_, estimators_samples_
        As in scikit-learn.
    feature_importances_
        By Gini impurity, whatever the criterion.
    """

    scoring = "accuracy"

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
        class_weight: Mapping[Any, float] | str | None = None,
        ccp_alpha: float = 0.0,
        max_samples: int | float | None = None,
        monotonic_cst: Any = None,
        categorical_features: Any = None,
    ) -> None:
        self._store(locals())


class RandomForestRegressor(RandomForest, EnsembleRegressor):
    """scikit-learn's random forest for regression, grown by Silvics.

    It is as `RandomForestClassifier`, less `class_weight`, and with `oob_prediction_`. Its criteria
    are "squared_error", "poisson", or any other for regression.
    """

    scoring = "r2"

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
        monotonic_cst: Any = None,
        categorical_features: Any = None,
    ) -> None:
        self._store(locals())
