"""Whatever X, y and the weights come as: a right result, or an error that names the cause."""

import datetime
import enum
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse

from silvics import ComponentError, EnsembleClassifier, TreeClassifier

pytestmark = pytest.mark.filterwarnings("error")

Y = [0, 0, 1, 1]
LINE = np.arange(4.0)[:, None]
NUMBERS, WORDS = [1, 2, 3, None], ["b", "b", "a", None]
DAYS = [*(datetime.datetime(2020, 1, day) for day in (1, 2, 4)), None]
JANUARY_THIRD = datetime.datetime(2020, 1, 3, tzinfo=datetime.UTC).timestamp()
Colour = enum.Enum("Colour", "a b")


def frame(values, dtype=None):
    return pd.DataFrame({"a": pd.Series(values, dtype=dtype)})


def in_polars(values, dtype=None):
    return pl.DataFrame({"a": pl.Series(values, dtype=dtype)})


def fitted(X, y=Y, sample_weight=None, **settings):
    return TreeClassifier(**settings).fit(X, y, sample_weight)


def feature_of(tree):
    return tree.model_.schema.features[0]


def read_only(array):
    array.setflags(write=False)
    return array


@pytest.mark.parametrize(
    "X",
    [
        *(frame(NUMBERS, each) for each in ("Int64", "Float32", "int8[pyarrow]", "Sparse[float]")),
        frame([1, Decimal(2), 3.0, pd.NA], object),
        frame(pd.to_timedelta(NUMBERS, unit="s")),
        in_polars(NUMBERS),
        in_polars(NUMBERS).cast(pl.Decimal(5, 1)),
        pa.table({"a": NUMBERS}),
        [[each] for each in NUMBERS],
        np.ma.masked_equal([[1], [2], [3], [0]], 0),
        *((LINE + 1).astype(each) for each in ("f2", "f4", "g", ">f8", "u1", ">i8", object)),
        read_only(LINE + 1),
        np.arange(4.5, 0.5, -0.5)[::-2, None],
        np.broadcast_to(LINE + 1, (4, 3)),
        *(each(LINE + 1) for each in (scipy.sparse.csc_matrix, scipy.sparse.dok_array)),
        scipy.sparse.csr_array(([1, 1, 1, 3, 4], [0] * 5, [0, 1, 3, 4, 5])),
    ],
)
def test_numbers_in_any_container_split_as_numbers(X):
    tree = fitted(X)
    assert (tree.tree_.threshold[0], tree.predict(X).tolist()) == (2.5, Y)


@pytest.mark.parametrize(
    "X",
    [
        *(frame(WORDS, each) for each in (object, "string", "string[pyarrow]", "category")),
        frame(WORDS, pd.CategoricalDtype(["z", "b", "a"])),
        frame(WORDS, pd.ArrowDtype(pa.dictionary(pa.int8(), pa.string()))),
        frame([Colour.b, Colour.b, Colour.a, np.nan]),
        *(in_polars(WORDS, each) for each in (pl.String, pl.Categorical)),
        pa.table({"a": WORDS}),
        [[each] for each in WORDS],
    ],
)
def test_words_in_any_container_and_coding_are_the_same_levels(X):
    assert feature_of(fitted(X)).levels == ("a", "b", None)
    assert fitted(frame(WORDS)).predict(X).tolist() == Y


@pytest.mark.parametrize(
    "X",
    [
        *(frame(DAYS, each) for each in ("M8[ns]", "M8[s]", "date32[pyarrow]", object)),
        frame(DAYS, "datetime64[ns, UTC]").apply(lambda days: days.dt.tz_convert("Asia/Tokyo")),
        in_polars(DAYS),
        in_polars(DAYS).cast(pl.Date),
        np.array(DAYS, "M8[D]")[:, None],
    ],
)
def test_dates_in_any_unit_or_zone_split_at_the_same_moment(X):
    tree = fitted(X)
    assert (feature_of(tree).kind, tree.tree_.threshold[0]) == ("date", JANUARY_THIRD)
    assert tree.predict(frame(["2020-01-02", "2020-01-03T01:00"])).tolist() == [0, 1]


def test_dates_marked_as_nominal_match_across_units():
    tree = fitted(frame(DAYS, "M8[ns]"), categorical_features=["a"])
    assert tree.predict(frame(DAYS, "M8[s]")).tolist() == Y


@pytest.mark.parametrize("dtype", ["boolean", "bool[pyarrow]", object])
def test_booleans_are_nominal(dtype):
    assert feature_of(fitted(frame([True, True, False, None], dtype))).levels == (False, True, None)


