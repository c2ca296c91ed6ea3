"""A model as JSON, for a program in any language to read and predict with."""

import itertools
import json
import math

from silvics.data.schema import Feature, Level
from silvics.ensemble.model import Model
from silvics.formats.container import Header
from silvics.formats.feature_fields import encode_feature
from silvics.render.conditions import Among, branches
from silvics.render.forms import check_form, spreads
from silvics.render.outline import Outline

_INFINITIES: dict[Level, str] = {math.inf: "Infinity", -math.inf: "-Infinity"}


def as_json(model: Model) -> str:
    """Strict JSON. Nodes are listed, not nested, since parsers limit how deep they will go."""
    check_form(model, "JSON", spreading=True, projections=True, link=True)
    pool, classes = model.pool, model.classes
    labels = list(classes) if classes.dtype.kind in "mM" else classes.tolist()  # dates stay dates
    document = {
        "version": _version(model),
        "features": [_feature(feature) for feature in model.schema.features],
        "classes": labels,
        **({} if pool.bias is None else {"link": pool.link, "bias": pool.bias.tolist()}),
        "trees": [_tree(Outline(model, position)) for position in range(len(pool))],
    }
    return json.dumps(document, allow_nan=False, default=str) + "\n"


def _version(model: Model) -> int:
    """The lowest that can say this model, so that a program for version 1 reads all that it can."""
    if model.pool.link is not None or model.pool.has_projections:
        return 3
    encoded = any(feature.encoding for feature in model.schema.features)
    return 2 if encoded or model.is_regression or any(map(spreads, model.trees)) else 1


def _strict(value: Level) -> Level:
    """JSON has no infinite numbers, so they are the words that Python and JavaScript both parse."""
    return _INFINITIES.get(value, value)


def _feature(feature: Feature) -> Header:
    return {
        key: list(map(_strict, value)) if isinstance(value, tuple) else value
        for key, value in encode_feature(feature).items()
        if key != "levels" or feature.source.nominal
    }


def _tree(outline: Outline) -> Header:
    key, values = "scores" if outline.has_scores else "probabilities", outline.values
    if outline.model.is_regression:
        key, values = "value", values[:, 0]
    nodes = [
        {key: value, "weight": size, **_split(outline, node)}
        for node, (value, size) in enumerate(zip(values.tolist(), outline.sizes.tolist()))
    ]
    tree: Header = {"weight": float(outline.model.pool.weights[outline.position]), "nodes": nodes}
    if (own := outline.tree.projections) is not None:
        tree["projections"] = [
            {"features": own.features[a:b].tolist(), "coefficients": own.coefficients[a:b].tolist()}
            for a, b in itertools.pairwise(own.start)
        ]
    return tree


def _split(outline: Outline, node: int) -> Header:
    tree = outline.tree
    if not (children := list(tree.children(node))):
        return {}
    split: Header = {"feature": int(tree.feature[node]), "children": children}
    if outline.spreads_at(node):
        split["missing"] = "spread"
    if not (feature := outline.feature(node)).nominal:
        split.setdefault("missing", children[0 if tree.missing_go_to_left[node] else 1])
        return {**split, "threshold": _strict(float(tree.threshold[node]))}
    levels = [
        [_strict(feature.levels[level]) for level in sorted(condition.levels)]
        for condition, child in branches(tree, node)
        if isinstance(condition, Among) and child != node
    ]
    return {**split, "levels": levels}
