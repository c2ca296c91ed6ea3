import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_wine
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.model_selection import GridSearchCV, StratifiedKFold, TimeSeriesSplit
from sklearn.neighbors import KNeighborsClassifier

import silvics

X, y = load_wine(return_X_y=True)
GRID = {"n_neighbors": (1, 5, 40), "p": (1, 2)}


@pytest.fixture(scope="module")
def tuned():
    model = silvics.tune(KNeighborsClassifier(), folds=3, **GRID)
    return silvics.compare((X, y), {"knn": model}, folds=2, metrics=["leaves", "log_loss"])


@pytest.fixture(scope="module")
def searches(tuned):
    """scikit-learn's search in each outer fold, and its score on that fold's test rows."""
    found = []
    outer = StratifiedKFold(2, shuffle=True, random_state=0).split(X, y)
    for seed, (train, test) in zip(tuned.scores["seed"], outer):
        inner = StratifiedKFold(3, shuffle=True, random_state=seed)
        search = GridSearchCV(KNeighborsClassifier(), GRID, cv=inner, scoring="neg_log_loss")
        found.append((search.fit(X[train], y[train]), search.score(X[test], y[test])))
    return found


def test_each_fold_chooses_and_scores_as_scikit_learns_nested_search(tuned, searches):
    assert tuned.choices[[*GRID]].to_dict("records") == [each.best_params_ for each, _ in searches]
    assert tuned.scores["log_loss"].tolist() == pytest.approx([-score for _, score in searches])
    assert tuned.scores["chosen"].str.startswith("n_neighbors=").all()
    assert "Tuned options" in repr(tuned)


def test_the_plot_shows_each_value_with_the_other_options_at_their_best(tuned, searches):
    losses = -np.array([each.cv_results_["mean_test_score"] for each, _ in searches])
    (axes,) = silvics.plots.option_scores(tuned, option="n_neighbors").axes
    assert axes.lines[0].get_xdata().tolist() == [1, 5, 40]
    expected = losses.reshape(2, 3, 2).min(axis=2).mean(axis=0)
    assert np.asarray(axes.lines[0].get_ydata()) == pytest.approx(expected)


def test_a_spec_tunes_options_of_the_model_and_of_its_components(tmp_path):
    spec = "tune(tree(criterion=gaigigr), criterion__epsilon=(0.1, 0.5), max_depth=(1, none))"
    silvics.compare((X, y), spec, folds=2, out=tmp_path)
    choices = silvics.Results.load(tmp_path).choices
    assert choices["max_depth"].isna().all()  # a stump cannot tell three classes apart
    assert choices["criterion__epsilon"].isin([0.1, 0.5]).all()


def test_a_search_can_go_by_another_metric_than_the_leading_one():
    model = silvics.tune(KNeighborsClassifier(), metric="log_loss", n_neighbors=(1, 15))
    results = silvics.compare((X, y), model, folds=2)
    assert results.choices["n_neighbors"].tolist() == [15, 15]  # one neighbour is always sure
    assert "Chosen by Log loss" in repr(results)


def test_inner_folds_keep_groups_whole():
    person = np.repeat(np.arange(40), 4)
    frame, labels = pd.DataFrame({"person": person, "height": person}), person % 2
    model = "tune(sklearn(KNeighborsClassifier), n_neighbors=(1, 3))"
    results = silvics.compare((frame, labels), model, group="person", folds=2)
    assert max(max(record.tuning["scores"]) for record in results.records) < 0.9


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("tune(gini)", "needs an option"),
        ("tune(max_depth=(1, 2))", "starts with a model"),
        ("tune(gini, max_depth=3)", "list of values for max_depth"),
        ("tune(gini, depth=(1, 2))", "depth"),
        ("tune(gini, max_depth=(1, -2))", "max_depth"),
        ("tune(gini, max_depth=(1, 2), metric=leaves)", "metric of the predictions"),
        ("sklearn(os.system)", "no classifier 'os.system'"),
        ("sklearn(ExtraTreeClasifier)", "ExtraTreeClassifier"),
        ("sklearn(SVC, c=1)", "no option 'c'"),
        ("sklearn(OneVsRestClassifier)", "needs the option estimator"),
    ],
)
def test_a_wrong_spec_is_refused_before_any_fit(spec, message):
    with pytest.raises(ValueError, match=message):
        silvics.Experiment((X, y), spec)


@pytest.mark.parametrize(
    ("outer", "inner"), [(TimeSeriesSplit(2, gap=3), 4), (2, TimeSeriesSplit(4, gap=3))]
)
def test_inner_folds_keep_the_order_of_time_or_follow_a_splitter(outer, inner):
    leads = []

    class Watching(DummyClassifier):
        def fit(self, X, y):
            self.last_ = np.max(X)
            return super().fit(X, y)

    def lead(model, X, y):
        leads.append(np.min(X) - model.last_)
        return 0

    model = silvics.tune(Watching(), folds=inner, metric=lead, strategy=["prior"])
    silvics.compare((np.arange(90)[:, None], np.arange(90) % 2), model, folds=outer)
    assert len(leads) == 8
    assert min(leads) > 3


def test_an_infinite_loss_on_one_inner_fold_counts_against_its_candidate():
    def loss(y_true, y_pred):
        return np.inf if y_pred[0] == 1 and y_true.max() == 59 else 2 - y_pred[0]

    model = silvics.tune(DummyRegressor(strategy="constant"), constant=[1, 0], metric=loss)
    rows = (np.arange(60.0)[:, None], np.arange(60.0))
    assert silvics.compare(rows, model, test=rows, regression=True).choices["constant"][0] == 0
