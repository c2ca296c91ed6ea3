"""Grow a least-squares tree for class vectors, best split first, within a number of nodes."""

from typing import NamedTuple

import numpy as np

from silvics import Array, Floats, Ints, Tree, kernel
from silvics_plugins.distil.bins import MISSING, Bins

_LEFT, _RIGHT, _UNSEEN = 0, 1, 2
_LEAST_LEAF_WEIGHT, _LEAST_GAIN = 4.0, 1e-3
#: Of a node's rows, so many are read to find its split, and to find the classes that it is for.
_ROWS_FOR_A_SPLIT, _ROWS_FOR_CLASSES = 8000, 256
_SPREAD_COVERED = 0.9  # by those classes
#: A smaller target counts as 0. That saves time, and spends no split on a share that a leaf, whose
#: shares cannot go below 0, would mostly not be given.
_NEGLIGIBLE = 0.25


class Sample(NamedTuple):
    """The rows to grow on."""

    codes: Array  #: `[row, column]`, as in `Bins`
    targets: Array  #: `[row, class]`, each row with the same sum
    weights: Array


class _Nodes(NamedTuple):
    """The tree so far. A leaf holds its best split, for when its turn comes."""

    columns: Ints
    sides: Array  #: `[node, bin]`
    first_child: Ints
    spans: Ints  #: `[node]`: its start and stop in `rows`, and its depth
    rows: Array
    #: A knockout: the second half has each leaf's gain, and place `i` the better of `2i`, `2i + 1`.
    gains: Floats


class _Room(NamedTuple):
    """What a node's split is worked out in. A channel is one of `classes`, or last the weight."""

    classes: Ints
    totals: Floats  #: `[channel]`
    left: Floats
    tables: Array  #: `[channel, column, bin]`
    order: Ints  #: the bins of one column, from left to right
    spare: Array


def regrow(bins: Bins, sample: Sample, max_nodes: int, max_depth: int) -> Tree:
    """A tree within those limits, whose counts are all 1."""
    (n_rows, n_classes), width = sample.targets.shape, max(MISSING, bins.n_bins.max()) + 1
    columns, first_child = np.zeros((2, max_nodes), np.int64)
    sides, spans = np.zeros((max_nodes, width), np.uint8), np.zeros((max_nodes, 3), np.int64)
    rows, gains = np.arange(n_rows, dtype=np.uint32), np.zeros(2 * max_nodes)
    totals, left = np.zeros((2, n_classes + 1))
    tables = np.zeros((n_classes + 1, len(bins.features), width), np.float32)
    room = _Room(np.arange(n_classes), totals, left, tables, np.arange(width + 1), rows.copy())
    n = _grow(
        bins, sample, _Nodes(columns, sides, first_child, spans, rows, gains), room, max_depth
    )
    return _tree(bins, columns[:n], sides[:n], first_child[:n], n_classes)


def _tree(bins: Bins, columns: Ints, sides: Array, first_child: Ints, n_classes: int) -> Tree:
    inner = first_child > 0
    nominal = inner & bins.nominal[columns]
    last_left = (sides[:, :MISSING] == _LEFT).sum(axis=1) - 1
    known = nominal[:, None] & (sides != _UNSEEN)
    return Tree(
        feature=np.where(inner, bins.features[columns], -1),
        threshold=np.where(inner & ~nominal, bins.cuts[columns, last_left], np.nan),
        missing_go_to_left=inner & ~nominal & (sides[:, MISSING] == _LEFT),
        first_child=first_child,
        n_children=2 * inner,
        level_start=np.append(0, known.sum(axis=1).cumsum()),
        levels=known.nonzero()[1],
        level_branch=sides[known],
        counts=np.ones((len(columns), n_classes)),
    )


@kernel(allocates=False)
def _grow(bins: Bins, sample: Sample, nodes: _Nodes, room: _Room, max_depth: int) -> int:
    """Returns the number of nodes."""
    spans, n_searched, n_nodes = nodes.spans, 0, 1
    spans[0, 1] = len(nodes.rows)
    while n_nodes + 2 <= len(spans):
        for new in range(n_searched, n_nodes):
            rows = nodes.rows[spans[new, 0] : spans[new, 1]]
            if spans[new, 2] < max_depth and len(rows) > 1:
                gain, nodes.columns[new] = _search(bins, sample, rows, room, nodes.sides[new])
                _enter(nodes.gains, new, gain)
        if nodes.gains[1] == 0:
            break
        node = _winner(nodes.gains)
        _enter(nodes.gains, node, 0.0)
        start, stop, depth = spans[node, 0], spans[node, 1], spans[node, 2] + 1
        codes = sample.codes[:, nodes.columns[node]]
        middle = start + _partition(nodes.rows[start:stop], room.spare, codes, nodes.sides[node])
        spans[n_nodes, 0], spans[n_nodes, 1], spans[n_nodes, 2] = start, middle, depth
        spans[n_nodes + 1, 0], spans[n_nodes + 1, 1], spans[n_nodes + 1, 2] = middle, stop, depth
        nodes.first_child[node], n_searched, n_nodes = n_nodes, n_nodes, n_nodes + 2
    return n_nodes


def _enter(gains: Floats, node: int, gain: float) -> None:
    at = len(gains) // 2 + node
    gains[at] = gain
    while at > 1:
        at //= 2
        gains[at] = max(gains[2 * at], gains[2 * at + 1])