@pytest.mark.parametrize(
    "X", [frame(NUMBERS, "category"), pa.table({"a": pa.array(NUMBERS).dictionary_encode()})]
)
def test_categories_are_nominal_even_if_they_are_numbers(X):
    assert feature_of(fitted(X)).levels == (1, 2, 3, None)


def test_numbers_among_words_in_a_list_stay_numbers():
    features = fitted([[1, "a"], [2, 7], [3, "a"], [4, "b"]]).model_.schema.features
    assert [each.levels for each in features] == [(), (7, "a", "b")]


@pytest.mark.parametrize("marks", [["b"], "b", [1], [-1], [False, True], np.array([False, True])])
def test_categorical_features_takes_names_positions_or_a_mask(marks):
    tree = fitted(pd.DataFrame({"a": Y, "b": Y}), categorical_features=marks)
    assert tree.model_.schema.nominal.tolist() == [False, True]


@pytest.mark.parametrize("marks", [["c"], [2], [True]])
def test_categorical_features_that_are_no_columns_are_refused(marks):
    with pytest.raises(ValueError, match="categorical_features"):
        fitted(pd.DataFrame({"a": Y, "b": Y}), categorical_features=marks)


@pytest.mark.parametrize("later", ["word", 3.5])
def test_a_column_of_none_may_hold_anything_later(later):
    assert fitted(frame([None] * 4)).predict_proba(frame([later])).tolist() == [[0.5, 0.5]]


@pytest.mark.parametrize("values", [NUMBERS, WORDS, DAYS])
@pytest.mark.parametrize("missing", [None, np.nan, pd.NaT, pd.NA])
def test_one_missing_value_of_any_type_is_missing(values, missing):
    assert fitted(frame(values), [0, 0, 0, 1]).predict(frame([missing])).tolist() == [1]


@pytest.mark.parametrize(
    ("before", "after"), [(NUMBERS, WORDS), (WORDS, NUMBERS), (NUMBERS, DAYS), (DAYS, NUMBERS)]
)
def test_a_column_that_changes_its_kind_is_named(before, after):
    with pytest.raises(ValueError, match="The column 'a' held"):
        fitted(frame(before)).predict(frame(after))


def test_among_booleans_a_new_word_is_unseen_but_a_spelled_out_boolean_is_refused():
    tree = fitted(frame([True, True, True, False]), [0, 0, 0, 1])
    assert tree.predict_proba(frame(["maybe"])).tolist() == [[0.75, 0.25]]
    with pytest.raises(ValueError, match="now holds values such as 'False'"):
        tree.predict(frame(["maybe", "False"]))


@pytest.mark.parametrize("labels", [["a", "b"], [5, 3], [1, 0], [("a", 1), ("a", 2)]])
def test_a_frames_columns_are_matched_by_label(labels):
    X = pd.DataFrame(np.hstack([LINE, -LINE])).set_axis(labels, axis=1)
    tree = fitted(X)
    assert tree.predict(X.iloc[:, ::-1]).tolist() == tree.predict(X.to_numpy()).tolist() == Y


def test_spare_columns_are_ignored_and_absent_ones_named():
    tree = fitted(pd.DataFrame({"a": Y, "b": Y}))
    assert tree.predict(pl.DataFrame({"c": WORDS, "b": Y, "a": Y})).tolist() == Y
    with pytest.raises(ValueError, match=r"lacks columns .* \['b'\]"):
        tree.predict(pd.DataFrame({"a": Y, "c": Y}))


