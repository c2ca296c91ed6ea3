"""How large a fitted tree model is."""

from typing import Any

import numpy as np

from silvics.experiment.parts import final_estimator


def size_scores(model: Any) -> dict[str, float]:
    """The trees, leaves and leaf depth of a fitted tree model, ours or scikit-learn's."""
    sizes = _tree_sizes(model)
    if not sizes:
        return {}
    leaves, depths = np.array(sizes).T
    return {
        "leaves": int(leaves.sum()),
        "mean_leaf_depth": float(np.average(depths, weights=leaves)),
        "trees": len(sizes),
    }


def _tree_sizes(model: Any) -> list[tuple[int, float]]:
    """The leaves and mean leaf depth of each tree inside `model`."""
    if hasattr(model, "mean_leaf_depth"):
        return [(model.n_leaves, model.mean_leaf_depth)]
    if hasattr(model, "compute_node_depths"):
        depths = model.compute_node_depths()[model.children_left < 0] - 1
        return [(len(depths), depths.mean())]
    if isinstance(model, list | tuple | np.ndarray):
        return [size for member in model for size in _tree_sizes(member)]
    model = final_estimator(model)
    for inner in ("tree_", "trees_", "estimators_"):
        if hasattr(model, inner):
            return _tree_sizes(getattr(model, inner))
    return []
