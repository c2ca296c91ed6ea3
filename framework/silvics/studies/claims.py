"""A paper's claims, each with a verdict that is computed from results."""

from collections.abc import Sequence
from typing import Literal, TypeAlias

import attrs
import numpy as np
from scipy import stats

from silvics.experiment.scoreboard import Scoreboard
from silvics.experiment.statistics import (
    ALPHA,
    Estimate,
    datasets_needed,
    holm,
    pooled_estimate,
    signed_ranks,
    wilcoxon,
)

Verdict: TypeAlias = Literal["holds", "does not hold", "cannot be told apart"]
Scores: TypeAlias = tuple[Scoreboard, str]
"""Results, and the metric to read from them."""


@attrs.frozen
class Claim:
    """A statement, its verdict, and the figures that led to it.

    Make one with `beats`, `matches`, `leads` or `below`. Each takes the statement as `text`,
    models by their names, and as `on` a pair of `Results` and a metric's name.

    Parameters
    ----------
    text : str
    verdict : {"holds", "does not hold", "cannot be told apart"}
    grounds : str
        The test and its figures.

    Examples
    --------
    >>> import silvics
    >>> results = silvics.compare(models={"tree": "gini", "guess": "sklearn(DummyClassifier)"})
    >>> silvics.Claim.beats("A tree learns", "tree", ["guess"], (results, "accuracy")).verdict
    'holds'
    """

    text: str
    verdict: Verdict
    grounds: str

    @classmethod
    def beats(cls, text: str, model: str, rivals: Sequence[str], *on: Scores) -> "Claim":
        """Holds if `model` is significantly better than each rival; fails if one of them is.

        Given several scores, the claim is about their mean. The test is Wilcoxon's across the data
        sets, or, if they are too few for it ever to decide, the corrected t-test on their mean.
        Holm's correction is applied over the rivals.
        """
        differences = [_differences(model, rival, on) for rival in rivals]
        means = np.array([[difference.mean for difference in each] for each in differences])
        if np.isnan(means).any():
            return cls(text, *_UNFINISHED)
        if means.shape[1] >= datasets_needed(len(rivals)):
            test, p_values = "Wilcoxon", holm([wilcoxon(each) for each in means])
            leads = np.array([signed_ranks(each).sum() for each in means])
        else:
            test, p_values = "t-test", holm([pooled_estimate(each).p_value for each in differences])
            leads = means.mean(axis=1)
        metric = on[0][0].column(on[0][1])
        signs = np.sign(leads) * metric.direction * (p_values < ALPHA)
        grounds = [
            f"{metric.format_difference(mean)} against {rival} (p = {p_value:.2g})"
            for rival, mean, p_value in zip(rivals, means.mean(axis=1), p_values)
        ]
        verdict = _verdict(holds=signs.min() > 0, fails=signs.min() < 0)
        return cls(text, verdict, f"{test}: {', '.join(grounds)}")

    @classmethod
    def matches(cls, text: str, model: str, rival: str, on: Scores, *, within: float) -> "Claim":
        """Holds if the whole interval of the mean difference is `within` that much of zero.

        It fails if the difference is both significant and larger than that.
        """
        difference, metric = pooled_estimate(_differences(model, rival, [on])), on[0].column(on[1])
        if np.isnan(difference.mean):
            return cls(text, *_UNFINISHED)
        verdict = _verdict(
            holds=abs(difference.mean) + difference.margin <= within,
            fails=abs(difference.mean) > within and difference.p_value < ALPHA,
        )
        interval = (
            f"{metric.format_difference(difference.mean)} ±{metric.format(difference.margin)}"
        )
        return cls(
            text, verdict, f"{interval} against {rival}; the margin is {metric.format(within)}"
        )

    @classmethod
    def leads(cls, text: str, model: str, rival: str, on: Scores, *, share: float) -> "Claim":
        """Holds if `model` has the better mean on at least that `share` of the data sets.

        It fails if a binomial test finds the count too low for that share.
        """
        direction = on[0].column(on[1]).direction
        means = np.array(
            [difference.mean * direction for difference in _differences(model, rival, [on])]
        )
        if np.isnan(means).any():
            return cls(text, *_UNFINISHED)
        ahead, behind, count = int(sum(means > 0)), int(sum(means < 0)), len(means)
        verdict = _verdict(
            holds=ahead / count >= share, fails=stats.binom.cdf(ahead, count, share) < ALPHA
        )
        return cls(text, verdict, f"ahead of {rival} on {ahead} of {count}, behind on {behind}")

    @classmethod
    def below(cls, text: str, on: Scores, *, limit: float) -> "Claim":
        """Holds if every model's interval is below `limit`; fails if one is wholly above it."""
        results, metric = on[0], on[0].column(on[1])
        found = [results.estimate(d, m, on[1]) for d in results.datasets for m in results.models]
        means, margins = np.array([(each.mean, each.margin) for each in found]).T
        if np.isnan(means).any():
            return cls(text, *_UNFINISHED)
        verdict = _verdict(holds=all(means + margins < limit), fails=any(means - margins > limit))
        most = f"at most {metric.format(means.max())}"
        return cls(text, verdict, f"{metric.title} {most}; the limit is {metric.format(limit)}")


_UNFINISHED: tuple[Verdict, str] = ("cannot be told apart", "a model did not finish")


def _verdict(*, holds: bool, fails: bool) -> Verdict:
    return "holds" if holds else "does not hold" if fails else "cannot be told apart"


def _differences(model: str, rival: str, on: Sequence[Scores]) -> list[Estimate]:
    """On each data set, the model's score less the rival's, averaged over scores and noise."""
    on = [(level, metric) for whole, metric in on for level in whole.by_noise().values() or [whole]]
    differences = []
    for dataset in on[0][0].datasets:
        each = [results.estimate(dataset, model, metric, minus=rival) for results, metric in on]
        means, errors, degrees = np.array([attrs.astuple(difference) for difference in each]).T
        # Scores from the same rows are not independent. The mean error is an upper bound.
        differences.append(Estimate(means.mean(), errors.mean(), degrees.min()))
    return differences
