"""Under a budget, models that are no forests."""

import time

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_classification, make_friedman1
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import (
    BaggingClassifier,
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
)
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, PowerTransformer, StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import silvics
from silvics import EnsembleClassifier, shrink
from silvics.formats.c_tables import table_bytes
from silvics_plugins.distil import transfer

ALL_X, ALL_Y = make_classification(2000, 4, n_informative=3, n_redundant=0, random_state=0)
X, y, X_new = ALL_X[:600], np.array(["yes", "no"])[ALL_Y[:600]], ALL_X[600:]


def agreement(small, whole, rows=X_new):
    return np.mean(small.predict(rows) == np.ravel(whole.predict(rows)))


def is_plain(small):
    return small.model_.pool.all_trees and not small.model_.pool.has_projections


class Projecting:
    def generate(self, table, grower, seed):
        def draw(random, weights):
            return random.normal(size=(3, table.n_features))

        return silvics.Pool(grower.grow_many(6, lambda _: table.weights, seed, projections=draw))


class Linked:
    def generate(self, table, grower, seed):
        trees = grower.grow_many(6, lambda _: table.weights, seed, max_depth=4, max_features=2)
        return silvics.Pool([tree.with_values(tree.shares - 0.5) for tree in trees], link="softmax")


@pytest.mark.parametrize(
    "whole",
    [
        HistGradientBoostingClassifier(max_iter=10),
        make_pipeline(StandardScaler(), LogisticRegression()),
        RidgeClassifier(),
        FixedThresholdClassifier(LogisticRegression(), threshold=0.9),
        DecisionTreeClassifier(max_depth=4, random_state=0),
        BaggingClassifier(GaussianNB(), 3, random_state=0),
        EnsembleClassifier(pool=[GaussianNB(), LogisticRegression()]),
        EnsembleClassifier(pool=Projecting(), random_state=0),
        EnsembleClassifier(pool=Linked(), random_state=0),
    ],
    ids=lambda each: type(each).__name__,
)
def test_any_classifier_becomes_plain_trees_that_go_to_c(whole):
    small = shrink(whole.fit(X, y), X, max_nodes=150, random_state=0)
    assert (type(small), is_plain(small)) == (EnsembleClassifier, True)
    assert sum(tree.n_nodes for tree in small.trees_) <= 150
    assert agreement(small, whole) > 0.92
    assert "_predict" in silvics.to_c(small)


def test_a_regressor_is_followed_within_a_budget_of_bytes_and_saved(tmp_path):
    rows, target = make_friedman1(1500, 5, random_state=0)
    whole = HistGradientBoostingRegressor(max_iter=20).fit(rows[:600], 1e6 + target[:600])
    small = shrink(whole, rows[:600], max_bytes=600, random_state=0)
    assert table_bytes(small.model_) <= 600
    assert small.score(rows[600:], whole.predict(rows[600:])) > 0.9
    silvics.save(small, tmp_path / "small")
    np.testing.assert_array_equal(
        silvics.load(tmp_path / "small").predict(rows), small.predict(rows)
    )


def customers(n_rows):
    random = np.random.default_rng(n_rows)
    frame = pd.DataFrame(
        {
            "id": [f"c{n_rows}-{row}" for row in range(n_rows)],
            "town": pd.Categorical(random.choice(["a", "b", "c"], n_rows)),
            "plan": random.choice(["10", "20"], n_rows),
            "branch": random.choice([3, 70, 500], n_rows),
            "age": np.where(random.random(n_rows) < 0.1, np.nan, random.normal(size=n_rows)),
        }
    )
    score = (frame.town == "b") + 1.0 * (frame.plan == "10") - (frame.branch == 70)
    return frame, score + frame.age.fillna(2) > 0.7


def test_a_pipeline_is_asked_only_about_known_categories_and_an_identifier_is_not_used():
    (frame, labels), (new, _) = customers(600), customers(500)
    coded = (OneHotEncoder(sparse_output=False), ["town", "plan", "branch"])
    columns = make_column_transformer(coded, ("passthrough", ["age"]))
    whole = make_pipeline(columns, HistGradientBoostingClassifier(max_iter=15)).fit(frame, labels)
    small = shrink(whole, frame, labels, max_nodes=150, random_state=0)
    assert agreement(small, whole, new) > 0.95
    assert small.feature_importances_[0] == 0


def test_lightgbm_gets_the_categories_that_it_was_fitted_on():
    lightgbm = pytest.importorskip("lightgbm")
    (frame, labels), (new, _) = customers(600), customers(500)
    frame, new = (each[["town", "branch", "age"]] for each in (frame, new))
    whole = lightgbm.LGBMClassifier(n_estimators=15, n_jobs=1, verbose=-1).fit(frame, labels)
    assert agreement(shrink(whole, frame, max_nodes=150, random_state=0), whole, new) > 0.93


@pytest.mark.parametrize("in_frame", [False, True])
def test_a_pipeline_of_documents_keeps_the_step_that_makes_columns(in_frame):
    random = np.random.default_rng(0)
    texts = [" ".join(f"w{word}" for word in random.integers(30, size=6)) for _ in range(400)]
    labels = ["w7" in text.split() for text in texts]
    words = CountVectorizer()
    if in_frame:
        texts = pd.DataFrame({"text": texts, "size": random.random(400)})
        words = make_column_transformer((words, "text"), remainder="passthrough")
    whole = make_pipeline(words, LogisticRegression()).fit(texts, labels)
    small = shrink(whole, texts, max_nodes=20, random_state=0)
    assert (type(small), type(small[-1])) == (Pipeline, EnsembleClassifier)
    assert agreement(small, whole, texts) > 0.98


