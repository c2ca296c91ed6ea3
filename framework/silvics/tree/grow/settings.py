"""A tree's limits, as users give them and as the kernel takes them."""

import math
import numbers
from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np

from silvics.tree.grow.workspace import NO_LIMIT


def _is_count(value: Any, least: int) -> bool:
    return isinstance(value, numbers.Integral) and int(value) >= least


def _is_share(value: Any) -> bool:
    is_fraction = isinstance(value, numbers.Real) and not isinstance(value, numbers.Integral)
    return is_fraction and 0 < value <= 1


def _as_constraints(given: Any) -> tuple[Any, ...] | None:
    """A direction for each feature, or pairs of a feature's name and its direction."""
    if given is None:
        return None
    if isinstance(given, Mapping):
        return tuple(given.items())
    return given if isinstance(given, tuple) else tuple(np.atleast_1d(given).tolist())


@attrs.frozen(kw_only=True)
class Settings:
    """The limits of `TreeClassifier`. Where one is None, a pool may put its own in its place."""

    max_depth: int | None = None
    min_samples_split: int | float = 2
    min_samples_leaf: int | float = 1
    min_weight_fraction_leaf: float = 0.0
    max_features: int | float | str | None = None
    max_leaf_nodes: int | None = None
    nominal_split: str | None = None
    missing: str | None = None
    cuts: str = "best"
    monotonic_cst: tuple[Any, ...] | None = attrs.field(default=None, converter=_as_constraints)

    def __attrs_post_init__(self) -> None:
        split, leaf, features = self.min_samples_split, self.min_samples_leaf, self.max_features
        fraction = self.min_weight_fraction_leaf
        directions = (
            each[-1] if isinstance(each, tuple) else each for each in self.monotonic_cst or ()
        )
        checks = {
            "max_depth": (
                self.max_depth is None or _is_count(self.max_depth, 1),
                "None or a whole number from 1",
            ),
            "min_samples_split": (
                _is_count(split, 2) or _is_share(split),
                "a whole number from 2, or a share of the rows",
            ),
            "min_samples_leaf": (
                _is_count(leaf, 1) or _is_share(leaf),
                "a whole number from 1, or a share of the rows",
            ),
            "min_weight_fraction_leaf": (
                isinstance(fraction, numbers.Real) and 0 <= float(fraction) <= 0.5,
                "a share of the weight from 0 to 0.5",
            ),
            "max_features": (
                features in (None, "sqrt", "log2") or _is_count(features, 1) or _is_share(features),
                "None, 'sqrt', 'log2', a whole number from 1, or a share of the features",
            ),
            "max_leaf_nodes": (
                self.max_leaf_nodes is None or _is_count(self.max_leaf_nodes, 2),
                "None or a whole number from 2",
            ),
            "missing": (
                self.missing in (None, "branch", "fractional"),
                "None, 'branch' or 'fractional'",
            ),
            "cuts": (self.cuts in ("best", "random"), "'best' or 'random'"),
            "nominal_split": (
                self.nominal_split in (None, "multiway", "binary"),
                "None, 'multiway' or 'binary'",
            ),
            "monotonic_cst": (
                all(each in (-1, 0, 1) for each in directions),
                "None or an array-like of -1, 0 or 1, or a dict of those by feature name",
            ),
        }
        for name, (holds, wanted) in checks.items():
            if not holds:
                raise ValueError(f"{name} must be {wanted}, not {getattr(self, name)!r}")

    def with_defaults(self, defaults: dict[str, Any]) -> "Settings":
        """These settings, with `defaults` wherever the user left one as it was."""
        own = {
            field.name: value
            for field in attrs.fields(Settings)
            if (value := getattr(self, field.name)) != field.default or _is_share(value)
        }
        return attrs.evolve(Settings(**defaults), **own)

    def limits(self, n_rows: int, n_features: int) -> tuple[int, int, int, int, int]:
        """The most depth, the fewest rows to split and in a leaf, the most features and leaves."""
        split, leaf = (
            math.ceil(value * n_rows) if _is_share(value) else value
            for value in (self.min_samples_split, self.min_samples_leaf)
        )
        drawn: Any = self.max_features or n_features
        if isinstance(drawn, str):
            drawn = math.sqrt(n_features) if drawn == "sqrt" else math.log2(n_features)
        elif _is_share(drawn):
            drawn *= n_features
        depth, leaves = self.max_depth or NO_LIMIT, self.max_leaf_nodes or NO_LIMIT
        limits = (depth, split, leaf, max(drawn, 1), leaves)
        depth, split, leaf, drawn, leaves = (int(min(limit, NO_LIMIT)) for limit in limits)
        return depth, split, leaf, drawn, leaves
