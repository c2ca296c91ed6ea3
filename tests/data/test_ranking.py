"""A nominal feature of many values does no harm if it is noise, and helps if it is not."""

import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st

import silvics
from silvics import EnsembleClassifier, Feature, Schema, Table, TreeClassifier, TreeRegressor
from silvics.data import ranking


def forest(tree="gini", pool="random_forest", **options):
    return EnsembleClassifier(tree, f"{pool}(n_trees=15)", random_state=0, **options)


def rows(n_values, lean=0.0, n_classes=2, n_rows=2000, seed=0):
    """A noisy number, and a postcode that with the chance `lean` is one of the class's own."""
    random = np.random.default_rng(seed)
    y = random.integers(n_classes, size=n_rows)
    own = random.integers(n_values // n_classes, size=n_rows) * n_classes + y
    codes = np.where(random.random(n_rows) < lean, own, random.integers(n_values, size=n_rows))
    names = np.array([f"P{number}" for number in random.permutation(n_values)])
    return pd.DataFrame({"x": y + random.normal(0, 0.5, n_rows), "postcode": names[codes]}), y


def gain_from_postcode(model, X, y, weights=None):
    """The accuracy that it adds on the second half, to a model of the first."""
    half = len(y) // 2
    first = None if weights is None else weights[:half]
    without, with_it = (
        model.fit(each[:half], y[:half], first).score(each[half:], y[half:])
        for each in (X[["x"]], X)
    )
    return with_it - without


def ranks_of(model):
    ranks = model.model_.schema.features[-1].encoding
    return {**dict(zip(ranks.levels, ranks.ranks)), "unseen": ranks.unseen}


MODELS = [
    TreeClassifier(),
    TreeClassifier("gain_ratio", class_weight="balanced"),
    forest(),
    forest("entropy", "bagging"),
    forest(TreeClassifier(max_depth=3), "adaboost"),
    forest(selector="top", keep=(5, 10)),
]


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("n_values", [50, 500, 3000])
def test_noise_costs_next_to_nothing(model, n_values):
    assert gain_from_postcode(model, *rows(n_values)) > -0.015


@pytest.mark.parametrize("model", [TreeClassifier(), forest()])
@pytest.mark.parametrize(("n_values", "n_classes"), [(50, 2), (300, 2), (60, 6), (200, 20)])
def test_values_that_lean_to_a_class_help(model, n_values, n_classes):
    assert gain_from_postcode(model, *rows(n_values, 0.8, n_classes)) > 0.04


def test_a_forest_learns_codes_that_fix_many_classes_beside_columns_of_noise():
    random = np.random.default_rng(0)
    codes = random.integers(120, size=2000)
    X = pd.DataFrame(random.random((2000, 8))).add_prefix("x").assign(code=pd.Categorical(codes))
    assert forest().fit(X[:1500], codes[:1500] % 40).score(X[1500:], codes[1500:] % 40) > 0.97


def test_values_that_matter_only_together_with_another_feature_are_learned():
    random = np.random.default_rng(0)
    codes, x = random.integers(20, size=6000), random.integers(2, size=6000)
    X = pd.DataFrame({"x": x, "postcode": [f"P{code}" for code in codes]})
    assert gain_from_postcode(TreeClassifier(), X, (codes + x) % 2) > 0.45


@pytest.mark.parametrize("copies", [1, 3])
def test_an_identifier_is_never_split_on_even_in_sorted_or_copied_rows(copies):
    X, y = rows(50)
    order = np.argsort(y).repeat(copies)
    X["postcode"] = [f"row {position:04}" for position in np.argsort(np.argsort(y))]
    assert forest().fit(X.iloc[order], y[order]).feature_importances_[1] == 0


@pytest.mark.parametrize("n_values", [(300, 300, 300), (5, 4, 300)])
def test_oversampling_does_not_make_noise_telling_where_all_features_are_nominal(n_values):
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.integers(n_values, size=(1000, 3))).map("v{}".format)
    y = random.random(1000) < 0.2
    copied = np.append(np.arange(1000), np.flatnonzero(y).repeat(3))
    assert set(ranks_of(TreeClassifier().fit(X.iloc[copied], y[copied])).values()) == {0}


