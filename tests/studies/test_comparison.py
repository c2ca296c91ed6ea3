import re
import sys
import time

import attrs
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.datasets import load_iris, load_wine
from sklearn.dummy import DummyClassifier
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import (
    LinearRegression,
    RidgeClassifier,
    SGDClassifier,
)
from sklearn.model_selection import StratifiedKFold, cross_validate
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import silvics
from silvics.registry import resolve
from tests.experiment.rivals import Broken, Compiling

IRIS, WINE = load_iris(return_X_y=True), load_wine(return_X_y=True)
TIMES = ["fit_seconds", "predict_seconds"]


def test_scores_are_those_of_scikit_learns_cross_validation():
    scores = silvics.compare(WINE, GaussianNB(), folds=5, seed=3).scores
    scoring = {
        "accuracy": "accuracy",
        "balanced_accuracy": "balanced_accuracy",
        "macro_f1": "f1_macro",
        "roc_auc": "roc_auc_ovr",
        "log_loss": "neg_log_loss",
    }
    folds = StratifiedKFold(5, shuffle=True, random_state=3)
    peer = cross_validate(GaussianNB(), *WINE, cv=folds, scoring=scoring, return_train_score=True)
    for name in scoring:
        assert scores[name].to_numpy() == pytest.approx(abs(peer[f"test_{name}"]))
    assert scores["train_accuracy"].to_numpy() == pytest.approx(peer["train_accuracy"])


def test_models_are_specs_functions_or_classifiers_and_are_named_as_given():
    def purity(counts):
        return sum([row.max() for row in counts]) / counts.sum()

    models = ["gini", "stump=tree(max_depth=1)", purity, RidgeClassifier()]
    results = silvics.compare({"iris": IRIS}, models, folds=2)
    assert results.models == ["gini", "stump", "purity", "RidgeClassifier"]
    assert results.means("leaves").loc["iris", "stump"] == 2
    assert results.means("roc_auc").notna().to_numpy().all()
    assert np.isnan(results.means("log_loss").loc["iris", "RidgeClassifier"])


def test_models_with_one_pool_grow_it_once_a_fold_and_score_as_they_would_alone():
    grown = []

    @attrs.frozen
    class Counted:
        def generate(self, table, grower, seed):
            grown.append(len(table))
            return resolve("pool", "bagging(n_trees=12)").generate(table, grower, seed)

    models = {
        name: silvics.EnsembleClassifier(pool=Counted(), selector=name, keep=3)
        for name in ("cluster", "top")
    }
    silvics.compare(WINE, models, folds=2)  # a first run that loads code is timed again
    grown.clear()
    together = silvics.compare(WINE, models, folds=3).means("log_loss")
    assert len(grown) == 3
    assert together["top"].equals(
        silvics.compare(WINE, {"top": models["top"]}, folds=3).means("log_loss")["top"]
    )


def test_only_a_tiny_experiment_is_thought_not_worth_other_processes():
    assert silvics.Experiment(WINE, "gini").suitable_jobs == 1
    large = (np.tile(WINE[0], (200, 1)), np.tile(WINE[1], 200))
    assert silvics.Experiment(large, "gini").suitable_jobs == -1


def test_compilation_is_not_counted_as_fitting():
    assert silvics.compare(IRIS, Compiling(), test=IRIS).scores["fit_seconds"].item() < 0.5


def test_what_an_ensemble_imports_on_first_use_is_not_counted_as_fitting(monkeypatch):
    def slow_to_load(evidence, size):
        if "slow_to_load" not in sys.modules:
            monkeypatch.setitem(sys.modules, "slow_to_load", time)
            time.sleep(0.3)
        return np.arange(size)

    model = silvics.EnsembleClassifier(pool="bagging(n_trees=3)", selector=slow_to_load, keep=1)
    assert silvics.compare(IRIS, model, test=IRIS).scores["fit_seconds"].item() < 0.3


def test_a_comparison_draws_nothing_from_a_models_own_generator():
    generator = np.random.RandomState(7)
    model = silvics.EnsembleClassifier(pool="bagging(n_trees=4)", random_state=generator)
    leaves = silvics.compare(WINE, model, test=WINE).scores["leaves"].item()
    assert leaves == sum(tree.n_leaves for tree in model.fit(*WINE).trees_)


