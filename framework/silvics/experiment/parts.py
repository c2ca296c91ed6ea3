"""Look inside scikit-learn's estimators: pipelines, searches and other wrappers."""

from collections.abc import Iterator, Mapping
from typing import Any

from sklearn.base import BaseEstimator, clone
from sklearn.frozen import FrozenEstimator


def parts_of(value: Any) -> Iterator[Any]:
    """`value`, and all that its parameters hold at any depth. A frozen estimator is not entered."""
    yield value
    members: Any = ()
    if isinstance(value, Mapping):
        members = value.values()
    elif isinstance(value, list | tuple):
        members = value
    elif is_estimator(value) and not isinstance(value, FrozenEstimator):
        members = value.get_params(deep=False).values()
    for member in members:
        yield from parts_of(member)


def is_estimator(value: object) -> bool:
    return hasattr(value, "get_params") and not isinstance(value, type)


def is_fitted(part: object) -> bool:
    """Whether a part of a clone still knows what it learned."""
    return isinstance(part, FrozenEstimator) or (
        is_estimator(part) and "n_features_in_" in getattr(part, "__dict__", ())
    )


def seeded(model: BaseEstimator, seed: int) -> BaseEstimator:
    """A fresh copy, with `seed` wherever the user left `random_state` open."""
    copy = clone(model)
    for part in parts_of(copy):
        is_random = is_estimator(part) or hasattr(part, "split")  # an inner splitter
        if is_random and not is_fitted(part) and getattr(part, "random_state", seed) is None:
            part.random_state = seed
    return copy
