"""A model's splits as scikit-learn tests them: a float32 against a threshold, two ways."""

from typing import NamedTuple

import attrs
import numpy as np

from silvics.arrays import Bools
from silvics.data.schema import Feature, Ranks, Schema
from silvics.ensemble.model import Model
from silvics.formats.feature_fields import is_boolean
from silvics.formats.float32 import for_float32
from silvics.render.forms import check_form
from silvics.tree.tree import Tree


class NumericTree(NamedTuple):
    tree: Tree
    swapped: Bools  #: the nodes whose lower values take the second child


def numeric_trees(model: Model) -> list[NumericTree]:
    """The model's trees with thresholds alone, or a ValueError that says what prevents it."""
    check_form(model, "scikit-learn", several_targets=True)
    if np.ptp(model.pool.weights) > 0:
        raise ValueError("It weighs its trees unequally. Fit it with a combiner that does not")
    for feature in model.schema.features:
        if (reason := _why_not_a_number(feature)) is not None:
            raise ValueError(f"The feature {feature.name!r} {reason}")
    model = for_float32(model, "scikit-learn rounds to that type, so subtract an offset from it")
    return [_numeric(tree, model.schema) for tree in model.trees]


def _why_not_a_number(feature: Feature) -> str | None:
    if isinstance(feature.encoding, Ranks) or (feature.nominal and not is_boolean(feature)):
        if feature.source.nominal:
            return "holds categories. Fit on columns of numbers, as after pandas.get_dummies"
        return "is cut into intervals. Fit without a discretiser"
    return "holds dates. Fit on them as numbers" if feature.kind == "date" else None


def _numeric(tree: Tree, schema: Schema) -> NumericTree:
    threshold, missing_left = tree.threshold.copy(), tree.missing_go_to_left.copy()
    swapped, cover = np.zeros(tree.n_nodes, bool), tree.cover
    for node in np.flatnonzero(np.diff(tree.level_start)).tolist():
        feature, (codes, branches) = schema.features[tree.feature[node]], tree.known_levels(node)
        if tree.n_children[node] > 2 or len(codes) < len(feature.levels):
            raise ValueError(
                f"The feature {feature.name!r} is true, false or missing, and a node does not "
                "split these two ways. Fit on it as a number"
            )
        first, branch = tree.first_child[node], dict(zip(feature.levels, branches.tolist()))
        left = branches[0]
        swapped[node] = left == 1
        threshold[node] = 0.5 if branch.get(True, left) != left else np.inf
        # As in scikit-learn, a missing value that training never saw takes the heavier branch.
        missing_left[node] = branch.get(None, cover[first + 1] > cover[first]) == left
    return NumericTree(
        attrs.evolve(tree, threshold=threshold, missing_go_to_left=missing_left), swapped
    )