def test_a_failing_model_is_reported_and_the_others_finish():
    with pytest.warns(FitFailedWarning, match="Broken failed on iris: ZeroDivisionError: no luck"):
        results = silvics.compare({"iris": IRIS}, [Broken(), GaussianNB()], folds=3)
    assert results.scores["model"].tolist() == ["GaussianNB"] * 3
    assert "no luck" in repr(results)
    assert "no luck" in results.to_html()


def test_a_class_that_training_lacks_counts_as_missed():
    X, y = np.arange(21.0)[:, None], ["a"] * 10 + ["c"] * 10 + ["b"]
    scores = silvics.compare((X, y), ["gini", GaussianNB()], folds=21).scores
    worst = scores.groupby("model")["log_loss"].max()
    assert worst.tolist() == pytest.approx([-np.log(np.finfo(float).eps)] * 2)


def test_a_column_of_a_frame_can_be_the_group_and_few_groups_mean_few_folds():
    X = pd.DataFrame(IRIS[0]).assign(site=np.arange(150) % 3)
    with pytest.warns(UserWarning, match="too few rows or groups for 10 folds, so it gets 3"):
        results = silvics.compare((X, IRIS[1]), "gini", group="site")
    assert results.scores["n_test"].tolist() == [50] * 3


def test_row_weights_reach_the_fit_and_the_score():
    X, y = pd.DataFrame({"x": [0.0] * 12}), pd.Series(list("aab" * 4))
    weighted = silvics.Dataset("toy", X, y, weights=pd.Series([1, 1, 8] * 4))
    results = silvics.compare(weighted, ["gini", DummyClassifier()], folds=2)
    assert results.scores["accuracy"].tolist() == [0.8] * 4


def test_a_given_test_set_is_scored_by_a_model_of_all_the_training_rows():
    (X, y), even, odd = WINE, slice(0, None, 2), slice(1, None, 2)
    results = silvics.compare((X[even], y[even]), GaussianNB(), test=(X[odd], y[odd]))
    expected = GaussianNB().fit(X[even], y[even]).score(X[odd], y[odd])
    assert results.scores["accuracy"].tolist() == [expected]


@pytest.mark.parametrize("form", [pl.DataFrame, sparse.csr_array, np.ndarray.tolist])
def test_other_forms_of_table_give_the_same_scores(form):
    X, y = IRIS
    expected = silvics.compare(IRIS, "gini", folds=3).means()
    assert silvics.compare((form(X), list(y)), "gini", folds=3).means().equals(expected)


def test_files_of_one_name_are_told_apart_by_their_paths(tmp_path):
    for folder in "ab":
        (tmp_path / folder).mkdir()
        load_iris(as_frame=True).frame.to_csv(tmp_path / folder / "data.csv", index=False)
    results = silvics.compare([tmp_path / "a", tmp_path / "b"], "gini", folds=2)
    assert results.datasets == [str(tmp_path / folder / "data.csv") for folder in "ab"]