def test_among_very_many_features_those_that_the_teacher_follows_are_found():
    rows = scipy.sparse.random_array((600, 900), density=0.03, format="csr", random_state=0)
    whole = LinearRegression().fit(rows, rows[:, [700, 850]].sum(axis=1))
    small = shrink(whole, rows, max_nodes=20, random_state=0)
    assert set(np.argsort(small.feature_importances_)[-2:]) == {700, 850}


@pytest.mark.parametrize("rows", [X.astype("f4"), X.astype(int), scipy.sparse.csr_matrix(X)])
def test_a_teacher_is_asked_in_the_form_of_x(rows):
    class Strict(LogisticRegression):
        def predict_proba(self, X):
            assert (type(X), X.dtype) == (type(rows), rows.dtype)
            return super().predict_proba(X)

    whole = Strict().fit(rows, y)
    assert agreement(shrink(whole, rows, max_nodes=40, random_state=0), whole, rows) > 0.9


def test_a_teacher_that_takes_logarithms_is_asked_only_about_positive_numbers():
    whole = make_pipeline(PowerTransformer("box-cox"), LogisticRegression()).fit(np.exp(X), y)
    small = shrink(whole, np.exp(X), max_nodes=40, random_state=0)
    assert agreement(small, whole, np.exp(X_new)) > 0.9


@pytest.mark.parametrize("side", [-1, 1])
def test_a_rare_class_at_the_end_of_a_features_range_is_kept(side):
    rows = np.random.default_rng(0).normal(size=(5000, 3))
    is_rare = side * rows[:, 0] > 2.75  # 3 rows in 1,000
    small = shrink(DecisionTreeClassifier().fit(rows, is_rare), rows, max_nodes=15, random_state=0)
    assert np.mean(small.predict(rows) != is_rare) < is_rare.mean() / 5


def test_a_rare_large_effect_is_kept():
    rows = np.random.default_rng(0).normal(size=(5000, 3))
    target = rows[:, 1] + 100 * (rows[:, 0] > 2.75)
    whole = DecisionTreeRegressor().fit(rows, target)
    assert shrink(whole, rows, max_nodes=50, random_state=0).score(rows, target) > 0.9


def test_a_teacher_that_says_the_same_of_every_row_needs_no_split():
    small = shrink(DummyClassifier().fit(X, y), X, max_nodes=300, random_state=0)
    assert {tree.n_nodes for tree in small.trees_} == {1}


def test_a_slow_teacher_is_asked_about_fewer_rows(monkeypatch):
    class Slow(GaussianNB):
        clock, asked = 0.0, 0

        def predict_proba(self, X):
            self.clock, self.asked = self.clock + 0.01 * len(X), self.asked + len(X)
            return super().predict_proba(X)

    whole = Slow().fit(X, y)
    monkeypatch.setattr(time, "perf_counter", lambda: whole.clock)
    small = shrink(whole, X, max_nodes=40, random_state=0)
    assert whole.asked < 1.5 * transfer.MOST_SECONDS / 0.01
    assert agreement(small, whole) > 0.92


def test_the_number_of_trees_may_be_given_with_a_budget():
    assert len(shrink(GaussianNB().fit(X, y), X, keep=7, max_nodes=40).trees_) == 7


@pytest.mark.parametrize("max_nodes", [15, 31])
def test_a_single_small_tree_grows_on_though_one_more_leaf_gains_nothing(max_nodes):
    whole = LogisticRegression().fit(X, X @ [3, 1, 1, 0] > 0)
    stump, small = (shrink(whole, X, keep=1, max_nodes=n, random_state=0) for n in (3, max_nodes))
    assert small.trees_[0].n_nodes > max_nodes / 2
    assert agreement(small, whole) > agreement(stump, whole) + 0.02


def test_without_a_budget_members_are_selected_projections_kept_and_a_link_regrown():
    members = EnsembleClassifier(pool=[GaussianNB(), LogisticRegression(), RidgeClassifier()])
    assert len(shrink(members.fit(X, y), X, keep=2).trees_) == 2
    projecting, linked = (EnsembleClassifier(pool=p()).fit(X, y) for p in (Projecting, Linked))
    assert shrink(projecting, X, keep=2).model_.pool.has_projections
    small = shrink(linked, X, keep=2, random_state=0)
    assert (len(small.trees_), small.model_.pool.link) == (2, "softmax")
    assert agreement(small, linked) > 0.9
    for whole, options, name in [
        (members, {"combiner": "distil"}, "distil"),
        (linked, {"combiner": "distil"}, "distil"),
        (linked, {"selector": "mimic"}, "mimic"),
    ]:
        with pytest.raises((ValueError, silvics.ComponentError), match=name):
            shrink(whole, X, keep=2, **options)


def test_what_cannot_be_a_teacher_is_refused_and_a_lost_constraint_is_named():
    with pytest.raises(TypeError, match="StandardScaler lacks"):
        shrink(StandardScaler().fit(X), X, max_nodes=9)
    with pytest.raises(ValueError, match="not fitted"):
        shrink(GaussianNB(), X, max_nodes=9)
    with pytest.raises(ValueError, match="predicts 2 targets"):
        shrink(LinearRegression().fit(X, X[:, :2]), X, max_nodes=9)
    with pytest.raises(TypeError, match="With a budget"):
        shrink(GaussianNB().fit(X, y), X)
    monotonic = HistGradientBoostingClassifier(max_iter=2, monotonic_cst=[1, 0, 0, 0]).fit(X, y)
    with pytest.warns(UserWarning, match="monotonic_cst"):
        shrink(monotonic, X, max_nodes=9)
