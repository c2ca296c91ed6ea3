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
        parent, own = sums[parents[node]], sums[node]
        for column in range(len(own)):
            parent[column] += own[column]


def node_summaries(parents: Ints, ends: Ends, table: Table, weights: Floats) -> dict[str, Floats]:
    """The `counts` and `values` of a `Tree`, and in regression its `variance`."""
    if not table.labelled:
        return {}
    if table.is_regression:
        return _of_numbers(parents, ends, table.targets, weights)
    counts = as_floats(_class_counts(parents, ends, table, weights))
    return {"counts": counts, "values": counts}


def _class_counts(parents: Ints, ends: Ends, table: Table, weights: Floats) -> Floats:
    counts = np.zeros((len(parents), table.n_classes))
    _count_classes(counts, *ends, table.targets, weights)
    add_to_parents(counts, parents)
    return counts


@kernel(allocates=False)
def _count_classes(
    counts: Floats, rows: Ints, nodes: Ints, shares: Floats, targets: Ints, weights: Floats
) -> None:
    for row, node, share in zip(rows, nodes, shares):
        for column in targets[unsigned(row)]:
            counts[unsigned(node), unsigned(column)] += weights[unsigned(row)] * share


def _of_numbers(parents: Ints, ends: Ends, targets: Floats, weights: Floats) -> dict[str, Floats]:
    """With several targets, the variance is the mean of theirs."""
    each = [read_only(_moments(parents, *ends, as_floats(own), weights)) for own in targets.T]
    counts, means, variances = zip(*each)
    if len(each) == 1:
        return {"counts": counts[0][:, None], "values": means[0][:, None], "variance": variances[0]}
    values, variance = np.column_stack(means), np.mean(variances, axis=0)
    return {"counts": counts[0][:, None].copy(), "values": values, "variance": variance}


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
