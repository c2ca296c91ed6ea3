"""Gradient boosting by Newton's method, with a vector of scores in each leaf."""

import functools
import itertools
import math
from collections.abc import Callable, Iterator
from typing import Literal

import attrs
import numpy as np
from attrs.validators import ge, gt, in_, le, lt

from silvics import Floats, Grower, Ints, Pool, Table, Tree
from silvics_plugins._shared.brier import truth_of
from silvics_plugins.pools.losses import LOSSES, Loss, derivatives_of
from silvics_plugins.pools.sampling import stratified_folds, stratified_share, subsample

#: Fewer held-out rows than this, beside those of the largest class, would stop the boosting by
#: chance. Cross-validation then finds the number of rounds.
_FEWEST_HELD_OUT, _N_FOLDS = 10, 5
#: Newton's step overshoots where a probability or a rate is near 0. This bounds it, in logarithms.
_LARGEST_LOG_STEP = 2.0
#: The loss of separable classes falls for ever. A new low must add this share to its whole fall.
_TOLERANCE = 1e-4
_LEAST_SHARE = 1e-6  # of a class that has no rows


@attrs.frozen(eq=False)
class NewtonGain:
    """Σ G²/(H + l2) over the branches, less the same for the node, summed over the scores."""

    task = "any"
    scores_impurity = True  # importances go by the target, not by each round's gradients

    #: `[row, statistic]`: the gradients, as many curvatures, and perhaps a column of ones.
    derivatives: Floats
    l2: float

    def statistics(self, table: Table) -> Floats:
        return self.derivatives

    def score(self, sums: Floats) -> float:
        n_scores, gain = sums.shape[1] // 2, 0.0
        for column in range(n_scores):
            gradient = curvature = 0.0
            for branch in range(len(sums)):
                own_gradient, own_curvature = sums[branch, column], sums[branch, n_scores + column]
                gain += own_gradient * own_gradient / (own_curvature + self.l2)
                gradient += own_gradient
                curvature += own_curvature
            gain -= gradient * gradient / (curvature + self.l2)
        return gain if gain > 0 else -math.inf


