import sys

import attrs
import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as peer
from sklearn.datasets import make_classification
from sklearn.ensemble import BaggingClassifier
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import silvics

X, y = make_classification(150, 4, weights=[0.75], flip_y=0.2, random_state=0)
WORDS = np.array(["well", "ill"])[y]  # the rare class sorts first
PROBA = "predict_proba"
HINGE = peer.make_scorer(peer.hinge_loss, response_method="decision_function")


def scores(metrics, labels=y, model=None, **settings):
    return silvics.compare((X, labels), model or GaussianNB(), folds=3, metrics=metrics, **settings)


def by_scikit_learn(scoring, labels=y, model=None):
    folds = StratifiedKFold(3, shuffle=True, random_state=0)
    return pytest.approx(
        cross_val_score(model or GaussianNB(), X, labels, cv=folds, scoring=scoring)
    )


def test_a_metric_is_a_name_a_scorer_or_a_function_of_any_of_three_forms():
    f2 = peer.make_scorer(peer.fbeta_score, beta=2)
    metrics = {
        "mcc": "mcc",
        "brier": "neg_brier_score",
        "f2": f2,
        "of labels": peer.recall_score,
        "of probabilities": peer.roc_auc_score,
        "of the model": lambda model, X, y: model.score(X, y),
        "of predictions": lambda said: np.mean(said.y == said.predicted),
    }
    same = ["matthews_corrcoef", "neg_brier_score", f2, "recall", "roc_auc", "accuracy", "accuracy"]
    found = scores(metrics).scores
    for name, scoring in zip(metrics, same):
        assert found[name].to_numpy() == by_scikit_learn(scoring), name


def test_of_two_words_the_rarer_is_the_positive_class_and_functions_see_the_words():
    def ill_found(y_true, y_pred):
        return np.mean(y_pred[y_true == "ill"] == "ill")

    found = scores(["average_precision", "f1", ill_found, peer.roc_auc_score], WORDS).scores
    assert found["average_precision"].to_numpy() == by_scikit_learn("average_precision")
    assert found["f1"].to_numpy() == by_scikit_learn("f1")
    assert found["ill_found"].to_numpy() == by_scikit_learn("recall")
    assert found["roc_auc_score"].to_numpy() == by_scikit_learn("roc_auc")


def test_row_weights_reach_every_form_of_metric():
    weights = pd.Series(np.arange(150) % 4 + 1.0)
    data = silvics.Dataset("toy", pd.DataFrame(X), pd.Series(y), weights)
    forms = {"a": "accuracy", "b": peer.accuracy_score, "c": peer.get_scorer("accuracy")}
    found = silvics.compare(data, GaussianNB(), folds=3, metrics=forms | {"d": "f1_micro"}).scores
    for name in "abcd":
        assert found[name].to_numpy() == pytest.approx(found["accuracy"])


def test_the_first_metric_leads_the_tables_and_a_loss_ranks_the_lowest_first():
    @attrs.frozen
    class Misses:
        higher_is_better, percent, title = False, True, "Missed"

        def score(self, said):
            return np.mean(said.y != said.predicted)

    models = ["tree(min_samples_split=1000)", GaussianNB()]
    data = {"a": (X, y), "b": (X[:90], y[:90])}
    results = silvics.compare(data, models, folds=3, metrics=[Misses(), peer.zero_one_loss, "mcc"])
    assert repr(results).startswith("Missed (%), 3-fold")
    assert "MCC" in repr(results)
    for loss in ("Misses", "zero_one_loss"):
        assert results.ranking(loss).ranks.equals(results.ranking("accuracy").ranks)


def test_a_model_without_probabilities_gets_an_empty_cell_where_they_are_needed():
    found = scores(["neg_brier_score", "average_precision"], model=RidgeClassifier()).scores
    assert found["neg_brier_score"].isna().all()
    assert found["average_precision"].notna().all()


def test_a_metric_that_fails_on_one_fold_is_named_and_gets_no_mean():
    calls = iter([1, 0, 1])
    with pytest.warns(UserWarning, match="'shaky' failed on data: ZeroDivisionError"):
        results = scores({"shaky": lambda said: 1 / next(calls)})
    assert np.isnan(results.means("shaky").iloc[0, 0])
    assert results.means("accuracy").iloc[0, 0] > 0.5


@pytest.mark.parametrize("model", [GaussianNB(), silvics.tune(GaussianNB(), var_smoothing=[0, 1])])
def test_a_metric_that_exits_fails_the_model_by_name(model):
    def leaver(predictions):
        sys.exit(0)

    with pytest.warns(FitFailedWarning):
        results = scores(leaver, model=model)
    assert list(results.failures.values()) == ["The metric 'leaver' raised SystemExit: 0"]


