"""How a forest with scikit-learn's parameters is fitted."""

import math
import sys
import time
import warnings
from collections.abc import Callable
from typing import Any, ClassVar, Self

import attrs
import numpy as np
from sklearn.metrics import accuracy_score, r2_score

from silvics.arrays import Array, Floats
from silvics.data.encoding import as_source
from silvics.data.labels import in_declared_order
from silvics.data.table import Table
from silvics.ensemble.evidence import Evidence
from silvics.ensemble.fitting import PoolSettings, grow_pool
from silvics.ensemble.model import Model
from silvics.ensemble.pool import Pool
from silvics.errors import ComponentError
from silvics.estimators.base import draw_seed
from silvics.estimators.forests.bags import Bag, TrainingRows, checksums, common_rows
from silvics.estimators.forests.inputs import (
    check_categories_are_known,
    count_draws,
    row_weights,
    with_more_numbers,
)
from silvics.estimators.forests.interface import ForestInterface
from silvics.estimators.forests.out_of_bag import out_of_bag_outputs
from silvics.estimators.forests.parameters import TREE_LIMITS, check_forest_parameters, is_word
from silvics.estimators.inputs import Inputs
from silvics.estimators.tree import TreeEstimator
from silvics.protocols import PoolGenerator
from silvics.registry import defaults, describe, resolve, with_options

_SKLEARN_CRITERIA = (defaults.CRITERION, defaults.REGRESSION_CRITERION, *defaults.OWN_IMPURITY)


