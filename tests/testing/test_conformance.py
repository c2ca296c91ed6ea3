import itertools
import math
import threading

import attrs
import numpy as np
import pytest
from hypothesis import settings

import silvics
from silvics import AdditiveRule, DynamicRule, Pool
from silvics.registry import installed, options_of
from silvics.testing import assert_conforms, check
from silvics.testing.conformance import LAWS
from silvics.testing.laws import Law, try_law

BUNDLED = [
    (kind, entry.name)
    for kind in LAWS
    for entry in installed().entries(kind)
    if entry.plugin.endswith("(silvics)")
]
#: Of the pools that do the most for each example.
FEWER_EXAMPLES = {"blend": 8, "gradient_boosting": 40, "oblique_forest": 40, "rotation_forest": 40}
TICKS = itertools.count()


def component(**members):
    """A component with these declarations, and these functions as its methods."""
    methods = {name: staticmethod(each) for name, each in members.items() if callable(each)}
    return type("Wrong", (), members | methods)()


def failure_of(kind, wrong, statement):
    """What the kit says of the law with these words, which must be broken."""
    law = next(law for law in LAWS[kind](wrong) if statement in law.statement)
    finding = try_law(law, wrong, examples=1000) if isinstance(law, Law) else law
    assert finding.status == "FAILED"
    return finding.detail


@pytest.mark.parametrize(("kind", "name"), BUNDLED)
def test_every_bundled_component_conforms(kind, name):
    few_trees = "(n_trees=4)" if "n_trees" in options_of(silvics.resolve(kind, name)) else ""
    examples = FEWER_EXAMPLES.get(name, max(settings.default.max_examples, 100))
    report = check(kind, name + few_trees, examples=examples)
    assert not report.failures, report
    assert "declare needs_trees" not in str(report)


def scribble(counts):
    counts[0, 0] += 1
    return 0.0


def overflow(counts):
    """Python's whole numbers never overflow, and compiled ones do."""
    return math.tanh(2 ** (62 + len(counts)))


def by_group(table):
    return np.eye(2)[table.extra["sex"]]


def summing(statistics, score=np.sum, **members):
    return component(statistics=statistics, score=score, **members)


def preparing(**members):
    return component(score=np.sum, prepare=lambda table: component(**members))


def disagreement(a, b):
    return np.mean(a.labels != b.labels)


def measure(distance, *axioms):
    return component(distance=distance, axioms=axioms)


def stump(tree, table):
    return silvics.Tree.numeric(
        feature=[0, -1, -1],
        threshold=[0.5, np.nan, np.nan],
        missing_go_to_left=[0, 0, 0],
        first_child=[1, 0, 0],
        n_children=[2, 0, 0],
        counts=tree.counts[[0, 0, 0]],
    )


def one_tree(table, grower, seed):
    return Pool([grower.grow(table.weights)])


def overflowing(table, grower, seed):
    return Pool([grower.grow(table.weights)], bias=1e4, link="exp")


def by_thread(table, grower, seed):
    def weights(random):
        return table.weights * (1 + (threading.current_thread() is not threading.main_thread()))

    return Pool(grower.grow_many(50, weights, seed))


def dynamic(predict_proba, rehearsal=None, **methods):
    def fit(evidence, kept):
        return DynamicRule(combiner, {}, rehearsal)

    combiner = component(fit=fit, predict_proba=predict_proba, **methods)
    return combiner


def plain_vote(state, query):
    return query.vote(1)


def mean_vote(state, query):
    return np.tile(query.vote(1).mean(axis=0), (query.n_rows, 1))


