"""The score that squared error shares with Gini impurity of several targets."""

from silvics import Floats, class_total

#: The first column of the sums. The columns of the numbers follow.
WEIGHT = 0


def fall_in_variance(sums: Floats) -> float:
    """The variance between the branches' means, summed over the numbers."""
    weight, between = class_total(sums, WEIGHT), 0.0
    if len(sums) == 2:  # as most splits are, which then take fewer divisions
        left, right, inverse = sums[0], sums[1], 1 / weight
        for column in range(1, sums.shape[1]):
            gap = (left[column] * right[WEIGHT] - right[column] * left[WEIGHT]) * inverse
            between += gap * gap
        return float(between / (left[WEIGHT] * right[WEIGHT]))
    for column in range(1, sums.shape[1]):
        mean = class_total(sums, column) / weight
        for branch in sums:
            between += branch[WEIGHT] * (branch[column] / branch[WEIGHT] - mean) ** 2
    return between / weight
