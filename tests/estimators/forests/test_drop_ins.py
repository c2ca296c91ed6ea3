import inspect
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn import ensemble
from sklearn.base import clone
from sklearn.datasets import load_diabetes, load_wine
from sklearn.metrics import balanced_accuracy_score, r2_score, recall_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import silvics
from silvics import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from tests import samples

X, Y = load_wine(return_X_y=True)
KINDS = [RandomForestClassifier, RandomForestRegressor]
#: As scikit-learn excuses in its own forests.
EXCUSED = {
    f"check_sample_weight_equivalence_on_{kind}_data": "a sample of repeated rows is another sample"
    for kind in ("dense", "sparse")
}


@parametrize_with_checks([kind(5) for kind in KINDS], expected_failed_checks=lambda _: EXCUSED)
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kind", [*KINDS, ExtraTreesClassifier, ExtraTreesRegressor])
def test_the_signature_is_scikit_learns(kind):
    ours, theirs = (
        [(p.name, p.kind, p.default) for p in inspect.signature(each).parameters.values()]
        for each in (kind, getattr(ensemble, kind.__name__))
    )
    assert ours[: len(theirs)] == theirs


@pytest.mark.parametrize(
    "limits",
    [
        {"max_depth": 4},
        {"min_samples_leaf": 0.02, "min_samples_split": 30},
        {"min_weight_fraction_leaf": 0.03},
        {"max_leaf_nodes": 11},
        {"ccp_alpha": 0.008},
        {"min_impurity_decrease": 0.004},
        {"min_impurity_decrease": 0.003, "ccp_alpha": 0.005, "max_leaf_nodes": 20},
    ],
    ids=str,
)
@pytest.mark.parametrize("criterion", ["gini", "log_loss", "squared_error", "poisson"])
def test_without_chance_the_trees_are_scikit_learns(criterion, limits):
    random = np.random.default_rng(0)
    X, weights = random.random((400, 3), np.float32), random.uniform(1, 2, 400)
    y = X[:, 0] + 2 * X[:, 1] * X[:, 2] + random.random(400)
    is_regression = criterion in ("squared_error", "poisson")
    kind, y = KINDS[is_regression], y if is_regression else y.astype(int)
    options = {"criterion": criterion, "bootstrap": False, "max_features": None, **limits}
    ours, theirs = (
        each(1, random_state=0, **options).fit(X, y, weights)
        for each in (kind, getattr(ensemble, kind.__name__))
    )
    assert 2 < ours.estimators_[0].get_n_leaves() < 120
    method = "predict" if is_regression else "predict_proba"
    np.testing.assert_allclose(getattr(ours, method)(X), getattr(theirs, method)(X), atol=1e-7)


def test_the_default_forest_is_the_default_ensemble():
    ours = RandomForestClassifier(random_state=3).fit(X, Y)
    other = silvics.EnsembleClassifier(random_state=3).fit(X, Y)
    np.testing.assert_array_equal(ours.predict_proba(X), other.predict_proba(X))


@pytest.mark.parametrize(("max_samples", "n_draws"), [(None, 178), (30, 30), (0.5, 89), (2.0, 356)])
def test_each_tree_grows_on_the_sample_that_is_told(max_samples, n_draws):
    forest = RandomForestClassifier(4, max_samples=max_samples, random_state=0).fit(X, Y)
    for tree, rows in zip(forest.trees_, forest.estimators_samples_, strict=True):
        assert len(rows) == n_draws
        np.testing.assert_array_equal(tree.counts[0], np.bincount(Y[rows]))


def test_the_default_extra_trees_are_those_of_the_pool():
    ours = ExtraTreesClassifier(5, random_state=3).fit(X, Y)
    for pool in ("extra_trees(n_trees=5)", clone(ours)):
        other = silvics.EnsembleClassifier(pool=pool, random_state=3).fit(X, Y)
        assert ours.export_text() == other.export_text()


