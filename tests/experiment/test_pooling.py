import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as peer
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, LeaveOneOut, StratifiedKFold, cross_val_predict
from sklearn.naive_bayes import GaussianNB

import silvics
from tests.experiment.rivals import Logged, count_fits

pytestmark = pytest.mark.filterwarnings("ignore:The least populated class")

_random = np.random.default_rng(0)
RARE = (np.arange(120) < 4).astype(int)
NOISY = _random.normal(size=(120, 2)) + 2 * RARE[:, None]
PERSON = np.repeat(np.arange(10), 6)
PATIENTS = pd.DataFrame({"person": PERSON, "x": _random.normal(size=60)}), PERSON < 2


def means(results, *metrics):
    return [results.means(metric).iloc[0, 0] for metric in metrics]


def test_a_model_without_mistakes_is_perfect_though_folds_lack_the_rare_class():
    metrics = ["mcc", "f1", "recall", "macro_f1", "g_mean"]
    results = silvics.compare((RARE[:, None] + NOISY / 99, RARE), GaussianNB(), metrics=metrics)
    assert means(results, *metrics) == pytest.approx([1] * 5)
    assert "predictions are pooled" in results.to_markdown()


def test_each_repeat_gets_the_score_of_its_pooled_predictions():
    results = silvics.compare((NOISY, RARE), GaussianNB(), folds=6, repeats=2, metrics="mcc")
    folds, expected = StratifiedKFold(6, shuffle=True, random_state=np.random.RandomState(0)), []
    for _ in range(2):
        predicted = cross_val_predict(GaussianNB(), NOISY, RARE, cv=folds)
        expected += [peer.matthews_corrcoef(RARE, predicted)] * 6
    assert results.scores["mcc"].tolist() == pytest.approx(expected)
    assert results.estimate("data", "GaussianNB", "mcc").margin > 0


def test_roc_auc_pairs_a_rare_row_with_the_rows_of_its_own_fold():
    folds = StratifiedKFold(6)
    models, metrics = [GaussianNB(), DummyClassifier()], ["roc_auc_ovr", "roc_auc(positive=0)"]
    results = silvics.compare((NOISY, RARE), models, folds=folds, metrics=metrics)
    scores = cross_val_predict(GaussianNB(), NOISY, RARE, cv=folds, method="predict_proba")[:, 1]
    tests = [test for _, test in folds.split(NOISY, RARE) if RARE[test].any()]
    areas = [peer.roc_auc_score(RARE[test], scores[test]) for test in tests]
    for metric in ("roc_auc", *metrics):
        assert results.means(metric).iloc[0].tolist() == pytest.approx([np.mean(areas), 0.5])


def test_leaving_one_out_gives_the_roc_auc_of_all_the_scores():
    X, y = NOISY[:20], RARE[:20]
    results = silvics.compare((X, y), GaussianNB(), folds=LeaveOneOut())
    scores = cross_val_predict(GaussianNB(), X, y, cv=LeaveOneOut(), method="predict_proba")[:, 1]
    assert means(results, "roc_auc") == pytest.approx([peer.roc_auc_score(y, scores)])


@pytest.mark.parametrize("design", [{"folds": 10}, {"holdout": 0.2}])
def test_a_constant_model_earns_nothing_on_groups_of_one_class_each(design):
    results = silvics.compare(
        PATIENTS, DummyClassifier(), group="person", metrics="g_mean", **design
    )
    assert means(results, "balanced_accuracy", "g_mean") == [0.5, 0]


def test_leaving_one_out_gives_the_rmse_and_r2_of_all_the_errors():
    X, y = NOISY[:25, :1], NOISY[:25, 1]
    results = silvics.compare((X, y), LinearRegression(), folds=LeaveOneOut(), regression=True)
    predicted = cross_val_predict(LinearRegression(), X, y, cv=LeaveOneOut())
    functions = (peer.root_mean_squared_error, peer.mean_absolute_error, peer.r2_score)
    assert means(results, "rmse", "mae", "r2") == pytest.approx(
        [f(y, predicted) for f in functions]
    )


