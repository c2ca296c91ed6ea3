"""How much to keep: the fewest trees within a loss, or the most that fits a budget."""

import bisect
import math
import numbers
import warnings
from collections.abc import Callable, Sequence

import attrs
import numpy as np

from silvics.arrays import Floats
from silvics.data.table import Table
from silvics.ensemble.model import Model
from silvics.ensemble.selection import Chooser, Score, Selection
from silvics.ensemble.stages import checked_result
from silvics.estimators.shrinking.teachers import has_plain_trees
from silvics.formats.c_tables import table_bytes
from silvics.protocols import TIE, BudgetCombiner
from silvics.registry import errors_attributed_to, fault

#: `max_loss` tries every size up to this one, then sizes that are a tenth apart.
_EVERY_SIZE_UP_TO = 20
#: Trees that fill this much of a budget of bytes are not grown again, to fill more.
_FULL, _AIM = 0.9, 0.98
_TRIES_TO_FILL = 3
_BYTES_PER_SPLIT, _LEAF_BYTES = 2.5, 8  # as a rule; a leaf takes a byte for a class, up to so many


def everything(model: Model) -> Selection:
    return Selection(np.arange(len(model.trees)), model.pool, model.dynamic)


def worst_change(scores: Sequence[Score], model: Model, predicted: Floats, table: Table) -> Score:
    """The least that any of the scores gains on the whole model's, whose predictions are given."""
    whole = [score(everything(model), predicted, table) for score in scores]
    return lambda *judged: min(score(*judged) - before for score, before in zip(scores, whole))


def fewest_within(chooser: Chooser, change: Score, max_loss: float, model: Model) -> Selection:
    sizes, size = [], 1
    while size < chooser.evidence.n_trees:
        sizes.append(size)
        size += 1 if size < _EVERY_SIZE_UP_TO else size // 10
    # The small sizes first, and by themselves: most selectors need time for each tree they add.
    for stage in (sizes[:_EVERY_SIZE_UP_TO], sizes[_EVERY_SIZE_UP_TO:]):
        for selection in chooser.selections(stage, change) if stage else ():
            if selection.score >= -max_loss - TIE:
                return selection
    warnings.warn(f"No smaller forest is within {max_loss=}; all trees are kept", stacklevel=3)
    return everything(model)


@attrs.frozen
class Budget:
    """The most nodes and bytes for a selection from a model. None is no limit."""

    model: Model
    max_nodes: int | None
    max_bytes: int | None
    #: Whether the result may have more trees than the model has members.
    may_add_trees: bool

    def __attrs_post_init__(self) -> None:
        for name, limit in (("max_nodes", self.max_nodes), ("max_bytes", self.max_bytes)):
            is_count = isinstance(limit, numbers.Integral) and not isinstance(limit, bool)
            if limit is not None and not (is_count and limit > 0):
                raise ValueError(f"{name} must be a whole number from 1, not {limit!r}")

    def used(self, selection: Selection) -> float:
        """The share that is used of the tighter limit."""
        shares = []
        if self.max_nodes is not None:
            shares.append(_n_nodes(selection) / self.max_nodes)
        if self.max_bytes is not None:
            model = attrs.evolve(self.model, pool=selection.pool, dynamic=selection.dynamic)
            shares.append(table_bytes(model) / self.max_bytes)
        return max(shares)

    def first_guess(self) -> int:
        """A number of nodes to try."""
        per_node = (_BYTES_PER_SPLIT + min(max(len(self.model.classes) - 1, 1), _LEAF_BYTES)) / 2
        by_bytes = None if self.max_bytes is None else max(int(self.max_bytes / per_node), 1)
        return min(limit for limit in (self.max_nodes, by_bytes) if limit is not None)

    def too_small(self, least: Selection) -> ValueError:
        limits = {"max_nodes": self.max_nodes, "max_bytes": self.max_bytes}
        given = " and ".join(f"{name}={limit}" for name, limit in limits.items() if limit)
        return ValueError(
            f"Nothing fits {given}: the smallest result, {len(least.pool)} tree(s) of "
            f"{_n_nodes(least)} node(s) in all, takes {self.used(least):.3g} times as much. Raise "
            "the limit. Only the default combiner makes trees smaller, where the forest can hold it"
        )


def _n_nodes(selection: Selection) -> int:
    return sum(tree.n_nodes for tree in selection.pool.trees)


def most_within(chooser: Chooser, budget: Budget, n_trees: int | None) -> Selection:
    """The best that fits. `n_trees` is the user's number of them, if there is one."""
    whole = everything(budget.model)
    if n_trees is None and has_plain_trees(budget.model) and budget.used(whole) <= 1:
        return whole
    if isinstance(combiner := chooser.combiner, BudgetCombiner):
        most = math.inf if budget.may_add_trees else chooser.evidence.n_trees
        return _fill(lambda nodes: _within(chooser, combiner, nodes, n_trees, most), budget)
    budget.model.require("A budget of whole trees", projections=True, link=True)
    return _whole_trees(chooser, budget, n_trees)


def _whole_trees(chooser: Chooser, budget: Budget, n_trees: int | None) -> Selection:
    """As many of the selector's trees as fit, found by bisection."""
    sizes = range(1, chooser.evidence.n_trees) if n_trees is None else [n_trees]
    tried: dict[int, Selection] = {}

    def used(size: int) -> float:
        tried[size] = next(chooser.selections([size]))
        return budget.used(tried[size])

    if n_fitting := bisect.bisect_right(sizes, 1.0, key=used):
        return tried[sizes[n_fitting - 1]]
    raise budget.too_small(tried[sizes[0]] if sizes else everything(budget.model))


def _fill(fit: Callable[[int], Selection], budget: Budget) -> Selection:
    """Only a fit tells how many bytes a node takes, so their number is tried and corrected."""
    max_nodes, best, n_tries = budget.first_guess(), None, 0
    while True:
        selection, n_tries = fit(max_nodes), n_tries + 1
        used, n_nodes = budget.used(selection), _n_nodes(selection)
        if used <= 1:
            best = selection
        has_no_use_for_more = n_nodes < _FULL * max_nodes or max_nodes == budget.max_nodes
        is_done = used <= 1 and (used >= _FULL or has_no_use_for_more)
        if best is not None and (is_done or n_tries >= _TRIES_TO_FILL):
            return best
        if used > 1 and n_nodes == len(selection.pool) and (n_nodes == 1 or n_nodes > max_nodes):
            raise budget.too_small(selection)
        max_nodes = max(int(_AIM * n_nodes / used), 1)


def _within(
    chooser: Chooser, combiner: BudgetCombiner, max_nodes: int, n_trees: int | None, most: float
) -> Selection:
    evidence = chooser.evidence
    if n_trees is None:
        with errors_attributed_to("combiner", combiner):
            n_trees = int(max(min(combiner.n_trees_within(evidence, max_nodes), most), 1))
    kept = np.resize(chooser.chosen([min(n_trees, evidence.n_trees)])[0], n_trees)
    max_nodes = max(max_nodes, n_trees)
    with errors_attributed_to("combiner", combiner):
        pool = combiner.fit_within(evidence, kept.copy(), max_nodes)
    selection = Selection.of(kept, checked_result(combiner, pool, evidence, kept))
    if _n_nodes(selection) > max_nodes:
        what = f"gave {_n_nodes(selection)} nodes, where it was allowed {max_nodes}"
        raise fault("combiner", combiner, what)
    return selection
