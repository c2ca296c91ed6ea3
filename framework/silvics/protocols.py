"""What each kind of component gets, gives and may declare. There is no base class to inherit.

A component is a frozen attrs class whose fields are its options. The first line of its docstring
is its summary, and a `citation` attribute names its source. A plain function can stand for a
criterion, a measure or a selector; its parameters with defaults are then its options.

A component may declare its `task`: "classification", "regression" or "any". Without that, a class
is taken to be for classification, unless it is a criterion with statistics of its own.

A component other than a metric that takes a `y` of several columns declares
`several_targets = True`.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol, TypeAlias, TypeVar, runtime_checkable

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from silvics.arrays import Array, Floats, Ints
    from silvics.data.predictions import Predictions
    from silvics.data.table import Table
    from silvics.ensemble.evidence import Evidence
    from silvics.ensemble.partition import LabelledPartition
    from silvics.ensemble.pool import Pool
    from silvics.ensemble.rules import AdditiveRule, DynamicRule
    from silvics.tree.grow.grower import Grower
    from silvics.tree.tree import Tree

#: Scores of ordinary size that are closer than this are tied.
TIE = 1e-10

_C = TypeVar("_C")
#: What a hook returns: names, each with a class or a ready component. Annotate a hook with, say,
#: `Components[Selector]`, and a type checker holds each of them to that protocol.
Components: TypeAlias = Mapping[str, type[_C] | _C]


class Split(NamedTuple):
    """One feature's best split at a node. A criterion's `choose` gets a list of these.

    Attributes
    ----------
    counts : array `[branch, class]`
    score : float
    numeric : bool
        Whether the feature is numeric.
    n_cuts : int
        How many of the feature's splits were allowed.
    feature : int
        The column's position.
    depth : int
        The node's; 0 at the root.
    used : bool
        Whether a node on the path above splits on this feature.
    missing : float
        With fractional rows, the weight that `counts` leaves out.

    Examples
    --------
    >>> import numpy as np, silvics
    >>> silvics.Split(np.eye(2), score=1.0, numeric=True, n_cuts=1).depth
    0
    """

    counts: Floats
    score: float
    numeric: bool
    n_cuts: int
    feature: int = 0
    depth: int = 0
    used: bool = False
    missing: float = 0.0


class SplitCriterion(Protocol):
    """Scores a candidate split. As a plain function: `score(counts)`.

    It may also have `choose(splits, n_features)`, which gets a list of each feature's best
    `Split` and the number of features considered, and returns a position in the list, or None
    for a leaf. Without it the best score wins. If it has `score_nominal(counts)`, that scores
    the splits of nominal features, and `score` only the cuts of numeric ones. It may declare:

    - `convex = True`: moving rows of one class across a cut changes the score convexly, so cuts
      inside a run of one class are skipped, as are those of a large node that cannot be the best.
    - `symmetric = True`: the score ignores the order of the classes and those with no rows, so
      the table holds only the classes that are present in the node.
    - `pruner = "name"`: the pruner that is used unless the user names another.
    - `textbook_nominal = True`: it is defined for any number of nominal values, so they are never
      ranked by the target.
    - `nominal_split` or `missing`: that setting, where neither the user nor a pool gives it.
    - `feature_costs = True`: `choose` favours some features, so a pool that splits on projections,
      or replaces the criterion, is refused.
    """

    def score(self, counts: Floats, /) -> float:
        """Higher is better; `-inf` forbids the split. `counts[branch, class]` sums row weights."""


class ChoosingCriterion(SplitCriterion, Protocol):
    """A criterion that also picks among the features."""

    def choose(self, splits: list[Split], n_features: int, /) -> int | None:
        """A position in `splits`, or None for a leaf."""


class StatisticsCriterion(SplitCriterion, Protocol):
    """A criterion that sees more than classes: its tables are `sums[branch, statistic]`.

    It may also have `value(sums)`, which gives what a node predicts from its own sums: a number,
    or one for each class. Without it a node predicts its class shares, or its mean target.
    If its score is the fall in Gini impurity or in variance, it declares `scores_impurity = True`,
    and importances are then taken from the impurity.
    """

    def statistics(self, table: Table, /) -> ArrayLike:
        """What each row adds to the sums, `[row, statistic]`, for a weight of 1."""


class PreparedCriterion(SplitCriterion, Protocol):
    """A criterion whose options depend on the table, as costs given by column name do."""

    def prepare(self, table: Table, /) -> SplitCriterion:
        """The criterion to grow with on this table."""


class TreePruner(Protocol):
    """Cuts a grown tree back."""

    def prune(self, tree: Tree, table: Table, /) -> Tree:
        """A smaller tree. `table` holds the rows and weights that `tree` was grown on."""


class ValidatingPruner(Protocol):
    """A pruner that holds rows out, or cross-validates. It is known by its parameter `grow`."""

    def prune(self, tree: Tree, table: Table, /, grow: Callable[[Floats], Tree]) -> Tree:
        """`grow(weights)` is the unpruned tree for other weights of the table's rows."""


