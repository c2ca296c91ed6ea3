"""The grower: one tree, or many on threads, from row weights."""

import copy
import functools
import itertools
import threading
import weakref
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from silvics.arrays import Floats, Ints, as_floats
from silvics.compiler import kernel
from silvics.data.labels import as_weights
from silvics.data.table import Table, check_table
from silvics.data.validity import check_growable
from silvics.protocols import AnyCriterion, TreePruner
from silvics.registry import declared, errors_attributed_to, fault, resolve, signature_of
from silvics.threads import map_threads, thread_count
from silvics.tree.criterion.compiling import Criterion
from silvics.tree.criterion.gains import with_gains
from silvics.tree.grow.codes import Codes
from silvics.tree.grow.driver import Driver, Job
from silvics.tree.grow.finishing import recounted
from silvics.tree.grow.monotonic import clipped, directions_of, target_column_of
from silvics.tree.grow.nominal import LEVEL_BITS
from silvics.tree.grow.planning import Plan, make_plan
from silvics.tree.grow.projecting import feature_scales, projected, side_by_side, widened
from silvics.tree.grow.quantising import total_weight
from silvics.tree.grow.settings import Settings
from silvics.tree.projections import Projections
from silvics.tree.tree import Tree
from silvics.tree.validity import check_tree

MAX_ROWS = 2**30
#: Small trees are drawn, grown and finished in batches, so that threads seldom wait for the GIL.
_TREES_PER_BATCH, _BATCHES_PER_THREAD = 25, 4
#: A batch's memory, in numbers; a tree takes so many for each row, and one more for each class.
_CELLS_PER_BATCH, _CELLS_PER_ROW = 1 << 20, 8
_LARGEST_STATISTIC = 1e150  # so that a weighted sum is finite

#: The positions of the features that a tree may use, or a function that draws them; None is all.
Features: TypeAlias = "ArrayLike | Callable[[np.random.Generator], ArrayLike] | None"
#: A dense or sparse matrix `[projection, feature]`.
Matrix: TypeAlias = Any
DrawProjections: TypeAlias = Callable[[np.random.Generator, Floats], Matrix]


