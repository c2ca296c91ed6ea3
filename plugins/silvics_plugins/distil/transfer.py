"""The transfer set: real and synthetic rows, with what the teacher predicts for them."""

import logging
import time
from functools import cached_property

import attrs
import numpy as np

from silvics import Evidence, Floats, Ints, Pool, Table
from silvics_plugins.distil.gaps import Gaps
from silvics_plugins.distil.synthetic import MAX_PROBABILITIES, affordable_rows, mixed_rows
from silvics_plugins.distil.teacher import is_forest

_LEAST_REAL_WEIGHT = 0.1  # of the real rows together, against the synthetic ones
_HOLD_OUT_EVERY = 16
_LEAST_GAP = 0.01  # the share of the training rows that must be missing, for any to be made up
_ROWS_PER_CLASS = 100  # of the real ones, that are kept however many classes there are
_MAX_MOVED = 60_000
_MOST_REPEATS = 0.5
_CELLS_AT_ONCE = 1 << 21
_SQUARED_SHARE, _RAREST = 0.15, 1e-3
#: A teacher that is no forest is timed on a few rows, and asked about as many as it can do so soon.
MOST_SECONDS, _ROWS_TO_TIME, _FEWEST_ROWS, _PARTS_TO_ASK = 30.0, 256, 2_000, 8

_log = logging.getLogger("silvics.shrink")


@attrs.frozen(eq=False, repr=False)
class TransferSet:
    """The arrays run through the rows of all the tables."""

    tables: list[Table]  #: the real rows, the mixed ones, and any that were moved into gaps
    target: Floats
    weights: Floats
    held_out: Ints  #: the synthetic rows that only judge
    parents: Ints  #: `[2, mixed row]`: the real rows that it mixes
    missing: float  #: the share of the teacher's training rows that the real ones seem to lack
    has_labels: bool = False  #: whether labels are part of the target
    power: float = 1.0  #: that the target has been raised to, to be as sure as the labels allow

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

    @cached_property
    def usual_lead(self) -> float:
        """By how much the top class leads the next, on average; 1 if there is no lead."""
        return float(np.ptp(np.sort(self.target[self.held_out])[:, -2:], axis=1).mean()) or 1.0

    @cached_property
    def imbalance(self) -> float:
        """By how much squared errors are scaled up, since one class has most of the probability."""
        commonest = float(np.average(self.target, axis=0, weights=self.weights).max())
        return 1.0 if self.real.is_regression else max(0.5 / max(1 - commonest, _RAREST), 1.0)

    def error(self, given: Floats) -> float:
        """Of predictions for the held-out rows.

        It is the probability given up where the target's class is missed, plus some squared error.
        """
        target, weights = self.target[self.held_out], self.weights[self.held_out]
        regret = target.max(axis=1) - target[np.arange(len(target)), given.argmax(axis=1)]
        squares = _SQUARED_SHARE * self.imbalance * np.square(target - given).sum(axis=1)
        return float(weights @ (regret + squares))

    def error_of(self, pool: Pool, n_jobs: int | None) -> float:
        parts = [pool.predict_proba(table, n_jobs) for table in self.take(self.held_out)]
        return self.error(np.vstack(parts))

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


def transfer_set(evidence: Evidence, effort: float = 1.0) -> TransferSet:
    """The same rows for the same evidence, made once. `effort` multiplies their usual number."""
    return evidence.shared((transfer_set, effort), lambda: _make(evidence, effort))


def _make(evidence: Evidence, effort: float) -> TransferSet:
    real, random = evidence.training, np.random.default_rng(evidence.seed)
    n_rows, n_real, gaps = affordable_rows(evidence, effort), len(real), None
    if effort > 1:  # as under a budget, whose few leaves do not need every real row
        n_real = max(MAX_PROBABILITIES // real.n_outputs, _ROWS_PER_CLASS * real.n_outputs)
    if is_forest(evidence.whole):
        gaps = Gaps.of(evidence)
    elif not evidence.whole.all_trees:
        n_rows, wanted = _rows_in_time(evidence, n_rows), n_rows
        n_real = min(n_real, n_rows) if n_rows < wanted else n_real
    if n_real < len(real):
        real = real.take(np.sort(random.choice(len(real), n_real, replace=False)))
        evidence = attrs.evolve(evidence, training=real)
    missing = gaps.share if gaps is not None and gaps.share >= _LEAST_GAP else 0.0
    _log.info("making %d synthetic rows", n_rows)
    mixed, parents = mixed_rows(evidence, max(round((1 - missing) * n_rows), 1), random, effort)
    tables, shares = [real, mixed], [max(len(real) / n_rows, _LEAST_REAL_WEIGHT), 1.0]
    if gaps is not None and missing:
        n_moved = min(int(missing * n_rows) + 1, _MAX_MOVED)
        tables.append(gaps.moved(mixed.take(random.integers(len(mixed), size=n_moved)), random))
        shares = [(1 - missing) * share for share in shares] + [missing * sum(shares)]
    target = _ask(evidence, tables)
    weights = np.concatenate([t.weights * (s / t.weights.sum()) for t, s in zip(tables, shares)])
    weights *= len(weights) / weights.sum()
    held_out = np.arange(len(real), len(target), _HOLD_OUT_EVERY)
    return TransferSet(tables, target, weights, held_out, parents, missing)


def _rows_in_time(evidence: Evidence, n_rows: int) -> int:
    """The number is only ever halved, so that it seldom differs from one run to the next."""
    some, seconds = evidence.training.take(slice(_ROWS_TO_TIME)), []
    for table in (some.take(slice(1)), some.take(slice(1)), some):  # the first call may compile
        start = time.perf_counter()
        evidence.whole.predict_proba(table, evidence.n_jobs)
        seconds.append(time.perf_counter() - start)
    for_each_row = (seconds[2] - seconds[1]) / len(some)
    while n_rows * for_each_row > MOST_SECONDS and n_rows >= 2 * _FEWEST_ROWS:
        n_rows //= 2
    return n_rows


def _ask(evidence: Evidence, tables: list[Table]) -> Floats:
    """The teacher's predictions. One that may be slow is asked in parts, to tell the progress."""
    n_rows, answers = sum(map(len, tables)), list[Floats]()
    step = n_rows if evidence.whole.all_trees else n_rows // _PARTS_TO_ASK + 1
    for table in tables:
        for start in range(0, len(table), step):
            _log.info("asking the model: %d of %d rows", sum(map(len, answers)), n_rows)
            part = table if step >= len(table) else table.take(slice(start, start + step))
            answers.append(evidence.whole.predict_proba(part, evidence.n_jobs))
    return np.vstack(answers)
