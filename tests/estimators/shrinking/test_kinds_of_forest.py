"""Subclasses, warm starts, searches, scorers of the user's own, and regression."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import make_classification, make_friedman1
from sklearn.ensemble import (
    BaggingClassifier,
    BaggingRegressor,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

import silvics
from silvics import EnsembleClassifier, EnsembleRegressor, shrink

X, y = make_classification(300, 6, random_state=0)


class Compiled(RandomForestClassifier):
    """As scikit-learn-intelex's, it keeps its trees behind a property."""

    estimators_ = property(lambda self: self._trees, lambda self, new: setattr(self, "_trees", new))


class Resampling(RandomForestClassifier):
    """As imbalanced-learn's, it has a sampler and a pipeline for each tree."""

    def fit(self, X, y):
        super().fit(X, y)
        self.samplers_ = [StandardScaler() for _ in self.estimators_]
        self.pipelines_ = [Pipeline([("tree", member)]) for member in self.estimators_]
        return self


def test_a_subclass_that_keeps_its_trees_elsewhere_is_refused_by_name_with_a_way_out():
    other = RandomForestClassifier(6).fit(X, y)
    other.backup_ = list(other.estimators_)
    for whole in (other, Compiled(6).fit(X, y)):
        with pytest.raises(TypeError, match=f"{type(whole).__name__} of .*Classifier.pool=forest"):
            shrink(whole, X, keep=2)
    assert len(shrink(EnsembleClassifier(pool=whole).fit(X, y), X, keep=2).trees_) == 2


def test_what_a_resampling_forest_has_for_each_tree_is_cut_too():
    whole = Resampling(40, random_state=0).fit(X, y)
    small = shrink(whole, X, random_state=0)
    assert len(small.samplers_) == 4
    assert [pipeline[-1] for pipeline in small.pipelines_] == small.estimators_
    assert len(pickle.dumps(small)) < 0.15 * len(pickle.dumps(whole))


@pytest.mark.parametrize("kind", [RandomForestClassifier, BaggingClassifier])
@pytest.mark.parametrize("weights", [None, 1 + y])
def test_kept_trees_still_tell_their_rows_after_a_warm_start(kind, weights):
    at_once = kind(n_estimators=12, random_state=0).fit(X, y, sample_weight=weights)
    whole = kind(n_estimators=9, warm_start=True, random_state=0).fit(X, y, sample_weight=weights)
    whole.set_params(n_estimators=12).fit(X, y, sample_weight=weights)
    small = shrink(whole, X, selector=lambda _, size: [1, 10], keep=2, combiner=None)
    np.testing.assert_array_equal(small.estimators_samples_, at_once.estimators_samples_[1::9])
    assert len(shrink(whole, X, keep=3).estimators_samples_) == 3


def test_an_unseeded_warm_start_tells_the_rows_of_its_last_batch_as_scikit_learn_does():
    whole = BaggingClassifier(n_estimators=9, warm_start=True).fit(X, y)
    whole.set_params(n_estimators=12).fit(X, y)
    small = shrink(whole, X, selector=lambda _, size: [1, 10], keep=2, combiner=None)
    np.testing.assert_array_equal(small.estimators_samples_, whole.estimators_samples_[1:2])


def test_of_a_search_the_winner_is_shrunk():
    pipeline = make_pipeline(StandardScaler(), RandomForestClassifier(10, random_state=0))
    search = GridSearchCV(pipeline, {"randomforestclassifier__max_depth": [1, 5]}, cv=2).fit(X, y)
    small, alone = (shrink(m, X, keep=2, random_state=0) for m in (search, search.best_estimator_))
    assert type(small) is Pipeline
    np.testing.assert_array_equal(small.predict_proba(X), alone.predict_proba(X))
    with pytest.raises(ValueError, match="refit=True"):
        shrink(clone(search).set_params(refit=False).fit(X, y), X)


FRAME = pd.DataFrame(X).add_prefix("x")
LABELS = pd.Series(np.array(["no", "yes"])[y])


def accuracy_where_x0_is_positive(estimator, rows, labels):
    some = rows["x0"] > 0
    return estimator.score(rows[some], labels[some])


