"""What both searches share: the distance, and each query's nearest points so far."""

from typing import NamedTuple

import numpy as np

from silvics import Floats, Ints


class Distance(NamedTuple):
    """A squared distance is the sum over the axes of min((difference × factor)², cap)."""

    factor: Floats
    cap: Floats

    @classmethod
    def euclidean(cls, n_axes: int) -> "Distance":
        return cls(np.ones(n_axes), np.full(n_axes, np.inf))


def term(difference: float, factor: float, cap: float) -> float:
    square = (difference * factor) * (difference * factor)
    return square if square < cap else cap


class Candidates(NamedTuple):
    """The nearest points so far, `[query, k]`, the nearest first."""

    distances: Floats
    rows: Ints

    @classmethod
    def empty(cls, n_queries: int, k: int, n_rows: int) -> "Candidates":
        # No point is farther than the last row at an infinite distance, so every entry is a row.
        return cls(np.full((n_queries, k), np.inf), np.full((n_queries, k), n_rows - 1))


def beats(found: Candidates, query: int, rank: int, distance: float, row: int) -> bool:
    """Of equally near rows the first is the nearer."""
    held = found.distances[query, rank]
    return bool((distance < held) | ((distance == held) & (row < found.rows[query, rank])))


def offer(found: Candidates, query: int, distance: float, row: int) -> None:
    """Insert the row in its place, if it is nearer than the last candidate."""
    rank = found.rows.shape[1] - 1
    if beats(found, query, rank, distance, row):
        while rank and beats(found, query, rank - 1, distance, row):
            found.distances[query, rank] = found.distances[query, rank - 1]
            found.rows[query, rank] = found.rows[query, rank - 1]
            rank -= 1
        found.distances[query, rank], found.rows[query, rank] = distance, row
