"""A model for programs that round their inputs to float32: scikit-learn, C and float32 ONNX."""

import attrs
import numpy as np
from numpy.typing import ArrayLike

from silvics.arrays import Array, Floats
from silvics.compiler import kernel
from silvics.data.schema import Bins, Feature
from silvics.ensemble.model import Model
from silvics.tree.routing import Routing
from silvics.tree.tree import Tree

FLOAT64_OPTION = 'with dtype="float64" (--dtype float64), or subtract an offset from the feature'
#: float32 tells decimals of this many digits apart.
_DIGITS = 7
_QUARTER_HOUR = 900  # seconds
#: So many digits of a threshold are free of the rounding of a midpoint.
_EXACT_DIGITS = 12
#: The most of the rows that rounding may send to another leaf, in an average tree.
_MOST_MISROUTED = 1e-3


def for_float32(model: Model, way_out: str) -> Model:
    """The model that treats a rounded number as this one treats the number itself.

    Raises a ValueError that ends in `way_out`, if rounding merges values that the model parts.
    """
    if (name := too_fine_for_float32(model)) is not None:
        raise ValueError(
            f"The feature {name!r} is split between values that are one and the same in float32. "
            f"{way_out}"
        )
    trees = [attrs.evolve(tree, threshold=_thresholds(tree, model)) for tree in model.trees]
    schema = attrs.evolve(model.schema, features=tuple(map(_feature, model.schema.features)))
    return attrs.evolve(model, schema=schema, pool=attrs.evolve(model.pool, trees=trees))


def round_down(thresholds: ArrayLike) -> Array:
    """The float32 thresholds that part float32 values as these do."""
    exact = np.asarray(thresholds, float)
    with np.errstate(over="ignore", under="ignore"):
        nearest = exact.astype(np.float32)
        return np.where(nearest > exact, np.nextafter(nearest, np.float32(-np.inf)), nearest)


def as_if_rounded(thresholds: Floats) -> Floats:
    """The float64 thresholds that part numbers as these part them once they are rounded."""
    low = round_down(thresholds)
    with np.errstate(all="ignore"):
        middle = (low.astype(float) + np.nextafter(low, np.float32(np.inf))) / 2
        is_low = middle.astype(np.float32) <= low
    highest: Floats = np.where(is_low, middle, np.nextafter(middle, -np.inf))
    return highest


def _thresholds(tree: Tree, model: Model) -> Floats:
    is_projection = tree.feature >= len(model.schema.features)
    return np.where(is_projection, tree.threshold, _moved(tree.threshold))


def _feature(feature: Feature) -> Feature:
    if not isinstance(bins := feature.encoding, Bins):
        return feature
    cuts = np.sort(_moved(np.array(bins.cuts, float)))
    return attrs.evolve(feature, encoding=attrs.evolve(bins, cuts=tuple(cuts.tolist())))


def _moved(thresholds: Floats) -> Floats:
    """The same thresholds, but for those that a short decimal or a round time crosses in float32.

    The midpoint of 0.1 and 0.3 is a value that rows have, and float32 makes 0.2 greater than it.
    """
    with np.errstate(all="ignore"):
        scale = _scale_to(_DIGITS, thresholds)
        decimal = np.rint(thresholds * scale) / scale
        decimal = np.where(thresholds % _QUARTER_HOUR == 0, thresholds, decimal)
        rounded = decimal.astype(np.float32)
        is_near = np.abs(decimal - thresholds) <= 10.0 ** (1 - _EXACT_DIGITS) * np.abs(thresholds)
        goes_left = decimal <= thresholds
        crosses = is_near & (rounded != thresholds) & (goes_left != (rounded <= thresholds))
        moved = np.where(goes_left, rounded, np.nextafter(rounded.astype(float), -np.inf))
    return np.where(crosses & np.isfinite(rounded), moved, thresholds)


def _scale_to(n_digits: int, numbers: Floats) -> Floats:
    """The powers of ten that leave so many digits before the point."""
    scale: Floats = 10.0 ** (n_digits - 1 - np.floor(np.log10(np.abs(numbers))))
    return scale


