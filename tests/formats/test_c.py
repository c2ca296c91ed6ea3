import ctypes
import re
import subprocess

import attrs
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st
from sklearn.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.tree import DecisionTreeClassifier

from silvics import AdditiveRule, EnsembleRegressor, TreeClassifier, TreeRegressor, save, to_c
from silvics.formats import c_packing
from silvics.formats.c_tables import columns_of, table_bytes
from tests.c_programs import WARNINGS, as_inputs, compile_c, load, run, run_on_avr
from tests.samples import (
    AWKWARD,
    ENCODED,
    LINKS,
    MODELS,
    PROJECTIONS,
    Scores,
    deep_tree,
    encoded,
    ensemble,
    fitted,
    mixed,
    queries,
    with_encodings,
    with_link,
)

HOSTILE = [*AWKWARD, "*/ #error x /*", "/*/", "??/", "a\\", "\n#error y", "\u202e", "\ud800", "é1"]


def as_typed(X):
    """Rows of short decimals, many of which equal a threshold."""
    return X.assign(**{name: X[name].round(4) for name in X.select_dtypes(float)})


def assert_agrees(folder, model, X, *flags, dtype="float32", rtol=2e-7):
    rows = as_inputs(X, model.model_.schema) if isinstance(X, pd.DataFrame) else X
    library = load(folder, to_c(model, dtype=dtype), *flags)
    out = run(library, rows, len(getattr(model, "classes_", ())), dtype)
    if out.shape[1] == 1:
        return np.testing.assert_allclose(out[:, 0], model.predict(X), rtol=rtol, atol=2e-6)
    proba = model.predict_proba(X)
    np.testing.assert_allclose(out[:, 1:], proba, rtol=0, atol=1e-6)
    chosen = proba[np.arange(len(proba)), out[:, 0].astype(int)]
    return np.testing.assert_allclose(chosen, proba.max(axis=1), rtol=0, atol=1e-6)


def numbers(n_classes=3, n_rows=400):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 4)).astype(np.float32)
    X[rng.random(X.shape) < 0.2] = np.nan
    return X, rng.integers(n_classes, size=n_rows)


@pytest.mark.parametrize("name", MODELS)
def test_nominal_unseen_missing_and_infinite_values_fare_as_in_the_model(name, tmp_path):
    assert_agrees(tmp_path, model := fitted(name), as_typed(queries(model)))


@pytest.mark.parametrize("name", ENCODED)
def test_ordered_ranked_and_discretised_features_are_given_as_the_user_has_them(name, tmp_path):
    model, X = encoded(name)
    assert_agrees(tmp_path, model, as_typed(X))


@pytest.mark.parametrize("split", ["multiway", "binary"])
def test_hundreds_of_values_split_by_the_textbook_take_tables_in_proportion(split, tmp_path):
    model = TreeClassifier("entropy", nominal_split=split).fit(*with_encodings(300))
    assert_agrees(tmp_path, model, as_typed(with_encodings(310, seed=1)[0]))
    tree = model.tree_
    assert table_bytes(model.model_) < 16 * tree.n_nodes + 3 * len(tree.levels)


@pytest.mark.parametrize("n_values", [5, 40])
def test_a_nominal_feature_of_numbers_is_given_as_its_value(n_values, tmp_path):
    X = np.random.default_rng(0).integers(n_values + 2, size=(300, 2)) * 2.5 - 5
    X[::7, 0] = np.nan
    seen = X[(X != 0).all(axis=1)]
    y = np.nansum(seen, axis=1) % 10 > 4
    assert_agrees(tmp_path, TreeClassifier(categorical_features=[0, 1]).fit(seen, y), X)


def test_identifiers_that_float32_would_confuse_are_given_as_codes(tmp_path):
    model = TreeClassifier(categorical_features=[0]).fit([[2**24], [2**24 + 1]], [0, 1])
    assert "1 = 16777217" in (header := to_c(model))
    assert run(load(tmp_path, header), [[0], [1]], 2)[:, 0].tolist() == [0, 1]


def test_the_floats_on_either_side_of_a_threshold_part_as_in_the_model(tmp_path):
    X = np.array([-1e300, -1e30, -0.3, -1e-40, 0.1, 0.2, 3, 4, 1e38]) * np.pi
    model = TreeClassifier().fit(X[:, None], np.arange(len(X)))
    with np.errstate(over="ignore"):
        cuts = np.float32([*model.tree_.threshold, -0.0])
        rows = np.concatenate([cuts, np.nextafter(cuts, np.inf), np.nextafter(cuts, -np.inf)])
    assert_agrees(tmp_path, model, rows[:, None])
    with np.errstate(all="raise"):
        assert "model_predict" in to_c(model)


