import gc
import weakref

import numpy as np
import pytest
from scipy import sparse

import silvics
from silvics import EnsembleClassifier, resolve
from silvics_plugins._shared.neighbours.search import Search
from tests.plugins.pools_of import grown, messy, scripted
from tests.reference import catalogue

#: A spec's start, the twin's name for it, and whether the first of the tied trees decides.
METHODS = [
    ("lca(", "precision", False),
    ("lca(ties=first, ", "precision", True),
    ("lca(kind=recall, ", "recall", False),
    ("ola(", "ola", False),
    ("ola(ties=first, ", "ola", True),
    ("knora_e(", "knora_e", False),
    ("knora_u(", "knora_u", False),
    ("des_p(", "des_p", False),
]
NAMES = ["lca", "ola", "knora_e", "knora_u", "des_p", "meta_des"]


def fit(spec, evidence):
    return resolve("combiner", spec).fit(evidence, np.arange(evidence.n_trees))


def say(spec, evidence, query):
    rule = fit(spec, evidence)
    weights = rule.combiner.weigh(rule.state, query)
    return weights / weights.sum(axis=1, keepdims=True)


def slow_say(method, first, evidence, query, k):
    squares = catalogue.squared_distances(evidence.table, query.table)
    if query is evidence:
        np.fill_diagonal(squares, np.inf)
    rows = zip(query.labels.T, np.argsort(squares, kind="stable")[:, :k])
    return np.array([catalogue.say(method, evidence, *row, first) for row in rows])


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ("lca(k=5)", [1, 0, 0, 0]),  # precisions of 1, 3/4, 1/3 and 2/3
        ("lca(k=5, kind=recall)", [0, 1, 0, 0]),  # recalls of 1/3, 1, 1/2 and 2/3
        ("ola(k=5)", [0, 1, 0, 0]),  # 3, 4, 2 and 3 rows right
        ("knora_u(k=5)", [3 / 12, 4 / 12, 2 / 12, 3 / 12]),
        ("knora_e(k=5)", [0, 0, 0, 1]),  # runs of 2, 1, 0 and 3
        ("des_p(k=5)", [1 / 3, 1 / 3, 0, 1 / 3]),
        ("des_p(k=4)", [0, 0.5, 0, 0.5]),  # two rows in four are no better than a guess
        ("ola(k=2)", [0.5, 0, 0, 0.5]),
        ("ola(k=2, ties=first)", [1, 0, 0, 0]),
    ],
)
def test_worked_case_in_which_the_query_lies_before_the_first_row(spec, expected):
    labels = [[0, 1, 1, 1, 1], [0, 0, 0, 0, 1], [1, 1, 0, 1, 0], [0, 1, 0, 1, 0]]
    evidence = scripted(labels, y=[0, 1, 0, 0, 1])
    query = evidence.on(evidence.table.with_values([[-1]]))
    assert say(spec, evidence, query)[0] == pytest.approx(expected)


@pytest.mark.parametrize(("start", "method", "first"), METHODS)
def test_each_method_is_its_definition(start, method, first):
    evidence = grown(n_trees=7, n_rows=80)
    query = evidence.on(grown(1, 40, seed=7).table)
    expected, rule = slow_say(method, first, evidence, query, 5), fit(f"{start}k=5)", evidence)
    np.testing.assert_allclose(say(f"{start}k=5)", evidence, query), expected)
    np.testing.assert_allclose(rule.combiner.predict_proba(rule.state, query), query.vote(expected))


@pytest.mark.parametrize(("start", "method", "first"), METHODS[::2])
def test_auto_takes_the_smallest_best_k_with_each_row_left_out(start, method, first):
    evidence = grown(n_trees=5, n_rows=50)
    proba = {k: evidence.vote(slow_say(method, first, evidence, evidence, k)) for k in range(3, 11)}
    best = catalogue.first_best(
        list(proba), lambda k: catalogue.mean(evidence, proba[k].argmax(axis=1) == evidence.y)
    )
    rule = fit(f"{start}k=auto)", evidence)
    assert rule.state["k"] == [best]
    np.testing.assert_allclose(rule.rehearsal(), proba[best])


@pytest.mark.parametrize(("n_classes", "depth"), [(2, None), (3, 3), (14, None)])
def test_meta_des_is_naive_bayes_on_the_five_groups_of_meta_features(n_classes, depth):
    evidence = grown(n_trees=7, n_rows=80, n_classes=n_classes, max_depth=depth)
    query = evidence.on(grown(1, 40, seed=7, n_classes=n_classes).table)
    rule, expected = fit("meta_des", evidence), catalogue.meta_des(evidence, query)
    assert not expected.all()
    assert (rule.combiner.weigh(rule.state, query) == expected).all()
    assert (rule.rehearsal() == evidence.vote(catalogue.meta_des(evidence, evidence))).all()


@pytest.mark.parametrize("name", NAMES)
def test_trees_that_are_all_wrong_nearby_take_a_plain_vote(name):
    evidence = scripted([[1, 1], [1, 1], [2, 2]], y=[0, 0])
    rule = fit(name, evidence)
    assert rule.combiner.predict_proba(rule.state, evidence)[0] == pytest.approx([0, 2 / 3, 1 / 3])


@pytest.mark.parametrize("k", ["auto", 1, 10**30])
def test_a_single_validation_row_is_enough(k):
    evidence = scripted([[0], [1]], y=[1])
    rule = fit(f"lca(k={k})", evidence)
    assert rule.rehearsal().tolist() == [[0.5, 0.5]]
    assert rule.combiner.predict_proba(rule.state, evidence).tolist() == [[0, 1]]


