"""Choosing a model's options by cross-validation inside each fold's training rows."""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import attrs
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.model_selection import TimeSeriesSplit

from silvics.estimators.specs import check_parameters
from silvics.experiment.datasets import take
from silvics.experiment.designs import CrossValidation, Splitter, choose_design
from silvics.experiment.metrics import standard_for
from silvics.experiment.outputs import Truth
from silvics.experiment.parts import seeded
from silvics.experiment.pooling import fold_groups
from silvics.experiment.records import Tuning
from silvics.experiment.scorers import find_scorer, metric_name
from silvics.experiment.statistics import rounded
from silvics.experiment.training import Trainer

_MOST_CANDIDATES = 10_000


@attrs.frozen
class Search:
    """A model, and the values to try for some of its options."""

    model: Any
    grid: Mapping[str, Sequence[object]]
    folds: int | Splitter
    metric: object

    @property
    def candidates(self) -> list[dict[str, object]]:
        """Every combination of the values, with the last option's changing fastest."""
        return [dict(zip(self.grid, values)) for values in itertools.product(*self.grid.values())]

    @property
    def n_fits(self) -> int:
        """About how many fits choose the options in one fold."""
        n_folds = self.folds if isinstance(self.folds, int) else getattr(self.folds, "n_splits", 1)
        return n_folds * len(self.candidates)

    def check(self, regression: bool) -> None:
        """Raise now for what would fail in every fold. `model` must be an estimator."""
        name = metric_name(self.metric)
        if not standard_for(regression).scores_predictions(name):
            raise ValueError(f"tune(...) needs a metric of the predictions, not {name!r}.")
        find_scorer(name, self.metric, regression)
        for options in self.candidates:
            check_parameters(self._with(options))

    def choose(self, truth: Truth, seed: int, gap: int | None) -> tuple[BaseEstimator, Tuning]:
        """The unfitted best candidate, the first in a tie; and the record of the search.

        `truth` holds the training rows. They are a series in time, unless `gap` is None.
        """
        rows, candidates, inner = truth.dataset, self.candidates, self.folds
        scorer = find_scorer(metric_name(self.metric), self.metric, rows.regression)
        if gap is not None and isinstance(inner, int):
            inner = TimeSeriesSplit(inner, gap=gap)
        folds = list(choose_design(inner).split(rows, seed))
        groups = fold_groups(truth, folds) if scorer.pools else []
        scores, outputs = [], {}
        for fold in folds:
            trainer = Trainer(take(rows, fold.train), truth, fold.test)
            models = (trainer.fit(seeded(self._with(options), seed)) for options in candidates)
            results = map(trainer.predict, models)
            if groups:
                outputs[fold.repeat, fold.number] = [each for each, _, _ in results]
            else:
                scores.append([scorer.score(tested) for _, tested, _ in results])
        for group in groups:
            by_candidate = zip(*(outputs[place] for place in group))
            scores.append([scorer.score(truth.tested(each)) for each in by_candidate])
        means = pd.DataFrame(scores, dtype=float).mean().to_numpy()  # over the folds that have one
        if np.isnan(means).all():
            raise ValueError(f"{scorer.name} is undefined on every inner fold")
        chosen = int(np.nanargmax(rounded(means * scorer.column.direction)))
        return self._with(candidates[chosen]), {
            "metric": attrs.asdict(scorer.column),
            "candidates": [{name: _plain(v) for name, v in each.items()} for each in candidates],
            "scores": [None if math.isnan(mean) else mean for mean in means.tolist()],
            "chosen": chosen,
        }

    def _with(self, options: dict[str, object]) -> BaseEstimator:
        return clone(self.model).set_params(**clone(options, safe=False))


def tune(
    model: object, /, *, folds: int | Splitter = 5, metric: object = None, **options: Any
) -> Search:
    """A model for `compare` whose options are chosen anew from each fold's training rows.

    Every combination of the values is cross-validated, and the best is fitted again.

    Parameters
    ----------
    model : str, criterion or estimator
        Whatever `compare` takes as a model.
    folds : int or scikit-learn splitter, default=5
        The inner folds. A count gives stratified folds that keep groups whole; or, if the outer
        folds always test on rows after their training rows, a `TimeSeriesSplit`.
    metric : str, scorer or function, optional
        What the best combination is best at. By default, the metric that leads the comparison.
    **options : list
        The values to try for each option, which is named as for `set_params`.

    Returns
    -------
    Search
        To give to `compare` as a model.

    Examples
    --------
    >>> import silvics
    >>> silvics.tune("gini", max_depth=[2, 4]).candidates
    [{'max_depth': 2}, {'max_depth': 4}]
    """
    if not options:
        raise ValueError("tune(...) needs an option and its values, such as max_depth=(2, 4, 8).")
    grid = {}
    for name, values in options.items():
        is_list = isinstance(values, Iterable) and not isinstance(values, str | Mapping | set)
        grid[name] = tuple(values) if is_list else ()
        if not grid[name]:
            raise ValueError(
                f"tune(...) needs a list of values for {name}, not {values!r}. "
                "An option that stays fixed goes inside the model."
            )
    if (count := math.prod(map(len, grid.values()))) > _MOST_CANDIDATES:
        raise ValueError(f"tune(...) tries up to {_MOST_CANDIDATES:,} combinations, not {count:,}.")
    design = choose_design(folds)
    return Search(
        model, grid, design.folds if isinstance(design, CrossValidation) else folds, metric
    )


def _plain(value: object) -> object:
    """The value as JSON can hold it."""
    value = value.item() if isinstance(value, np.generic) else value
    if value is None or isinstance(value, str | int | float):
        return value
    return getattr(value, "__name__", None) or repr(value)
