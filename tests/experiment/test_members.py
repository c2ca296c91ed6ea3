"""Comparisons of ensembles that are more than a mean of plain trees."""

import attrs
import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from sklearn.ensemble import BaggingClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

import silvics
from tests.experiment.rivals import Logged, count_fits

X, y = load_iris(return_X_y=True)


@attrs.frozen
class Linked:
    def generate(self, table, grower, seed):
        trees = grower.grow_many(4, lambda random: random.random(len(table)), seed, max_depth=2)
        return silvics.Pool([tree.with_values(tree.shares) for tree in trees], link="softmax")


@attrs.frozen
class Projected:
    def generate(self, table, grower, seed):
        def draw(random, weights):
            return random.normal(size=(2, table.n_features))

        return silvics.Pool(grower.grow_many(4, lambda _: table.weights, seed, projections=draw))


POOLS = {
    "list": [
        GaussianNB(),
        KNeighborsClassifier(),
        KNeighborsClassifier(1),
        silvics.TreeClassifier(),
    ],
    "bagging": BaggingClassifier(GaussianNB(), 4, random_state=0),
    "link": Linked(),
    "projections": Projected(),
}


def ensemble(pool, **settings):
    settings = {"selector": "cluster", "keep": 2, "random_state": 0} | settings
    return silvics.EnsembleClassifier(pool=pool, **settings)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", POOLS)
def test_any_pool_scores_as_its_own_fit_does_and_fills_the_ensemble_tables(kind):
    model, train, test = ensemble(POOLS[kind]), (X[::2], y[::2]), (X[1::2], y[1::2])
    results = silvics.compare(train, {"m": model}, test=test, sizes=[2], diversity="wjd")
    (record,) = results.records
    assert record.scores["accuracy"] == model.fit(*train).score(*test)
    assert record.scores["trees"] == 2
    assert record.curve["sizes"] == [2, 4]
    assert record.curve["selected"][0] == record.scores["accuracy"]
    assert record.pool["kept"] == sorted(model.selected_)
    assert list(record.correlations) == ["wjd"]


def test_ensembles_share_the_fits_of_their_members_and_a_changed_member_is_noticed(tmp_path):
    log = str(tmp_path / "log")

    def run(selectors, out=None, neighbours=3):
        pool = [Logged(log), KNeighborsClassifier(neighbours), GaussianNB()]
        models = {name: ensemble(pool, selector=name) for name in selectors}
        before = count_fits(log)
        assert not silvics.Experiment((X, y), models, folds=2).run(out).failures
        return count_fits(log) - before

    run(["top", "cluster"])  # a first run that loads code is timed again
    assert run(["top", "cluster"], tmp_path / "out") == run(["top"])
    assert run(["top", "cluster"], tmp_path / "out") == 0
    with pytest.raises(FileExistsError, match="has changed"):
        run(["top", "cluster"], tmp_path / "out", neighbours=4)


def test_members_in_a_spec_get_words_and_gaps_as_rivals_do():
    frame = pd.DataFrame({"word": ["a", "b", "c"] * 20, "gaps": [1, np.nan] * 30})
    models = {
        "list": "ensemble(pool=[sklearn(LogisticRegression), sklearn(GaussianNB), gini], keep=2)",
        "bagging": ensemble(BaggingClassifier(LogisticRegression(), 3)),
    }
    results = silvics.compare((frame, frame["word"] == "b"), models, folds=2)
    assert results.scores["accuracy"].tolist() == [1] * 4
    assert "Its members are whole models" in results.to_html()


def test_a_list_of_regressors_is_compared():
    model = silvics.EnsembleRegressor(pool=[Ridge(), Ridge()])
    results = silvics.compare((X[:, :3], X[:, 3]), [model, Ridge()], folds=2, regression=True)
    mixed, alone = results.averages()
    assert mixed == pytest.approx(alone)