@pytest.mark.parametrize(
    ("class_weight", "sample_weight", "total"),
    [
        ({0: 0.1, 1: 0.9}, None, 0.1 * 150 + 0.9 * 50),
        (None, np.full(200, 0.25), 50),
        ({0: 0.5, 1: 0}, np.arange(200) % 2, 0.5 * 75),
        ("balanced", np.full(200, 0.25), 50),
        ("balanced_subsample", np.full(200, 3), 600),
    ],
)
def test_a_share_in_max_samples_is_of_the_total_weight_as_given(class_weight, sample_weight, total):
    X, y = np.arange(200)[:, None], (np.arange(200) >= 150).astype(int)
    forest = RandomForestClassifier(1, max_samples=0.51, class_weight=class_weight)
    assert len(forest.fit(X, y, sample_weight).estimators_samples_[0]) == int(0.51 * total)


def test_weights_so_small_that_a_share_draws_next_to_nothing_get_a_warning():
    with pytest.warns(UserWarning, match="draws only 1 of 178"):
        RandomForestClassifier(1, max_samples=0.5).fit(X, Y, np.full(178, 1 / 178))


@pytest.mark.parametrize(
    "contain",
    [list, np.array, pd.DataFrame, lambda rows: pd.DataFrame(rows, dtype="string")],
    ids=["list", "array", "frame", "strings"],
)
def test_a_few_numbers_held_as_text_are_numbers(contain):
    ages, new = [[age] for age in (20, 28, 35, 100)] * 5, [[27], [29], [99]]
    as_text = [contain([[str(age)] for [age] in rows]) for rows in (ages, new)]
    forest, y = RandomForestRegressor(5, random_state=0), np.ravel(ages)
    wanted = forest.fit(ages, y).predict(new)
    np.testing.assert_array_equal(forest.fit(as_text[0], y).predict(as_text[1]), wanted)


def test_codes_words_and_declared_categories_stay_nominal():
    digits = ["1", "2", "3"]
    X = pd.DataFrame(
        {
            "postcode": ["02785", "10001", "94105"],
            "words": ["1", "2", "many"],
            "category": pd.Categorical(digits),
            "declared": digits,
            "with a gap": ["1", None, "3"],
        }
    )
    forest = RandomForestRegressor(1, categorical_features=["declared"]).fit(X, [1, 2, 3])
    assert forest.model_.schema.nominal.tolist() == [True, True, True, True, False]


@pytest.mark.parametrize("kind", [RandomForestRegressor, ExtraTreesRegressor])
def test_a_constrained_forest_never_falls_as_the_feature_rises(kind):
    random = np.random.default_rng(0)
    X, grid = random.random((200, 2)), np.c_[np.linspace(0, 1, 100), np.full(100, 0.5)]
    forest = kind(5, monotonic_cst=[1, 0], random_state=0).fit(X, X[:, 0] + random.random(200))
    steps = np.diff(forest.predict(grid))
    assert steps.min() >= 0 < steps.max()


@pytest.mark.parametrize("bootstrap", [True, False])
def test_balanced_subsample_gives_the_classes_of_each_tree_equal_weight(bootstrap):
    forest = RandomForestClassifier(4, class_weight="balanced_subsample", bootstrap=bootstrap)
    for tree in forest.fit(X, Y).trees_:
        np.testing.assert_allclose(tree.counts[0], len(Y) / 3)


def out_of_bag_by_definition(forest, X, method):
    outputs = np.array([getattr(forest.get_tree(at), method)(X) for at in range(len(forest))])
    is_out = np.array([~np.isin(np.arange(len(X)), rows) for rows in forest.estimators_samples_])
    return np.array([outputs[is_out[:, row], row].mean(axis=0) for row in range(len(X))])


@pytest.mark.parametrize(
    "options",
    [{}, {"class_weight": {"mid": 0}, "max_samples": 0.3}, {"criterion": "c45", "n_jobs": 2}],
    ids=str,
)
@pytest.mark.parametrize("weights", [None, np.arange(160) % 3], ids=["equal", "some of 0"])
def test_out_of_bag_rows_are_judged_by_the_trees_that_did_not_draw_them(options, weights):
    X, y = samples.mixed()
    y = pd.Series(pd.Categorical(y, ["low", "mid", "high"], ordered=True))
    forest = RandomForestClassifier(50, oob_score=True, random_state=0, **options)
    forest.fit(X, y, weights)
    wanted = out_of_bag_by_definition(forest, X, "predict_proba")
    np.testing.assert_allclose(forest.oob_decision_function_, wanted, atol=1e-12)
    is_right = forest.classes_[forest.oob_decision_function_.argmax(axis=1)] == y
    assert forest.oob_score_ == pytest.approx(
        np.average(is_right, weights=None if weights is None else weights > 0)
    )
    for tree, rows in zip(forest.trees_, forest.estimators_samples_):
        counts = (y.to_numpy()[rows, None] == forest.classes_).sum(axis=0)
        np.testing.assert_allclose(tree.counts[0] / tree.cover[0], counts / len(rows), atol=1e-9)


