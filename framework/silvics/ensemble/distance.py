"""The distance between two labelled partitions, under any measure."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from silvics.arrays import Ints
from silvics.data.labels import as_labels, encode_labels, find_classes
from silvics.data.schema import Feature, Schema
from silvics.data.table import Table
from silvics.ensemble.evidence import Evidence
from silvics.ensemble.partition import LabelledPartition
from silvics.ensemble.pool import Pool
from silvics.registry import defaults
from silvics.tree.tree import Tree


def distance(
    a: LabelledPartition, b: LabelledPartition, measure: Any = defaults.MEASURE, *, y: Any = None
) -> float:
    """How far apart two partitions of the same rows are. Some measures need the true labels `y`."""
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
    n_leaves = len(labels) if len(labels) > 1 else 0
    leaves, nothing = np.eye(n_classes)[labels], np.zeros(n_leaves, dtype=int)
    return Tree(
        feature=[feature if n_leaves else -1, *nothing - 1],
        threshold=np.full(n_leaves + 1, np.nan),
        missing_go_to_left=np.zeros(n_leaves + 1),
        first_child=[n_leaves > 0, *nothing],
        n_children=[n_leaves, *nothing],
        level_start=[0, n_leaves, *nothing + n_leaves],
        levels=np.arange(n_leaves),
        level_branch=np.arange(n_leaves),
        counts=np.vstack([leaves.sum(axis=0), leaves[:n_leaves]]),
    )