@attrs.frozen
class GradientBoosting:
    """Each tree takes a Newton step on the loss of the trees before it.

    Parameters
    ----------
    n_trees : int
        The most rounds. Each adds one tree, however many classes there are.
    learning_rate : float
        The share of each Newton step that is taken.
    max_depth, max_features
        As for a tree, whose own settings come first.
    cuts : {"best", "random", "both"}
        Random cuts give smoother functions, and the best cuts find sharp steps. "both" alternates.
    l2 : float
        The penalty on the leaves' values. In regression it is in rows of mean curvature.
    subsample : float
        The share of the rows that each tree draws, without replacement.
    loss : {"auto", "log_loss", "squared_error", "poisson"} or function
        `loss(y, scores)` gives each row's loss, or the tuple `(gradient, curvature)`. `scores` is
        `[row]` for a number or two classes, and `[row, class]` for more.
    link : {"identity", "exp"}
        What turns the scores of a loss function into predictions, in regression.
    held_out : float
        The share of the rows that decides when to stop. With 0, all `n_trees` are grown.
    patience : int
        Stop after so many rounds in which the held-out loss has not reached a new low.

    Examples
    --------
    >>> import numpy as np, silvics
    >>> model = silvics.EnsembleRegressor(pool="gradient_boosting(n_trees=50)")
    >>> model = model.set_params(pool__loss=lambda y, scores: np.abs(y - scores))
    >>> model.fit([[0]] * 5, [1, 2, 3, 4, 10]).predict([[0]]).round()
    array([3.])
    """

    citation = "Friedman (2001), Greedy function approximation; Chen and Guestrin (2016), XGBoost"
    own_criterion = True
    task = "any"

    n_trees: int = attrs.field(default=500, validator=ge(1))
    learning_rate: float = attrs.field(default=0.1, validator=[gt(0), le(1)])
    max_depth: int | None = 6
    max_features: int | float | str | None = None
    cuts: Literal["best", "random", "both"] = "best"
    l2: float = attrs.field(default=1.0, converter=float, validator=gt(0))
    subsample: float = attrs.field(default=1.0, validator=[gt(0), le(1)])
    loss: str | Loss = "auto"
    link: Literal["identity", "exp"] = attrs.field(
        default="identity", validator=in_(("identity", "exp"))
    )
    held_out: float = attrs.field(default=0.1, validator=[ge(0), lt(1)])
    patience: int = attrs.field(default=20, validator=ge(1))

    def generate(self, table: Table, grower: Grower, seed: int) -> Pool:
        require_plain_values(table, grower)
        booster = self
        held_out: Ints = np.empty(0, np.intp)
        if self.held_out and len(table) >= _FEWEST_HELD_OUT:
            originals = table.originals()
            share = stratified_share(table, originals, self.held_out, seed)
            if _n_uncommon(table, share) >= _FEWEST_HELD_OUT:
                held_out = share
            else:
                folds = stratified_folds(table, originals, _N_FOLDS, seed)
                booster = attrs.evolve(self, n_trees=len(self.boost(table, grower, folds, seed)[0]))
        return booster.boost(table, grower, [held_out], seed)[0]

    def boost(self, table: Table, grower: Grower, folds: list[Ints], seed: int) -> list[Pool]:
        """For each fold, a booster that does not learn from it.

        All stop at the round with the lowest loss on their folds together. A stop of its own would
        flatter each booster on its fold.
        """
        link, random = self._loss_for(table)[1], np.random.default_rng(seed)
        biases = [_first_scores(table, held_out, link) for held_out in folds]
        boosters = [self._rounds(table, grower, *each, random) for each in zip(folds, biases)]
        rounds: list[tuple[Tree, ...]] = []
        fall, to_beat, n_best = 0.0, -math.inf, 0
        while len(rounds) < min(self.n_trees, n_best + self.patience):
            trees, falls = zip(*map(next, boosters))
            rounds.append(trees)
            fall += sum(falls)
            if fall > to_beat or not len(folds[0]):
                to_beat, n_best = fall + (link == "softmax") * _TOLERANCE * abs(fall), len(rounds)
        return [
            Pool(trees, bias=_for_each_class(bias, table), link=link)
            for trees, bias in zip(zip(*rounds[:n_best]), biases)
        ]

    def _rounds(
        self,
        table: Table,
        grower: Grower,
        held_out: Ints,
        bias: Floats,
        random: np.random.Generator,
    ) -> Iterator[tuple[Tree, float]]:
        """Each round's tree, and the fall that it brings in the loss of the held-out rows."""
        weights = table.weights / table.weights.mean()
        held_weights, weights[held_out] = weights[held_out], 0
        derivatives, link = self._loss_for(table)
        scores, n_scores = np.tile(bias, (len(table), 1)), len(bias)
        gradient, curvature = derivatives(scores)
        l2 = float(self.l2 * ((curvature.mean() or 1) if table.is_regression else 1))
        unit = np.abs(gradient).max() or 1.0  # so that no square underflows or overflows
        # The grower needs a column of ones, and that of the squared error is its curvature.
        ones = [] if link == "identity" and not callable(self.loss) else [np.ones(len(table))]
        blank = np.zeros((len(table), 2 * n_scores + len(ones)))
        blank[:, -1] = 1  # true derivatives might all be 1 at first, and be taken for that column
        grower = grower.with_criterion(NewtonGain(blank, l2))
        for position in itertools.count():
            grower = grower.with_statistics(np.column_stack([gradient / unit, curvature, *ones]))
            tree = self._grow(grower, weights, random, position)
            gradients, curvatures = tree.sums[:, :n_scores], tree.sums[:, n_scores : 2 * n_scores]
            values = -self.learning_rate * unit * (gradients / (curvatures + l2))
            if link != "identity":
                values = values.clip(-_LARGEST_LOG_STEP, _LARGEST_LOG_STEP)
            step, before = _values_of_rows(tree, values, table), gradient[held_out]
            scores += step
            gradient, curvature = derivatives(scores)
            # The trapezoid rule gives the change in the loss, which may be known only by its slope.
            slope = (before + gradient[held_out]) / 2
            fall = -(held_weights @ (slope * step[held_out])).sum()
            yield tree.with_values(_for_each_class(values, table)), fall

    def _grow(
        self, grower: Grower, weights: Floats, random: np.random.Generator, position: int
    ) -> Tree:
        return grower.grow(
            weights if self.subsample == 1 else subsample(weights, self.subsample, random),
            int(random.integers(2**31)),
            max_depth=self.max_depth,
            max_features=self.max_features,
            cuts=("random", "best")[position % 2] if self.cuts == "both" else self.cuts,
            nominal_split="binary",
        )

    def _loss_for(self, table: Table) -> tuple[Callable[[Floats], list[Floats]], str]:
        """The function from scores to the two derivatives, all `[row, score]`; and the link."""
        y = table.target if table.is_regression else table.y
        of_scores: Callable[[Floats], tuple[Floats, Floats]]
        link: str
        if callable(self.loss):
            link = self.link if table.is_regression else "softmax"
            of_scores = functools.partial(derivatives_of, self.loss, y, link=link)
        else:
            names = ["squared_error", "poisson"] if table.is_regression else ["log_loss"]
            if self.loss not in ("auto", *names):
                raise ValueError(f"loss must be a function or one of {names}, not {self.loss!r}")
            loss, link = LOSSES[names[0] if self.loss == "auto" else self.loss]
            of_scores = functools.partial(loss, y)
        if self.link not in ("identity", link):
            raise ValueError(
                f"link={self.link!r} is for a loss function of your own, in regression"
            )
        if link == "exp" and (y.min() < 0 or y.max() == 0):
            raise ValueError(f"y must be 0 or more, and not all 0, but is {y.min()} to {y.max()}")

        def derivatives(scores: Floats) -> list[Floats]:
            shown = scores[:, 0] if scores.shape[1] == 1 else scores
            return [each.reshape(scores.shape) for each in of_scores(shown)]

        return derivatives, link


