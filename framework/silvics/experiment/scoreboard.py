"""The scores of a comparison, and the statistics that they give."""

import os
import warnings
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import attrs
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.exceptions import FitFailedWarning

from silvics.arrays import Floats
from silvics.experiment.labels import short_labels
from silvics.experiment.metrics import ScoreColumn
from silvics.experiment.records import Manifest, Record, noise_suffix
from silvics.experiment.statistics import Estimate, RankTest, corrected_estimate, unit_of
from silvics.experiment.store import header, read_folder, score_rows


@attrs.frozen(eq=False, repr=False, slots=False)
class Scoreboard:
    """The part of `Results` that computes, and shows nothing."""

    manifest: Manifest
    records: Sequence[Record]

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> Self:
        """The results in a folder that `compare` wrote, finished or not."""
        return cls(*read_folder(Path(folder)))

    @property
    def datasets(self) -> list[str]:
        """The names of the data sets."""
        return list(self.manifest.datasets)

    @property
    def models(self) -> list[str]:
        """The names of the models."""
        return list(self.manifest.models)

    @cached_property
    def labels(self) -> dict[str, str]:
        """What tables and plots call each model."""
        return short_labels(self.models)

    @cached_property
    def scores(self) -> pd.DataFrame:
        """A row for each model on each fold, as in results.csv."""
        rows = score_rows(self.records, self.manifest)
        frame = pd.DataFrame(rows, columns=header(self.manifest))
        return frame.astype(dict.fromkeys(self.manifest.columns, float))

    @property
    def failures(self) -> dict[tuple[str, str], str]:
        """The first error of each (data set, model) that had one."""
        errors: dict[tuple[str, str], str] = {}
        for record in self.records:
            if record.error is not None:
                errors.setdefault((record.dataset, record.model), record.error)
        return errors

    def select(
        self,
        models: Sequence[str] | Mapping[str, str] | None = None,
        datasets: Sequence[str] | None = None,
    ) -> Self:
        """A part of the results.

        Parameters
        ----------
        models : list or dict of str, optional
            The models to keep, with the baseline first. A dict also gives each a new name.
        datasets : list of str, optional
            The data sets to keep.

        Returns
        -------
        Results
        """
        chosen = self.models if models is None else models
        names = chosen if isinstance(chosen, Mapping) else {name: name for name in chosen}
        kept = self.datasets if datasets is None else datasets
        self._require(names, kept)
        manifest = attrs.evolve(
            self.manifest,
            models={new: self.manifest.models[old] for old, new in names.items()},
            datasets={name: self.manifest.datasets[name] for name in kept},
        )
        records = [
            attrs.evolve(record, model=names[record.model])
            for record in self.records
            if record.model in names and record.dataset in kept
        ]
        return type(self)(manifest, records)

    def at_noise(self, share: float) -> Self:
        """Of a comparison at several levels of label noise, the results at one."""
        levels = self.manifest.noise
        if not (kept := [name for name in self.datasets if levels.get(name) == share]):
            raise ValueError(f"The levels of noise are {sorted({*levels.values()})}, not {share}.")
        chosen, plain = self.select(datasets=kept), self._without_noise
        by_dataset: dict[str, Any] = {
            field: {plain(k): v for k, v in getattr(chosen.manifest, field).items() if k in kept}
            for field in ("datasets", "n_folds", "notes", "positives")
        }
        design = self.manifest.design + noise_suffix(share)
        return type(self)(
            attrs.evolve(chosen.manifest, design=design, noise={}, **by_dataset),
            [attrs.evolve(record, dataset=plain(record.dataset)) for record in chosen.records],
        )

    def by_noise(self) -> dict[float, Self]:
        """The results at each level of label noise; empty unless several were run."""
        shares = {share for name, share in self.manifest.noise.items() if name in self.datasets}
        return {share: self.at_noise(share) for share in sorted(shares)}

    def estimate(
        self, dataset: str, model: str, metric: str | None = None, *, minus: str | None = None
    ) -> Estimate:
        """A model's mean over the folds, with Nadeau and Bengio's corrected standard error.

        Parameters
        ----------
        dataset, model : str
            Their names.
        metric : str, optional
            A column of `scores`.
        minus : str, optional
            Another model, whose score is subtracted on each fold.

        Returns
        -------
        Estimate
            With `mean`, the 95% interval's half-width `margin`, and `p_value` for a mean of 0.
        """
        own = self._values(dataset, model, metric)
        other = np.zeros(1) if minus is None else self._values(dataset, minus, metric)
        unit = unit_of(np.append(own, other))
        scores, pseudo_values = (own - other) / unit
        mean, error, degrees = attrs.astuple(self.estimate_of(scores, dataset, model))
        if self.is_pooled(dataset, metric):
            block_size = len(scores) / (np.count_nonzero(~np.isnan(pseudo_values)) or 1)
            spread = self.estimate_of(pseudo_values, dataset, model, block_size)
            error, degrees = spread.error, spread.degrees_of_freedom
        return Estimate(mean * unit, error * unit, degrees)

    def is_pooled(self, dataset: str, metric: str | None = None) -> bool:
        """Whether the metric is that of several folds' predictions together on this data set."""
        return (dataset, self._named(metric)) in self._pooled

    def estimate_of(
        self, values: ArrayLike, dataset: str, model: str, folds_per_value: float = 1
    ) -> Estimate:
        """The mean of a value for each of `folds(dataset, model)`, less those that are NaN."""
        values = np.array(values, dtype=float)
        values = values[~np.isnan(values)]
        if not len(values):
            return Estimate(np.nan)
        if not self.manifest.resampled:
            return Estimate(float(values.mean()))
        folds = self.folds(dataset, model)
        test_to_train = sum(fold.n_test for fold in folds) / sum(fold.n_train for fold in folds)
        return corrected_estimate(values, test_to_train * folds_per_value)

    def folds(self, dataset: str, model: str) -> list[Record]:
        """The model's record of each fold, in order; or none, unless it finished them all."""
        self._require([model], [dataset])
        return self._finished.get((dataset, model), [])

    def column(self, metric: str | None) -> ScoreColumn:
        """How a metric is shown, and which way is better."""
        metric = self._named(metric)
        if metric not in self.manifest.columns:
            raise ValueError(
                f"These results have no metric {metric!r}, only "
                f"{', '.join(self.manifest.columns)}. Ask for it with metrics= or --metric."
            )
        return self.manifest.columns[metric]

    def outcome(
        self, dataset: str, model: str, rival: str, metric: str | None = None
    ) -> int | None:
        """1, 0 or -1 for a win, tie or loss by the corrected t-test; None if it cannot be run."""
        difference = self.estimate(dataset, model, metric, minus=rival)
        direction = self.column(metric).direction
        return None if np.isnan(difference.error) else difference.sign * direction

    def wins(self, model: str, rival: str, metric: str | None = None) -> tuple[int, int, int]:
        """The data sets on which `model` wins, ties and loses against `rival`."""
        outcomes = [self.outcome(dataset, model, rival, metric) for dataset in self.datasets]
        return outcomes.count(1), outcomes.count(0), outcomes.count(-1)

    def means(self, metric: str | None = None) -> pd.DataFrame:
        """The mean over the folds, with a row per data set and a column per model."""
        cells = [[self.estimate(d, m, metric).mean for m in self.models] for d in self.datasets]
        return pd.DataFrame(cells, index=self.datasets, columns=self.models)

    def averages(self, metric: str | None = None) -> pd.Series:
        """Each model's mean over the data sets; NaN if it lacks one, and so is not comparable."""
        return self.means(metric).dropna(how="all").mean(skipna=False)

    def signed_means(self, metric: str | None = None) -> pd.DataFrame:
        """The means of the models that have one on every data set, signed so higher is better."""
        means = self.means(metric).dropna(how="all").dropna(axis="columns")
        if self.manifest.noise:  # the levels of one data set are not independent evidence
            means = means.groupby(self._without_noise, sort=False).mean()
        return means * self.column(metric).direction

    def ranking(self, metric: str | None = None) -> RankTest | None:
        """The tests across data sets.

        Parameters
        ----------
        metric : str, optional
            A column of `scores`.

        Returns
        -------
        RankTest or None
            With the mean `ranks`, the `friedman` p-value and the pairs' Wilcoxon-Holm `p_values`.
            None without two data sets and two models to rank.
        """
        signed_means = self.signed_means(metric)
        return RankTest.of(signed_means) if min(signed_means.shape) >= 2 else None

    def warn_of_failures(self) -> None:
        """Give a warning for each model that failed on a data set."""
        for (dataset, model), error in self.failures.items():
            warnings.warn(f"{model} failed on {dataset}: {error}", FitFailedWarning, stacklevel=3)

    @cached_property
    def _finished(self) -> dict[tuple[str, str], list[Record]]:
        groups = defaultdict(list)
        for record in sorted(self.records, key=lambda record: record.key):
            if record.error is None:
                groups[record.dataset, record.model].append(record)
        n_folds = self.manifest.n_folds
        return {key: folds for key, folds in groups.items() if len(folds) == n_folds[key[0]]}

    @cached_property
    def _pooled(self) -> set[tuple[str, str]]:
        return {(record.dataset, metric) for record in self.records for metric in record.jackknife}

    def _values(self, dataset: str, model: str, metric: str | None) -> Floats:
        """Each fold's score, and its pseudo-value. With only some folds they are NaN."""
        self.column(metric := self._named(metric))
        folds = self.folds(dataset, model)
        if not folds or any(metric not in fold.scores for fold in folds):
            return np.full((2, 1), np.nan)
        return np.array([(f.scores[metric], f.jackknife.get(metric)) for f in folds], float).T

    def _without_noise(self, dataset: str) -> str:
        return dataset.removesuffix(noise_suffix(self.manifest.noise[dataset]))

    def _named(self, metric: str | None) -> str:
        return metric or next(iter(self.manifest.columns))

    def _require(self, models: Sequence[str] | Mapping[str, str], datasets: Sequence[str]) -> None:
        for wanted, known in ((models, self.manifest.models), (datasets, self.manifest.datasets)):
            for name in wanted:
                if name not in known:
                    raise ValueError(f"These results have no {name!r}, only {list(known)}.")
