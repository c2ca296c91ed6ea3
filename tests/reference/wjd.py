"""The weighted Jaccard distance by its matrix definition, in exact fractions up to the root."""

import math
from collections import Counter
from fractions import Fraction


def blocks_labelled(partition, label):
    """The blocks with this label, each as a set of rows."""
    blocks = {}
    for row, (block, own) in enumerate(zip(partition.blocks, partition.labels)):
        if own == label:
            blocks.setdefault(block, set()).add(row)
    return {frozenset(rows) for rows in blocks.values()}


def _size(rows, weights):
    return sum(Fraction(weights[row]) for row in rows)


def class_distance(first, second, weights):
    """d_c = √((m1 − m2)ᵀ J (m1 − m2)), over every block that either set of blocks has."""
    difference = {
        block: _size(block, weights) * ((block in first) - (block in second))
        for block in first | second
    }
    square = sum(
        difference[a] * _size(a & b, weights) / _size(a | b, weights) * difference[b]
        for a in difference
        for b in difference
        if a & b
    )
    return math.sqrt(square) / sum(weights)


def wjd(a, b, weights=None):
    weights = [1] * len(a) if weights is None else list(map(float, weights))
    total = 0.0
    for label in {*a.labels, *b.labels}:
        first, second = blocks_labelled(a, label), blocks_labelled(b, label)
        gamma = sum(_size(block, weights) for block in [*first, *second]) / (2 * sum(weights))
        total += gamma * class_distance(first, second, weights)
    return total


def rcjac(a, b, weights=None):
    return wjd(*(type(each)(each.blocks, [0] * len(each)) for each in (a, b)), weights)


def cross_sums(a, b, classes, weights=None):
    """Σ|A||B| J(A, B) over the pairs of blocks that have each label."""
    sizes, others, overlaps = Counter(), Counter(), Counter()
    weights = [1] * len(a) if weights is None else weights
    rows = zip(*(each.tolist() for each in (a.blocks, b.blocks, a.labels, b.labels)), weights)
    for first, second, label, other_label, weight in rows:
        sizes[first] += weight
        others[second] += weight
        if label == other_label and weight:
            overlaps[first, second, label] += weight
    sums = dict.fromkeys(classes, 0.0)
    for (first, second, label), both in overlaps.items():
        sums[label] += sizes[first] * others[second] * both / (sizes[first] + others[second] - both)
    return list(sums.values())