@pytest.mark.parametrize(
    ("forest", "n_classes"),
    [
        (RandomForestClassifier(8, random_state=0), 3),
        (RandomForestClassifier(5, max_depth=4, class_weight="balanced", random_state=0), 2),
        (RandomForestClassifier(3, min_samples_leaf=2, random_state=0), 40),
        (DecisionTreeClassifier(min_samples_leaf=5, random_state=0), 3),
        (RandomForestRegressor(4, random_state=0), 3),
        (BaggingClassifier(n_estimators=4, max_features=2, random_state=0), 3),
    ],
)
def test_a_scikit_learn_model_keeps_its_probabilities(forest, n_classes, tmp_path):
    X, y = numbers(n_classes)
    assert_agrees(tmp_path, forest.fit(X[::2], y[::2]), X, "-O2")


@pytest.mark.parametrize("discretiser", [None, "equal_frequency(bins=40)"])
def test_decimals_that_equal_a_threshold_go_the_same_way(discretiser, tmp_path):
    tenths = np.arange(1, 200)[:, None] / 10
    model = TreeClassifier(discretiser=discretiser).fit(tenths[::2], np.arange(100) % 3)
    assert_agrees(tmp_path, model, tenths)


@pytest.mark.parametrize("name", ["multiway", "few ranks", "intervals"])
def test_doubles_part_as_in_the_model_to_the_last_bit(name, tmp_path):
    model, X = encoded(name) if name in ENCODED else (model := fitted(name), queries(model))
    assert_agrees(tmp_path, model, X, dtype="float64")


