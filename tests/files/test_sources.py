import datetime
import decimal
import gzip
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from sklearn.utils import Bunch

from silvics import TreeClassifier, read_table
from silvics.files import find_sources, limits, read_dataset

DAY = datetime.date(2024, 1, 31)
SHEET = [
    ["size", "day", "fresh", "class"],
    [1.234, DAY, True, 1],
    ["2,5", DAY, False, 2],
    [None, "2024-01-31", True, 1],
]


@pytest.fixture
def workbook(tmp_path):
    def save(**sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "data.xlsx")
        return tmp_path / "data.xlsx"

    return save


def test_a_table_is_found_in_a_workbook_among_notes_titles_margins_and_totals(workbook):
    rows = [["Harvest"], [], *([None, *row] for row in SHEET), [], ["Total", 3.7, None, None, 4]]
    data = read_dataset(workbook(notes=[["Read me"], ["please"]], data=rows))
    assert list(data.X) == ["size", "day", "fresh"]
    assert data.X["size"].fillna(0).tolist() == [1.234, 2.5, 0]
    assert data.X["day"].tolist() == [pd.Timestamp(DAY)] * 3
    assert data.X["fresh"].tolist() == [True, False, True]
    assert data.y.tolist() == [1, 2, 1]


def test_a_workbook_with_two_tables_is_refused_until_one_is_named(workbook):
    path = workbook(train=SHEET, test=SHEET[:3])
    with pytest.raises(ValueError, match=r"'train', 'test'.*sheet="):
        read_dataset(path)
    assert len(read_dataset(path, sheet="Test").X) == 2


def test_an_error_in_a_sheet_names_its_row(workbook):
    with pytest.raises(ValueError, match="row 7 has 'lost' in column 'size'"):
        read_dataset(workbook(data=[[], *SHEET, [3.5, DAY, True, 1], ["lost", DAY, True, 1]]))


def test_parquet_keeps_its_types(tmp_path):
    frame = pd.DataFrame(
        {
            "code": ["01", "?", None],
            "count": pd.array([1, None, 3], dtype="Int64"),
            "price": [decimal.Decimal("1.5")] * 3,
            "day": [DAY] * 3,
            "class": [True, False, True],
        }
    )
    frame.to_parquet(tmp_path / "data.parquet")
    data = read_dataset(tmp_path / "data.parquet")
    assert data.X["code"].tolist()[:2] == ["01", "?"]
    assert [dtype.kind for dtype in data.X.dtypes] == ["O", "f", "f", "M"]
    assert data.y.tolist() == [True, False, True]


@pytest.mark.parametrize(("name", "asked"), [("toy", {"name": "toy"}), ("61", {"data_id": 61})])
def test_openml_is_fetched_by_scikit_learn_with_its_own_target(monkeypatch, name, asked):
    def fetch(as_frame, parser, **which):
        assert (which, parser) == (asked, "liac-arff")
        frame = pd.DataFrame({"kind": pd.Categorical(["p", "q"]), "a": [1.5, 2.5]})
        return Bunch(frame=frame, target_names=["kind"])

    monkeypatch.setattr("sklearn.datasets.fetch_openml", fetch)
    data = read_dataset(f"openml:{name}")
    assert (data.name, list(data.X), data.y.tolist()) == (name, ["a"], ["p", "q"])


def test_of_several_openml_targets_one_is_named_and_the_rest_are_no_features(monkeypatch):
    frame = pd.DataFrame({"a": [1.5, 2.5], "b": pd.Categorical(["1", "2"]), "c": ["p", "q"]})
    fetched = Bunch(frame=frame, target_names=["b", "c"])
    monkeypatch.setattr("sklearn.datasets.fetch_openml", lambda **_: fetched)
    with pytest.raises(ValueError, match=r"'b', 'c' may be the target.*target="):
        read_dataset("openml:toy")
    data = read_dataset("openml:toy", target="b")
    assert (list(data.X), data.y.tolist()) == (["a"], ["1", "2"])


def test_a_category_of_integers_and_a_far_date_survive_parquet(tmp_path):
    days = np.array(["9999-12-31", "2024-01-31"], "datetime64[us]")
    frame = pd.DataFrame({"zip": pd.Categorical([7, 3]), "day": days, "class": ["p", "q"]})
    frame.to_parquet(tmp_path / "data.parquet", use_deprecated_int96_timestamps=True)
    X = read_dataset(tmp_path / "data.parquet").X
    assert X["zip"].cat.categories.tolist() == [3, 7]
    assert X["day"].dt.year.tolist() == [9999, 2024]


def test_an_ordered_target_keeps_its_order_through_parquet(tmp_path):
    grades = pd.Categorical(["high", "low"], ["low", "mid", "high"], ordered=True)
    pd.DataFrame({"x": [0.5, 1.5], "class": grades}).to_parquet(tmp_path / "data.parquet")
    _, y = read_table(tmp_path / "data.parquet")
    assert (y.cat.ordered, y.cat.categories.tolist()) == (True, ["low", "high"])


def test_times_and_durations_in_a_sheet_are_seconds(workbook):
    rows = [[datetime.timedelta(hours=3 * at), datetime.time(at, 30), at % 2] for at in range(20)]
    X = read_dataset(workbook(data=[["took", "at", "class"], *rows])).X
    assert X.to_numpy().tolist() == [[10800 * at, 3600 * at + 1800] for at in range(20)]


