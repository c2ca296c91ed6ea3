"""The small model predicts what the forest does, whatever labels and weights it is given."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs, make_classification
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.metrics import recall_score

import silvics
from silvics import shrink
from silvics_plugins.distil.labels import are_predicted

ALL_X, ALL_Y = make_classification(
    9000, 6, n_informative=4, weights=[0.9], class_sep=0.7, flip_y=0.05, random_state=4
)
X, y, X_new, y_new = ALL_X[:3000], ALL_Y[:3000], ALL_X[3000:], ALL_Y[3000:]


@pytest.mark.parametrize("link", [False, True])
def test_an_uplift_forest_stays_a_model_of_the_effect(link):
    random = np.random.default_rng(0)
    rows, treated = random.normal(size=(2000, 3)), random.integers(2, size=2000)
    effect = np.where(rows[:, 0] > 0, 2.0, -2.0)
    outcome = 14 + 0.5 * rows[:, 1] + treated * effect
    whole = silvics.EnsembleRegressor("uplift", "bagging(n_trees=20)", random_state=0)
    whole.fit(rows, outcome, extra=pd.DataFrame({"treatment": treated}))
    predicted = shrink(whole, rows, outcome, max_nodes=60, link=link, random_state=0).predict(rows)
    means = [predicted[effect == each].mean() for each in (2, -2)]
    assert means == pytest.approx([2, -2], abs=0.3)


@pytest.mark.parametrize("link", [False, True])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_a_poisson_forest_with_exposures_keeps_its_total(is_weighted, link):
    random = np.random.default_rng(0)
    rows, exposure = random.normal(size=(6000, 4)), random.uniform(0.02, 1, 6000) ** 2
    # Short policies claim at a higher rate, so the unweighted mean of the rates is far too high.
    rate = random.poisson(0.05 + 0.2 * exposure * np.exp(0.5 * rows[:, 0])) / exposure
    whole = RandomForestRegressor(20, criterion="poisson", min_samples_leaf=30, random_state=0)
    whole.fit(rows, rate, sample_weight=exposure)
    weights = exposure if is_weighted else None
    small = shrink(
        whole, rows, rate, max_nodes=80, link=link, sample_weight=weights, random_state=0
    )
    assert exposure @ small.predict(rows) == pytest.approx(exposure @ whole.predict(rows), rel=0.05)
    assert small.predict(10 * rows).min() > 0


@pytest.mark.parametrize("link", [False, True])
@pytest.mark.parametrize("kind", [RandomForestClassifier, silvics.RandomForestClassifier])
def test_labels_do_not_undo_class_weights(kind, link):
    whole = kind(20, class_weight="balanced", min_samples_leaf=10, random_state=0).fit(X, y)
    small = shrink(whole, X, y, max_nodes=1500, link=link, random_state=0)
    recalls = [recall_score(y_new, each.predict(X_new)) for each in (small, whole)]
    assert recalls[0] == pytest.approx(recalls[1], abs=0.03)


@pytest.mark.parametrize("link", [False, True])
@pytest.mark.parametrize("labels", [y, None], ids=["y", "no y"])
def test_a_rare_class_keeps_its_mean_probability(labels, link):
    whole = RandomForestClassifier(20, random_state=0).fit(X, y)
    small = shrink(whole, X, labels, max_nodes=300, link=link, random_state=0)
    means = [each.predict_proba(X_new)[:, 1].mean() for each in (small, whole)]
    assert means[0] == pytest.approx(means[1], rel=0.1)


@pytest.mark.parametrize(
    "size", [{"max_nodes": 200}, {"keep": 2}, {"max_nodes": 400, "combiner": "distil"}], ids=str
)
def test_every_class_keeps_its_mean_probability_where_none_has_a_majority(size):
    random = np.random.default_rng(0)
    rows = random.normal(size=(12_000, 4))
    grade = np.digitize(rows.sum(axis=1) + random.normal(0, 0.5, 12_000), [-4.5, -3, 0, 2.5, 4.2])
    whole = RandomForestClassifier(20, random_state=0).fit(rows[:2000], grade[:2000])
    small = shrink(whole, rows[:2000], grade[:2000], random_state=0, **size)
    means = [each.predict_proba(rows[2000:]).mean(axis=0) for each in (small, whole)]
    np.testing.assert_allclose(*means, rtol=0.2)


@pytest.mark.parametrize("labels", [np.roll(y, 1), 1 - y], ids=["other rows'", "reversed"])
def test_labels_that_the_forest_does_not_predict_change_nothing(labels):
    whole = RandomForestClassifier(10, min_samples_leaf=10, random_state=0).fit(X, y)
    told, untold = (shrink(whole, X, each, max_nodes=40, random_state=0) for each in (labels, None))
    np.testing.assert_array_equal(told.predict_proba(X_new), untold.predict_proba(X_new))


def test_labels_count_as_predicted_only_under_the_weights_of_the_model():
    random = np.random.default_rng(0)
    chance = random.beta(1, 6, 5000)
    labels, weighted = (random.random(5000) < chance).astype(int), 5 * chance / (1 + 4 * chance)
    for positive, weights, expected in [
        (chance, np.ones(5000), True),
        (weighted, np.ones(5000), False),
        (weighted, 1 + 4.0 * labels, True),
        (chance, 1 + 4.0 * labels, False),
    ]:
        assert are_predicted(labels, np.column_stack([1 - positive, positive]), weights) is expected


def test_a_budget_takes_no_more_real_rows_than_its_classes_need(monkeypatch):
    from silvics_plugins.distil import transfer

    monkeypatch.setattr(transfer, "MAX_PROBABILITIES", 1000)
    whole = RandomForestClassifier(10, random_state=0).fit(X, y)
    small = shrink(whole, X, y, max_nodes=60, random_state=0)
    assert {member.tree_.n_node_samples[0] for member in small.estimators_} == {500}
    assert (small.predict(X_new) == whole.predict(X_new)).mean() > 0.9


def test_hundreds_of_classes_take_memory_for_a_few_copies_of_the_probabilities(monkeypatch):
    from silvics_plugins.distil import synthetic

    monkeypatch.setattr(synthetic, "MAX_PROBABILITIES", 1 << 19)
    rows, labels = make_blobs(600, 4, centers=300, cluster_std=0.1, random_state=0)
    whole = RandomForestClassifier(4, random_state=0).fit(rows, labels)
    shrink(whole, rows[:20], max_nodes=5)  # so that compiling is not counted
    tracemalloc.start()
    small = shrink(whole, rows, labels, keep=2, max_nodes=1200, random_state=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert small.score(rows, labels) > 0.8
    assert peak < 100 << 20
