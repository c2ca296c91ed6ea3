"""A component that raises, or returns what its protocol forbids, is blamed by name."""

import attrs
import numpy as np
import pytest

from silvics import AdditiveRule, ComponentError, DynamicRule, EnsembleClassifier, Pool, diversity

X, Y = np.arange(30.0)[:, None], np.arange(30) // 5 % 2


def fit(**settings):
    settings = {
        "pool": "bagging(n_trees=4)",
        "validation": "training",
        "random_state": 0,
    } | settings
    return EnsembleClassifier(**settings).fit(X, Y)


def culprit(**methods):
    return type("Culprit", (), {name: staticmethod(each) for name, each in methods.items()})()


def blamed(kind, what):
    return pytest.raises(ComponentError, match=f"(?s)^The {kind} 'Culprit' .*{what}")


@pytest.mark.parametrize(
    ("make", "what"),
    [
        (lambda tree: 1 / 0, "raised ZeroDivisionError"),
        (lambda tree: [tree], "not a Pool"),
        (lambda tree: Pool([]), "at least one tree"),
        (lambda tree: Pool([tree], [1, 1]), "needs 1 finite weights"),
        (lambda tree: Pool([tree, tree], [1, -1]), "none negative"),
        (lambda tree: Pool([tree], [np.nan]), "finite weights"),
        (
            lambda tree: Pool([attrs.evolve(tree, first_child=tree.first_child + 999)]),
            "child index",
        ),
        (lambda tree: Pool([tree.with_values(-tree.counts)]), "unless there is a link"),
    ],
)
def test_pools(make, what):
    with blamed("pool", what):
        fit(pool=culprit(generate=lambda table, grower, seed: make(grower.grow(table.weights))))


@pytest.mark.parametrize("weights", [np.ones(3), np.zeros(30), np.full(30, np.nan)])
def test_a_pool_that_gives_the_grower_bad_weights(weights):
    with blamed("pool", "raised ValueError: weights"):
        fit(pool=culprit(generate=lambda table, grower, seed: grower.grow(weights)))


@pytest.mark.parametrize(
    "kept", [[0], [0, 0], [0, 4], [-1, 0], [0.0, 1.0], [True, False], [[0, 1]], None]
)
def test_selectors(kept):
    with blamed("selector", "was asked for 2 distinct positions from 0 to 3"):
        fit(selector=culprit(select=lambda evidence, sizes: [kept]), keep=2)


def test_a_selector_must_answer_each_size():
    with blamed("selector", "gave 1 selections for 2 sizes"):
        fit(selector=culprit(select=lambda evidence, sizes: [[0]]), keep=(1, 2))


@pytest.mark.parametrize("name", ["nodes", "labels", "correct", "accuracy", "y", "weights"])
def test_the_evidence_cannot_be_written_to(name):
    with blamed("selector", "read-only"):
        fit(
            selector=culprit(select=lambda evidence, sizes: getattr(evidence, name).fill(0)), keep=2
        )


@pytest.mark.parametrize(
    ("make", "what"),
    [
        (lambda values: values, "not an AdditiveRule or a DynamicRule"),
        (lambda values: AdditiveRule(values[1:]), "for each of the 4 trees"),
        (lambda values: AdditiveRule([each.T for each in values]), r"\[node, class\]"),
        (lambda values: AdditiveRule([each * 0 for each in values]), "in tree 0, node 0"),
        (lambda values: AdditiveRule([each - 1 for each in values]), "none negative"),
        (lambda values: AdditiveRule(values, np.zeros(4)), "not all zero"),
        (lambda values: DynamicRule(None, {}), "needs a method predict_proba"),
        (lambda values: DynamicRule(culprit(predict_proba=max), {"a": [1]}), "arrays of numbers"),
    ],
)
def test_combiners(make, what):
    def rule(evidence, kept):
        return make([evidence.trees[at].counts for at in kept])

    with blamed("combiner", what):
        fit(combiner=culprit(fit=rule))


def test_a_combiner_may_put_other_trees_in_the_kept_ones_places():
    def stumps(evidence, kept):
        return Pool([evidence.trees[at].pruned(leaves=[0]) for at in kept])

    model = fit(combiner=culprit(fit=stumps), keep=(1, 2), validation="training")
    assert [tree.n_nodes for tree in model.trees_] == [1]
    assert model.keep_scores_[1] == model.score(X, Y) < 1


@pytest.mark.parametrize(
    ("make", "what"),
    [
        (lambda tree: [tree], "Pool of 1 trees, in place of 4"),
        (
            lambda tree: [attrs.evolve(tree, feature=tree.feature + 99 * ~tree.is_leaf)] * 4,
            "out of range",
        ),
    ],
)
def test_those_trees_are_checked(make, what):
    with blamed("combiner", what):
        fit(combiner=culprit(fit=lambda evidence, kept: Pool(make(evidence.trees[0]))))


@pytest.mark.parametrize(
    ("row", "what"),
    [
        ([1], "shape"),
        ([1, 1], "shares of 1"),
        ([2, -1], "shares of 1"),
        ([np.nan, 1], "shares of 1"),
    ],
)
def test_a_dynamic_rules_probabilities(row, what):
    combiner = culprit(
        fit=lambda evidence, kept: DynamicRule(combiner, {}),
        predict_proba=lambda state, query: [row] * query.n_rows,
    )
    with blamed("combiner", what):
        fit(combiner=combiner).predict(X)


@pytest.mark.parametrize(
    ("methods", "what"),
    [
        ({"matrix": lambda evidence: np.zeros(4)}, r"shape \(4,\) for 4 trees"),
        ({"matrix": lambda evidence: np.diag([0, np.inf, 0, 0])}, "inf between the trees 1 and 1"),
        ({"distance": lambda a, b: np.nan}, "NaN between the trees 0 and 0"),
        ({"distance": lambda a, b: a.labels != b.labels}, "raised ValueError"),
        ({"distance": lambda a, b: a.labels.sort()}, "read-only"),
    ],
)
def test_measures_even_inside_a_selector(methods, what):
    model = EnsembleClassifier(pool="bagging(n_trees=4)", selector="cluster", keep=2)
    with blamed("measure", what):
        model.set_params(selector__measure=culprit(**methods)).fit(X, Y)


def test_a_plain_function_is_a_measure_and_may_ask_for_the_labels():
    def lead(a, b, y):
        return np.mean(a.labels == y) - np.mean(b.labels == y)

    forest = fit()
    accuracy = np.array([forest.get_tree(at).score(X, Y) for at in range(4)])
    np.testing.assert_allclose(diversity(forest, X, lead, y=Y), accuracy[:, None] - accuracy)
    with pytest.raises(ValueError, match="'lead' needs true labels; pass y"):
        diversity(forest, X, lead)
