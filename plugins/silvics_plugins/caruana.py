"""Ensemble selection with replacement, which gives the members weights."""

from collections.abc import Callable
from typing import Literal

import attrs
import numpy as np

from silvics import AdditiveRule, Combiner, Components, Evidence, Floats, Ints, Pool, Tree, hookimpl
from silvics_plugins._shared.brier import require_plain_aim, truth_of

_LEAST_PROBABILITY = 1e-15
_TIE = 1e-12  # in nats, or in squares of the target's mean deviation
_CELLS_AT_ONCE = 1 << 22


@attrs.frozen
class Caruana:
    """Add, again and again, the member that most lowers the loss of the mean.

    A member's weight is how often it was added up to the best round, so most are dropped.

    Parameters
    ----------
    rounds : int
    loss : {"squared_error", "log_loss"}
        For classes, the squared error is the Brier score.

    Examples
    --------
    >>> import silvics
    >>> evidence = silvics.Evidence.of_predictions([[0.0, 1], [4, 5], [9, 0]], [1.0, 2])
    >>> weights = silvics.select(evidence, combiner="caruana")
    >>> weights / weights.sum()
    array([0.75, 0.25, 0.  ])
    """

    citation = (
        "Caruana, Niculescu-Mizil, Crew and Ksikes (2004), "
        "Ensemble selection from libraries of models"
    )
    task = "any"
    needs_validation = True

    rounds: int = attrs.field(default=100, validator=attrs.validators.ge(1))
    loss: Literal["squared_error", "log_loss"] = attrs.field(
        default="squared_error", validator=attrs.validators.in_(("squared_error", "log_loss"))
    )

    def fit(self, evidence: Evidence, kept: Ints) -> AdditiveRule | Pool:
        pool = evidence.pool
        if pool.link is not None and pool.all_trees:
            raise ValueError("it averages its members, and boosted trees only make sense in a sum")
        require_plain_aim(pool)
        losses_with = (_log_losses if self.loss == "log_loss" else _squared_errors)(evidence, kept)
        counts = np.zeros(len(kept))
        best, least = counts, np.inf
        # Ties go to the member added least, and to the later round. So of trees that are all
        # perfect on these rows, the whole forest is kept and not its first tree.
        for _ in range(self.rounds):
            losses = losses_with(counts)
            member = np.where(losses <= losses.min() + _TIE, counts, np.inf).argmin()
            counts[member] += 1
            if losses[member] <= least + _TIE:
                best, least = counts.copy(), losses[member]
        return (
            AdditiveRule(weights=best) if pool.link is None else Pool(pool.only(kept).trees, best)
        )


def _squared_errors(evidence: Evidence, kept: Ints) -> Callable[[Floats], Floats]:
    """Gives, for the counts so far, the loss with one more of each member.

    The error of a mean is the mean of the errors, so only the products of those are needed.
    """
    products = _error_products(evidence, kept)

    def losses_with(counts: Floats) -> Floats:
        with_sum = products @ counts
        squares: Floats = counts @ with_sum + 2 * with_sum + products.diagonal()
        return squares / float(counts.sum() + 1) ** 2

    return losses_with


def _error_products(evidence: Evidence, kept: Ints) -> Floats:
    """The mean product of the errors of every two members, a block of rows at a time."""
    columns = slice(1 if evidence.n_classes == 2 else 0, None)  # the two errors mirror each other
    truth = truth_of(evidence.table)[:, columns]
    unit = np.abs(truth - truth.mean(axis=0)).mean() or 1.0
    roots = np.sqrt(evidence.weights / evidence.weights.sum())[:, None] / unit
    members = [
        evidence.coded_predictions(at)
        if isinstance(evidence.trees[at], Tree)
        else (None, evidence.predictions(at))
        for at in kept
    ]
    products, step = np.zeros((len(kept),) * 2), _CELLS_AT_ONCE // (len(kept) * truth.shape[1]) + 1
    for rows in (slice(start, start + step) for start in range(0, len(truth), step)):
        errors = np.empty((len(kept), *truth[rows].shape))
        for own, (nodes, vectors) in zip(errors, members):
            predicted = vectors[rows if nodes is None else nodes[rows], columns]
            own[:] = (predicted - truth[rows]) * roots[rows]
        flat = errors.reshape(len(kept), -1)
        products += flat @ flat.T
    return products


def _log_losses(evidence: Evidence, kept: Ints) -> Callable[[Floats], Floats]:
    if evidence.table.is_regression:
        raise ValueError("loss='log_loss' is for classes; use 'squared_error'")
    rows, shares = np.arange(evidence.n_rows), evidence.weights / evidence.weights.sum()
    of_truth = np.empty((len(kept), len(rows)))  # each member's probability of the true class
    for own, member in zip(of_truth, kept):
        own[:] = evidence.predictions(member)[rows, evidence.y] + _LEAST_PROBABILITY

    def losses_with(counts: Floats) -> Floats:
        """The loss is convex, so a member whose tangent is above the best loss needs no trying."""
        size, total = counts.sum() + 1, counts[counts > 0] @ of_truth[counts > 0]
        mean = total / (size - 1) if counts.any() else of_truth.mean(axis=0)
        bounds = -shares @ np.log(mean) - (of_truth @ (shares / mean) - 1) / size
        losses, least = np.full(len(kept), np.inf), np.inf
        for member in np.argsort(bounds):
            if bounds[member] > least + _TIE:
                break
            losses[member] = np.log(size) - shares @ np.log(total + of_truth[member])
            least = min(least, losses[member])
        return losses

    return losses_with


@hookimpl
def silvics_combiners() -> Components[Combiner]:
    return {"caruana": Caruana}
