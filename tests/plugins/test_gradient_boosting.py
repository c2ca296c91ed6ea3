import attrs
import numpy as np
import pytest
from scipy.special import expit, log_softmax
from sklearn.datasets import make_classification, make_friedman1

from silvics import (
    ComponentError,
    EnsembleClassifier,
    EnsembleRegressor,
    Feature,
    Grower,
    Schema,
    Table,
    TreeRegressor,
    resolve,
)
from tests.plugins.pools_of import messy


def boosting(**options):
    return attrs.evolve(resolve("pool", "gradient_boosting(n_trees=15, held_out=0)"), **options)


def regressor(**options):
    return EnsembleRegressor(pool=boosting(**options), random_state=0)


def classifier(**options):
    return EnsembleClassifier(pool=boosting(**options), random_state=0)


@pytest.mark.parametrize("objective", ["reg:squarederror", "binary:logistic"])
def test_it_predicts_what_xgboosts_exact_method_does(objective):
    xgboost = pytest.importorskip("xgboost")
    X, y = make_friedman1(300, random_state=0)
    X, weights = X.astype(np.float32), np.random.default_rng(0).uniform(0.5, 1.5, 300)
    weights /= weights.mean()
    is_number = objective == "reg:squarederror"
    y = y if is_number else y > 15
    settings = {"objective": objective, "tree_method": "exact", "max_depth": 3, "eta": 0.1}
    settings |= {"min_child_weight": 0, "base_score": weights @ y / 300, "nthread": 1}
    rows = xgboost.DMatrix(X, y, weight=weights)
    expected = xgboost.train(settings, rows, 15).predict(rows)
    model = (regressor if is_number else classifier)(max_depth=3).fit(X, y, weights)
    got = model.predict(X) if is_number else model.predict_proba(X)[:, 1]
    assert got == pytest.approx(expected, rel=1e-4)


def test_with_three_classes_a_stump_has_the_best_cut_and_newtons_step_for_each():
    X, y = make_classification(60, 3, n_informative=3, n_redundant=0, n_classes=3, random_state=0)
    prior = np.bincount(y) / 60
    gradient, curvature = prior - np.eye(3)[y], prior * (1 - prior)

    def step(rows):
        return -gradient[rows].sum(axis=0) / (rows.sum() * curvature + 1)

    sides = [column <= cut for column in X.T for cut in np.sort(column)[:-1]]
    left = max(sides, key=lambda s: sum(-step(r) @ gradient[r].sum(axis=0) for r in (s, ~s)))
    scores = np.log(prior) + 0.1 * np.where(left[:, None], step(left), step(~left))
    proba = classifier(n_trees=1, max_depth=1).fit(X, y).predict_proba(X)
    assert np.log(proba) == pytest.approx(log_softmax(scores, axis=1))


@pytest.mark.parametrize(
    ("n_classes", "loss"),
    [
        (2, lambda y, scores: np.logaddexp(0, scores) - y * scores),
        (2, lambda y, scores: (expit(scores) - y, expit(scores) * expit(-scores))),
        (3, lambda y, scores: -log_softmax(scores, axis=1)[np.arange(len(y)), y]),
    ],
)
def test_a_users_log_loss_gives_the_bundled_ones_model(n_classes, loss):
    X, y = messy(200, 0, n_classes)
    own, bundled = (classifier(loss=each, max_depth=2).fit(X, y) for each in (loss, "auto"))
    assert own.predict_proba(X) == pytest.approx(bundled.predict_proba(X), abs=1e-4)


@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_a_loss_without_curvature_finds_its_quantile_in_any_unit(unit):
    random = np.random.default_rng(0)
    X = random.integers(2, size=(1000, 1))
    y = (5 * X[:, 0] + random.normal(size=1000)) * unit

    def pinball(y, scores):
        return np.maximum(0.9 * (y - scores), 0.1 * (scores - y))

    model = regressor(loss=pinball, n_trees=80, learning_rate=0.5).fit(X, y)
    expected = [np.quantile(y[X[:, 0] == side], 0.9) for side in (0, 1)]
    assert model.predict([[0], [1]]) == pytest.approx(expected, abs=0.1 * unit)


def test_poisson_boosting_finds_rates_that_are_far_apart():
    X, y = np.repeat([[0], [1]], [990, 10], axis=0), np.repeat([1e-3, 1e3], [990, 10])
    model = regressor(loss="poisson", n_trees=60, learning_rate=1, l2=1e-5).fit(X, y)
    assert model.predict([[0], [1]]) == pytest.approx([1e-3, 1e3], rel=1e-3)


