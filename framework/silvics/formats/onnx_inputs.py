"""The inputs of an ONNX graph, and the nodes that turn them into the matrix that trees read."""

from collections.abc import Sequence

import attrs
import numpy as np

from silvics.arrays import Floats
from silvics.data.schema import Bins, Feature, Level, Ranks, Schema
from silvics.formats.feature_fields import is_boolean
from silvics.formats.onnx_graph import Graph
from silvics.tree.projections import Projections
from silvics.tree.tree import Tree

#: What a missing value is once a column is turned to text.
_MISSING = ("", "nan", "None", "<NA>")


def _takes_one_matrix(schema: Schema) -> bool:
    return all(is_boolean(each) or not each.nominal for each in schema.source.features)


def input_names(schema: Schema) -> list[str]:
    return ["X"] if _takes_one_matrix(schema) else schema.names


def encoded_rows(graph: Graph, schema: Schema, dtype: np.dtype) -> str:
    """The float64 matrix that the trees read, from one input or from one for each feature."""
    features = schema.features

    def numbers(name: str, width: int) -> str:
        given = graph.input(name, dtype, width)
        return given if dtype == np.float64 else graph.cast(given, "DOUBLE")

    if _takes_one_matrix(schema):
        matrix = _with_booleans_coded(graph, numbers("X", len(features)), schema)
        if not any(isinstance(each.encoding, Bins) for each in features):
            return matrix
        positions = np.arange(len(features), dtype=np.int64)[:, None]
        columns = [graph.apply("Gather", matrix, graph.constant(at), axis=1) for at in positions]
    else:
        columns = [
            _from_text(graph, each) if each.source.nominal else numbers(each.name, 1)
            for each in features
        ]
    binned = (
        _intervals(graph, column, each.encoding) if isinstance(each.encoding, Bins) else column
        for column, each in zip(columns, features)
    )
    return graph.apply("Concat", *binned, axis=1)


def _as_trees_see(feature: Feature) -> Floats:
    """The code or rank of each level of a nominal column, and last that of an unseen value."""
    codes = np.arange(len(feature.source.levels) + 1.0)
    return feature.encoding.apply(codes) if isinstance(feature.encoding, Ranks) else codes


def _with_booleans_coded(graph: Graph, matrix: str, schema: Schema) -> str:
    """In a boolean column 1 is true, 0 false and NaN missing, and any other number is unseen."""
    are_boolean = schema.source.nominal
    if not are_boolean.any():
        return matrix
    table = np.zeros((4, len(are_boolean)))
    for at in np.flatnonzero(are_boolean):
        feature = schema.features[at]
        *seen, unseen = _as_trees_see(feature)
        own = dict(zip(feature.source.levels, seen))
        table[:, at] = unseen, *(own.get(level, unseen) for level in (False, True, None))
    coded, *values = map(graph.constant, table)
    tests = [graph.apply("Equal", matrix, graph.constant(number)) for number in (0.0, 1.0)]
    for test, value in zip([*tests, graph.is_nan(matrix)], values):
        coded = graph.apply("Where", test, value, coded)
    return graph.apply("Where", graph.constant(are_boolean), coded, matrix)


def _from_text(graph: Graph, feature: Feature) -> str:
    *own, unseen = _as_trees_see(feature).tolist()
    codes = _codes(feature.source)
    # Words that fare as unseen ones need no entry, but the operator wants at least one.
    table = {word: own[code] for word, code in codes.items() if own[code] != unseen} or {"": unseen}
    coded = graph.apply(
        "LabelEncoder",
        graph.input(feature.name, object, 1),
        default_float=unseen,
        keys_strings=list(table),
        values_floats=list(table.values()),
    )
    return graph.cast(coded, "DOUBLE")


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
    if isinstance(level, str) or level % 1 != 0:
        return ()
    words = (str(level).lower(), str(level).upper()) if isinstance(level, bool) else ()
    return *words, str(int(level)), f"{int(level)}.0"


def with_projections(graph: Graph, rows: str, trees: Sequence[Tree]) -> tuple[str, list[Tree]]:
    """The rows followed by the trees' projections, and trees that test those columns."""
    parts, moved, n_before = [], [], 0
    for tree in trees:
        if (own := tree.projections) is None:
            moved.append(tree)
            continue
        feature = np.where(tree.feature < own.n_features, tree.feature, tree.feature + n_before)
        moved.append(attrs.evolve(tree, feature=feature, projections=None))
        parts.append(own)
        n_before += own.n_projections
    if not parts:
        return rows, moved
    return graph.apply(
        "Concat", rows, _project(graph, rows, Projections.joined(parts)), axis=1
    ), moved


def _project(graph: Graph, rows: str, projections: Projections) -> str:
    """Term by term, as in prediction. MatMul would round otherwise, and spread NaN further."""
    lengths = np.diff(projections.start)
    # A shorter sum goes on with a column of zeros.
    padded = graph.apply("Pad", rows, graph.constant(np.array([0, 0, 0, 1], np.int64)))
    features = np.append(projections.features, projections.n_features)
    coefficients, terms = np.append(projections.coefficients, 0), []
    for place in range(max(lengths.max(), 1)):
        at = np.where(place < lengths, projections.start[:-1] + place, -1)
        columns = graph.apply("Gather", padded, graph.constant(features[at]), axis=1)
        terms.append(graph.apply("Mul", columns, graph.constant(coefficients[at])))
    return graph.add_in_order(terms)
