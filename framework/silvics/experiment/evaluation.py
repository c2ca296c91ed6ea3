"""One task: fit and score some models on one fold. It runs in whichever process is given it."""

import atexit
import functools
import os
import shutil
import sys
import tempfile
import threading
import time
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import attrs
from sklearn.base import BaseEstimator

from silvics.compiler import clock
from silvics.data.predictions import Predictions
from silvics.errors import ComponentError
from silvics.estimators.base import Estimator
from silvics.estimators.diversity import evidence
from silvics.experiment import diagnostics
from silvics.experiment.datasets import row_weights, take
from silvics.experiment.designs import Fold, with_label_noise
from silvics.experiment.fingerprints import digest_of, require_code
from silvics.experiment.inspection import notes_on, size_scores
from silvics.experiment.learners import Learner
from silvics.experiment.metrics import standard_for
from silvics.experiment.outputs import Truth
from silvics.experiment.parts import seeded
from silvics.experiment.records import Record
from silvics.experiment.scorers import find_scorer, reason_of, scores_of
from silvics.experiment.training import Trained, Trainer
from silvics.experiment.tuning import Search
from silvics.files import Dataset
from silvics.protocols import AnyMeasure
from silvics.registry import load_plugin_file

_loading_plugins = threading.Lock()  # a Dask worker may run tasks in several threads
_seen: set[str] = set()  # of the models that this process has run
#: First use costs a tenth of a second beyond what `clock` leaves out. A longer fit hides that.
_QUICK_SECONDS = 1.0
_LEAST_LOADING_SECONDS = 1e-3


@attrs.frozen(eq=False)
class Task:
    """The models that still have to run on one fold of a data set."""

    fold: Fold
    models: Sequence[Learner]
    seed: int
    plugins: Mapping[Path, bytes]
    """The one-file plugins, with their source for a worker on another machine."""
    plotted: str | None
    """The model whose pool the report draws, if this is the fold for it."""
    metrics: Mapping[str, object]
    """As the user gave them, since a plugin's cannot be sent before its file is loaded."""
    pooled: bool
    """Whether the fold is scored together with others, for which its records keep the outputs."""
    gap: int | None
    """If every fold trains on rows before its test rows, how many lie between them."""
    noise: float
    sizes: Sequence[int]
    diversity: Mapping[str, AnyMeasure | str]
    code: Mapping[str, str]
    """The hash of each component and function in the models, the metrics and the measures."""
    sender: int = attrs.field(factory=os.getpid)


class Outcome(NamedTuple):
    """A record for each model, and the warnings to pass on to the user."""

    records: list[Record]
    warnings: set[tuple[type[Warning], str]]


def evaluate(dataset: Dataset, task: Task) -> Outcome:
    """Run a task. A model that raises gets a record of its error."""
    with _loading_plugins:
        for path, source in task.plugins.items():
            load_plugin_file(path if path.exists() else _local_copy(path, source))
    with warnings.catch_warnings(record=True) as caught:
        evaluator = _FoldEvaluator(dataset, task)
        records = [evaluator.record(model) for model in task.models]
    return Outcome(records, {(warning.category, str(warning.message)) for warning in caught})


@functools.cache
def _local_copy(path: Path, source: bytes) -> Path:
    copy = Path(tempfile.mkdtemp(), path.name)
    atexit.register(shutil.rmtree, copy.parent, ignore_errors=True)
    copy.write_bytes(source)
    return copy


