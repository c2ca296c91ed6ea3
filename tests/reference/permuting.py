"""The rise in a tree's squared error when a feature is permuted, by predicting every row again."""

import numpy as np

from silvics import Pool


def rises_in_loss(tree, table, rows, weights):
    """Each of `rows` gets the value of the next."""
    targets = table.targets[rows]
    truth = targets if table.is_regression else np.eye(table.n_classes)[targets].sum(axis=1)

    def loss(values):
        errors = Pool([tree]).predict_proba(table.with_values(values)) - truth
        return weights[rows] @ (errors**2).sum(axis=1)

    rises = []
    for feature in range(table.n_features):
        values = table.values[rows]
        values[:, feature] = np.roll(values[:, feature], -1)
        rises.append(loss(values) - loss(table.values[rows]))
    return np.array(rises)
