"""Dense points in groups of 64 nearby ones, each with its bounding box, as a k-d tree's leaves.

A group of nearby queries visits the groups from the nearest box on. In few dimensions the boxes
rule most points out. In many they do not, and the search becomes a comparison of all pairs, 64
points side by side and each read from memory once for 64 queries.
"""

from typing import NamedTuple

import numpy as np

from silvics import Floats, Ints, kernel
from silvics_plugins._shared.neighbours.candidates import Candidates, Distance, beats, offer, term

_GROUP = 64


class Boxes(NamedTuple):
    points: Floats  #: `[group, axis, place]`; the last group is padded
    rows: Ints  #: `[group, place]`, ascending within a group
    lowest: Floats  #: `[axis, group]`
    highest: Floats
    n_rows: int


def compact_groups(points: Floats, metric: Distance) -> list[Ints]:
    """The rows in groups of nearby points, found by halving them along their widest axis."""

    def halve(rows: Ints) -> list[Ints]:
        if len(rows) <= _GROUP:
            return [np.sort(rows)]
        n_first = -(-len(rows) // _GROUP) // 2 * _GROUP
        if points.shape[1]:
            rows = rows[np.argpartition(points[rows, _widest(points, rows, metric)], n_first)]
        return halve(rows[:n_first]) + halve(rows[n_first:])

    return halve(np.arange(len(points)))


def build(points: Floats, metric: Distance) -> Boxes:
    groups = compact_groups(points, metric)
    rows = np.pad(np.concatenate(groups), (0, -len(points) % _GROUP), "edge").reshape(-1, _GROUP)
    grouped = np.ascontiguousarray(points[rows].transpose(0, 2, 1))
    lowest, highest = grouped.min(axis=2).T.copy(), grouped.max(axis=2).T.copy()
    return Boxes(grouped, rows, lowest, highest, len(points))


def nearest(boxes: Boxes, metric: Distance, points: Floats, k: int) -> Ints:
    """The rows `[query, k]` nearest to one of the `compact_groups` of points; 1 ≤ k ≤ n_rows."""
    found = Candidates.empty(len(points), k, boxes.n_rows)
    gaps = _gaps(boxes, metric, points.min(axis=0), points.max(axis=0))
    queries = np.ascontiguousarray(points.T)
    _visit(boxes, metric, queries, np.argsort(gaps), gaps, found, np.empty((2, _GROUP)))
    return found.rows


@kernel
def _gaps(boxes: Boxes, metric: Distance, lowest: Floats, highest: Floats) -> Floats:
    """The squared distance from one box to each of the `boxes`."""
    gaps = np.zeros(len(boxes.rows))
    for axis in range(len(lowest)):
        factor, cap = metric.factor[axis], metric.cap[axis]
        for group in range(len(gaps)):
            above = boxes.lowest[axis, group] - highest[axis]
            below = lowest[axis] - boxes.highest[axis, group]
            gaps[group] += term(max(above, below, 0.0), factor, cap)
    return gaps


@kernel(allocates=False)
def _visit(
    boxes: Boxes,
    metric: Distance,
    queries: Floats,
    order: Ints,
    gaps: Floats,
    found: Candidates,
    scratch: Floats,
) -> None:
    bounds, distances = scratch[0], scratch[1]
    for group in order:
        _bound(boxes, group, metric, queries, bounds)
        radius = 0.0
        for query in range(queries.shape[1]):
            if beats(found, query, -1, bounds[query], boxes.rows[group, 0]):
                _measure(boxes.points, group, metric, queries, query, distances)
                _keep_nearest(found, query, distances, boxes, group)
            radius = max(radius, found.distances[query, -1])
        if gaps[group] > radius:
            return


def _bound(boxes: Boxes, group: int, metric: Distance, queries: Floats, bounds: Floats) -> None:
    """Each query's distance to a box, which no point inside is nearer than."""
    for query in range(_GROUP):
        bounds[query] = 0.0
    for axis in range(len(queries)):
        lowest, highest = boxes.lowest[axis, group], boxes.highest[axis, group]
        factor, cap = metric.factor[axis], metric.cap[axis]
        for query in range(queries.shape[1]):
            value = queries[axis, query]
            inside = lowest if value < lowest else value
            bounds[query] += term(value - (highest if inside > highest else inside), factor, cap)


def _measure(
    points: Floats, group: int, metric: Distance, queries: Floats, query: int, distances: Floats
) -> None:
    for place in range(_GROUP):
        distances[place] = 0.0
    for axis in range(len(queries)):
        value, factor, cap = queries[axis, query], metric.factor[axis], metric.cap[axis]
        for place in range(_GROUP):
            distances[place] += term(value - points[group, axis, place], factor, cap)


def _keep_nearest(
    found: Candidates, query: int, distances: Floats, boxes: Boxes, group: int
) -> None:
    radius, n_within = found.distances[query, -1], 0
    for place in range(_GROUP):  # a count vectorises, and mostly finds none
        n_within += distances[place] <= radius
    if n_within:
        for place in range(min(_GROUP, boxes.n_rows - group * _GROUP)):
            if distances[place] <= radius:
                offer(found, query, distances[place], boxes.rows[group, place])
                radius = found.distances[query, -1]


@kernel(allocates=False)
def _widest(points: Floats, rows: Ints, metric: Distance) -> int:
    """The axis on which a sample of pairs of these rows are farthest apart."""
    widest, most, half = 0, -1.0, len(rows) // 2
    for axis in range(points.shape[1]):
        spread = 0.0
        for at in range(0, half, max(half // _GROUP, 1)):
            difference = points[rows[at], axis] - points[rows[at + half], axis]
            spread += term(difference, metric.factor[axis], metric.cap[axis])
        if spread > most:
            widest, most = axis, spread
    return widest
