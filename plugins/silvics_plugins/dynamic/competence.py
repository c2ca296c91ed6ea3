"""What the local combiners share: a tree's competence near a query, and who then decides.

A tree's competence is a weighted share of hits among the neighbours that count. Each method is a
function that says, for one tree and one neighbour, whether it counts and whether it is a hit:
`query` and `neighbour` are the tree's labels for the two rows, `truth` is the neighbour's
class, and `unbroken` says whether every nearer neighbour that counted was a hit.
"""

import functools
import numbers
from collections.abc import Callable
from typing import Literal, NamedTuple

import attrs
import numpy as np

from silvics import TIE, DynamicRule, Evidence, Floats, Ints, kernel
from silvics_plugins._shared.pairs import labels_by_row
from silvics_plugins.dynamic.state import (
    State,
    n_rows_in,
    nearest,
    nearest_others,
    rows_as_state,
    stored,
)

#: The neighbourhood sizes that `k="auto"` tries.
AUTO_SIZES = np.arange(3, 11)
#: Who votes: the most competent trees, the first of them, those that beat a random guess, or all
#: in proportion to their hits.
BEST, FIRST_BEST, ABOVE_CHANCE, ALL = range(4)
#: Who votes under the option `ties`.
TIES = {"vote": BEST, "first": FIRST_BEST}
_ROWS_AT_ONCE = 4096
#: The best competence is found in whole steps of TIE, since only a maximum of integers vectorises.
_STEPS = 1 / TIE
_TINY = 1e-300  # stands for 0 as a divisor

Method = Callable[[int, int, int, bool], tuple[bool, bool]]


def local_accuracy(query: int, neighbour: int, truth: int, unbroken: bool) -> tuple[bool, bool]:
    return True, neighbour == truth


class _Validation(NamedTuple):
    """What the kept trees did on the validation rows."""

    labels: Ints  #: `[row, tree]`
    y: Ints
    weights: Floats


def _check_k(_: object, __: object, k: object) -> None:
    if k != "auto" and (isinstance(k, bool) or not isinstance(k, numbers.Integral) or int(k) < 1):
        raise ValueError(f"k must be auto or a whole number from 1 up, not {k!r}")


@attrs.frozen
class LocalCombiner:
    """A method's `_definition` says how it judges the trees, and which of them vote."""

    k: int | Literal["auto"] = attrs.field(default="auto", validator=_check_k)
    scale: bool = True

    def _definition(self) -> tuple[Method, int]:
        raise NotImplementedError

    def fit(self, evidence: Evidence, kept: Ints) -> DynamicRule:
        sizes = AUTO_SIZES if self.k == "auto" else np.array([min(self.k, evidence.n_rows)])
        labels = labels_by_row(evidence).take(kept, axis=1)
        validation = _Validation(
            labels, evidence.y.astype(labels.dtype), np.array(evidence.weights)
        )

        def neighbours() -> Ints:
            return nearest_others(evidence, int(sizes[-1]), self.scale)

        k = sizes if len(sizes) == 1 else self._best_size(evidence, validation, neighbours(), sizes)

        def rehearsal() -> Floats:
            proba, _ = self._vote(validation, labels, neighbours(), k, evidence.n_classes)
            return np.asarray(proba[0])

        state = {**rows_as_state(evidence, self.scale), **validation._asdict(), "k": k}
        return DynamicRule(self, state, rehearsal)

    def predict_proba(self, state: State, query: Evidence) -> Floats:
        proba: Floats = self._predict(state, query, with_weights=False)[0][0]
        return proba

    def weigh(self, state: State, query: Evidence) -> Floats:
        return self._predict(state, query, with_weights=True)[1]

    def _best_size(
        self, evidence: Evidence, validation: _Validation, neighbours: Ints, sizes: Ints
    ) -> Ints:
        """The smallest k that is the most accurate on the validation rows, as an array of one."""

        def hits(start: int) -> Floats:
            rows = slice(start, start + _ROWS_AT_ONCE)
            proba, _ = self._vote(
                validation, validation.labels[rows], neighbours[rows], sizes, evidence.n_classes
            )
            right = proba.argmax(axis=2) == validation.y[rows]
            return np.asarray((right * validation.weights[rows]).sum(axis=1))

        accuracy = np.sum(evidence.map(hits, range(0, evidence.n_rows, _ROWS_AT_ONCE)), axis=0)
        return sizes[[np.argmax(accuracy >= accuracy.max() * (1 - TIE))]]

    def _predict(self, state: State, query: Evidence, with_weights: bool) -> tuple[Floats, Floats]:
        labels, n_rows = labels_by_row(query), n_rows_in(state)
        validation = _Validation(
            stored(state, "labels", (n_rows, query.n_trees), labels.dtype),
            stored(state, "y", (n_rows,), labels.dtype),
            stored(state, "weights", (n_rows,), float),
        )
        k = stored(state, "k", (1,), np.int64, below=max(n_rows, AUTO_SIZES[-1]) + 1)
        neighbours = nearest(state, query, int(k[0]))
        return self._vote(validation, labels, neighbours, k, query.n_classes, with_weights)

    def _vote(
        self,
        validation: _Validation,
        labels: Ints,
        neighbours: Ints,
        sizes: Ints,
        n_classes: int,
        with_weights: bool = False,
    ) -> tuple[Floats, Floats]:
        """The probabilities `[size, row, class]`, and the vote weights `[row, tree]` if wanted."""
        method, voters = self._definition()
        proba = np.zeros((len(sizes), len(labels), n_classes))
        weights = np.empty((len(labels) if with_weights else 1, labels.shape[1]))
        sums = np.empty((2, labels.shape[1]))
        _kernel_for(method)(validation, labels, neighbours, sizes, voters, sums, weights, proba)
        return proba, weights


