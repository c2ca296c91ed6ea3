import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from silvics import EnsembleRegressor, TreeClassifier, TreeRegressor, to_onnx
from tests.samples import (
    AWKWARD,
    ENCODED,
    LINKS,
    MODELS,
    PROJECTIONS,
    deep_tree,
    encoded,
    ensemble,
    fitted,
    mixed,
    queries,
    with_encodings,
    with_link,
)

onnx = pytest.importorskip("onnx")
onnxruntime = pytest.importorskip("onnxruntime")


def column_for(given, column):
    if given.type == "tensor(string)":
        return np.array([["" if pd.isna(each) else str(each)] for each in column], object)
    if column.dtype.kind == "M":
        column = (column - pd.Timestamp(0)).dt.total_seconds()
    return column.to_numpy(float)[:, None]


def run(model, X, **options):
    onnx.checker.check_model(graph := to_onnx(model, **options), full_check=True)
    session = onnxruntime.InferenceSession(graph.SerializeToString())
    if isinstance(X, np.ndarray):
        return session.run(None, {"X": X})
    return session.run(None, {i.name: column_for(i, X[i.name]) for i in session.get_inputs()})


def assert_same(model, X):
    labels, proba = run(model, X)
    assert labels.tolist() == model.predict(X).tolist()
    np.testing.assert_array_equal(proba, model.predict_proba(X))


def gappy(n_rows=400):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 4)).round(1)
    X[rng.random(X.shape) < 0.2] = np.nan
    return X, rng.choice([10, 20, 30], n_rows)


@pytest.mark.parametrize("name", MODELS)
def test_nominal_unseen_missing_and_infinite_values_give_the_same_bits(name):
    assert_same(model := fitted(name), queries(model))


def test_ties_that_rounding_decides_fall_the_same_way():
    X, y = gappy()
    model = ensemble(n_trees=6, max_depth=9).fit(X, y)
    X = np.random.default_rng(1).permuted(np.tile(X, (50, 1)), axis=0)
    second, first = np.sort(model.predict_proba(X))[:, -2:].T
    assert (first == second).any()
    assert ((first > second) & (first < second + 1e-12)).any()
    assert_same(model, X)


def test_a_scikit_learn_forest_keeps_its_labels_on_missing_values():
    X, y = gappy()
    forest = RandomForestClassifier(8, random_state=0).fit(X[::2], y[::2])
    np.testing.assert_array_equal(run(forest, X)[0], forest.predict(X))
    boosted = AdaBoostClassifier(n_estimators=5).fit(X := np.nan_to_num(X), y)
    np.testing.assert_array_equal(run(boosted, X)[0], boosted.predict(X))


def test_a_single_scikit_learn_tree_keeps_its_labels_and_numbers():
    X, y = gappy()
    assert_same(DecisionTreeClassifier(max_depth=5, random_state=0).fit(X[::2], y[::2]), X)
    regressor = DecisionTreeRegressor(max_depth=5, random_state=0).fit(X[::2], y[::2])
    np.testing.assert_array_equal(run(regressor, X)[0], regressor.predict(X))
    with pytest.raises(ValueError, match="predicts 2 targets"):
        to_onnx(regressor.fit(X, np.column_stack([y, y])))
    with pytest.raises(ValueError, match="not fitted"):
        to_onnx(DecisionTreeClassifier())


@pytest.mark.parametrize("y", [[10, 20], [False, True], [1.0, 2.0], ["é", "o'k"]])
def test_labels_keep_their_type_and_nothing_is_rounded_to_float32(y):
    X = np.array([[1700000000.0], [1700000030.0]])
    labels = run(TreeClassifier().fit(X, y), X)[0].tolist()
    assert (labels, type(labels[0])) == (y, type(y[0]))


def test_a_deep_tree_runs():
    assert_same(*deep_tree())


