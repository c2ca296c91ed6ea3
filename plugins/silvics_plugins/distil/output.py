"""How the values of new trees become predictions, and which values a node may take."""

import math

import attrs
import numpy as np
from scipy.special import softmax
from scipy.stats import iqr

from silvics import Array, Bools, Floats, Pool, Tree
from silvics_plugins._shared.brier import standardisation
from silvics_plugins.distil.shares import onto_simplex
from silvics_plugins.distil.transfer import TransferSet

_LONGEST_STEP = 2.0  # in logits, since Newton's step overshoots where the loss is nearly straight
_RAREST_SHARE = 1e-6
#: A target that comes within so many deviations of 0, and never passes it, gets the link "exp".
_NEAR_ZERO = 0.25
_LEAST_SPREAD = 1e-4  # of the deviation
# Values are rounded to a power of two, so that they take few bits in a file or in C.
_LOGIT_STEP, _LOG_STEP, _PARTS_OF_A_DEVIATION = 1 / 16, 1 / 256, 512
#: Shares have so many parts to the teacher's usual lead, and to its rarest class, within limits.
_PARTS_TO_A_LEAD, _PARTS_TO_A_CLASS, _FEWEST_PARTS, _MOST_PARTS = 20, 4, 64, 4096


@attrs.frozen(eq=False)
class Output:
    """In regression, values are fitted to `(target − offset) / scale`."""

    link: str | None
    offset: float
    scale: float
    mean: Floats  #: `[class]`, of the target in those units
    bounds: tuple[float, float]  #: of a value in regression without a link
    step: float  #: of the grid that values are rounded to, in the user's units

    @classmethod
    def of(cls, transfer: TransferSet, has_link: bool) -> "Output":
        target, is_regression = transfer.target, transfer.real.is_regression
        mean = transfer.weights @ target / transfer.weights.sum()
        offset, scale = standardisation(target, is_regression)
        low, high = float(target.min()), float(target.max())
        if is_regression and has_link and 0 <= low < _NEAR_ZERO * scale and high > 0:
            link, offset, scale, step = "exp", 0.0, float(mean[0]), _LOG_STEP
        elif is_regression:
            # A few huge values widen the deviation, and would have all others rounded away.
            spread = np.clip(iqr(target) or scale, _LEAST_SPREAD * scale, scale)
            link, step = "identity", 2.0 ** math.floor(math.log2(spread / _PARTS_OF_A_DEVIATION))
        elif has_link:  # the logits of two classes mirror each other
            link, step = "softmax", _LOGIT_STEP / (2 if len(mean) == 2 else 1)
        else:
            finest = min(transfer.usual_lead / _PARTS_TO_A_LEAD, mean.min() / _PARTS_TO_A_CLASS)
            finest = np.clip(finest, 1 / _MOST_PARTS, 1 / _FEWEST_PARTS)
            link, step = None, 2.0 ** math.floor(math.log2(finest))
        bounds = (low - offset) / scale, (high - offset) / scale
        return cls(link if has_link else None, offset, scale, (mean - offset) / scale, bounds, step)

    @property
    def is_logarithmic(self) -> bool:
        return self.link in ("softmax", "exp")

    @property
    def bias(self) -> Floats:
        """The score of every row before any tree adds to it."""
        if self.link != "softmax":
            return np.zeros(len(self.mean))
        logits: Floats = np.log(self.mean.clip(_RAREST_SHARE))
        return np.asarray(logits - logits.mean())

    @property
    def neutral(self) -> Floats:
        """The values `[1, class]` of a tree that knows nothing."""
        return np.zeros((1, len(self.mean))) if self.link else self.mean[None]

    def standardised(self, predictions: Floats) -> Floats:
        is_plain = (self.offset, self.scale) == (0, 1)
        return predictions if is_plain else (predictions - self.offset) / self.scale

    def predictions(self, scores: Array) -> Floats:
        """In the user's units."""
        if self.link == "softmax":
            return np.asarray(softmax(scores, axis=1), float)
        linked = np.exp(scores) if self.link == "exp" else scores
        return np.asarray(linked.astype(float) * self.scale + self.offset)

    def allowed(self, wanted: Floats, present: Floats, known: Bools) -> Floats:
        """The nearest values that nodes may move to. `known` are the classes that a tree has."""
        if self.is_logarithmic:
            return np.clip(wanted, present - _LONGEST_STEP, present + _LONGEST_STEP)
        if self.link:
            return wanted
        if len(self.mean) == 1:
            return wanted.clip(*self.bounds)
        return onto_simplex(np.where(known, wanted, -np.inf))

    def rounded(self, values: Floats) -> Floats:
        """The values as a finished tree holds them."""
        if self.link is None and len(self.mean) > 1:  # whole parts, which still add up
            parts: Floats = np.diff(np.rint(values.cumsum(axis=1) / self.step), axis=1, prepend=0)
            return parts
        if self.link == "softmax":
            values = values - values.mean(axis=1, keepdims=True)
        offset, scale = 0 if self.link else self.offset, 1 if self.link == "exp" else self.scale
        values = np.rint((values * scale + offset) / self.step) * self.step
        low, high = (end * scale + offset for end in self.bounds)
        return values if self.link else values.clip(low, high)

    def pool(self, trees: list[Tree]) -> Pool:
        """The model of finished trees."""
        if self.link is None:
            return Pool(trees)
        shift = math.log(self.scale) if self.link == "exp" else self.offset
        return Pool(trees, bias=self.bias + shift, link=self.link)
