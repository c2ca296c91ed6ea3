"""What the training rows say of each node: its class counts, or its target's mean and variance."""

import numpy as np

from silvics.arrays import Floats, Ints, as_floats, read_only
from silvics.compiler import kernel
from silvics.compiler.intrinsics import unsigned
from silvics.data.table import Table
from silvics.tree.predict.spreading import Ends

_TINY = float(np.finfo(float).tiny)


@kernel(allocates=False)
def add_to_parents(sums: Floats, parents: Ints) -> None:
    for node in range(len(sums) - 1, 0, -1):
        for column in range(sums.shape[1]):
            sums[parents[node], column] += sums[node, column]


def node_summaries(parents: Ints, ends: Ends, table: Table, weights: Floats) -> dict[str, Floats]:
    """The `counts` and `values` of a `Tree`, and in regression its `variance`."""
    if not table.labelled:
        return {}
    if table.is_regression:
        counts, mean, variance = target_moments(parents, ends, table.target, weights)
        return {"counts": counts, "values": mean, "variance": variance}
    counts = as_floats(class_counts(parents, ends, table, weights))
    return {"counts": counts, "values": counts}


def class_counts(parents: Ints, ends: Ends, table: Table, weights: Floats) -> Floats:
    cells = ends.nodes * table.n_classes + table.y[ends.rows]
    flat = np.bincount(cells, weights[ends.rows] * ends.shares, len(parents) * table.n_classes)
    counts = np.asarray(flat, float).reshape(len(parents), -1)
    add_to_parents(counts, parents)
    return counts


def target_moments(
    parents: Ints, ends: Ends, target: Floats, weights: Floats
) -> tuple[Floats, Floats, Floats]:
    """The weight `[node, 1]`, the mean `[node, 1]` and the variance `[node]`."""
    moments = read_only(_moments(parents, *ends, target, weights))
    return moments[0, :, None], moments[1, :, None], moments[2]


@kernel
def _moments(
    parents: Ints, rows: Ints, nodes: Ints, shares: Floats, target: Floats, weights: Floats
) -> Floats:
    moments = np.zeros((3, len(parents)))
    for row, node, share in zip(rows, nodes, shares):
        _merge(moments, unsigned(node), weights[unsigned(row)] * share, target[unsigned(row)], 0.0)
    for node in range(len(parents) - 1, 0, -1):
        at = unsigned(node)
        _merge(moments, unsigned(parents[at]), moments[0, at], moments[1, at], moments[2, at])
    return moments


def _merge(moments: Floats, node: int, weight: float, mean: float, variance: float) -> None:
    """Chan's update, which loses nothing to a large offset, and keeps a lone value exact."""
    moments[0, node] += weight
    share, gap = weight / max(moments[0, node], _TINY), mean - moments[1, node]
    moments[1, node] += share * gap
    moments[2, node] = (1 - share) * (moments[2, node] + share * gap * gap) + share * variance