@pytest.mark.parametrize("nominal_split", ["multiway", "binary"])
def test_many_levels_and_names_that_the_graph_also_uses(nominal_split):
    rng = np.random.default_rng(0)
    words = [*AWKWARD, *(f"w{number}" for number in range(300))]
    X = pd.DataFrame({"label": rng.choice(words, 900), "v0": rng.choice(words[:40], 900)})
    assert_same(TreeClassifier(nominal_split=nominal_split).fit(X[:600], rng.choice(3, 600)), X)


def test_common_spellings_of_a_level_are_that_level():
    model = TreeClassifier(categorical_features=[0]).fit(
        [[1.0], [2.0], [np.nan], [3]], list("bcda")
    )
    labels, _ = run(model, pd.DataFrame({"x0": ["1", "1.0", "2", "", "nan", "7"]}))
    assert labels.tolist() == list("bbcdda")


def test_the_graph_uses_only_operators_that_old_runtimes_have():
    graph = to_onnx(fitted("average"))
    assert graph.ir_version <= 8
    assert {each.domain: each.version for each in graph.opset_import} == {"": 16, "ai.onnx.ml": 3}


def test_what_cannot_be_exported_is_refused_with_the_way_out():
    with pytest.raises(ValueError, match=r"'lca' .* no ONNX form"):
        to_onnx(ensemble(combiner="lca").fit(*mixed()))
    with pytest.raises(TypeError, match=r"pipeline\[-1\]"):
        to_onnx(make_pipeline(TreeClassifier()).fit(*gappy()))
    with pytest.raises(ValueError, match=r"'x' .* spelled alike"):
        to_onnx(TreeClassifier().fit(pd.DataFrame({"x": [1, "1", "a"]}), [0, 1, 1]))


@pytest.mark.parametrize("name", ENCODED)
def test_ranks_and_intervals_give_the_same_bits(name):
    assert_same(*encoded(name))


@pytest.mark.parametrize("discretiser", ["equal_frequency", "mdl"])
def test_a_discretised_model_of_numbers_still_takes_one_matrix(discretiser):
    X, y = gappy()
    assert_same(
        TreeClassifier(discretiser=discretiser).fit(X, y), np.vstack([X, X + np.inf, X - np.inf])
    )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("nominal_split", [None, "binary"])
def test_thousands_of_values_take_little_room_for_each(nominal_split):
    X, y = with_encodings(2000, 5000)
    model = ensemble(n_trees=4, max_depth=None).set_params(tree__nominal_split=nominal_split)
    trees = model.fit(X[:4000], y[:4000]).trees_
    assert_same(model, X)
    allowed = sum(12 * len(tree.levels) + 60 * tree.n_nodes for tree in trees) + 20 * 2000
    assert to_onnx(model).ByteSize() < allowed


def test_an_identifier_leaves_no_trace():
    X = pd.DataFrame({"name": [f"person {number}" for number in range(50)], "x": range(50)})
    model = TreeClassifier().fit(X, X["x"] > 20)
    assert_same(model, X)
    assert b"person" not in to_onnx(model).SerializeToString()


@pytest.mark.parametrize("scale", [0, -1, 1 / 3, 1e9])
@pytest.mark.parametrize(
    "model", [TreeRegressor(), EnsembleRegressor(pool="bagging(n_trees=5)", random_state=0)]
)
def test_a_regressor_gives_the_same_bits(model, scale):
    X, _ = with_encodings(40, 300)
    [prediction] = run(model.fit(X, (np.arange(300) % 7 + 1) * scale), X)
    np.testing.assert_array_equal(prediction, model.predict(X), strict=True)


@pytest.mark.parametrize("dtype", ["float32", np.float32])
def test_float32_inputs_give_what_the_model_gives_for_the_decimals(dtype):
    X, y = gappy()
    model = ensemble(max_depth=None).fit(X[::2], y[::2])
    proba = run(model, X.astype(np.float32), dtype=dtype)[1]
    np.testing.assert_array_equal(proba, model.predict_proba(X))


