"""The flat tree: read-only arrays with one entry for each node."""

from collections.abc import Iterable, Mapping
from typing import Any

import attrs
import numpy as np
from attrs.converters import optional
from numpy.typing import ArrayLike

from silvics.arrays import Array, Bools, Floats, Ints, as_floats, as_shares, read_only
from silvics.compiler import kernel
from silvics.data.table import Table, check_table
from silvics.tree.building import NestedSplits, pruned_routing, routing_of
from silvics.tree.packing import Packed, packed, unpacked
from silvics.tree.predict.router import Router
from silvics.tree.predict.spreading import Ends, spread
from silvics.tree.projections import Projections
from silvics.tree.routing import Routing, check_routing
from silvics.tree.summaries import add_to_parents, node_summaries

_THE_COUNTS = attrs.Factory(lambda tree: tree._counts, takes_self=True)


def _as_ints(given: ArrayLike) -> Ints:
    return read_only(np.ascontiguousarray(given, np.int32))


def _as_bools(given: ArrayLike) -> Bools:
    return read_only(np.ascontiguousarray(given, bool))


def _as_projections(given: Projections) -> Projections:
    return Projections.of(*given)


@attrs.frozen(eq=False, repr=False)
class Tree:
    """A decision tree, as read-only arrays with an entry for each node.

    Get one from a grower, from an estimator's `tree_`, or from `Tree.of_splits`. Node 0 is the
    root. A node's children are adjacent and come after it.

    A numeric node sends `x <= threshold` to its first child and the rest to its second. A nominal
    node's known values are `levels[level_start[node]:level_start[node + 1]]`, ascending, and
    `level_branch` says which child each one takes; a row with any other value stops at the node.

    Three things are known of a node: its cover (`counts`, `n_rows`), what the criterion saw
    (`sums`), and what it predicts (`values`). Under a criterion of class counts they are one array.

    Attributes
    ----------
    feature : array `[node]`
        The column that is tested; -1 at a leaf.
    threshold : array `[node]`
        NaN unless the split is numeric; inf where it parts the missing values from the rest.
    missing_go_to_left : array `[node]`
        Whether a missing number takes the first child.
    first_child, n_children : array `[node]`
        The children; 0 at a leaf.
    level_start, levels, level_branch : array
        The nominal splits, as above.
    counts : array `[node, class]`
        The training weight. In regression it has one column.
    n_rows : array `[node]`, or None
        The number of training rows, if that is known.
    sums : array `[node, statistic]`
        What the criterion saw; by default `counts`.
    values : array `[node, class]`, or `[node, 1]` in regression
        What each node predicts; by default `counts`.
    variance : array `[node]`, or None
        The variance of the target. Only a regression tree has it.
    missing_spreads : array `[node]`, or None
        Whether a row whose value is missing goes down every branch.
    projections : optional
        The linear combinations that the tree splits on, numbered after the table's features.
    n_targets : int
        With several targets, `counts` and `values` hold their columns side by side.
    gains : array `[node]`, or None
        Each split's importance, under a criterion that seeks something else than low impurity.

    Examples
    --------
    >>> import silvics
    >>> tree = silvics.TreeClassifier().fit([[0], [1]], ["no", "yes"]).tree_
    >>> tree, tree.threshold[0].item(), tree.labels[1:].tolist()
    (Tree(3 nodes, 2 leaves), 0.5, [0, 1])
    """

    feature: Ints = attrs.field(converter=_as_ints)
    threshold: Floats = attrs.field(converter=as_floats)
    missing_go_to_left: Bools = attrs.field(converter=_as_bools)
    first_child: Ints = attrs.field(converter=_as_ints)
    n_children: Ints = attrs.field(converter=_as_ints)
    level_start: Ints = attrs.field(converter=_as_ints)  #: one entry more than nodes
    levels: Ints = attrs.field(converter=_as_ints)
    level_branch: Ints = attrs.field(converter=_as_ints)
    _counts: Floats | Packed = attrs.field(converter=packed)
    n_rows: Ints | None = attrs.field(default=None, converter=optional(_as_ints), kw_only=True)
    _sums: Floats | Packed = attrs.field(default=_THE_COUNTS, converter=packed, kw_only=True)
    _values: Floats | Packed = attrs.field(default=_THE_COUNTS, converter=packed, kw_only=True)
    variance: Floats | None = attrs.field(default=None, converter=optional(as_floats), kw_only=True)
    missing_spreads: Bools | None = attrs.field(
        default=None, converter=optional(_as_bools), kw_only=True
    )
    projections: Projections | None = attrs.field(
        default=None, converter=optional(_as_projections), kw_only=True
    )
    n_targets: int = attrs.field(default=1, kw_only=True)
    gains: Floats | None = attrs.field(default=None, converter=optional(as_floats), kw_only=True)
    #: Set once the arrays are checked. A copy with other splits does not inherit it.
    _routing: Routing | None = attrs.field(default=None, init=False)

    @classmethod
    def of_splits(cls, table: Table, splits: NestedSplits) -> "Tree":
        """A tree with the splits that you give, and with the counts and values of a table's rows.

        Parameters
        ----------
        table : Table
        splits : tuple or None
            `(feature, threshold, left, right)`, where `left` and `right` are splits again and None
            is a leaf. A feature is a position or a name, and `x <= threshold` goes left. For a
            nominal feature, give the positions of the levels that go left. A missing number takes
            the side that more of the table's weight takes.

        Returns
        -------
        Tree
            A node that no row reaches predicts what its parent does.

        Examples
        --------
        >>> import numpy as np, silvics
        >>> schema, rows = silvics.Schema((silvics.Feature("x"),)), np.array([[1.0], [2], [3]])
        >>> table = silvics.Table(schema, rows, np.array(["no", "yes"]), np.array([0, 0, 1]))
        >>> silvics.Tree.of_splits(table, ("x", 2.5, None, None)).counts[1:]
        array([[2., 0.],
               [0., 1.]])
        """
        check_table(table)
        routing = routing_of(splits, table.schema)
        n_nodes, is_numeric = len(routing.feature), ~np.isnan(routing.threshold)
        tree = cls(*routing, np.ones((n_nodes, 1)))
        if table.has_missing and is_numeric.any():  # at first a missing number stops at its node
            stops = attrs.evolve(tree, missing_spreads=is_numeric).apply(table)
            known = tree.subtree_sums(np.bincount(stops, table.weights, n_nodes))
        else:
            known = tree.node_sums(tree.ends(table), table.weights)
        left = routing.first_child
        goes_left = is_numeric & (known[left] >= known[np.minimum(left + 1, n_nodes - 1)])
        return attrs.evolve(tree, missing_go_to_left=goes_left).recounted(table)

    @classmethod
    def numeric(cls, *, counts: Floats, **arrays: Any) -> "Tree":
        """A tree with no nominal node, from all its arrays but those of levels."""
        none = np.empty(0, np.int32)
        start = np.zeros(len(counts) + 1, np.int32)
        return cls(**arrays, level_start=start, levels=none, level_branch=none, counts=counts)

    def __reduce__(self) -> tuple[Any, ...]:
        fields = (each for each in attrs.fields(Tree) if each.init)
        return _unpickle, ({each.alias: getattr(self, each.name) for each in fields},)

    def __repr__(self) -> str:
        return f"Tree({self.n_nodes} nodes, {self.n_leaves} leaves)"

    @property
    def counts(self) -> Floats:
        """The true training weight `[node, class]`; in regression it has one column."""
        return unpacked(self._counts)

    @property
    def sums(self) -> Floats:
        """What the criterion saw, `[node, statistic]`."""
        return unpacked(self._sums)

    @property
    def values(self) -> Floats:
        """`[node, class]`, to be divided by its sum; in regression, one column of predictions."""
        return unpacked(self._values)

    @property
    def held_values(self) -> Floats | Packed:
        """The values, to be passed on or compared by identity without unpacking them."""
        return self._values

    def held(self, name: str) -> Floats | Packed:
        """The same for "counts", "sums" or "values"."""
        return {"counts": self._counts, "sums": self._sums, "values": self._values}[name]

    @property
    def routing(self) -> Routing:
        """The arrays that kernels take. An unsound tree raises a ValueError here."""
        if (routing := self._routing) is None:
            routing = Routing(*(getattr(self, name) for name in Routing._fields))
            self._check_sizes()
            check_routing(routing)
            object.__setattr__(self, "_routing", routing)
        return routing

    def _check_sizes(self) -> None:
        n, splits = self.feature.size, (self.feature, self.threshold, self.missing_go_to_left)
        others = (self.first_child, self.n_children, self.n_rows, self.variance, self.gains)
        shapes = {a.shape for a in (*splits, *others, self.missing_spreads) if a is not None}
        matrices = (self._counts, self._sums, self._values)
        if not (
            n > 0
            and shapes == {(n,)}
            and all(each.shape[:-1] == (n,) and each.shape[1] for each in matrices)
            and self.level_start.shape == (n + 1,)
            and self.levels.shape == self.level_branch.shape == (self.levels.size,)
        ):
            raise ValueError("the sizes of its arrays disagree, or it has no node")
        if (projections := self.projections) is not None:
            projections.check_indices()
            if self.feature.max() >= projections.n_features + projections.n_projections:
                raise ValueError("a feature is out of range")

    @property
    def n_nodes(self) -> int:
        return len(self.feature)

    @property
    def n_outputs(self) -> int:
        """The columns of `values`."""
        return self._values.shape[-1]

    @property
    def is_leaf(self) -> Bools:
        return np.equal(self.n_children, 0)

    @property
    def n_leaves(self) -> int:
        return int(np.count_nonzero(self.is_leaf))

    @property
    def labels(self) -> Ints:
        """The class that each node predicts; the first of them in a tie."""
        if self.n_targets > 1:
            raise ValueError(f"this takes one target, but the tree has {self.n_targets} targets")
        return _heaviest(self._class_values)

    @property
    def shares(self) -> Floats:
        """The class shares `[node, class]` that each node predicts."""
        return self.normalised(self._class_values)

    @property
    def _class_values(self) -> Floats:
        if self.is_regression:
            raise ValueError("a regression tree has no classes; its nodes predict `values`")
        return self.values

    @property
    def is_regression(self) -> bool:
        return self.variance is not None

    def normalised(self, values: Floats) -> Floats:
        """What some values for this tree's nodes predict: class shares, or the numbers."""
        return values if self.is_regression else as_shares(values, self.n_targets)

    @property
    def cover(self) -> Floats:
        """The training weight of each node."""
        total = self.counts @ np.ones(self.counts.shape[1])
        return total if self.n_targets == 1 or self.is_regression else total / self.n_targets

    @property
    def impurity(self) -> Floats:
        """The Gini impurity of each node's training rows, or the variance of their target."""
        if self.variance is not None:
            return self.variance
        cover = self.cover
        shares = self.counts / np.where(cover > 0, cover, 1)[:, None]
        impurity: Floats = (shares * (1 - shares)).sum(axis=1) / self.n_targets
        return impurity

    @property
    def parents(self) -> Ints:
        """Each node's parent; -1 for the root."""
        inner = np.flatnonzero(self.routing.n_children)
        inner = inner[np.argsort(self.first_child[inner])]
        return np.concatenate([[-1], np.repeat(inner, self.n_children[inner])])

    @property
    def depths(self) -> Ints:
        return _depths(self.routing.first_child, self.n_children)

    @property
    def depth(self) -> int:
        return int(self.depths.max())

    @property
    def mean_leaf_depth(self) -> float:
        return float(self.depths[self.is_leaf].mean())

    def subtree_sums(self, values: ArrayLike) -> Floats:
        """For each node, its own value or row of values plus those of all the nodes beneath it."""
        sums = np.array(values, float, order="C")
        if sums.shape[:1] != (self.n_nodes,):
            raise ValueError(f"expected a value for each of {self.n_nodes} nodes, not {sums.shape}")
        add_to_parents(sums.reshape(self.n_nodes, -1), self.parents)
        return sums

    def has_splits_of(self, other: "Tree") -> bool:
        """Whether this is that tree or a copy with other values, told without reading a node."""
        return all(getattr(self, name) is getattr(other, name) for name in Routing._fields) and (
            (self.projections is None) == (other.projections is None)
        )

    def children(self, node: int) -> range:
        return range(self.first_child[node], self.first_child[node] + self.n_children[node])

    def known_levels(self, node: int) -> tuple[Ints, Ints]:
        """A nominal node's values and the branch that each takes. Any other node has none."""
        own = slice(self.level_start[node], self.level_start[node + 1])
        return self.levels[own], self.level_branch[own]

    def apply(self, table: Table) -> Ints:
        """The node that each row ends in. Its class is then `tree.labels[tree.apply(table)]`."""
        nodes: Ints = Router([self]).apply(table)[0]
        return nodes

    def ends(self, table: Table) -> Ends:
        """Where each row ends, and with what share of itself; one that spreads has several ends."""
        return spread(self, table, self.apply(table))

    def node_sums(self, ends: Ends, per_row: Floats) -> Floats:
        """For each node, the sum of a value, or a row of values, over the rows that reach it."""
        return self.subtree_sums(ends.matrix(len(per_row), self.n_nodes).T @ per_row)

    def importances(self, n_features: int) -> Floats:
        """Each feature's share of the tree's `gains`, or else of its fall in impurity; or zeros."""
        cover, impurity, parents = self.cover, self.impurity, self.parents[1:]
        # Rows that stop at an inner node stay as impure as they were.
        falls = cover[1:] * (impurity[parents] - impurity[1:])
        noise = 1e-12 * cover[0] * impurity[0]
        if self.gains is not None:
            falls, noise = self.gains[parents] / self.n_children[parents], 0.0
        projections = self.projections
        n_columns = n_features + (0 if projections is None else projections.n_projections)
        totals = np.bincount(self.feature[parents], falls, n_columns).clip(0).astype(float)
        totals = totals if projections is None else projections.shared_out(totals)
        return totals / totals.sum() if totals.sum() > noise else np.zeros(n_features)

    def pruned(self, leaves: Iterable[int] = (), raised: Mapping[int, int] | None = None) -> "Tree":
        """A copy in which `leaves` lose their subtrees, with the nodes numbered afresh.

        `raised` maps a node to a descendant whose subtree takes its place. Counts are copied, so
        after raising they are for the caller to put right, with `with_counts`.
        """
        parents = self.parents if raised else np.empty(0, np.intp)
        routing, kept = pruned_routing(self.routing, leaves, raised or {}, parents)
        per_node: dict[str, Array | None] = {"variance": self.variance, "counts": self.counts}
        per_node |= {name: getattr(self, name) for name in self._names_of_own_matrices}
        if not raised:
            per_node |= {"n_rows": self.n_rows, "gains": self.gains}
        facts: dict[str, Any] = {n: each[kept] for n, each in per_node.items() if each is not None}
        if self.missing_spreads is not None:
            facts["missing_spreads"] = self.missing_spreads[kept] & (routing.n_children > 0)
        smaller = Tree(*routing, n_targets=self.n_targets, **facts)
        return smaller if self.projections is None else smaller.with_projections(self.projections)

    def with_projections(self, projections: Projections) -> "Tree":
        """A copy that carries those of the projections that its splits use, numbered afresh."""
        n_features = projections.n_features
        is_projected = self.feature >= n_features
        used, position = np.unique(self.feature[is_projected], return_inverse=True)
        feature = self.feature.copy()
        feature[is_projected] = n_features + position
        kept = projections.only(used - n_features) if len(used) else None
        return attrs.evolve(self, feature=feature, projections=kept)

    def with_values(self, values: ArrayLike | Packed) -> "Tree":
        """A copy whose nodes predict other values.

        Parameters
        ----------
        values : array `[node, class]`; in regression `[node]` or `[node, 1]`
            In a pool without a link, a class vector is used divided by its sum, so none of it may
            be negative. With a link the values are added as they are.

        Returns
        -------
        Tree

        Examples
        --------
        >>> import silvics
        >>> tree = silvics.TreeRegressor().fit([[0], [1]], [0.0, 2.0]).tree_
        >>> tree.with_values(tree.values / 2).values.ravel()
        array([0.5, 0. , 1. ])
        """
        values = packed(values)
        if self.is_regression and len(values.shape) == 1:
            values = unpacked(values)[:, None]
        if values.shape != self._values.shape:
            raise ValueError(
                f"the values must be an array [node, class] of the shape {self._values.shape}, "
                f"not {values.shape}"
            )
        return with_sound_routing(attrs.evolve(self, values=values), self._routing)

    def recounted(self, table: Table) -> "Tree":
        """A copy with the same splits, whose counts and values are those of a table's rows.

        Parameters
        ----------
        table : Table
            Labelled rows of the same features. Those of weight 0 do not count.

        Returns
        -------
        Tree
            A node predicts its class shares or its mean target; one that no row reaches predicts
            what its parent does. `Grower.recount` gives a criterion's own values instead.
        """
        ends, weights, spreads = self.ends(table), table.weights, self.missing_spreads
        if not (table.labelled and weights.any()):
            raise ValueError("a tree is counted on labelled rows, of which some have weight")
        facts: dict[str, Any] = node_summaries(self.parents, ends, table, weights)
        n_rows = self.node_sums(ends, (weights > 0).astype(float)).round()
        is_empty: Bools = facts["counts"].sum(axis=1) == 0
        if is_empty.any():
            facts["values"] = facts["values"][self.nearest_ancestors(~is_empty)]
            if spreads is not None:  # a missing value is shared out by the children's weights
                spreads = spreads & ~np.isin(np.arange(self.n_nodes), self.parents[is_empty])
        facts["sums"] = facts["counts"]
        return attrs.evolve(self, n_rows=n_rows, missing_spreads=spreads, **facts)

    def nearest_ancestors(self, is_marked: Bools) -> Ints:
        """For each node, itself if it is marked; else its nearest marked ancestor, or the root."""
        nearest = np.where(is_marked, np.arange(self.n_nodes), self.parents.clip(0))
        while not np.array_equal(further := nearest[nearest], nearest):
            nearest = further
        return nearest

    def with_counts(self, counts: Floats) -> "Tree":
        """A copy with another cover. Sums and values that were the counts still are."""
        counts = as_floats(counts)
        same = {"counts", "sums", "values"}.difference(self._names_of_own_matrices)
        changes: dict[str, Any] = dict.fromkeys(same, counts)
        return attrs.evolve(self, n_rows=None, **changes)

    @property
    def _names_of_own_matrices(self) -> list[str]:
        """Which of `sums` and `values` are something else than the counts."""
        return [name for name in ("sums", "values") if getattr(self, name) is not self.counts]


def with_sound_routing(tree: Tree, routing: Routing | None) -> Tree:
    """Spare a new tree the check of its arrays, which are the grower's or a checked tree's."""
    object.__setattr__(tree, "_routing", routing)
    return tree


def _unpickle(arrays: dict[str, Any]) -> Tree:
    for array in arrays.values():
        if isinstance(array, np.ndarray):
            array.setflags(write=False)  # in place, so that what shared an array still does
    return Tree(**arrays)


@kernel
def _heaviest(counts: Floats) -> Ints:
    """NumPy's argmax takes several times as long on such short rows."""
    labels = np.empty(len(counts), np.int64)
    for node in range(len(counts)):
        best, most = 0, counts[node, 0]
        for label in range(1, counts.shape[1]):
            best = label if counts[node, label] > most else best
            most = max(most, counts[node, label])
        labels[node] = best
    return labels


@kernel
def _depths(first_child: Array, n_children: Array) -> Ints:
    depths = np.zeros(len(first_child), np.int64)
    for node in range(len(first_child)):
        for child in range(first_child[node], first_child[node] + n_children[node]):
            depths[child] = depths[node] + 1
    return depths
