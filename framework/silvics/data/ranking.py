"""Rank the values of a nominal feature by the target, so that many values cannot overfit.

Among the subsets of a thousand postcodes some split always looks perfect. Here a value is scored
by target statistics (Micci-Barreca 2001), and trees cut the order of the scores like a number.
Where its own label could sway it, a training row's score is cross-fitted: other rows give it.
"""

import math
from typing import NamedTuple

import attrs
import numpy as np
import pandas as pd
from scipy.special import rel_entr

from silvics.arrays import Array, Bools, Floats, Ints
from silvics.data.copies import targets_follow
from silvics.data.schema import FEW_VALUES, Feature, Level, Ranks
from silvics.data.table import Table

N_FOLDS = 10
#: How many standard errors above chance the rows of a value must agree for values to matter.
SIGNIFICANT = 3
#: The chance, at most, that any value of a feature of pure noise is taken to be exceptional.
FALSE_ALARMS = 0.01
#: A value with enough rows to expect this many of the rarest class is not swayed by any one.
FREQUENT = 15
#: Scores are rounded to this many standard errors. A finer order is chance, for trees to overfit.
STEP = 0.7
#: Between the scores of two classes' values: more steps than any score has.
_CLASS_GAP = 1e9
_NEARLY_ALL = 0.9
#: So many distinct rows, beyond one for each value, can show that values matter without copies.
_ENOUGH_TO_TEST = 30
#: The rows' worth of the overall mean in a score, at least; and if values seem not to matter.
_LEAST_PRIOR, _MOST_PRIOR = 0.1, 1e6


def has_many_values(feature: Feature) -> bool:
    return len(feature.levels) - (feature.levels[-1:] == (None,)) > FEW_VALUES


def rank_many_values(table: Table, outcome: Array | None = None) -> Table:
    """The table in which each nominal feature of many values is a number: its values' ranks.

    They are learned from `outcome`, a float for each row, or else from the table's target. Its own
    rows get cross-fitted ranks; its schema gives any other rows the ranks that all of these imply.
    """
    features = list(table.schema.features)
    many = [at for at, feature in enumerate(features) if has_many_values(feature)]
    matrix = np.array(table.matrix, float, order="F")
    others = _hashed(*np.delete(matrix, many, axis=1).T, np.zeros(len(table)))
    # Renumbered, so that a level which no row has cannot change a hash.
    present = [np.unique(matrix[:, at], return_inverse=True)[1] for at in many]
    whole = _hashed(others, *present)
    outcomes = _outcomes(table) if outcome is None else [outcome]
    joint = _combined(outcomes)
    for at, own in zip(many, present):
        name, levels, codes = features[at].name, features[at].levels, matrix[:, at].astype(np.intp)
        inputs, may_be_copies = _identities(own, others, whole)
        sample, of_row = _sample_of(codes, inputs, may_be_copies, joint, table.weights)
        a_row = np.empty(len(sample.level), np.intp)  # of each entry
        a_row[of_row] = np.arange(len(table))
        samples = [sample._replace(outcome=each[a_row]) for each in outcomes]
        encoding, fitted = _rank(*_most_telling(samples, len(levels) + 1), levels)
        matrix[:, at] = fitted[of_row]
        features[at] = Feature.encoded(name, encoding)
    schema = attrs.evolve(table.schema, features=tuple(features))
    return attrs.evolve(table, schema=schema, matrix=matrix)


def _outcomes(table: Table) -> list[Array]:
    """What values may be ranked by: each target, and the combination of several classes."""
    targets = list(table.targets.T)
    return targets if table.is_regression or len(targets) == 1 else [*targets, _combined(targets)]


def _combined(outcomes: list[Array]) -> Array:
    """An outcome of the same type, which is equal where all of these are."""
    if len(outcomes) == 1:
        return outcomes[0]
    return np.unique(_hashed(*outcomes), return_inverse=True)[1].astype(outcomes[0].dtype)


class _Sample(NamedTuple):
    """The independent observations in some rows, in an order that ignores the rows' own."""

    level: Ints
    outcome: Array  #: class codes, or floats
    weight: Floats
    repeats: Floats  #: how many observations of that weight each entry stands for
    fold: Ints

    @property
    def has_classes(self) -> bool:
        return self.outcome.dtype.kind != "f"


def _hashed(*columns: Array) -> Array:
    frame = pd.DataFrame(dict(enumerate(columns)), copy=False)
    return np.asarray(pd.util.hash_pandas_object(frame, index=False))


def _n_distinct(values: Array) -> int:
    return len(pd.unique(values))


def _identities(codes: Ints, others: Array, whole: Array) -> tuple[Array, bool]:
    """A hash of each row's inputs, and whether rows differ enough for equal ones to be suspect.

    `others` hashes the features that are not ranked, and `whole` all of them.
    """
    inputs = _hashed(others, codes)
    if _n_distinct(others) >= _NEARLY_ALL * _n_distinct(inputs):
        return inputs, True  # not `whole`: copies may have been given new identifiers
    return whole, _n_distinct(whole) - _n_distinct(codes) >= _ENOUGH_TO_TEST


