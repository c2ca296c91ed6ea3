"""A node's rows, and the one place that knows how they add up.

Under class counts a row is a label and a weight; under a criterion's own statistics it is a vector.
The number of dimensions of `weights` tells which. numba knows it from the argument's type, and
compiles only the branch that applies.
"""

from typing import Any

import numpy as np

from silvics.arrays import Array, Floats
from silvics.compiler.intrinsics import address_of, array_at, as_matrix, signed, unsigned
from silvics.compiler.vectors import load, store
from silvics.tree.grow.records import Node
from silvics.tree.grow.workspace import (
    CLASS_COUNTS,
    CODE_LANES,
    LANES,
    Histogram,
    NodeRows,
    Parameters,
    Workspace,
)


def dequantised(total: float, unit: float) -> float:
    """A sum as the criterion sees it. An integer counts units; a float is scaled already."""
    return total if isinstance(total, float) else total * unit


def add_row(sums: Array, label: int, weights: Array, row: int) -> None:
    if weights.ndim == 1:
        sums[label] += weights[row]
    else:
        for column in range(len(sums)):
            sums[column] += weights[row, column]


def copy_row(source: Array, row: int, target: Array, at: int) -> None:
    if source.ndim == 1:
        target[at] = source[row]
    else:
        for column in range(source.shape[1]):
            target[at, column] = source[row, column]


def weight_of(parameters: Parameters, sums: Array) -> Any:
    """The weight of the rows that have these sums."""
    if parameters.weight_column != CLASS_COUNTS:
        return sums[parameters.weight_column]
    total = sums[0]
    for column in range(1, len(sums)):
        total += sums[column]
    return total


def clear(sums: Array) -> None:
    for column in range(len(sums)):
        sums[column] = 0


def fill_histogram(
    histogram: Histogram, slots: Array, labels: Array, weights: Array, shape: tuple[int, int]
) -> None:
    """Sum the rows into the histogram `[slot, column]`."""
    (n_slots, n_columns), cells = shape, histogram.sums
    clear(cells[: n_slots * n_columns])
    if weights.ndim == 1:
        # In two passes, since a processor may hold back a load until it knows where a store goes.
        for i in range(0, len(weights), CODE_LANES):
            places = load(slots, i, CODE_LANES) * n_columns + load(labels, i, CODE_LANES)
            store(histogram.cells, i, places)
        for i in range(len(weights)):
            cells[histogram.cells[i]] += weights[i]
    # numba compiles the function again for each constant, with its inner loop unrolled.
    elif n_columns == 2:
        _add_vectors(cells, slots, weights, n_slots, 2)
    elif n_columns == 3:
        _add_vectors(cells, slots, weights, n_slots, 3)
    else:
        # Wider statistics are padded to whole vectors.
        flat = array_at(address_of(weights), (weights.size,), np.float64)
        for column in range(0, n_columns, LANES):
            for i in range(len(weights)):
                at = slots[i] * n_columns + column
                store(cells, at, load(cells, at, LANES) + load(flat, i * n_columns + column, LANES))


def _add_vectors(cells: Array, slots: Array, weights: Array, n_slots: int, n_columns: int) -> None:
    histogram, rows = (
        as_matrix(cells, n_slots, n_columns),
        as_matrix(weights, len(weights), n_columns),
    )
    for i in range(len(rows)):
        for column in range(n_columns):
            histogram[slots[i], column] += rows[i, column]


def append_collapsed(sums: Array, labels: Array, weights: Array, n_rows: int) -> int:
    """Append the fewest rows that add up to these sums, and return the new number of rows."""
    if weights.ndim == 1:
        for label in range(len(sums)):
            labels[n_rows], weights[n_rows] = label, sums[label]
            n_rows += sums[label] > 0
        return n_rows
    is_any = False
    for column in range(len(sums)):
        weights[n_rows, column] = sums[column]
        is_any |= sums[column] != 0
    return n_rows + is_any


def is_pure(sums: Floats, rows: Array, statistics: Floats | None) -> bool:
    """Whether a node's rows are all alike to the criterion. Only classes show that in the sums."""
    if statistics is None:
        n_present = 0
        for count in sums:
            n_present += count > 0
        return n_present <= 1
    for row in rows[1:]:
        for column in range(statistics.shape[1]):
            if statistics[row, column] != statistics[rows[0], column]:
                return False
    return True


def gather_rows(
    parameters: Parameters,
    work: Workspace,
    node: Node,
    sums: Floats,
    weights: Array,
    fractions: Array | None,
) -> NodeRows:
    """A node's labels and weights in order, without its absent classes if the criterion allows."""
    rows, samples, n_columns = work.rows.order[node.start : node.stop], work.samples, 0
    if weights.ndim == 1:
        class_in, column_of = work.splits.classes[0], work.splits.classes[1]
        per_unit = 1 / work.state[0].unit
        for label in range(len(sums)):
            class_in[n_columns], column_of[label] = label, n_columns
            samples.totals[n_columns] = signed(sums[label] * per_unit)
            samples.dequantised_totals[n_columns] = sums[label]
            n_columns += (sums[label] > 0) | (not parameters.symmetric)
        for i in range(len(rows)):
            samples.labels[i] = column_of[work.rows.y[rows[i]]]
            weights[i] = entry_weight(work, node.start + i, rows[i], fractions)
        for i in range(LANES):
            weights[unsigned(len(rows) + i)] = 0
        totals = samples.totals[:n_columns]
    else:
        totals = sums
        for column in range(len(sums)):
            samples.dequantised_totals[column] = sums[column]
        if not (node.is_presorted and parameters.presorts_all):
            source = array_at(address_of(work.rows.sums), (work.rows.sums.size,), np.float64)
            target, width = array_at(address_of(weights), (weights.size,), np.float64), len(sums)
            for column in range(0, width, LANES):
                for i in range(len(rows)):  # a narrow row runs over into the next, which follows
                    store(target, i * width + column, load(source, rows[i] * width + column, LANES))
    return NodeRows(rows, samples.labels, weights[: len(rows)], totals, samples.dequantised_totals)


def entry_weight(work: Workspace, entry: int, row: int, fractions: Array | None) -> int:
    """The weight, in units, of the row at some place in `rows.order`."""
    return signed(work.rows.weights[row] if fractions is None else fractions[unsigned(entry)])
