"""Bagging, and the bootstrap that other pools draw too."""

import attrs
import numpy as np

from silvics import Array, Floats, Grower, Ints, Pool, Table, kernel


@attrs.frozen(eq=False)
class Bootstrap:
    """Draws rows with replacement and by their weight. So a heavy row is in more trees."""

    n_rows: int
    n_draws: int
    shares: Floats | None  #: None if the rows weigh the same
    weight: float  #: of one draw
    seed: int

    @classmethod
    def of(cls, weights: Floats, seed: int, n_draws: int | None = None) -> "Bootstrap":
        """By default there is a draw for each row, which weighs the rows' mean weight."""
        n_rows, total, are_equal = len(weights), weights.sum(), weights.min() == weights.max()
        shares = None if are_equal else weights / total
        if n_draws is not None:
            return cls(n_rows, n_draws, shares, 1.0, seed)
        return cls(n_rows, n_rows, shares, float(weights[0] if are_equal else total / n_rows), seed)

    def times_drawn(self, position: int) -> Ints:
        """How often each row is in the sample of one of the trees of `grow_many`."""
        return self._draw(np.random.default_rng((self.seed, position)), 1.0).astype(np.intp)

    def weights(self, random: np.random.Generator) -> Floats:
        return self._draw(random, self.weight)

    def _draw(self, random: np.random.Generator, weight: float) -> Floats:
        if self.shares is None and self.n_draws <= self.n_rows:
            drawn = np.zeros(self.n_rows)
            _add_up(random.integers(self.n_rows, size=self.n_draws, dtype=np.uint32), weight, drawn)
            return drawn
        shares = np.full(self.n_rows, 1 / self.n_rows) if self.shares is None else self.shares
        return np.multiply(random.multinomial(self.n_draws, shares), weight, dtype=float)


@kernel(allocates=False)
def _add_up(draws: Array, weight: float, drawn: Floats) -> None:
    for row in draws:
        drawn[row] += weight


@attrs.frozen
class Bagging:
    """A tree for each bootstrap sample."""

    citation = "Breiman (1996), Bagging predictors"
    combiner = "average"
    task = "any"
    several_targets = True

    n_trees: int = attrs.field(default=100, validator=attrs.validators.ge(1))

    def generate(self, table: Table, grower: Grower, seed: int) -> Pool:
        bootstrap = Bootstrap.of(table.weights, seed)
        trees = grower.grow_many(self.n_trees, bootstrap.weights, seed)
        return Pool(trees, times_drawn=bootstrap.times_drawn)
