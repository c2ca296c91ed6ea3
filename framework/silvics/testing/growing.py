"""Trees for the laws that need grown ones."""

import functools
from typing import Any

from hypothesis import strategies as st

from silvics.arrays import Floats
from silvics.data.table import Table
from silvics.protocols import AnyCriterion, TreePruner
from silvics.testing import strategies
from silvics.tree.grow.grower import Grower
from silvics.tree.grow.settings import Settings
from silvics.tree.impurity import gini_gain
from silvics.tree.tree import Tree


@functools.cache
def cases(regression: bool, extra: bool = False) -> st.SearchStrategy[dict[str, Any]]:
    splits = st.sampled_from(["multiway", "binary"])
    return st.fixed_dictionaries(
        {"table": strategies.tables(regression, extra), "nominal_split": splits}
    )


def plain_criterion(table: Table) -> AnyCriterion:
    """What grows the trees when the component on trial is no criterion."""
    return _explained if table.is_regression else gini_gain


def _explained(sums: Floats) -> float:
    return float((sums[:, 1] ** 2 / sums[:, 0]).sum() / sums[:, 0].sum())


def grow(
    table: Table,
    criterion: AnyCriterion | None = None,
    pruner: TreePruner | None = None,
    **settings: Any,
) -> Tree:
    """The full tree, with the checks that the framework makes of its criterion and pruner."""
    criterion = plain_criterion(table) if criterion is None else criterion
    return Grower(table, criterion, pruner, Settings(**settings)).grow(table.weights)
