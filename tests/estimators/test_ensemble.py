import pickle
import tracemalloc

import attrs
import numpy as np
import pytest
import scipy.sparse
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import balanced_accuracy_score, f1_score

from silvics import AdditiveRule, EnsembleClassifier, Pool, TreeClassifier, diversity
from silvics.registry import installed

pytestmark = pytest.mark.filterwarnings("error")

_random = np.random.default_rng(0)
X = _random.normal(size=(160, 4))
Y = np.digitize(X[:, 0] + X[:, 1] + _random.normal(size=160), [0, 2]) * 10 + 10
TRAIN, VALIDATION = (X[:100], Y[:100]), {"X_val": X[100:], "y_val": Y[100:]}


def ensemble(**settings):
    return EnsembleClassifier(**{"pool": "bagging(n_trees=20)", "random_state": 0} | settings)


def names(kind):
    return [entry.name for entry in installed().entries(kind)]


def first(evidence, size):
    return np.arange(size)


def rows_of(table):
    return set(table.values[:, 0])


@pytest.mark.parametrize(
    ("settings", "extra", "grown_on", "selected_on", "judged_on"),
    [
        ({"keep": 3}, {}, 100, 100, None),
        ({"keep": (2, 4)}, {}, 80, 80, 20),
        ({"keep": 3, "combiner": "lca"}, {}, 80, 80, None),
        ({"keep": (2, 4), "validation": "training"}, {}, 100, 100, 100),
        ({"keep": (2, 4), "validation": 0.3}, {}, 70, 30, 30),
        ({"keep": (2, 4)}, VALIDATION, 100, 60, 60),
        ({"keep": 3, "validation": 0.3}, VALIDATION, 100, 60, None),
    ],
)
def test_which_rows_each_stage_sees(settings, extra, grown_on, selected_on, judged_on):
    seen, judged = [], set()

    def selector(evidence, size):
        seen.append(evidence)
        return np.arange(size)

    def scoring(known, proba, y):
        judged.add(len(y))
        return 0.0

    model = ensemble(selector=selector, scoring=scoring, **settings).fit(*TRAIN, **extra)
    assert model.trees_[0].counts[0].sum() == len(seen[0].training) == grown_on
    assert seen[0].n_rows == selected_on
    assert judged == ({judged_on} - {None})
    if selected_on != grown_on:
        assert not rows_of(seen[0].table) & rows_of(seen[0].training)


@pytest.mark.parametrize("scoring", ["accuracy", "balanced_accuracy"])
def test_the_search_keeps_the_smallest_size_with_the_best_validation_score(scoring):
    def score(size):
        model = ensemble(selector=first, keep=size).fit(*TRAIN)
        if scoring == "accuracy":
            return model.score(*VALIDATION.values())
        return balanced_accuracy_score(Y[100:], model.predict(X[100:]))

    expected = {size: score(size) for size in range(2, 13)}
    model = ensemble(selector=first, keep=(0.1, 0.6), scoring=scoring).fit(*TRAIN, **VALIDATION)
    assert model.keep_scores_ == pytest.approx(expected)
    assert len(model.trees_) == max(expected, key=lambda size: round(expected[size], 9))


def test_a_shortlist_is_the_most_accurate_trees_and_selected_counts_in_the_whole_pool():
    whole = ensemble().fit(*TRAIN)
    accuracy = np.array([whole.get_tree(at).score(*TRAIN) for at in range(20)])
    best = sorted(np.argsort(-accuracy, kind="stable")[:6])
    assert ensemble(shortlist=6).fit(*TRAIN).selected_.tolist() == best
    model = ensemble(shortlist=6, selector=first, keep=0.5).fit(*TRAIN)
    assert model.selected_.tolist() == best[:3]
    np.testing.assert_array_equal(model.apply(X), whole.apply(X)[:, best[:3]])


@pytest.mark.parametrize("pool", names("pool"))
def test_the_result_depends_on_the_seed_and_not_on_n_jobs(pool):
    def proba(**settings):
        model = ensemble(pool=f"{pool}(n_trees=10)", selector="cluster", **settings)
        return model.fit(*TRAIN).predict_proba(X)

    np.testing.assert_array_equal(proba(), proba(n_jobs=3))
    assert not np.array_equal(proba(), proba(random_state=1))


