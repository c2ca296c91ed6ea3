"""The plan of an experiment: models on data sets, all on the same folds."""

import functools
from collections.abc import Iterable, Iterator
from importlib.metadata import version
from numbers import Real
from typing import Any

import attrs
import numpy as np

from silvics.experiment import datasets as data
from silvics.experiment.designs import Design, GivenTest, Splitter, choose_design, whole_number
from silvics.experiment.diagnostics import is_ensemble, measure_of, selector_of
from silvics.experiment.evaluation import Task
from silvics.experiment.fingerprints import code_digests, digest_of, fingerprint
from silvics.experiment.fold_summary import FoldSummary
from silvics.experiment.learners import Learner, Models, gather_learners
from silvics.experiment.metrics import standard_for
from silvics.experiment.outputs import Truth
from silvics.experiment.records import FitKey, Manifest, Provenance, Record, noise_suffix
from silvics.experiment.scorers import Metrics, find_scorer, name_metrics, position_of
from silvics.experiment.tuning import Search
from silvics.files import Dataset
from silvics.registry import describe, installed, resolve

_RELEASES = ("silvics", "numpy", "scipy", "scikit-learn")
_FEW_CELLS = 3_000_000  # over all fits: a few seconds of work


class Plan:
    """What is to be run, checked before any of it is. The settings are those of `compare`."""

    def __init__(
        self,
        datasets: data.Datasets | None = None,
        models: Models | None = None,
        *,
        folds: int | Splitter | None = None,
        repeats: int | None = None,
        holdout: float | None = None,
        test: data.Data | None = None,
        group_duplicates: bool = False,
        seed: int = 0,
        noise: float | Iterable[float] = 0.0,
        metrics: Metrics = (),
        sizes: Iterable[int] = (),
        diversity: Any = (),
        unseen_by: str | Iterable[str] = (),
        **reading: Any,
    ) -> None:
        self.seed = whole_number("seed", seed, least=0)
        levels = _noise_levels(noise)
        self.noise = levels if len(levels) > 1 else levels[0]
        if datasets is None:
            datasets = data.bundled_datasets(bool(reading.get("regression")))
        self.datasets: list[Dataset] = data.gather(datasets, **reading)
        if group_duplicates:
            self.datasets = list(map(data.with_duplicates_grouped, self.datasets))
        self.regression: bool = self.datasets[0].regression
        if self.regression and (any(levels) or sizes or diversity):
            raise ValueError("noise, sizes and diversity are for classification, not regression.")
        leading = self._choose_metrics(metrics)
        models = _showcase(self.regression) if models is None else models
        self.models: list[Learner] = gather_learners(models, self.regression, leading, unseen_by)
        self._built = {model.name: model.build() for model in self.models}
        self._choose_diagnostics(sizes, diversity)
        n_test = None
        if test is not None:
            if len(self.datasets) > 1 or self.datasets[0].groups is not None:
                raise ValueError("A test set goes with exactly one data set, and with no groups.")
            training = self.datasets[0]
            self.datasets = [
                data.with_test_rows(training, data.read_test(training, test, **reading))
            ]
            n_test = len(self.datasets[0].y) - len(training.y)
        self.design: Design = choose_design(folds, repeats, holdout, n_test)
        #: Each data set at each level of noise, under its name in the results.
        self._entries = {
            dataset.name + (noise_suffix(share) if len(levels) > 1 else ""): (dataset, share)
            for share in levels
            for dataset in self.datasets
        }

    def _choose_metrics(self, metrics: Metrics) -> object:
        """Returns the first that scores predictions, which is what tuning goes by."""
        standard, asked = standard_for(self.regression), name_metrics(metrics)
        added = {
            name: given
            for name, given in asked.items()
            if name not in standard.columns or given != name
        }
        self.shown = list(asked) or (list(standard.metrics) if self.regression else [standard.main])
        self.metrics = {name: name for name in standard.metrics} | added
        self.scorers = [find_scorer(*each, self.regression) for each in self.metrics.items()]
        self.columns = dict(standard.columns)
        for scorer in self.scorers[len(standard.metrics) :]:
            digest = fingerprint(added[scorer.name])
            self.columns[scorer.name] = attrs.evolve(scorer.column, digest=digest)
            for dataset in self.datasets if scorer.positive is not None else ():
                position_of(scorer.positive, Truth(dataset).classes.tolist())
        return self.metrics[next(filter(standard.scores_predictions, self.shown), standard.main)]

    def _choose_diagnostics(self, sizes: Iterable[int], diversity: Any) -> None:
        self.sizes = sorted({whole_number("A size", size, least=1) for size in sizes})
        self.diversity = {}
        for given in diversity if isinstance(diversity, list | tuple) else [diversity]:
            own_name = describe("measure", resolve("measure", given))
            self.diversity[given if isinstance(given, str) else own_name] = given
        if (self.sizes or self.diversity) and self._ensemble_to_plot() is None:
            raise ValueError("sizes and diversity need a model that is an ensemble(...).")

    def _ensemble_to_plot(self) -> str | None:
        """The name of the first one that selects by diversity, else selects, else of the first."""
        estimators = {model.name: model.estimator for model in self.models}
        interest = {
            name: (measure_of(model) is not None, selector_of(model) is not None)
            for name, model in estimators.items()
            if is_ensemble(model)
        }
        return max(interest, key=interest.__getitem__, default=None)

    @functools.cached_property
    def summaries(self) -> dict[str, FoldSummary]:
        """The folds of each data set, by its name in the results."""
        own = {each.name: FoldSummary.of(each, self.design, self.seed) for each in self.datasets}
        return {name: own[dataset.name] for name, (dataset, _) in self._entries.items()}

    @functools.cached_property
    def manifest(self) -> Manifest:
        """What the results record about the experiment."""
        summaries, entries = self.summaries, self._entries
        only_noise = 0.0 if isinstance(self.noise, list) else self.noise
        return Manifest(
            design=str(self.design) + (noise_suffix(only_noise) if only_noise else ""),
            resampled=not isinstance(self.design, GivenTest),
            seed=self.seed,
            versions={name: version(name) for name in _RELEASES},
            datasets={
                name: Provenance(
                    each.describe(), digest_of(data.digest(each), summaries[name].digest)
                )
                for name, (each, _) in entries.items()
            },
            models={each.name: Provenance(each.description, each.digest) for each in self.models},
            n_folds={name: summary.n_folds for name, summary in summaries.items()},
            columns=self.columns,
            shown=self.shown,
            tuned=any(isinstance(model, Search) for model in self._built.values()),
            sizes=self.sizes,
            diversity={name: fingerprint(given) for name, given in self.diversity.items()},
            notes={name: summary.notes for name, summary in summaries.items()},
            positives={
                name: str(summary.truth.classes[summary.truth.positive])
                for name, summary in summaries.items()
                if len(summary.truth.classes) == 2
            },
            noise={name: share for name, (each, share) in entries.items() if name != each.name},
        )

    @property
    def n_fits(self) -> int:
        """Every model on every fold."""
        return len(self.models) * sum(self.manifest.n_folds.values())

    @property
    def digest(self) -> str:
        """A hash that only the same experiment has."""
        return digest_of(attrs.asdict(self.manifest) | {"shown": None})

    @property
    def suitable_jobs(self) -> int:
        """All cores, unless the experiment would be over before their processes had started."""
        cells = sum(each.truth.dataset.X.size * each.n_folds for each in self.summaries.values())
        searches = [model for model in self._built.values() if isinstance(model, Search)]
        fits = len(self.models) + sum(search.n_fits for search in searches)
        return -1 if cells * fits > _FEW_CELLS else 1

    def is_done(self, record: Record) -> bool:
        """Whether it has every metric, or the outputs that the rest will be worked out from."""
        return all(
            scorer.name in record.scores or (scorer.pools and record.outputs)
            for scorer in self.scorers
        )

    def tasks(self, done: set[FitKey]) -> Iterator[tuple[Dataset, Task]]:
        """A task for each fold, without the fits whose keys are in `done`."""
        specs = " ".join(model.description for model in self.models)
        task = functools.partial(
            Task,
            plugins={path: path.read_bytes() for path in installed().files if path.exists()},
            metrics=self.metrics,
            sizes=self.sizes,
            diversity=self.diversity,
            code=code_digests([self._built, self.metrics, self.diversity], specs),
        )
        largest = max(self.datasets, key=lambda dataset: len(dataset.y))
        for name, (dataset, noise) in self._entries.items():
            summary, named = self.summaries[name], attrs.evolve(dataset, name=name)
            on_set = functools.partial(task, pooled=bool(summary.group_of), gap=summary.gap)
            for fold in self.design.split(dataset, self.seed):
                place = (fold.repeat, fold.number)
                models = [m for m in self.models if (name, m.name, *place) not in done]
                seed = int(np.random.SeedSequence([self.seed, *place]).generate_state(1)[0] >> 1)
                plotted = (
                    self._ensemble_to_plot() if dataset is largest and place == (1, 1) else None
                )
                if models:
                    yield named, on_set(fold, models, seed, plotted=plotted, noise=noise)


def _noise_levels(noise: float | Iterable[float]) -> list[float]:
    levels = list(noise) if isinstance(noise, Iterable) and not isinstance(noise, str) else [noise]
    for share in levels:
        if not (isinstance(share, Real) and 0 <= float(share) < 1):
            raise ValueError(f"noise must be a share below 1, such as 0.2, not {share!r}.")
    return sorted(set(map(float, levels))) or [0.0]


def _showcase(regression: bool) -> dict[str, str]:
    if regression:
        return {"tree": "tree", "forest": "ensemble"}
    studies = [resolve("study", entry.name) for entry in installed().entries("study")]
    return {name: spec for study in studies for name, spec in study.showcase.items()}
