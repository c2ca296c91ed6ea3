import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_iris, load_wine
from sklearn.ensemble import (
    BaggingClassifier,
    ExtraTreesClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.exceptions import FitFailedWarning
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, ShuffleSplit
from sklearn.naive_bayes import BernoulliNB, GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OrdinalEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import silvics

IRIS, WINE = load_iris(return_X_y=True), load_wine(return_X_y=True)
STEPS = [*range(30), *range(100, 130)]
LATE = np.array(STEPS) > 50
COLUMNS = {
    "date": [datetime.date(2020, 1, 1) + datetime.timedelta(step) for step in STEPS],
    "moment": [pd.Timestamp(2020, 1, 1, tz="UTC") + pd.Timedelta(days=step) for step in STEPS],
    "decimal": [Decimal(step) / 10 for step in STEPS],
    "duration": [datetime.timedelta(minutes=step) for step in STEPS],
}


def accuracies(data, models, **settings):
    results = silvics.compare(data, models, folds=3, **settings)
    assert not results.failures
    return results.means().iloc[0].tolist()


def test_rivals_that_need_numbers_get_one_hot_columns_and_filled_gaps():
    colours = ["red", "green", "blue", None] * 15
    X = pd.DataFrame({"colour": pd.Categorical(colours), "noise": [1.0, np.nan, 2.0] * 20})
    y = [colour == "green" for colour in colours]
    own_coding = make_column_transformer((OrdinalEncoder(encoded_missing_value=9), ["colour"]))
    models = {
        "linear": LogisticRegression(),
        "scaled": make_pipeline(StandardScaler(), LogisticRegression()),
        "coded by the user": make_pipeline(own_coding, KNeighborsClassifier(1)),
    }
    assert silvics.compare((X, y), models, folds=3).scores["accuracy"].tolist() == [1] * 9


@pytest.mark.parametrize("kind", COLUMNS)
@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_dates_decimals_and_durations_reach_a_rival_as_numbers(library, kind):
    X = pytest.importorskip(library).DataFrame({"x": [*COLUMNS[kind][:-1], None]})
    boosting = HistGradientBoostingClassifier(max_iter=5, min_samples_leaf=2)
    assert min(accuracies((X, LATE), [KNeighborsClassifier(1), boosting])) > 0.9


class Newer(RandomForestClassifier):
    """As every forest is from scikit-learn 1.10."""

    categorical_features = None


def test_forests_take_a_text_column_whether_or_not_they_know_of_categories():
    X = pd.DataFrame({"word": ["a", "b", "c", None] * 30})
    boosting = HistGradientBoostingClassifier(max_iter=20, min_samples_leaf=2)
    models = [RandomForestClassifier(5), Newer(5), boosting]
    assert accuracies((X, X["word"].isin(["b"])), models) == [1, 1, 1]


class Positional(GaussianNB):
    """As XGBoost, it takes the labels 0, 1, 2, ... only."""

    def fit(self, X, y):
        if np.unique(y).tolist() != list(range(len(np.unique(y)))):
            raise ValueError("Invalid classes")
        return super().fit(X, y)


@pytest.mark.parametrize("labels", [["c", "a", "b"], [1, 5, 3]])
def test_a_rival_that_takes_only_positions_scores_as_if_it_took_labels(labels):
    own = {"own": lambda model, X, y: model.score(X, y)}
    data = (IRIS[0], np.array(labels)[IRIS[1]])
    results = silvics.compare(data, [GaussianNB(), Positional()], folds=3, metrics=own)
    for metric in ("accuracy", "log_loss", "train_accuracy", "own"):
        plain, positional = results.means(metric).iloc[0]
        assert positional == plain


def test_xgboost_takes_text_labels_and_columns():
    boosting = pytest.importorskip("xgboost").XGBClassifier
    X = pd.DataFrame({"word": ["a", "b", "c"] * 20})
    models = {str(on): boosting(n_estimators=3, enable_categorical=on) for on in (False, True)}
    assert accuracies((X, X["word"]), models) == [1, 1]


def test_the_seed_reaches_inner_splitters_and_the_candidates_of_a_search():
    grid = {"model": [ExtraTreesClassifier(2)], "model__max_depth": [1, 2, 3, 4]}
    search = GridSearchCV(Pipeline([("model", SVC())]), grid, cv=ShuffleSplit(1))

    def leaves():
        return silvics.compare(WINE, search, folds=3).scores["leaves"].tolist()

    assert leaves() == leaves()
    assert search.cv.random_state is None


def test_one_against_one_margins_give_no_roc_auc():
    by_pairs = SVC(decision_function_shape="ovo")
    models = {
        "rest": SVC(),
        "pairs": by_pairs,
        "scaled": make_pipeline(StandardScaler(), by_pairs),
        "searched": GridSearchCV(SVC(), {"decision_function_shape": ["ovo"]}, cv=2),
    }
    areas = silvics.compare(IRIS, models, folds=3).means("roc_auc").iloc[0]
    assert areas["rest"] > 0.95
    assert areas.drop("rest").isna().all()


def test_an_unfitted_forest_is_a_pool_that_never_sees_the_test_rows():
    random = np.random.default_rng(0)
    noise = (random.normal(size=(120, 4)), random.integers(2, size=120))
    spec = "ensemble(pool=sklearn(ExtraTreesClassifier, n_estimators=6), selector=top, keep=3)"
    model = silvics.EnsembleClassifier(pool=ExtraTreesClassifier(6), selector="top", keep=3)
    named, given = accuracies(noise, [spec, model])
    assert named == given < 0.7


@pytest.mark.parametrize(
    "wrap",
    [
        lambda frozen: frozen,
        lambda frozen: make_pipeline("passthrough", frozen),
        lambda frozen: silvics.EnsembleClassifier(pool=frozen, selector="top", keep=3),
    ],
)
def test_a_frozen_model_is_refused_unless_it_is_said_never_to_have_seen_the_rows(wrap):
    X, y = IRIS
    forest = ExtraTreesClassifier(5, random_state=0).fit(X[::2], y[::2])
    models = {"old": wrap(FrozenEstimator(forest))}
    with pytest.raises(ValueError, match=r"frozen.*unseen_by=\['old'\]"):
        silvics.compare(IRIS, models)
    assert accuracies((X[1::2], y[1::2]), models, unseen_by=["old"])[0] > 0.8


def test_a_spec_names_one_of_scikit_learns_classifiers():
    spec = "sklearn(BaggingClassifier, estimator=sklearn(DecisionTreeClassifier, max_depth=2))"
    named, given = accuracies(WINE, [spec, BaggingClassifier(DecisionTreeClassifier(max_depth=2))])
    assert named == given


def test_a_large_sparse_matrix_stays_sparse_and_a_rival_that_cannot_take_it_says_so():
    size = 30_000
    y = np.arange(size) % 2
    X = sparse.eye_array(size, format="csr") + sparse.csr_array(
        (y * 2.0, (np.arange(size), np.zeros(size, int))), shape=(size, size)
    )
    models = ["tree(max_depth=1)", BernoulliNB(), GaussianNB()]
    watch = {"sparse": lambda model, X, y: sparse.issparse(X)}
    with pytest.warns(FitFailedWarning, match="GaussianNB.*too many to make dense"):
        results = silvics.compare((X, y), models, holdout=0.3, repeats=1, metrics=watch)
    assert results.scores["accuracy"].min() > 0.99
    assert results.scores["sparse"].tolist() == [1, 1]


def test_a_sparse_matrix_takes_a_sparse_or_dense_test_set():
    X, y = IRIS
    expected = [GaussianNB().fit(X[::2], y[::2]).score(X[1::2], y[1::2])]
    for training, testing in ((sparse.csr_array, np.array), (np.array, sparse.csr_array)):
        test = (testing(X[1::2]), y[1::2])
        results = silvics.compare((training(X[::2]), y[::2]), GaussianNB(), test=test)
        assert results.scores["accuracy"].tolist() == expected


class Stepping(GaussianNB):
    def __init__(self, steps=3):
        super().__init__()
        self.steps = steps


def test_a_parameter_called_steps_does_not_make_a_pipeline():
    plain, stepping = accuracies(IRIS, [GaussianNB(), Stepping()])
    assert stepping == plain


class Peeking(GaussianNB):
    def fit(self, X, y, extra, sample_weight=None):
        assert extra["answer"].tolist() == list(y)
        return super().fit(X, y, sample_weight)


@pytest.mark.parametrize("weight", [None, "weight"])
def test_a_rival_gets_the_groups_and_extra_columns_that_its_fit_asks_for(weight):
    X = pd.DataFrame(IRIS[0]).rename(columns=str).assign(site=np.arange(150) % 6, answer=IRIS[1])
    grid, piped = {"var_smoothing": [1e-9]}, make_pipeline(StandardScaler(), Peeking())
    models = {
        "search": GridSearchCV(GaussianNB(), grid, cv=GroupKFold(2)),
        "piped search": make_pipeline(
            StandardScaler(), GridSearchCV(GaussianNB(), grid, cv=GroupKFold(2))
        ),
        "extra": Peeking(),
        "both": GridSearchCV(piped, {}, cv=GroupKFold(2), error_score="raise"),
        "neither": GridSearchCV(GaussianNB(), grid, cv=2),
    }
    data = (X.assign(weight=2.0) if weight else X, IRIS[1])
    assert min(accuracies(data, models, group="site", extra="answer", weight=weight)) > 0.9