def _sample_of(
    codes: Ints, inputs: Array, may_be_copies: bool, outcome: Array, weights: Floats
) -> tuple[_Sample, Ints]:
    """The sample, and each row's entry in it. Folds come from hashes, and so need no seed."""
    keys = _hashed(inputs, outcome)
    n_inputs, n_keys = _n_distinct(inputs), _n_distinct(keys)
    if may_be_copies and targets_follow(inputs, outcome):
        # Equal inputs have equal targets, so equal rows are copies, as after oversampling.
        # A copy is no further evidence, and in another fold it would give the label away.
        seeds = inputs
    else:
        order = np.argsort(weights, kind="stable")
        repeat = pd.Series(keys[order], order).groupby(keys[order]).cumcount().sort_index()
        seeds = keys = _hashed(keys, repeat.to_numpy())
    _, first, of_row = np.unique(keys, return_index=True, return_inverse=True)
    weight, ones = np.bincount(of_row, weights).astype(float), np.ones(len(first))
    fold = (seeds[first] % N_FOLDS).astype(np.intp)
    sample = _Sample(codes[first], outcome[first], weight / weight.max(), ones, fold)
    # In a table of frequencies no row repeats, but many differ only in their class.
    if sample.has_classes and n_keys == len(codes) and n_inputs < 0.8 * n_keys:
        is_counted = weight.max() > 1 and (weight == weight.round()).all()
        sample = sample._replace(weight=ones, repeats=weight) if is_counted else sample
    return sample, of_row


class _Test(NamedTuple):
    """What a sample shows of a feature's values."""

    agreement: float  #: of a value's rows, in standard errors above chance; 0 if not significant
    prior: float  #: how many rows the overall mean is worth, beside a value's own
    exceptional: Bools  #: the values whose rows differ from the rest beyond doubt
    frequent: Bools


def _most_telling(samples: list[_Sample], n_levels: int) -> tuple[_Sample, _Test]:
    """Of some samples that differ in their outcome, the one to rank by, and its test.

    One outlier can hide all that the values say about a number. Its quantile then stands in.
    """

    def tested(sample: _Sample) -> tuple[_Sample, _Test]:
        # Weights are no evidence, and those that follow the class would make noise look telling.
        unweighted = sample._replace(weight=np.ones(len(sample.level)))
        return sample, _Statistics(unweighted, n_levels).test(n_outcomes=len(samples))

    found = list(map(tested, samples))
    if not samples[0].has_classes and not any(test.agreement for _, test in found):
        for sample in samples:
            quantiles = pd.Series(sample.outcome).rank().to_numpy()
            found.append(tested(sample._replace(outcome=quantiles)))
    return max(found, key=lambda each: (each[1].agreement, each[1].exceptional.sum()))


