"""`silvics shrink` under a budget: the link, other kinds of model, labels and progress."""

import numpy as np
import pandas as pd
import pytest

import silvics
from silvics.cli import shrink
from silvics_plugins.distil import synthetic

random = np.random.default_rng(0)
X = pd.DataFrame(random.normal(size=(800, 2)), columns=["a", "b"])
BUDGET = "shrink", "whole", "rows.csv", "--max-nodes", 30, "--out", "small"


@pytest.fixture(autouse=True)
def _small_and_apart(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(synthetic, "MAX_ROWS", 4000)


def save(model, y, **extra):
    X.assign(y=y).to_csv("rows.csv", index=False)
    silvics.save(model.fit(X, y, **extra), "whole")


@pytest.mark.parametrize(("options", "link"), [((), "softmax"), (("--no-link",), None)])
def test_a_budget_gives_a_link_unless_that_is_declined(cli, options, link):
    save(silvics.EnsembleClassifier(pool="bagging(n_trees=5)"), np.where(X.a > X.b, "p", "q"))
    assert cli(*BUDGET, *options).status == 0
    assert silvics.load("small").model_.pool.link == link


def test_a_model_of_whole_models_is_shrunk_and_the_progress_is_told(cli, monkeypatch):
    monkeypatch.setattr(shrink, "_SECONDS_BETWEEN_NOTES", 0)
    members = [silvics.TreeRegressor(max_depth=depth) for depth in (2, 4)]
    save(silvics.EnsembleRegressor(pool=members), X.a)
    outcome = cli(*BUDGET)
    assert "Shrinking: asking the model" in outcome.err
    assert "Shrinking: growing" in outcome.err
    assert silvics.load("small").score(X, X.a) > 0.9


def test_the_outcome_in_the_file_does_not_replace_an_uplift_forests_effect(cli):
    treated, effect = random.integers(2, size=len(X)), np.where(X.a > 0, 2.0, -2.0)
    whole = silvics.EnsembleRegressor("uplift", "bagging(n_trees=5)", random_state=0)
    save(whole, 14 + treated * effect, extra=pd.DataFrame({"treatment": treated}))
    assert cli(*BUDGET).status == 0
    assert np.abs(silvics.load("small").predict(X) - effect).mean() < 0.3
