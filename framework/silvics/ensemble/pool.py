"""A pool: members, the weights of their votes, and perhaps a bias and a link."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial
from typing import Any, cast

import attrs
import numpy as np
from numpy.typing import ArrayLike

from silvics.arrays import Floats, Ints, as_floats
from silvics.data.table import Table
from silvics.ensemble.members import Member, WholeModel, check_predictions
from silvics.ensemble.rules import AdditiveRule, as_bias, as_member_weights
from silvics.threads import map_threads, thread_count
from silvics.tree.predict.links import LINKS, check_link
from silvics.tree.predict.router import Router
from silvics.tree.predict.spreading import expected_values
from silvics.tree.predict.voting import Voter
from silvics.tree.tree import Tree

TERMS_ARE_NO_PREDICTIONS = (
    "a tree under a link is one term of a sum, which cannot be judged out of sample by itself. "
    "Make the whole sum one member, as in Pool([Pool(trees, link=...)])"
)


def _as_members(given: Iterable[Any]) -> tuple[Tree, ...]:
    """Typed as trees, since most code is shown nothing else. `Pool.members` has the true type."""
    if not isinstance(given, Iterable):
        raise TypeError(f"A Pool takes a list of members, not {given!r}")
    return tuple(each if isinstance(each, Tree) else _as_member(each) for each in given)


def _as_member(given: Any) -> Any:
    if isinstance(given, Pool):
        return Member(given, given.n_classes)
    if isinstance(given, Member):
        return given
    if not hasattr(given, "predict"):
        name = type(given).__name__
        raise TypeError(f"A member of a Pool is a {name}, not a Tree, a Pool or a fitted estimator")
    return Member(WholeModel(given, takes_source=False), len(getattr(given, "classes_", ())))


@attrs.frozen(eq=False, repr=False, slots=False)
class Pool:
    """The members of an ensemble, and how they predict together. A pool generator returns one.

    Without a link, a prediction is the weighted mean of the members' class shares, or numbers.
    With one it is `link(bias + Σ weight × values)`, and a tree's values may have either sign.

    Parameters
    ----------
    trees : iterable
        The members: trees, other pools, or estimators that were fitted on `table.matrix` and on
        `table.y` or `table.target`.
    weights : array, optional
        One for each member, none negative; 1 by default.
    bias : array `[class]` or number, optional
        Zeros by default, if there is a link.
    link : {"softmax", "identity", "exp"}, optional
        "softmax" is for classes, and the others are for regression.
    times_drawn : function, optional
        Gives, for a member's position, how often its sample drew each row.
    out_of_sample : array `[member, row, class]`, optional
        Each member's predictions for the training rows, each made without that row. Selectors and
        combiners then judge the members by these.

    Examples
    --------
    >>> import numpy as np, silvics
    >>> tree = silvics.TreeRegressor().fit([[0], [1]], [0.0, 2.0]).tree_
    >>> table = silvics.Table(silvics.Schema((silvics.Feature("x"),)), np.array([[1.0]]))
    >>> silvics.Pool([tree, tree], bias=10, link="identity").predict_proba(table)
    array([[14.]])
    """

    trees: tuple[Tree, ...] = attrs.field(converter=_as_members)
    weights: Floats = attrs.field(converter=as_member_weights)
    bias: Floats | None = attrs.field(default=None, converter=as_bias, kw_only=True)
    link: str | None = attrs.field(default=None, kw_only=True)
    times_drawn: Callable[[int], Ints] | None = attrs.field(default=None, kw_only=True)
    #: Always None: what is given is handed to the members.
    _out_of_sample: ArrayLike | None = attrs.field(default=None, kw_only=True)

    @weights.default
    def _equal(self) -> Floats:
        return np.ones(len(self.trees))

    def __attrs_post_init__(self) -> None:
        if self.link is not None and self.bias is None and self.trees:
            object.__setattr__(self, "bias", as_floats(np.zeros(self.n_outputs)))
        if self._out_of_sample is not None:
            object.__setattr__(self, "trees", self._judged_by(self._out_of_sample))
            object.__setattr__(self, "_out_of_sample", None)

    def _judged_by(self, given: ArrayLike) -> tuple[Member, ...]:
        if self.link is not None and any(isinstance(each, Tree) for each in self.members):
            raise ValueError(f"out_of_sample is given, but {TERMS_ARE_NO_PREDICTIONS}")
        predictions = as_floats(given, "out_of_sample")
        if predictions.ndim == 2 and not self.n_classes:
            predictions = predictions[..., None]
        if predictions.ndim != 3 or predictions.shape[::2] != (len(self), self.n_outputs):
            wanted = f"[{len(self)} members, rows, {self.n_outputs}]"
            raise ValueError(f"out_of_sample has the shape {predictions.shape}, not {wanted}")
        check_predictions(predictions, not self.n_classes, "out_of_sample")
        members = (_as_member(Pool([m])) if isinstance(m, Tree) else m for m in self.members)
        return tuple(
            attrs.evolve(member, out_of_sample=partial(as_floats, own))
            for member, own in zip(members, predictions)
        )

    def __len__(self) -> int:
        return len(self.trees)

    def __repr__(self) -> str:
        link = "" if self.link is None else f", link={self.link!r}"
        return f"Pool({len(self)} {'trees' if self.all_trees else 'members'}{link})"

    def __getstate__(self) -> dict[str, Any]:
        return attrs.asdict(self, recurse=False)  # without the layouts, which are soon made again

    @property
    def members(self) -> Sequence[Tree | Member]:
        """The same as `trees`, which may hold members of any kind."""
        return self.trees

    @cached_property
    def all_trees(self) -> bool:
        """Whether every member is a tree."""
        return all(isinstance(member, Tree) for member in self.trees)

    @property
    def has_projections(self) -> bool:
        return any(isinstance(m, Tree) and m.projections is not None for m in self.members)

    @property
    def n_classes(self) -> int:
        """0 in regression."""
        return 0 if self.members[0].is_regression else self.n_outputs

    @cached_property
    def n_outputs(self) -> int:
        """The columns of a prediction."""
        widths = {m.n_outputs if isinstance(m, Tree) else max(m.n_classes, 1) for m in self.members}
        if len(widths) != 1:
            raise ValueError(f"a pool's members must predict as many columns, not {sorted(widths)}")
        return widths.pop()

    @property
    def n_targets(self) -> int:
        """Only trees can have more than one."""
        first = self.members[0]
        return first.n_targets if isinstance(first, Tree) else 1

    @property
    def rule(self) -> AdditiveRule:
        """The members' values, and the pool's weights, bias and link."""
        own = AdditiveRule.of(self.trees, self.weights)
        return attrs.evolve(own, bias=self.bias, link=self.link)

    @cached_property
    def router(self) -> Router:
        if not self.all_trees:
            raise ValueError("Only trees have nodes, and this pool has members of another kind")
        return Router(self.trees)

    @cached_property
    def voter(self) -> Voter:
        self.check_rule()
        return Voter(self.router, self.trees, self.n_outputs, self.weights, self.bias, self.link)

    def check_rule(self) -> None:
        """Raise a ValueError unless the weights, the bias and the link suit the members."""
        weights, n = self.weights, len(self)
        if weights.shape != (n,) or not (0 < weights.sum() < np.inf and weights.min() >= 0):
            raise ValueError(
                f"a pool of {n} members needs {n} finite weights, none negative and not all zero, "
                f"but has {weights}"
            )
        check_link(self.link, self.bias, self.n_classes)

    def share_router(self, other: "Pool") -> None:
        """Take the other pool's router, if it has built one for the very same trees."""
        if "router" in vars(other) and self.trees == other.trees:
            vars(self)["router"] = other.router

    def node_values(self, position: int) -> Floats:
        """What each node of one tree adds for a weight of 1: without a link, class shares."""
        tree = self.trees[position]
        return tree.normalised(tree.values) if self.link is None else tree.values

    def apply(self, table: Table, n_jobs: int | None = None) -> Ints:
        """The node `[tree, row]` that each row ends in."""
        return self.router.apply(table, n_jobs)

    def predict_proba(self, table: Table, n_jobs: int | None = None) -> Floats:
        """The whole pool's probabilities `[row, class]`; in regression, its numbers `[row, 1]`."""
        if self.all_trees:
            return self.voter.vote(table, n_jobs)
        return self.combined(self.term(at, table, n_jobs) for at in range(len(self)))

    def combined(self, terms: Iterable[Floats]) -> Floats:
        """The prediction, from what each member adds `[row, class]` for a weight of 1."""
        self.check_rule()
        sums = sum(weight * term for weight, term in zip(self.weights, terms))
        return self._finished(np.asarray(sums), self.weights.sum())

    def _finished(self, sums: Floats, total_weight: float | Floats) -> Floats:
        if self.link is None or self.bias is None:
            return sums / total_weight
        return LINKS[self.link](self.bias + sums)

    def term(self, position: int, table: Table, n_jobs: int | None = None) -> Floats:
        """What one member adds `[row, class]` for a weight of 1."""
        member = self.members[position]
        if isinstance(member, Member):
            return member.predictions(member.ask(table, n_jobs), self.link)
        return expected_values(member, table, member.apply(table), self.node_values(position))

    def out_of_bag(self, table: Table, n_jobs: int | None = None) -> Floats:
        """What the members that did not draw a row predict for it; NaN where all of them did.

        `table` holds the rows that the pool was grown on, and the pool must have `times_drawn`.
        """
        if (times_drawn := self.times_drawn) is None:
            raise ValueError("this pool does not tell which rows its members drew")
        self.check_rule()
        sums, weights = np.zeros((len(table), self.n_outputs)), np.zeros((len(table), 1))

        def vote(position: int) -> tuple[Ints, Floats]:
            times = np.asarray(times_drawn(position))
            if times.shape != (len(table),):
                raise ValueError(f"the pool was grown on {times.size} rows, not {len(table)}")
            rows = np.flatnonzero(times == 0)
            return rows, self.term(position, table.take(rows)) if len(rows) else sums[:0]

        step = thread_count(n_jobs)  # a few members at a time bound the memory
        for first in range(0, len(self), step):
            positions = range(len(self))[first : first + step]
            for position, (rows, term) in zip(positions, map_threads(vote, positions, step)):
                sums[rows] += self.weights[position] * term
                weights[rows] += self.weights[position]
        weights[weights == 0] = np.nan
        if self.link is not None:  # the members that are out of bag stand for all
            sums *= self.weights.sum() / weights
        return self._finished(sums, weights)

    def only(self, kept: Ints) -> "Pool":
        """The pool of some members."""
        members = [self.trees[position] for position in kept]
        return Pool(members, self.weights[kept], bias=self.bias, link=self.link)

    def with_rule(self, rule: AdditiveRule) -> "Pool":
        """The same members with the rule's values, weights, bias and link."""
        members: Sequence[Tree | Member] = self.members
        if rule.values is not None:
            if len(rule.values) != len(self):
                raise ValueError(
                    f"it needs one array [node, class] for each of the {len(self)} trees"
                )
            members = [
                member if values is member.held_values else member.with_values(values)
                for member, values in zip(members, cast(Any, rule.values.held))
            ]
        if rule.link is None and rule.bias is None and tuple(members) == self.trees:
            return Pool(members, rule.weights, bias=self.bias, link=self.link)
        return Pool(members, rule.weights, bias=rule.bias, link=rule.link)

    def without_training_rows(self) -> "Pool":
        """The pool as a fitted model holds it: with nothing that tells of its training rows."""
        if self.all_trees and self.times_drawn is None:
            return self
        members = []
        for member in self.members:
            if isinstance(member, Member):
                inner = member.predictor
                inner = inner.without_training_rows() if isinstance(inner, Pool) else inner
                member = attrs.evolve(member, predictor=inner, out_of_sample=None)
            members.append(member)
        return attrs.evolve(self, trees=members, times_drawn=None)
