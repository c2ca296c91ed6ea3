"""The criteria that see more than classes, and their metrics, against brute force."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.metrics import mutual_info_score
from sklearn.neighbors import KNeighborsClassifier

import silvics
from silvics import ComponentError, EnsembleRegressor, Predictions, TreeClassifier, TreeRegressor
from silvics_plugins.costs import Cost
from silvics_plugins.eg2 import Eg2

pytestmark = pytest.mark.filterwarnings("error::silvics.SlowCriterionWarning")

N, RANDOM = 240, np.random.default_rng(0)
X = pd.DataFrame(RANDOM.integers(0, 8, (N, 3)), columns=["pulse", "scan", "biopsy"])
SIGNAL = X.to_numpy() @ [1, 2, 3] + RANDOM.normal(size=N) * 4
Y = np.array(["ill", "unsure", "well"])[np.digitize(SIGNAL, [17, 25])]
WEIGHTS = RANDOM.integers(1, 4, N)
ARM = RANDOM.integers(0, 2, N)
OUTCOME = X["pulse"].to_numpy() + ARM * (X["scan"].to_numpy() - 3) + RANDOM.normal(size=N)
EXTRA = pd.DataFrame(
    {
        "region": np.array(["north", "south", "east", None])[
            (X["biopsy"] // 3 + RANDOM.integers(0, 2, N)) % 4
        ],
        "young": X["scan"] + RANDOM.integers(0, 5, N) < 5,
        "amount": RANDOM.lognormal(1, 1, N),
        "treatment": ARM,
    }
)
COSTS = "costs=((ill, well, amount), (well, ill, 0.5), (unsure, unsure, -0.25))"
SKEWED = "costs=((ill, well, amount), (well, ill, 20), (well, unsure, 20))"


def assert_grown_by(tree, score, value=None, node=0, rows=None, path=()):
    """Each node takes a cut of the best `score(left, right, feature, path)`, if that is above 0.

    The rows are positions, each repeated as often as it weighs.
    """
    rows = np.arange(N).repeat(WEIGHTS) if rows is None else rows
    cells = X.to_numpy()[rows]

    def score_of(feature, cut):
        left = cells[:, feature] <= cut
        return score(rows[left], rows[~left], feature, path)

    if value is not None:
        value(tree, node, rows)
    if len(path) == 3:
        return
    cuts = [(feature, cut) for feature in range(3) for cut in np.unique(cells[:, feature])[:-1]]
    best, feature = max([score_of(*cut) for cut in cuts], default=0), tree.feature[node]
    assert tree.is_leaf[node] == (best < 1e-9)
    if not tree.is_leaf[node]:
        assert score_of(feature, tree.threshold[node]) == pytest.approx(best)
        left = cells[:, feature] <= tree.threshold[node]
        for child, side in zip(tree.children(node), (left, ~left)):
            assert_grown_by(tree, score, value, child, rows[side], (*path, feature))


def grown(kind, criterion, y, extra=EXTRA):
    return kind(criterion, max_depth=3).fit(X, y, WEIGHTS, extra=extra).tree_


def bits(column, left, right):
    known = pd.notna(values := np.asarray(column)[np.append(left, right)])
    sides = np.arange(len(values)) < len(left)
    return (
        mutual_info_score(values[known].astype(str), sides[known]) / np.log(2) if any(known) else 0
    )


def scored(metric, y, predicted, weights=None, classes=(), **extra):
    weights = np.ones(len(y)) if weights is None else np.array(weights, float)
    extra = {name: np.array(column) for name, column in extra.items()}
    said = Predictions(np.array(y), np.array(predicted), weights, np.array(classes), extra=extra)
    return silvics.resolve("metric", metric).score(said)


@pytest.mark.parametrize("w", [0, 0.3, 1])
def test_eg2_takes_the_best_gain_for_the_price_and_pays_for_a_feature_once(w):
    def score(left, right, feature, path):
        cost = 0 if feature in path else [0, 3, 20][feature]
        return (2 ** bits(Y, left, right) - 1) / (cost + 1) ** w

    criterion = f"eg2(costs=((biopsy, 20), (scan, 3)), w={w})"
    assert_grown_by(grown(TreeClassifier, criterion, Y), score)


def test_where_no_feature_gains_eg2_takes_the_cheapest():
    xor = pd.DataFrame({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1]})
    assert TreeClassifier(Eg2({"a": 5})).fit(xor, [0, 1, 1, 0]).tree_.feature[0] == 1


def test_the_feature_cost_is_that_of_the_features_on_a_rows_path_each_once():
    rows = pd.DataFrame({"a": [0, 1, 1, 2, 2], "b": [0, 0, 1, 0, 0], "c": 0})
    tree = TreeClassifier("eg2(costs=((b, 99),))").fit(rows, list("pqrss"))
    metric = silvics.resolve("metric", "feature_cost(costs=((a, 1), (b, 10), (c, 100)))")
    assert metric.score(tree, rows, None, [4, 1, 1, 1, 1]) == (8 * 1 + 2 * 10) / 8
    forest = silvics.EnsembleClassifier(pool="bagging(n_trees=20)", random_state=0)
    assert metric.score(forest.fit(rows, list("pqrss")), rows[1:3], None) == 11
    assert np.isnan(metric.score(KNeighborsClassifier(), rows, None))


@pytest.mark.parametrize(
    ("protected", "groups"),
    [
        ("young", EXTRA["young"]),
        ("region", EXTRA["region"]),
        ("(region, young)", EXTRA["region"] + EXTRA["young"].astype(str)),
    ],
)
def test_fair_takes_the_gain_about_the_class_less_that_about_the_known_groups(protected, groups):
    def score(left, right, *_):
        return bits(Y, left, right) - 0.4 * bits(groups, left, right)

    assert_grown_by(grown(TreeClassifier, f"fair(protected={protected}, weight=0.4)", Y), score)


def test_fair_narrows_the_gap_between_the_sexes_on_the_census(dataset):
    X, y = dataset("adult")
    sex, gaps = X.pop("sex"), []
    for weight in (0, 4):
        tree = TreeClassifier(f"fair(protected=sex, weight={weight})", min_samples_leaf=50)
        predicted = tree.fit(X[::2], y[::2], extra=sex[::2]).predict(X[1::2])
        gaps.append(np.ptp(pd.Series(predicted == y[0]).groupby(sex[1::2].to_numpy()).mean()))
        assert (predicted == y[1::2]).mean() > 0.8
    assert gaps[1] < 0.6 * gaps[0]


def test_the_parity_gap_is_the_widest_over_classes_and_known_groups():
    predicted, groups = [0, 1, 2, 2, 0, 1], ["a", "a", "b", "b", "c", None]
    given = {"y": predicted, "predicted": predicted, "classes": list("pqr")}
    assert scored("parity_gap", **given, protected=groups) == 1
    two = [1, 1, 1, 0, 0, np.nan]
    gap = scored("parity_gap", **given, weights=[1, 2, 1, 1, 3, 9], protected=two)
    assert gap == 3 / 4 - 1 / 4
    assert np.isnan(scored("parity_gap", **given, protected=["a"] * 6))


def cost_of(rows, decision):
    named = {("well", "ill"): 0.5, ("unsure", "unsure"): -0.25}
    return sum(
        EXTRA["amount"][row]
        if (Y[row], decision) == ("ill", "well")
        else named.get((Y[row], decision), Y[row] != decision)
        for row in rows
    )


def test_the_papers_cost_takes_the_split_that_saves_most_and_predicts_the_cheapest_class():
    each = np.array([[cost_of([row], label) for label in np.unique(Y)] for row in range(N)])

    def score(left, right, *_):
        left, right = each[left].sum(axis=0), each[right].sum(axis=0)
        return (left + right).min() - left.min() - right.min()

    def value(tree, node, rows):
        assert tree.labels[node] == each[rows].sum(axis=0).argmin()

    assert_grown_by(grown(TreeClassifier, f"cost({COSTS}, smooth=false)", Y), score, value)


def test_cost_splits_a_large_node_as_class_weighted_gini_does():
    y = Y == "ill"
    ours = TreeClassifier(Cost({(True, False): 7}), max_depth=1).fit(X, y)
    weighted = TreeClassifier(class_weight={True: 7, False: 1}, max_depth=1).fit(X, y)
    assert (ours.apply(X) == weighted.apply(X)).all()
    assert (ours.predict(X) == weighted.predict(X)).all()


@pytest.mark.parametrize("both", [np.logical_and, np.logical_xor])
@pytest.mark.parametrize("copies", [1, 100])
def test_cost_finds_a_class_that_no_single_split_makes_worth_flagging(both, copies):
    rows = np.tile([[0, 0], [0, 1], [1, 0], [1, 1]], (copies, 1))
    y = both(*rows.T)
    assert (TreeClassifier(Cost({(False, True): 3})).fit(rows, y).predict(rows) == y).all()


def test_a_cost_forest_flags_a_costly_class_that_few_of_its_trees_vote_for():
    rows, y = np.arange(40.0)[:, None], np.arange(40) == 20
    forest = silvics.EnsembleClassifier(Cost({(True, False): 50}), "bagging(n_trees=30)")
    forest.set_params(random_state=0).fit(rows, y)
    votes = np.mean([forest.get_tree(at).predict([[21.0]])[0] for at in range(30)])
    assert 0 < votes < 0.5
    assert forest.predict([[21.0]])[0]


def test_under_equal_costs_the_shares_are_those_of_the_classes():
    ours = TreeClassifier("cost", max_depth=2).fit(X, Y).tree_
    np.testing.assert_allclose(ours.shares, ours.counts / ours.cover[:, None], atol=1e-12)


@pytest.mark.parametrize("labels", [[0, 1], ["0", "1"], [False, True], [0.0, 1.0]])
def test_a_cost_is_needed_only_in_the_rows_of_its_class_however_that_is_spelt(labels):
    y, extra = np.array(labels)[[0, 0, 0, 1]], {"amount": [None, None, None, 9]}
    tree = TreeClassifier("cost(costs=((1, 0, amount),))").fit(np.zeros((4, 1)), y, extra=extra)
    assert tree.predict_proba([[0]])[0] == pytest.approx([0.5 - 6 / 72, 0.5 + 6 / 72])


def test_the_mean_cost_and_the_savings_are_those_of_a_worked_case():
    case = {"y": [0, 0, 1, 1], "predicted": [0, 1, 1, 0], "weights": [2, 1, 1, 1]}
    case |= {"classes": ["fraud", "ok"], "amount": [30, 10, np.nan, np.nan]}
    costs = "(costs=((fraud, ok, amount), (ok, fraud, 20), (fraud, fraud, 2)))"
    assert scored(f"mean_cost{costs}", **case) == pytest.approx((2 * 2 + 10 + 20) / 5)
    assert scored(f"savings{costs}", **case) == pytest.approx(1 - 34 / (3 * 2 + 2 * 20))


def effect_in(rows):
    return OUTCOME[rows[ARM[rows] == 1]].mean() - OUTCOME[rows[ARM[rows] == 0]].mean()


@pytest.mark.parametrize("min_arm", [1, 30])
def test_uplift_takes_the_best_rise_in_the_squared_effect_and_predicts_the_effect(min_arm):
    def score(left, right, *_):
        if min(np.bincount(ARM[side], minlength=2).min() for side in (left, right)) < min_arm:
            return -np.inf
        squares = [effect_in(side) ** 2 for side in (left, right, np.append(left, right))]
        return np.average(squares[:2], weights=[len(left), len(right)]) - squares[2]

    def value(tree, node, rows):
        assert tree.values[node, 0] == pytest.approx(effect_in(rows))

    assert_grown_by(grown(TreeRegressor, f"uplift(min_arm={min_arm})", OUTCOME), score, value)


@pytest.mark.parametrize(
    ("options", "arms"),
    [
        ("", [False, True, None]),
        ("", [0, 1, np.nan]),
        ("control=placebo", ["placebo", "drug", None]),
        ("control=placebo, treated=drug", ["placebo", "drug", "diet"]),
        ("control=2, treated=(0, 7)", [2, 0, 1]),
    ],
)
def test_rows_of_neither_arm_are_left_out_and_an_offset_changes_nothing(options, arms):
    out = np.arange(N) % 5 == 0
    extra = {"treatment": [arms[at] for at in np.where(out, 2, ARM)]}
    ours = TreeRegressor(f"uplift({options})", max_depth=2).fit(X, OUTCOME + 1e6, extra=extra)
    plain = TreeRegressor("uplift", max_depth=2).fit(X[~out], OUTCOME[~out], extra=EXTRA[~out])
    np.testing.assert_allclose(ours.predict(X), plain.predict(X), atol=1e-8)


@pytest.mark.parametrize("scale", [1e-200, 1e140])
def test_uplift_follows_the_scale_of_the_outcome_also_with_a_ranked_feature(scale):
    rows, tree = X.assign(town=np.arange(N) % 20), TreeRegressor("uplift", max_depth=2)
    tree.set_params(categorical_features=["town"])
    plain = tree.fit(rows, OUTCOME, extra=EXTRA).predict(rows)
    np.testing.assert_allclose(
        tree.fit(rows, OUTCOME * scale, extra=EXTRA).predict(rows), plain * scale
    )


def test_an_uplift_forest_finds_the_effect_and_bears_a_sample_without_an_arm():
    forest = EnsembleRegressor("uplift", "bagging(n_trees=20)", random_state=0)
    assert np.corrcoef(forest.fit(X, OUTCOME, extra=EXTRA).predict(X), X["scan"])[0, 1] > 0.8
    forest.fit(X, np.arange(N) == 0, extra={"treatment": np.arange(N) == 0})
    assert {tree.values[0, 0].round(9) for tree in forest.trees_} == {0, 1}


def test_an_uplift_forest_puts_the_feature_that_sets_the_effect_first(tmp_path):
    forest = EnsembleRegressor("uplift", "bagging(n_trees=10)", random_state=0)
    forest.fit(X, OUTCOME + X["pulse"], extra=EXTRA)
    assert forest.feature_importances_.argmax() == X.columns.get_loc("scan")
    silvics.save(forest, tmp_path / "m.silvics")
    loaded = silvics.load(tmp_path / "m.silvics")
    np.testing.assert_allclose(loaded.feature_importances_, forest.feature_importances_)


class LessSquaredError:
    """Its scores are all negative, and differ from the fall in variance by a constant."""

    def statistics(self, table):
        return np.column_stack([np.ones(len(table)), table.target, table.target**2])

    def score(self, sums):
        return (sums[:, 1] ** 2 / sums[:, 0] - sums[:, 2]).sum() / sums[:, 0].sum()


def test_importances_are_what_a_score_gains_over_branches_that_are_alike():
    options = {"max_depth": 3, "categorical_features": ["scan"], "pruning": "cost_complexity"}
    own, usual = (
        TreeRegressor(criterion, **options).fit(X, OUTCOME, WEIGHTS)
        for criterion in (LessSquaredError(), "squared_error")
    )
    assert own.tree_.gains is not None
    np.testing.assert_allclose(own.feature_importances_, usual.feature_importances_)


def test_qini_is_the_area_over_the_chord_of_the_gains_of_each_top_share():
    predicted, shares, gains = X["scan"].to_numpy(), [0], [0]
    for least in range(7, -1, -1):
        top = np.flatnonzero(predicted >= least)
        shares.append(len(top) / N)
        gains.append(effect_in(top) * ARM[top].sum() / ARM.sum())
    area = np.trapezoid(gains, shares) - gains[-1] / 2
    assert scored("qini", OUTCOME, predicted, treatment=ARM) == pytest.approx(area)
    assert scored("qini", OUTCOME, -predicted, treatment=ARM) < 0 < area
    assert scored("qini", OUTCOME, np.ones(N), treatment=ARM) == 0
    assert np.isnan(scored("qini", OUTCOME, predicted, treatment=np.ones(N)))


@pytest.mark.parametrize(
    ("criterion", "metric", "sign"),
    [
        ("eg2(costs=((biopsy, 99),))", "feature_cost(costs=((biopsy, 99),))", -1),
        ("fair(protected=region, weight=3)", "parity_gap(protected=region)", -1),
        (f"cost({SKEWED})", f"savings({SKEWED})", 1),
        ("uplift", "qini", 1),
    ],
)
def test_each_beats_the_usual_criterion_by_its_own_metric(criterion, metric, sign):
    regression = criterion == "uplift"
    kind, y = (TreeRegressor, OUTCOME) if regression else (TreeClassifier, Y)
    models = {"usual": kind(max_depth=2), "own": kind(criterion, max_depth=2)}
    settings = {"extra": EXTRA, "regression": regression, "folds": 3}
    results = silvics.compare((X, y), models, metrics={"aim": metric}, **settings)
    means = results.scores.groupby("model")["aim"].mean()
    assert sign * (means["own"] - means["usual"]) > 0


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (TreeClassifier(Eg2({"biopsy": np.float32(20), "scan": 3})), Y),
        (TreeClassifier(Cost({("ill", "well"): "amount", ("well", "ill"): 0.5})), Y),
        (TreeClassifier("fair(protected=(region, young))"), Y),
        (TreeRegressor("uplift(treated=(1,))"), OUTCOME),
    ],
)
def test_a_model_file_keeps_the_options_and_predicting_needs_no_extra(model, y, tmp_path):
    silvics.save(model.fit(X, y, extra=EXTRA), tmp_path / "m.silvics")
    loaded = silvics.load(tmp_path / "m.silvics")
    assert (loaded.predict(X) == model.predict(X)).all()
    assert (clone(loaded).fit(X, y, extra=EXTRA).predict(X) == model.predict(X)).all()


@pytest.mark.parametrize(
    ("criterion", "message"),
    [
        ("eg2(costs=((pluse, 1),))", "names 'pluse', but the features are"),
        ("eg2(costs=(pulse, 1))", "pairs of a column and a number"),
        ("eg2(costs=((pulse, -1),))", "cost of 0 or more"),
        ("fair", "protected: the extra columns are"),
        ("fair(protected=amount)", "240 groups, and the limit is 64"),
        ("cost(costs=(ill, well, 3))", "triples of a true class"),
        ("cost(costs=((ill, wel, 3),))", "but the classes are"),
        ("cost(costs=((ill, well, inf),))", "finite number"),
        ("cost(costs=((ill, well, region),))", "'region' has .* in a row that needs it"),
        ("uplift(treatment=region)", r"holds \['east', 'north', 'south'\], but control=0"),
        ("uplift(treatment=region, control=east)", "name its two arms"),
        ("uplift(treated=2)", "name its two arms"),
    ],
)
def test_options_that_do_not_fit_the_data_are_refused(criterion, message):
    kind, y = (TreeRegressor, OUTCOME) if "uplift" in criterion else (TreeClassifier, Y)
    with pytest.raises((ValueError, ComponentError), match=message):
        grown(kind, criterion, y)