def test_a_folder_gains_a_metric_keeps_the_others_and_notices_a_changed_one(tmp_path):
    def run(metrics):
        return silvics.Experiment((X, y), GaussianNB(), folds=3, metrics=metrics).run(tmp_path)

    run("mcc")
    run({"mine": peer.make_scorer(lambda a, b: np.mean(a == b))})
    stored = pd.read_csv(tmp_path / "results.csv")
    assert stored["mcc"].to_numpy() == by_scikit_learn("matthews_corrcoef")
    assert stored["mine"].to_numpy() == by_scikit_learn("accuracy")
    assert repr(silvics.Results.load(tmp_path)).startswith("mine, 3-fold")
    with pytest.raises(FileExistsError, match="the metric 'mine' has changed"):
        run({"mine": peer.make_scorer(lambda a, b: np.mean(a != b))})


def for_numbers(said):
    return 0


for_numbers.task = "regression"


@pytest.mark.parametrize(
    ("metrics", "message"),
    [
        ("mmc", "Did you mean mcc"),
        ("f1_marco", "f1_macro"),
        ("f1(positive=yes)", r"the classes are \[0, 1\]"),
        ([peer.log_loss], "Two columns would be called 'log_loss'"),
        ({"seed": "mcc"}, "Two columns would be called 'seed'"),
        (lambda: 0, r"must take \(predictions\)"),
        (for_numbers, "'for_numbers' is for regression"),
    ],
)
def test_a_wrong_metric_is_refused_before_any_fit(metrics, message):
    with pytest.raises((ValueError, TypeError), match=message):
        silvics.Experiment((X, y), "gini", metrics=metrics)


@pytest.mark.parametrize(
    ("model", "metric", "scoring"),
    [
        (GaussianNB(), peer.log_loss, peer.make_scorer(peer.log_loss, response_method=PROBA)),
        (LinearSVC(), peer.hinge_loss, HINGE),
        (LogisticRegression(), peer.hinge_loss, HINGE),
        (LinearSVC(), peer.roc_auc_score, "roc_auc"),
        (LinearSVC(), "roc_auc(positive=0)", "roc_auc"),
    ],
)
def test_a_metric_gets_the_probabilities_or_margins_that_it_is_of(model, metric, scoring):
    found = scores({"a": metric}, model=model).scores["a"].to_numpy()
    assert found == by_scikit_learn(scoring, model=model)


def test_a_scorer_of_many_classes_ranks_by_margins_where_there_are_no_probabilities():
    labels = y + 2 * (X[:, 0] > 0)
    found = scores("top_k_accuracy", labels, LinearSVC()).scores["top_k_accuracy"].to_numpy()
    assert found == by_scikit_learn("top_k_accuracy", labels, LinearSVC())


def test_probabilities_are_scored_on_test_rows_that_lack_a_class():
    labels = y + 2 * (np.arange(150) < 5)
    test = (X[50:], labels[50:])
    found = silvics.compare((X, labels), GaussianNB(), test=test, metrics="neg_log_loss").scores
    assert found["neg_log_loss"].item() == pytest.approx(-found["log_loss"].item())


def test_the_table_names_the_positive_class_and_a_spec_can_choose_another():
    results = scores(["f1", "f1(positive=well)"], WORDS)
    assert "Positive class (f1): ill in data." in results.to_markdown()
    well = peer.make_scorer(peer.f1_score, pos_label=0)
    assert results.scores["f1(positive=well)"].to_numpy() == by_scikit_learn(well)


def test_a_scorer_sees_what_the_forests_own_fit_sets():
    forest = silvics.RandomForestClassifier(30, oob_score=True, random_state=0)
    metrics = {"oob": lambda model, X, y: model.oob_score_}
    results = silvics.compare((X, y), forest, test=(X, y), metrics=metrics, sizes=[2])
    assert results.scores["oob"].item() == forest.fit(X, y).oob_score_
    assert results.accuracy_by_size()["size"].tolist() == [2, 30]


def test_a_rival_whose_margins_fail_keeps_its_other_scores():
    labels = y + 2 * (np.arange(150) < 2)
    bagging = BaggingClassifier(make_pipeline(LogisticRegression()), 8, max_samples=0.3)
    assert scores((), labels, [bagging]).scores["log_loss"].notna().sum() == 3


def test_lazy_annotations_of_a_metric_are_not_evaluated():
    hint = "Unknown" if sys.version_info >= (3, 14) else "'Unknown'"
    names = {"__name__": "__main__"}
    exec(f"def hits(said: {hint}, times: int = 1): return (said.y == said.predicted).mean()", names)
    assert scores(names["hits"]).scores["hits"].to_numpy() == by_scikit_learn("accuracy")
    assert silvics.registry.options_of(names["hits"]) == {"times": 1}
