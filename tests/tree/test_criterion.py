"""Whatever users write as a criterion: compiled if it can be, slow if not, loud when it fails."""

import dataclasses
import functools
import math
import sys
import types
import warnings

import attrs
import numba
import numpy as np
import pytest
import scipy.stats
from sklearn.model_selection import GridSearchCV

import silvics
from silvics import ComponentError, EnsembleClassifier, SlowCriterionWarning, TreeClassifier
from silvics.compiler import kernels
from tests.reference import growing
from tests.tree.problems import assert_same_nodes, problem_of

pytestmark = pytest.mark.filterwarnings("error")

_random = np.random.default_rng(0)
X, Y = _random.normal(size=(30, 2)), _random.integers(3, size=30)
LINE = np.arange(8.0)[:, None], [0, 1] * 4
TARGET = 1
COSTS = np.array([1.0, 2.0, 0.5])
LISTED = [1, 2.5, 0.5]


@pytest.fixture
def may_be_slow():
    with warnings.catch_warnings(action="ignore", category=SlowCriterionWarning):
        yield


def assert_as_in_python(criterion):
    tree = TreeClassifier(criterion, max_depth=3).fit(X, Y).tree_
    with np.errstate(all="ignore"):
        twin = growing.grow(problem_of(X, Y, criterion, max_depth=3))
    assert_same_nodes(growing.unflatten(tree), twin)


def rows_left(criterion):
    return TreeClassifier(criterion, max_depth=1).fit(*LINE).tree_.counts[1].sum()


def purity(counts):
    return sum([row.max() for row in counts]) / counts.sum()


def tsallis(row, q=2.0, *, scale=1.0):
    return scale * (1 - (row[0] ** q + row[1] ** q + row[2] ** q) / (row[0] + row[1] + row[2]) ** q)


def with_helpers(counts, q=3.0, *, impurity=tsallis, name="tsallis", cap=None):
    total = -impurity(counts[0], q) - tsallis(counts[1], scale=0.1)
    if cap is not None:
        total = min(total, cap)
    return total if name == "tsallis" else -total


def weighing(costs, counts):
    return counts[0, 0] * costs[2] - counts[0, 1]


def with_globals(counts):
    return silvics.gini_gain(counts) * COSTS[1] + LISTED[int(counts[0, 0]) % 3] / math.pi / 100


def closure(power):
    def lifted(value):
        return value**power

    return lambda counts: lifted(counts[0, 0]) - counts[0, 1]


def divides_its_table(counts):
    counts /= counts.sum()
    return counts[0, 0] - counts[0, 1]


def assigns_to_its_table(counts):
    counts[0, 0] -= counts[0, 1]
    return counts[0, 0]


