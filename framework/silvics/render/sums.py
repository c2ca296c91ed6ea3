"""A projection in words: `0.71·width − 0.20·height`, or exactly, as Python would compute it."""

import math

import numpy as np

from silvics.data.schema import Feature, Ranks, Schema
from silvics.render.wording import Wording, quoted
from silvics.tree.tree import Tree

_DIGITS, _ALL_DIGITS = 3, 17


def wording_of_sum(tree: Tree, column: int, schema: Schema, exact: bool) -> Wording:
    """How the conditions on a projection are put. `column` is its number as a feature."""
    assert tree.projections is not None
    own = tree.projections.only(np.array([column - len(schema.features)]))
    spread = math.hypot(*(own.coefficients * own.scales))
    thresholds = tree.threshold[(tree.feature == column) & np.isfinite(tree.threshold)]
    # A sum that is far from 0 for all rows needs more digits to tell them apart.
    offset = min(np.abs(thresholds).max(initial=0) / spread, 1e17) if spread > 0 else 0
    digits = min(_DIGITS + int(math.log10(max(offset, 1))), _ALL_DIGITS)
    times, minus = (" * ", "-") if exact else ("·", "−")
    terms: list[str] = []
    for feature, coefficient in zip(own.features.tolist(), own.coefficients.tolist()):
        size = repr(abs(coefficient)) if exact else _rounded(abs(coefficient), digits)
        factor = "" if abs(coefficient) == 1 else size + times
        sign = minus if coefficient < 0 else "+"
        start = f"{sign} " if terms else sign.strip("+")
        terms.append(start + factor + _as_number(schema.features[feature]))
    return Wording(Feature(" ".join(terms) or "0"), exact, sum_digits=digits + 1)


def _rounded(size: float, digits: int) -> str:
    short = f"{size:.{digits}g}"
    return f"{size:.2f}" if short[:2] == "0." and len(short) == 3 else short


def _as_number(feature: Feature) -> str:
    name = quoted(feature.name)
    if isinstance(feature.encoding, Ranks):
        return f"rank({name})"
    return f"seconds({name})" if feature.kind == "date" else name
