"""Make a few trees stand in for the whole pool: `mimic` picks them, `distil` refits their leaves.

Both match the pool's own probabilities, on the training rows and on synthetic ones. Neither needs
the true labels, so it does no harm that the trees have seen the rows.
"""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from silvics import AdditiveRule, Array, Evidence, Floats, Ints, Table, hookimpl, kernel
from silvics_plugins.greedy import order_by_brier
from silvics_plugins.synthetic import synthetic_rows

_ROWS_TO_SELECT_ON = 30_000
_LEAST_REAL_WEIGHT = 0.1  # of the real rows together, against the synthetic ones
_CLOSE_CALL = 0.13  # a lead of the pool's class below which a row is at risk


def _lesson(evidence: Evidence) -> tuple[list[Table], Floats, Floats]:
    """The real and the synthetic rows, the whole pool's probabilities, and the rows' weights."""

    def prepare() -> tuple[list[Table], Floats, Floats]:
        real, synthetic = evidence.training, synthetic_rows(evidence)
        target = [evidence.whole.predict_proba(rows, evidence.n_jobs) for rows in (real, synthetic)]
        in_all = max(len(real), _LEAST_REAL_WEIGHT * len(synthetic))
        weights = [real.weights * (in_all / real.weights.sum()), synthetic.weights]
        return [real, synthetic], np.concatenate(target), np.concatenate(weights)

    return evidence.shared(_lesson, prepare)


@attrs.frozen
class Mimic:
    """Add the tree that brings the averaged class shares nearest to the whole pool's."""

    def select(self, evidence: Evidence, sizes: Sequence[int]) -> list[Ints]:
        (real, synthetic), target, weights = _lesson(evidence)
        n_synthetic = min(len(synthetic), _ROWS_TO_SELECT_ON)
        some_real = np.random.default_rng(evidence.seed).permutation(len(real))[: n_synthetic // 4]
        sample = np.concatenate([some_real, len(real) + np.arange(n_synthetic)])
        values = np.vstack([real.block(some_real), synthetic.block(slice(n_synthetic))])
        weights = weights[sample]  # the real rows keep the share that they have of the whole
        weights[: len(some_real)] *= (
            len(real) / max(len(some_real), 1) * n_synthetic / len(synthetic)
        )
        rows = real.with_values(values).with_weights(weights)
        order = order_by_brier(evidence.on(rows), target[sample], max(sizes))
        return [order[:size] for size in sizes]


@attrs.frozen
class Distil:
    """Refit the leaves, so that the trees' average matches the whole pool's probabilities.

    It is least squares by backfitting: `sweeps` times, each tree in turn takes the best class
    shares given the others. `pull` is the weight, in rows, that draws a leaf to its old shares.
    After each sweep, rows where the pool's class leads safely lose up to `focus` of their weight,
    so that the leaves are spent on the close calls.
    """

    sweeps: int = attrs.field(default=10, validator=attrs.validators.ge(0))
    pull: float = attrs.field(default=1.0, validator=attrs.validators.gt(0))
    focus: float = attrs.field(
        default=0.96, validator=[attrs.validators.ge(0), attrs.validators.lt(1)]
    )

    def fit(self, evidence: Evidence, kept: Ints) -> AdditiveRule:
        tables, target, full_weights = _lesson(evidence)
        weights, winners = full_weights, target.argmax(axis=1)
        pool = evidence.pool.only(kept)
        nodes = np.hstack([pool.apply(table, evidence.n_jobs) for table in tables])
        old = [tree.shares for tree in pool.trees]
        new = [shares.copy() for shares in old]
        # What the trees' sum still lacks.
        residual = (len(kept) * target).astype(np.float32)
        for shares, ends in zip(old, nodes):
            _subtract(residual, ends, shares.astype(np.float32))
        for _ in range(self.sweeps):
            for shares, before, ends in zip(new, old, nodes):
                change = _refit(shares, before, float(self.pull), ends, residual, weights)
                _subtract(residual, ends, change)
            at_risk = _risks(target, winners, residual, len(kept))
            weights = (weights + full_weights * (1 - self.focus * (1 - at_risk))) / 2
        return AdditiveRule(map(_rounded, new, old))


def _rounded(new: Floats, old: Floats) -> Floats:
    """Refitted shares in whole 255ths, which halves a saved model."""
    changed = (new != old).any(axis=1, keepdims=True)
    return np.where(changed, np.rint(new * max(255, new.shape[1])), old)


@kernel
def _risks(target: Floats, winners: Array, residual: Array, n_trees: int) -> Floats:
    """Near 1 where the trees' average puts the pool's class behind or barely ahead, else near 0."""
    risks = np.empty(len(target))
    for row in range(len(target)):
        own, rival = 0.0, 0.0
        for label in range(target.shape[1]):
            share = target[row, label] - residual[row, label] / n_trees
            own += share * (label == winners[row])
            rival = max(rival, share * (label != winners[row]))
        risks[row] = 1 / (1 + np.exp(3 * ((own - rival) / _CLOSE_CALL - 1)))
    return risks


@kernel
def _subtract(residual: Array, nodes: Array, vectors: Array) -> None:
    for row in range(len(nodes)):
        node = np.uint32(nodes[row])
        for label in range(residual.shape[1]):
            residual[row, label] -= vectors[node, label]


@kernel
def _refit(
    shares: Floats, old: Floats, pull: float, nodes: Array, residual: Array, weights: Floats
) -> Array:
    """Give each node of one tree its best shares, and return by how much they changed."""
    n_nodes, n_classes = shares.shape
    sums, sizes = np.zeros(shares.shape), np.zeros(n_nodes)
    for row in range(len(nodes)):
        end, weight = np.uint32(nodes[row]), weights[row]
        sizes[end] += weight
        for label in range(n_classes):
            sums[end, label] += weight * residual[row, label]
    change, best = np.zeros(shares.shape, np.float32), np.empty(n_classes)
    for node in range(n_nodes):
        if sizes[node] > 0:
            for label in range(n_classes):
                step = sums[node, label] + pull * (old[node, label] - shares[node, label])
                best[label] = shares[node, label] + step / (sizes[node] + pull)
                # A tree takes no share in a class that it never saw; it may have no column for it.
                best[label] = best[label] if old[0, label] > 0 else -np.inf
            _project_onto_simplex(best)
            for label in range(n_classes):
                change[node, label] = best[label] - shares[node, label]
                shares[node, label] = best[label]
    return change


def _project_onto_simplex(vector: Floats) -> None:
    """The nearest shares of 1: lower all by the same amount, but none below 0 (Michelot, 1986)."""
    level, n_above = -np.inf, len(vector) + 1
    while True:
        total, count = 0.0, 0
        for value in vector:
            total += value if value > level else 0.0
            count += value > level
        if count >= n_above:
            break
        level, n_above = (total - 1) / count, count
    for label in range(len(vector)):
        vector[label] = max(vector[label] - level, 0.0)


@hookimpl
def silvics_selectors() -> dict[str, Any]:
    return {"mimic": Mimic}


@hookimpl
def silvics_combiners() -> dict[str, Any]:
    return {"distil": Distil}