def test_a_regressors_out_of_bag_score_is_r2_and_a_function_takes_its_place():
    X, y = load_diabetes(return_X_y=True)
    forest = RandomForestRegressor(30, oob_score=True, random_state=0).fit(X, y)
    wanted = out_of_bag_by_definition(forest, X, "predict")
    np.testing.assert_allclose(forest.oob_prediction_, wanted)
    assert forest.oob_score_ == pytest.approx(r2_score(y, wanted))
    forest = RandomForestClassifier(30, oob_score=balanced_accuracy_score).fit(X, y > 250)
    predicted = forest.oob_decision_function_.argmax(axis=1)
    assert forest.oob_score_ == balanced_accuracy_score(y > 250, predicted)
    assert not hasattr(forest.set_params(oob_score=False).fit(X, y > 250), "oob_score_")


def test_a_row_that_every_tree_drew_has_no_out_of_bag_prediction():
    with pytest.warns(UserWarning, match="Some inputs do not have OOB scores"):
        forest = RandomForestClassifier(1, oob_score=True, random_state=0).fit(X, Y)
    is_out = ~np.isin(np.arange(len(X)), forest.estimators_samples_[0])
    np.testing.assert_array_equal(~np.isnan(forest.oob_decision_function_).any(axis=1), is_out)
    assert forest.oob_score_ == forest.score(X[is_out], Y[is_out])


def test_a_rare_class_that_every_tree_drew_is_still_scored_honestly():
    X, y = np.random.default_rng(0).random((1000, 2)), np.arange(1000) % 50 == 0
    forest = RandomForestClassifier(
        30, oob_score=recall_score, class_weight="balanced", random_state=0
    )
    assert not np.isnan(forest.fit(X, y).oob_decision_function_).any()
    assert forest.oob_score_ < 0.3 < recall_score(y, forest.predict(X))
    assert forest.fit(X + y[:, None], y).oob_score_ > 0.8


@pytest.mark.parametrize(("n_values", "signal"), [(40, 0), (300, 1)])
def test_the_out_of_bag_score_of_postcodes_is_that_of_new_rows(n_values, signal):
    random = np.random.default_rng(0)
    codes = random.integers(n_values, size=(8000, 8))
    y = signal * random.normal(size=n_values)[codes].sum(axis=1) + random.logistic(size=8000) > 0
    forest = RandomForestClassifier(
        20, oob_score=True, categorical_features=range(8), random_state=0
    )
    forest.fit(codes[:2000], y[:2000])
    assert forest.oob_score_ == pytest.approx(forest.score(codes[2000:], y[2000:]), abs=0.04)