def test_derivatives_that_all_start_at_one_may_change():
    model = regressor(loss="poisson", learning_rate=1, l2=1e-6).fit([[0], [1]], [0.5, 1.5])
    assert model.predict([[0], [1]]) == pytest.approx([0.5, 1.5])


@pytest.mark.parametrize("unit", [1e-120, 1e120])
def test_the_targets_unit_changes_nothing(unit):
    X, y = make_friedman1(100, random_state=0)
    plain, scaled = (regressor(max_depth=2).fit(X, y * each).predict(X) for each in (1, unit))
    assert scaled / unit == pytest.approx(plain)


def test_it_stops_early_on_noise_and_goes_on_with_a_signal():
    X, y = make_friedman1(400, random_state=0)
    model = regressor(n_trees=60, held_out=0.25, patience=10, max_depth=3)
    assert len(model.fit(X, y).trees_) > 50
    assert model.trees_[0].cover[0] == 300
    assert len(model.fit(X, np.random.default_rng(0).permutation(y)).trees_) < 15


def test_a_class_of_one_row_is_never_held_out():
    y = np.append(np.arange(40) // 20, np.arange(2, 22))
    model = classifier(n_trees=1, held_out=0.5).fit(np.arange(60)[:, None], y)
    assert model.trees_[0].counts[0].tolist() == [10, 10] + [1] * 20


def test_on_few_rows_it_stops_by_cross_validation_and_learns_from_all():
    X, y = make_friedman1(60, random_state=0)
    model = classifier(n_trees=60, held_out=0.1, patience=10).fit(X, np.arange(60) % 3 == 0)
    assert len(model.trees_) < 15
    assert model.trees_[0].cover[0] == 60
    assert len(regressor(n_trees=60, held_out=0.1, max_depth=2).fit(X, y).trees_) > 30


def test_rows_that_spread_over_branches_are_boosted_as_they_are_predicted():
    X, y = make_friedman1(80, random_state=0)
    X[::3, 3], seen = np.nan, []

    def loss(y, scores):
        seen.append(scores)
        return scores - y, 1.0

    model = regressor(loss=loss, n_trees=3).set_params(tree=TreeRegressor(missing="fractional"))
    assert model.fit(X, y).predict(X) == pytest.approx(seen[-1])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"loss": lambda y, scores: ((y - scores) ** 2).mean()}, "one number for each"),
        ({"loss": lambda y, scores: (y * np.nan, y)}, "NaN or infinite"),
        ({"loss": lambda y, scores: (y[1:], y)}, "shapes"),
        ({"loss": "log_loss"}, "squared_error"),
        ({"loss": "poisson"}, "0 or more"),
        ({"link": "exp"}, "of your own"),
    ],
)
def test_a_loss_that_cannot_work_is_refused_with_the_reason(options, message):
    with pytest.raises((ComponentError, ValueError), match=message):
        regressor(**options).fit([[0], [1], [2]], [-1, 0, 1])


def test_boosting_refuses_a_criterion_that_it_would_ignore():
    with pytest.raises(ValueError, match="would ignore 'entropy'"):
        EnsembleClassifier("entropy", "gradient_boosting").fit([[0], [1]], [0, 1])


@pytest.mark.parametrize("pool", ["rotation_forest", "oblique_forest", "blend"])
def test_a_pool_that_would_ignore_feature_costs_is_refused(pool):
    X, y = make_friedman1(60, random_state=0)
    with pytest.raises(ComponentError, match="feature costs"):
        EnsembleClassifier("eg2(costs=((x0, 9),))", pool).fit(X, y > 14)


def test_blend_refuses_a_criterion_with_an_aim_or_values_of_its_own():
    X, y = make_friedman1(60, random_state=0)
    with pytest.raises(ComponentError, match="an aim or values of its own"):
        EnsembleClassifier("fair(protected=g)", "blend").fit(X, y > 14, extra={"g": X[:, 0] > 0.5})
    with pytest.raises((ComponentError, ValueError), match="values of its own"):
        EnsembleRegressor("uplift", "blend").fit(X, y, extra={"treatment": np.arange(60) % 2})


@pytest.mark.parametrize("rows", [np.ones((3, 3)), np.zeros((3, 2)), [[1, np.nan]] * 3])
def test_a_grower_refuses_statistics_that_do_not_suit_its_criterion(rows):
    table = Table(Schema((Feature("x"),)), np.eye(3, 1), y=np.arange(3.0))
    with pytest.raises(ValueError, match="statistics"):
        Grower(table, "squared_error").with_statistics(rows)
