import attrs
import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.pipeline import make_pipeline

import silvics

ROWS = np.arange(40)
FRAME = pd.DataFrame({"x": ROWS % 20 + 0.5, "sex": np.where(ROWS % 20 < 5, "f", "m")})
LABELS = np.where(ROWS % 20 < 10, "yes", "no")


def share_of_women(said):
    is_woman = said.extra["sex"] == "f"
    assert (said.classes[said.y[is_woman]] == "yes").all()  # the rows are in step
    return np.average(is_woman, weights=said.weights)


@attrs.frozen
class Watching:
    """A pool that checks the extra column against the rows' feature."""

    def generate(self, table, grower, seed):
        assert table.schema.names == ["x"]
        assert np.array_equal(table.extra["sex"] == "f", table.values[:, 0] < 5)
        return silvics.Pool([grower.grow(table.weights)])


@pytest.mark.parametrize(
    ("X", "extra"), [(FRAME, "sex"), (FRAME, ["sex"]), (FRAME[["x"]], FRAME[["sex"]])]
)
def test_extra_columns_reach_components_and_metrics_with_their_rows(X, extra):
    ours = silvics.EnsembleClassifier(pool=Watching())
    models = {
        "ours": ours,
        "piped": make_pipeline("passthrough", ours),
        "tuned": silvics.tune(ours, tree__max_depth=[1, 2], folds=2),
        "rival": DummyClassifier(),
    }
    results = silvics.compare((X, LABELS), models, folds=2, extra=extra, metrics=share_of_women)
    assert results.averages("share_of_women").tolist() == [0.25] * 4


@pytest.mark.parametrize("in_files", [False, True])
def test_a_test_sets_weights_and_extra_columns_count(tmp_path, in_files):
    frame = FRAME.assign(w=np.where(FRAME["sex"] == "f", 3, 1))
    data, test = (frame, LABELS), (frame[:10], LABELS[:10])
    if in_files:
        data, test = tmp_path / "train.csv", tmp_path / "test.csv"
        frame.assign(target=LABELS).to_csv(data, index=False)
        frame.assign(target=LABELS)[:10].to_csv(test, index=False)
    roles = {"weight": "w", "extra": "sex"}
    results = silvics.compare(data, "gini", test=test, metrics=share_of_women, **roles)
    assert results.scores["share_of_women"].item() == 15 / 20


def test_the_weights_in_an_arff_test_file_count(tmp_path):
    head = "@relation r\n@attribute x numeric\n@attribute class {a,b}\n@data\n"
    (tmp_path / "train.arff").write_text(head + "0.5,a\n1.5,b\n" * 3)
    (tmp_path / "test.arff").write_text(head + "0.5,a,{9}\n0.5,b\n")
    results = silvics.compare(tmp_path / "train.arff", "gini", test=tmp_path / "test.arff")
    assert results.scores["accuracy"].item() == 0.9


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_orders_and_numbers_held_as_text_mean_what_they_do_to_fit(library):
    order = ["low", "mid", "high"]
    sizes, prices = order * 10, [f"{n}.5" for n in range(30)]
    if library == "pandas":
        size = pd.Series(pd.Categorical(sizes, order, ordered=True))
        X = pd.DataFrame({"size": size, "price": prices})
    else:
        polars = pytest.importorskip("polars")
        size = polars.Series(sizes, dtype=polars.Enum(order))
        X = polars.DataFrame({"size": size, "price": prices})
    seen = []

    def watch(model, X, y):
        seen.append(model.model_.schema)
        return 0

    def in_order(said):
        return said.classes.tolist() == order

    test = (X[:2], list(size[:2]))
    results = silvics.compare((X, size), "gini", test=test, metrics=[watch, in_order])
    assert seen == [silvics.TreeClassifier().fit(X, size).model_.schema]
    assert results.scores["in_order"].item() == 1


def test_a_table_of_one_column_is_a_target_and_a_wider_one_is_refused():
    def accuracies(y):
        return silvics.compare((FRAME, y), "gini", folds=2).scores["accuracy"].tolist()

    assert accuracies(pd.DataFrame({"y": LABELS})) == accuracies(LABELS)
    with pytest.raises(ValueError, match=r"one target.*\(40, 2\)"):
        accuracies(np.column_stack([LABELS, LABELS]))
