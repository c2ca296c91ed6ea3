"""A `Model` as the header and arrays of a model file (docs/reference/model-format.md), and back."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from silvics.arrays import Array
from silvics.data.schema import Schema
from silvics.ensemble.members import Member, WholeModel
from silvics.ensemble.model import Model
from silvics.ensemble.pool import Pool
from silvics.ensemble.rules import DynamicRule
from silvics.ensemble.stages import is_dynamic
from silvics.ensemble.validity import MAX_NESTING, check_dynamic_rule, check_pool
from silvics.formats.container import (
    MAX_NUMBERS,
    Arrays,
    Contents,
    Header,
    UnsoundError,
    prefixed,
    require,
    under,
)
from silvics.formats.feature_fields import decode_feature, encode_feature
from silvics.formats.tree_arrays import join_trees, split_trees
from silvics.registry import resolve, spec_of
from silvics.tree.tree import Tree

_PLAIN = (str, bool, int, float)
_LABEL_TYPE = re.compile(r"bool|(u?int|float)\d\d?|object|str|bytes|(datetime|timedelta)64\[\w+]")


def encode(model: Model) -> Contents:
    """Raises an UnsoundError that says why, if a file cannot hold the model."""
    of_pool, arrays = _encode_pool(model.pool)
    header = {
        "features": list(map(encode_feature, model.schema.features)),
        "named": model.schema.named,
        "classes": _encode_classes(model.classes),
        "target_widths": model.schema.target_widths,
        "unresolved": model.schema.unresolved,
        "combiner": _combiner_spec(model.dynamic),
        "notation": model.notation,
    }
    state = {} if model.dynamic is None else dict(sorted(model.dynamic.state.items()))
    return header | of_pool, arrays | prefixed("state", state)


def _encode_pool(pool: Pool) -> Contents:
    """The trees among the members are joined. Each other member's arrays are under its position."""
    trees = [member for member in pool.members if isinstance(member, Tree)]
    arrays = {"weights": pool.weights} | (join_trees(trees, pool.link is not None) if trees else {})
    if pool.bias is not None:
        arrays["bias"] = pool.bias
    others = []
    for position, member in enumerate(pool.members):
        if isinstance(member, Member):
            header, own = _encode_member(member)
            others.append({"position": position, **header})
            arrays |= prefixed(f"members/{position}", own)
    return {"link": pool.link, "members": others}, arrays


def _encode_member(member: Member) -> Contents:
    inner = member.predictor
    votes = {} if member.held_values is None else {"votes": member.held_values}
    if isinstance(inner, Pool):
        header, arrays = _encode_pool(inner)
        return {"pool": header}, arrays | votes
    held = getattr(inner, "model", None)
    # A plugin gives a fitted estimator, which may predict something else than its model does.
    model = held if hasattr(held, "_refuse_export") else getattr(held, "model_", held)
    if isinstance(inner, WholeModel) and isinstance(model, Model):
        header, arrays = encode(model)
        facts = {"labels": _encode_classes(inner.classes), "encoded": not inner.takes_source}
        return {"model": header, **facts}, arrays | votes
    raise UnsoundError(
        f"a file holds no code, and its member {member.name} is no Silvics model. Pickle the "
        "model; or silvics.shrink(model, X, max_nodes=...) makes plain trees of it"
    )


def _encode_classes(classes: Array) -> Header:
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


def decode(header: Header, arrays: Arrays, depth: int = 0) -> Model:
    """The model, checked so that no index in it can lead a kernel astray."""
    features, widths = map(decode_feature, header["features"]), tuple(header["target_widths"])
    named, unresolved = bool(header["named"]), tuple(map(int, header["unresolved"]))
    schema = Schema(tuple(features), named, target_widths=widths, unresolved=unresolved)
    require(0 < len(set(schema.names)) == len(schema.names), "its features lack distinct names")
    classes = _decode_classes(**header["classes"])
    are_counts = len(widths) > 1 and all(type(width) is int and width > 0 for width in widths)
    fits = are_counts and sum(widths) == (len(classes) or len(widths))
    require(fits or not widths, "its targets are damaged")
    are_distinct = all(len(set(own.tolist())) == len(own) for own in schema.by_target(classes))
    require(are_distinct, "its classes are damaged")
    pool = _decode_pool(header, arrays, schema, classes, depth)
    with _damage("its pool"):
        check_pool(pool, schema, len(classes))
    spec, notation = header["combiner"], header["notation"]
    require(isinstance(notation, dict | None), "its notation is damaged")
    dynamic = None if spec is None else _decode_rule(spec, under("state", arrays))
    return Model(schema, classes, pool, dynamic, notation)


def _decode_pool(
    header: Header, arrays: Arrays, schema: Schema, classes: Array, depth: int
) -> Pool:
    require(depth <= MAX_NESTING, f"its members are nested more than {MAX_NESTING} deep")
    link = header["link"]
    members: list[Tree | Member] = []
    if "sizes" in arrays:
        members += split_trees(arrays, schema, link is not None)
    for fields in header["members"]:
        own = under(f"members/{fields['position']:d}", arrays)
        predictor: Pool | WholeModel
        if "pool" in fields:
            predictor = _decode_pool(fields["pool"], own, schema, classes, depth + 1)
        else:
            predictor = _decode_whole(fields, own, classes, depth + 1)
        votes = own["votes"].astype(float) if "votes" in own else None
        members.insert(fields["position"], Member(predictor, len(classes), votes))
    return Pool(
        members, arrays["weights"], bias=None if link is None else arrays["bias"], link=link
    )


def _decode_whole(fields: Header, arrays: Arrays, classes: Array, depth: int) -> WholeModel:
    model, labels = decode(fields["model"], arrays, depth), _decode_classes(**fields["labels"])
    fits = len(labels) == len(model.classes) and model.is_regression == (not len(classes))
    require(fits and set(labels.tolist()) <= set(classes.tolist()), "a member has other classes")
    return WholeModel(model, labels, takes_source=not fields["encoded"])


@contextmanager
def _damage(part: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise UnsoundError(f"{part} is damaged: {error}") from None


def _decode_classes(type: str, values: list[str | float]) -> Array:
    known = _LABEL_TYPE.fullmatch(type)
    plain = isinstance(values, list) and all(isinstance(label, _PLAIN) for label in values)
    require(known and plain, "its classes are damaged")
    # NumPy pads every word to the length of the longest.
    longest = max((len(str(each)) for each in values), default=0)
    require(len(values) * longest < MAX_NUMBERS, "a label is too long")
    return np.array(
        [str(each).encode("latin-1") for each in values] if type == "bytes" else values, type
    )


def _decode_rule(spec: str, state: Arrays) -> DynamicRule:
    require(isinstance(spec, str), "its combiner's name is damaged")
    try:
        combiner = resolve("combiner", spec)
    except ValueError as error:
        raise UnsoundError(f"it needs the plugin of its combiner to predict. {error}") from None
    if not is_dynamic(combiner):
        raise UnsoundError(f"its combiner {spec!r:.50} keeps no state, yet the file holds one")
    rule = DynamicRule(combiner, state)
    with _damage("its rule"):
        check_dynamic_rule(rule)
    return rule