def require_plain_values(table: Table, grower: Grower) -> None:
    """Refuse a criterion such as `uplift` or `fair`, whose aim a loss would silently replace."""
    stump = grower.grow(table.weights, max_depth=1)
    predicted, truth = stump.normalised(stump.values)[0], truth_of(table)
    mean = np.average(truth, axis=0, weights=table.weights)
    if stump.gains is not None or np.abs(predicted - mean).max() > 1e-6 * np.abs(truth).max():
        raise ValueError(
            "boosting follows its loss, and this criterion has an aim or values of its own. Use "
            "the default criterion, or a pool such as random_forest"
        )


def _n_uncommon(table: Table, rows: Ints) -> int:
    """How many of the rows are not of their largest class. In regression, all."""
    return len(rows) - (0 if table.is_regression else np.bincount(table.y[rows], minlength=1).max())


def _first_scores(table: Table, held_out: Ints, link: str) -> Floats:
    """The scores that predict the mean target, or the class shares. Two classes have one score."""
    truth, weights = np.delete(truth_of(table), held_out, 0), np.delete(table.weights, held_out)
    mean: Floats = np.average(truth, axis=0, weights=weights)
    if link == "identity":
        return mean
    if link == "exp":  # the only rows above 0 may be held out
        return np.log(mean if mean.any() else [table.target.mean()])
    logarithms: Floats = np.log(mean.clip(_LEAST_SHARE))
    return np.diff(logarithms) if table.n_classes == 2 else logarithms


def _for_each_class(scores: Floats, table: Table) -> Floats:
    """The softmax of (−s/2, s/2) is the logistic function of s."""
    if table.n_classes != 2:
        return scores
    both: Floats = scores * [-0.5, 0.5]
    return both


def _values_of_rows(tree: Tree, values: Floats, table: Table) -> Floats:
    if tree.missing_spreads is None:
        return values.take(tree.apply(table), axis=0)
    spread: Floats = tree.ends(table).matrix(len(table), tree.n_nodes) @ values
    return spread
