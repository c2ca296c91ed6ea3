"""A few rows are encoded cell by cell. Their twin is the encoding of whole columns."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from silvics import Feature, Schema, TreeClassifier
from silvics.data.encoding import as_source, encode_few_rows, encode_rows, learn_schema
from silvics.data.schema import Bins, Ranks

DAYS = pd.to_datetime(["2020-01-01", "1969-12-31 23:59:59.1234567", None], format="ISO8601")
COLUMNS = {
    "float": [0.1, np.inf, np.nan],
    "float32": np.array([0.1, 2, np.nan], np.float32),
    "int": [1, 2**53 + 1, -3],
    "nullable": pd.array([1, None, 3], "Int64"),
    "bool": [True, False, True],
    "boolean": pd.array([True, None, False], "boolean"),
    "text": ["a", None, "b"],
    "object": pd.Series(["a", 1, None], dtype=object),
    "category": pd.Categorical([10, None, 30]),
    "ordered": pd.Categorical(["lo", "hi", None], ["lo", "hi"], ordered=True),
    "date": DAYS,
    "zoned": DAYS.tz_localize("Asia/Tokyo"),
}
FRAME = pd.DataFrame(COLUMNS)


def assert_as_columns(X, schema):
    found = encode_few_rows(X, schema)
    np.testing.assert_array_equal(found, encode_rows(X, schema).astype(float), strict=True)


@pytest.mark.parametrize("names", [list(COLUMNS), *([name, "bool"] for name in list(COLUMNS)[:4])])
def test_a_few_rows_have_the_values_that_their_columns_have(names):
    X = FRAME[names]
    for rows in ([0], [1], [2], [0, 1, 2]):
        assert_as_columns(X.iloc[rows], learn_schema(as_source(X)))


@pytest.mark.parametrize("name", COLUMNS)
def test_one_row_of_any_one_type_has_its_columns_value(name):
    X = FRAME[[name]]
    for row in range(3):
        assert_as_columns(X.iloc[[row]], learn_schema(as_source(X)))


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_ranks_bins_unseen_values_and_spare_columns_are_as_in_a_large_frame(frame):
    features = (
        Feature.encoded("town", Ranks(("a", "b"), (2, 0), unseen=1)),
        Feature.encoded("size", Bins("number", (1.0, 2.0))),
        Feature("kind", "nominal", ("x",)),
    )
    cells = {"size": [1.0, None, 9.0], "spare": [0, 0, 0], "kind": ["x", "y", None]}
    assert_as_columns(frame(cells | {"town": ["b", "new", None]}), Schema(features, named=True))


def test_large_codes_beside_fractions_are_not_rounded():
    X = pd.DataFrame({"code": [2**53, 2**53 + 1], "size": [0.5, 1.5]}).astype({"code": "Int64"})
    tree = TreeClassifier(categorical_features=["code"]).fit(X.assign(size=0.5), [0, 1])
    assert tree.predict(X[1:]).tolist() == [1]


@pytest.mark.parametrize(
    ("changed", "message"),
    [({"text": 1}, "same type"), ({"bool": "yes"}, "same type"), ({"float": DAYS[0]}, "numbers")],
)
def test_a_cell_of_another_type_is_refused_in_one_row_too(changed, message):
    tree = TreeClassifier().fit(X := FRAME[["float", "bool", "text"]], [0, 1, 0])
    with pytest.raises(ValueError, match=message):
        tree.predict(X[:1].assign(**changed))
