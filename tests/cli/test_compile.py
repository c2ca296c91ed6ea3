from collections import Counter

import joblib
import pytest

from silvics import TreeClassifier
from silvics.compiler import numba_internals
from silvics.estimators import precompiling
from tests.samples import ensemble, mixed


@pytest.fixture
def counts(monkeypatch):
    """What the one step adds to the counts of the cache."""
    added = Counter()
    monkeypatch.setattr(numba_internals, "cache_counts", total := Counter())
    monkeypatch.setattr(precompiling, "steps", lambda part: [(part, lambda: total.update(added))])
    return added


def test_a_second_run_finds_everything_compiled(cli):
    assert cli("compile", "fit", "explain").status == 0
    assert cli("compile", "fit", "explain", "--check").out.startswith("Compiled 0 functions")


def test_a_model_from_joblib_needs_no_other_code_than_the_one_that_was_fitted(tmp_path):
    X, y = mixed()
    for model in ensemble(keep=2, combiner="distil"), TreeClassifier(missing="fractional"):
        model.fit(X, y).predict(X)
        joblib.dump(model, tmp_path / "model")
        before = numba_internals.cache_counts.copy()
        joblib.load(tmp_path / "model").predict(X)
        assert numba_internals.cache_counts == before


def test_every_installed_method_has_a_step_that_runs():
    steps = dict(precompiling.steps("methods"))
    assert {"criterion c45", "pruner pessimistic", "combiner lca", "pool bagging"} <= set(steps)
    for title in "criterion squared_error", "discretiser mdl", "measure kappa", "selector top":
        steps[title]()


def test_check_fails_if_anything_compiles(cli, counts):
    counts.update(compiled=1, saved=1)
    assert cli("compile").out.startswith("Compiled 4 functions")
    outcome = cli("compile", "shrink", "--check")
    assert outcome.status == 1
    assert "lacked code for shrink" in outcome.err


def test_a_cache_that_cannot_be_written_fails_the_build(cli, counts):
    counts.update(compiled=1)
    outcome = cli("compile")
    assert outcome.status == 1
    assert "set NUMBA_CACHE_DIR" in outcome.err
