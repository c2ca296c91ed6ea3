"""A least-squares tree for class vectors, by trying every split of every leaf at each step."""

import itertools

import numpy as np


def _error(targets, weights):
    mean = np.average(targets, axis=0, weights=weights)
    return weights @ np.square(targets - mean).sum(axis=1)


def _judged(targets):
    """The targets of the classes that hold nine tenths of the spread, with small ones as 0."""
    spread = targets.var(axis=0)
    order = np.argsort(-spread, kind="stable")
    n = np.searchsorted(np.cumsum(spread[order]), 0.9 * spread.sum()) + 1
    judged = targets[:, :1] if targets.shape[1] == 2 else targets[:, order[:n]]
    return np.where(np.abs(judged) > 0.25, judged, 0)


def _splits(values, cuts, nominal):
    """Each way to send the rows left."""
    if nominal:
        levels = sorted(set(values))
        subsets = (itertools.combinations(levels, n) for n in range(1, len(levels)))
        return [np.isin(values, subset) for subset in itertools.chain(*subsets)]
    below = [values <= cut for cut in [*cuts, np.inf]]
    return below + [left | np.isnan(values) for left in below if left.any()]


def leaves(X, targets, weights, cuts, nominal, max_leaves, max_depth):
    """The rows of each leaf, as sets."""
    found = {tuple(range(len(X))): 0}
    while len(found) < max_leaves:
        best, choice = 1e-3, None
        for leaf in (leaf for leaf, depth in found.items() if depth < max_depth):
            rows = np.array(leaf)
            judged, own = _judged(targets[rows]), weights[rows]
            for column in range(X.shape[1]):
                for left in _splits(X[rows, column], cuts[column], nominal[column]):
                    if min(own[left].sum(), own[~left].sum()) >= 4:
                        after = sum(_error(judged[side], own[side]) for side in (left, ~left))
                        if (fall := _error(judged, own) - after) > best:
                            best, choice = fall, (leaf, rows[left], rows[~left])
        if choice is None:
            break
        depth = found.pop(choice[0])
        found |= {tuple(side.tolist()): depth + 1 for side in choice[1:]}
    return set(map(frozenset, found))
