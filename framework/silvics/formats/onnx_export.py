"""A model as an ONNX graph that gives the same sums, to the last bit."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.sparse import csr_array

from silvics.arrays import Array, Ints
from silvics.ensemble.model import Model
from silvics.ensemble.pool import Pool
from silvics.formats.float32 import FLOAT64_OPTION, for_float32
from silvics.formats.onnx_graph import Graph, ModelProto
from silvics.formats.onnx_inputs import encoded_rows, input_names, with_projections
from silvics.formats.onnx_trees import BinaryTree, ensemble_attributes
from silvics.formats.onnx_walk import is_smaller_as_loop, walk
from silvics.formats.vectors import distinct_rows, for_each_cell, row_sums, values_at, with_cells
from silvics.render.forms import check_form

#: The tree operator gives float32, which holds every whole number up to this one.
_EXACT_UP_TO = 1 << 24


def as_onnx(model: Model, dtype: np.dtype) -> ModelProto:
    """A graph whose outputs are the labels and the probabilities, or else the prediction."""
    check_form(model, "ONNX", projections=True, link=True)
    if dtype == np.float32:
        model = for_float32(model, f"Give ONNX doubles, {FLOAT64_OPTION}")
    graph, pool = Graph(input_names(model.schema)), model.pool
    sums = _sums(graph, encoded_rows(graph, model.schema, dtype), pool)
    if pool.link is None:  # the weights are added one by one, as in prediction
        outputs = graph.apply("Div", sums, graph.constant(pool.weights.cumsum()[-1]))
    else:
        outputs = graph.apply("Add", sums, graph.constant(pool.bias))
        operator = {"softmax": "Softmax", "identity": "Identity", "exp": "Exp"}[pool.link]
        outputs = graph.apply(operator, outputs)
    if model.is_regression:
        axes = graph.constant(np.ones(1, np.int64))
        return graph.finish([(graph.apply("Squeeze", outputs, axes, name="prediction"), float)])
    labels, best = _labels(model.classes), graph.apply("ArgMax", outputs, axis=1, keepdims=0)
    label = graph.apply("Gather", graph.constant(labels), best, name="label")
    proba = graph.apply("Identity", outputs, name="probabilities")
    return graph.finish([(label, labels.dtype), (proba, float, len(labels))])


def _labels(classes: Array) -> Array:
    if classes.dtype.kind in "biuf":
        return classes.astype({"i": np.int64, "f": float}.get(classes.dtype.kind, classes.dtype))
    return np.array([each if isinstance(each, bytes) else str(each) for each in classes], object)


def _votes(pool: Pool, position: int, nodes: Ints) -> csr_array:
    """What some nodes of one tree add to the sums."""
    tree = pool.trees[position]
    values = values_at(tree, nodes)
    cells = values.data
    if pool.link is None and not tree.is_regression:
        cells = cells / for_each_cell(values, row_sums(values))
    return with_cells(values, pool.weights[position] * cells)


def _sums(graph: Graph, rows: str, pool: Pool) -> str:
    """The trees' weighted votes `[row, class]`, added in float64 and in the trees' order.

    The tree operator's own sums come out as float32, and in an order that depends on its threads,
    so near ties would fall the other way.
    """
    if is_smaller_as_loop(pool.trees):
        return graph.add_in_order(_votes_by_loop(graph, rows, pool))
    if pool.has_projections:
        return graph.add_in_order(_votes_by_operator(graph, rows, pool))
    binary = list(map(BinaryTree, pool.trees))
    votes = [_votes(pool, at, tree.leaves[1]) for at, tree in enumerate(binary)]
    are_small = 0 < sum(np.abs(each.data).max(initial=0) for each in votes) <= _EXACT_UP_TO
    if are_small and all((each.data == each.data.round()).all() for each in votes):
        return _count_votes(graph, rows, binary, votes)
    return graph.add_in_order(
        _vote_by_operator(graph, rows, tree, own) for tree, own in zip(binary, votes)
    )


def _count_votes(
    graph: Graph, rows: str, trees: Sequence[BinaryTree], votes: Sequence[csr_array]
) -> str:
    """Whole votes add up exactly in any order, so the tree operator can do it all."""
    ballots = [
        (for_each_cell(own, tree.leaves[0]), own.indices, own.data)
        for tree, own in zip(trees, votes)
    ]
    attributes = ensemble_attributes(trees, ballots)
    counts = graph.apply("TreeEnsembleRegressor", rows, n_targets=votes[0].shape[1], **attributes)
    return graph.cast(counts, "DOUBLE")


def _votes_by_operator(graph: Graph, rows: str, pool: Pool) -> Iterator[str]:
    """Each tree reads its own projections only, so that no matrix is wide."""
    for position, tree in enumerate(pool.trees):
        wide, (moved,) = with_projections(graph, rows, [tree])
        binary = BinaryTree(moved)
        yield _vote_by_operator(graph, wide, binary, _votes(pool, position, binary.leaves[1]))


def _vote_by_operator(graph: Graph, rows: str, tree: BinaryTree, votes: csr_array) -> str:
    """The operator gives a row of a float64 table."""
    (table, entries), leaves = distinct_rows(votes), tree.leaves[0]
    attributes = ensemble_attributes([tree], [(leaves, 0 * leaves, entries)])
    entry = graph.apply("TreeEnsembleRegressor", rows, n_targets=1, **attributes)
    return graph.apply("GatherND", graph.sparse_constant(table), graph.cast(entry, "INT64"))


def _votes_by_loop(graph: Graph, rows: str, pool: Pool) -> Iterator[str]:
    every = (_votes(pool, at, np.arange(tree.n_nodes)) for at, tree in enumerate(pool.trees))
    tables, entries = zip(*map(distinct_rows, every))
    of_node = graph.constant(np.concatenate(entries).astype(np.int32))
    entry = graph.apply("Gather", of_node, walk(graph, *with_projections(graph, rows, pool.trees)))
    for position, table in enumerate(tables):
        own = graph.apply("Gather", entry, graph.constant(np.int64(position)), axis=1)
        yield graph.apply("Gather", graph.sparse_constant(table), own)
