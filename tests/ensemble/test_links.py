"""A bias and a link, and values that live in the trees."""

from functools import partial
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

import silvics
from silvics import AdditiveRule, ComponentError, EnsembleClassifier, EnsembleRegressor, Pool

RANDOM = np.random.default_rng(0)
X = np.where(RANDOM.random((90, 3)) < 0.1, np.nan, RANDOM.normal(size=(90, 3)))
Y, NUMBERS = RANDOM.integers(3, size=90), RANDOM.normal(size=90)


class Signed:
    """Trees with random values of either sign."""

    task = "any"

    def __init__(self, **options):
        self.options = options

    def generate(self, table, grower, seed):
        trees = grower.grow_many(3, lambda _: table.weights, seed, max_depth=3, max_features=1)
        random = np.random.default_rng(0)
        trees = [tree.with_values(random.normal(size=tree.values.shape)) for tree in trees]
        return Pool(trees, [1, 0.5, 2], **self.options)


def sums_of(model):
    ends = zip(model.trees_, model.weights_, model.apply(X).T)
    return sum(weight * tree.values[nodes] for tree, weight, nodes in ends)


@pytest.mark.parametrize(("link", "function"), [("identity", lambda x: x), ("exp", np.exp)])
def test_a_regression_is_the_link_of_the_bias_and_the_weighted_sum(link, function):
    model = EnsembleRegressor(pool=Signed(bias=2, link=link)).fit(X, NUMBERS)
    assert model.weights_.tolist() == [1, 0.5, 2]
    np.testing.assert_allclose(model.predict(X), function(2 + sums_of(model))[:, 0])
    assert model.predict(X[:1]) == model.predict(pd.DataFrame(X))[0]


def test_the_bias_follows_the_classes_of_an_ordered_target():
    y = pd.Series(pd.Categorical(Y, [2, 0, 1], ordered=True))
    model = EnsembleClassifier(pool=Signed(bias=[5, 0, 1], link="softmax")).fit(X, y)
    expected = softmax(np.array([0, 1, 5]) + sums_of(model), axis=1)
    np.testing.assert_allclose(model.predict_proba(X), expected)


def test_a_selection_keeps_the_link_and_is_scored_as_it_predicts():
    pool = Signed(bias=[1, 0, 0], link="softmax")
    tree = silvics.TreeClassifier(missing="fractional")
    model = EnsembleClassifier(tree, pool, selector="top", keep=(1, 2), scoring="neg_log_loss")
    model.fit(X, Y, X_val=X, y_val=Y)
    loss = -np.log(model.predict_proba(X)[np.arange(len(Y)), Y]).mean()
    assert max(model.keep_scores_.values()) == pytest.approx(-loss)


def test_a_combiner_may_bring_a_link_and_its_values_are_then_the_trees_own():
    class Logarithms:
        def fit(self, evidence, kept):
            values = [np.log(evidence.trees[at].shares + 0.1) for at in kept]
            return AdditiveRule(values, np.full(len(kept), 0.5), link="softmax")

    model = EnsembleClassifier(pool="bagging(n_trees=2)", combiner=Logarithms()).fit(X, Y)
    assert model.trees_[0].values.min() == np.log(0.1)
    np.testing.assert_allclose(model.predict_proba(X), softmax(sums_of(model), axis=1))


def test_one_kept_tree_predicts_what_its_model_does():
    model = EnsembleClassifier(
        silvics.TreeClassifier(max_depth=2), "bagging(n_trees=1)", combiner="majority"
    ).fit(X, Y)
    np.testing.assert_array_equal(model.get_tree(0).predict_proba(X), model.predict_proba(X))
    np.testing.assert_array_equal(silvics.evidence(model, X).shares(0), model.predict_proba(X))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "unless there is a link"),
        ({"link": "exp"}, "for classes the link is 'softmax'"),
        ({"link": "softmax", "bias": [0, 0]}, "bias must be 3 finite"),
        ({"link": "softmax", "bias": [0, 0, np.nan]}, "bias must be 3 finite"),
    ],
)
def test_an_unsound_link_names_its_pool(options, message):
    with pytest.raises(ComponentError, match=f"Signed.*{message}"):
        EnsembleClassifier(pool=Signed(**options)).fit(X, Y)


def test_a_bias_needs_a_link():
    with pytest.raises(ComponentError, match="a bias but no link"):
        EnsembleRegressor(pool=Signed(bias=1)).fit(X, NUMBERS)


class Centred:
    """Grows by a criterion whose values have either sign."""

    def __init__(self, link):
        self.link = link

    def generate(self, table, grower, seed):
        criterion = SimpleNamespace(
            score=silvics.resolve("criterion", "gini").score, value=partial(np.add, -20.0)
        )
        return Pool([grower.with_criterion(criterion).grow(table.weights)], link=self.link)


def test_a_criterions_values_may_be_negative_only_under_a_link():
    pruned = silvics.TreeClassifier(max_depth=3, pruning="cost_complexity")
    [tree] = EnsembleClassifier(pruned, Centred("softmax")).fit(X, Y).trees_
    np.testing.assert_allclose(tree.values, tree.counts - 20)
    with pytest.raises(ComponentError, match=r"none negative.*unless there is a link"):
        EnsembleClassifier(pool=Centred(None)).fit(X, Y)


def test_a_regression_tree_takes_one_number_for_each_node_as_its_values():
    tree = silvics.TreeRegressor().fit([[0], [1]], [0.0, 2.0]).tree_
    assert tree.with_values([5, 6, 7]).values.tolist() == [[5], [6], [7]]


def test_a_bias_of_zeros_prints_as_zero():
    class Unbiased:
        def generate(self, table, grower, seed):
            return silvics.Pool([grower.grow(table.weights)], link="softmax")

    model = silvics.EnsembleClassifier(pool=Unbiased()).fit([[0], [1]], ["a", "b"])
    assert "The bias is 0." in model.export_text()
