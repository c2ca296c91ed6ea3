"""True labels as part of the target, where they are what the teacher predicts.

The small model stands in for the teacher. A teacher that weighed its classes, minded costs or was
fitted to other labels would be undone by the plain labels, so they must pass a test first. They
never move a class's mean probability. A numeric target is never used: a model of an effect, a rate
or a quantile cannot be told from one of the mean.
"""

import attrs
import numpy as np

from silvics import Floats, Ints, Pool
from silvics_plugins.distil.teacher import is_forest
from silvics_plugins.distil.transfer import TransferSet

_LABEL_SHARE = 0.2  # of a mixed row's target, that its parents' labels make up
_RATE_TOLERANCE, _STANDARD_ERRORS = 0.1, 2.0  # by which a class's rate may differ from its mean
_LEAST_SLOPE = 0.9  # of the labels on the teacher's probabilities
_MANY_LEVELS = 50
_PURE = 0.95  # of a forest's training rows, that its leaves must get right to know their labels
_POWERS, _MOST_POWER = (0.8, 0.9, 1.0, 1.15, 1.3, 1.6), 2.5
_CELLS_TO_CALIBRATE, _RESCALINGS, _TINY = 1 << 17, 4, 1e-12


def with_labels(transfer: TransferSet, teacher: Pool) -> TransferSet:
    """The labels as the real rows' targets, and as a share of each mixed row's, if they may be."""
    real = transfer.real
    labels = _labels(transfer, teacher)
    if labels is None or not are_predicted(labels, transfer.target[: len(real)], real.weights):
        return transfer
    target = transfer.target.copy()
    target[: len(real)] = np.equal.outer(labels, np.arange(real.n_classes))
    mixed, weights = (
        target[len(real) :][: transfer.parents.shape[1]],
        real.weights[transfer.parents],
    )
    mixed *= 1 - _LABEL_SHARE
    for parents, shares in zip(transfer.parents, weights / weights.sum(axis=0)):
        mixed[np.arange(len(mixed)), labels[parents]] += _LABEL_SHARE * shares
    target = _with_means(target, transfer.weights, transfer.weights @ transfer.target)
    return attrs.evolve(transfer, target=target, has_labels=True)


def _labels(transfer: TransferSet, teacher: Pool) -> Ints | None:
    real = transfer.real
    # A feature that has many values, or was ranked by these labels, would seem to explain them.
    has_many = any(len(feature.levels) > _MANY_LEVELS for feature in real.schema.features)
    if real.is_regression or real.schema.ranked or has_many:
        return None
    if real.labelled:
        return real.y
    if is_forest(teacher) and not transfer.missing:  # fully grown trees repeat their rows' labels
        tree = teacher.trees[0]
        if tree.counts[tree.is_leaf].max(axis=1).sum() >= _PURE * tree.cover[0]:
            return np.asarray(transfer.target[: len(real)].argmax(axis=1))
    return None


def are_predicted(labels: Ints, proba: Floats, weights: Floats) -> bool:
    """Whether the classes are as frequent as the probabilities say, and follow them as closely."""
    weights = weights / weights.sum()
    rates, means = np.bincount(labels, weights, proba.shape[1]), weights @ proba
    errors = np.sqrt(np.maximum(rates, means) * (weights @ weights))
    if (
        np.abs(rates - means) > np.maximum(_RATE_TOLERANCE * rates, _STANDARD_ERRORS * errors)
    ).any():
        return False
    covariance = weights @ proba[np.arange(len(labels)), labels] - rates @ means
    variance = weights @ np.square(proba).sum(axis=1) - means @ means
    return bool(covariance > _LEAST_SLOPE * variance > _TINY)


def calibrated(transfer: TransferSet, proba: Floats, n_leaves: int) -> TransferSet:
    """The target made sharper or softer, as a small model's probabilities of the real rows need.

    A forest's mean is often less sure than it could be. The small model has seen these labels, so
    a power is charged for what its leaves can have learned by heart, as in Akaike's criterion.
    """
    some = slice(None, None, proba.size // _CELLS_TO_CALIBRATE + 1)
    truth, weights = transfer.target[: len(proba)][some], transfer.weights[: len(proba)][some]

    def likelihood(power: float) -> float:
        powered = _with_means(proba[some] ** power, weights, weights @ truth)
        mean = np.average(np.log((powered * truth).sum(axis=1) + _TINY), weights=weights)
        return float(mean - power * n_leaves / len(proba))

    power = np.clip(max(_POWERS, key=likelihood) * transfer.power, 1, _MOST_POWER) / transfer.power
    if power == 1:
        return transfer
    target, weights = transfer.target, transfer.weights
    target = _with_means(target.astype(np.float32) ** power, weights, weights @ target)
    return attrs.evolve(transfer, target=target, power=power * transfer.power)


def _with_means(odds: Floats, weights: Floats, sums: Floats) -> Floats:
    """Shares, each class scaled so that its weighted sum is near `sums`: proportional fitting."""
    factors = np.ones(len(sums))
    for _ in range(_RESCALINGS):
        factors = (sums + _TINY) / (weights / (odds @ factors) @ odds + _TINY)
    shares: Floats = odds * factors / (odds @ factors)[:, None]
    return shares
