"""CART's split criteria: Gini's and twoing."""

import attrs
import numpy as np

from silvics import Floats, SplitCriterion, Table, branch_total, gini_gain
from silvics_plugins._shared.variance import fall_in_variance

CITATION = "Breiman, Friedman, Olshen and Stone (1984), Classification and Regression Trees"
#: Contrasts save one sum for each target. With more classes, that does not repay storing them.
_FEW_CLASSES, _FEW_FOR_EACH = 32, 3


@attrs.frozen
class Gini:
    """The fall in Gini impurity."""

    citation = CITATION
    convex = True
    symmetric = True
    several_targets = True

    def score(self, counts: Floats) -> float:
        return gini_gain(counts)

    def prepare(self, table: Table) -> SplitCriterion:
        if table.n_targets == 1 or type(self) not in (Gini, Cart):  # a subclass may score otherwise
            return self
        pays = table.n_classes <= max(_FEW_CLASSES, _FEW_FOR_EACH * table.n_targets)
        return GiniOfContrasts() if pays else self


@attrs.frozen
class GiniOfContrasts:
    """Gini impurity, summed over several targets, from fewer sums than their class counts.

    It is the variance of the one-hot classes, and so also of their K − 1 Helmert contrasts.
    """

    scores_impurity = True

    def statistics(self, table: Table) -> Floats:
        schema, columns = table.schema, [np.ones((len(table), 1))]
        for y, n_classes in zip((table.targets - schema.target_starts).T, schema.target_widths):
            k = np.arange(1, n_classes)
            contrasts = np.greater(k, y[:, None]) - k * np.equal(k, y[:, None])
            columns.append(contrasts / np.sqrt(k * (k + 1) / 2))
        return np.hstack(columns)

    def score(self, sums: Floats) -> float:
        return fall_in_variance(sums)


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
