"""A model as an ONNX graph that gives the same predictions, to the last bit."""

import functools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from silvics.arrays import Array, Floats
from silvics.data.schema import Bins, Feature, Level, Ranks, Schema
from silvics.ensemble.model import Model
from silvics.formats.onnx_graph import Graph
from silvics.formats.onnx_trees import BinaryTree, ensemble_attributes
from silvics.formats.onnx_walk import is_smaller_as_loop, walk
from silvics.render.outline import fixed_rule, refuse_spreading
from silvics.tree.tree import Tree

#: The tree operator gives float32, which holds every whole number up to this one.
_EXACT_UP_TO = 1 << 24
#: What a missing value is once a column is turned to text.
_MISSING = ("", "nan", "None", "<NA>")


def as_onnx(model: Model, dtype: DTypeLike) -> Any:
    """A ModelProto whose outputs are the labels and the probabilities, or else the prediction."""
    if not any(np.dtype(each) == dtype for each in (np.float64, np.float32)):
        raise ValueError(f"dtype is the type of the inputs, 'float64' or 'float32'; got {dtype!r}")
    rule, graph = fixed_rule(model, "ONNX"), Graph()
    refuse_spreading(model, "ONNX")
    votes = [weight * model.pool.node_values(at) for at, weight in enumerate(rule.weights)]
    sums = _sums(graph, _rows(graph, model.schema, dtype), model.trees, votes)
    total = graph.constant(rule.weights.cumsum()[-1])  # added one by one, as in prediction
    if model.is_regression:
        flat = graph.apply("Squeeze", sums, graph.constant(np.ones(1, np.int64)))
        return graph.finish([(graph.apply("Div", flat, total, name="prediction"), float)])
    proba = graph.apply("Div", sums, total, name="probabilities")
    best = graph.apply("ArgMax", proba, axis=1, keepdims=0)
    labels = _labels(model.classes)
    label = graph.apply("Gather", graph.constant(labels), best, name="label")
    return graph.finish([(label, labels.dtype), (proba, float, len(labels))])


def _labels(classes: Array) -> Array:
    if classes.dtype.kind in "biuf":
        return classes.astype({"i": np.int64, "f": float}.get(classes.dtype.kind, classes.dtype))
    return np.array([each if isinstance(each, bytes) else str(each) for each in classes], object)


def _rows(graph: Graph, schema: Schema, dtype: DTypeLike) -> str:
    """The float64 matrix that the trees read, from one input or from one for each feature."""
    features, given = schema.features, schema.source

    def numbers(name: str, width: int) -> str:
        taken = graph.input(name, dtype, width)
        return taken if np.dtype(dtype) == np.float64 else graph.cast(taken, "DOUBLE")

    if given.nominal.any():
        inputs = [
            graph.input(each.name, object, 1) if each.nominal else numbers(each.name, 1)
            for each in given.features
        ]
    else:
        matrix = numbers("X", len(features))
        if not schema.nominal.any():
            return matrix
        positions = np.arange(len(features), dtype=np.int64)[:, None]
        inputs = [graph.apply("Gather", matrix, graph.constant(at), axis=1) for at in positions]
    columns = [_column(graph, column, feature) for column, feature in zip(inputs, features)]
    return graph.apply("Concat", *columns, axis=1)


def _column(graph: Graph, given: str, feature: Feature) -> str:
    encoding = feature.encoding
    if isinstance(encoding, Bins):
        return _intervals(graph, given, encoding)
    if not feature.source.nominal:
        return given
    codes, n_levels = _codes(feature.source), len(feature.source.levels)
    values = np.arange(n_levels + 1.0)  # the last is for an unseen value
    values = encoding.apply(values) if isinstance(encoding, Ranks) else values
    *own, unseen = values.tolist()
    # Words that fare as unseen ones need no entry, but the operator wants at least one.
    table = {word: own[code] for word, code in codes.items() if own[code] != unseen} or {"": unseen}
    encoder: dict[str, Any] = {"keys_strings": list(table), "values_floats": list(table.values())}
    return graph.cast(graph.apply("LabelEncoder", given, default_float=unseen, **encoder), "DOUBLE")


