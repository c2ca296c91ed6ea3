"""Make a few trees stand in for the whole pool: `mimic` picks them, `distil` refits them.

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
    Tree,
    hookimpl,
)
from silvics_plugins._shared.brier import order_by_brier
from silvics_plugins.distil.backfit import Backfit
from silvics_plugins.distil.budget import grown_within
from silvics_plugins.distil.cover import Limits, recounted, trimmed
from silvics_plugins.distil.margins import held_out_loss
from silvics_plugins.distil.narrowing import narrowed
from silvics_plugins.distil.regrow import regrow_each
from silvics_plugins.distil.synthetic import is_like_text
from silvics_plugins.distil.transfer import TransferSet, transfer_set

_ROWS_TO_SELECT_ON = 30_000
_SWEEPS_BEFORE_REGROWING = 2
# Under a budget:
_LABEL_SHARE = 0.2  # of a mixed row's target, that its parents' true labels make up
_NODES_PER_TREE = 8  # for each tree that there is; so trees grow in number and size together
_MOST_TREES = 20


@attrs.frozen
class Mimic:
    """Add the tree that brings the average nearest to the whole pool's."""

    task = "any"

    def select(self, evidence: Evidence, sizes: Sequence[int]) -> list[Ints]:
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
    """Refit the leaves, so that the trees' average matches the whole pool's predictions.

    It is least squares by backfitting: `sweeps` times, each tree in turn takes the best values
    given the others. `pull` is the weight, in rows, that draws a leaf to its old value. After each
    sweep, rows where the pool's class leads safely lose up to `focus` of their weight, so that the
    leaves are spent on the close calls. With `regrow`, each tree is first grown afresh on what the
    others lack, no larger than it was; under a budget, new trees are grown together. Rows that are
    held out choose between the old and the new.
    """

    task = "any"
    needs_trees = True

    sweeps: int = attrs.field(default=10, validator=attrs.validators.ge(0))
    pull: float = attrs.field(default=1.0, validator=attrs.validators.gt(0))
    focus: float = attrs.field(
        default=0.96, validator=[attrs.validators.ge(0), attrs.validators.lt(1)]
    )
    regrow: bool = False

    def fit(self, evidence: Evidence, kept: Ints) -> AdditiveRule | Pool:
        narrow = narrowed(evidence)
        evidence, transfer = narrow.evidence, transfer_set(narrow.evidence)
        plain = evidence.pool.only(kept)
        fit, limits = self._start(evidence, transfer, plain)
        # On text, new trees take many times as long as the leaves do, and add little.
        regrows = self.regrow and not is_like_text(evidence.training)
        fit.sweep(_SWEEPS_BEFORE_REGROWING if regrows else self.sweeps)
        candidates = [plain, _pool_of(fit, limits)]
        if limits is not None and regrows:
            regrow_each(fit, evidence, limits, np.random.default_rng(evidence.seed))
            fit.sweep(self.sweeps)
            candidates.append(_pool_of(fit, limits))
        best = min(candidates, key=lambda pool: transfer.held_out_loss(pool, evidence.n_jobs))
        if best is plain or not self.regrow:
            return best.rule
        return Pool(map(narrow.widen, best.trees))

    def n_trees_within(self, evidence: Evidence, max_nodes: int) -> int:
        """How many trees are to share a budget."""
        largest = max(tree.n_nodes for tree in evidence.whole.trees)
        balanced = min(round(math.sqrt(max_nodes / _NODES_PER_TREE)), _MOST_TREES)
        return max(balanced, math.ceil(max_nodes / largest))

    def fit_within(self, evidence: Evidence, kept: Ints, max_nodes: int) -> Pool:
        """Trees in the places of those kept, with no more than so many nodes in all."""
        narrow = narrowed(evidence)
        evidence, transfer = narrow.evidence, transfer_set(narrow.evidence).with_repeats()
        plain = Pool(trimmed(evidence.trees[tree], max_nodes // len(kept)) for tree in kept)
        # A feature that was ranked by these very labels would seem to explain them.
        if transfer.real.labelled and not transfer.real.schema.ranked:
            transfer = transfer.with_labels(_LABEL_SHARE)
        fit, limits = self._start(evidence, transfer, plain)
        fit.sweep(self.sweeps)
        candidates = [plain, _pool_of(fit, limits)]
        if limits is not None and (grown := grown_within(fit, evidence, limits, max_nodes)):
            candidates.append(grown)
        best = min(candidates, key=lambda pool: held_out_loss(transfer, pool, evidence.n_jobs))
        return Pool(map(narrow.widen, best.trees))

    def _start(
        self, evidence: Evidence, transfer: TransferSet, plain: Pool
    ) -> tuple[Backfit, Limits | None]:
        fit = Backfit(transfer, plain.trees, float(self.pull), self.focus, evidence.n_jobs)
        return fit, Limits.of(evidence.whole) if self.regrow else None


def _pool_of(fit: Backfit, limits: Limits | None) -> Pool:
    """An old tree keeps its own cover unless it is within these limits on the real rows too."""
    trees: list[Tree] = []
    for member in fit.members:
        tree = member.tree
        if limits is not None and tree.missing_spreads is None:
            counted = recounted(tree, member.nodes, fit.transfer)
            tree = counted if limits.allow(counted) else tree
        trees.append(fit.with_values(tree, member.nodes, member.values))
    return Pool(trees)


@hookimpl
def silvics_selectors() -> Components[Selector]:
    return {"mimic": Mimic}


@hookimpl
def silvics_combiners() -> Components[Combiner]:
    return {"distil": Distil}
