"""Drive every kernel on random data with gaps, while numba checks each index.

Without the checks a stray read goes unnoticed, so these tests run only with them:

    NUMBA_BOUNDSCHECK=1 pytest tests/test_bounds.py
"""

import importlib
import inspect
import os
import pkgutil

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hypothesis import given, settings, strategies as st

import silvics
import silvics_plugins
from silvics.compiler.capture import Capture
from silvics.estimators import precompiling

pytestmark = pytest.mark.skipif(
    os.environ.get("NUMBA_BOUNDSCHECK", "0") == "0", reason="they take NUMBA_BOUNDSCHECK=1"
)


def with_gaps(random, n_rows, form):
    """Numbers that are all different, few, mostly zero and two-valued; in a frame, also words."""
    X = random.normal(size=(n_rows, 5))
    X[:, 1], X[:, 3] = X[:, 1].round(), X[:, 3] > 0.5
    X[:, 2] *= random.random(n_rows) < 0.2
    X[random.random(X.shape) < random.choice([0, 0.2, 0.6], 5)] = np.nan
    if form == "frame":
        words = {f"word{n}": random.integers(n, size=n_rows) for n in (3, 12)}
        words = pd.DataFrame(words, dtype="category").mask(random.random((n_rows, 2)) < 0.2)
        return pd.DataFrame(X).add_prefix("x").join(words)
    return scipy.sparse.csr_matrix(X) if form == "sparse" else X


def test_a_row_of_statistics_with_a_gap_is_read_to_its_end_and_no_further():
    tree = silvics.TreeRegressor(max_leaf_nodes=2).fit([[1.0], [np.nan]], [1.0, 2.0])
    assert tree.predict([[1.0], [np.nan]]).tolist() == [1, 2]


@settings(max_examples=300)
@given(
    seed=st.integers(0, 2**32),
    n_rows=st.sampled_from([2, 3, 9, 40, 300]),
    form=st.sampled_from(["array", "frame", "sparse"]),
    n_classes=st.sampled_from([0, 0, 2, 3, 9]),
    n_targets=st.sampled_from([1, 1, 1, 5]),
    pool=st.sampled_from(["random_forest", "extra_trees", "random_subspace"]),
    limits=st.fixed_dictionaries(
        {},
        optional={
            "max_leaf_nodes": st.just(6),
            "min_samples_leaf": st.just(3),
            "min_weight_fraction_leaf": st.just(0.1),
            "missing": st.just("fractional"),
            "nominal_split": st.just("multiway"),
            "monotonic_cst": st.just({"x0": 1, "x3": -1}),
        },
    ),
)
def test_any_mix_of_options_grows_and_predicts(
    seed, n_rows, form, n_classes, n_targets, pool, limits
):
    random = np.random.default_rng(seed)
    X, y = with_gaps(random, n_rows, form), random.normal(size=n_rows)
    tree, ensemble = silvics.TreeRegressor, silvics.EnsembleRegressor
    if n_classes:
        tree, ensemble = silvics.TreeClassifier, silvics.EnsembleClassifier
        y = random.permutation(n_rows) % n_classes
    if n_targets > 1:
        y = np.column_stack([random.permutation(y) for _ in range(n_targets)])
    if n_classes > 2 or n_targets > 1:
        limits.pop("monotonic_cst", None)
    model = ensemble(tree(**limits), f"{pool}(n_trees=8)", random_state=0)
    model.fit(X, y, sample_weight=random.uniform(0.5, 2, n_rows))
    predicted = model.predict(with_gaps(random, 50, form))
    assert y.min() - 1e-9 <= predicted.min() <= predicted.max() <= y.max() + 1e-9


@pytest.mark.parametrize("part", ["fit", "explain", "shrink", "methods"])
def test_all_that_silvics_compile_runs_stays_in_bounds(part):
    """Its tables are seeded, and have gaps, nominal and sparse columns, and weights."""
    failures = {}
    for title, step in precompiling.steps(part):
        try:
            step()
        except (ValueError, silvics.ComponentError) as error:
            failures[title] = str(error)
    # Some methods need extra columns, or options, that those tables do not give them.
    assert not [each for each in failures.items() if part != "methods" or "Index" in each[1]]


def test_shrinking_on_rows_that_cover_only_a_part_of_the_training_data():
    random = np.random.default_rng(0)
    X = with_gaps(random, 400, "array")
    X[:, 0] = random.normal(size=len(X))
    forest = silvics.RandomForestClassifier(8, random_state=0).fit(X, np.sin(3 * X[:, 0]) > 0)
    assert len(silvics.shrink(forest, X[X[:, 0] > 0], keep=2, random_state=0).trees_) == 2


def kernels():
    """Each function under `@kernel`, and whether Python has called it."""
    for package in (silvics, silvics_plugins):
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            if not module.name.endswith("__main__"):
                for value in vars(importlib.import_module(module.name)).values():
                    for each in value.values() if isinstance(value, dict) else [value]:
                        if inspect.isfunction(each) and hasattr(each, "py_func"):
                            yield each.py_func, bool(inspect.getclosurevars(each).nonlocals["made"])


def test_the_tests_above_have_run_every_kernel():
    called = dict(kernels())
    inlined = {place for each in called if called[each] for place in Capture(each).places[1:]}
    idle = [
        f"{each.__module__}.{each.__name__}"
        for each in called
        if not called[each] and Capture(each).places[0] not in inlined
    ]
    assert len(called) > 50
    assert idle == []
