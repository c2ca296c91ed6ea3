"""A pool: trees, and the weights of their votes."""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

import attrs
import numpy as np

from silvics.arrays import Floats, Ints, as_floats
from silvics.data.table import Table
from silvics.ensemble.rules import AdditiveRule
from silvics.tree.predict.router import Router
from silvics.tree.predict.voting import Voter
from silvics.tree.tree import Tree


def as_trees(given: Iterable[Tree]) -> tuple[Tree, ...]:
    return tuple(given)


@attrs.frozen(eq=False, repr=False, slots=False)
class Pool:
    """What a pool generator returns: `Pool(trees)`, or `Pool(trees, weights)`."""

    trees: tuple[Tree, ...] = attrs.field(converter=as_trees)
    weights: Floats = attrs.field(converter=as_floats)
    #: How the whole pool predicts. The framework sets it, from the pool's own combiner.
    rule: AdditiveRule = attrs.field(kw_only=True)
    #: For a tree's position, how often its sample drew each row; None if that is not told.
    times_drawn: Callable[[int], Ints] | None = attrs.field(default=None, kw_only=True)

    @weights.default
    def _equal(self) -> Floats:
        return np.ones(len(self.trees))

    @rule.default
    def _mean_of_values(self) -> AdditiveRule:
        return AdditiveRule.of(self.trees, self.weights)

    def __len__(self) -> int:
        return len(self.trees)

    def __getstate__(self) -> dict[str, Any]:
        return attrs.asdict(self, recurse=False)  # without the layouts, which are soon made again

    @cached_property
    def router(self) -> Router:
        return Router(self.trees)

    @cached_property
    def voter(self) -> Voter:
        return Voter(self.router, self.trees, self.rule.values, self.rule.weights)

    def share_router(self, other: "Pool") -> None:
        """Take the other pool's router, if it has built one for the very same trees."""
        if "router" in vars(other) and self.trees == other.trees:
            vars(self)["router"] = other.router

    def apply(self, table: Table, n_jobs: int | None = None) -> Ints:
        """The node `[tree, row]` that each row ends in."""
        return self.router.apply(table, n_jobs)

    def predict_proba(self, table: Table, n_jobs: int | None = None) -> Floats:
        """The whole pool's probabilities `[row, class]`."""
        return self.voter.vote(table, n_jobs)

    def only(self, kept: Ints) -> "Pool":
        trees = [self.trees[tree] for tree in kept]
        return Pool(trees, self.weights[kept], rule=self.rule.only(kept))