@functools.cache
def _kernel_for(method: Method) -> Callable[..., None]:
    @kernel(allocates=False)
    def vote(
        validation: _Validation,
        labels: Ints,
        neighbours: Ints,
        sizes: Ints,
        voters: int,
        sums: Floats,
        weights_out: Floats,
        proba: Floats,
    ) -> None:
        """The sizes ascend, so each neighbourhood adds to the sums of the one before."""
        n_trees, hits, counted = labels.shape[1], sums[0], sums[1]
        for row in range(len(labels)):
            query, n_seen = labels[row], 0
            vote_weights = weights_out[min(row, len(weights_out) - 1)]  # one row, if not wanted
            for tree in range(n_trees):
                hits[tree] = counted[tree] = 0.0
            for at in range(len(sizes)):
                while n_seen < min(sizes[at], neighbours.shape[1]):
                    near = neighbours[row, n_seen]
                    neighbour, truth = validation.labels[near], validation.y[near]
                    weight = validation.weights[near]
                    for tree in range(n_trees):
                        unbroken = hits[tree] == counted[tree]
                        counts, hit = method(query[tree], neighbour[tree], truth, unbroken)
                        counted[tree] += weight if counts else 0.0
                        hits[tree] += weight if counts & hit else 0.0
                    n_seen += 1
                _select(hits, counted, voters, 1 / proba.shape[2], vote_weights)
                _count_votes(vote_weights, query, voters == FIRST_BEST, proba[at, row])

    return vote


def _select(
    hits: Floats, counted: Floats, voters: int, chance: float, vote_weights: Floats
) -> None:
    """Give each tree its vote weight. If none is competent, all are tied."""
    best = 0
    for tree in range(len(vote_weights)):
        vote_weights[tree] = hits[tree] / max(counted[tree], _TINY) * _STEPS
        best = max(best, int(vote_weights[tree]))
    if voters == ALL and best > 0:
        for tree in range(len(vote_weights)):
            vote_weights[tree] = hits[tree]
        return
    least = best - 1
    if voters == ABOVE_CHANCE:
        least = int(chance * _STEPS) + 2  # above it by more than a tie
        least = least if best >= least else 0
    for tree in range(len(vote_weights)):
        vote_weights[tree] = 1.0 if vote_weights[tree] >= least else 0.0


def _count_votes(vote_weights: Floats, labels: Ints, only_first: bool, shares: Floats) -> None:
    for tree in range(len(vote_weights)):
        shares[labels[tree]] += vote_weights[tree]
        if only_first and vote_weights[tree]:
            for later in range(tree + 1, len(vote_weights)):
                vote_weights[later] = 0.0
            break
    total = shares.sum()
    for label in range(len(shares)):
        shares[label] /= total
