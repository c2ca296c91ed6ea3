"""The two things that a fitted combiner can be."""

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING

import attrs
import numpy as np

from silvics.arrays import Array, Floats, Ints, as_floats
from silvics.tree.packing import Matrices
from silvics.tree.tree import Tree

if TYPE_CHECKING:
    from silvics.protocols import DynamicCombiner


@attrs.frozen(eq=False, repr=False)
class AdditiveRule:
    """The weighted mean, over the trees, of the class vector of the node that a row ends in.

    It is plain data, so it is predicted, saved and exported with no help from its combiner.
    """

    #: For each tree, an array `[node, class]`. A vector is used divided by its sum.
    values: Matrices = attrs.field(converter=Matrices)
    weights: Floats = attrs.field(converter=as_floats)

    @weights.default
    def _equal(self) -> Floats:
        return np.ones(len(self.values))

    @classmethod
    def of(cls, trees: Iterable[Tree], weights: Floats | None = None) -> "AdditiveRule":
        """The rule of the trees' own values."""
        values = [tree.held_values for tree in trees]
        return cls(values) if weights is None else cls(values, weights)

    def only(self, kept: Ints) -> "AdditiveRule":
        return AdditiveRule([self.values.held[tree] for tree in kept], self.weights[kept])


@attrs.frozen(eq=False, repr=False)
class DynamicRule:
    """A rule that looks at each query row, through its combiner's `predict_proba`."""

    combiner: "DynamicCombiner"
    #: All that was learned, as arrays of numbers or booleans. It is saved with the model.
    state: Mapping[str, Array]
    #: Gives probabilities for the evidence's own rows, each with itself left out. A rule that
    #: remembers those rows needs it, or a search for the ensemble's size would see it as perfect.
    rehearsal: Callable[[], Floats] | None = None


Rule = AdditiveRule | DynamicRule
