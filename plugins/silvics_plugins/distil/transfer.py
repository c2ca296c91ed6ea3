"""The transfer set: real and synthetic rows, with what the whole pool predicts for them."""

import attrs
import numpy as np

from silvics import Evidence, Floats, Ints, Pool, Table
from silvics_plugins._shared.brier import truth_of
from silvics_plugins.distil.gaps import Gaps
from silvics_plugins.distil.synthetic import affordable_rows, mixed_rows

_LEAST_REAL_WEIGHT = 0.1  # of the real rows together, against the synthetic ones
_HOLD_OUT_EVERY = 16
_LEAST_GAP = 0.01  # the share of the training rows that must be missing, for any to be made up
_MAX_MOVED = 60_000
_MOST_REPEATS = 0.5
_CELLS_AT_ONCE = 1 << 21


@attrs.frozen(eq=False, repr=False)
class TransferSet:
    """The arrays run through the rows of all the tables."""

    tables: list[Table]  #: the real rows, the mixed ones, and any that were moved into gaps
    target: Floats
    weights: Floats
    held_out: Ints  #: the synthetic rows that only judge
    parents: Ints  #: `[2, mixed row]`: the real rows that it mixes

    @property
    def real(self) -> Table:
        return self.tables[0]

    def take(self, rows: Ints) -> list[Table]:
        """Some rows, given in rising order, from each table that has any."""
        starts = np.cumsum([0, *map(len, self.tables)])
        parts = np.split(rows, np.searchsorted(rows, starts[1:-1]))
        return [t.take(part - at) for t, part, at in zip(self.tables, parts, starts) if len(part)]

    def sample(self, n_rows: int, random: np.random.Generator) -> tuple[Ints, Floats]:
        """About so many rows that are not held out, and weights that make up for the rest."""
        chances = (self.weights * (n_rows / self.weights.sum())).clip(max=1)
        chances[self.held_out] = 0
        rows = np.flatnonzero(random.random(len(chances)) < chances)
        return rows, self.weights[rows] / chances[rows]

    def held_out_predictions(self, pool: Pool, n_jobs: int | None) -> Floats:
        return np.vstack([pool.predict_proba(t, n_jobs) for t in self.take(self.held_out)])

    def held_out_loss(self, pool: Pool, n_jobs: int | None) -> float:
        """The squared error, plus the probability given up where the pool's class is missed."""
        target = self.target[self.held_out]
        given = self.held_out_predictions(pool, n_jobs)
        regret = target.max(axis=1) - target[np.arange(len(target)), given.argmax(axis=1)]
        return float(self.weights[self.held_out] @ (np.square(target - given).sum(axis=1) + regret))

    def with_labels(self, share: float) -> "TransferSet":
        """The true labels as the real rows' targets, and as this share of each mixed row's."""
        truth, target = truth_of(self.real), self.target.copy()
        target[: len(truth)] = truth
        mixed = target[len(truth) :][: self.parents.shape[1]]
        mixed += share * (truth[self.parents].mean(axis=0) - mixed)
        return attrs.evolve(self, target=target)

    def with_repeats(self) -> "TransferSet":
        """More weight for the real rows, if new rows are likely to be copies of them.

        That chance is the share of them that have a copy already (Good and Turing's estimate).
        """
        n_real, weights = len(self.real), self.weights.copy()
        share, own = min(_repeated_share(self.real), _MOST_REPEATS), weights[:n_real].sum()
        weights[:n_real] *= 1 + share / (1 - share) * weights.sum() / own
        return attrs.evolve(self, weights=weights * (len(weights) / weights.sum()))


def _repeated_share(table: Table) -> float:
    factors = np.random.default_rng(0).integers(1 << 64, size=table.n_features, dtype=np.uint64)
    step = _CELLS_AT_ONCE // table.n_features + 1
    blocks = (
        table.block(slice(at, at + step)).view(np.uint64) for at in range(0, len(table), step)
    )
    # A round number has its bits at the top, where a product would lose them.
    hashes = np.concatenate([(block ^ block >> np.uint64(32)) @ factors for block in blocks])
    return 1 - np.count_nonzero(np.unique(hashes, return_counts=True)[1] == 1) / len(table)


def transfer_set(evidence: Evidence) -> TransferSet:
    """The same rows for the same evidence, made once."""
    return evidence.shared(transfer_set, lambda: _make(evidence))


def _make(evidence: Evidence) -> TransferSet:
    real, random = evidence.training, np.random.default_rng(evidence.seed)
    n_rows, gaps = affordable_rows(evidence), Gaps.of(evidence)
    missing = gaps.share if gaps.share >= _LEAST_GAP else 0.0
    mixed, parents = mixed_rows(evidence, max(round((1 - missing) * n_rows), 1), random)
    tables, shares = [real, mixed], [max(len(real) / n_rows, _LEAST_REAL_WEIGHT), 1.0]
    if missing:
        n_moved = min(int(missing * n_rows) + 1, _MAX_MOVED)
        tables.append(gaps.moved(mixed.take(random.integers(len(mixed), size=n_moved)), random))
        shares = [(1 - missing) * share for share in shares] + [missing * sum(shares)]
    target = np.vstack([evidence.whole.predict_proba(table, evidence.n_jobs) for table in tables])
    weights = np.concatenate([t.weights * (s / t.weights.sum()) for t, s in zip(tables, shares)])
    weights *= len(weights) / weights.sum()
    held_out = np.arange(len(real), len(target), _HOLD_OUT_EVERY)
    return TransferSet(tables, target, weights, held_out, parents)
