"""Pools whose members are not trees."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_classification, make_regression
from sklearn.ensemble import BaggingClassifier, RandomForestClassifier, RandomForestRegressor
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline

import silvics
from silvics import EnsembleClassifier, EnsembleRegressor, Evidence, Pool
from silvics.registry import declared, task_of

X, CODES = make_classification(120, 5, n_informative=4, n_redundant=0, n_classes=3, random_state=0)
Y = np.array(["b", "c", "a"])[CODES]
NOISE = np.random.default_rng(0).integers(2, size=len(X))


def mixed():
    tree = silvics.TreeClassifier(max_depth=2)
    return [LogisticRegression(), GaussianNB(), KNeighborsClassifier(1), RidgeClassifier(), tree]


def seen_by_a_selector(pool, X, y, **options):
    seen = []

    def spy(evidence, size):
        seen.append((evidence, evidence.accuracy))
        return np.arange(size)

    EnsembleClassifier(pool=pool, selector=spy, keep=1, random_state=0, **options).fit(X, y)
    return seen[0][0]


def test_a_list_of_estimators_predicts_the_mean_of_theirs_and_leaves_them_unfitted():
    given = [LogisticRegression(), GaussianNB(), silvics.TreeClassifier(max_depth=2)]
    model = pickle.loads(pickle.dumps(EnsembleClassifier(pool=given).fit(X, Y)))
    each = [clone(member).fit(X, Y).predict_proba(X) for member in given]
    np.testing.assert_allclose(model.predict_proba(X), np.mean(each, axis=0))
    np.testing.assert_allclose([member.predict_proba(X) for member in model.members_], each)
    assert not any(hasattr(member, "classes_") for member in given)


def test_a_majority_of_members_counts_their_labels():
    model = EnsembleClassifier(pool=mixed(), combiner="majority").fit(X, Y)
    votes = [member.fit(X, Y).predict(X)[:, None] == model.classes_ for member in mixed()]
    np.testing.assert_allclose(model.predict_proba(X), np.mean(votes, axis=0))


class PluginsOwn:
    def __init__(self, make):
        self.make = make

    def generate(self, table, grower, seed):
        return Pool([self.make(table, grower), grower.grow(table.weights)])


@pytest.mark.parametrize(
    "pool",
    [
        [KNeighborsClassifier(1), silvics.TreeClassifier()],
        [RandomForestClassifier(30), silvics.RandomForestClassifier(30)],
        BaggingClassifier(KNeighborsClassifier(1), 3, max_features=0.8),
        PluginsOwn(lambda table, _: KNeighborsClassifier(1).fit(table.matrix, table.y)),
        PluginsOwn(lambda table, grower: Pool([grower.grow(table.weights)])),
    ],
)
def test_a_member_that_remembers_noise_is_not_judged_on_its_own_rows(pool):
    assert seen_by_a_selector(pool, X, NOISE).accuracy.max() < 0.65


def test_a_combiner_that_needs_validation_sees_no_row_that_the_trees_saw():
    class Judge:
        needs_validation = True

        def fit(self, evidence, kept):
            seen.append((evidence.n_rows, len(evidence.training), evidence.accuracy.max() < 0.9))
            return silvics.AdditiveRule(weights=np.ones(len(kept)))

    seen = []
    for pool in ("extra_trees(n_trees=3)", [KNeighborsClassifier(1)]):
        EnsembleClassifier(pool=pool, combiner=Judge(), random_state=0).fit(X, NOISE)
    assert seen == [(24, 96, True), (120, 120, True)]


class SaysOutOfSample:
    out_of_sample = True

    def __init__(self, link=None):
        self.link = link

    def generate(self, table, grower, seed):
        return Pool([grower.grow(table.weights)] * 2, link=self.link)


def test_trees_of_a_pool_that_declares_out_of_sample_are_cross_validated():
    assert seen_by_a_selector(SaysOutOfSample(), X, NOISE).accuracy.max() < 0.65
    with pytest.raises(silvics.ComponentError, match="one term of a sum"):
        seen_by_a_selector(SaysOutOfSample("softmax"), X, NOISE)


def test_intervals_that_were_learned_from_a_row_do_not_judge_that_row():
    class AtEveryChange:
        def cuts(self, values, y, weights):
            order = np.argsort(values)
            return values[order][:-1][np.diff(y[order]) != 0]

    def bagged(table, grower):
        def draw(random):
            return random.poisson(1, len(table))

        trees = grower.grow_many(30, draw, seed=0)
        return Pool(trees, times_drawn=lambda at: draw(np.random.default_rng((0, at))))

    tree = silvics.TreeClassifier(discretiser=AtEveryChange())
    assert seen_by_a_selector(PluginsOwn(bagged), X, NOISE, tree=tree).accuracy.max() < 0.65


@pytest.mark.parametrize(
    ("ensemble", "member"),
    [(EnsembleClassifier, KNeighborsClassifier(1)), (EnsembleRegressor, KNeighborsRegressor(1))],
)
def test_a_scorer_of_the_users_own_sees_out_of_sample_predictions(ensemble, member):
    def scoring(model, X, y):
        return model.score(X[1:], y[1:]) if len(model.members_) else np.nan

    model = ensemble(pool=[member], selector="top", keep=(1, 1), scoring=scoring, random_state=0)
    assert model.fit(X, NOISE, np.arange(len(X)) > 4).keep_scores_[1] < 0.65


def test_the_members_of_a_fitted_ensemble_are_not_judged_on_rows_that_they_may_have_seen():
    fitted = EnsembleClassifier(pool=[KNeighborsClassifier(1), GaussianNB()]).fit(X, Y)
    with pytest.raises(ValueError, match=r"fitted elsewhere.*X_val"):
        EnsembleClassifier(pool=fitted, selector="top", keep=1).fit(X, Y)


def test_a_heavy_row_that_every_tree_drew_is_not_predicted_as_zero():
    class Judge:
        task = "any"

        def fit(self, evidence, kept):
            return silvics.AdditiveRule(weights=[evidence.predictions(0).min()])

    model = EnsembleRegressor(pool=[RandomForestRegressor(30, max_depth=1)], combiner=Judge())
    assert model.fit(X, 100 + X[:, 0], np.append(200, np.ones(len(X) - 1))).weights_[0] > 90


def test_a_fold_that_is_left_one_class_predicts_that_class():
    evidence = seen_by_a_selector([LogisticRegression()], X, np.arange(len(X)) == 7)
    assert evidence.shares(0)[7].tolist() == [1, 0]


def test_a_member_that_fails_on_a_fold_is_named():
    with pytest.raises(silvics.ComponentError, match=r"^The member KNeighborsClassifier failed"):
        seen_by_a_selector([KNeighborsClassifier(len(X))], X, Y)


def test_a_member_needs_only_fit_and_predict():
    class AlwaysLast(ClassifierMixin, BaseEstimator):
        def fit(self, X, y):
            self.last_ = y.max()
            return self

        def predict(self, X):
            return np.full(len(X), self.last_)

    assert set(EnsembleClassifier(pool=[AlwaysLast()]).fit(X, Y).predict(X)) == {"c"}


def test_a_quantile_forest_keeps_predicting_its_median_as_a_member(tmp_path):
    forest = silvics.RandomForestQuantileRegressor(3, max_depth=2, random_state=0)
    model = EnsembleRegressor(pool=[forest]).fit(X, X[:, 0] ** 3)
    np.testing.assert_allclose(model.predict(X), forest.fit(X, X[:, 0] ** 3).predict(X))
    with pytest.raises(ValueError, match="RandomForestQuantileRegressor"):
        silvics.save(model, tmp_path / "model.silvics")


def test_select_refuses_a_combiner_whose_result_is_more_than_weights():
    class Stumps:
        needs_trees = True

        def fit(self, evidence, kept):
            return Pool([evidence.trees[tree].pruned([1, 2]) for tree in kept])

    forest = EnsembleClassifier(pool="bagging(n_trees=2)").fit(X, Y)
    with pytest.raises(ValueError, match="changes the trees"):
        silvics.select(silvics.evidence(forest, X, Y), combiner=Stumps())


class Returns:
    def __init__(self, make):
        self.fit = make


def test_under_a_link_a_member_adds_its_votes_as_they_are():
    rule = silvics.AdditiveRule([4 * np.eye(3) - 1], [0.5], link="softmax")
    model = EnsembleClassifier(pool=[GaussianNB()], combiner=Returns(lambda *_: rule)).fit(X, Y)
    np.testing.assert_allclose(model.predict_proba(X).max(axis=1), np.e**2 / (np.e**2 + 2))


def test_a_combiner_may_put_estimators_beside_the_members_of_an_ordered_target():
    def fit(evidence, kept):
        return Pool([evidence.trees[0], GaussianNB().fit(evidence.table.matrix, evidence.y)])

    pool = PluginsOwn(lambda table, _: GaussianNB().fit(table.matrix, table.y))
    y = pd.Series(pd.Categorical(CODES + 1, [3, 1, 2], ordered=True))
    model = EnsembleClassifier(pool=pool, combiner=Returns(fit)).fit(X, y)
    np.testing.assert_allclose(model.predict_proba(X), GaussianNB().fit(X, CODES).predict_proba(X))


def test_the_user_may_ask_for_the_training_rows():
    pool = [KNeighborsClassifier(1), GaussianNB()]
    assert seen_by_a_selector(pool, X, NOISE, validation="training").accuracy[0] == 1


@pytest.mark.parametrize("choice", [{"selector": "top", "keep": 1}, {"combiner": "ola"}])
def test_fitted_members_are_judged_only_on_rows_that_the_user_vouches_for(choice):
    fitted = [KNeighborsClassifier(1).fit(X[:60], Y[:60]), GaussianNB().fit(X[:60], Y[:60])]
    model = EnsembleClassifier(pool=fitted, **choice)
    with pytest.raises(ValueError, match=r"fitted elsewhere.*X_val"):
        model.fit(X[:60], Y[:60])
    assert model.fit(X[:60], Y[:60], X_val=X[60:], y_val=Y[60:]).score(X, Y) > 0.5


def components(kind):
    named = (name for name in silvics.available(kind))
    return [n for n in named if task_of(kind, silvics.resolve(kind, n)) != "regression"]


@pytest.mark.parametrize(
    ("kind", "name"),
    [(kind, name) for kind in ("selector", "combiner", "measure") for name in components(kind)],
)
def test_every_component_takes_mixed_members_or_refuses_them_by_name(kind, name):
    options = {kind: name} if kind != "measure" else {"selector": f"cluster(measure={name})"}
    model = EnsembleClassifier(pool=mixed(), **{"selector": "top", **options}, keep=3)
    if declared(silvics.resolve(kind, name), "needs_trees"):
        with pytest.raises((ValueError, silvics.ComponentError), match=f"'{name}' needs trees"):
            model.fit(X, Y)
    else:
        assert model.fit(X, Y).score(X, Y) > 0.55
        assert len(model.trees_) <= 3


def test_wjd_of_members_is_that_of_their_labels_as_blocks():
    evidence = seen_by_a_selector(mixed(), X, Y)
    a, b = (silvics.LabelledPartition(each, each) for each in evidence.labels[:2])
    assert evidence.distances("wjd")[0, 1] == pytest.approx(silvics.distance(a, b))
    assert evidence.distances("wjd")[0, 1] > 0


def test_a_component_that_reads_nodes_is_told_to_declare_it():
    def biggest(evidence, size):
        return np.argsort([tree.n_leaves for tree in evidence.trees])[:size]

    with pytest.raises(silvics.ComponentError, match=r"LogisticRegression is no tree.*needs_trees"):
        EnsembleClassifier(pool=mixed(), selector=biggest, keep=1).fit(X, Y)


def test_members_get_the_users_own_columns_with_words_that_training_lacked():
    words = np.where(NOISE, "good film ", "bad film ") + np.arange(len(X)).astype(str)
    frame = pd.DataFrame({"x": X[:, 0], "text": words})
    counts = make_column_transformer((CountVectorizer(), "text"))
    model = EnsembleClassifier(pool=[make_pipeline(counts, LogisticRegression())])
    new = pd.DataFrame({"other": 0, "text": ["so good", "too bad"], "x": 0.0})
    assert model.fit(frame, NOISE).predict(new).tolist() == [1, 0]


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame])
def test_made_up_rows_reach_members_in_the_form_of_the_users_frame(make):
    frame = make({"x": X[:, 0], "n": CODES, "town": np.array(["Ely", "Rye", "Ayr"])[CODES]})
    numbers = make_column_transformer(("passthrough", ["x", "n"]))
    pool = [make_pipeline(numbers, GaussianNB()), silvics.TreeClassifier()]
    evidence = seen_by_a_selector(pool, frame, Y)
    made_up = evidence.table.with_values(evidence.table.values)
    np.testing.assert_allclose(*map(evidence.whole.predict_proba, (made_up, evidence.table)))


def test_a_rare_class_an_ordered_target_and_weights_keep_their_columns():
    y = pd.Series(pd.Categorical(["rare", *Y[1:]], ["rare", "c", "b", "a"], ordered=True))
    weights = np.append(np.linspace(1, 2, len(y) - 1), 0)
    member = LogisticRegression(class_weight={"a": 3.0})
    model = EnsembleClassifier(pool=[member, member], selector="top", keep=1).fit(X, y, weights)
    expected = member.fit(X, y.astype(str), weights).predict_proba(X)
    np.testing.assert_allclose(model.predict_proba(X), expected, atol=1e-3)


def test_weights_are_never_dropped_in_silence():
    with pytest.raises(silvics.ComponentError, match="KNeighborsClassifier takes none"):
        EnsembleClassifier(pool=[KNeighborsClassifier()]).fit(X, Y, np.arange(len(Y)) + 1)


def test_regression_picks_the_member_that_is_best_out_of_sample():
    X, y = make_regression(80, 3, noise=5, random_state=0)
    pool = [KNeighborsRegressor(1), LinearRegression(), silvics.TreeRegressor()]
    model = EnsembleRegressor(pool=pool, selector="greedy", keep=1).fit(X, y)
    np.testing.assert_allclose(model.predict(X), LinearRegression().fit(X, y).predict(X))
    assert len(EnsembleRegressor(pool=pool, selector="cluster", keep=2).fit(X, y).trees_) == 2


def test_a_member_of_weight_zero_is_dropped():
    class EveryOther:
        def fit(self, evidence, kept):
            return silvics.AdditiveRule(weights=kept % 2)

    for pool in (mixed(), "bagging(n_trees=5)"):
        model = EnsembleClassifier(pool=pool, combiner=EveryOther()).fit(X, Y)
        assert (model.selected_.tolist(), len(model.trees_)) == ([1, 3], 2)


def test_the_diversity_of_fitted_estimators():
    fitted = [member.fit(X, Y) for member in mixed()]
    differ = np.mean(fitted[0].predict(X) != fitted[1].predict(X))
    assert silvics.diversity(fitted, X, "disagreement")[0, 1] == pytest.approx(differ)
    bagging = BaggingClassifier(GaussianNB(), 4, random_state=0).fit(X, Y)
    evidence = silvics.evidence(bagging, X, Y)
    np.testing.assert_allclose(
        evidence.whole.predict_proba(evidence.table), bagging.predict_proba(X)
    )


@pytest.mark.parametrize("selector", components("selector"))
def test_every_selector_takes_stored_predictions(selector):
    proba = np.random.default_rng(0).dirichlet(np.ones(3), (6, len(Y))).astype(np.float32)
    weights = silvics.select(Evidence.of_predictions(proba, Y), selector, keep=2)
    assert sorted(weights) == [0, 0, 0, 0, 0.5, 0.5]


def test_stored_predictions_may_be_a_dict_and_a_target_of_floats_is_regression():
    evidence = Evidence.of_predictions({"poor": [0.5, 0.5], "exact": [0, 1]}, [0.0, 1.0])
    assert evidence.accuracy.tolist() == [0, 1]


def test_a_search_among_stored_predictions_skips_rows_of_no_weight():
    predictions = [[1, 2, 99], [1, 3, 3], [5, 5, 5]]
    evidence = Evidence.of_predictions(predictions, [1, 2, 3], [1, 1, 0])
    assert silvics.select(evidence, "greedy", keep=(1, 3)).tolist() == [1, 0, 0]


@pytest.mark.parametrize(
    ("predictions", "y", "message"),
    [
        ([0.5, 0.5], [0, 1], r"\[member, row, class\]"),
        ([[[0.5, 0.5], [2, 3]]], [0, 1], r"row 1, member 0 .* add up to 1"),
        ([[1.0, np.nan]], [0, 1], "not a finite number"),
        ([[[0.5, 0.5]] * 2], [0, 1, 1], "y has 3 rows"),
        ([[[0.5, 0.5, 0]] * 2], ["a", "b"], "classes="),
        ([[0.2, 0.9]], ["a", "b"], "the probability of each"),
        ([[0, 2, 2]], [0, 1, 2], "the probability of each"),
        ([[0.2, 0.9]], [0, 1], "the probability of each"),
        ([[0.2, 0.9]], [False, True], "the probability of each"),
        ([np.eye(3), np.eye(3)[:, :2]], [0, 1, 2], "a column for every class"),
        ([["a", "b"]], ["a", "b"], "probabilities, not labels"),
    ],
)
def test_unsound_stored_predictions_are_refused(predictions, y, message):
    with pytest.raises(ValueError, match=message):
        Evidence.of_predictions(predictions, y)


def test_a_wrapper_passes_the_weights_on():
    weights, search = np.where(Y == "a", 9.0, 1.0), GridSearchCV(LogisticRegression(), {"C": [1]})
    model = EnsembleClassifier(pool=[search]).fit(X, Y, weights)
    expected = LogisticRegression().fit(X, Y, weights).predict_proba(X)
    np.testing.assert_allclose(model.predict_proba(X), expected)


def test_a_member_that_holds_a_frozen_model_is_not_judged_on_the_training_rows():
    member = CalibratedClassifierCV(FrozenEstimator(KNeighborsClassifier(1).fit(X, NOISE)))
    with pytest.raises(ValueError, match="fitted elsewhere"):
        seen_by_a_selector([member], X, NOISE)
    assert seen_by_a_selector([member], X, NOISE, validation="training").accuracy == [1]


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_stored_probabilities_in_frames_are_matched_to_the_classes_by_name(frame):
    members = [frame({name: 1.0 * (name == Y) for name in names}) for names in ("cab", "bac")]
    assert Evidence.of_predictions(members, Y).accuracy.tolist() == [1, 1]