def too_fine_for_float32(model: Model) -> str | None:
    """The feature that is most to blame, if rounding would send too many rows the wrong way.

    The fit has marked the features that float32 hardly resolves at all. For the others, the rows'
    density at a threshold is estimated from the cover between thresholds. Values on a grid that
    float32 resolves, such as whole hours, are never misrouted.
    """
    features, trees = model.schema.features, model.trees
    tested = np.concatenate([tree.feature for tree in trees])
    thresholds = np.concatenate([tree.threshold for tree in trees])
    projected = [tree.projections.features for tree in trees if tree.projections is not None]
    read = np.concatenate([tested[tested < len(features)], *projected])
    for at, feature in enumerate(features):
        if at in model.schema.unresolved and at in read:
            return feature.name
    is_used = np.isfinite(thresholds) & (tested < len(features))
    ranges = _ranges(tested[is_used], thresholds[is_used], len(features))
    errors = np.split(is_used * _errors(thresholds), np.cumsum([tree.n_nodes for tree in trees]))
    misrouted = np.zeros(len(features))
    for tree, own in zip(trees, errors):
        n_rows = 0 if tree.n_rows is None else int(tree.n_rows[0])
        _add_misrouted(tree.routing, tree.cover, n_rows, own, ranges, misrouted)
    misrouted /= len(trees)
    cuts = {
        at: np.array(features[at].encoding.cuts, float)
        for at in np.unique(tested[(tested >= 0) & (tested < len(features))]).tolist()
        if isinstance(features[at].encoding, Bins)
    }
    for at, own in cuts.items():  # each interval is taken to hold as many rows
        misrouted[at] = np.minimum(_errors(own)[1:] / np.diff(own), 1).sum() / (len(own) + 1)
    for at in np.argsort(-misrouted).tolist():
        if misrouted.sum() <= _MOST_MISROUTED:
            break
        if not _is_on_coarse_grid(cuts.get(at, thresholds[tested == at])):
            return str(features[at].name)
        misrouted[at] = 0
    return None


def _ranges(tested: Array, thresholds: Floats, n_features: int) -> Floats:
    """From each feature's least threshold to its greatest; 0 if only rounding parts them."""
    low, high = np.full(n_features, np.inf), np.full(n_features, -np.inf)
    np.minimum.at(low, tested, thresholds)
    np.maximum.at(high, tested, thresholds)
    with np.errstate(over="ignore"):
        return np.where(high - low > 10.0**-_EXACT_DIGITS * np.abs(high), high - low, 0)


def _errors(thresholds: Floats) -> Floats:
    """How far each threshold is from the number at which rounded values change sides."""
    with np.errstate(invalid="ignore"):
        errors = np.abs(as_if_rounded(thresholds) - thresholds)
    # A threshold that float32 holds most likely lies between two values that it holds.
    return np.where((round_down(thresholds) == thresholds) | ~np.isfinite(errors), 0, errors)


def _is_on_coarse_grid(thresholds: Floats) -> bool:
    """Whether they are midpoints of the multiples of some step that float32 resolves."""
    thresholds = thresholds[np.isfinite(thresholds)]
    with np.errstate(all="ignore"):
        largest = np.abs(thresholds).max()
        scale = _scale_to(_EXACT_DIGITS, largest)
        step = np.gcd.reduce(np.rint(2 * thresholds * scale).astype(np.int64)) / scale
        return bool(step >= np.spacing(np.float32(largest)))


@kernel
def _add_misrouted(
    tree: Routing, cover: Floats, n_rows: int, errors: Floats, ranges: Floats, misrouted: Floats
) -> None:
    """Add to each feature the share of the rows that lie within the errors of its thresholds."""
    parents = np.zeros(len(cover), np.int64)
    for node in range(len(cover)):
        first, feature = tree.first_child[node], tree.feature[node]
        for child in range(first, first + tree.n_children[node]):
            parents[child] = node
        if errors[node] == 0 or cover[node] == 0:
            continue
        widths = _widths(tree, parents, node)
        width = weight = 0.0
        for side in range(2):
            if widths[side] < np.inf:
                width, weight = width + widths[side], weight + cover[first + side]
        if width == 0 and n_rows > 0:  # at least one row lies among the other trees' thresholds
            width, weight = ranges[feature], cover[0] / n_rows
        if width > 0:
            lighter = min(cover[first], cover[first + 1])
            misrouted[feature] += min(errors[node] * weight / width, lighter) / cover[0]


def _widths(tree: Routing, parents: Array, node: int) -> tuple[float, float]:
    """The widths of the intervals that a node's children have of its feature."""
    left, right, above = np.inf, np.inf, node
    while above > 0:
        above = parents[above]
        if tree.feature[above] == tree.feature[node]:
            distance = tree.threshold[above] - tree.threshold[node]
            if distance < 0:
                left = min(left, -distance)
            else:
                right = min(right, distance)
    return left, right
