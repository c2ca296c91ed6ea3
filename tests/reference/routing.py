"""Prediction, slowly: one row down one tree at a time."""

import math

import numpy as np


def end_node(tree, row):
    node = 0
    while tree.n_children[node]:
        value = row[tree.feature[node]]
        own = slice(tree.level_start[node], tree.level_start[node + 1])
        branch_of = dict(zip(tree.levels[own].tolist(), tree.level_branch[own].tolist()))
        if branch_of and value not in branch_of:
            break
        if branch_of:
            branch = branch_of[value]
        elif math.isnan(value) and tree.missing_spreads is not None and tree.missing_spreads[node]:
            break
        elif math.isnan(value):
            branch = 0 if tree.missing_go_to_left[node] else 1
        else:
            branch = 0 if value <= tree.threshold[node] else 1
        node = tree.first_child[node] + branch
    return node


def end_nodes(trees, X):
    """`[tree, row]`."""
    return np.array([[end_node(tree, row) for row in X] for tree in trees])


def vote(trees, values, weights, X):
    """The weighted mean of the end nodes' class vectors, each divided by its sum."""
    vectors = np.array([each[nodes] for each, nodes in zip(values, end_nodes(trees, X))])
    return np.average(vectors / vectors.sum(axis=2, keepdims=True), axis=0, weights=weights)
