"""What a fitted model tells of itself: its size, and what sets its training apart."""

import numpy as np
from sklearn.base import BaseEstimator

from silvics.data.schema import FEW_VALUES
from silvics.estimators.base import Estimator
from silvics.estimators.ensemble import EnsembleBase, EnsembleEstimator, held_out_share
from silvics.estimators.fitted import last_step
from silvics.estimators.tree import TreeEstimator, pruner_of
from silvics.registry import declared
from silvics.render.wording import quoted


def size_scores(fitted: object) -> dict[str, float]:
    """The trees, leaves and leaf depth of a tree model, ours or scikit-learn's."""
    (estimator,) = last_step(fitted)
    if _holds_models(estimator):
        return {"trees": len(estimator.model_.pool)}
    if not (sizes := _tree_sizes(estimator)):
        return {}
    leaves, depths = np.array(sizes).T
    mean_depth = float(np.average(depths, weights=leaves))
    return {"leaves": int(leaves.sum()), "mean_leaf_depth": mean_depth, "trees": len(sizes)}


def _holds_models(estimator: object) -> bool:
    return isinstance(estimator, Estimator) and not estimator.model_.pool.all_trees


def _tree_sizes(model: BaseEstimator) -> list[tuple[int, float]]:
    """The leaves and mean leaf depth of each tree inside `model`."""
    if isinstance(model, list | tuple | np.ndarray):
        return [size for member in model for size in _tree_sizes(member)]
    (model,) = last_step(model)
    if isinstance(model, Estimator):
        trees = () if _holds_models(model) else model.model_.trees
        return [(tree.n_leaves, tree.mean_leaf_depth) for tree in trees]
    if hasattr(getattr(model, "tree_", None), "compute_node_depths"):
        depths = model.tree_.compute_node_depths()[model.tree_.children_left < 0] - 1
        return [(len(depths), depths.mean())]
    return _tree_sizes(getattr(model, "estimators_", ()))


def notes_on(fitted: object) -> list[str]:
    """Sentences about a fitted model, which are the same in each fold as far as they can be."""
    (estimator,), notes = last_step(fitted), []
    if _holds_models(estimator):
        notes.append("Its members are whole models. Where tables count trees, they count these.")
    if share := _held_out(estimator):
        notes.append(
            f"Learns from {1 - share:.0%} of each fold's training rows, "
            "and holds out the rest to validate on."
        )
    tree = estimator._template() if isinstance(estimator, EnsembleBase) else estimator
    if isinstance(tree, TreeEstimator) and (share := declared(pruner_of(tree), "held_out")):
        notes.append(f"Grows each tree on {1 - share:.0%} of its rows, and prunes it on the rest.")
    if isinstance(estimator, Estimator) and (ranked := estimator.model_.schema.ranked):
        notes.append(
            f"Features of over {FEW_VALUES} values are split in the order of the target: "
            f"{', '.join(map(quoted, ranked))}. nominal_split gives the textbook split."
        )
    return notes


def _held_out(estimator: BaseEstimator) -> float:
    if isinstance(estimator, EnsembleEstimator):
        return held_out_share(estimator)
    # scikit-learn's three ways to say that a model stops early.
    stops_early = getattr(estimator, "do_early_stopping_", None)
    if stops_early is None:
        stops_early = getattr(estimator, "early_stopping", None)
    if stops_early is None:
        stops_early = getattr(estimator, "n_iter_no_change", None)
    share = getattr(estimator, "validation_fraction", None)
    return share if stops_early and isinstance(share, float) else 0.0
