"""Work that the models of a fold share: it is done once, and charged to each that needs it."""

import sys
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import attrs
import numpy as np

from silvics.compiler import clock
from silvics.data.table import Table
from silvics.ensemble.evidence import Evidence
from silvics.ensemble.fitting import Fit, Grown, PoolSettings, grow_pool
from silvics.estimators.ensemble import EnsembleEstimator, fit_ensemble
from silvics.estimators.inputs import Inputs

_T = TypeVar("_T")


@attrs.frozen(eq=False)
class _Work:
    value: Any
    seconds: float  #: without those of `needs`
    needs: set["_Work"]


class SharedWork:
    """A cache that times each job as if the job had done all that it uses."""

    def __init__(self, clock: Callable[[], float] = clock) -> None:
        self._clock = clock
        self._done: dict[Hashable, _Work] = {}
        self._used: set[_Work] = set()
        self._shared_seconds = 0.0

    def once(self, key: Hashable, compute: Callable[[], _T]) -> _T:
        """`compute()`, or what it gave when the key was first met."""
        if key not in self._done:
            self._done[key] = self._run(compute)
            self._shared_seconds += self._done[key].seconds
        work = self._done[key]
        self._used.update(work.needs, [work])
        value: _T = work.value
        return value

    def timed(self, job: Callable[[], _T]) -> tuple[_T, float]:
        """`job()`, and the seconds that it would have taken alone."""
        work = self._run(job)
        return work.value, work.seconds + sum(each.seconds for each in work.needs)

    def _run(self, job: Callable[[], object]) -> _Work:
        outer, self._used = self._used, set()
        start = self._clock() - self._shared_seconds
        try:
            return _Work(job(), self._clock() - self._shared_seconds - start, self._used)
        finally:
            self._used = outer

    def fit_ensemble(self, model: EnsembleEstimator, inputs: Inputs) -> Fit:
        """What `model.fit` does, growing each distinct pool once. The rows must not change."""

        def grow(
            settings: PoolSettings, table: Table, held: Table | None, n_jobs: int | None
        ) -> Grown:
            def shared() -> tuple[Grown, object]:
                plain, validation = grow_pool(settings, table, held, n_jobs)
                fields = (field for field in attrs.fields(Evidence) if field.init)
                parts = {field.alias: getattr(plain, field.name) for field in fields}
                training = _SharedEvidence(**parts, work=self)
                # The key's text may hold addresses, so their objects are kept alive.
                return Grown(training, training.on(validation.table)), (settings, model)

            # Not equality, under which max_features=1 is max_features=1.0.
            with np.printoptions(threshold=sys.maxsize, floatmode="unique"):
                nominal = getattr(model.tree, "categorical_features", None)
                key = repr((settings, type(settings.source), nominal))
            return self.once(key, shared)[0]

        return fit_ensemble(model, inputs, grow)


def _shared_property(cached: Any) -> Any:
    """A cached property whose every read is charged, and not only the first."""
    return property(lambda self: self.shared(cached, lambda: cached.func(self)))


@attrs.frozen(eq=False, repr=False, slots=False)
class _SharedEvidence(Evidence):
    work: SharedWork = attrs.field(kw_only=True)

    nodes = _shared_property(Evidence.nodes)
    labels = _shared_property(Evidence.labels)
    correct = _shared_property(Evidence.correct)
    accuracy = _shared_property(Evidence.accuracy)

    def shared(self, key: Hashable, compute: Callable[[], _T]) -> _T:
        return self.work.once((self, key), compute)
