"""The grower: one tree, or many on threads, from row weights."""

import copy
import functools
import inspect
import threading
import weakref
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from silvics.arrays import Floats, Ints
from silvics.compiler import kernel
from silvics.data.labels import as_weights
from silvics.data.table import Table
from silvics.protocols import AnyCriterion, TreePruner
from silvics.registry import blaming, fault, resolve
from silvics.threads import map_threads, thread_count
from silvics.tree.criterion.compiling import Criterion
from silvics.tree.grow.codes import Codes
from silvics.tree.grow.driver import Driver, Job
from silvics.tree.grow.finishing import finish, recounted
from silvics.tree.grow.nominal import LEVEL_BITS
from silvics.tree.grow.planning import Plan, make_plan
from silvics.tree.grow.quantising import total_weight
from silvics.tree.grow.settings import Settings
from silvics.tree.tree import Tree
from silvics.tree.validity import check_tree

MAX_ROWS = 2**30
#: Small trees go through each stage in batches. The kernel pushes Python's code out of the
#: processor's caches, so that between two trees it runs at a third of its speed.
_TREES_PER_BATCH, _BATCHES_PER_THREAD = 25, 4
#: A batch's memory, in numbers; a tree takes so many for each row, and one more for each class.
_CELLS_PER_BATCH, _CELLS_PER_ROW = 1 << 20, 8

#: The positions of the features that a tree may use, or a function that draws them; None is all.
Features: TypeAlias = "ArrayLike | Callable[[np.random.Generator], ArrayLike] | None"


class Grower:
    """Grows trees on one table, with the user's criterion, limits and pruner."""

    def __init__(
        self,
        table: Table,
        criterion: AnyCriterion | str,
        pruner: TreePruner | None = None,
        settings: Settings | None = None,
        n_jobs: int | None = None,
    ) -> None:
        most_levels = max(len(feature.levels) for feature in table.schema.features)
        if len(table) > MAX_ROWS or most_levels > 1 << LEVEL_BITS:
            raise ValueError(
                f"A tree takes up to {MAX_ROWS:,} rows and {1 << LEVEL_BITS:,} values of a nominal "
                f"feature; this data has {len(table):,} and {most_levels:,}"
            )
        self._table, self._pruner, self._settings = table, pruner, settings or Settings()
        self._criterion = Criterion.for_table(resolve("criterion", criterion), table)
        self._codes, self._n_jobs = Codes(table, n_jobs), n_jobs
        self._every_feature = np.arange(table.n_features)
        self._drivers = threading.local()
        #: The trees grown here, which need no check.
        self.grown: weakref.WeakSet[Tree] = weakref.WeakSet()

    def with_criterion(self, criterion: AnyCriterion | str) -> "Grower":
        """A grower for another criterion, which need not rank the features again."""
        other = copy.copy(self)
        other._criterion = Criterion.for_table(resolve("criterion", criterion), self._table)
        return other

    def grow(
        self, weights: Floats, seed: int | None = None, features: Features = None, **defaults: Any
    ) -> Tree:
        """One tree from a weight for each row; 0 leaves a row out.

        `seed` orders the features, and so breaks ties between them; without one the first wins.
        `defaults` are settings, such as `max_features`, for where the user's tree has none.
        """
        planner = self._planner(defaults, shuffle=seed is not None)
        job = self._job(planner, weights, features, np.random.default_rng(seed or 0))
        return self._grow([job], threading.Event())[0]

    def grow_many(
        self,
        n_trees: int,
        draw_weights: Callable[[np.random.Generator], Floats],
        seed: int,
        features: Features = None,
        **defaults: Any,
    ) -> list[Tree]:
        """Trees grown on threads. Each has a generator of its own, whatever their number."""
        planner, stop = self._planner(defaults, shuffle=True), threading.Event()
        n_jobs = self._n_jobs if self._criterion.compiled else None  # Python holds the GIL
        most = min(_TREES_PER_BATCH, n_trees // (_BATCHES_PER_THREAD * thread_count(n_jobs)))
        cells = len(self._table) * (_CELLS_PER_ROW + self._table.n_classes)
        size = max(min(_CELLS_PER_BATCH // cells, most), 1)

        def grow_batch(first: int) -> list[Tree]:
            positions = range(first, min(first + size, n_trees))
            randoms = [np.random.default_rng((seed, position)) for position in positions]
            jobs = [self._job(planner, draw_weights(each), features, each) for each in randoms]
            return self._grow(jobs, stop)

        batches = map_threads(grow_batch, range(0, n_trees, size), n_jobs, stop)
        return [tree for batch in batches for tree in batch]

    def _planner(self, defaults: dict[str, Any], shuffle: bool) -> Callable[[int], Plan]:
        """The plan for a tree that may use so many features."""
        settings = self._settings.with_defaults(defaults) if defaults else self._settings
        facts = (settings, self._criterion, self._table, self._codes, shuffle)
        return functools.cache(functools.partial(make_plan, *facts))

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
        return Job(plan, self._checked(weights), order, n_excluded, seed)

    def _grow(self, jobs: list[Job], stop: threading.Event) -> list[Tree]:
        trees = self._unpruned(jobs, stop)
        if self._pruner is not None:
            trees = [self._prune(self._pruner, tree, job, stop) for tree, job in zip(trees, jobs)]
        self.grown.update(trees)
        return trees

    def _unpruned(self, jobs: list[Job], stop: threading.Event) -> list[Tree]:
        driver, criterion = self._driver(), self._criterion
        grown = [driver.grow(job, criterion, stop) for job in jobs]
        return [
            finish(each, job.plan, criterion, self._table, job.weights)
            for each, job in zip(grown, jobs)
        ]

    def _checked(self, weights: Floats) -> Floats:
        weights = np.array(weights, float, order="C")
        total, n_rows = _total(weights) if weights.shape == (len(self._table),) else (np.nan, 0)
        if not 0 < n_rows <= total < 1e100:  # they are wrong, or need scaling
            return as_weights(weights, len(self._table), "weights")
        return weights

    def _excluded_first(self, features: ArrayLike | None) -> tuple[Ints, int]:
        everything = self._every_feature
        if features is None:
            return everything, 0
        allowed = np.isin(everything, features)
        if np.asarray(features).dtype.kind not in "iu" or not 0 < allowed.sum() == len(
            np.unique(features)
        ):
            raise ValueError(
                f"features must be positions from 0 to {len(everything) - 1}, not {features!r}"
            )
        return np.argsort(allowed, kind="stable"), int(len(allowed) - allowed.sum())

    def _driver(self) -> Driver:
        """This thread's, for sums of this criterion's shape."""
        table, statistics, drivers = self._table, self._criterion.statistics, vars(self._drivers)
        n_columns = table.n_classes if statistics is None else statistics.n_columns
        key = f"{n_columns} {statistics is None}"
        if key not in drivers:
            y = table.y if statistics is None else np.zeros(len(table), np.uint32)
            drivers[key] = Driver(y, self._codes, n_columns, statistics is not None)
        driver: Driver = drivers[key]
        return driver

    def _prune(self, pruner: TreePruner, tree: Tree, job: Job, stop: threading.Event) -> Tree:
        def grow(weights: Floats) -> Tree:
            return self._unpruned([job._replace(weights=self._checked(weights))], stop)[0]

        table = self._table.with_weights(job.weights)
        wanted = {"grow": grow} if "grow" in inspect.signature(pruner.prune).parameters else {}
        with blaming("pruner", pruner):
            pruned = pruner.prune(tree, table, **wanted)
        try:
            check_tree(pruned, table.schema, table.n_classes)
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
