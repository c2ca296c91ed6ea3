"""Fill the compile cache, by putting small generated tables through the public functions.

numba compiles a kernel for the types that it is called with, so using it is the one sure way.
"""

import tempfile
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse
from sklearn import ensemble, inspection

import silvics
from silvics.arrays import Array, Floats
from silvics.explaining import few_rows
from silvics.registry import defaults, resolve, task_of
from silvics.tree.predict.router import WALKS_UNTIL_HOT

_POOL = f"{defaults.POOL}(n_trees=8)"
#: The parameter by which a tree takes each kind of component. An ensemble names its own by kind.
_OF_TREE = {"criterion": "criterion", "pruner": "pruning", "discretiser": "discretiser"}

#: What is being compiled, and the call that does it.
Step = tuple[str, Callable[[], object]]


class _Dataset(NamedTuple):
    X: Any
    y: Array
    weights: Floats | None = None

    @property
    def is_regression(self) -> bool:
        return bool(self.y.dtype == float)

    def fit(self, tree: dict[str, Any] | None = None, /, **options: Any) -> Any:
        kinds: Any = silvics.TreeClassifier, silvics.EnsembleClassifier
        if self.is_regression:
            kinds = silvics.TreeRegressor, silvics.EnsembleRegressor
        model = kinds[1](kinds[0](**tree or {}), **{"pool": _POOL, **options}, random_state=0)
        model.fit(self.X, self.y, sample_weight=self.weights).predict(self.X)
        return model


class _ProjectedTree:
    """A pool of one tree that splits on the sum of the features."""

    def generate(self, table: silvics.Table, grower: silvics.Grower, seed: int) -> silvics.Pool:
        sums = np.ones((1, table.n_features))
        return silvics.Pool(
            [grower.grow(table.weights, seed, features=[table.n_features], projections=sums)]
        )


@cache
def _samples() -> list[_Dataset]:
    """Between them they have every kind of column, of target and of weights."""
    random, n_rows = np.random.default_rng(0), 600
    numbers = random.normal(size=(n_rows, 3))
    target = np.exp(numbers[:, 0] + numbers[:, 1] / 2)
    two, three = (np.digitize(target, cuts) for cuts in ([1], [0.6, 1.6]))
    words = {f"word{n}": random.integers(n, size=n_rows) for n in (3, 8, 40)}
    frame = pd.DataFrame(words, dtype="category").assign(x=numbers[:, 0], n=numbers[:, 1].round())
    frame = frame.mask(random.random(frame.shape) < 0.1)
    counts = scipy.sparse.random(n_rows, 60, density=0.05, format="csr", random_state=0)
    weights = random.uniform(0.5, 2, n_rows)
    return [
        _Dataset(numbers, two),
        _Dataset(frame, three, weights),
        _Dataset(counts, two),
        _Dataset(numbers, target),
        _Dataset(frame, target, weights),
    ]


def _forests() -> Iterator[tuple[Any, _Dataset]]:
    """Ours and scikit-learn's."""
    for sample in _samples():
        yield sample.fit(), sample
        if isinstance(sample.X, np.ndarray):
            kind = ensemble.RandomForestClassifier
            kind = ensemble.RandomForestRegressor if sample.is_regression else kind
            yield kind(8, random_state=0).fit(sample.X, sample.y), sample


def _fit() -> None:
    for sample in _samples():
        # With the default trees, these reach each form in which the grower is compiled.
        sample.fit({"max_leaf_nodes": 8, "missing": "fractional"})
        if sample.is_regression:
            silvics.RandomForestQuantileRegressor(8, random_state=0).fit(*sample).predict(sample.X)
    plain = _samples()[0]
    plain.fit().predict(np.resize(plain.X, (WALKS_UNTIL_HOT, plain.X.shape[1])))
    plain.fit({"monotonic_cst": [1, 1, 0]}).predict(np.full_like(plain.X[:1], np.nan))
    plain.fit(pool=_ProjectedTree())
    with tempfile.TemporaryDirectory() as folder:
        for forest, sample in _forests():
            silvics.save(forest, path := Path(folder) / "model")
            loaded = silvics.load(path)
            loaded.predict(sample.X[:1])
            loaded.export_text(tree=0)
            silvics.to_c(loaded)


def _explain() -> None:
    for forest, sample in _forests():
        silvics.explain(forest, sample.X[:2])
        for n_rows in 1, few_rows.MOST_ROWS + 1:
            silvics.explain(forest, sample.X[:n_rows], background=sample.X[:2])
    gappy = _samples()[1]
    silvics.explain(gappy.fit({"missing": "fractional"}), gappy.X[:9], background=gappy.X[:9])
    X, y, _ = _samples()[3]
    forest = silvics.RandomForestRegressor(8, random_state=0).fit(X, y)
    silvics.oob_importances(forest, X, y)
    inspection.partial_dependence(forest, X, [0])


def _shrink() -> None:
    goals: list[dict[str, Any]] = [
        {"keep": 2},
        {"max_bytes": 400},
        {"max_bytes": 400, "link": True},
    ]
    for forest, sample in _forests():
        for goal in goals:
            silvics.shrink(forest, sample.X, sample.y, random_state=0, **goal)


def _use(kind: str, name: str) -> None:
    task = task_of(kind, resolve(kind, name))
    for sample in _samples():
        if task not in ("any", "regression" if sample.is_regression else "classification"):
            continue
        if kind == "measure":
            silvics.diversity(sample.fit(), sample.X, name, y=sample.y)
        elif kind in _OF_TREE:
            sample.fit({_OF_TREE[kind]: name})
        else:
            sample.fit(**{kind: name}, **{"keep": 3} if kind == "selector" else {})


def steps(part: str) -> Iterator[Step]:
    """The steps of "fit", "explain", "shrink" or "methods", which is every installed component."""
    if part != "methods":
        yield part, {"fit": _fit, "explain": _explain, "shrink": _shrink}[part]
        return
    for kind in (*_OF_TREE, "measure", "pool", "selector", "combiner"):
        for name in silvics.available(kind):
            yield f"{kind} {name}", partial(_use, kind, name)