class Discretiser(Protocol):
    """Cuts a numeric feature into intervals, which trees then take as nominal values."""

    def cuts(self, values: Floats, y: Ints, weights: Floats, /) -> ArrayLike:
        """Rising thresholds, from the class codes and weights of the rows that have a value.

        A value that equals a threshold belongs to the interval below it.
        """


class PairMeasure(Protocol):
    """A diversity measure given for two trees. As a plain function: `distance(a, b)`.

    If it needs the true labels, it takes them as a third parameter, `y`.
    """

    def distance(self, a: LabelledPartition, b: LabelledPartition, /) -> float:
        """How differently two trees treat the same rows: larger is more diverse."""


class MatrixMeasure(Protocol):
    """A diversity measure given for a whole pool at once."""

    def matrix(self, evidence: Evidence, /) -> Floats:
        """The distance between every two trees."""


#: A measure may declare `needs_labels = True`, and `axioms`, a tuple of any of "symmetric",
#: "non_negative", "zero_to_itself", "zero_only_if_identical" and "triangle". One that reads the
#: trees themselves, and so means nothing for bare partitions, declares `needs_trees = True`.
DiversityMeasure = PairMeasure | MatrixMeasure


class PoolGenerator(Protocol):
    """Grows the members of an ensemble.

    It may declare its default `combiner = "name"`, or `combiner = None` to keep the pool's own
    weights. Without a declaration the members are averaged, unless the pool has a link.
    It declares `out_of_sample = True` if no member is a tree, so that no rows need be held out.
    It declares `own_criterion = True` if it never uses the user's, which must then be the default.
    """

    def generate(self, table: Table, grower: Grower, seed: int, /) -> Pool:
        """The members, the weight of each one's vote, and perhaps a bias and a link."""


class Selector(Protocol):
    """Picks the members to keep. As a plain function: `select(evidence, size)`, for one size.

    One that reads the insides of trees declares `needs_trees = True`. One that would be misled by
    rows that the trees were grown on declares `needs_validation = True`.
    """

    def select(self, evidence: Evidence, sizes: Sequence[int], /) -> Sequence[Ints]:
        """For each size, that many distinct positions in `evidence.trees`."""


class Combiner(Protocol):
    """Fits the rule that turns the kept members into one prediction.

    One that reads the insides of trees declares `needs_trees = True`. One that would be misled by
    rows that the trees were grown on declares `needs_validation = True`.
    """

    def fit(self, evidence: Evidence, kept: Ints, /) -> AdditiveRule | DynamicRule | Pool:
        """The rule for the trees at the positions `kept` in `evidence.trees`.

        To change their splits too, it returns a `Pool` of as many trees, to take their places.
        """


@runtime_checkable
class BudgetCombiner(Combiner, Protocol):
    """A combiner that can make trees smaller. With any other, `shrink` keeps fewer whole ones."""

    def n_trees_within(self, evidence: Evidence, max_nodes: int, /) -> int:
        """How many trees are to share so many nodes."""

    def fit_within(self, evidence: Evidence, kept: Ints, max_nodes: int, /) -> Pool:
        """A tree in the place of each kept one, with no more than so many nodes in all."""


class DynamicCombiner(Combiner, Protocol):
    """A combiner whose rule looks at each query row.

    It may also have `weigh(state, query)`, which gives each tree's weight in each row, as an array
    `[row, tree]`, so that users can see which trees decided.
    """

    def predict_proba(self, state: Mapping[str, Array], query: Evidence, /) -> Floats:
        """Probabilities `[row, class]`. `query` is what the kept trees do on the new rows."""


class Metric(Protocol):
    """Scores a model on a fold. As a plain function: `score(predictions)`. It may declare:

    - `higher_is_better = False`, for a loss.
    - `task`: "classification", which is the default, "regression" or "any".
    - `needs = "proba"` or `"scores"`: a model that lacks them gets an empty cell.
    - `title`, for tables; and `percent = True`, to show it times 100.
    """

    def score(self, predictions: Predictions, /) -> float:
        """NaN if the metric is undefined on these rows."""


# What `resolve` gives for the kinds that a plain function can stand for. Its options come after
# the parameters that the protocol names.
AnyCriterion: TypeAlias = SplitCriterion | Callable[..., float]
AnyMeasure: TypeAlias = DiversityMeasure | Callable[..., float]
AnyMetric: TypeAlias = Metric | Callable[..., float]
AnySelector: TypeAlias = Selector | Callable[..., "ArrayLike"]
