"""Make a few trees stand in for the whole pool: `mimic` picks them, `distil` refits them.

Both match the pool's own probabilities, on the training rows and on synthetic ones. Neither needs
the true labels, so it does no harm that the trees have seen the rows.
"""

import math
from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from silvics import AdditiveRule, Array, Evidence, Floats, Ints, Pool, hookimpl
from silvics_plugins.distil.backfit import Backfit, Lesson
from silvics_plugins.distil.bins import bins_of
from silvics_plugins.distil.regrow import Sample, regrow
from silvics_plugins.distil.synthetic import synthetic_rows
from silvics_plugins.greedy import order_by_brier

_ROWS_TO_SELECT_ON = 30_000
_LEAST_REAL_WEIGHT = 0.1  # of the real rows together, against the synthetic ones
_ROWS_TO_GROW_ON, _ROWS_PER_NODE = 100_000, 6
_LEAST_ROWS, _ROWS_PER_LEAF = 50, 0.75  # real ones, without which trees keep their splits
_SWEEPS_BEFORE_REGROWING, _TREES_PER_FOCUS = 2, 3
#: A new tree is judged on rows that it has seen, so for each of its nodes it must do better by this
#: many rows' worth of the error.
_FLATTERY = 0.7
_PATIENCE = 3  # new trees refused in a row, after which no more are grown


def _lesson(evidence: Evidence) -> Lesson:
    """The real and the synthetic rows, the whole pool's probabilities, and the rows' weights."""

    def prepare() -> Lesson:
        real, synthetic = evidence.training, synthetic_rows(evidence)
        target = [evidence.whole.predict_proba(rows, evidence.n_jobs) for rows in (real, synthetic)]
        in_all = max(len(real), _LEAST_REAL_WEIGHT * len(synthetic))
        weights = [real.weights * (in_all / real.weights.sum()), synthetic.weights]
        counts = np.bincount(target[0].argmax(axis=1)[real.weights > 0], minlength=real.n_classes)
        return Lesson([real, synthetic], np.concatenate(target), np.concatenate(weights), counts)

    return evidence.shared(_lesson, prepare)


@attrs.frozen
class Mimic:
    """Add the tree that brings the averaged class shares nearest to the whole pool's."""

    def select(self, evidence: Evidence, sizes: Sequence[int]) -> list[Ints]:
        (real, synthetic), target, weights, _ = _lesson(evidence)
        some = np.arange(0, len(synthetic), math.ceil(len(synthetic) / _ROWS_TO_SELECT_ON))
        some_real = np.random.default_rng(evidence.seed).permutation(len(real))[: len(some) // 4]
        sample = np.concatenate([some_real, len(real) + some])
        values = np.vstack([real.block(some_real), synthetic.block(some)])
        weights = weights[sample]  # the real rows keep the share that they have of the whole
        weights[: len(some_real)] *= len(real) / max(len(some_real), 1) * len(some) / len(synthetic)
        rows = real.with_values(values).with_weights(weights)
        order = order_by_brier(evidence.on(rows), target[sample], max(sizes))
        return [order[:size] for size in sizes]


@attrs.frozen
class Distil:
    """Refit the leaves, so that the trees' average matches the whole pool's probabilities.

    It is least squares by backfitting: `sweeps` times, each tree in turn takes the best class
    shares given the others. `pull` is the weight, in rows, that draws a leaf to its old shares.
    After each sweep, rows where the pool's class leads safely lose up to `focus` of their weight,
    so that the leaves are spent on the close calls. With `regrow`, each tree is first grown afresh
    on what the others lack, no larger than it was, and the better of the two stays.
    """

    sweeps: int = attrs.field(default=10, validator=attrs.validators.ge(0))
    pull: float = attrs.field(default=1.0, validator=attrs.validators.gt(0))
    focus: float = attrs.field(
        default=0.96, validator=[attrs.validators.ge(0), attrs.validators.lt(1)]
    )
    regrow: bool = False

    def fit(self, evidence: Evidence, kept: Ints) -> AdditiveRule | Pool:
        trees = [evidence.trees[tree] for tree in kept]
        fit = Backfit(_lesson(evidence), trees, float(self.pull), self.focus, evidence.n_jobs)
        if not (self.regrow and _covers_the_pool(fit.lesson, evidence)):
            fit.sweep(self.sweeps)
            return AdditiveRule(member.rounded() for member in fit.members)
        fit.sweep(_SWEEPS_BEFORE_REGROWING)
        _regrow_each(fit, evidence)
        fit.sweep(self.sweeps)
        weights = fit.lesson.weights * (len(evidence.training) / fit.lesson.weights.sum())
        return Pool([member.as_tree(weights) for member in fit.members])


def _covers_the_pool(lesson: Lesson, evidence: Evidence) -> bool:
    """A new tree knows only the lesson, so that needs about a real row for each leaf, by class."""
    trees, rows = evidence.whole.trees, lesson.rows_per_class
    leaves = sum(np.bincount(tree.labels[tree.is_leaf], minlength=len(rows)) for tree in trees)
    needed = np.floor(_ROWS_PER_LEAF * leaves / len(trees))
    return bool(rows.sum() >= _LEAST_ROWS and (rows >= needed).all())


def _regrow_each(fit: Backfit, evidence: Evidence) -> None:
    bins = evidence.shared(bins_of, lambda: bins_of(evidence, fit.lesson.tables))
    depth = max(tree.depth for tree in evidence.whole.trees)
    random, n_refused = np.random.default_rng(evidence.seed), 0
    for position, member in enumerate(fit.members if len(bins.features) else ()):
        n_nodes = member.tree.n_nodes
        n_draws = max(_ROWS_TO_GROW_ON, _ROWS_PER_NODE * n_nodes)
        rows, times = _draw(fit.weights, n_draws, random)
        sample = Sample(bins.codes.take(rows, axis=0), fit.wanted(position, rows), times)
        tree = regrow(bins, sample, n_nodes, depth)
        taken = fit.offer(position, tree, margin=_FLATTERY * tree.n_nodes / n_draws)
        n_refused = 0 if taken else n_refused + 1
        if n_refused == _PATIENCE:
            break
        if position % _TREES_PER_FOCUS == _TREES_PER_FOCUS - 1:
            fit.refocus()


def _draw(weights: Floats, n: int, random: np.random.Generator) -> tuple[Ints, Array]:
    """`n` evenly spaced draws by weight: the rows that come up, and how often each does."""
    reached = np.cumsum(weights) * (n / weights.sum()) + random.random()
    times = np.diff(reached.astype(np.int64), prepend=0)
    rows = np.flatnonzero(times > 0)
    return rows, times[rows].astype(np.float32)


@hookimpl
def silvics_selectors() -> dict[str, Any]:
    return {"mimic": Mimic}


@hookimpl
def silvics_combiners() -> dict[str, Any]:
    return {"distil": Distil}
