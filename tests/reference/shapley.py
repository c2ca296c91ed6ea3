"""SHAP values by their definition: every subset of the features is tried."""

import itertools
import math

import numpy as np


def expected(tree, values, row, known, missing_codes, node=0):
    """What the tree predicts if only the features `known` are; the others follow the cover."""
    children, feature = list(tree.children(node)), tree.feature[node]
    if not children:
        return values[node]

    def beneath(child):
        return expected(tree, values, row, known, missing_codes, child)

    cover = tree.counts.sum(axis=1)
    passing = cover[children].sum()
    shares = cover[children] / passing if passing else np.full(len(children), 1 / len(children))
    levels, branches = (each.tolist() for each in tree.known_levels(node))
    value = row[feature]
    spreads = tree.missing_spreads is not None and tree.missing_spreads[node]
    if feature not in known or (spreads and (np.isnan(value) or value == missing_codes[feature])):
        mean = sum(share * beneath(child) for share, child in zip(shares, children))
        stopping = 1 - passing / cover[node] if feature not in known and cover[node] else 0
        return (1 - stopping) * mean + stopping * values[node]
    if levels:
        return beneath(children[branches[levels.index(value)]]) if value in levels else values[node]
    left = tree.missing_go_to_left[node] if np.isnan(value) else value <= tree.threshold[node]
    return beneath(children[0 if left else 1])


def shapley(model, row, background=None):
    """The values `[feature, output]` of one encoded row, and the base.

    Given `background` rows, an unknown feature takes its value from each of those in turn.
    """
    n, pool, codes = len(row), model.pool, model.schema.missing_codes
    weights = pool.weights if pool.link else pool.weights / pool.weights.sum()
    members = [(t, pool.node_values(at), weights[at]) for at, t in enumerate(pool.trees)]

    def output(row, known):
        total = sum(w * expected(t, v, row, known, codes) for t, v, w in members)
        return total + pool.bias if pool.link else total

    def game(known):
        if background is None:
            return output(row, known)
        mixtures = np.where(np.isin(range(n), known), row, background)
        return np.mean([output(each, range(n)) for each in mixtures], axis=0)

    worth = {
        frozenset(known): game(known)
        for size in range(n + 1)
        for known in itertools.combinations(range(n), size)
    }
    values = [
        sum(
            (worth[known | {feature}] - worth[known]) / (n * math.comb(n - 1, len(known)))
            for known in worth
            if feature not in known
        )
        for feature in range(n)
    ]
    return np.array(values), worth[frozenset()]
