"""Tests for comparing models, on one data set and across several."""

import math
from collections.abc import Sequence
from itertools import combinations

import attrs
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

from silvics.arrays import Floats

ALPHA = 0.05

# Equal scores that were summed in different orders must still tie.
_DIGITS = 12
_SMALL = 1e-4
# The exact test takes time in the cube of this. Beyond it the normal approximation is close.
_MOST_EXACT = 500


@attrs.frozen
class Estimate:
    """A mean with its standard error. The error is NaN if there was nothing to resample."""

    mean: float
    error: float = math.nan
    degrees_of_freedom: float = math.nan

    @property
    def margin(self) -> float:
        """Half the width of the 95% interval."""
        return float(stats.t.ppf(1 - ALPHA / 2, self.degrees_of_freedom) * self.error)

    @property
    def p_value(self) -> float:
        """The two-sided p-value of the hypothesis that the true mean is zero."""
        if self.error == 0:
            return float(self.mean == 0)
        return float(2 * stats.t.sf(abs(self.mean) / self.error, self.degrees_of_freedom))

    @property
    def sign(self) -> int:
        """1 or -1 if the mean is significantly above or below zero, else 0."""
        return int(np.sign(self.mean)) if self.p_value < ALPHA else 0


def corrected_estimate(values: ArrayLike, test_to_train: float) -> Estimate:
    """The mean over folds, with Nadeau and Bengio's allowance for shared training rows.

    On paired differences, its `p_value` is that of the corrected resampled t-test.
    """
    folds = np.round(np.asarray(values, dtype=float), _DIGITS)
    count = len(folds)
    if count < 2:
        return Estimate(float(folds[0]) if count else math.nan)
    variance = (1 / count + test_to_train) * folds.var(ddof=1)
    mean = float(folds.mean()) if round(folds.mean(), _DIGITS) else 0.0
    return Estimate(mean, math.sqrt(variance), count - 1)


def pooled_estimate(estimates: Sequence[Estimate]) -> Estimate:
    """The mean of independent estimates, with Satterthwaite's degrees of freedom."""
    means, errors, degrees = np.array([attrs.astuple(estimate) for estimate in estimates]).T
    variance = np.sum(errors**2)
    freedom = variance**2 / np.sum(errors**4 / degrees) if variance > 0 else degrees.sum()
    return Estimate(float(means.mean()), math.sqrt(variance) / len(means), float(freedom))


def signed_ranks(differences: ArrayLike) -> Floats:
    """The rank by size of each difference that is not zero, with its sign."""
    values = rounded(differences)
    values = values[values != 0]
    signed: Floats = np.sign(values) * stats.rankdata(np.abs(values))
    return signed


def wilcoxon(differences: ArrayLike) -> float:
    """The two-sided p-value of the signed-rank test, without the zeros; 1 if everything ties.

    It is exact also where there are zeros or equal ranks, for which SciPy's is approximate, and
    too small on few differences.
    """
    signed = signed_ranks(differences)
    if len(signed) > _MOST_EXACT:
        return float(stats.wilcoxon(signed).pvalue)
    ranks = (2 * np.abs(signed)).astype(int)  # doubled, as ties give halves
    smaller = min(ranks[signed > 0].sum(), ranks[signed < 0].sum())
    ways = np.zeros(smaller + 1)  # for each sum of ranks, the choices of signs that give it
    ways[0] = 1
    for rank in ranks:
        ways[rank:] += ways[:-rank]
    return min(1.0, math.ldexp(2 * ways.sum(), -len(ranks)))


def holm(p_values: ArrayLike) -> Floats:
    """The p-values, adjusted by Holm's step-down method for being tested together."""
    raw = np.asarray(p_values, dtype=float)
    order = np.argsort(raw)
    adjusted = np.empty(len(raw))
    adjusted[order] = np.maximum.accumulate(raw[order] * np.arange(len(raw), 0, -1)).clip(max=1)
    return adjusted


def datasets_needed(n_tests: int) -> int:
    """The fewest data sets on which one of `n_tests` Wilcoxon-Holm tests can be significant."""
    return math.floor(math.log2(2 * n_tests / ALPHA)) + 1


def mean_ranks(scores: pd.DataFrame) -> pd.Series:
    """Each column's mean rank over the rows, with 1 for the highest score."""
    return _rounded_rows(scores).rank(axis="columns", ascending=False).mean()


