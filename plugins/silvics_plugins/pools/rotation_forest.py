"""The rotation forest."""

import math

import attrs
import numpy as np

from silvics import Floats, Grower, Pool, Table
from silvics_plugins.pools.standardised import Matrix, Standardised

#: An axis of less variance is the rounding error of features that determine each other.
_LEAST_VARIANCE = 1e-12
#: Trees would be alike on features that no axis can stand for. If there are any, each node draws
#: this share of all the features and axes, as in a random forest.
_SHARE, _SHARE_IN_REGRESSION = 0.25, 0.5


@attrs.frozen
class RotationForest:
    """Each tree sees all the rows, on the principal axes of random groups of the features.

    Parameters
    ----------
    n_trees : int
    group_size : int
        The features that are rotated together.
    sample : float
        The share of the rows, of a random subset of the classes, that gives a group its axes.

    Examples
    --------
    >>> import silvics
    >>> model = silvics.EnsembleClassifier(pool="rotation_forest(n_trees=5)", random_state=0)
    >>> model.fit([[0, 1], [1, 0], [2, 3], [3, 2]], list("abab")).predict([[2, 3]]).tolist()
    ['a']
    """

    citation = "Rodríguez, Kuncheva and Alonso (2006), Rotation forest"
    combiner = "average"
    task = "any"

    n_trees: int = attrs.field(default=100, validator=attrs.validators.ge(1))
    group_size: int = attrs.field(default=3, validator=attrs.validators.ge(1))
    sample: float = attrs.field(
        default=0.75, validator=[attrs.validators.gt(0), attrs.validators.le(1)]
    )

    def generate(self, table: Table, grower: Grower, seed: int) -> Pool:
        numbers = Standardised.of(table, seed)
        features = share = None
        if numbers.is_complete:
            n_axes = math.prod(self._groups_of(numbers))
            features = np.append(numbers.others, table.n_features + np.arange(n_axes))
        else:
            share = _SHARE_IN_REGRESSION if table.is_regression else _SHARE
        trees = grower.grow_many(
            self.n_trees,
            lambda _: table.weights,
            seed,
            features,
            projections=lambda random, weights: self.rotation(table, numbers, weights, random),
            nominal_split="binary",
            max_features=share,
        )
        return Pool(trees)

    def _groups_of(self, numbers: Standardised) -> tuple[int, int]:
        """Their number and their size."""
        size = min(self.group_size, len(numbers)) or 1
        return math.ceil(len(numbers) / size), size

    def rotation(
        self, table: Table, numbers: Standardised, weights: Floats, random: np.random.Generator
    ) -> Matrix:
        """One tree's axes. The last group is filled up with features of the first."""
        n_groups, size = self._groups_of(numbers)
        groups = np.resize(random.permutation(len(numbers)), (n_groups, size))
        drawn = weights[numbers.rows] * (random.random((n_groups, len(numbers.rows))) < self.sample)
        if not table.is_regression:
            y = table.y[numbers.rows]
            is_chosen = random.random((n_groups, table.n_classes)) < 0.5
            is_chosen[np.arange(n_groups), y[random.integers(len(y), size=n_groups)]] = True
            drawn *= is_chosen[:, y]
        totals = drawn.sum(axis=1, keepdims=True)
        shares = (drawn / np.where(totals > 0, totals, 1))[:, None]  # [group, 1, row]
        values = numbers.values.T[groups]  # [group, feature, row]
        means = values @ shares.swapaxes(1, 2)
        covariances = (values * shares) @ values.swapaxes(1, 2) - means * means.swapaxes(1, 2)
        axes = np.linalg.eigh(covariances)[1].swapaxes(1, 2)  # [group, axis, feature]
        correlations = numbers.correlations[groups[:, :, None], groups[:, None]]
        axes[(axes @ correlations * axes).sum(axis=2) < _LEAST_VARIANCE] = 0
        return numbers.matrix(groups.repeat(size, axis=0), axes.reshape(-1, size))