class Forest(ForestInterface):
    """A random forest or extra trees: every tree of one pool, with equal weights."""

    _components: ClassVar[dict[str, str]] = {"criterion": "criterion"}
    #: The name of the pool generator.
    _pool: ClassVar[str] = defaults.POOL
    class_weight: Any = None
    criterion: Any

    def _store(self, arguments: dict[str, Any]) -> None:
        """Keep the arguments of `__init__` as they are, which scikit-learn's `clone` counts on."""
        for name, value in arguments.items():
            if value is not self:
                setattr(self, name, value)

    def _criterion(self) -> Any:
        given = self.criterion
        return defaults.SKLEARN_CRITERIA.get(given, given) if isinstance(given, str) else given

    def _set_options(self, owner: str, options: dict[str, Any]) -> None:
        if owner == "criterion":
            self.criterion = self._criterion()
        super()._set_options(owner, options)

    def _template(self) -> TreeEstimator:
        criterion, nominal = self._criterion(), self.categorical_features
        tree = self._tree_type(criterion).set_params(
            **{name: getattr(self, name) for name in TREE_LIMITS},
            # A column of the category dtype is nominal in any case.
            categorical_features=None if is_word(nominal, "from_dtype") else nominal,
        )
        if self.class_weight is not None and not is_word(self.class_weight, "balanced_subsample"):
            tree.set_params(class_weight=self.class_weight)
        if self.ccp_alpha or self.min_impurity_decrease:
            options = {"alpha": self.ccp_alpha, "min_decrease": self.min_impurity_decrease}
            name = describe("criterion", resolve("criterion", criterion))
            options |= {"impurity": name} if name in defaults.OWN_IMPURITY else {}
            tree.pruning = with_options("pruner", defaults.IMPURITY_PRUNER, options)
        return tree

    def _source(self, **changes: Any) -> PoolGenerator:
        options = {
            "n_trees": self.n_estimators,
            "max_features": None,  # the tree has its own
            "bootstrap": bool(self.bootstrap),
            "max_samples": self.max_samples,
            "balanced": is_word(self.class_weight, "balanced_subsample"),
        }
        generator: PoolGenerator = with_options("pool", self._pool, options | changes)
        return generator

    def _check_parameters(self) -> None:
        check_forest_parameters(vars(self))
        self._template()._check_parameters()

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, extra: Any = None) -> Self:
        """Grow the forest. With `warm_start`, add trees until there are `n_estimators`.

        Parameters
        ----------
        X : array, data frame or sparse matrix of shape (n_samples, n_features)
            It may hold text, categories, dates and missing values.
        y : array of shape (n_samples,) or (n_samples, n_outputs)
            The targets.
        sample_weight : array of shape (n_samples,), optional
            With `bootstrap`, a row is drawn in proportion to its weight.
        extra : data frame, optional
            Further columns for the criterion to see, on which no tree splits.

        Returns
        -------
        self
            The fitted forest.
        """
        start, inputs = time.perf_counter(), Inputs(X, y, sample_weight, extra=extra)
        self._check_parameters()
        old = self.model_ if self.warm_start and hasattr(self, "model_") else None
        if old is None or self._may_add_to(old):
            table = self._table(inputs, old)
            self._grow(inputs, table, old)
        elif self.oob_score and not hasattr(self, "oob_score_"):
            table = self._table(inputs, old)
            rows, _ = common_rows(self._bags, "oob_score")
            rows.check_same(Inputs(X, y).table_for(old), "oob_score")
        else:
            return self
        if self.oob_score:
            self._set_oob_score_and_attributes(X, table)
        if self.verbose:
            n_nodes, seconds = sum(t.n_nodes for t in self.trees_), time.perf_counter() - start
            size = f"{len(self)} trees of {n_nodes:,} nodes in all, in {seconds:.2f} s"
            print(f"[{type(self).__name__}] Grew {size}", file=sys.stderr)
        return self

    def _may_add_to(self, old: Model) -> bool:
        if self.n_estimators < len(self):
            raise ValueError(
                f"warm_start only adds trees, and n_estimators={self.n_estimators} is fewer than "
                f"the {len(self)} that are fitted. silvics.shrink makes a forest smaller"
            )
        if old.dynamic is not None or old.pool.link is not None or np.ptp(old.pool.weights) > 0:
            raise ValueError(
                "warm_start cannot add to this forest, since its trees no longer vote equally. "
                "Set warm_start=False"
            )
        if self.n_estimators == len(self):  # in scikit-learn's words, by which programs filter it
            warnings.warn(
                "Warm-start fitting without increasing n_estimators does not fit new trees.",
                stacklevel=3,
            )
        return bool(self.n_estimators > len(self))

    def _table(self, inputs: Inputs, old: Model | None) -> Table:
        # Training rows need cross-fitted ranks, which are learned anew and must come out the same.
        if old is not None and not old.schema.ranked:
            classes = in_declared_order(old.classes, inputs.y) if len(old.classes) else old.classes
            table = inputs.table_for(attrs.evolve(old, classes=classes))
            check_categories_are_known(table)
        else:
            source, tree = as_source(inputs.X), self._template()
            table = tree._table(inputs._replace(X=source))
            has_constraints = self.monotonic_cst is not None
            table = with_more_numbers(table, source, tree.categorical_features, has_constraints)
        if self.oob_score and not self._regression and max(table.schema.target_widths or [0]) > 2:
            raise ValueError(
                "The type of target cannot be used to compute OOB estimates: each of several "
                "targets must have two classes. Set oob_score=False, or fit a forest for each"
            )
        return table

    def _grow(self, inputs: Inputs, table: Table, old: Model | None) -> None:
        """Grow the trees that `old` lacks, and adopt them all."""
        given, n_rows = inputs.sample_weight, len(table)
        if given is not None:
            n_rows = as_source(inputs.X).shape[0]
            given = np.broadcast_to(np.asarray(given, float), n_rows).copy()
        tree = self._template()._settings()
        weights = row_weights(table, given, tree.class_weight)
        total_weight = n_rows if weights is None else weights.sum()
        n_draws = count_draws(self.max_samples, total_weight, n_rows)
        # Each tree's seed follows from its position, so a warm start grows what one fit would.
        positions = np.arange(0) if old is None else self.selected_
        first, n_trees = int(positions.max(initial=-1)) + 1, self.n_estimators - len(positions)
        source = self._source(n_trees=n_trees, first_tree=first, max_samples=n_draws)
        settings = PoolSettings(tree, source, 0.0, draw_seed(self.random_state))

        grown = self._grown(settings, table)
        rows = TrainingRows(settings, n_rows, checksums(grown.table), given, weights)
        bags: list[Bag | None] = [Bag(rows, grown.pool.times_drawn, at) for at in range(n_trees)]
        pool, schema, classes = Pool(grown.whole.trees), grown.table.schema, grown.table.classes
        model = Model(schema, classes, pool, notation=inputs.notation)
        if old is not None:
            model, bags = _joined(old, model), [*self._bags, *bags]
        if self.oob_score:
            common_rows(bags, "oob_score")  # refused before anything has changed
        self._adopt_grown(model, bags, grown.table)
        self.selected_ = np.append(positions, first + np.arange(n_trees))
        self.keep_scores_ = dict[int, float]()
        # Other libraries read these two from scikit-learn's forests, to rebuild the samples.
        self._sample_weight = weights
        self._n_samples_bootstrap = (n_draws or n_rows) if self.bootstrap else None

    def _grown(self, settings: PoolSettings, table: Table) -> Evidence:
        try:
            return grow_pool(settings, table, None, self.n_jobs).training
        except ComponentError as error:
            # With scikit-learn's criteria no plugin is at fault, and its users catch ValueError.
            is_theirs = is_word(self._criterion(), *_SKLEARN_CRITERIA)
            if is_theirs and isinstance(error.__cause__, ValueError):
                raise error.__cause__ from None
            raise

    def _adopt_grown(self, model: Model, bags: list[Bag | None], table: Table) -> None:
        """`table` holds the training rows as the newest trees saw them."""
        self._adopt(model)
        self._bags = tuple(bags)

    def _set_oob_score_and_attributes(self, X: Any, table: Table) -> None:
        model, (rows, bags) = self.model_, common_rows(self._bags, "oob_score")
        outputs = out_of_bag_outputs(model, bags, X, table, self.n_jobs)
        truth, predicted = _truth_and_predictions(model, table, outputs[rows.in_table])
        score: Callable[[Array, Array], float] = r2_score if self._regression else accuracy_score
        score = self.oob_score if callable(self.oob_score) else score
        self.oob_score_ = score(truth, predicted) if len(truth) else math.nan
        has_one_target = model.schema.n_targets == 1
        if self._regression:
            self.oob_prediction_ = outputs[:, 0] if has_one_target else outputs
        elif has_one_target:
            self.oob_decision_function_ = outputs
        else:
            self.oob_decision_function_ = _stacked(model.schema.by_target(outputs))