class _FoldEvaluator:
    """A fold's rows, and the work that its models share."""

    def __init__(self, dataset: Dataset, task: Task) -> None:
        self.task, self.truth = task, Truth(dataset)
        self.train = with_label_noise(take(dataset, task.fold.train), task.noise, task.seed)
        self.trainer = Trainer(self.train, self.truth, task.fold.test)
        scorers = [find_scorer(*each, dataset.regression) for each in task.metrics.items()]
        self.scorers = [each for each in scorers if not (task.pooled and each.pools)]

    def record(self, learner: Learner) -> Record:
        fold = self.task.fold
        place = (fold.repeat, fold.number, len(fold.train), len(fold.test), self.task.seed)
        blank = Record(self.train.name, learner.name, *place)
        try:
            return self._checked_run(learner, blank)
        except (Exception, SystemExit) as error:
            return attrs.evolve(blank, error=reason_of(error))

    def _checked_run(self, learner: Learner, blank: Record) -> Record:
        """Check that this process has the user's code. A run that had to load it is timed again."""
        task, model = self.task, learner.build()
        key = digest_of(learner.digest, task.code)
        if (is_new := key not in _seen) and task.sender != os.getpid():
            require_code([model, task.metrics, task.diversity], learner.description, task.code)
        _seen.add(key)
        n_modules, compiling = len(sys.modules), time.perf_counter() - clock()
        record = self._run(model, blank)
        compiled = time.perf_counter() - clock() - compiling > _LEAST_LOADING_SECONDS
        is_cold = (
            is_new and isinstance(model, Estimator) and (compiled or len(sys.modules) > n_modules)
        )
        if is_cold and (record.scores["fit_seconds"] or 0) < _QUICK_SECONDS:
            self.trainer = Trainer(self.train, self.truth, task.fold.test)
            return self._run(model, blank)
        return record

    def _run(self, model: BaseEstimator | Search, blank: Record) -> Record:
        task, tuning, searching = self.task, None, 0.0
        if isinstance(model, Search):
            start = clock()
            model, tuning = model.choose(Truth(self.train, self.truth.whole), task.seed, task.gap)
            searching = clock() - start
        trained = self.trainer.fit(seeded(model, task.seed))
        outputs, tested, predict_seconds = self.trainer.predict(trained)
        scores: dict[str, float | None] = {
            **scores_of(self.scorers, tested, self.train.name),
            **self._training_score(trained),
            **size_scores(trained.estimator),
            "fit_seconds": searching + trained.seconds,
            "predict_seconds": predict_seconds,
        }
        notes, unscored = notes_on(trained.estimator), outputs if task.pooled else None
        record = attrs.evolve(blank, scores=scores, notes=notes, tuning=tuning, outputs=unscored)
        try:
            return self._with_diagnostics(record, trained)
        except (ValueError, ComponentError) as error:
            reason = f"{record.model} is left out of the ensemble tables and plots: {error}"
            warnings.warn(reason, stacklevel=1)
            return record

    def _training_score(self, trained: Trained) -> dict[str, float]:
        standard, truth = standard_for(self.train.regression), self.truth
        y = truth.encoded(self.train.y)
        predicted = truth.encoded(self.trainer.predict_training_rows(trained))
        predictions = Predictions(y, predicted, row_weights(self.train), truth.classes.to_numpy())
        return {f"train_{standard.main}": standard.metrics[standard.main](predictions)}

    def _with_diagnostics(self, record: Record, trained: Trained) -> Record:
        model, task, train, test = trained.estimator, self.task, self.train, self.trainer.test
        selector, is_plotted = diagnostics.selector_of(model), record.model == task.plotted
        has_curve = selector is not None or bool(task.sizes)
        if not ((has_curve or task.diversity or is_plotted) and diagnostics.is_ensemble(model)):
            return record
        if (candidates := trained.candidates) is None:  # it has a `fit` of its own
            if selector is not None:
                raise ValueError("its own fit does not tell which trees it selected from")
            candidates = evidence(model, train.X, train.y, sample_weight=train.weights)
            candidates = attrs.evolve(candidates, seed=task.seed)
        if candidates.n_trees < 2:
            return record
        curve = correlations = pool = None
        if has_curve:
            curve = diagnostics.size_curve(selector, candidates, test, task.sizes)
        if task.diversity:
            correlations = diagnostics.diversity_correlations(task.diversity, candidates, test)
        if is_plotted:
            pool = diagnostics.pool_diversity(model, candidates, test)
        return attrs.evolve(record, curve=curve, correlations=correlations, pool=pool)
