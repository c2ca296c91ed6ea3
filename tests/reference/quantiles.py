"""Quantiles of the training targets that share a leaf with a row, by listing them."""

import numpy as np


def neighbours(forest, X, y, row_ends):
    """For each tree, the targets of its sample's rows that end where the row does."""
    ends = forest.apply(X)
    return [
        y[rows][ends[rows, tree] == row_ends[tree]]
        for tree, rows in enumerate(forest.estimators_samples_)
    ]


def quantiles(forest, X, y, queries, levels, method="linear", out_of_bag=False):
    result, samples = [], forest.estimators_samples_
    for row, row_ends in enumerate(forest.apply(queries)):
        leaves = neighbours(forest, X, y, row_ends)
        if out_of_bag:
            leaves = [leaf for leaf, rows in zip(leaves, samples) if row not in rows]
        result.append(np.quantile(np.concatenate(leaves), levels, method=method))
    return np.array(result)