@attrs.frozen(eq=False)
class RankTest:
    """Models ranked across data sets: Friedman's test, then Wilcoxon-Holm for each pair."""

    ranks: pd.Series
    """The mean ranks, best first."""
    friedman: float
    """Friedman's p-value; NaN for two models, which Wilcoxon's test alone compares."""
    p_values: pd.DataFrame
    """Holm-adjusted, for each pair of models."""
    leads: pd.DataFrame
    """For each pair, the sum of Wilcoxon's signed ranks: above 0 if the row's model is ahead."""
    n_datasets: int

    @classmethod
    def of(cls, scores: pd.DataFrame) -> "RankTest":
        """Rank the columns of a complete table, with a row per data set; higher is better."""
        scores = _rounded_rows(scores)
        ranks = mean_ranks(scores).sort_values(kind="stable")
        pairs = list(combinations(ranks.index, 2))
        p_values = pd.DataFrame(1.0, index=ranks.index, columns=ranks.index)
        leads = pd.DataFrame(0.0, index=ranks.index, columns=ranks.index)
        for (a, b), p in zip(pairs, holm([wilcoxon(scores[a] - scores[b]) for a, b in pairs])):
            p_values.loc[a, b] = p_values.loc[b, a] = p
            lead = signed_ranks(scores[a] - scores[b]).sum()
            leads.loc[a, b], leads.loc[b, a] = lead, -lead
        order = leads.sum(axis="columns").sort_values(ascending=False, kind="stable").index
        ranks = ranks[order].sort_values(kind="stable")  # in a tie, the one further ahead is first
        return cls(ranks, _friedman(scores.to_numpy()), p_values, leads, len(scores))

    @property
    def n_needed(self) -> int:
        """The fewest data sets on which any two of these models could be told apart."""
        return datasets_needed(math.comb(len(self.ranks), 2))

    def differ(self, first: str, second: str) -> bool:
        """Whether two models differ. None do unless Friedman's test finds that some do."""
        return not self.friedman >= ALPHA and bool(self.p_values.loc[first, second] < ALPHA)

    def beats(self) -> pd.DataFrame:
        """Whether the row's model differs from the column's, and is the better of the two."""
        return self.leads.apply(
            lambda leads: [lead > 0 and self.differ(m, leads.name) for m, lead in leads.items()]
        )

    def groups(self) -> list[list[str]]:
        """The longest runs of neighbours in rank among which no two models differ."""
        models = list(self.ranks.index)
        runs, reached = [], 0
        for start in range(len(models)):
            end = start + 1
            while end < len(models) and not any(
                self.differ(model, models[end]) for model in models[start:end]
            ):
                end += 1
            if end > max(reached, start + 1):
                runs.append(models[start:end])
                reached = end
        return runs

    def describe(self) -> str:
        """What the tests found, or why they could find nothing."""
        pairs = list(combinations(self.ranks.index, 2))
        opening = (
            ""
            if math.isnan(self.friedman)
            else f"Friedman's test over {self.n_datasets} data sets gives p = {self.friedman:.2g}. "
        )
        if self.n_datasets < self.n_needed:
            return (
                f"{opening}To separate {len(self.ranks)} models at {ALPHA}, Wilcoxon-Holm needs "
                f"at least {self.n_needed} data sets; there are {self.n_datasets}."
            )
        if len(pairs) == 1:
            p_value = self.p_values.iloc[0, 1]
            return f"Wilcoxon's test over {self.n_datasets} data sets gives p = {p_value:.2g}."
        found = sum(self.differ(*pair) for pair in pairs)
        return f"{opening}{found} of {len(pairs)} pairs differ by Wilcoxon-Holm at {ALPHA}."


def _friedman(scores: Floats) -> float:
    if scores.shape[1] < 3:
        return math.nan
    if (scores == scores[:, :1]).all():  # SciPy divides by zero
        return 1.0
    return float(stats.friedmanchisquare(*scores.T).pvalue)


def rounded(values: ArrayLike) -> Floats:
    """The values to twelve decimals of their `unit_of`, so that equal sums tie."""
    unit = unit_of(values)
    result: Floats = np.round(np.asarray(values, dtype=float) / unit, _DIGITS) * unit
    return result


def unit_of(values: ArrayLike) -> float:
    """1, unless all the values are far smaller, as are errors in a target's own unit."""
    sizes = np.abs(np.asarray(values, dtype=float))
    largest = sizes.max(initial=0, where=np.isfinite(sizes))
    return float(10.0 ** math.floor(math.log10(largest))) if 0 < largest < _SMALL else 1.0


def _rounded_rows(scores: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame([rounded(row) for row in scores.to_numpy()], scores.index, scores.columns)
