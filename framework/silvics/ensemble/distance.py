"""The distance between two labelled partitions, under any measure."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from silvics.arrays import Array, Ints
from silvics.data.labels import as_labels, encode_labels, find_classes
from silvics.data.schema import Feature, Schema
from silvics.data.table import Table
from silvics.ensemble.evidence import Evidence
from silvics.ensemble.partition import LabelledPartition
from silvics.ensemble.pool import Pool
from silvics.registry import declared, defaults, describe, resolve
from silvics.tree.tree import Tree


def distance(
    a: LabelledPartition, b: LabelledPartition, measure: Any = defaults.MEASURE, *, y: Any = None
) -> float:
    """How far apart two labelled partitions of the same rows are.

    Parameters
    ----------
    a, b : LabelledPartition
    measure : name, spec, instance or function, default "wjd"
    y : array, optional
        The true labels, which some measures need.

    Returns
    -------
    float
        Larger is more diverse.

    Examples
    --------
    >>> import silvics
    >>> a = silvics.LabelledPartition(blocks=[0, 0, 1, 1], labels=["p", "p", "q", "q"])
    >>> b = silvics.LabelledPartition(blocks=[0, 0, 0, 1], labels=["p", "p", "p", "q"])
    >>> silvics.distance(a, b, "disagreement")
    0.25
    """
    measure = resolve("measure", measure)
    if declared(measure, "needs_trees"):
        raise ValueError(
            f"The measure {describe('measure', measure)!r} compares the trees themselves, and a "
            "partition has none; use silvics.diversity(forest, X, measure)"
        )
    return float(evidence_of([a, b], y).distances(measure)[0, 1])


def evidence_of(partitions: Sequence[LabelledPartition], y: Any = None) -> Evidence:
    """Evidence in which each partition is a tree of depth one, with a leaf for each block."""
    if len(sizes := {len(partition) for partition in partitions}) > 1:
        raise ValueError(f"The partitions must cover the same rows, but have {sorted(sizes)} rows")
    truth = [] if y is None else [as_labels(y, len(partitions[0]))]
    classes = find_classes(*(partition.labels for partition in partitions), *truth)
    features, columns, trees = [], [], []
    for position, partition in enumerate(partitions):
        _, first_rows, blocks = np.unique(partition.blocks, return_index=True, return_inverse=True)
        features.append(Feature(f"block{position}", "nominal", tuple(range(len(first_rows)))))
        columns.append(blocks)
        labels = encode_labels(partition.labels[first_rows], classes)
        trees.append(_stump(position, labels, len(classes)))
    codes = encode_labels(truth[0], classes) if truth else None
    table = Table(Schema(tuple(features)), np.column_stack(columns).astype(float), classes, codes)
    return Evidence(Pool(trees), table)


def _stump(feature: int, labels: Ints, n_classes: int) -> Tree:
    """A root with a leaf for each label. With one label, the root is that leaf."""
    n_leaves = len(labels) if len(labels) > 1 else 0
    votes = np.equal.outer(labels, np.arange(n_classes)).astype(float)

    def per_node(root: Any, leaf: Any) -> Array:
        return np.append(root, np.full(n_leaves, leaf))

    return Tree(
        feature=per_node(feature if n_leaves else -1, -1),
        threshold=per_node(np.nan, np.nan),
        missing_go_to_left=per_node(False, False),
        first_child=per_node(1 if n_leaves else 0, 0),
        n_children=per_node(n_leaves, 0),
        level_start=np.append(0, per_node(n_leaves, n_leaves)),
        levels=np.arange(n_leaves),
        level_branch=np.arange(n_leaves),
        counts=np.vstack([votes.sum(axis=0), votes[:n_leaves]]),
    )