def test_a_trees_own_settings_come_before_the_pools():
    rows, y = [[value] for value in "abc" * 9], [0, 1, 2] * 9
    for nominal_split, n_branches in [(None, 2), ("multiway", 3)]:
        tree = TreeClassifier(nominal_split=nominal_split)
        forest = ensemble(tree=tree, pool="random_forest(n_trees=3)").fit(rows, y)
        assert {each.n_children[0] for each in forest.trees_} == {n_branches}
        assert not hasattr(tree, "classes_")


@pytest.mark.parametrize("combiner", names("combiner"))
def test_a_rare_class_keeps_its_column_and_predict_follows_the_probabilities(combiner):
    y = np.append(Y[:99], 5)
    model = ensemble(
        tree=TreeClassifier(max_depth=2), selector=first, keep=(3, 4), combiner=combiner
    )
    proba = model.fit(X[:100], y).predict_proba(X)
    assert model.classes_.tolist() == [5, 10, 20, 30]
    np.testing.assert_allclose(proba.sum(axis=1), 1)
    np.testing.assert_array_equal(model.predict(X), model.classes_[proba.argmax(axis=1)])


def test_a_class_only_in_the_validation_rows_has_a_column():
    model = ensemble(selector=first).fit(*TRAIN, X_val=X[100:102], y_val=[10, 99])
    assert (model.classes_[-1], model.predict_proba(X)[:, -1].max()) == (99, 0)


@attrs.frozen
class Leaves:
    """A pool of one-node trees with these shares of the second class."""

    shares: tuple[float, ...]
    weights: tuple[float, ...] = (1, 1, 1)

    def generate(self, table, grower, seed):
        trees = [grower.grow(np.array([1 - share, share]) * 100) for share in self.shares]
        return Pool(trees, self.weights)


@pytest.mark.parametrize(
    ("combiner", "share", "say"),
    [("average", 0.34, 1 / 3), ("majority", 2 / 3, 1 / 3), ("weighted", 0.25, 0.75)],
)
def test_three_trees_that_give_51_51_and_0_percent(combiner, share, say):
    model = ensemble(pool=Leaves((0.51, 0.51, 0), (1, 1, 6)), combiner=combiner)
    model.fit([[0], [0]], [0, 1])
    assert model.predict_proba([[0]])[0, 1] == pytest.approx(share)
    assert model.predict([[0]]) == (share > 0.5)
    assert model.tree_weights([[0]])[0, 2] == pytest.approx(say)


PERFECT = np.repeat([[0], [1]], 30, axis=0), np.repeat([0, 1], 30)


@pytest.mark.parametrize("measure", names("measure"))
def test_identical_perfect_trees_are_a_finite_distance_apart(measure):
    forest = ensemble().fit(*PERFECT)
    assert np.isfinite(diversity(forest, PERFECT[0], measure, y=PERFECT[1])).all()


@pytest.mark.parametrize("selector", names("selector"))
def test_identical_perfect_trees_still_give_five_distinct_positions(selector):
    assert len(set(ensemble(selector=selector, keep=5).fit(*PERFECT).selected_)) == 5


def test_a_tenth_of_the_trees_is_about_a_tenth_of_the_bytes_and_holds_no_rows():
    whole = ensemble(pool="bagging(n_trees=200)").fit(X, Y)
    cut = ensemble(pool="bagging(n_trees=200)", selector="cluster", keep=20).fit(X, Y)
    assert len(pickle.dumps(cut)) < 0.12 * len(pickle.dumps(whole))
    assert not any(value.tobytes() in pickle.dumps(cut) for value in X[:, 0])


@pytest.mark.parametrize(
    "settings", [{}, {"combiner": "majority"}, {"pool": "adaboost(n_trees=9)"}]
)
def test_our_fitted_ensemble_as_a_pool_predicts_as_it_did(settings):
    original = ensemble(tree=TreeClassifier(max_depth=2), **settings).fit(*TRAIN)
    again = EnsembleClassifier(pool=original).fit(*VALIDATION.values())
    np.testing.assert_array_equal(again.predict_proba(X), original.predict_proba(X))


def test_a_fitted_ensemble_keeps_its_dynamic_combiner():
    original = ensemble(combiner="lca").fit(*TRAIN, **VALIDATION)
    again = EnsembleClassifier(pool=original).fit(*TRAIN, **VALIDATION)
    np.testing.assert_array_equal(again.predict_proba(X), original.predict_proba(X))


@pytest.mark.parametrize(
    "settings", [{"selector": first}, {"combiner": "lca"}, {"validation": 0.2}]
)
def test_accuracy_is_not_estimated_on_rows_that_a_fitted_pool_may_have_seen(settings):
    model = EnsembleClassifier(pool=ensemble().fit(*TRAIN), **settings)
    with pytest.raises(ValueError, match=r"fitted elsewhere.*X_val.*validation='training'"):
        model.fit(*TRAIN)
    assert model.set_params(validation="training").fit(*TRAIN).score(*TRAIN) > 0.8


