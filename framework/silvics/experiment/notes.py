"""What a reader must be told about a model to read its scores rightly."""

from typing import Any

from silvics.data.schema import FEW_VALUES
from silvics.estimators.base import Estimator
from silvics.estimators.ensemble import EnsembleBase, EnsembleEstimator, held_out_share
from silvics.estimators.tree import TreeEstimator, pruner_of
from silvics.experiment.parts import final_estimator
from silvics.registry import declared
from silvics.render.wording import quoted


def notes_on(fitted: Any) -> list[str]:
    """Sentences about a fitted model, which are the same in each fold as far as they can be."""
    estimator, notes = final_estimator(fitted), []
    if share := _held_out(estimator):
        notes.append(
            f"Learns from {1 - share:.0%} of each fold's training rows, "
            "and holds out the rest to validate on."
        )
    tree = estimator.get_tree(0) if isinstance(estimator, EnsembleBase) else estimator
    if isinstance(tree, TreeEstimator) and (share := declared(pruner_of(tree), "held_out")):
        notes.append(f"Grows each tree on {1 - share:.0%} of its rows, and prunes it on the rest.")
    if isinstance(estimator, Estimator) and (ranked := estimator.model_.schema.ranked):
        notes.append(
            f"Features of over {FEW_VALUES} values are split in the order of the target: "
            f"{', '.join(map(quoted, ranked))}. nominal_split gives the textbook split."
        )
    return notes


def _held_out(estimator: Any) -> float:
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