@pytest.mark.parametrize(
    ("datasets", "models", "message"),
    [
        (IRIS, "ginni", "Did you mean gini"),
        (IRIS, "ensemble(selector=clutser)", "Did you mean cluster"),
        (IRIS, ["gini", "gini"], "2 models are called 'gini'"),
        (IRIS, LinearRegression(), "not an instance of a scikit-learn classifier"),
        (IRIS, [], "no model"),
        ([], "gini", "no data set"),
        (IRIS[0], "gini", r"the pair \(X, y\)"),
        ((IRIS[0], IRIS[1][:9]), "gini", "150 rows but 9 labels"),
        ((IRIS[0], [0] * 150), "gini", "only one class"),
        ((IRIS[0], IRIS[0][:, 0]), "gini", "continuous"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(tmp_path, datasets, models, message):
    with pytest.raises((ValueError, TypeError), match=message):
        silvics.compare(datasets, models, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_noise_changes_that_share_of_the_training_labels_alike_for_all_models():
    X, y = np.arange(200.0)[:, None], np.array(list("abcd")).repeat(50)
    seen = []

    class Watching(DummyClassifier):
        def fit(self, X, y):
            seen.append(dict(zip(np.ravel(X).astype(int), y)))
            return super().fit(X, y)

        def predict(self, X):
            return y[np.ravel(X).astype(int)]

    results = silvics.compare((X, y), {"a": Watching(), "b": Watching()}, folds=2, noise=0.2)
    assert seen[0] == seen[1]
    assert [sum(y[row] != label for row, label in fold.items()) for fold in seen] == [20] * 4
    assert results.scores["accuracy"].tolist() == [1] * 4  # the test rows keep their labels
    assert "20% label noise" in repr(results)


def test_the_report_says_which_models_learn_from_only_a_part_of_each_fold():
    searching = silvics.EnsembleClassifier(pool="bagging(n_trees=10)", selector="top")
    models = {
        "whole": "ensemble(pool=bagging(n_trees=10), selector=top, keep=3)",
        "searching": searching,
        "piped": make_pipeline(StandardScaler(), searching),
        "pruned": "tree(pruning=reduced_error)",
        "stopping": SGDClassifier(early_stopping=True),
    }
    text = silvics.compare(WINE, models, folds=2).to_markdown()
    assert "| searching, piped | data | Learns from 80% of each fold's training rows" in text
    assert "| stopping | data | Learns from 90%" in text
    assert "| pruned | data | Grows each tree on 67%" in text


@pytest.mark.parametrize("listed", [lambda folder: folder, lambda folder: [*folder.glob("*.csv")]])
def test_results_that_were_written_beside_the_data_are_no_data_set(tmp_path, listed):
    load_iris(as_frame=True).frame.to_csv(tmp_path / "iris.csv", index=False)
    for _ in range(2):
        experiment = silvics.Experiment(listed(tmp_path), GaussianNB(), folds=2)
        assert experiment.run(tmp_path).datasets == ["iris"]


def test_the_report_names_the_features_of_many_values_that_were_ranked():
    X = pd.DataFrame({"postcode": [f"AB{n % 30}" for n in range(120)], "sex": list("fm") * 60})
    models = {"usual": "gini", "textbook": "tree(nominal_split=multiway)"}
    text = silvics.compare((X, np.arange(120) % 30 < 9), models, folds=2).to_markdown()
    assert re.search(r"\| usual \| data \| Features of over 16 values .*: postcode\.", text)


@pytest.mark.parametrize("form", [pd.DataFrame, sparse.csr_array])
def test_copies_of_test_rows_get_a_note_and_can_be_kept_in_one_fold(form):
    random = np.random.default_rng(0)
    rows = random.integers(60, size=240)
    data = (form(random.normal(size=(60, 3))[rows]), random.integers(2, size=60)[rows])
    model = "sklearn(KNeighborsClassifier, n_neighbors=1)"
    leaky, sound = (silvics.compare(data, model, folds=4, group_duplicates=on) for on in (0, 1))
    assert "--group-duplicates" in leaky.to_markdown()
    assert "copy" not in sound.to_markdown()
    assert leaky.averages().item() > 0.9 > 0.7 > sound.averages().item()


def test_duplicates_join_the_groups_that_they_are_in():
    X = pd.DataFrame({"x": [0, 1, 1, 2, 3, 4], "site": list("aabbcc")})
    experiment = silvics.Experiment((X, [0, 1] * 3), "gini", group="site", group_duplicates=True)
    assert experiment.datasets[0].groups.tolist() == [0, 0, 0, 0, 1, 1]


def test_several_levels_of_noise_score_as_each_alone_and_count_as_one_data_set():
    models = [GaussianNB(), DummyClassifier()]
    both = silvics.compare({"iris": IRIS, "wine": WINE}, models, folds=2, noise=[0.1, 0.3])
    alone = silvics.compare({"iris": IRIS, "wine": WINE}, models, folds=2, noise=0.3)
    assert both.at_noise(0.3).means().equals(alone.means())
    assert both.ranking().n_datasets == 2
    assert all(f"Means over 2 data sets, {share}% label noise" in repr(both) for share in (10, 30))