def _winner(gains: Floats) -> int:
    at = 1
    while at < len(gains) // 2:
        at = 2 * at + (gains[2 * at] < gains[at])
    return at - len(gains) // 2


def _search(
    bins: Bins, sample: Sample, rows: Array, room: _Room, sides: Array
) -> tuple[float, int]:
    """The fall in squared error of the best split, and its column. It is written to `sides`."""
    step = len(rows) // _ROWS_FOR_A_SPLIT + 1
    n = _choose_classes(sample.targets, rows[:: len(rows) // _ROWS_FOR_CLASSES + 1], room)
    _tabulate(sample, rows[::step], n, room)
    best, best_column = 0.0, 0
    for column in range(len(bins.features)):
        nominal = bins.nominal[column]
        has_missing = not nominal and room.tables[n, column, MISSING] > 0
        for missing_first in range(1 + has_missing):
            order = room.order[: _sort_bins(bins, column, n, missing_first, room)]
            gain, cut, is_lighter = _best_cut(order, column, n, room)
            if gain > max(best, _LEAST_GAIN) and cut >= missing_first:
                best, best_column = gain, column
                _write_sides(order, cut, nominal, sides)
                if not nominal:  # where no number was missing, one takes the heavier side
                    sides[MISSING] = not missing_first if has_missing else is_lighter
    return best * step, best_column


def _choose_classes(targets: Array, rows: Array, room: _Room) -> int:
    """List the classes whose targets vary most, and return how many there are."""
    n_classes, sums, spread = len(room.classes), room.totals, room.left
    if n_classes <= 2:
        return 1  # the other mirrors it
    sums[:] = spread[:] = 0
    for row in rows:
        for label in range(n_classes):
            sums[label] += targets[row, label]
            spread[label] += targets[row, label] ** 2
    for label in range(n_classes):
        spread[label] -= sums[label] ** 2 / len(rows)
    n, lacking = 0, _SPREAD_COVERED * spread.sum()
    while n == 0 or (lacking > 0 and n < n_classes):
        widest = 0
        for label in range(n_classes):
            widest = label if spread[label] > spread[widest] else widest
        room.classes[n], lacking, spread[widest] = widest, lacking - spread[widest], -np.inf
        n += 1
    return n


def _tabulate(sample: Sample, rows: Array, n: int, room: _Room) -> None:
    room.totals[:] = 0
    room.tables[: n + 1] = 0
    for row in rows:
        codes, weight = sample.codes[row], sample.weights[row]
        for channel in range(n + 1):
            target = sample.targets[row, room.classes[channel]] if channel < n else np.float32(1)
            if abs(target) > _NEGLIGIBLE:
                value, table = weight * target, room.tables[channel]
                room.totals[channel] += value
                for column in range(len(codes)):
                    table[column, codes[column]] += value


def _sort_bins(bins: Bins, column: int, n: int, missing_first: int, room: _Room) -> int:
    """List and count the bins that hold rows. Nominal values go by their mean target."""
    order, weights, n_found = room.order, room.tables[n, column], missing_first
    order[0] = MISSING
    for each in range(bins.n_bins[column]):
        order[np.uint64(n_found)] = each
        n_found += weights[each] > 0
    if not bins.nominal[column]:
        order[n_found] = MISSING
        return int(n_found + (weights[MISSING] > 0 and not missing_first))
    sums = room.tables[0, column]
    for placed in range(1, n_found):
        at, each, mean = placed, order[placed], sums[order[placed]] / weights[order[placed]]
        while at and sums[order[at - 1]] > mean * weights[order[at - 1]]:
            order[at] = order[at - 1]
            at -= 1
        order[at] = each
    return n_found


def _best_cut(order: Ints, column: int, n: int, room: _Room) -> tuple[float, int, bool]:
    """The greatest fall in squared error, the last place on its left, and if that is lighter."""
    left, totals, best, cut, is_lighter = room.left, room.totals, 0.0, -1, False
    weight = totals[n]
    for channel in range(n if len(order) > 1 else 0):
        left[channel] = 0
    a = 0.0
    for place in range(len(order) - 1):
        each, apart = np.uint64(order[place]), 0.0
        a += room.tables[n, column, each]
        for channel in range(n):
            left[channel] += room.tables[channel, column, each]
            apart += (left[channel] * weight - totals[channel] * a) ** 2
        b = weight - a
        if apart > best * (a * b * weight) and min(a, b) >= _LEAST_LEAF_WEIGHT:
            best, cut, is_lighter = apart / (a * b * weight), place, a < b
    return best, cut, is_lighter


def _write_sides(order: Ints, cut: int, nominal: bool, sides: Array) -> None:
    if nominal:
        sides[:] = _UNSEEN
        for place, each in enumerate(order):
            sides[each] = place > cut
    else:  # midway between the bins that hold rows
        last = (order[cut] + order[cut + 1] - 1) // 2 if order[cut + 1] != MISSING else MISSING
        for each in range(MISSING):
            sides[each] = each > last


def _partition(rows: Array, spare: Array, codes: Array, sides: Array) -> int:
    """Put the rows that go right last, and return how many do not."""
    n_left = n_right = 0
    for row in rows:
        right = sides[codes[row]] == _RIGHT
        rows[np.uint64(n_left)] = spare[np.uint64(n_right)] = row
        n_left += not right
        n_right += right
    for at in range(n_right):
        rows[n_left + at] = spare[at]
    return n_left