@pytest.mark.parametrize("as_text", [False, True])
def test_rows_are_no_copies_because_another_feature_restates_the_value(as_text):
    X, y = rows(100, 0.7, n_rows=1000)
    X["x"] = X["postcode"].str.lower() if as_text else X["postcode"].str[1:].astype(float)
    ranks = X["postcode"].map(ranks_of(TreeClassifier().fit(X, y)))
    assert np.corrcoef(ranks, y)[0, 1] > 0.6  # the best possible is 0.7


def test_rows_are_no_copies_because_a_class_is_rare():
    random = np.random.default_rng(0)
    flag, codes = random.integers([2, 100], size=(5000, 2)).T
    y = (codes < 4) & (random.random(5000) < 0.3)
    ranks = ranks_of(TreeClassifier(categorical_features=[1]).fit(np.c_[flag, codes], y))
    assert min(ranks[code] for code in range(4)) > max(ranks[code] for code in range(4, 100))


def test_values_that_differ_only_by_chance_share_ranks():
    X, y = rows(200, 0.8)  # two kinds of value, of ten rows each
    assert len(set(ranks_of(TreeClassifier().fit(X, y)).values())) < 15


def test_one_large_and_telling_value_does_not_vouch_for_a_tail_of_noise():
    X, y = rows(150)
    X.loc[(y == 1) & (np.arange(2000) % 3 > 0), "postcode"] = None
    tail = X["postcode"].notna()
    schema = Schema((Feature("x"), Feature("postcode", "nominal", tuple(range(151)))))
    matrix = np.column_stack([X["x"], pd.factorize(X["postcode"])[0] + 1])
    ranked = ranking.rank_many_values(Table(schema, matrix, np.arange(2), y))
    assert abs(np.corrcoef(ranked.values[tail, 1], y[tail])[0, 1]) < 0.1  # 0.3 in sample


def test_noise_does_not_pick_out_a_rare_class():
    X, _ = rows(50, n_rows=5000)
    y = np.random.default_rng(1).random(5000) < 0.01
    assert TreeClassifier(class_weight="balanced").fit(X, y).feature_importances_[1] == 0


@pytest.mark.parametrize("scale", [1, 1000])
def test_uneven_or_large_weights_are_no_evidence(scale):
    weights = np.random.default_rng(1).lognormal(size=2000) * scale
    assert gain_from_postcode(TreeClassifier(), *rows(500), weights) > -0.015
    assert gain_from_postcode(TreeClassifier(), *rows(100, 0.8), weights) > 0.04


@pytest.mark.parametrize("n_values", [100, 500])
def test_weights_that_balance_the_classes_do_not_make_noise_telling(n_values):
    X, _ = rows(n_values)
    y = np.random.default_rng(1).random(2000) < 0.05
    assert TreeClassifier().fit(X, y, np.where(y, 19, 1)).feature_importances_[1] == 0


def test_a_weight_of_two_is_the_row_twice():
    X, y = rows(300, 0.8, n_rows=600)
    weights = np.arange(600) % 3
    weighted = TreeClassifier().fit(X, y, weights)
    repeated = TreeClassifier().fit(X.iloc[np.arange(600).repeat(weights)], y.repeat(weights))
    np.testing.assert_allclose(weighted.predict_proba(X), repeated.predict_proba(X))


@pytest.mark.parametrize("as_frequencies", [False, True])
def test_a_lone_feature_is_learned_from_rows_or_from_their_frequencies(as_frequencies):
    X, y = rows(100, 0.7, n_rows=4000)
    train = X[["postcode"]].assign(y=y, count=1)[:2000]
    if as_frequencies:
        train = train.groupby(["postcode", "y"], as_index=False).sum()
    tree = TreeClassifier().fit(train[["postcode"]], train["y"], train["count"])
    assert tree.score(X[2000:], y[2000:]) > 0.8  # the best possible is 0.85


@pytest.mark.parametrize("columns", [["x", "postcode"], ["postcode"]])
def test_a_tree_depends_on_no_seed_and_no_order_of_rows(columns):
    X, y = rows(300, 0.8)
    first, second = (TreeClassifier().fit(X[columns][::step], y[::step]) for step in (1, -1))
    assert first.export_json() == second.export_json()


