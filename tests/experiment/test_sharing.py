import attrs
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import load_iris

import silvics
from silvics.data import encoding
from silvics.ensemble.pool import Pool
from silvics.estimators.inputs import Inputs
from silvics.experiment.sharing import SharedWork

IRIS = load_iris(return_X_y=True)
GROWING, ROUTING, MEASURING = 100, 10, 1


@pytest.fixture
def costs(monkeypatch):
    """Gives the time that each of some selectors is charged, and the time that passes in all."""
    spent = []

    @attrs.frozen
    class Slow:
        def generate(self, table, grower, seed):
            spent.append(GROWING)
            return Pool([grower.grow(table.weights)] * 3)

    def measure(evidence):
        spent.append(MEASURING)
        return (evidence.labels[:, None] != evidence.labels).mean(axis=2)

    def apply(*arguments, real=Pool.apply):
        spent.append(ROUTING)
        return real(*arguments)

    monkeypatch.setattr(Pool, "apply", apply)
    reads = {
        "nothing": lambda evidence: None,
        "accuracy": lambda evidence: evidence.accuracy,
        "distances": lambda evidence: evidence.shared(measure, lambda: measure(evidence)),
        "both": lambda evidence: [reads[name](evidence) for name in ("accuracy", "distances")],
    }

    def charge(pools, name):
        def selector(evidence, size):
            reads[name](evidence)
            return np.arange(size)

        model = silvics.EnsembleClassifier(pool=Slow(), selector=selector, keep=2, random_state=0)
        return pools.timed(lambda: pools.fit_ensemble(model, Inputs(*IRIS)))[1]

    def run(names):
        pools = SharedWork(clock=lambda: sum(spent))
        return {name: charge(pools, name) for name in names}, sum(spent)

    return run


@pytest.mark.parametrize(
    "order",
    [("nothing", "accuracy", "distances", "both"), ("both", "distances", "accuracy", "nothing")],
)
def test_shared_work_is_done_once_and_charged_to_each_model_that_needs_it(costs, order):
    charged, passed = costs(order)
    assert passed == GROWING + ROUTING + MEASURING
    assert charged == {
        "nothing": GROWING,
        "accuracy": GROWING + ROUTING,
        "distances": GROWING + ROUTING + MEASURING,
        "both": GROWING + ROUTING + MEASURING,
    }


def ensemble(**settings):
    defaults = {"pool": "bagging(n_trees=20)", "random_state": 0}
    return silvics.EnsembleClassifier(**defaults | settings)


def test_shared_pools_give_what_separate_fits_do_and_grow_each_pool_once():
    models = {
        ensemble(): False,
        ensemble(selector="cluster", keep=5, combiner="majority"): True,
        ensemble(selector="cluster(measure=rcjac)", keep=5, shortlist=9): True,
        ensemble(selector="cluster", keep=5, shortlist=12): True,
        ensemble(selector="cluster", validation="training"): True,
        ensemble(selector="cluster"): False,
        ensemble(selector="cluster", validation=0.2): True,
        ensemble(selector="top", combiner="lca"): True,
        ensemble(random_state=1): False,
        ensemble(tree="entropy"): False,
        ensemble(pool="random_forest(n_trees=5, max_features=1)"): False,
        ensemble(pool="random_forest(n_trees=5, max_features=1.0)"): False,
    }
    work, weights, pools = SharedWork(), np.arange(150) % 3, []
    for model, is_spared in models.items():
        pool = work.fit_ensemble(model, Inputs(*IRIS, weights)).candidates.whole
        assert any(pool is earlier for earlier in pools) == is_spared
        pools.append(pool)
        alone = clone(model).fit(*IRIS, weights)
        np.testing.assert_array_equal(model.selected_, alone.selected_)
        np.testing.assert_array_equal(model.predict_proba(IRIS[0]), alone.predict_proba(IRIS[0]))


def test_shared_pools_do_not_mistake_a_new_object_for_one_that_has_gone():
    class Repeats:
        def __init__(self, times):
            self.times = times

        def generate(self, table, grower, seed):
            return Pool([grower.grow(table.weights)] * self.times)

    work = SharedWork()
    for times in range(1, 6):
        model = ensemble(pool=Repeats(times))
        work.fit_ensemble(model, Inputs(*IRIS))
        assert len(model.trees_) == times
        del model


def test_a_fold_is_encoded_once_however_many_models_there_are(monkeypatch):
    frame, calls = pd.DataFrame({"word": list("abc") * 20}), []

    def encode_column(*arguments, real=encoding.encode_column):
        calls.append(arguments)
        return real(*arguments)

    def count(models):
        calls.clear()
        silvics.compare((frame, frame["word"] == "b"), models, folds=2)
        return len(calls)

    monkeypatch.setattr(encoding, "encode_column", encode_column)
    models = ["gini", "tree(max_depth=1)", "ensemble(pool=bagging(n_trees=2))"]
    models.append(silvics.RandomForestClassifier(2))
    count(models)  # a first run that loads code is timed again
    assert count(models) == count(models[2:3]) > count(models[:1]) == 2 * 2  # one pool is drawn