def _intervals(graph: Graph, column: str, bins: Bins) -> str:
    """A number's interval is the count of the cuts below it."""
    above = graph.apply("Greater", column, graph.constant([*bins.cuts, np.inf]))
    count = graph.apply(
        "ReduceSum", graph.cast(above, "DOUBLE"), graph.constant(np.ones(1, np.int64))
    )
    return graph.apply("Where", graph.is_nan(column), graph.constant(len(bins.cuts) + 1.0), count)


def _codes(feature: Feature) -> dict[str, int]:
    """The position among the levels of each text that stands for one."""
    levels = feature.levels
    own = {str(level): code for code, level in enumerate(levels) if level is not None}
    if len(own) + (None in levels) < len(levels):
        raise ValueError(
            f"ONNX takes the column {feature.name!r} as text, but it has both a number and a word "
            "that are spelled alike. Convert it to one type, and fit again"
        )
    return {word: code for code, level in enumerate(levels) for word in _spellings(level)} | own


def _spellings(level: Level) -> tuple[str, ...]:
    """The other ways in which programs commonly turn a value into text."""
    if level is None:
        return _MISSING
    if isinstance(level, bool):
        return str(level).lower(), str(level).upper()
    if not isinstance(level, str) and level % 1 == 0:
        return str(int(level)), f"{int(level)}.0"
    return ()


def _sums(graph: Graph, rows: str, trees: Sequence[Tree], votes: list[Floats]) -> str:
    """The trees' weighted votes `[row, class]`, added in float64 and in the trees' order.

    The tree operator's own sums come out as float32, and in an order that depends on its threads,
    so near ties would fall the other way.
    """
    if is_smaller_as_loop(trees):
        each_tree = _votes_by_loop(graph, rows, trees, votes)
    else:
        binary = [BinaryTree(tree) for tree in trees]
        at_leaves = [each[tree.leaves[1]] for tree, each in zip(binary, votes)]
        are_small = 0 < sum(np.abs(each).max() for each in at_leaves) <= _EXACT_UP_TO
        if are_small and all((each == each.round()).all() for each in at_leaves):
            return _count_votes(graph, rows, binary, votes)
        each_tree = _votes_by_operator(graph, rows, binary, votes)
    return functools.reduce(functools.partial(graph.apply, "Add"), each_tree)


def _count_votes(graph: Graph, rows: str, trees: list[BinaryTree], votes: list[Floats]) -> str:
    """Whole votes add up exactly in any order, so the tree operator can do it all."""
    ballots = []
    for tree, vectors in zip(trees, votes):
        leaves, nodes = tree.leaves
        at, labels = np.nonzero(vectors[nodes])
        ballots.append((leaves[at], labels, vectors[nodes[at], labels]))
    attributes = ensemble_attributes(trees, ballots)
    counts = graph.apply("TreeEnsembleRegressor", rows, n_targets=votes[0].shape[1], **attributes)
    return graph.cast(counts, "DOUBLE")


def _votes_by_operator(
    graph: Graph, rows: str, trees: list[BinaryTree], votes: list[Floats]
) -> Iterator[str]:
    """Each tree gives a row of a float64 table."""
    for tree, vectors in zip(trees, votes):
        leaves, nodes = tree.leaves
        table, entries = np.unique(vectors[nodes], axis=0, return_inverse=True)
        attributes = ensemble_attributes([tree], [(leaves, 0 * leaves, entries.ravel())])
        entry = graph.apply("TreeEnsembleRegressor", rows, n_targets=1, **attributes)
        yield graph.apply("GatherND", graph.constant(table), graph.cast(entry, "INT64"))


def _votes_by_loop(
    graph: Graph, rows: str, trees: Sequence[Tree], votes: list[Floats]
) -> Iterator[str]:
    vectors, entries = np.unique(np.concatenate(votes), axis=0, return_inverse=True)
    table, of_node = graph.constant(vectors), graph.constant(entries.ravel().astype(np.int32))
    entry = graph.apply("Gather", of_node, walk(graph, rows, trees))
    for position in np.arange(len(trees), dtype=np.int64):
        own = graph.apply("Gather", entry, graph.constant(position), axis=1)
        yield graph.apply("Gather", table, own)