@pytest.mark.parametrize(
    "setting",
    [
        *({"keep": keep} for keep in (0, 1.5, 21, "all", None, (0.6, 0.1), (1, 2, 3), (0.5, 3))),
        *[{"validation": 1.0}, {"validation": "oob"}, {"shortlist": 0}, {"shortlist": 0.5}],
        *[{"scoring": None}, {"n_jobs": 0}, {"tree": EnsembleClassifier()}],
    ],
    ids=str,
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises((ValueError, TypeError), match=next(iter(setting))):
        ensemble(selector=first, **setting).fit(*TRAIN)


def test_validation_rows_need_their_labels():
    with pytest.raises(ValueError, match="both X_val and y_val"):
        ensemble().fit(*TRAIN, X_val=X)


def test_a_combiners_own_class_vectors_are_what_is_predicted():
    class Reversed:
        def fit(self, evidence, kept):
            return AdditiveRule([evidence.trees[at].counts[:, ::-1] * 7 for at in kept])

    expected = ensemble().fit(*TRAIN).predict_proba(X)[:, ::-1]
    np.testing.assert_allclose(ensemble(combiner=Reversed()).fit(*TRAIN).predict_proba(X), expected)


@pytest.mark.parametrize(
    "settings",
    [
        {"combiner": "lca(scale=false)"},
        {"combiner": "caruana"},
        {"selector": "greedy"},
        {"selector": "cluster", "keep": 3, "shortlist": 10},
        {"pool": "blend(n_trees=3)", "combiner": "caruana"},
    ],
    ids=str,
)
def test_class_weights_count_in_every_stage_as_the_same_row_weights_do(settings):
    tree = TreeClassifier(max_depth=2)
    by_row = ensemble(tree=tree, **settings).fit(X, Y, np.where(Y == 30, 8, 1))
    by_class = ensemble(tree=TreeClassifier(max_depth=2, class_weight={30: 8}), **settings)
    np.testing.assert_allclose(by_class.fit(X, Y).predict_proba(X), by_row.predict_proba(X))
    assert by_class.keep_scores_ == pytest.approx(by_row.keep_scores_)


@pytest.mark.parametrize("is_fitted", [False, True])
@pytest.mark.parametrize(
    ("class_weight", "factors"),
    [({20: 0, 30: 8}, [1, 0, 8]), ("balanced_subsample", 1 / np.bincount(TRAIN[1] // 10 - 1))],
)
def test_a_given_forest_is_judged_with_its_own_class_weights(class_weight, factors, is_fitted):
    forest, seen = RandomForestClassifier(3, class_weight=class_weight), []

    def selector(evidence, size):
        seen.append(evidence.weights / evidence.weights.sum())
        return np.arange(size)

    pool = forest.fit(*TRAIN) if is_fitted else forest
    ensemble(pool=pool, selector=selector, keep=2).fit(*TRAIN, **VALIDATION)
    expected = np.take(factors, VALIDATION["y_val"] // 10 - 1)
    np.testing.assert_allclose(seen[0], expected / expected.sum())


def test_a_scorer_that_is_named_gets_no_class_weights():
    tree = TreeClassifier(class_weight={30: 8})
    model = ensemble(tree=tree, keep=(3, 3), scoring="f1_macro").fit(*TRAIN, **VALIDATION)
    expected = f1_score(VALIDATION["y_val"], model.predict(VALIDATION["X_val"]), average="macro")
    assert model.keep_scores_ == {3: pytest.approx(expected)}


def test_sparse_rows_stay_sparse_when_missing_values_spread():
    cells = np.where(np.arange(160) % 9, X[:, 0], np.nan)
    dense = np.column_stack([X[:, 1:], cells])
    wide = scipy.sparse.hstack([dense, scipy.sparse.csr_array((160, 4000))], format="csr")
    model = ensemble(tree=TreeClassifier(missing="fractional"), pool="bagging(n_trees=2)")
    expected = model.fit(wide, Y).predict_proba(wide.toarray())
    np.testing.assert_allclose(model.predict_proba(wide), expected)
    complete = wide[np.flatnonzero(~np.isnan(cells)).repeat(10)]
    tracemalloc.start()
    model.predict(complete)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < np.prod(complete.shape)  # an eighth of the dense rows
