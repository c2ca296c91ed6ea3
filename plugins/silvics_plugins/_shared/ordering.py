"""What the selectors share that put the trees in order and keep the first of them."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from silvics import TIE, Bools, Evidence, Floats, Ints


class Ordering:
    """A selector whose `order` yields the trees one by one. It is run only as far as needed."""

    __slots__ = ()

    def order(self, evidence: Evidence) -> Iterator[int]:
        raise NotImplementedError

    def select(self, evidence: Evidence, sizes: Sequence[int]) -> list[Ints]:
        order = np.fromiter(islice(self.order(evidence), max(sizes)), np.intp)
        return [order[:size] for size in sizes]


def take_best(scores: Floats, left: Bools) -> int:
    """The first of the trees `left` with the highest score. It is then no longer left."""
    best = int(np.argmax(left & (scores >= scores[left].max() - TIE)))
    left[best] = False
    return best


def descending(scores: Floats) -> Iterator[int]:
    """The trees from the highest score down; in a tie, by position."""
    left = np.ones(len(scores), bool)
    while left.any():
        yield take_best(scores, left)
