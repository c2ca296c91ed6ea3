"""Ho's random subspace method."""

import numbers

import attrs
import numpy as np

from silvics import Grower, Ints, Pool, Table


def _check_size(_: object, __: object, size: float) -> None:
    if size <= 0 or (size > 1 and not isinstance(size, numbers.Integral)):
        raise ValueError(f"max_features must be a number of features or a share, not {size!r}")


@attrs.frozen
class RandomSubspace:
    """Each tree sees all the rows, and its own draw of `max_features`: a number, or a share."""

    citation = "Ho (1998), The random subspace method for constructing decision forests"
    combiner = "average"
    task = "any"
    several_targets = True

    n_trees: int = attrs.field(default=100, validator=attrs.validators.ge(1))
    max_features: int | float = attrs.field(default=0.5, validator=_check_size)

    def generate(self, table: Table, grower: Grower, seed: int) -> Pool:
        weights, n = table.weights, table.n_features
        is_number = isinstance(self.max_features, numbers.Integral)
        size = int(min(self.max_features, n) if is_number else max(self.max_features * n, 1))

        def subspace(random: np.random.Generator) -> Ints:
            return random.choice(n, size, replace=False)

        return Pool(grower.grow_many(self.n_trees, lambda _: weights, seed, features=subspace))