def _rank(sample: _Sample, test: _Test, levels: tuple[Level, ...]) -> tuple[Ranks, Ints]:
    """The ranks of the levels, and the cross-fitted rank of each entry."""
    n_levels, settled = len(levels), test.frequent | test.exceptional
    statistics = _Statistics(sample, n_levels + 1)
    scores = statistics.scores(np.ones(len(sample.level), bool), test)
    if not test.agreement:
        scores[~settled] = 0
    # A frequent value keeps a rank of its own, as it may matter only together with other features.
    own = np.where(settled, np.arange(n_levels + 1), -1)
    order = np.lexsort((own, scores))
    is_new = np.append(True, (np.diff(scores[order]) != 0) | (np.diff(own[order]) != 0))
    ranks = np.empty(n_levels + 1, np.intp)
    ranks[order] = np.cumsum(is_new) - 1
    fitted = ranks[sample.level]
    # A row that counts many observations cannot be left out without leaving out all of them.
    if test.agreement and sample.repeats.max() == 1:
        steps = scores[order][is_new]
        for fold in range(N_FOLDS):
            held = (sample.fold == fold) & ~settled[sample.level]
            without = statistics.scores(sample.fold != fold, test)[sample.level[held]]
            # The nearest rank that some value has, so that no branch is out of every value's reach.
            fitted[held] = np.searchsorted((steps[:-1] + steps[1:]) / 2, without)
    n_groups = len(np.unique(scores // _CLASS_GAP)) if test.agreement else 1
    return Ranks(levels, tuple(ranks[:-1].tolist()), int(ranks[-1]), n_groups), fitted


class _Statistics:
    """Sums of the target by level. A cell is a level with a class that occurs in it.

    A numeric target is standardised, and counts as a single class.
    """

    def __init__(self, sample: _Sample, n_levels: int) -> None:
        self._sample, self._n_levels = sample, n_levels
        mass = sample.weight * sample.repeats
        if sample.has_classes:
            column = np.unique(sample.outcome, return_inverse=True)[1]
            self._shares = np.bincount(column, mass) / mass.sum()
            self._amount = np.ones(len(mass))
        else:
            column, self._shares = np.zeros(len(mass), np.intp), np.ones(1)
            centred = sample.outcome - np.average(sample.outcome, weights=mass)
            self._amount = centred / (math.sqrt(np.average(centred**2, weights=mass)) or 1)
        width = len(self._shares)
        cells, self._cell = np.unique(sample.level * width + column, return_inverse=True)
        self._cell_level, self._cell_class = np.divmod(cells, width)
        self._sizes = self._n_rows(sample.weight)

    def _by_level(self, values: Floats) -> Floats:
        sample = self._sample
        return np.bincount(sample.level, values * sample.repeats, self._n_levels).astype(float)

    def _by_cell(self, values: Floats) -> Floats:
        return np.bincount(self._cell, values * self._sample.repeats).astype(float)

    def _n_rows(self, weight: Floats) -> Floats:
        """Kish's effective number of rows of each level."""
        return _ratio(self._by_level(weight) ** 2, self._by_level(weight**2))

    def _means(self, weight: Floats) -> Floats:
        """Each cell's share of its level; for a number, the level's mean."""
        totals = self._by_level(weight)[self._cell_level]
        return _ratio(self._by_cell(weight * self._amount), totals)

    def test(self, n_outcomes: int = 1) -> _Test:
        """Of a sample without weights. The more outcomes are tested, the stricter each test is."""
        frequent = self._sizes * min(self._shares.min(), 0.5) >= FREQUENT
        return _Test(*self._agreement(n_outcomes), self._exceptional(n_outcomes), frequent)

    def _exceptional(self, n_outcomes: int) -> Bools:
        """Chernoff's bound on the chance of each cell's share, with Bonferroni's correction.

        A number is bounded as the two-valued one of the same variance and extreme (Hoeffding 1963).
        """
        seen, expected = self._means(self._sample.weight), self._shares[self._cell_class]
        if not self._sample.has_classes:
            extreme = np.where(seen > 0, self._amount.max(), self._amount.min())
            expected = 1 / (1 + extreme**2)
            seen = np.minimum(expected * (1 + seen * extreme), 1)
        divergence = rel_entr(seen, expected) + rel_entr(1 - seen, 1 - expected)
        n_tests = np.count_nonzero(self._sizes) * max(len(self._shares), 2) * n_outcomes
        is_unlikely = self._sizes[self._cell_level] * divergence > math.log(n_tests / FALSE_ALARMS)
        return np.isin(np.arange(self._n_levels), self._cell_level[is_unlikely & (seen > expected)])

    def _agreement(self, n_outcomes: int) -> tuple[float, float]:
        """The first two parts of `_Test`, by empirical Bayes.

        They follow from the correlation of two rows of one level, which is estimated from all such
        pairs. Classes are compared as in Pearson's chi-square.
        """
        amount, sizes, has_classes = self._amount, self._sizes, self._sample.has_classes
        products = self._by_cell(amount) ** 2 - self._by_cell(amount**2)
        products = _ratio(products, self._shares[self._cell_class])
        agreement = np.bincount(self._cell_level, products, self._n_levels)
        partners = np.maximum(sizes - 1, 0)  # of each row, in its level
        excess = (_ratio(agreement, sizes) - partners * has_classes).sum()
        freedom = len(self._shares) - has_classes
        variance = 2 * freedom * _ratio(partners, sizes).sum()
        significant = SIGNIFICANT + math.log(n_outcomes) / 2
        if not (variance > 1e-9 and excess > significant * math.sqrt(variance)):
            return 0.0, _MOST_PRIOR
        correlation = excess / (freedom * partners.sum())
        prior = np.clip(1 / correlation - 1, _LEAST_PRIOR, _MOST_PRIOR)
        return float(excess / math.sqrt(variance)), float(prior)

    def scores(self, used: Bools, test: _Test) -> Floats:
        """Each level's score from some of the sample. With no rows, or average ones, it is 0.

        For a number it is the shrunk mean. With classes, the levels that lean most to one class
        lie together, the further from 0 the more steps they lean by.
        """
        weight, level, prior = self._sample.weight * used, self._cell_level, test.prior
        means, n_rows = self._means(weight), self._n_rows(weight)[level]
        trust = n_rows / (n_rows + np.where(test.exceptional[level], _LEAST_PRIOR, prior))
        scores = np.zeros(self._n_levels)
        if not self._sample.has_classes:
            scores[level] = trust * means
            return scores
        shares = self._shares[self._cell_class]
        residual = _ratio(trust * (means - shares), np.sqrt(shares))  # Pearson's
        largest = np.zeros(self._n_levels)
        np.maximum.at(largest, level, residual)
        best = np.flatnonzero((residual > 0) & (residual == largest[level]))
        best = best[np.unique(level[best], return_index=True)[1]]
        error = math.sqrt(np.average(1 / (self._sizes + prior + 1), weights=self._sizes))
        steps = np.round(_ratio(residual[best], np.sqrt(1 - shares[best])) / (STEP * error))
        place = self._cell_class[best] - len(self._shares) // 2
        placed = np.where(place < 0, (place + 1) * _CLASS_GAP - steps, place * _CLASS_GAP + steps)
        scores[level[best]] = np.where(steps > 0, placed, 0)
        return scores


def _ratio(above: Array, below: Array) -> Floats:
    ratio: Floats = np.divide(above, below, out=np.zeros(len(above)), where=below > 0)
    return ratio