def test_a_scorer_of_the_users_own_gets_a_real_forest_and_the_rows_as_given():
    whole = make_pipeline(StandardScaler(), RandomForestClassifier(12, random_state=0))
    whole.fit(FRAME[:150], LABELS[:150])
    new = {"X_val": FRAME[150:], "y_val": LABELS[150:], "combiner": None, "random_state": 0}
    small = shrink(whole, FRAME[:150], keep=(1, 5), scoring=accuracy_where_x0_is_positive, **new)
    sized = (shrink(whole, FRAME[:150], keep=size, **new) for size in range(1, 6))
    scores = [accuracy_where_x0_is_positive(each, FRAME[150:], LABELS[150:]) for each in sized]
    assert len(small[-1].estimators_) == 1 + np.argmax(scores)


def test_in_an_ensembles_own_search_it_gets_the_held_out_rows():
    def scoring(estimator, rows, labels):
        assert list(rows.columns) == list(FRAME.columns)
        assert (rows.index % 10 > 0).all()
        return estimator.score(rows, labels)

    model = EnsembleClassifier(
        pool="bagging(n_trees=8)", selector="top", keep=(1, 5), random_state=0
    )
    by_name, by_function = (
        clone(model).set_params(scoring=each).fit(FRAME, LABELS, 1.0 * (FRAME.index % 10 > 0))
        for each in ("accuracy", scoring)
    )
    assert by_function.keep_scores_ == pytest.approx(by_name.keep_scores_)


ROWS, TARGET = make_friedman1(1400, 6, noise=0.5, random_state=0)
REGRESSORS = [
    RandomForestRegressor(30, max_features=2, oob_score=True, random_state=0),
    ExtraTreesRegressor(30, random_state=0),
    BaggingRegressor(n_estimators=30, max_features=5, random_state=0),
    EnsembleRegressor(pool="random_forest(n_trees=30)", random_state=0),
]


@pytest.mark.parametrize("whole", REGRESSORS[:3], ids=lambda each: type(each).__name__)
def test_a_regression_forest_is_read_as_it_predicts_and_grown_if_unfitted(whole):
    fitted = clone(whole).fit(ROWS[:400], TARGET[:400])
    for pool in (fitted, whole):
        ours = EnsembleRegressor(pool=pool).fit(ROWS[:400], TARGET[:400])
        np.testing.assert_allclose(ours.predict(ROWS), fitted.predict(ROWS))


@pytest.mark.parametrize("whole", REGRESSORS, ids=lambda each: type(each).__name__)
def test_a_regression_forest_is_distilled_whatever_the_targets_offset(whole):
    target = 1e6 + TARGET
    whole = clone(whole).fit(ROWS[:400], target[:400])
    small, plain = (
        shrink(whole, ROWS[:400], combiner=each, random_state=0) for each in ("auto", None)
    )
    assert type(small) is type(whole)
    assert not hasattr(small, "oob_prediction_")
    errors = [np.square(m.predict(ROWS[400:]) - whole.predict(ROWS[400:])) for m in (small, plain)]
    assert errors[0].mean() < 0.7 * errors[1].mean()
    assert target.min() <= small.predict(ROWS).min() < small.predict(ROWS).max() <= target.max()


def test_in_regression_max_loss_is_of_r2_and_a_selector_of_classes_is_refused():
    whole = RandomForestRegressor(30, random_state=0).fit(ROWS[:400], TARGET[:400])
    new = {"X_val": ROWS[400:], "y_val": TARGET[400:]}
    small = shrink(whole, ROWS[:400], max_loss=0.02, random_state=0, **new)
    assert len(small.estimators_) < 10
    assert small.score(*new.values()) >= whole.score(*new.values()) - 0.02
    with pytest.raises(ValueError, match="'mdm' is for classification"):
        shrink(whole, ROWS[:400], TARGET[:400], selector="mdm")


@pytest.mark.parametrize("size", [{"keep": 2}, {"max_nodes": 30}], ids=str)
def test_a_forest_that_scikit_learns_trees_cannot_hold_is_shrunk_too(size):
    kinds = pd.DataFrame({"kind": pd.Categorical(list("abcd") * 50), "order": range(200)})
    labels = kinds["kind"].isin(["a", "d"])
    whole = silvics.RandomForestClassifier(10, random_state=0).fit(kinds, labels)
    small = shrink(whole, kinds, random_state=0, **size)
    assert (type(small), small.score(kinds, labels)) == (type(whole), 1)
