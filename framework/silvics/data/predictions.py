"""What a metric sees."""

from collections.abc import Mapping

import attrs
import numpy as np

from silvics.arrays import Array, Floats, Ints


@attrs.frozen(eq=False)
class Predictions:
    """What a metric sees: a model's predictions for some test rows, beside the truth.

    Parameters
    ----------
    y, predicted : array
        Each row's true and predicted class, as a position in `classes`; or its numbers.
    weights : array
        Each row's weight.
    classes : array
        The labels of the whole data set, some of which these rows may lack. Regression has none.
    positive : int
        With two classes, the position of the one to find: 1 among 0 and 1 or ±1, else the rarer.
    proba : array `[row, class]`, optional
        The probabilities, if the model has them.
    scores : array `[row, class]`, optional
        What ranks the rows: `proba`, or else the decision function.
    extra : dict of arrays, optional
        The columns that are no features.
    folds : array, optional
        Each row's fold, from 0. It differs between rows only where small folds are pooled.

    Examples
    --------
    >>> import numpy as np, silvics
    >>> y, predicted = np.array([0, 1]), np.array([0, 0])
    >>> silvics.Predictions(y, predicted, np.ones(2), np.array(["no", "yes"])).class_totals()
    (array([0.5, 0.5]), array([1., 0.]), array([0.5, 0. ]))
    """

    y: Array
    predicted: Array
    weights: Floats
    classes: Array
    positive: int = 1
    proba: Floats | None = None
    scores: Floats | None = None
    extra: Mapping[str, Array] = attrs.field(factory=dict)
    folds: Ints = attrs.Factory(lambda self: np.zeros(len(self.y), int), takes_self=True)

    def class_totals(self) -> tuple[Floats, Floats, Floats]:
        """For each class, the share of the weight that is of it, that is given it, and both."""
        shares, n_classes = self.weights / self.weights.sum(), len(self.classes)
        return (
            np.bincount(self.y, shares, n_classes).astype(float),
            np.bincount(self.predicted, shares, n_classes).astype(float),
            np.bincount(self.y, shares * (self.y == self.predicted), n_classes).astype(float),
        )