def test_numbered_columns_out_of_order_are_refused():
    X = pd.DataFrame(np.hstack([LINE, -LINE]))
    tree = fitted(X)
    assert not hasattr(tree, "feature_names_in_")
    with pytest.raises(ValueError, match=r"\['1', '0'\], out of order"):
        tree.predict(X[[1, 0]])


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (pd.DataFrame(np.hstack([LINE, LINE]), columns=["a", "a"]), "than one column named 'a'"),
        (frame([[1]] * 4), "column 'a'.*list"),
        (frame([10**400] * 4, object), "column 'a' holds too large a value"),
        (LINE + 1j, "Complex"),
        (LINE.ravel(), "Reshape your data"),
        (LINE[:, :0], "0 feature"),
        (in_polars(NUMBERS).lazy(), "got a LazyFrame"),
        (LINE[:3], "X has 3 rows, but y has 4"),
        (scipy.sparse.csr_array(([1.0], [7], [0, 1, 1, 1, 1]), shape=(4, 1)), "indices"),
    ],
)
def test_what_is_no_table_is_refused(X, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fitted(X)


@pytest.mark.parametrize(
    "y",
    [
        *([second, second, first, first] for first, second in [(10, 20), ("", "é"), (1.0, 2.0)]),
        [True, True, False, False],
        [2**70, 2**70, 1, 1],
        np.array(Y, ">i4"),
        np.array([1, 1, 2, 2], "M8[ns]"),
        *(pd.Series(Y, dtype=each) for each in ("Int64", "category", "boolean", "string", object)),
        pl.Series(["b", "b", "a", "a"], dtype=pl.Categorical),
        pd.cut([1, 2, 3, 4], 2),
    ],
)
def test_labels_of_any_type_come_back_as_they_were(y):
    tree = fitted(LINE, y)
    assert list(tree.predict(LINE)) == list(y)
    assert list(tree.classes_) == sorted(set(y))


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([1, "1", 1, "a"], "types int and str"),
        ([1, 1, *DAYS[:2]], "types datetime and int"),
        (["a", "a", np.nan, "b"], "missing label .* in row 2"),
        (pd.Series(NUMBERS, dtype="Int64"), "missing label .* in row 3"),
        (np.ma.masked_equal(Y, 1), "missing label .* in row 2"),
        ([0.5, 0.5, 1, 1], "continuous. y holds 0.5"),
        (np.ones((4, 2, 2)), "1d array|dim 3"),
        (pd.Series([[1]] * 4), "one label for each row"),
    ],
)
def test_what_are_no_labels_are_refused(y, message):
    with pytest.raises(ValueError, match=message):
        fitted(LINE, y)


@pytest.mark.parametrize(
    "weights", [[1e308] * 4, [5e-324] * 4, [1e300, 1, 1e-300, 1], [1e-300, 1e-300, 1, 1], 2]
)
@pytest.mark.parametrize(  # a pool with no bootstrap, which would never draw the lightest rows
    "model", [TreeClassifier(), EnsembleClassifier("entropy", "random_subspace", random_state=0)]
)
def test_huge_and_tiny_weights_still_fit_every_row(model, weights):
    model.fit(LINE, Y, weights)
    assert model.predict(LINE).tolist() == Y
    assert model.feature_importances_.tolist() in ([0.0], [1.0])


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, -1, 1, 1], "is -1.0 in row 1"),
        ([1, 1, None, 1], "is nan in row 2"),
        ([1, 1, 1, np.inf], "is inf in row 3"),
        ([0] * 4, "is zero in every row"),
        ([1, 1], r"has shape \(2,\)"),
        (["a"] * 4, "must hold numbers"),
    ],
)
def test_what_are_no_weights_are_refused(weights, message):
    with pytest.raises(ValueError, match=f"sample_weight {message}"):
        fitted(LINE, Y, weights)


def test_a_wide_sparse_matrix_is_never_made_dense():
    rows = np.arange(20_000)
    X = scipy.sparse.csr_array((rows % 2, (rows, np.where(rows < 9_000, 7, rows))), (20_000,) * 2)
    tree = fitted(X, (rows % 2) * (rows < 9_000), max_depth=1)
    assert (tree.tree_.feature[0], tree.predict(X[:4]).tolist()) == (7, [0, 1, 0, 1])


def test_a_record_batch_is_matched_by_name():
    tree = fitted(pa.record_batch({"a": LINE.ravel(), "b": -LINE.ravel()}))
    assert tree.predict(pa.record_batch({"b": -LINE.ravel(), "a": LINE.ravel()})).tolist() == Y


@pytest.mark.parametrize("container", [np.array, np.asfortranarray, pd.DataFrame])
@pytest.mark.parametrize(
    "view",
    [
        lambda table: table.block(slice(None)),
        lambda table: table.values,
        lambda table: table.matrix,
        lambda table: table.take(slice(2)).matrix,
        lambda table: table.with_weights(table.weights).block(slice(2)),
    ],
)
def test_a_plugin_that_writes_to_the_users_rows_is_named_and_changes_nothing(container, view):
    class Scribbler:
        def prune(self, tree, table):
            view(table)[0] = 99

    X = container(np.hstack([LINE, LINE]))
    with pytest.raises(ComponentError, match=r"Scribbler.*read-only"):
        fitted(X, pruning=Scribbler())
    assert np.asarray(X)[0].tolist() == [0, 0]