def _joined(old: Model, new: Model) -> Model:
    if new.schema != old.schema or not np.array_equal(new.classes, old.classes):
        ranked = f", and {old.schema.ranked} are ranked by the target" if old.schema.ranked else ""
        raise ValueError(
            f"warm_start needs the features and classes of the first fit{ranked}. Give the same "
            "rows, weights and criterion, or set warm_start=False"
        )
    return attrs.evolve(old, pool=Pool([*old.trees, *new.trees]))


def _truth_and_predictions(model: Model, table: Table, outputs: Floats) -> list[Array]:
    """For the rows that have outputs. Classes are positions in `classes_`, as in scikit-learn."""
    truth, predicted, known = table.targets, outputs, ~np.isnan(outputs[:, 0])
    if not model.is_regression:
        predicted = np.column_stack([p.argmax(axis=1) for p in model.schema.by_target(outputs)])
        own = model.schema.by_target(table.classes)  # in their declared order, if they have one
        truth = np.concatenate([np.argsort(np.argsort(each)) for each in own])[truth]
    columns = 0 if model.schema.n_targets == 1 else slice(None)
    return [truth[known, columns], predicted[known, columns]]


def _stacked(parts: list[Floats]) -> Floats:
    """`[row, class, target]`. A target with a single class has zeros for the second."""
    width = max(part.shape[1] for part in parts)
    return np.stack([np.pad(part, [(0, 0), (0, width - part.shape[1])]) for part in parts], axis=2)