def test_only_the_kept_trees_are_judged():
    evidence, kept = grown(), np.array([1, 4, 6])
    among_all = resolve("combiner", "lca").fit(evidence, kept)
    assert (among_all.rehearsal() == fit("lca", evidence.only(kept)).rehearsal()).all()


def test_hundreds_of_classes():
    y = np.arange(300)
    evidence = scripted([(y + 256) % 300, y], y)
    assert (say("lca(k=1)", evidence, evidence) == [0, 1]).all()


@pytest.mark.parametrize("k", ["0", "2.5", "true", "many"])
def test_a_senseless_k_is_refused(k):
    with pytest.raises(ValueError, match="k must be"):
        resolve("combiner", f"lca(k={k})")


@pytest.mark.parametrize("name", NAMES)
def test_a_saved_model_predicts_the_same_on_any_number_of_threads(name, tmp_path):
    (X, y), (X_new, _) = messy(400, 0), messy(200, 1)
    X_new.loc[0, "d"] = "never seen"
    model = EnsembleClassifier(pool="bagging(n_trees=8)", combiner=name, random_state=0).fit(X, y)
    proba = model.predict_proba(X_new)
    silvics.save(model, tmp_path / "m.silvics")
    assert (silvics.load(tmp_path / "m.silvics").predict_proba(X_new) == proba).all()
    assert (model.set_params(n_jobs=2).fit(X, y).predict_proba(X_new) == proba).all()


def sparse_words(n_rows=120):
    X = sparse.random(n_rows, 50, 0.05, "csr", random_state=0)
    return X, np.asarray(X[:, :25].sum(axis=1) > X[:, 25:].sum(axis=1)).ravel()


@pytest.mark.parametrize("name", ["lca", "meta_des"])
def test_sparse_rows_stay_sparse_in_the_model_and_predict_as_dense_ones(name, tmp_path):
    X, y = sparse_words()
    model = EnsembleClassifier(pool="bagging(n_trees=8)", combiner=name, random_state=0)
    expected = model.fit(X.toarray(), y).predict_proba(X.toarray())
    silvics.save(model.fit(X, y), tmp_path / "m.silvics")
    loaded = silvics.load(tmp_path / "m.silvics")
    assert loaded.model_.dynamic.state["coordinates"].size < X.nnz
    assert (loaded.predict_proba(X) == expected).all()


def test_the_state_holds_the_rows_and_the_index_is_built_once_and_freed_with_them(monkeypatch):
    evidence, built = scripted([[0, 1, 1]], y=[0, 1, 0]), []
    rule = fit("lca", evidence)
    state = {name: array.copy() for name, array in rule.state.items()}
    assert state["coordinates"].tolist() == [[0], [1], [2]]

    def search(*arguments):
        built.append(weakref.ref(made := Search(*arguments)))
        return made

    monkeypatch.setattr("silvics_plugins.dynamic.state.Search", search)
    for _ in range(2):
        rule.combiner.predict_proba(state, evidence)
    assert [each() is None for each in built] == [False]
    state.clear()
    gc.collect()
    assert built[0]() is None


def evidence_of(rows):
    if rows == "dense":
        return grown()
    forest = EnsembleClassifier(pool="bagging(n_trees=5)", random_state=0).fit(*sparse_words())
    return silvics.evidence(forest, *sparse_words())


def predict_from_file(rule, evidence, **changes):
    """With new arrays, as a loaded model has. None removes one."""
    state = {key: np.copy(each) for key, each in (rule.state | changes).items() if each is not None}
    return rule.combiner.predict_proba(state, evidence)


@pytest.mark.parametrize("rows", ["dense", "sparse"])
@pytest.mark.parametrize("spec", ["lca", "meta_des"])
def test_an_array_that_is_absent_or_of_another_shape_is_refused(spec, rows):
    rule = fit(spec, evidence := evidence_of(rows))
    for name, array in rule.state.items():
        for wrong in (None, array[:-1], array[None]):
            with pytest.raises(ValueError, match="missing or damaged"):
                predict_from_file(rule, evidence, **{name: wrong})


@pytest.mark.parametrize(
    ("spec", "name"),
    [
        *[("lca", name) for name in ("feature", "k", "indices", "indptr")],
        *[("meta_des", name) for name in ("nodes", "y")],
    ],
)
@pytest.mark.parametrize("value", [-1, 1000])
def test_a_position_out_of_range_is_refused_by_name(spec, name, value):
    rule = fit(spec, evidence := evidence_of("sparse"))
    with pytest.raises(ValueError, match=f"'{name}' is missing or damaged"):
        predict_from_file(rule, evidence, **{name: np.full_like(rule.state[name], value)})


@pytest.mark.parametrize("rows", ["dense", "sparse"])
@pytest.mark.parametrize("value", [np.nan, np.inf, -1e300])
def test_senseless_coordinates_still_find_rows_that_exist(rows, value):
    rule = fit("lca", evidence := evidence_of(rows))
    for name in ("coordinates", "lowest", "highest", "mean", "factor", "cap"):
        proba = predict_from_file(rule, evidence, **{name: np.full_like(rule.state[name], value)})
        np.testing.assert_allclose(proba.sum(axis=1), 1)


def test_a_fixed_k_is_fitted_with_no_search_and_predicts_with_the_same_router(monkeypatch):
    def refuse(*_):
        raise AssertionError("needless work")

    X, y = np.arange(20.0)[:, None], np.repeat([0, 1], 10)
    monkeypatch.setattr("silvics_plugins._shared.neighbours.Index.nearest_others", refuse)
    model = EnsembleClassifier(pool="bagging(n_trees=5)", combiner="lca(k=3)", random_state=0)
    model.fit(X, y)
    monkeypatch.setattr("silvics.ensemble.pool.Router", refuse)
    assert model.predict([[0], [19]]).tolist() == [0, 1]