def test_a_pooled_mean_over_rows_has_the_interval_and_test_of_its_folds():
    models = {"bayes": GaussianNB(), "guess": DummyClassifier(strategy="uniform")}
    results = silvics.compare((NOISY, RARE), models, folds=6, metrics={"own": peer.accuracy_score})
    assert [results.is_pooled("data", each) for each in ("own", "accuracy")] == [True, False]
    pooled, plain = (results.estimate("data", "bayes", m, minus="guess") for m in ("own", None))
    assert (pooled.mean, pooled.margin) == pytest.approx((plain.mean, plain.margin))


def test_an_interrupted_run_keeps_the_predictions_that_it_has_yet_to_pool(tmp_path):
    log, out = str(tmp_path / "log"), tmp_path / "out"

    def run(model, folder, metrics="mcc"):
        return silvics.Experiment((NOISY, RARE), {"m": model}, folds=6, metrics=metrics).run(folder)

    with pytest.raises(KeyboardInterrupt):
        run(Logged(log, interrupt_at=4), out)
    run(Logged(log, interrupt_at=4), out)
    assert count_fits(log) == 4 + 3
    run(Logged(log, interrupt_at=4), out, "f1")
    stored, whole = silvics.Results.load(out), run(GaussianNB(), None, ["mcc", "f1"])
    for metric in ("mcc", "f1", "roc_auc"):
        assert stored.estimate("data", "m", metric) == whole.estimate("data", "m", metric)
    assert pd.read_csv(out / "results.csv")["mcc"].notna().all()


def test_a_search_pools_inner_folds_that_lack_a_class():
    model = silvics.tune(GaussianNB(), var_smoothing=[1e-9])
    results = silvics.compare((RARE[:, None] + NOISY / 99, RARE), model, folds=4, metric="f1")
    assert [record.tuning["scores"] for record in results.records] == [[1]] * 4


def test_errors_in_a_tiny_unit_keep_their_means_and_ranks():
    def compared(unit):
        data = {str(n): (NOISY[n:, :1], unit * (NOISY[n:].sum(axis=1))) for n in (0, 9)}
        models = ["sklearn(DummyRegressor)", LinearRegression()]
        return silvics.compare(data, models, folds=3, regression=True)

    tiny, plain = compared(1e-15), compared(1)
    assert 1e15 * tiny.means().to_numpy() == pytest.approx(plain.means().to_numpy())
    assert tiny.ranking().ranks.equals(plain.ranking().ranks)


def rare(n_positive):
    rows = np.random.default_rng(0).normal(size=(60, 2))
    return rows, np.arange(60) < n_positive


def test_a_metric_that_fails_on_a_fold_does_not_keep_the_others_from_being_pooled():
    def broken(estimator, X, y):
        raise ValueError("no luck")

    with pytest.warns(UserWarning, match="'broken' failed"):
        results = silvics.compare(rare(3), "sklearn(DummyClassifier)", metrics=[broken], folds=5)
    assert results.averages("balanced_accuracy").tolist() == [0.5]


def test_a_pooled_score_that_rests_on_one_fold_has_no_interval():
    results = silvics.compare(rare(1), {"model": "sklearn(DummyClassifier)"}, folds=5)
    estimate = results.estimate("data", "model", "roc_auc")
    assert not np.isnan(estimate.mean)
    assert np.isnan(estimate.margin)


def test_a_fold_whose_rows_all_weigh_nothing_is_left_out_of_the_mean():
    rows = pd.DataFrame({"x": np.arange(60) % 2, "weight": np.arange(60) >= 20}, dtype=float)
    results = silvics.compare((rows, rows["x"] > 0), "gini", weight="weight", folds=KFold(3))
    assert results.averages().tolist() == results.averages("macro_f1").tolist() == [1]
