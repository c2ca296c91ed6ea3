"""A `Model` as the header and arrays of a model file, and back. See docs/model-files.md."""

import os
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from silvics.arrays import Array
from silvics.data.schema import Schema
from silvics.ensemble.model import Model
from silvics.ensemble.pool import Pool
from silvics.ensemble.rules import AdditiveRule, DynamicRule
from silvics.ensemble.stages import is_dynamic
from silvics.ensemble.validity import check_dynamic_rule, check_new_values
from silvics.formats.container import MAX_NUMBERS, UnsoundError, pack, require
from silvics.formats.feature_fields import decode_feature, encode_feature
from silvics.formats.tree_arrays import join_trees, pieces, split_trees
from silvics.registry import resolve, spec_of
from silvics.render.wording import printable
from silvics.tree.tree import Tree
from silvics.tree.validity import check_tree

_STATE = "state/"
_PLAIN = (str, bool, int, float)
_LABEL_TYPE = re.compile(r"bool|(u?int|float)\d\d?|object|str|bytes|(datetime|timedelta)64\[\w+]")
# What the wrong type of value in a header, or a missing one, raises where it is used.
_MALFORMED = (
    ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError, zlib.error,
)  # fmt: skip


def encode(model: Model, estimator: dict[str, Any]) -> bytes:
    """The file's bytes. `estimator` is what the owner of the model wants kept beside it."""
    model.require("A model file")
    try:
        header = {
            "features": list(map(encode_feature, model.schema.features)),
            "named": model.schema.named,
            "classes": _encode_classes(model.classes),
            "combiner": _combiner_spec(model.dynamic),
            "notation": model.notation,
            "estimator": estimator,
        }
        return pack(header, join_trees(model.trees) | _rule_arrays(model))
    except UnsoundError as error:
        raise ValueError(f"Cannot save this model: {error}") from None


def _encode_classes(classes: Array) -> dict[str, Any]:
    kind = classes.dtype.kind
    if kind in "mM":
        return {"type": classes.dtype.name, "values": classes.astype(np.int64).tolist()}
    if kind == "S":
        return {"type": "bytes", "values": [label.decode("latin-1") for label in classes]}
    labels = [each.item() if isinstance(each, np.generic) else each for each in classes.tolist()]
    for label in labels:
        require(
            isinstance(label, _PLAIN), f"its label {label!r} is not text or a number; convert y"
        )
    return {"type": {"U": "str", "T": "object"}.get(kind, classes.dtype.name), "values": labels}


def _combiner_spec(rule: DynamicRule | None) -> str | None:
    try:
        return None if rule is None else spec_of("combiner", rule.combiner)
    except ValueError as error:
        raise UnsoundError(f"a file holds no code, only its combiner's name, and {error}") from None


def _rule_arrays(model: Model) -> dict[str, Array]:
    if (rule := model.dynamic) is not None:
        return {_STATE + name: rule.state[name] for name in sorted(rule.state)}
    return {"weights": model.pool.weights}


@contextmanager
def refusing(path: str | os.PathLike[str]) -> Iterator[None]:
    """Turn whatever goes wrong in reading a file's contents into one error that names the file."""
    try:
        with np.errstate(all="ignore"):
            yield
    except _MALFORMED as error:
        reason = error if isinstance(error, UnsoundError) else f"it is damaged ({error!r:.200})"
        raise ValueError(printable(f"Cannot load {os.fspath(path)}: {reason}")) from error


def decode(header: dict[str, Any], arrays: dict[str, Array]) -> Model:
    """The model, checked so that no index in it can lead a kernel astray."""
    schema = Schema(tuple(map(decode_feature, header["features"])), bool(header["named"]))
    require(0 < len(set(schema.names)) == len(schema.names), "its features lack distinct names")
    classes = _decode_classes(**header["classes"])
    trees = split_trees(arrays)
    for position, tree in enumerate(trees):
        with _damage(f"tree {position}"):
            check_tree(tree, schema, len(classes))
    rule = _decode_rule(header["combiner"], arrays, trees)
    pool, dynamic = Pool(trees), None
    with _damage("its rule"):
        if isinstance(rule, DynamicRule):
            check_dynamic_rule(dynamic := rule)
        else:
            plain, pool = pool, pool.with_rule(rule)
            check_new_values(pool, plain, len(classes))
    require(isinstance(header["notation"], dict | None), "its notation is damaged")
    return Model(schema, classes, pool, dynamic, header["notation"])


@contextmanager
def _damage(part: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise UnsoundError(f"{part} is damaged: {error}") from None


def _decode_classes(type: str, values: list[Any]) -> Array:
    known = _LABEL_TYPE.fullmatch(type)
    plain = isinstance(values, list) and all(isinstance(label, _PLAIN) for label in values)
    require(known and plain and len(set(values)) == len(values), "its classes are damaged")
    # NumPy pads every word to the length of the longest.
    longest = max((len(str(each)) for each in values), default=0)
    require(len(values) * longest < MAX_NUMBERS, "a label is too long")
    return np.array(
        [each.encode("latin-1") for each in values] if type == "bytes" else values, type
    )


def _decode_rule(
    spec: str | None, arrays: dict[str, Array], trees: list[Tree]
) -> AdditiveRule | DynamicRule:
    if spec is None:
        if "changed" not in arrays:
            return AdditiveRule.of(trees, arrays["weights"])
        joined = np.concatenate([tree.values for tree in trees])
        changed = arrays["changed"].astype(bool)
        shape = (np.count_nonzero(changed), joined.shape[1])
        sound = changed.shape == (len(joined),) and arrays["changed_values"].shape == shape
        require(sound, "its rule's values are damaged")
        joined[changed] = arrays["changed_values"]
        values = pieces(joined, np.array([tree.n_nodes for tree in trees]))
        return AdditiveRule(values, arrays["weights"])
    require(isinstance(spec, str), "its combiner's name is damaged")
    try:
        combiner = resolve("combiner", spec)
    except ValueError as error:
        raise UnsoundError(f"it needs the plugin of its combiner to predict. {error}") from None
    if not is_dynamic(combiner):
        raise UnsoundError(f"its combiner {spec!r:.50} keeps no state, yet the file holds one")
    state = {name.removeprefix(_STATE): arrays[name] for name in arrays if name.startswith(_STATE)}
    return DynamicRule(combiner, state)
