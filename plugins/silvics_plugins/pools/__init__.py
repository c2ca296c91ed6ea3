"""The ways to grow a pool of trees."""

from silvics import Components, PoolGenerator, hookimpl
from silvics_plugins.pools.adaboost import AdaBoost
from silvics_plugins.pools.bagging import Bagging
from silvics_plugins.pools.balanced_forest import BalancedForest
from silvics_plugins.pools.blend import Blend
from silvics_plugins.pools.extra_trees import ExtraTrees
from silvics_plugins.pools.gradient_boosting import GradientBoosting
from silvics_plugins.pools.honest_forest import HonestForest
from silvics_plugins.pools.oblique_forest import ObliqueForest
from silvics_plugins.pools.random_forest import RandomForest
from silvics_plugins.pools.random_subspace import RandomSubspace
from silvics_plugins.pools.rotation_forest import RotationForest


@hookimpl
def silvics_pools() -> Components[PoolGenerator]:
    return {
        "adaboost": AdaBoost,
        "bagging": Bagging,
        "balanced_forest": BalancedForest,
        "blend": Blend,
        "extra_trees": ExtraTrees,
        "gradient_boosting": GradientBoosting,
        "honest_forest": HonestForest,
        "oblique_forest": ObliqueForest,
        "random_forest": RandomForest,
        "random_subspace": RandomSubspace,
        "rotation_forest": RotationForest,
    }
