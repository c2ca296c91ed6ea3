"""CART's split criteria: Gini's and twoing."""

import attrs

from silvics import Floats, branch_total, gini_gain

CITATION = "Breiman, Friedman, Olshen and Stone (1984), Classification and Regression Trees"


@attrs.frozen
class Gini:
    """The fall in Gini impurity."""

    citation = CITATION
    convex = True
    symmetric = True
    several_targets = True

    def score(self, counts: Floats) -> float:
        return gini_gain(counts)


@attrs.frozen
class Cart(Gini):
    """CART: Gini impurity, two branches at every node, and pruning by cross-validation."""

    nominal_split = "binary"
    pruner = "cost_complexity(alpha=cv)"


@attrs.frozen
class Twoing:
    """(p_L · p_R / 4) · (Σ |p(c given L) − p(c given R)|)², which parts the classes in two groups.

    Nominal values are split in two. If more branches are asked for, it is summed over their pairs.
    """

    citation = CITATION
    convex = True
    symmetric = True
    nominal_split = "binary"

    def score(self, counts: Floats) -> float:
        n = twoing = 0.0
        for right in range(len(counts)):
            n_right = branch_total(counts, right)
            n += n_right
            for left in range(right):
                n_left, apart = branch_total(counts, left), 0.0
                for label in range(counts.shape[1]):
                    apart += abs(counts[left, label] / n_left - counts[right, label] / n_right)
                twoing += n_left * n_right / 4 * apart * apart
        return twoing / (n * n)