@pytest.mark.parametrize(
    "options",
    [
        {"warm_start": "yes"},
        {"monotonic_cst": [1] + [0] * 12},
        {"oob_score": True, "bootstrap": False},
        {"max_samples": 0.5, "bootstrap": False},
        {"max_samples": 0},
        {"max_samples": "all"},
        {"n_estimators": 0},
        {"n_estimators": 2.5},
        {"class_weight": [{0: 1}, {0: 1}]},
        {"ccp_alpha": -1},
        {"min_impurity_decrease": np.nan},
        {"bootstrap": "no"},
        {"oob_score": "f1"},
        {"verbose": -1},
        {"max_features": "auto"},
        {"criterion": "ginni"},
    ],
    ids=str,
)
def test_what_is_wrong_or_not_supported_is_refused_by_name(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        RandomForestClassifier(**options).fit(X, Y)


def test_a_constraint_may_be_on_a_boolean_column():
    X = pd.DataFrame({"member": [True, False] * 10})
    forest = RandomForestRegressor(2, bootstrap=False)
    assert forest.set_params(monotonic_cst=[1]).fit(X, X["member"]).predict(X[:2]).tolist() == [
        1,
        0,
    ]
    assert np.ptp(forest.set_params(monotonic_cst=[-1]).fit(X, X["member"]).predict(X)) == 0


def test_a_subclass_may_have_parameters_of_its_own():
    class Shallow(RandomForestClassifier):
        def __init__(self, depth=1):
            super().__init__(2, max_depth=depth)
            self.depth = depth

    assert clone(Shallow(2)).fit(X, Y)[0].get_depth() == 2


def test_a_negative_count_is_a_value_error_as_in_scikit_learn():
    with pytest.raises(ValueError, match="0 or more"):
        RandomForestRegressor(1, criterion="poisson").fit(X, Y - 1)


def test_a_plugin_is_a_criterion_and_a_search_reaches_its_options():
    forest = RandomForestClassifier(3, criterion="gaigigr").set_params(criterion__epsilon=0.5)
    assert clone(forest).fit(X, Y).get_tree(0).criterion.epsilon == 0.5


def test_verbose_tells_what_was_grown(capsys):
    RandomForestClassifier(3, verbose=1).fit(X, Y)
    assert "Grew 3 trees" in capsys.readouterr().err


def test_a_decision_path_holds_each_end_and_the_nodes_above_it():
    forest = RandomForestClassifier(3, random_state=0).fit(X, Y)
    paths, starts = forest.decision_path(X)
    for tree, ends, start, stop in zip(forest.trees_, forest.apply(X).T, starts, starts[1:]):
        passing = tree.subtree_sums(np.eye(tree.n_nodes)[:, ends])
        np.testing.assert_array_equal(paths[:, start:stop].toarray(), passing.T)


@pytest.mark.parametrize("kind", KINDS)
def test_a_shrunk_forest_is_of_its_own_trees_and_keeps_nothing_of_the_others(kind):
    forest = kind(30, oob_score=True, random_state=0).fit(X, Y)
    assert len(forest.estimators_) == 30
    small = silvics.shrink(forest, X, keep=3, random_state=0)
    assert (type(small), small.n_estimators, forest.n_estimators) == (kind, 3, 30)
    assert not hasattr(small, "oob_score_")
    assert not hasattr(small, "estimators_samples_")
    method = "predict" if kind is RandomForestRegressor else "predict_proba"
    mean = np.mean([getattr(tree, method)(X) for tree in small.estimators_], axis=0)
    np.testing.assert_allclose(getattr(small, method)(X), mean, atol=1e-12)


@pytest.mark.parametrize("kind", KINDS)
def test_a_forest_comes_back_from_a_file_or_a_pickle_as_it_was(kind, tmp_path):
    forest = kind(30, oob_score=True, max_samples=0.5, ccp_alpha=0.01, random_state=0).fit(X, Y)
    silvics.save(forest, tmp_path / "forest.silvics")
    copied = pickle.loads(pickle.dumps(forest))
    for back in (silvics.load(tmp_path / "forest.silvics"), copied):
        assert (type(back), back.get_params()) == (kind, forest.get_params())
        assert back.oob_score_ == forest.oob_score_
        np.testing.assert_array_equal(back.predict(X), forest.predict(X))
    np.testing.assert_array_equal(copied.estimators_samples_, forest.estimators_samples_)


def test_the_other_tools_take_it_as_the_ensemble_that_it_is():
    forest = RandomForestClassifier(5, random_state=0).fit(X, Y)
    same = silvics.EnsembleClassifier(pool="random_forest(n_trees=5)", random_state=0).fit(X, Y)
    assert forest.export_json() == same.export_json()
    np.testing.assert_array_equal(silvics.diversity(forest, X), silvics.diversity(same, X))
    pooled = silvics.EnsembleClassifier(pool=clone(forest), random_state=0).fit(X, Y)
    assert pooled.export_text() == forest.export_text()
    results = silvics.compare({"wine": (X, Y)}, {"a": clone(forest), "b": clone(same)}, folds=2)
    scores = results.scores.groupby("model")["accuracy"].mean()
    assert scores["a"] == scores["b"] > 0.8