def test_missing_is_a_value_and_an_unseen_one_leans_to_no_class():
    X = pd.DataFrame({"postcode": [*(f"P{number}" for number in range(19)), None] * 10})
    ranks = ranks_of(TreeClassifier().fit(X, np.arange(200) % 2))
    assert ranks["P0"] < ranks["unseen"] < ranks["P1"] == ranks[None]


@pytest.mark.parametrize("validation", [0.5, "given"])
def test_validation_rows_get_ranks_that_their_own_labels_did_not_shape(validation):
    X, y = rows(600, 0.5)
    X["x"] = 0
    model = forest(selector="top", keep=(5, 5))
    if validation == "given":
        model.fit(X[:1000], y[:1000], X_val=X[1000:], y_val=y[1000:])
        assert model.keep_scores_[5] == pytest.approx(model.score(X[1000:], y[1000:]))
    else:
        model.set_params(validation=validation).fit(X, y)
    assert 0.55 < model.keep_scores_[5] < 0.75  # the best possible is 0.75


@pytest.mark.parametrize(
    "model",
    [
        TreeClassifier(nominal_split="multiway"),
        TreeClassifier(nominal_split="binary"),
        TreeClassifier("c45"),
        forest(TreeClassifier(nominal_split="binary")),
    ],
)
def test_a_named_split_and_c45_keep_the_textbook_split(model):
    schema = model.fit(*rows(50, 0.8, n_rows=300)).model_.schema
    assert (schema.ranked, schema.nominal.tolist()) == ([], [False, True])


@pytest.mark.parametrize(("n_values", "ranked"), [(16, []), (17, ["x0"])])
def test_many_is_more_than_sixteen_apart_from_missing(n_values, ranked):
    X = [[value] for value in (*range(n_values), None)]
    tree = TreeClassifier(categorical_features=[0]).fit(X, np.arange(len(X)) % 2)
    assert tree.model_.schema.ranked == ranked


@pytest.mark.parametrize("spread", [0, 0.4])
def test_a_numeric_target_ranks_values_by_their_means_unless_they_are_noise(spread):
    random = np.random.default_rng(0)
    effects, codes = random.normal(size=300), random.integers(300, size=1500)
    schema = Schema((Feature("x"), Feature("postcode", "nominal", tuple(range(300)))))
    matrix, noise = np.column_stack([random.random(1500), codes]), random.normal(size=1500)
    table = Table(schema, matrix, y=1.7e9 + spread * effects[codes] + noise)
    ranked = ranking.rank_many_values(table)
    ranks = ranked.schema.features[1].encoding.ranks
    if spread:
        assert np.corrcoef(ranks, effects)[0, 1] > 0.55
        assert abs(np.corrcoef(ranked.values[:, 1], noise)[0, 1]) < 0.08  # 0.3 in sample
    else:
        assert set(ranks) == set(ranked.values[:, 1]) == {0}


@given(st.integers(0, 1000), st.integers(2, 4))
def test_the_prior_follows_from_the_agreement_of_every_pair_of_rows(seed, n_classes):
    random = np.random.default_rng(seed)
    level = random.integers(6, size=60)
    y = np.where(random.random(60) < 0.6, level, random.integers(12, size=60)) % n_classes
    is_class = np.equal.outer(y, np.unique(y))
    shares = is_class.mean(axis=0)
    residuals, freedom = (is_class - shares) / np.sqrt(shares), len(shares) - 1
    pairs = [(i, j) for i, j in itertools.permutations(range(60), 2) if level[i] == level[j]]
    say = np.array([1 / np.sum(level == level[i]) for i, _ in pairs])
    excess = say @ [residuals[i] @ residuals[j] for i, j in pairs]
    is_significant = excess > 3 * np.sqrt(2 * freedom * say @ say)
    expected = max(freedom * say.sum() / excess - 1, 0.1) if is_significant else 1e6
    sample = ranking._Sample(level, y, np.ones(60), np.ones(60), fold=None)
    assert ranking._Statistics(sample, 6).test().prior == pytest.approx(expected)


