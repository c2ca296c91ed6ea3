"""A fitted model as plain data: what estimators hold, files store and exports read."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import attrs
import numpy as np

from silvics.arrays import Array, Floats, as_floats, as_shares
from silvics.data.encoding import encode_rows
from silvics.data.schema import Schema
from silvics.data.table import Table
from silvics.ensemble.evidence import Evidence
from silvics.ensemble.pool import Pool, as_trees
from silvics.ensemble.rules import AdditiveRule, DynamicRule, Rule
from silvics.ensemble.stages import dynamic_proba
from silvics.registry import blaming, describe
from silvics.tree.tree import Tree

_FEW_CELLS = 4096
_VOTES_AT_ONCE = 1 << 22


@attrs.frozen(eq=False, repr=False, slots=False)
class Model:
    """Trees, the rule that combines them, and what their features and classes mean."""

    schema: Schema
    classes: Array
    trees: tuple[Tree, ...] = attrs.field(converter=as_trees)
    rule: Rule
    #: How the training file was written, as plain JSON data that only `silvics.files` reads.
    notation: Mapping[str, Any] | None = None

    @classmethod
    def of_tree(cls, schema: Schema, classes: Array, tree: Tree) -> "Model":
        return cls(schema, classes, [tree], AdditiveRule.of([tree]))

    def __getstate__(self) -> dict[str, Any]:
        return attrs.asdict(self, recurse=False)

    @cached_property
    def pool(self) -> Pool:
        if isinstance(self.rule, DynamicRule):
            return Pool(self.trees)
        return Pool(self.trees, self.rule.weights, rule=self.rule)

    @property
    def is_regression(self) -> bool:
        return not len(self.classes)

    def table_of(self, X: Any, owner: str = "the model") -> Table:
        return Table(self.schema, encode_rows(X, self.schema, owner), self.classes)

    def predict_proba(self, X: Any, n_jobs: int | None = None, owner: str = "the model") -> Floats:
        """The probabilities `[row, class]` of an array, a frame or a sparse matrix.

        In regression, the predictions `[row, 1]`.
        """
        if isinstance(self.rule, DynamicRule):
            queries = self._queries(self.table_of(X, owner), n_jobs)
            return np.concatenate([dynamic_proba(self.rule, query) for query in queries])
        if self._is_ready(X):
            return self.pool.voter.vote_block(as_floats(X))
        return self.pool.predict_proba(self.table_of(X, owner), n_jobs)

    def _is_ready(self, X: Any) -> bool:
        """Whether X is a few rows of floats, for which encoding would take most of the time."""
        return (
            type(X) is np.ndarray
            and X.shape[1:] == (len(self.schema.features),)
            and 0 < X.size <= _FEW_CELLS
            and X.dtype.kind in "fi"
            and self.schema.all_numbers
            and not self.pool.voter.spreads
        )

    def tree_weights(self, X: Any, n_jobs: int | None = None) -> Floats:
        """Each tree's share of the say in each row, `[row, tree]`."""
        table, rule = self.table_of(X), self.rule
        if isinstance(rule, AdditiveRule):
            say = np.tile(rule.weights, (len(table), 1))
        elif hasattr(rule.combiner, "weigh"):
            with blaming("combiner", rule.combiner):
                parts = [rule.combiner.weigh(rule.state, q) for q in self._queries(table, n_jobs)]
                say = np.concatenate(parts).reshape(len(table), len(self.trees))
        else:
            name = describe("combiner", rule.combiner)
            raise ValueError(f"The combiner {name!r} does not tell which trees decide a row")
        return as_shares(say.astype(float))

    def _queries(self, table: Table, n_jobs: int | None) -> Iterator[Evidence]:
        size = max(_VOTES_AT_ONCE // len(self.trees), 1)
        for start in range(0, len(table), size):
            yield Evidence(self.pool, table.take(slice(start, start + size)), n_jobs=n_jobs)

    def importances(self) -> Floats:
        """The weighted mean of the trees' falls in impurity, as shares."""
        each = np.array([tree.importances(len(self.schema.features)) for tree in self.trees])
        total: Floats = self.pool.weights @ each
        return total / total.sum() if total.any() else total