def test_a_header_that_returns_in_a_sheet_is_no_class(workbook):
    half = [["a", "b", "class"], *[["x", "u", "p"], ["y", "v", "q"]] * 10]
    assert read_dataset(workbook(data=half * 2)).y.tolist() == ["p", "q"] * 20


def test_the_old_excel_format_is_read(tmp_path):
    book = pytest.importorskip("xlwt").Workbook()
    sheet = book.add_sheet("data")
    for at, cell in enumerate(["size", "class", 1.5, "p", 2.5, "q"]):
        sheet.write(*divmod(at, 2), cell)
    book.save(tmp_path / "data.xls")
    data = read_dataset(tmp_path / "data.xls")
    assert (data.X["size"].tolist(), data.y.tolist()) == ([1.5, 2.5], ["p", "q"])


@pytest.mark.parametrize("name", ["data.libsvm", "data"])
def test_libsvm_features_keep_their_indices_in_a_file_that_lacks_some(write, name):
    data = read_dataset(write("+1 1:0.5 3:2\n-1 2:1 # why\n", name))
    assert (data.X.to_numpy().tolist(), data.y.tolist()) == ([[0.5, 0, 2], [0, 1, 0]], [1, -1])
    new = read_dataset(write("-1 2:7\n", "new.libsvm"), like=data)
    assert (new.X.to_numpy().tolist(), new.y.tolist()) == ([[0, 7, 0]], [-1])


@pytest.mark.parametrize("first", [0, 1])
def test_a_wide_libsvm_file_stays_sparse_for_fitting_and_predicting(write, first):
    data = read_dataset(write(f"1 {first}:2 5000:1\n-1 7:1\n" * 3, "words.libsvm"))
    assert (data.X.shape, data.X.nnz) == ((6, 5001 - first), 9)
    model = TreeClassifier().fit(data.X, data.y)
    with pytest.warns(UserWarning, match="features that the model does not have"):
        X, y = read_table(write("-1 7:1 6000:4\n", "new.libsvm"), like=model)
    assert (data.X[1] != X).nnz == 0
    assert model.predict(X).tolist() == y.tolist() == [-1]


def test_a_folder_stands_for_its_data_files(write, tmp_path):
    for name in ["b.arff", "a.CSV.gz", "a.names", "README.md", "~$c.xlsx", ".hidden.csv"]:
        write("", name)
    expected = [str(tmp_path / "a.CSV.gz"), str(tmp_path / "b.arff"), "openml:iris"]
    assert find_sources([tmp_path, "openml:iris", tmp_path / "b.arff"]) == expected


def test_a_missing_file_or_a_folder_without_data_is_refused(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"nothing\.csv"):
        find_sources([tmp_path / "nothing.csv"])
    with pytest.raises(ValueError, match="no data files"):
        find_sources([tmp_path])


@pytest.mark.parametrize("name", ["data.xlsx", "data.parquet", "data.csv.gz", "data.json"])
def test_a_file_that_is_not_what_its_name_says_is_refused(read, name):
    with pytest.raises(ValueError, match=name):
        read("a,class\n1,p\n", name)


def test_a_gzip_bomb_is_refused(read):
    with pytest.raises(ValueError, match="500 times its size"):
        read(gzip.compress(b"0,0\n" * (1 << 20)) * 10, "data.csv.gz")


def test_a_zip_bomb_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "data.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", b" " * (40 << 20))
    with pytest.raises(ValueError, match="500 times its size"):
        read_dataset(tmp_path / "data.xlsx")


def test_a_sheet_with_a_far_off_cell_is_refused_before_it_is_loaded(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(tmp_path / "data.xlsx")
    with pytest.raises(ValueError, match="1,048,576 rows of 16,384 columns"):
        read_dataset(tmp_path / "data.xlsx")


def test_sparse_rows_that_would_fill_memory_are_refused_before_they_are_expanded(read):
    header = "".join(f"@attribute a{at} numeric\n" for at in range(10_000))
    with pytest.raises(ValueError, match="limit is 250,000,000 cells"):
        read(header + "@data\n" + "{}\n" * 30_000, "data.arff")


def test_too_many_columns_and_too_long_a_line_are_refused(read):
    with pytest.raises(ValueError, match="limit is 100,000"):
        read("1," * limits.MAX_COLUMNS + "1\n")
    with pytest.raises(ValueError, match="a line is over the limit"):
        read("x" * (limits.MAX_LINE + 100_000))


@pytest.mark.parametrize("start", ["# made by a script\n\n1 2:1 3:1\n", "1 3:0.5\n", "1\n"])
def test_libsvm_is_known_without_its_ending_whatever_its_first_line(read, start):
    data = read(start + "-1 1:2 3:4\n", "data.txt")
    assert (data.X.iloc[1].tolist(), data.y.tolist()) == ([2, 0, 4], [1, -1])


def test_a_number_and_times_of_day_are_not_libsvm(read):
    assert read("1 10:30\n2 9:15\n", "data.txt", target=1).X.iloc[:, 0].tolist() == [37800, 33300]


def test_a_marker_of_gaps_holds_in_a_sparse_matrix(read):
    data = read("1 1:-200 5000:1\n-1 7:1\n", "words.libsvm", missing=-200)
    assert np.isnan(data.X.data).tolist() == [True, False, False]
