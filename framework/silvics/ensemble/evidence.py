"""Evidence: what each member of a pool does on some rows. Computed once, read-only and shared."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cached_property
from typing import Any, TypeVar

import attrs
import numpy as np
from numpy.typing import ArrayLike

from silvics.arrays import Bools, Floats, Ints, as_floats, as_shares, read_only
from silvics.data.labels import as_weights
from silvics.data.table import Table, check_table
from silvics.ensemble.measuring import (
    check_members,
    checked_distances,
    needs_labels,
    pairwise_distances,
)
from silvics.ensemble.members import Member
from silvics.ensemble.partition import LabelledPartition
from silvics.ensemble.pool import Pool
from silvics.ensemble.rules import AdditiveRule
from silvics.ensemble.stored import stored_pool
from silvics.protocols import AnyMeasure
from silvics.registry import check_task, describe, errors_attributed_to, resolve
from silvics.threads import map_threads
from silvics.tree.predict.links import LINKS
from silvics.tree.tree import Tree

_T = TypeVar("_T")
_R = TypeVar("_R")


@attrs.frozen(eq=False, repr=False, slots=False)
class Evidence:
    """What a selector, a combiner or a measure sees: the candidates, and the validation rows.

    Classes are codes from 0. "Tree" in a name stands for a member of any kind. On the training
    rows, a member that is no tree shows what it predicts out of sample.

    Get one from `silvics.evidence`, for a fitted forest, or from `Evidence.of_predictions`.

    Parameters
    ----------
    pool : Pool
        The candidates.
    table : Table
        The validation rows.
    seed : int
        For anything random that a component does.
    n_jobs : int, optional
        The threads that a component may use.
    training : Table, optional
        The rows that the members were fitted to, as far as they are known. By default `table`.
    whole : Pool, optional
        The pool before any shortlist, under its own combiner. By default `pool`.
    positions : array, optional
        Where the candidates are in `whole`. By default they are all of it.
    class_weights : array `[class]`, optional
        The weights that the members gave the classes, by which the rows' own are multiplied.

    Examples
    --------
    >>> import silvics
    >>> X, y = [[0], [1], [2], [3]], [0, 0, 1, 1]
    >>> forest = silvics.EnsembleClassifier(pool="bagging(n_trees=3)").fit(X, y)
    >>> silvics.evidence(forest, X, y).correct.shape
    (3, 4)
    """

    pool: Pool
    table: Table
    seed: int = 0
    n_jobs: int | None = None
    training: Table = attrs.field(default=attrs.Factory(lambda self: self.table, takes_self=True))
    whole: Pool = attrs.field(default=attrs.Factory(lambda self: self.pool, takes_self=True))
    _positions: Ints | None = attrs.field(default=None, kw_only=True)
    class_weights: Floats | None = attrs.field(default=None, kw_only=True)
    _shared: dict[Hashable, Any] = attrs.field(factory=dict, init=False)

    @classmethod
    def of_predictions(
        cls,
        predictions: ArrayLike | Mapping[Any, ArrayLike],
        y: Any = None,
        sample_weight: Any = None,
        *,
        classes: ArrayLike | None = None,
        seed: int = 0,
        n_jobs: int | None = None,
    ) -> "Evidence":
        """The evidence of models of which only the predictions are at hand.

        Parameters
        ----------
        predictions : array `[member, row, class]`, or `[member, row]` in regression
            Probabilities, or numbers, for rows that the members were not fitted to. A list or
            a dict with an array for each member will do, and results follow its order.
        y : array, optional
            Each row's label or number. Some measures need none.
        sample_weight : array, optional
            Each row's weight.
        classes : array, optional
            The label of each column. By default they are the sorted labels of `y`; or, if `y`
            lacks some, the column numbers. Frames that name those labels are then matched by name.
        seed : int, default=0
            For selectors and combiners that draw at random.
        n_jobs : int, optional
            The threads that they may use.

        Returns
        -------
        Evidence

        Examples
        --------
        >>> import silvics
        >>> proba = [[[0.9, 0.1], [0.2, 0.8]], [[0.6, 0.4], [0.7, 0.3]]]
        >>> silvics.Evidence.of_predictions(proba, ["cat", "dog"]).accuracy
        array([1. , 0.5])
        """
        return cls(*stored_pool(predictions, y, sample_weight, classes), seed, n_jobs)

    def __attrs_post_init__(self) -> None:
        table, pool = self.table, self.pool
        if not isinstance(pool, Pool):
            raise TypeError(
                f"Evidence takes a Pool, not a {type(pool).__name__}; use "
                "silvics.evidence(forest, X, y) or Evidence.of_predictions(predictions, y)"
            )
        check_table(table)
        if (table.labelled or table.n_classes) and pool.n_outputs != table.n_outputs:
            raise ValueError(f"{pool} predicts {pool.n_outputs} columns, but the rows are {table}")

    def __repr__(self) -> str:
        return f"Evidence({self.n_trees} members, {self.n_rows} rows, {self.n_classes} classes)"

    @property
    def trees(self) -> tuple[Tree, ...]:
        return self.pool.trees

    @property
    def n_trees(self) -> int:
        return len(self.pool)

    @property
    def n_rows(self) -> int:
        return len(self.table)

    @property
    def n_classes(self) -> int:
        return self.table.n_classes

    @property
    def y(self) -> Ints:
        """Each row's true class."""
        return self.table.y

    @cached_property
    def weights(self) -> Floats:
        """Each row's weight, times that of its class."""
        if self.class_weights is None or not self.table.labelled:
            return self.table.weights
        weights = self.table.weights * self.class_weights[self.table.targets].prod(axis=1)
        return read_only(as_weights(weights, self.n_rows, "class_weight"))

    @property
    def positions(self) -> Ints:
        """Where each candidate is in `whole`."""
        return np.arange(self.n_trees) if self._positions is None else self._positions

    @cached_property
    def nodes(self) -> Ints:
        """The node `[tree, row]` that each row ends in, as int32.

        A member that has no nodes has a block for each class; in regression, for each decile.
        """
        if self.pool.all_trees:
            return read_only(self.pool.apply(self.table, self.n_jobs))
        nodes = np.empty((self.n_trees, self.n_rows), np.int32)
        for member, own in zip(self.pool.members, nodes):
            if isinstance(member, Member):
                own[:] = member.blocks(self._said_by(member))
            else:
                own[:] = member.apply(self.table)
        return read_only(nodes)

    def _said_by(self, member: Member) -> Floats:
        """What a member's predictor says of these rows."""

        def ask() -> Floats:
            if self.table is self.training and member.out_of_sample is not None:
                said = member.out_of_sample()
                if len(said) != self.n_rows:
                    raise ValueError(f"out_of_sample has {len(said)} rows, not {self.n_rows}")
                return read_only(said)
            return read_only(member.ask(self.table, self.n_jobs))

        return self.shared((member.predictor, member.out_of_sample), ask)

    @cached_property
    def labels(self) -> Ints:
        """The class `[tree, row]` that each tree predicts, in the narrowest unsigned type."""
        labels = np.empty(self.nodes.shape, np.min_scalar_type(self.n_classes))
        for tree, nodes, predicted in zip(self.trees, self.nodes, labels):
            tree.labels.astype(labels.dtype).take(nodes, out=predicted, mode="clip")
        return read_only(labels)

    @cached_property
    def correct(self) -> Bools:
        """Whether each tree is right, `[tree, row]`."""
        return read_only(np.equal(self.labels, self.y.astype(self.labels.dtype)))

    @cached_property
    def accuracy(self) -> Floats:
        """Each tree's accuracy, with the rows weighted. In regression it is R²."""
        if self.table.is_regression:
            target = self.table.target
            errors = [
                self.weights @ (self.predictions(tree)[:, 0] - target) ** 2
                for tree in range(self.n_trees)
            ]
            spread = self.weights @ (target - np.average(target, weights=self.weights)) ** 2
            return as_floats(1 - np.array(errors) / (spread or 1))
        hits = np.array([(self.weights * correct).sum() for correct in self.correct])
        accuracy: Floats = hits / self.weights.sum()
        return read_only(accuracy)

    def shares(self, tree: int) -> Floats:
        """One member's class shares `[row, class]`."""
        if self.table.is_regression:
            raise ValueError("in regression there are no class shares; use predictions(tree)")
        return self.predictions(tree)

    def predictions(self, tree: int) -> Floats:
        """One member's class shares `[row, class]`; in regression, its numbers `[row, 1]`.

        Under a link, a tree predicts `link(weight × values)`; in regression the bias is added.
        """
        if isinstance(member := self.pool.members[tree], Member):
            said = self._said_by(member)
            return said if self.pool.link else member.predictions(said)
        codes, vectors = self.coded_predictions(tree)
        return vectors.take(codes, axis=0)

    def coded_predictions(self, tree: int) -> tuple[Ints, Floats]:
        """The same as `vectors[codes]`. A tree has a vector for each node, which saves memory."""
        pool = self.pool
        if isinstance(pool.members[tree], Member):
            return np.arange(self.n_rows, dtype=np.int32), self.predictions(tree)
        vectors = pool.node_values(tree)
        if pool.link is not None and pool.bias is not None:
            bias = pool.bias if self.table.is_regression else 0
            vectors = LINKS[pool.link](bias + pool.weights[tree] * vectors)
        return self.nodes[tree], vectors

    def partition(self, tree: int) -> LabelledPartition:
        """In regression, every block has the label 0."""
        if self.table.is_regression:
            labels = read_only(np.zeros(self.n_rows, np.intp))
        else:
            labels = read_only(self.labels[tree].astype(np.intp))
        return LabelledPartition.unchecked(self.nodes[tree], labels)

    def distances(self, measure: Any) -> Floats:
        """The distance `[tree, tree]` under a measure: a name, spec, instance or function."""
        measure = resolve("measure", measure)
        try:
            key = ("distances", measure, hash(measure))
        except TypeError:  # it may change, so what it said before is no guide
            return self._measure(measure)
        return self.shared(key, lambda: self._measure(measure))

    def _measure(self, measure: AnyMeasure) -> Floats:
        check_task("measure", measure, self.table.is_regression)
        check_members("measure", measure, self.pool)
        if needs_labels(measure) and not self.table.labelled:
            name = describe("measure", measure)
            raise ValueError(f"The measure {name!r} needs true labels; pass y")
        with errors_attributed_to("measure", measure):
            if hasattr(measure, "matrix"):
                matrix = np.array(measure.matrix(self), dtype=float)
            else:
                partitions = [self.partition(tree) for tree in range(self.n_trees)]
                matrix = pairwise_distances(measure, partitions, self.table)
        return checked_distances(measure, matrix, self.n_trees)

    def vote(self, weights: ArrayLike) -> Floats:
        """The shares `[row, class]` of a vote in which each tree has a weight `[row, tree]`."""
        each = np.broadcast_to(np.asarray(weights, float), (self.n_rows, self.n_trees))
        cells = self.labels.T + np.arange(self.n_rows)[:, None] * self.n_classes
        votes = np.bincount(cells.ravel(), each.ravel(), self.n_rows * self.n_classes)
        return as_shares(votes.reshape(self.n_rows, self.n_classes))

    def proba(self, rule: AdditiveRule | Pool, kept: Ints) -> Floats:
        """What the members `kept` predict for these rows under a rule; or a pool in their place."""
        pool = rule if isinstance(rule, Pool) else self.pool.only(kept).with_rule(rule)

        def term(position: int, candidate: int) -> Floats:
            member, old = pool.members[position], self.pool.members[candidate]
            if isinstance(member, Member):
                return member.predictions(self._said_by(member), pool.link)
            has_same_splits = isinstance(old, Tree) and member.has_splits_of(old)
            if has_same_splits and member.missing_spreads is None:
                return as_floats(pool.node_values(position).take(self.nodes[candidate], axis=0))
            return pool.term(position, self.table)

        return pool.combined(map(term, range(len(pool)), kept))

    def shared(self, key: Hashable, compute: Callable[[], _T]) -> _T:
        """`compute()`, done once for each key, however many sizes and models ask for it."""
        if key not in self._shared:
            self._shared[key] = compute()
        result: _T = self._shared[key]
        return result

    def map(self, function: Callable[[_T], _R], items: Sequence[_T]) -> list[_R]:
        """`function` of each item, on as many threads as the user allows."""
        return map_threads(function, items, self.n_jobs)

    def on(self, table: Table) -> "Evidence":
        """The same trees on other rows."""
        return self if table is self.table else attrs.evolve(self, table=table)

    def only(self, kept: Ints) -> "Evidence":
        """Some of the trees on the same rows."""
        return attrs.evolve(self, pool=self.pool.only(kept), positions=self.positions[kept])

    def as_in_whole(self, kept: Ints) -> Pool:
        """Some of the candidates, with the values and weights that they have in the whole pool."""
        pool = self.whole.only(self.positions[kept])
        return pool if pool.weights.any() else attrs.evolve(pool, weights=np.ones(len(pool)))
