"""Make a few trees stand in for the whole pool: `mimic` picks trees, `distil` fits them.

Both match the pool's own predictions, on the training rows and on synthetic ones. Neither needs the
true labels, so it does no harm that the trees have seen the rows.
"""

import math
from collections.abc import Sequence

import attrs
import numpy as np
import scipy.sparse

from silvics import (
    AdditiveRule,
    Combiner,
    Components,
    Evidence,
    Ints,
    Pool,
    Selector,
    Table,
    hookimpl,
)
from silvics_plugins._shared.brier import order_by_brier
from silvics_plugins.distil.backfit import Aims, Backfit, known_classes
from silvics_plugins.distil.bins import bins_of
from silvics_plugins.distil.cover import NO_LIMITS, Limits, trimmed
from silvics_plugins.distil.labels import with_labels
from silvics_plugins.distil.narrowing import narrowed
from silvics_plugins.distil.regrow import Regrower, Schedule
from silvics_plugins.distil.synthetic import is_like_text
from silvics_plugins.distil.teacher import is_forest
from silvics_plugins.distil.transfer import TransferSet, transfer_set

_ROWS_TO_SELECT_ON = 4_000
#: The fewer the nodes, the more it pays to grow slowly, and to spend them on the close calls.
_FOR_KEPT_TREES = Schedule(
    growth=4, n_growing=2, n_rounds=2, breadth=3, surplus=1, effort=1, sharpness=8, least_gain=0
)
_FOR_A_BUDGET = Schedule(
    growth=1.6,
    n_growing=6,
    n_rounds=8,
    breadth=math.inf,
    surplus=2,
    effort=2.5,
    sharpness=16,
    least_gain=0.001,
)
#: A budget of n nodes has √(n / the first number) trees, and at most the second number.
#: A forest's deep trees are followed best by fewer and larger ones.
_WITHOUT_LINK, _LINK_FOR_FOREST, _WITH_LINK = (12, 20), (6, 24), (1.5, 36)
_MOST_MISSING = 0.06  # of the training rows, for new trees to replace kept ones
_MOST_GAIN_OF_LEAVES = 1.5  # old trees that err more than this times the new are not refitted


@attrs.frozen
class Mimic:
    """Add the tree that brings the average nearest to the whole pool's.

    The distance is the squared error on real and synthetic rows. Members that are not trees are
    compared on the validation rows alone. A pool with a link is refused.

    Examples
    --------
    >>> import silvics
    >>> from sklearn.datasets import load_iris
    >>> model = silvics.EnsembleClassifier(selector="mimic", keep=3, random_state=0)
    >>> len(model.fit(*load_iris(return_X_y=True)).trees_)
    3
    """

    task = "any"

    def select(self, evidence: Evidence, sizes: Sequence[int]) -> list[Ints]:
        if evidence.whole.link is not None:
            raise ValueError(
                "it compares means of members, and this pool adds them up under a link. Use "
                "another selector, or silvics.shrink"
            )
        if not evidence.pool.all_trees:  # stored predictions, for one, exist for no other rows
            everyone = np.arange(evidence.n_trees)
            target = evidence.proba(evidence.as_in_whole(everyone), everyone)
            order = order_by_brier(evidence, target, max(sizes))
            return [order[:size] for size in sizes]
        evidence = narrowed(evidence).evidence
        transfer = transfer_set(evidence)
        rows, weights = transfer.sample(_ROWS_TO_SELECT_ON, np.random.default_rng(evidence.seed))
        sample = _stacked(transfer.take(rows)).with_weights(weights)
        order = order_by_brier(evidence.on(sample), transfer.target[rows], max(sizes))
        return [order[:size] for size in sizes]


def _stacked(tables: list[Table]) -> Table:
    """Their rows, without labels."""
    last = tables[-1]
    if isinstance(last.matrix, np.ndarray):
        return last.with_values(np.vstack([table.values for table in tables]))
    matrices = [scipy.sparse.csr_array(table.matrix) for table in tables]
    return Table(last.schema, scipy.sparse.vstack(matrices, format="csr"), last.classes)