WRONG = {
    "criterion": [
        (lambda counts: (counts * np.log2(counts)).sum(), "finite number", "returned nan"),
        (lambda counts: 1 / counts.min(), "finite number", "returned inf"),
        (lambda counts: counts.sum(axis=1), "finite number", "not one number"),
        (lambda counts: counts[2, 0], "finite number", "IndexError"),
        (
            component(score=np.sum, score_nominal=lambda counts: np.nan),
            "finite number",
            "method: score_nominal",
        ),
        (scribble, "finite number", "wrote to its table"),
        (lambda counts: next(TICKS), "same answer", "asked again"),
        (component(score=np.sum, choose=lambda splits, n: len(splits)), "grows trees", "chose 1"),
        (component(score=np.sum, pruner="nowhere"), "declared pruner", "no pruner named"),
        (component(score=np.trace, symmetric=True), "declared symmetric", "shuffled scores"),
        (component(score=np.size, symmetric=True), "declared symmetric", "shuffled scores"),
        (component(score=lambda c: -silvics.gain(c), convex=True), "declared convex", "above"),
        (overflow, "same compiled", "but compiled 0"),
        (component(score=np.sum, missing="spread"), "declared missing", "'fractional'"),
        (summing(lambda table: table.y), "plain table", "the shape (8,)"),
        (summing(lambda table: table.target[:, None]), "plain table", "task = 'regression'"),
        (summing(lambda table: table.values), "finite number", "each must be a number"),
        (summing(lambda table: np.eye(table.n_classes)[table.y] * [1, 2]), "finite", "broadcast"),
        (summing(lambda table: by_group(table) + next(TICKS)), "same answer", "asked again"),
        (summing(lambda table: by_group(table) * table.weights[:, None]), "weight of 1", "at 3"),
        (summing(by_group, score=lambda s: (s[:, 1] / s[:, 0]).sum()), "finite", "for the sums"),
        (summing(by_group, value=lambda sums: sums), "grows trees", "a number for each class"),
        (summing(by_group, value=np.prod, task="regression", score=overflow), "same compiled", "0"),
        (
            summing(by_group, lambda sums: 0, value=overflow, task="regression"),
            "same trees compiled",
            "values",
        ),
        (summing(by_group, value=lambda s: s[1] / s[0], task="regression"), "grows", "be finite"),
        (component(score=lambda s: np.log(s[0, 1]), task="regression"), "finite", "returned nan"),
        (component(score=np.sum, prepare=lambda table: None), "plain table", "got None"),
        (preparing(score=np.trace, symmetric=True), "declared symmetric", "shuffled scores"),
        (preparing(score=np.sum, choose=lambda s, n: s[0].feature), "grows trees", "chose"),
        (component(score=np.sum, choose=lambda s, n: int(s[0].missing)), "fractional", "chose"),
    ],
    "pruner": [
        (component(prune=lambda tree, table: tree, task="regresion"), "no such task", "Did you"),
        (component(prune=lambda t, _: t.pruned(t.labels[:0]), task="any"), "in regr", "no classes"),
        (
            component(prune=lambda t, rows, grow: grow(rows.weights + 1)),
            "own rows",
            "weigh nothing",
        ),
        (
            component(prune=lambda t, _: attrs.evolve(t, counts=t.counts + 1), task="regression"),
            "counts of the rows",
            "reach",
        ),
        (component(prune=lambda tree, table: None), "sound tree", "not a Tree"),
        (component(prune=stump), "sound tree", "does not suit"),
        (component(prune=lambda t, _: t.pruned([0] * (next(TICKS) % 2))), "same answer", "again"),
        (component(prune=lambda t, _: t.with_counts(t.counts + 1)), "counts of the rows", "reach"),
    ],
    "measure": [
        (component(matrix=lambda e: e.correct @ e.correct.T, task="any"), "in regr", "no classes"),
        (lambda a, b: np.corrcoef(a.labels, b.labels)[0, 1], "finite distance", "NaN"),
        (component(matrix=lambda evidence: np.zeros((2, 2))), "finite distance", "shape (2, 2)"),
        (lambda a, b: next(TICKS), "same answer", "asked again"),
        (component(matrix=lambda e: np.outer(e.accuracy, e.accuracy)), "no true labels", "pass y"),
        (measure(lambda a, b: np.mean(a.labels > b.labels), "symmetric"), "symmetric", "d(1, 0)"),
        (measure(lambda a, b: -disagreement(a, b), "non_negative"), "non_negative", "= -"),
        (measure(lambda a, b: 1, "zero_to_itself"), "zero_to_itself", "1 from a copy"),
        (measure(disagreement, "zero_only_if_identical"), "zero_only_if", "blocks differ"),
        (measure(lambda a, b: a.labels.max() * b.labels.max(), "triangle"), "triangle", "exceeds"),
        (measure(disagreement, "symetric"), "no such axiom", "Did you mean symmetric"),
        (component(distance=disagreement, axioms="symmetric"), "as a tuple", "'symmetric'"),
    ],
    "pool": [
        (component(generate=lambda *_: []), "sound trees", "not a Pool"),
        (component(generate=lambda *a: Pool(one_tree(*a).trees, [-1])), "sound trees", "negative"),
        (
            component(generate=lambda t, g, s: Pool([g.grow(t.weights + next(TICKS))])),
            "same answer",
            "asked again",
        ),
        (component(generate=overflowing, task="regression"), "soundly", "not a finite number"),
        (component(generate=by_thread), "two threads", "on two threads"),
        (component(generate=one_tree, combiner="nowhere"), "declared combiner", "no combiner"),
    ],
    "selector": [
        (component(select=lambda e, sizes: e.y, task="regression"), "distinct", "no classes"),
        (lambda evidence, size: [0] * size, "distinct trees", "gave [0 0]"),
        (lambda evidence, size: np.arange(size) + 1, "distinct trees", "gave [1]"),
        (lambda e, size: (np.arange(size) + next(TICKS)) % e.n_trees, "same answer", "again"),
    ],
    "combiner": [
        (
            component(
                fit=lambda e, kept: AdditiveRule([e.trees[at].values * np.inf for at in kept]),
                task="regression",
            ),
            "finite numbers",
            "unsound rule",
        ),
        (
            component(fit=lambda e, kept: AdditiveRule([tree.counts for tree in e.trees])),
            "shares of 1",
            "one array [node, class] for each",
        ),
        (dynamic(lambda state, query: 2 * query.vote(1)), "shares of 1", "must be shares of 1"),
        (dynamic(lambda state, query: np.eye(query.n_classes)[query.y]), "shares of 1", "labels"),
        (dynamic(lambda s, q: np.roll(q.vote(1), next(TICKS), axis=1)), "same answer", "again"),
        (dynamic(plain_vote, np.ones((1, 1))), "shares of 1", "must be a function"),
        (dynamic(plain_vote, lambda: np.ones((1, 1))), "fitted on", "the shape (1, 1)"),
        (dynamic(mean_vote), "same alone", "among the others"),
        (dynamic(plain_vote, weigh=lambda s, q: np.ones(q.nodes.shape)), "weighs", "Its shape"),
        (dynamic(plain_vote, weigh=lambda s, q: np.zeros(q.nodes.T.shape)), "weighs", "is [0]"),
    ],
}


