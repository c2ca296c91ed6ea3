"""The laws of a tree pruner."""

import functools
from collections.abc import Callable, Iterator
from types import SimpleNamespace
from typing import Any

import numpy as np
from hypothesis import strategies as st

from silvics.arrays import Floats
from silvics.data.labels import as_weights
from silvics.data.table import Table
from silvics.registry import describe, signature_of
from silvics.testing import growing
from silvics.testing.assertions import close, require
from silvics.testing.laws import Case, Law, basic_laws
from silvics.tree.tree import Tree


def laws(pruner: Any, regression: bool) -> Iterator[Law]:
    cases = _cases(regression)
    yield from basic_laws("returns a sound tree", _answer, cases)
    if "grow" in signature_of(pruner.prune).parameters:  # it may prune another tree
        yield Law("asks `grow` only for weights of the tree's own rows", _keeps_to_rows, cases)
    else:
        yield Law("never makes a tree larger", _shrinks, cases)
    yield Law("leaves each node with the counts of the rows that reach it", _recounts, cases)


@functools.cache
@st.composite
def _cases(draw: st.DrawFn, regression: bool) -> Case:
    """As in a bootstrap sample, some rows may weigh nothing."""
    case = draw(growing.cases(regression))
    weights = case["table"].weights.copy()
    weights[draw(st.lists(st.integers(0, len(weights) - 1), max_size=len(weights) // 3))] = 0
    return case | {"table": case["table"].with_weights(weights)}


def _answer(pruner: Any, **case: Any) -> Case:
    return {"tree": growing.grow(**case, pruner=pruner)}


def _shrinks(pruner: Any, **case: Any) -> None:
    full, pruned = growing.grow(**case), growing.grow(**case, pruner=pruner)
    require(pruned.n_nodes <= full.n_nodes, "It turned {a} into {b}", a=full, b=pruned)


def _keeps_to_rows(pruner: Any, table: Table, nominal_split: str) -> None:
    """In a pool, a row of no weight is out of the bag, and must stay unseen."""
    seen = np.zeros(len(table), bool)

    def prune(tree: Tree, table: Table, grow: Callable[[Floats], Tree]) -> Any:
        def watched(weights: Floats) -> Tree:
            seen[np.asarray(weights) > 0] = True
            return grow(weights)

        return pruner.prune(tree, table, grow=watched)

    watcher = SimpleNamespace(__name__=describe("pruner", pruner), prune=prune)
    growing.grow(table, pruner=watcher, nominal_split=nominal_split)
    strays = np.flatnonzero(seen & (table.weights == 0))
    require(not len(strays), "It grew on the rows {rows}, which weigh nothing", rows=strays)


def _recounts(pruner: Any, table: Table, nominal_split: str) -> None:
    tree = growing.grow(table, pruner=pruner, nominal_split=nominal_split)
    weights = as_weights(table.weights, len(table), "weights")  # scaled as the grower scales them
    per_row = np.ones((len(table), 1)) if table.is_regression else np.eye(table.n_classes)[table.y]
    counts = tree.node_sums(tree.ends(table), weights[:, None] * per_row)
    for node, (held, reached) in enumerate(zip(tree.counts, counts)):
        otherwise = "Node {node} of {tree} counts {held}, but the rows that reach it are {reached}"
        require(close(held, reached), otherwise, node=node, tree=tree, held=held, reached=reached)