def test_unix_times_are_refused_as_floats_and_right_as_doubles(tmp_path):
    X = 1.7e9 + np.arange(3600.0)[:, None]
    model = TreeClassifier().fit(X, np.arange(3600) // 300 % 2)
    with pytest.raises(ValueError, match=r"""'x0' is split between .* dtype="float64\""""):
        to_c(model)
    assert_agrees(tmp_path, model, X, dtype="float64")
    assert f"_tables[{table_bytes(model.model_)}]" in to_c(model, dtype="float64")


@pytest.mark.parametrize("step", [0, 1 / 8])
@pytest.mark.parametrize("link", LINKS)
def test_a_link_gives_the_models_predictions(link, step, tmp_path):
    model = with_link(link, step=step)
    assert_agrees(tmp_path, model, as_typed(queries(model)), rtol=2e-6)


def test_softmax_takes_scores_that_no_float_could_exponentiate(tmp_path):
    model = with_link("softmax", step=1)
    model._adopt(
        attrs.evolve(model.model_, pool=attrs.evolve(model.model_.pool, weights=[512] * 3))
    )
    model._adopt(attrs.evolve(model.model_, pool=attrs.evolve(model.model_.pool, bias=[0, 0, 1])))
    assert_agrees(tmp_path, model, as_typed(queries(model)))


def test_two_classes_under_softmax_take_one_small_number_a_leaf(tmp_path):
    X, y = numbers(n_classes=2)
    model = with_link("softmax", X, y, step=1 / 4)
    assert_agrees(tmp_path, model, X)
    columns = columns_of(model.model_, np.float32)
    n_leaves = sum(tree.n_leaves for tree in model.trees_)
    assert columns["value"].n_bits + columns["vector"].n_bits <= 6 * n_leaves


@pytest.mark.parametrize("link", [None, "softmax"])
def test_tables_larger_than_its_ram_run_on_an_atmega328p(link, tmp_path):
    X, y = numbers(n_classes=3 if link is None else 8, n_rows=800)
    X = np.nan_to_num(X).astype(float).round(2)
    model = with_link(link, X, y).set_params(tree__max_depth=16).fit(X, y)
    assert table_bytes(model.model_) > 2048
    assert run_on_avr(tmp_path, to_c(model), X[:20].tolist()) == model.predict(X[:20]).tolist()


def test_adaboost_keeps_its_labels(tmp_path):
    X, y = map(np.nan_to_num, numbers())
    boosted = AdaBoostClassifier(n_estimators=9, random_state=0).fit(X, y)
    assert (run(load(tmp_path, to_c(boosted)), X, 3)[:, 0] == boosted.predict(X)).all()


def test_equal_votes_go_to_the_first_class_as_in_the_model(tmp_path):
    X, y = numbers()
    model = ensemble(n_trees=4, combiner="majority").fit(X, y)
    assert (model.predict_proba(X) == 0.5).all(axis=1, where=[True, True, False]).any()
    assert (run(load(tmp_path, to_c(model)), X, 3)[:, 0] == model.predict(X)).all()


@pytest.mark.parametrize("offset", [0, 1e6])
@pytest.mark.parametrize("kind", [TreeRegressor, EnsembleRegressor])
def test_a_regressor_is_as_precise_as_a_float(kind, offset, tmp_path):
    X, y = with_encodings(40, 150)
    model = kind(random_state=0).fit(X, offset + (y == "low") - X["x"].fillna(0))
    assert_agrees(tmp_path, model, as_typed(with_encodings(45, 200, seed=1)[0]))


def test_a_tree_of_1500_levels_needs_no_recursion(tmp_path):
    assert_agrees(tmp_path, *deep_tree())


def test_missing_values_survive_fast_math(tmp_path):
    X, y = numbers()
    assert_agrees(tmp_path, ensemble().fit(X, y), X, "-O2", "-ffinite-math-only")


def test_no_name_breaks_out_of_a_comment_or_a_string(tmp_path):
    X = pd.DataFrame([[each] * len(HOSTILE) for each in HOSTILE], dtype=object)
    X.columns = pd.Index(HOSTILE, dtype=object)
    model = TreeClassifier().fit(X, np.array(HOSTILE, object))
    library = load(tmp_path, to_c(model))
    library.name_of.restype = ctypes.c_char_p
    names = [library.name_of(position) for position in range(-1, len(HOSTILE) + 1)]
    assert names == [b"", *(each.encode(errors="backslashreplace") for each in model.classes_), b""]


def test_the_first_comment_gives_each_input_and_code():
    comment = to_c(fitted("multiway")).partition("*/")[0]
    codes = re.findall(r"(\d) = (\w+)", comment)
    assert codes == list(zip("01234", ["blue", "green", "grey", "red", "missing"]))
    assert 'x[2]  "sold on": seconds since 1970' in comment
    assert "x[3]  used: 1 for true, 0 for false" in comment


@pytest.mark.parametrize("compiler", [("cc", "-std=c99"), ("c++", "-xc++", "-std=c++11")])
def test_models_share_a_file_that_needs_no_library_and_has_the_stated_size(compiler, tmp_path):
    tree, regressor = fitted("multiway"), TreeRegressor().fit(*numbers())
    source = to_c(tree, "a") + to_c(tree, "a") + to_c(regressor, name="b_2")
    source += f"typedef char as_stated[sizeof a_tables == {table_bytes(tree.model_)} ? 1 : -1];\n"
    source += "float both(const float *x) { return (float)a_predict(x) + b_2_predict(x); }\n"
    flags = *compiler[1:], *WARNINGS.split(), "-Os", "-c", "-ffreestanding", "-fno-stack-protector"
    made = compile_c(tmp_path, source, *flags, compiler=compiler[0])
    assert subprocess.run(["nm", "-u", made], capture_output=True, check=True).stdout == b""


def test_leaves_in_sixty_fourths_take_at_most_six_bits_a_class():
    X, y = numbers(n_classes=8, n_rows=2000)
    forest = ensemble(max_depth=5).fit(X, y, sample_weight=np.linspace(1, 2, len(y))).model_
    rounded = [np.diff(np.rint(64 * t.shares.cumsum(axis=1)), prepend=0) / 64 for t in forest.trees]
    columns = columns_of(
        attrs.evolve(forest, pool=forest.pool.with_rule(AdditiveRule(rounded))), np.float32
    )
    assert columns["count"].n_bits <= 6 * 8 * sum(tree.n_leaves for tree in forest.trees)


WORDS = st.lists(st.integers(0, 2**32 - 1) | st.sampled_from([0, 1 << 31, 96]), max_size=30)


@given(st.lists(WORDS, min_size=1, max_size=3))
def test_packed_words_read_back(lists):
    columns = dict(enumerate(map(c_packing.Column.of, lists)))
    tables = c_packing.as_bytes(columns)
    assert len(tables) == c_packing.n_bytes(columns)

    def bits(offset, width):
        assert offset // 8 + (5 if width > 25 else 4) <= len(tables)
        return int.from_bytes(tables, "little") >> offset & (1 << width) - 1

    for words, (_, (_, code)) in zip(lists, c_packing.readers(columns, "a")):
        python = code.replace("u", "")
        assert [eval(python, {"a_bits": bits, "i": i}) for i in range(len(words))] == words


@pytest.mark.parametrize("name", ["", "2x", "_x", "a__b", "a-b", "é", "x\n", "a */", None])
def test_a_name_that_is_no_identifier_is_refused(name):
    with pytest.raises(ValueError, match="cannot start a name in C"):
        to_c(fitted("leaf"), name)


@pytest.mark.parametrize(
    ("model", "y", "advice"),
    [
        (TreeClassifier(missing="fractional"), mixed()[1], 'missing="branch"'),
        (ensemble(combiner="lca"), mixed()[1], "votes are fixed"),
        (ensemble(pool=Scores(None, projections=PROJECTIONS)), mixed()[1], "projections.*shrink"),
        (TreeRegressor(), np.arange(160) * 1e37, "Divide the target"),
        (TreeClassifier(), ["a" * 5000, "b"] * 80, "shorter names"),
    ],
)
def test_what_c_cannot_express_is_refused_with_the_way_out(model, y, advice):
    with pytest.raises(ValueError, match=advice):
        to_c(model.fit(mixed()[0], y))


def test_the_command_writes_a_header_by_its_ending(cli, tmp_path):
    save(model := fitted("average"), path := tmp_path / "m")
    assert cli("export", path, "--out", tmp_path / "m.h").status == 0
    assert (tmp_path / "m.h").read_text(encoding="utf-8") == to_c(model)
    assert cli("export", path, "--format", "c", "--name", "pump").out == to_c(model, "pump")
    assert "--name does not apply" in cli("export", path, "--format", "dot", "--name", "a").err