class Grower:
    """Grows trees on one table, with the user's criterion, limits and pruner.

    A pool generator is handed one. It ranks the table's features once, for all its trees.

    Parameters
    ----------
    table : Table
    criterion : name, spec, instance or function
    pruner : TreePruner, optional
    settings : optional
        The limits of a tree estimator, which the framework passes on. By default there are none,
        and `grow` takes them as keywords.
    n_jobs : int, optional
        The threads of `grow_many`.

    Examples
    --------
    >>> import numpy as np, silvics
    >>> schema, rows = silvics.Schema((silvics.Feature("x"),)), np.array([[1.0], [2], [4]])
    >>> table = silvics.Table(schema, rows, np.array(["no", "yes"]), np.array([0, 0, 1]))
    >>> silvics.Grower(table, "gini").grow(table.weights, max_depth=1).threshold[:1]
    array([3.])
    """

    def __init__(
        self,
        table: Table,
        criterion: AnyCriterion | str,
        pruner: TreePruner | None = None,
        settings: Settings | None = None,
        n_jobs: int | None = None,
    ) -> None:
        check_table(table)
        check_growable(table.matrix, table.schema)
        most_levels = int(table.schema.n_levels.max())
        if len(table) > MAX_ROWS or most_levels > 1 << LEVEL_BITS:
            raise ValueError(
                f"A tree takes up to {MAX_ROWS:,} rows and {1 << LEVEL_BITS:,} values of a nominal "
                f"feature; this data has {len(table):,} and {most_levels:,}"
            )
        self._table, self._pruner, self._settings = table, pruner, settings or Settings()
        self._criterion = Criterion.for_table(resolve("criterion", criterion), table)
        # Here, since a pool that met a wrong constraint later would be blamed for it.
        if len(directions_of(self._settings.monotonic_cst, table, None)):
            target_column_of(self._criterion, table)
        self._codes, self._n_jobs = Codes(table, n_jobs), n_jobs
        self._every_feature = np.arange(table.n_features)
        self._drivers = threading.local()
        self._planners: dict[str, Callable[[int], Plan]] = {}
        self._settings_with: dict[str, Settings] = {}  # which its copies share
        self._scales = functools.cache(functools.partial(feature_scales, table))
        self._schema_with = functools.cache(functools.partial(widened, table.schema))
        #: Those that the table's last columns hold, in a grower that `_projecting` has made.
        self._projections: Projections | None = None
        #: The trees grown here, which need no check.
        self.grown: weakref.WeakSet[Tree] = weakref.WeakSet()

    def with_criterion(self, criterion: AnyCriterion | str) -> "Grower":
        """A grower for another criterion, which need not rank the features again.

        Parameters
        ----------
        criterion : name, spec, instance or function
            Its `value` may be negative for classes too, for use in a pool with a link.

        Returns
        -------
        Grower
        """
        self._refuse_feature_costs("replaces the criterion")
        other = copy.copy(self)
        other._criterion = Criterion.for_table(resolve("criterion", criterion), self._table)
        if other._criterion.values is not None:
            other._criterion.values.signed = True
        other._planners = {}
        return other

    def with_statistics(self, rows: ArrayLike) -> "Grower":
        """A grower whose criterion sums other statistics, as in each round of boosting.

        It is quicker than `with_criterion`, which looks the criterion's code up again.

        Parameters
        ----------
        rows : array `[row, statistic]`
            In the shape of the criterion's own statistics, and with the same column of ones.

        Returns
        -------
        Grower
        """
        rows, old = as_floats(rows), self._criterion.statistics
        if old is None or rows.shape != old.rows.shape:
            wanted = "has none" if old is None else f"has them in the shape {old.rows.shape}"
            raise ValueError(f"the statistics have the shape {rows.shape}; the criterion {wanted}")
        ones = rows[:, old.weight_column : old.weight_column + 1]
        if not (max(rows.max(), -rows.min()) < _LARGEST_STATISTIC and (ones == 1).all()):
            raise ValueError(
                "statistics must be numbers below 1e150, and keep their column of ones"
            )
        other = copy.copy(self)
        other._criterion = copy.copy(self._criterion)
        other._criterion.statistics = old._replace(rows=rows)
        return other

    def grow(
        self,
        weights: Floats,
        seed: int | None = None,
        features: Features = None,
        *,
        projections: Matrix = None,
        **defaults: Any,
    ) -> Tree:
        """One tree.

        Parameters
        ----------
        weights : array `[row]`
            0 leaves a row out.
        seed : int, optional
            Orders the features, and so breaks ties between them. Without it the first wins.
        features : positions, or a function `features(random)` that draws them, optional
            The features and projections that the tree may use. By default it may use all.
        projections : dense or sparse matrix `[projection, feature]`, optional
            Linear combinations of numeric features. Projection k is feature `n_features + k`.
        **defaults
            Settings, such as `max_depth`, for where the user's tree has none.

        Returns
        -------
        Tree
        """
        grower = self._projecting(projections)
        planner = grower._planner(defaults, shuffle=seed is not None)
        job = grower._job(planner, weights, features, np.random.default_rng(seed or 0))
        return grower._grow([job], threading.Event())[0]

    def grow_many(
        self,
        n_trees: int,
        draw_weights: Callable[[np.random.Generator], Floats],
        seed: int,
        features: Features = None,
        *,
        projections: DrawProjections | Matrix = None,
        first: int = 0,
        **defaults: Any,
    ) -> list[Tree]:
        """Trees grown on threads. The result does not depend on the number of threads.

        Parameters
        ----------
        n_trees : int
        draw_weights : function
            `draw_weights(random)` gives one tree's row weights. The tree at a position is handed
            `np.random.default_rng((seed, position))`.
        seed : int
        features, **defaults
            As for `grow`.
        projections : matrix or function, optional
            As for `grow`; or `projections(random, weights)`, which draws one tree's matrix.
        first : int
            The position of the first tree, to add to trees that were grown before.

        Returns
        -------
        list of Tree
        """
        stop, n_jobs, positions = threading.Event(), self._n_jobs, range(first, first + n_trees)
        if not self._criterion.compiled:  # Python holds the GIL
            n_jobs = 1
        if callable(projections):

            def grow_projected(position: int) -> Tree:
                random = np.random.default_rng((seed, position))
                weights = draw_weights(random)
                own = self._projecting(projections(random, weights))
                job = own._job(own._planner(defaults, shuffle=True), weights, features, random)
                return own._grow([job], stop)[0]

            return map_threads(grow_projected, positions, n_jobs, stop)
        grower = self._projecting(projections)
        planner = grower._planner(defaults, shuffle=True)
        most = min(_TREES_PER_BATCH, n_trees // (_BATCHES_PER_THREAD * thread_count(n_jobs)))
        cells = len(self._table) * (_CELLS_PER_ROW + self._table.n_classes)
        size = max(min(_CELLS_PER_BATCH // cells, most), 1)

        def grow_batch(start: int) -> list[Tree]:
            randoms = [np.random.default_rng((seed, at)) for at in positions[start : start + size]]
            jobs = [grower._job(planner, draw_weights(each), features, each) for each in randoms]
            return grower._grow(jobs, stop)

        batches = map_threads(grow_batch, range(0, n_trees, size), n_jobs, stop)
        return [tree for batch in batches for tree in batch]

    def recount(self, tree: Tree, weights: Floats) -> Tree:
        """A copy of a tree with the same splits, and the criterion's values for other weights.

        Parameters
        ----------
        tree : Tree
        weights : array `[row]`
            For an honest tree, those of the rows that it was not grown on.

        Returns
        -------
        Tree
            A node that no row reaches predicts what its parent does.
        """
        table = self._table.with_weights(self._checked(weights))
        if tree not in self.grown:
            check_tree(tree, table.schema, table.n_classes, signed=True)
        tree = tree.recounted(table)
        if self._criterion.statistics is not None or self._criterion.values is not None:
            tree = recounted(tree, self._criterion, table)
        directions = directions_of(self._settings.monotonic_cst, table, tree.projections)
        return clipped(tree, directions, table) if len(directions) else tree

    def _projecting(self, matrix: Matrix) -> "Grower":
        """A grower whose table has a further column for each row of the matrix."""
        if matrix is None:
            return self
        projections = Projections.of_matrix(matrix, self._table.schema, self._scales())
        if not projections.n_projections:
            return self
        self._refuse_feature_costs("splits on projections")
        other, further = copy.copy(self), projected(self._table, projections)
        schema = self._schema_with(projections.n_projections)
        other._table, other._projections = side_by_side(self._table, further, schema), projections
        other._codes = self._codes.joined(further, other._table.matrix)
        other._every_feature, other._planners = np.arange(other._table.n_features), {}
        return other

    def _refuse_feature_costs(self, what: str) -> None:
        if declared(self._criterion.component, "feature_costs"):
            raise ValueError(
                f"a pool that {what} would ignore the criterion's feature costs. Use a pool such "
                "as random_forest"
            )

    def _planner(self, defaults: dict[str, Any], shuffle: bool) -> Callable[[int], Plan]:
        """A function from the number of features that a tree may use to its plan."""
        key = f"{defaults} {shuffle}"
        if planner := self._planners.get(key):
            return planner
        if (settings := self._settings_with.get(key)) is None:
            settings = self._settings_with[key] = self._settings.with_defaults(defaults)
        facts = (settings, self._criterion, self._table, self._codes, self._projections, shuffle)
        planner = functools.cache(functools.partial(make_plan, *facts))
        if settings.monotonic_cst is None:  # or else the plan depends on the statistics
            self._planners[key] = planner
        return planner

    def _job(
        self,
        planner: Callable[[int], Plan],
        weights: Floats,
        features: Features,
        random: np.random.Generator,
    ) -> Job:
        order, n_excluded = self._excluded_first(
            features(random) if callable(features) else features
        )
        plan, seed = planner(len(order) - n_excluded), int(random.integers(1 << 62))
        return Job(plan, self._checked(weights), order, seed)

    def _grow(self, jobs: list[Job], stop: threading.Event) -> list[Tree]:
        trees = self._unpruned(jobs, stop)
        if self._pruner is not None:
            trees = [self._prune(self._pruner, tree, job, stop) for tree, job in zip(trees, jobs)]
        if len(directions := jobs[0].plan.parameters.directions):
            trees = [clipped(tree, directions, self._table) for tree in trees]
        if self._projections is not None:
            trees = [tree.with_projections(self._projections) for tree in trees]
        trees = [with_gains(tree, self._criterion) for tree in trees]
        self.grown.update(trees)
        return trees

    def _unpruned(self, jobs: list[Job], stop: threading.Event) -> list[Tree]:
        driver, criterion, trees = self._driver(), self._criterion, []
        for _, alike in itertools.groupby(jobs, key=lambda job: id(job.plan)):
            trees += driver.grow(list(alike), criterion, self._table, stop)
        return trees

    def _checked(self, weights: Floats) -> Floats:
        weights = as_floats(weights, "weights").copy()
        total, n_rows = _total(weights) if weights.shape == (len(self._table),) else (np.nan, 0)
        if not 0 < n_rows <= total < 1e100:  # they are wrong, or need scaling
            return as_weights(weights, len(self._table), "weights")
        return weights

    def _excluded_first(self, features: ArrayLike | None) -> tuple[Ints, int]:
        everything = self._every_feature
        if features is None:
            return everything, 0
        given, allowed = np.asarray(features), np.zeros(len(everything), bool)
        are_whole = given.dtype.kind in "iu" and given.size > 0
        if not (are_whole and 0 <= given.min() <= given.max() < len(everything)):
            raise ValueError(
                f"features must be positions from 0 to {len(everything) - 1}, not {features!r}"
            )
        allowed[given] = True
        return np.argsort(allowed, kind="stable"), int(len(allowed) - allowed.sum())

    def _driver(self) -> Driver:
        """This thread's, for sums of this criterion's shape."""
        table, statistics, drivers = self._table, self._criterion.statistics, vars(self._drivers)
        n_columns = table.n_classes if statistics is None else statistics.n_columns
        key = f"{n_columns} {statistics is None} {self._projections is None}"
        if key not in drivers or len(drivers[key].codes.columns) != table.n_features:
            y = table.y if statistics is None else np.zeros(len(table), np.uint32)
            drivers[key] = Driver(y, self._codes, n_columns, statistics is not None)
        driver: Driver = drivers[key]
        driver.codes = self._codes  # each tree's projections have other codes, in the same shape
        return driver

    def _prune(self, pruner: TreePruner, tree: Tree, job: Job, stop: threading.Event) -> Tree:
        def grow(weights: Floats) -> Tree:
            return self._unpruned([job._replace(weights=self._checked(weights))], stop)[0]

        table = self._table.with_weights(job.weights)
        wanted = {"grow": grow} if "grow" in signature_of(pruner.prune).parameters else {}
        with errors_attributed_to("pruner", pruner):
            pruned = pruner.prune(tree, table, **wanted)
        try:
            signed = self._criterion.values is not None and self._criterion.values.signed
            check_tree(pruned, table.schema, table.n_classes, signed)
        except ValueError as error:
            raise fault("pruner", pruner, f"returned an unsound tree: {error}") from None
        return recounted(pruned, self._criterion, table) if pruned.n_rows is None else pruned


@kernel(allocates=False)
def _total(weights: Floats) -> tuple[float, int]:
    """The sum of the weights, or NaN if one is negative, and how many are positive."""
    n_positive = n_sound = 0
    for row in range(len(weights)):
        n_positive += weights[row] > 0
        n_sound += weights[row] >= 0
    return total_weight(weights) if n_sound == len(weights) else np.nan, n_positive