def test_float32_is_refused_for_unix_times():
    model = TreeClassifier().fit(1.7e9 + np.arange(90.0)[:, None], np.arange(90) % 2)
    with pytest.raises(ValueError, match='dtype="float64"'):
        to_onnx(model, dtype="float32")


def test_one_hot_booleans_are_ones_and_zeros_in_one_matrix():
    X, y = mixed()
    X = pd.get_dummies(X.drop(columns="sold on")).assign(
        always=True, maybe=pd.array(np.array([True, False, None])[np.arange(160) % 3], "boolean")
    )
    model = ensemble(max_depth=None).fit(X, y)
    X.loc[::5, "always"] = False
    labels, proba = run(model, X.to_numpy(float, na_value=np.nan))
    np.testing.assert_array_equal(proba, model.predict_proba(X))
    assert labels.tolist() == model.predict(X).tolist()


@pytest.mark.parametrize("kind", [int, float])
def test_beside_text_a_boolean_may_be_spelled_as_a_number(kind):
    (X, _), model = mixed(), fitted("multiway")
    proba = run(model, X.astype({"used": kind}))[1]
    np.testing.assert_array_equal(proba, model.predict_proba(X))


def test_each_input_has_its_features_name_and_only_a_clash_renames_an_output():
    def names(*columns):
        X = pd.DataFrame(dict(zip(columns, ([1, 2], ["a", "b"], ["c", "d"], [3, 4]))))
        graph = to_onnx(TreeClassifier().fit(X, [0, 1]), dtype="float32").graph
        return [each.name for each in graph.input], [each.name for each in graph.output]

    assert names("v1", "v0", "v3", "v2") == (["v1", "v0", "v3", "v2"], ["label", "probabilities"])
    assert names("v1", "label") == (["v1", "label"], ["label_", "probabilities"])


@pytest.mark.parametrize("projections", [None, PROJECTIONS])
@pytest.mark.parametrize("link", [None, *LINKS])
def test_links_and_projections_give_the_models_predictions(link, projections):
    model = with_link(link, projections=projections)
    assert model.model_.pool.has_projections == bool(projections)
    X = queries(model)
    wanted = getattr(model, "predict_proba", model.predict)(X)
    np.testing.assert_allclose(run(model, X)[-1], wanted, rtol=1e-13 * (link in ("softmax", "exp")))


@pytest.mark.parametrize("as_loop", [False, True])
def test_rows_on_the_threshold_of_a_projection_go_the_same_way(as_loop, monkeypatch):
    monkeypatch.setattr("silvics.formats.onnx_export.is_smaller_as_loop", lambda _: as_loop)
    X = np.random.default_rng(0).integers(8, size=(3000, 3)) / 10
    X = pd.DataFrame(X, columns=list("abc")).assign(word=list("xyz") * 1000)
    y = (X["a"] + X["b"] + X["c"] + (X["word"] == "x") / 3) * 10 // 3
    assert_same(with_link(None, X[:60], y[:60], projections=((1, 1, 1, 0), (1, 0, 1, 0))), X)


def test_many_classes_take_room_only_where_a_leaf_has_them():
    X, y = np.random.default_rng(0).normal(size=(900, 3)), np.arange(900) % 300
    model = ensemble(n_trees=2, max_depth=None).set_params(tree__min_samples_leaf=3).fit(X, y)
    assert_same(model, X[:50])
    assert to_onnx(model).ByteSize() < 120 * sum(tree.n_nodes for tree in model.trees_)


def test_float32_applies_to_each_numeric_input():
    inputs = to_onnx(fitted("multiway"), dtype="float32").graph.input
    kinds = [onnx.TensorProto.DataType.Name(each.type.tensor_type.elem_type) for each in inputs]
    assert kinds == ["FLOAT", "STRING", "FLOAT", "STRING"]


@pytest.mark.parametrize("dtype", ["float16", int, "flaot"])
def test_another_dtype_is_refused(dtype):
    with pytest.raises(ValueError, match="'float64' or 'float32'"):
        to_onnx(fitted("leaf"), dtype=dtype)
