"""The teacher is the whole pool. What can be read from it depends on its kind."""

from silvics import Pool


def has_plain_trees(pool: Pool) -> bool:
    """Whether every member is a tree that splits on the features themselves."""
    return pool.all_trees and not pool.has_projections


def is_forest(pool: Pool) -> bool:
    """Whether it predicts the mean of such trees, so that each tree estimates the whole."""
    return has_plain_trees(pool) and pool.link is None