def halvings(n):
    return 0 if n <= 1 else 1 + halvings(n // 2)


def negated(function):
    @functools.wraps(function)
    def wrapper(*arguments):
        return -function(*arguments)

    return wrapper


@dataclasses.dataclass
class Callable:
    costs: np.ndarray
    power: int = 2

    def __call__(self, counts):
        return counts[0, 0] ** self.power - counts[0, 1] * self.costs[1]


@attrs.frozen
class WithMethods:
    q: float = 2.0
    cap: float | None = None
    kind: str = "sum"

    @property
    def exponent(self):
        return self.q + 1

    def impurity(self, row):
        return tsallis(row, self.exponent) if self.cap is None else 0.0

    def score(self, counts):
        left, right = self.impurity(counts[0]), self.impurity(counts[1])
        return -(left + right) if self.kind == "sum" else -max(left, right)

    def choose(self, splits, n_features):
        return len(splits) - 1 if self.score(splits[0].counts) < -0.5 else 0


COMPILED = {
    "function": purity,
    "lambda": lambda counts: counts[0, 0] > counts[1, 0],
    "helpers and defaults": with_helpers,
    "partial": functools.partial(with_helpers, q=0.5, cap=-9.0, name="other"),
    "partial from the left": functools.partial(weighing, COSTS),
    "globals": with_globals,
    "closure": closure(1.5),
    "decorated": negated(purity),
    "recursive helper": lambda counts: halvings(int(counts[0, 0])) - counts[0, 1],
    "njit": numba.njit(purity),
    "callable object": Callable(COSTS),
    "methods, None and text": WithMethods(kind="max"),
    "divides its table": divides_its_table,
    "assigns to its table": assigns_to_its_table,
    "infinite": lambda counts: np.inf if counts[0].sum() > 3 else -np.inf,
}


@pytest.mark.parametrize("form", COMPILED)
def test_each_form_compiles_and_scores_as_in_python(form):
    assert_as_in_python(COMPILED[form])


def test_a_plain_function_sees_every_cut():
    fitted = TreeClassifier(lambda counts: -counts[0].sum(), max_depth=1)
    assert fitted.fit([[0], [1], [2], [3]], [0, 0, 1, 1]).tree_.threshold[0] == 0.5


def near_global(counts):
    return -abs(counts[0].sum() - TARGET)


def test_a_changed_global_is_used_at_the_next_fit(monkeypatch):
    assert rows_left(near_global) == 1
    monkeypatch.setitem(globals(), "TARGET", 3)
    assert rows_left(near_global) == 3


def test_changes_inside_arrays_lists_and_modules_are_used_at_the_next_fit():
    array, listed, module = np.zeros(1), [1], types.ModuleType("settings")
    module.target = 0

    def criterion(counts):
        return -abs(counts[0].sum() - array[0] - listed[0] - module.target)

    assert rows_left(criterion) == 1
    array[0], listed[0], module.target = 1, 3, 3
    assert rows_left(criterion) == 7


def near_option(counts, *, target=1.0):
    return -abs(counts[0].sum() - target)


@attrs.frozen
class NearField:
    target: float = 1.0

    def score(self, counts):
        return -abs(counts[0].sum() - self.target)


@pytest.mark.parametrize("criterion", [near_option, NearField()])
def test_a_grid_search_over_an_option_compiles_once(criterion):
    rows_left(criterion)
    compiled = set(kernels._callbacks)
    search = GridSearchCV(
        TreeClassifier(criterion, max_depth=1),
        {"criterion__target": [2.0, 3.0, 5.0]},
        scoring=lambda model, X, y: model.tree_.counts[1].sum(),
        cv=[(np.arange(8), np.arange(8))],
    )
    assert search.fit(*LINE).cv_results_["mean_test_score"].tolist() == [2, 3, 5]
    assert set(kernels._callbacks) == compiled


@attrs.frozen
class LeastScore:
    least: float = 0.0

    def score(self, counts):
        return float(counts[0].sum())

    def choose(self, splits, n_features):
        return 0 if splits[0].score >= self.least else None


def test_a_choice_that_reads_an_option_compiles_once():
    TreeClassifier(LeastScore()).fit(*LINE)
    compiled = set(kernels._callbacks)
    leaves = [TreeClassifier(LeastScore(n)).fit(*LINE).get_n_leaves() for n in (5.0, 7.0, 8.0)]
    assert leaves == [4, 2, 1]
    assert set(kernels._callbacks) == compiled


def test_code_typed_at_a_prompt_compiles_and_can_be_typed_again():
    typed = {}
    exec("def criterion(counts): return -abs(counts[0].sum() - target())", typed)
    for target in (2, 5):
        exec(f"def target(): return {target}", typed)
        assert rows_left(typed["criterion"]) == target


def with_axis(counts):
    return counts.max(axis=1).sum()


def with_scipy(counts):
    return -scipy.stats.entropy(counts[0])


def dividing_by_zero(counts):
    shares = counts / counts.sum(axis=1, keepdims=True)
    return np.nansum(counts * np.log2(shares))


class SlowChoice(NearField):
    def choose(self, splits, n_features):
        return max(range(len(splits)), key=lambda at: splits[at].counts.max(axis=1).sum())


@pytest.mark.parametrize(
    ("criterion", "advice"),
    [
        (with_axis, r"'with_axis'.*test_criterion.py line \d+.*silvics.row_max\(counts\)"),
        (with_scipy, r"silvics.entropy\(row\)"),
        (dividing_by_zero, r"silvics.row_shares\(counts\)"),
        (SlowChoice(), "'SlowChoice'.*row_max"),
        (functools.partial(np.linalg.norm, ord=1), "could not be compiled"),
    ],
)
def test_what_numba_refuses_grows_the_same_tree_with_one_warning(criterion, advice):
    with pytest.warns(SlowCriterionWarning, match=advice) as caught:
        assert_as_in_python(criterion)
    assert [warning.filename for warning in caught] == [__file__]


def test_a_pool_of_slow_trees_warns_once_and_equals_the_compiled_one():
    def forest(criterion):
        model = EnsembleClassifier(criterion, "bagging(n_trees=3)", n_jobs=2, random_state=0)
        return model.fit(X, Y).predict_proba(-X)

    with pytest.warns(SlowCriterionWarning) as caught:
        slow = forest(with_axis)
    assert [warning.filename for warning in caught] == [__file__]
    np.testing.assert_array_equal(slow, forest(purity))


@attrs.frozen
class Doubled:
    """Its statistics lack a column of ones, so the grower adds one that it must not see."""

    def statistics(self, table):
        return np.eye(3)[table.y] * [1, 1, 2]

    def score(self, sums):
        return purity(sums)

    def choose(self, splits, n_features):
        return 0 if splits[0].counts.shape[1] == 3 and splits[0].depth < 3 else None

    def value(self, sums):
        return sums + 1


class SlowDoubled(Doubled):
    def score(self, sums):
        return with_axis(sums)

    def choose(self, splits, n_features):
        return super().choose(splits, n_features)

    def value(self, sums):
        return np.apply_along_axis(lambda row: row + 1, 0, sums)


def test_statistics_and_values_that_do_not_compile_give_the_same_forest():
    def forest(criterion):
        return EnsembleClassifier(criterion, "bagging(n_trees=3)", random_state=0).fit(X, Y)

    with pytest.warns(SlowCriterionWarning) as caught:
        slow = forest(SlowDoubled())
    assert len(caught) == 1
    np.testing.assert_array_equal(slow.predict_proba(-X), forest(Doubled()).predict_proba(-X))
    for tree in slow.trees_:
        np.testing.assert_array_equal(tree.values, tree.counts * [1, 1, 2] + 1)


def test_an_object_that_keeps_count_runs_as_python_so_that_it_can():
    class Counting:
        calls = 0

        def score(self, counts):
            self.calls += 1
            return 0.0

    counting = Counting()
    with pytest.warns(SlowCriterionWarning):
        rows_left(counting)
    assert counting.calls == 7


def raising(counts):
    if counts[0].sum() == 3:
        raise ValueError("three")
    return 0.0


def not_a_number(counts):
    return np.nan if counts[0].sum() == 3 else 0.0


def past_the_table(counts):
    return counts[0, 2 * (counts[0].sum() == 3)]


def in_python(function):
    """The same function, in a form that numba does not compile."""
    return functools.wraps(function)(lambda counts, **_: function(counts))


@pytest.mark.usefixtures("may_be_slow")
@pytest.mark.parametrize("form", [lambda function: function, in_python], ids=["compiled", "slow"])
@pytest.mark.parametrize(
    ("criterion", "what"),
    [
        (raising, "raised ValueError"),
        (not_a_number, "returned NaN"),
        (past_the_table, "raised Index"),
    ],
)
def test_a_failure_names_the_criterion_and_shows_the_table(criterion, what, form):
    with pytest.raises(ComponentError, match=f"'{criterion.__name__}' {what}") as caught:
        rows_left(form(criterion))
    assert str(np.array([[2.0, 1], [2, 3]])) in str(caught.value)


def test_a_failure_on_another_thread_keeps_its_traceback():
    with pytest.raises(ComponentError, match="three") as caught:
        EnsembleClassifier(raising, n_jobs=2, random_state=0).fit(X, Y)
    assert isinstance(caught.value.__cause__, ValueError)


@pytest.mark.usefixtures("may_be_slow")
@pytest.mark.parametrize(
    ("criterion", "what"),
    [
        (lambda counts: None, "returned None"),
        (lambda counts: "1", "returned '1'"),
        (lambda counts: counts[0], "returned array"),
        (lambda counts, y: 0.0, "missing 1 required positional argument"),
    ],
)
def test_a_score_must_be_one_number_from_one_table(criterion, what):
    with pytest.raises(ComponentError, match=what):
        rows_left(criterion)


@attrs.frozen
class Choosing:
    answer: float

    def score(self, counts):
        return 0.0

    def choose(self, splits, n_features):
        return self.answer + 0 * splits[int(self.answer == 9)].n_cuts


@pytest.mark.parametrize("answer", [-1.0, 1.0, 0.5, math.nan])
def test_a_choice_must_be_a_position(answer):
    with pytest.raises(ComponentError, match=f"'Choosing' chose {answer}, which is neither"):
        rows_left(Choosing(answer))


def test_a_choice_that_raises_is_blamed():
    with pytest.raises(ComponentError, match=r"'Choosing' raised IndexError.*when choosing"):
        rows_left(Choosing(9.0))


@pytest.mark.skipif(sys.version_info < (3, 14), reason="annotations were evaluated at once")
def test_lazy_annotations_of_a_criterion_a_pruner_and_a_measure_are_not_evaluated():
    def criterion(counts: Unimported, power: Unimported = 1) -> Unimported:  # noqa: F821
        return silvics.gini_gain(counts) ** power

    class Pruner:
        def prune(self, tree: Unimported, table: Unimported) -> Unimported:  # noqa: F821
            return tree

    def measure(a: Unimported, b: Unimported) -> Unimported:  # noqa: F821
        return float((a.labels != b.labels).mean())

    X, y = [[0], [1], [2], [3]], [0, 0, 1, 1]
    tree = silvics.TreeClassifier(criterion, pruning=Pruner())
    forest = silvics.EnsembleClassifier(tree, "random_forest(n_trees=2, bootstrap=false)").fit(X, y)
    assert forest.predict(X).tolist() == y
    assert not silvics.diversity(forest, X, measure).any()