@pytest.mark.parametrize(
    ("kind", "wrong", "statement", "words"),
    [
        pytest.param(kind, *case, id=f"{kind}-{case[2]}")
        for kind, cases in WRONG.items()
        for case in cases
    ],
)
def test_a_wrong_component_is_caught(kind, wrong, statement, words):
    assert words in failure_of(kind, wrong, statement)


def test_cases_that_were_drawn_for_one_component_catch_another_and_are_shrunk():
    assert_conforms("selector", "top")
    (failure,) = check("selector", lambda evidence, size: [0] * size).failures
    assert "gave [0 0]" in failure.detail
    assert "tree 2" not in failure.detail


def test_a_component_that_reads_nodes_passes_with_advice_to_declare_it():
    def smallest(evidence, size):
        return np.argsort([tree.n_leaves for tree in evidence.trees], kind="stable")[:size]

    report = check("selector", smallest, examples=3)
    assert not report.failures
    assert "declare needs_trees" in str(report)
    smallest.needs_trees = True
    assert "needs_trees" not in str(check("selector", smallest, examples=3))


def test_a_pruner_that_adds_nodes_is_caught():
    def prune(tree, table):
        return tree if table.schema.nominal[0] else stump(tree, table)

    assert "It turned" in failure_of("pruner", component(prune=prune), "larger")


def test_a_pruner_that_changes_nothing_is_not_accused():
    assert_conforms("pruner", component(prune=lambda tree, table: tree), examples=40)


def test_the_counterexample_is_shrunk_and_the_line_at_fault_is_named():
    def third_class(counts):
        return counts[0, 2]

    detail = failure_of("criterion", third_class, "finite number")
    assert f"{__file__}, line {third_class.__code__.co_firstlineno + 1}" in detail
    assert sorted(detail.partition("counts:")[2].split()) == ["0", "0", "1", "1"]


def test_nothing_more_is_tried_on_a_component_that_gives_no_sound_answer():
    report = check("criterion", component(score=lambda counts: np.nan, convex=True))
    assert [finding.status for finding in report.findings] == ["FAILED"]


def test_a_criterion_that_does_not_compile_passes_with_advice():
    report = check("criterion", lambda counts: counts.max(axis=1).sum(), examples=3)
    assert not report.failures
    assert "does not compile" in str(report)
    assert "silvics.row_max" in str(report)


def test_a_criterion_may_refuse_a_table_but_not_every_table():
    def statistics(table, least=0):
        if table.target.min() < least:
            raise ValueError("the target is too low")
        return np.sqrt(table.target)[:, None]

    assert_conforms("criterion", summing(statistics, task="regression"), examples=20)
    report = check("criterion", summing(lambda table: statistics(table, 99), task="regression"))
    assert "the target is too low" in report.failures[0].detail


def test_options_are_checked_as_given():
    @attrs.frozen
    class Signed:
        convex = True
        sign: int = 1

        def score(self, counts):
            return self.sign * silvics.gini_gain(counts)

    assert_conforms("criterion", Signed, examples=10)
    with pytest.raises(AssertionError, match="FAILED  declared convex"):
        assert_conforms("criterion", Signed(sign=-1), examples=10)


@pytest.mark.parametrize(
    ("kind", "wrong", "meant"),
    [
        ("criterion", component(score=lambda counts: np.nan, convx=True), "convex"),
        ("measure", component(distance=disagreement, Axiom=("symmetric",)), "axioms"),
    ],
)
def test_a_misspelt_declaration_is_caught(kind, wrong, meant):
    assert check(kind, wrong, examples=1).failures[0].detail == f"Did you mean {meant}?"


def test_an_option_is_not_taken_for_a_misspelt_declaration():
    @attrs.frozen
    class Mixed:
        axiom: bool = True

        def distance(self, a, b):
            return disagreement(a, b)

    assert_conforms("measure", Mixed, examples=1)


def test_an_unknown_kind_is_refused():
    with pytest.raises(ValueError, match="Did you mean criterion"):
        check("criteria", "gini")
