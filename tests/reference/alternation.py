"""The margin loss, and tree alternating optimisation by trying every cut at every node."""

import numpy as np
from scipy.special import log_softmax, softmax


def margin_loss(average, target, weights, sharpness, ridge):
    surprise = -log_softmax(sharpness * average, axis=1)
    entropy = (softmax(sharpness * target, axis=1) * surprise).sum(axis=1)
    return weights @ (entropy / sharpness + ridge / 2 * np.square(average - target).sum(axis=1))


def leaves(splits, first_child, codes):
    """`splits` has the column and the cut of each inner node."""
    ends = []
    for row in codes:
        node = 0
        while node in splits:
            column, cut = splits[node]
            node = first_child[node] + int(row[column] > cut)
        ends.append(node)
    return np.array(ends)


def realigned(splits, first_child, codes, loss_of_leaves):
    """Every split in turn, from the root down, becomes the one under which the tree loses least."""
    cuts = [(column, cut) for column, most in enumerate(codes.max(axis=0)) for cut in range(most)]
    for node in sorted(splits):
        tried = [splits, *({**splits, node: each} for each in cuts)]
        splits = min(tried, key=lambda each: loss_of_leaves(leaves(each, first_child, codes)))
    return splits
