"""Round weights and statistics to whole numbers of a unit, so that their sums are exact."""

import math

import numpy as np

from silvics.arrays import Array, Floats
from silvics.compiler.capture import in_any_order
from silvics.tree.grow.records import Node
from silvics.tree.grow.samples import entry_weight
from silvics.tree.grow.workspace import Parameters, Workspace

#: A unit is this many bits below the whole, which leaves a float room for the rounding of rows.
_WEIGHT_BITS, _STATISTIC_BITS = 48, 52
_LEAST_EXPONENT = -1000  # so that one over a unit is finite


@in_any_order
def total_weight(weights: Floats) -> float:
    total = 0.0
    for row in range(len(weights)):
        total += weights[row]
    return total


def quantise_weights(weights: Floats, rows: Array, whole: Array) -> float:
    """Fill in `whole` for these rows, none with 0, and return the unit."""
    unit = _unit(total_weight(weights), _WEIGHT_BITS)
    for row in rows:
        whole[row] = max(int(weights[row] * (1 / unit) + 0.5), 1)
    return unit


def quantise_statistics(
    parameters: Parameters,
    work: Workspace,
    node: Node,
    sums: Floats,
    statistics: Floats,
    fractions: Array | None,
) -> None:
    """Fill in `rows.sums` for a node's rows, and the node's own sums.

    Each statistic gets a unit that suits this node, so an outlier elsewhere costs it no digits.
    """
    rows, own, weight = (
        work.rows.order[node.start : node.stop],
        work.rows.sums,
        parameters.weight_column,
    )
    total, unit = 0.0, work.state[0].unit
    for i in range(len(rows)):
        own[rows[i], weight] = entry_weight(work, node.start + i, rows[i], fractions) * unit
        total += own[rows[i], weight]
    sums[weight] = total
    for column in range(len(sums)):
        if column == weight:
            continue
        if column >= statistics.shape[1]:  # padding
            sums[column] = 0.0
            for row in rows:
                own[row, column] = 0.0
            continue
        size = total = 0.0
        for row in rows:
            size += abs(own[row, weight] * statistics[row, column])
        unit = _unit(size, _STATISTIC_BITS)
        for row in rows:
            own[row, column] = (
                np.rint(own[row, weight] * statistics[row, column] * (1 / unit)) * unit
            )
            total += own[row, column]
        sums[column] = total


def _unit(total: float, bits: int) -> float:
    """A power of two, so that whole weights stay whole."""
    return math.ldexp(1.0, max(math.frexp(total)[1] - bits, _LEAST_EXPONENT))
