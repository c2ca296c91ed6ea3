"""A fitted model as plain data: what estimators hold, files store and exports read."""

from collections.abc import Iterator, Mapping
from typing import Any

import attrs
import numpy as np

from silvics.arrays import Array, Floats, as_shares
from silvics.data.encoding import encode_few_rows, encode_rows
from silvics.data.given import GivenRows
from silvics.data.schema import Schema
from silvics.data.table import Table
from silvics.ensemble.evidence import Evidence
from silvics.ensemble.members import Member, WholeModel
from silvics.ensemble.pool import Pool
from silvics.ensemble.rules import DynamicRule
from silvics.ensemble.stages import dynamic_proba
from silvics.registry import describe, errors_attributed_to
from silvics.tree.tree import Tree

_VOTES_AT_ONCE = 1 << 22


@attrs.frozen(eq=False, repr=False, slots=False)
class Model:
    """A pool, and what its features and classes mean."""

    schema: Schema
    classes: Array
    pool: Pool
    #: The rule that weighs the members anew for each row, in place of the pool's weights.
    dynamic: DynamicRule | None = None
    #: How the training file was written, as plain JSON data that only `silvics.files` reads.
    notation: Mapping[str, Any] | None = None

    @classmethod
    def of_tree(cls, schema: Schema, classes: Array, tree: Tree) -> "Model":
        return cls(schema, classes, Pool([tree]))

    @property
    def trees(self) -> tuple[Tree, ...]:
        return self.pool.trees

    @property
    def is_regression(self) -> bool:
        return not len(self.classes)

    def one_tree(self, position: int) -> "Model":
        """One tree alone. Under a link it keeps its weight, and has no bias."""
        self.require("A single tree", projections=True, link=True, several_targets=True)
        pool = self.pool
        weight = 1.0 if pool.link is None else pool.weights[position]
        alone = Pool([pool.trees[position]], [weight], link=pool.link)
        return attrs.evolve(self, pool=alone, dynamic=None)

    def require(
        self,
        what: str,
        *,
        members: bool = False,
        projections: bool = False,
        link: bool = False,
        several_targets: bool = False,
    ) -> None:
        """Raise a ValueError if the model has something that `what` cannot hold, and say what can.

        The flags tell what `what` can hold beyond a mean of axis-parallel trees.
        """
        pool = self.pool
        if not several_targets and self.schema.n_targets > 1:
            raise ValueError(
                f"{what} takes one target, and this model has {self.schema.n_targets} targets. "
                "A model file and explain take several; or else fit a model for each target"
            )
        if not (members or pool.all_trees):
            name = next(each.name for each in pool.members if isinstance(each, Member))
            has = f"members that are not trees, such as a {name}"
            others = "A model file can, if all the members are Silvics models"
        elif not projections and pool.has_projections:
            has, others = "splits on projections", "A model file, ONNX, JSON and text can"
        elif not link and pool.link is not None:
            has, others = f"the link {pool.link!r}", "A model file, ONNX, C and explain can"
        else:
            return
        raise ValueError(
            f"{what} cannot hold this model, which has {has}. {others}; and "
            "silvics.shrink(model, X, max_nodes=...) makes plain trees of it"
        )

    def table_of(self, X: Any, owner: str = "the model") -> Table:
        matrix = encode_rows(X, self.schema, owner)
        source = GivenRows(X, matrix.shape[0])
        return Table(self.schema, matrix, self.classes, source=source, trusted=True)

    def predict_proba(self, X: Any, n_jobs: int | None = None, owner: str = "the model") -> Floats:
        """The probabilities `[row, class]` of an array, a frame or a sparse matrix.

        In regression, the predictions `[row, 1]`.
        """
        if self.dynamic is not None:
            queries = self._queries(self.table_of(X, owner), n_jobs)
            return np.concatenate([dynamic_proba(self.dynamic, query) for query in queries])
        if self.pool.all_trees and not self.pool.voter.spreads:
            rows = encode_few_rows(X, self.schema, owner)
            if rows is not None:  # for which making a table would take most of the time
                return self.pool.voter.vote_block(rows)
        return self.pool.predict_proba(self.table_of(X, owner), n_jobs)

    def tree_weights(self, X: Any, n_jobs: int | None = None) -> Floats:
        """Each member's share of the vote in each row, `[row, tree]`."""
        table, rule = self.table_of(X), self.dynamic
        if rule is None:
            weights = np.tile(self.pool.weights, (len(table), 1))
        elif hasattr(rule.combiner, "weigh"):
            with errors_attributed_to("combiner", rule.combiner):
                parts = [rule.combiner.weigh(rule.state, q) for q in self._queries(table, n_jobs)]
                weights = np.concatenate(parts).reshape(len(table), len(self.trees))
        else:
            name = describe("combiner", rule.combiner)
            raise ValueError(f"The combiner {name!r} does not tell which trees decide a row")
        return as_shares(weights.astype(float))

    def _queries(self, table: Table, n_jobs: int | None) -> Iterator[Evidence]:
        size = max(_VOTES_AT_ONCE // len(self.trees), 1)
        for start in range(0, len(table), size):
            yield Evidence(self.pool, table.take(slice(start, start + size)), n_jobs=n_jobs)

    def importances(self) -> Floats:
        """The weighted mean of the members' importances, as shares."""
        return _importances(self.pool, len(self.schema.features))


def _importances(member: Tree | Member | Pool, n_features: int) -> Floats:
    if isinstance(member, Tree):
        return member.importances(n_features)
    if isinstance(member, Pool):
        total: Floats = member.weights @ [_importances(each, n_features) for each in member.members]
        return total / total.sum() if total.any() else total
    if isinstance(inner := member.predictor, Pool):
        return _importances(inner, n_features)
    if isinstance(inner, WholeModel) and isinstance(inner.model, Model):
        return inner.model.importances()
    raise AttributeError(
        f"feature_importances_ are falls in trees' impurity, and this model holds a {member.name}; "
        "use sklearn.inspection.permutation_importance"
    )
