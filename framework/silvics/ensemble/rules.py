"""The two kinds of rule that a combiner can fit."""

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING

import attrs
import numpy as np
from attrs.converters import optional
from numpy.typing import ArrayLike

from silvics.arrays import Array, Floats, as_floats
from silvics.tree.packing import Matrices
from silvics.tree.tree import Tree

if TYPE_CHECKING:
    from silvics.protocols import DynamicCombiner


def as_bias(given: ArrayLike | None) -> Floats | None:
    """A number stands for the one output of a regression."""
    return None if given is None else as_floats(given, "bias")


def as_member_weights(given: ArrayLike) -> Floats:
    return as_floats(given, "weights")


@attrs.frozen(eq=False, repr=False)
class AdditiveRule:
    """A fixed way to combine the kept members. Its values are written into their nodes at once.

    Without a link, a prediction is the weighted mean of the members' class shares, or numbers.
    With one it is `link(bias + Σ weight × values)`.

    Parameters
    ----------
    values : sequence of arrays `[node, class]`, optional
        One for each kept tree. Without a link, a vector is used divided by its sum. By default
        the members keep their own values, and their pool's bias and link.
    weights : array, optional
        One for each kept member; 1 by default. A member of weight 0 is dropped.
    bias : array `[class]` or number, optional
    link : {"softmax", "identity", "exp"}, optional
        "softmax" is for classes, and the others are for regression.

    Examples
    --------
    >>> from silvics import AdditiveRule
    >>> AdditiveRule(weights=[2, 0, 1]).weights
    array([2., 0., 1.])
    """

    values: Matrices | None = attrs.field(default=None, converter=optional(Matrices))
    weights: Floats = attrs.field(converter=as_member_weights)
    bias: Floats | None = attrs.field(default=None, converter=as_bias, kw_only=True)
    link: str | None = attrs.field(default=None, kw_only=True)

    @weights.default
    def _equal(self) -> Floats:
        if self.values is None:
            raise TypeError("An AdditiveRule needs values, weights or both")
        return np.ones(len(self.values))

    @classmethod
    def of(cls, trees: Iterable[Tree], weights: Floats | None = None) -> "AdditiveRule":
        """The rule of the members' own values."""
        trees = tuple(trees)
        are_trees = all(isinstance(tree, Tree) for tree in trees)
        values = [tree.held_values for tree in trees] if are_trees else None
        return cls(values, np.ones(len(trees)) if weights is None else weights)


@attrs.frozen(eq=False, repr=False)
class DynamicRule:
    """A rule that looks at each query row, through its combiner's `predict_proba`.

    Parameters
    ----------
    combiner : DynamicCombiner
    state : dict of arrays of numbers or booleans
        All that was learned. It is saved with the model.
    rehearsal : function of no arguments, optional
        Gives probabilities for the evidence's own rows, each with itself left out. A rule that
        remembers those rows needs it, or a search for the ensemble's size would see it as perfect.

    Examples
    --------
    >>> import silvics
    >>> class MostConfident:
    ...     def fit(self, evidence, kept):
    ...         return silvics.DynamicRule(self, {})
    ...
    ...     def predict_proba(self, state, query):
    ...         confidence = [query.shares(tree).max(axis=1) for tree in range(query.n_trees)]
    ...         return query.vote(list(zip(*confidence)))
    >>> X, y = [[0], [1], [2], [3]] * 5, [0, 0, 1, 1] * 5
    >>> silvics.EnsembleClassifier(combiner=MostConfident()).fit(X, y).predict([[3]])
    array([1])
    """

    combiner: "DynamicCombiner"
    state: Mapping[str, Array]
    rehearsal: Callable[[], Floats] | None = None