@attrs.frozen
class Distil:
    """Refit the leaves, or grow new trees, to match the whole pool's predictions.

    Rows that are held out choose between the old trees and the new.

    Parameters
    ----------
    sweeps : int
        How many times each tree in turn takes the best values, given the others.
    pull : float
        The weight, in rows, that draws a leaf to its old value.
    focus : float
        The share of its weight that a row loses where the pool's class leads safely, so that the
        leaves are spent on the close calls. 0 is least squares.
    regrow : bool
        Grow new trees, with no more nodes in all than the kept ones, or than a budget allows.
    link : bool
        Give the new trees a bias and a link, in place of a mean of shares. It needs `regrow`.

    Examples
    --------
    >>> import silvics
    >>> from sklearn.datasets import load_iris
    >>> model = silvics.EnsembleClassifier(keep=3, combiner="distil(sweeps=2)", random_state=0)
    >>> len(model.fit(*load_iris(return_X_y=True)).trees_)
    3
    """

    task = "any"
    needs_trees = True

    sweeps: int = attrs.field(default=10, validator=attrs.validators.ge(0))
    pull: float = attrs.field(default=1.0, validator=attrs.validators.gt(0))
    focus: float = attrs.field(
        default=0.96, validator=[attrs.validators.ge(0), attrs.validators.lt(1)]
    )
    regrow: bool = False
    link: bool = False

    def __attrs_post_init__(self) -> None:
        if self.link and not self.regrow:
            raise ValueError("only new trees can have a link; set regrow=true too")

    def fit(self, evidence: Evidence, kept: Ints) -> AdditiveRule | Pool:
        narrow = narrowed(evidence)
        evidence, own = narrow.evidence, narrow.evidence.pool.only(kept)
        # On text, new trees take many times as long as the leaves do, and add little. They would
        # lose what projections gain, and what the old splits know of regions that X lacks.
        stays = is_like_text(evidence.training) or own.has_projections
        stays = stays or transfer_set(evidence).missing > _MOST_MISSING
        if self.regrow and (self.link or own.link is not None or not stays):
            n_nodes = sum(tree.n_nodes for tree in own.trees)
            return narrow.widen(self._regrown(evidence, own, n_nodes, _FOR_KEPT_TREES))
        return self._refitted(evidence, transfer_set(evidence), own, _FOR_KEPT_TREES).rule

    def n_trees_within(self, evidence: Evidence, max_nodes: int) -> int:
        """How many trees are to share a budget."""
        with_link = _LINK_FOR_FOREST if is_forest(evidence.whole) else _WITH_LINK
        nodes_per_tree, most = with_link if self.link else _WITHOUT_LINK
        balanced = min(round(math.sqrt(max_nodes / nodes_per_tree)), most)
        # Many classes need large trees, and every tree costs a pass over all the classes.
        balanced = min(balanced, math.ceil(max_nodes / max(evidence.n_classes, 1)))
        largest = 2 * Limits.of(evidence.whole).n_leaves - 1
        return max(balanced, min(math.ceil(max_nodes / largest), evidence.n_trees))

    def fit_within(self, evidence: Evidence, kept: Ints, max_nodes: int) -> Pool:
        """Trees in the places of those kept, with no more than so many nodes in all."""
        narrow = narrowed(evidence)
        evidence, own = narrow.evidence, narrow.evidence.pool.only(kept)
        if is_forest(own):
            own = Pool(trimmed(tree, max_nodes // len(kept)) for tree in own.trees)
        if self.regrow:
            return narrow.widen(self._regrown(evidence, own, max_nodes, _FOR_A_BUDGET))
        if not is_forest(own):
            raise ValueError("only a mean of plain trees can be cut to its tops. Set regrow=true")
        return narrow.widen(self._refitted(evidence, transfer_set(evidence), own, _FOR_A_BUDGET))

    def _refitted(
        self, evidence: Evidence, transfer: TransferSet, own: Pool, schedule: Schedule
    ) -> Pool:
        """The teacher's own trees, with new values if those are better."""
        if own.link is not None:
            raise ValueError(
                "it refits the leaves of a mean of trees, and this pool has a link. Set regrow=true"
            )
        fit = Backfit(transfer, len(own), Aims(self.pull, self.focus, schedule.sharpness, False))
        fit.start_from(own, evidence.n_jobs)
        fit.sweep(self.sweeps)
        refitted = fit.finished(Limits.of(evidence.whole) if self.regrow else None)
        return min(own, refitted, key=lambda pool: transfer.error_of(pool, evidence.n_jobs))

    def _regrown(self, evidence: Evidence, own: Pool, max_nodes: int, schedule: Schedule) -> Pool:
        """As many new trees as `own` has members; or those, if they are better."""
        transfer = transfer_set(evidence, schedule.effort).with_repeats()
        transfer = with_labels(transfer, evidence.whole)
        fit = Backfit(
            transfer, len(own), Aims(self.pull, self.focus, schedule.sharpness, self.link)
        )
        known = [np.ones(len(fit.output.mean), bool)] * len(own)
        if is_forest(own):
            known = [known_classes(tree) for tree in own.trees]
        random = np.random.default_rng(evidence.seed)
        bins, limits = bins_of(evidence, schedule.effort), Limits.of(evidence.whole)
        Regrower(fit, bins, limits, schedule, random).grow(known, max_nodes)
        fit.sweep(self.sweeps)
        new = fit.finished(NO_LIMITS)
        if not is_forest(own):
            return new
        error = transfer.error_of(new, evidence.n_jobs)
        is_far_behind = transfer.error_of(own, evidence.n_jobs) > _MOST_GAIN_OF_LEAVES * error
        if is_far_behind and not transfer.missing:  # new trees have no leaf where X has no row
            return new
        old = self._refitted(evidence, transfer, own, schedule)
        return old if transfer.error_of(old, evidence.n_jobs) < error else new


@hookimpl
def silvics_selectors() -> Components[Selector]:
    return {"mimic": Mimic}


@hookimpl
def silvics_combiners() -> Components[Combiner]:
    return {"distil": Distil}