class Uplift:
    """The variance between branches of the treatment's effect."""

    def statistics(self, table):
        treated = table.extra["treated"]
        return np.column_stack([treated, treated * table.y, 1 - treated, (1 - treated) * table.y])

    def score(self, sums):
        left, right = sums[0], sums[1]
        if min(left[0], left[2], right[0], right[2]) < 10:
            return -np.inf
        gap = left[1] / left[0] - left[3] / left[2] - right[1] / right[0] + right[3] / right[2]
        return (left[0] + left[2]) * (right[0] + right[2]) * gap**2


@pytest.mark.parametrize("baseline", [0, 0.25])
def test_values_are_ranked_by_what_a_criterion_seeks_in_extra_columns(baseline):
    random = np.random.default_rng(0)
    codes, treated = random.integers(200, size=4000), random.integers(2, size=4000)
    effects, usual = random.choice([-0.2, 0.2], 200), 0.5 + baseline * random.uniform(-1, 1, 200)
    y = random.random(4000) < usual[codes] + effects[codes] * (2 * treated - 1)
    X = pd.DataFrame({"x": random.random(4000), "postcode": [f"P{code}" for code in codes]})
    tree = TreeClassifier(Uplift(), max_depth=1).fit(X, y, extra={"treated": treated})
    assert abs(np.corrcoef(tree.apply(X), effects[codes])[0, 1]) > 0.8  # 0.1 by the target


def test_show_names_the_ranked_features_and_predict_reads_their_values(cli, tmp_path):
    X, y = rows(50, 0.8, n_rows=400)
    X.assign(label=y).to_csv(data := tmp_path / "rows.csv", index=False)
    cli("fit", data, "--model", "gini", "--out", model := tmp_path / "tree.silvics")
    assert "ranked by the target: postcode" in cli("show", model).out
    predicted = cli("predict", model, data).out.split()[1:]
    assert predicted == list(map(str, silvics.load(model).predict(X)))


@pytest.mark.parametrize("outliers", [[1e3], [-1e9, 1e12], [1e4] * 40])
def test_outliers_in_the_target_do_not_hide_what_the_values_say(outliers):
    random = np.random.default_rng(0)
    effects, codes = random.lognormal(0, 0.8, 200), random.integers(200, size=2000)
    y = effects[codes] * random.lognormal(0, 0.3, 2000)
    y[: len(outliers)] = outliers
    X = np.column_stack([random.random(2000), codes])
    ranks = ranks_of(TreeRegressor(max_depth=1, categorical_features=[1]).fit(X, y))
    assert np.corrcoef([ranks[code] for code in range(200)], np.log(effects))[0, 1] > 0.9


@pytest.mark.parametrize("task", [TreeClassifier, TreeRegressor])
@pytest.mark.parametrize(("usual", "exceptional"), [(0.3, 1), (0.8, 0)])
def test_one_exceptional_value_is_found_among_values_that_are_alike(task, usual, exceptional):
    random, codes = np.random.default_rng(0), np.arange(6000) % 300
    y = np.where(codes == 7, exceptional, random.random(6000) < usual)
    X = np.column_stack([random.random(6000), codes])
    tree = task(max_depth=1, categorical_features=[1]).fit(X, y)
    assert tree.predict([[0.5, 7]]) == exceptional
    assert np.count_nonzero(tree.apply(X) == tree.apply([[0.5, 7]])) == 20


@pytest.mark.parametrize("kind", ["rare class", "many classes", "heavy tail", "mostly 0"])
def test_noise_seldom_has_an_exceptional_value(kind):
    random, level = np.random.default_rng(0), np.arange(2000) % 200
    draw = {
        "rare class": lambda: (random.random(2000) < 0.02).astype(int),
        "many classes": lambda: random.integers(50, size=2000),
        "heavy tail": lambda: random.lognormal(0, 3, 2000),
        "mostly 0": lambda: random.exponential(size=2000) * (random.random(2000) < 0.03),
    }[kind]
    samples = (
        ranking._Sample(level, draw(), np.ones(2000), np.ones(2000), None) for _ in range(50)
    )
    assert sum(ranking._most_telling([each], 200)[1].exceptional.any() for each in samples) <= 1
