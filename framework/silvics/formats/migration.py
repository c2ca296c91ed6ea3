"""Bring the contents of an older model file up to the current format."""

import numpy as np

from silvics.data.schema import Schema
from silvics.formats.container import Arrays, Contents, Header, require
from silvics.formats.tree_arrays import join_trees, pieces, split_trees

_CLASS_OF_KIND = {"tree": "Tree", "ensemble": "Ensemble", "random_forest": "RandomForest"}


def migrated(version: int, header: Header, arrays: Arrays) -> Contents:
    for step in (_from_format_1, _from_format_2)[version - 1 :]:
        header, arrays = step(header, dict(arrays))
    return header, arrays


def _from_format_1(header: Header, arrays: Arrays) -> Contents:
    """There `values` were the rule's, with zeros for a node that kept its own shares."""
    if (values := arrays.pop("values", None)) is not None:
        counts = arrays["counts"]
        require(values.shape == counts.shape, "its rule's values are damaged")
        own = ~values.any(axis=1)
        # The shares as they were worked out then, so that no probability moves in its last bit.
        values[own] = counts[own] / counts[own].sum(axis=1, keepdims=True)
        arrays |= {"changed": np.ones(len(values), bool), "changed_values": values}
    return header | {"notation": None}, arrays


def _from_format_2(header: Header, arrays: Arrays) -> Contents:
    """There every member was a tree, counts were one matrix, and the rule had values of its own."""
    n_trees, (_, width) = len(arrays["sizes"]), arrays["counts"].shape
    arrays |= {"counts": arrays["counts"].ravel(), "has/counts": np.full(n_trees, width)}
    if header["combiner"] is not None:
        arrays["weights"] = np.ones(n_trees)
    if "changed" in arrays:
        arrays = _with_the_rules_values(arrays, Schema.of_numbers(len(header["features"])))
    estimator = dict(header["estimator"])
    task = "Classifier" if header["classes"]["values"] else "Regressor"
    estimator["class"] = _CLASS_OF_KIND[estimator.pop("kind")] + task
    return header | {
        "estimator": estimator,
        "target_widths": [],
        "unresolved": [],
        "link": None,
        "members": [],
    }, arrays


def _with_the_rules_values(arrays: Arrays, schema: Schema) -> Arrays:
    trees, changed = split_trees(arrays, schema, has_link=False), arrays["changed"].astype(bool)
    masks = pieces(changed, np.array([tree.n_nodes for tree in trees]))
    rows = pieces(arrays["changed_values"], np.array([mask.sum() for mask in masks]))
    for at, (tree, mask, own) in enumerate(zip(trees, masks, rows)):
        values = tree.values.copy()
        require(values[mask].shape == own.shape, "its rule's values are damaged")
        values[mask] = own
        trees[at] = tree.with_values(values)
    # The old values are replaced, or dropped if the new ones are the counts.
    return {n: a for n, a in arrays.items() if n != "values"} | join_trees(trees, has_link=False)
