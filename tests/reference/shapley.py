"""Path-dependent SHAP values by their definition: every subset of the features is tried."""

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


def shapley(model, row):
    """The values `[feature, output]` of one encoded row, and the base."""
    n, rule, codes = len(row), model.pool.rule, model.schema.missing_codes
    members = [(t, t.normalised(v), w) for t, v, w in zip(model.trees, rule.values, rule.weights)]
    worth = {
        frozenset(known): sum(w * expected(t, v, row, known, codes) for t, v, w in members)
        / rule.weights.sum()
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
