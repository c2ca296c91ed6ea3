"""Cases and answers as text. Numbers keep all their digits, so equal text means equal values."""

import functools
import textwrap
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from silvics.arrays import Array
from silvics.data.table import Table
from silvics.ensemble.evidence import Evidence
from silvics.ensemble.members import Member
from silvics.ensemble.pool import Pool
from silvics.tree.tree import Tree


@functools.singledispatch
def show(value: Any) -> str:
    """A value as a plugin's author would want to read it."""
    return str(value)


@show.register(float)
@show.register(np.floating)
def _number(value: float) -> str:
    return repr(float(value)).removesuffix(".0")


@show.register
def _named(values: dict) -> str:  # type: ignore[type-arg]
    return "\n".join(_labelled(name, show(value)) for name, value in values.items())


@show.register(np.ndarray)
def _array(array: Array) -> str:
    if array.ndim > 1:
        return _grid([[show(cell) for cell in row] for row in array])
    return f"[{' '.join(map(show, array))}]"


@show.register
def _tree(tree: Tree, node: int = 0) -> str:
    """On one line: a split is its test and its branches, and a leaf its counts and own values."""
    if not tree.n_children[node]:
        own = "" if tree.values is tree.counts else f"->{show(tree.values[node])}"
        return show(tree.counts[node]) + own
    branches = [_tree(tree, child) for child in tree.children(node)]
    test = _feature(tree, tree.feature[node])
    known, branch_of = tree.known_levels(node)
    if not len(known):
        test += f" <= {show(tree.threshold[node])}" + " or nan" * int(tree.missing_go_to_left[node])
        return f"({test} ? {' : '.join(branches)})"
    levels = [known[branch_of == b] for b in range(len(branches))]
    cases = [f"{'|'.join(map(str, own))} ? {branch}" for own, branch in zip(levels, branches)]
    return f"({test} is {' : '.join(cases)})"


def _feature(tree: Tree, feature: int) -> str:
    if (own := tree.projections) is None or feature < own.n_features:
        return f"x{feature}"
    terms = slice(*own.start[feature - own.n_features :][:2])
    pairs = zip(own.coefficients[terms], own.features[terms])
    return " + ".join(f"{show(coefficient)} x{position}" for coefficient, position in pairs)


@show.register
def _member(member: Member) -> str:
    return show(member.predictor) if isinstance(member.predictor, Pool) else member.name


@show.register
def _pool(pool: Pool) -> str:
    trees = {f"tree {position}": tree for position, tree in enumerate(pool.trees)}
    link = {} if pool.link is None else {"bias": pool.bias, "link": pool.link}
    return show({**trees, **_unless_ones("vote weights", pool.weights), **link})


@show.register
def _table(table: Table) -> str:
    return f"{_task(table)}\n{_columns(_rows(table))}"


@show.register
def _evidence(evidence: Evidence) -> str:
    outputs, is_regression = {}, evidence.table.is_regression
    for position, (tree, nodes) in enumerate(zip(evidence.trees, evidence.nodes)):
        said = tree.values[:, 0] if is_regression else tree.labels
        outputs[f"tree {position}"] = [f"{node}:{show(said[node])}" for node in nodes]
    rows = _columns(_rows(evidence.table) | outputs)
    output = "value" if is_regression else "label"
    heading = f"{_task(evidence.table)}, seed {evidence.seed}; under each tree, node:{output}"
    return f"{heading}\n{rows}\n{show(evidence.pool)}"


def _task(table: Table) -> str:
    return "regression" if table.is_regression else f"{table.n_classes} classes"


def _rows(table: Table) -> dict[str, Iterable[Any]]:
    columns: dict[str, Iterable[Any]] = {
        feature.name + " (nominal)" * feature.nominal: values
        for feature, values in zip(table.schema.features, table.values.T)
    }
    if table.labelled:
        columns["y"] = table.target if table.is_regression else table.y
    return columns | dict(table.extra) | _unless_ones("weight", table.weights)


def _unless_ones(name: str, weights: Array) -> dict[str, Array]:
    return {name: weights} if (weights != 1).any() else {}


def _columns(columns: Mapping[str, Iterable[Any]]) -> str:
    return _grid([list(columns), *([show(cell) for cell in row] for row in zip(*columns.values()))])


def _grid(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows)]
    return "\n".join("  ".join(map(str.rjust, row, widths)) for row in rows)


def _labelled(name: str, text: str) -> str:
    return f"{name}:\n{textwrap.indent(text, '  ')}" if "\n" in text else f"{name}: {text}"
