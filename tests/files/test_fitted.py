import tracemalloc

import attrs
import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline

import silvics
from silvics import Feature, TreeClassifier, read_dataset, read_table
from silvics.data.schema import Schema
from silvics.files import delimited, read_batches, text

COLUMNS = [Feature("Leaf size"), Feature("code", "nominal", ("01", "1", "x"))]


def model_of(features, classes=("p", "q")):
    """A model that does not record how its data was written."""
    stump = TreeClassifier().fit([[0], [1]], [0, 1]).model_
    return attrs.evolve(stump, schema=Schema(tuple(features)), classes=np.array(classes))


@pytest.fixture
def like(write):
    """`like(text)` gives the rows and labels in a file, read for a model or a list of features."""

    def like(text, model=COLUMNS, classes=("p", "q"), **options):
        model = model_of(model, classes) if isinstance(model, list) else model
        frames, labels, _ = zip(*read_batches(write(text, "new.csv"), model, [], **options))
        rows = pd.concat(frames).astype(object)
        rows = rows.where(rows.notna(), None).to_numpy().tolist()
        return rows, None if labels[0] is None else pd.concat(labels).tolist()

    return like


@pytest.fixture(params=["whole", "in chunks"])
def _chunks(request, monkeypatch):
    if request.param == "in chunks":
        monkeypatch.setattr(text, "_PIECE", 1)
        monkeypatch.setattr(delimited, "CHUNK_PIECES", 2)


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("Leaf size,code\n1.5,01\n2.5,1\n", None),
        ("CODE;extra;leaf_size \n01;a;1,5\n1;b;2,5\n", None),
        ("Report\nkind,code,Leaf size\np,01,1.5\nq,1,2.5\n", ["p", "q"]),
        ("1.5,01\n2.5,1\n", None),
        ("1.5,01,p\n2.5,1,q\n", ["p", "q"]),
        ("p,1.5,01\nq,2.5,1\n", ["p", "q"]),
        ("7,1.5,01\n8,2.5,1\n", None),
        ("7,1.5,01,p\n8,2.5,1,q\n", ["p", "q"]),
    ],
)
def test_columns_are_matched_by_name_or_else_by_position(like, text, labels):
    assert like(text, classes=["p", "q"]) == ([[1.5, "01"], [2.5, "1"]], labels)


def test_the_target_may_be_named_and_absent(like):
    assert like("Leaf size,code\n1,x\n", target="class", classes=["p"]) == ([[1, "x"]], None)


def test_a_model_that_does_not_record_its_columns_is_refused_with_the_way_out(like):
    with pytest.raises(TypeError, match=r"this Pipeline .*like=silvics\.read_dataset"):
        like("a\n1\n", make_pipeline(TreeClassifier()).fit([[0], [1]], [0, 1]))


def test_a_missing_feature_is_named(like):
    with pytest.raises(ValueError, match="lacks the model's features 'code'"):
        like("Leaf size,colour\n1,x\n")
    with pytest.raises(ValueError, match="1 columns go by position, but the model has 2"):
        like("1\n2\n")


def test_a_spare_column_that_may_be_either_end_is_refused_until_the_target_is_named(like):
    text, columns = "0,5,1\n1,6,0\n1,7,1\n", [Feature("a"), Feature("b")]
    with pytest.raises(ValueError, match="target="):
        like(text, columns, classes=[0, 1])
    assert like(text, columns, classes=[0, 1], target=1) == ([[5, 1], [6, 0], [7, 1]], [0, 1, 1])


@pytest.mark.parametrize("kept", [slice(None), slice(1, None), slice(-1), slice(1, -1)])
@pytest.mark.parametrize("named", [True, False])
def test_a_file_without_a_header_may_lack_the_identifier_and_the_target(write, like, kept, named):
    rows = [[at + 1, at % 3 + 0.5, at % 4 + 0.25, at // 10] for at in range(20)]
    fitted = read_dataset(write("".join(",".join(map(str, row)) + "\n" for row in rows)))
    text = "".join(",".join(map(str, row[kept])) + "\n" for row in rows)
    target = fitted.y.name if named else None
    X, y = like(text, [Feature(name) for name in fitted.X], classes=[0, 1], target=target)
    assert [row[1:3] for row in rows] == X
    assert y == (None if kept.stop else [row[3] for row in rows])


def test_a_model_fitted_on_an_array_takes_any_header(like):
    columns = [Feature("x0"), Feature("x1")]
    assert like("a,b,class\n1,2,p\n", columns, classes=["p"]) == ([[1, 2]], ["p"])


def test_a_row_whose_levels_spell_the_header_is_kept(like):
    columns = [Feature(name, "nominal", ("a", "b")) for name in "ab"]
    assert like("a,b\na,b\nb,a\n", columns)[0] == [["a", "b"], ["b", "a"]]


def test_one_row_of_words_is_data_if_they_are_levels(like):
    columns = [Feature("a", "nominal", ("sunny",)), Feature("b", "nominal", ("hot",))]
    assert like("sunny,hot\n", columns) == ([["sunny", "hot"]], None)


@pytest.mark.parametrize(
    ("levels", "written", "expected"),
    [
        ((1, 2), ["1", "2.0", "3", "NA"], [1, 2, 3, None]),
        ((True, False), ["TRUE", "false", "1", "?"], [True, False, True, None]),
        (("1", "01"), ["01", "1", "1.0", "001"], ["01", "1", "1", "001"]),
        (("yes", "hid"), ["YES", " yes", "hId", "NA"], ["yes", "yes", "hId", "NA"]),
        ((" a", "?", None), ["a", "?", "NA", ""], [" a", "?", None, None]),
    ],
)
def test_a_cell_becomes_the_fitted_level_that_it_stands_for(like, levels, written, expected):
    text = "a,b\n" + "".join(f"{cell},0\n" for cell in written)
    found = [row[0] for row in like(text, [Feature("a", "nominal", levels)])[0]]
    assert found == expected
    assert list(map(type, found)) == list(map(type, expected))


@pytest.mark.parametrize("classes", [np.array([1, 2]), np.array(["1", "2"]), [1.0, 2.0]])
def test_labels_have_the_type_of_the_classes(like, classes):
    _, labels = like("Leaf size,code,class\n1,x,2\n1,x,1\n", classes=classes)
    assert labels == list(classes)[::-1]


def test_a_word_where_a_number_was_fitted_is_refused_until_it_is_called_missing(like):
    text = "Leaf size,code\n1,x\nbig,x\n"
    with pytest.raises(ValueError, match=r"line 3 has 'big'.*a number .* is expected"):
        like(text)
    assert like(text, numeric="leaf size")[0] == [[1, "x"], [None, "x"]]


@pytest.mark.usefixtures("_chunks")
@pytest.mark.parametrize(
    ("written", "rows"),
    [
        ("a,b\n,\n1,2\n\n?,?\n,\n", [[None, None], [1, 2], [None, None], [None, None]]),
        ("a,b\n-,-\n1,2\n", [[None, None], [1, 2]]),
        ("a,b,class\n1,2,\n,,\n3,4,\n?,?,\n,,\n", [[1, 2], [None, None], [3, 4], [None, None]]),
        ("firm,a,b\nBP,1,2\nTotal,3,4\n", [[1, 2], [3, 4]]),
        ("order,a,b\n#1,1,2\n# a remark\n#2,3,4\n", [[1, 2], [3, 4]]),
        ('note,a,b\nx,1,2\n"one\ntwo\nthree\nfour\nfive",3,4\nx,5,6\n', [[1, 2], [3, 4], [5, 6]]),
    ],
)
def test_no_row_is_dropped(like, written, rows):
    assert like(written, [Feature("a"), Feature("b")])[0] == rows


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ("a,b\n<0.1,<0.1\n9.5,2\n1.5,2\n", "line 2 has '<0.1'.*numeric='a'"),
        ("a,b\ncm,kg\n9.5,2\n1.5,2\n", "line 2 has 'cm'"),
        ("order,a,b\n#1,1.5,2\n#2,9,5,2\n#3,9.5,2\n", "line 3 has 4 cells"),
    ],
)
def test_a_row_that_cannot_be_read_is_refused_and_not_skipped(like, written, message):
    with pytest.raises(ValueError, match=message):
        like(written, [Feature("a"), Feature("b")])


def test_in_a_file_of_one_column_a_blank_line_is_a_missing_value(like):
    assert like("a\n1.5\n\n9.5\n\n", [Feature("a")])[0] == [[1.5], [None], [9.5]]


@pytest.mark.parametrize(
    ("fitted", "new", "rows"),
    [
        ("a;class\n1,5;p\n2,5;q\n", "a\n1,5\n2,5\n", [[1.5], [2.5]]),
        ("1,5;1\n2,5;5\n3,5;1\n", "1,5\n2,5\n", [[1.5], [2.5]]),
        ("home town,class\nEl Paso,p\nSan Jose,q\n", "home town\nEl Paso\n", [["El Paso"]]),
    ],
)
def test_a_lone_column_is_not_split_at_its_commas_or_spaces(read, like, fitted, new, rows):
    assert like(new, read(fitted)) == (rows, None)


@pytest.mark.parametrize(("first", "message"), [("<0.1,<0.2", "line 1"), ("lost,gone", "header=")])
def test_a_bad_first_row_is_no_header_for_a_model_fitted_without_one(read, like, first, message):
    with pytest.raises(ValueError, match=message):
        like(f"{first}\n1,2\n3,4\n", read("1.5,2,p\n2.5,3,q\n3.5,1,p\n"))


def test_the_units_and_totals_of_the_training_file_are_no_rows_for_its_model(read, like):
    written = "firm,a,class\n,cm,\n" + "BP,1.5,p\nENI,2.5,q\n" * 2 + "Total,8,\n"
    assert like(written, read(written))[1] == ["p", "q"] * 2


def test_a_row_without_a_label_is_kept_to_predict_and_dropped_to_score(write, like):
    written = "Leaf size,code,class\n1,x,\n2,x,p\n"
    assert pd.isna(like(written)[1]).tolist() == [True, False]
    data = read_dataset(write(written), like=model_of(COLUMNS))
    assert (data.X["Leaf size"].tolist(), data.notes) == ([2], ("dropped 1 row with no label",))


@pytest.mark.parametrize(
    ("kind", "cells", "values"),
    [
        ("date", ["01/02/2024"] * 5 + ["31/01/2024"], pd.to_datetime(["2024-02-01", "2024-01-31"])),
        ("number", ["1.000"] * 5 + ["1.099.900"], [1000, 1099900]),
    ],
)
def test_without_a_record_later_rows_settle_the_first(like, kind, cells, values):
    rows, _ = like("a;b\n" + "".join(f"{cell};0\n" for cell in cells), [Feature("a", kind)])
    assert rows[0] + rows[-1] == list(values)


@pytest.mark.parametrize(
    ("cell", "message", "option", "value"),
    [
        ("8.500", "decimal=','", {"decimal": ","}, 8500),
        ("500 g", "numeric='a'", {"numeric": "a"}, 500),
    ],
)
def test_without_a_record_an_ambiguous_file_is_refused(like, cell, message, option, value):
    with pytest.raises(ValueError, match=f"line 2 has '{cell}'.*{message}"):
        like(f"a\tb\n{cell}\t1\n", [Feature("a")])
    assert like(f"a\tb\n{cell}\t1\n", [Feature("a")], **option)[0] == [[value]]


@pytest.mark.parametrize(
    ("kind", "early", "late", "option"),
    [("number", "0.5", "0,5", "decimal="), ("date", "01/02/2024", "31/01/2024", "day_first=")],
)
def test_a_later_chunk_does_not_change_how_a_column_is_read(
    like, monkeypatch, kind, early, late, option
):
    monkeypatch.setattr(text, "_PIECE", 1)
    monkeypatch.setattr(delimited, "CHUNK_PIECES", 2)
    with pytest.raises(ValueError, match=f"column 'a'.*({option}|decimal mark '.')"):
        like("a;b\n" + f"{early};0\n" * 400 + f"{late};0\n" * 9, [Feature("a", kind)])


def test_without_a_record_a_late_thousands_mark_is_not_missed(like, monkeypatch):
    monkeypatch.setattr(text, "_PIECE", 64)
    monkeypatch.setattr(delimited, "CHUNK_PIECES", 1)
    written = "a,b\n" + "1.250,0\n" * 400 + "".join(f"1.099.{at},0\n" for at in range(100, 400))
    with pytest.raises(ValueError, match=r"column 'a'.*decimal=','"):
        like(written, [Feature("a")])
    assert like(written, [Feature("a")], decimal=",")[0][0] == [1250]


def column(*cells):
    return "a;class\n" + "".join(f"{cell};{'pq'[at % 2]}\n" for at, cell in enumerate(cells))


@pytest.mark.parametrize(
    ("fitted", "new", "value"),
    [
        (["1.000", "2.250,5"], "8.500", 8500),
        (["1,000", "2,250.5"], "8,500", 8500),
        (["0,5", "1,5"], "8,500", 8.5),
        (["1250,000", "0,000"], "9,000", 9),
        (["1 kg", "2 kg"], "3 kg", 3),
        (["1 kg", "2 kg"], "3", 3),
        (["31/01/2024", "30/01/2024"], "01/02/2024", pd.Timestamp("2024-02-01")),
        (["01/31/2024", "01/30/2024"], "01/02/2024", pd.Timestamp("2024-01-02")),
        (["0,5", "1,5"], "2.5", 2.5),
        (["31/01/2024", "30/01/2024"], "01/31/2024", pd.Timestamp("2024-01-31")),
        (["10:00", "11:00"], "0:01", 60),
        (["Yes", "No"], "yes", "Yes"),
        (["true", "false"], "yes", True),
    ],
)
def test_a_cell_means_what_it_meant_in_training(read, like, fitted, new, value):
    assert like(column(new), read(column(*fitted)))[0] == [[value]]


@pytest.mark.parametrize(
    ("fitted", "new", "message"),
    [
        (["1 kg", "2 kg"], "500 g", "a number in 'kg'"),
        (["0.05", "0.15"], "5%", "without a unit"),
        (["5%", "15%"], "0.05", "a number in '%'"),
        (["0.5", "1.5"], "1,500", "decimal=','"),
        (["01/31/2024", "01/30/2024"], "01.02.2024", "day_first=True"),
        (["2024-01-31", "2024-01-30"], "01/02/2024", "day_first=True"),
    ],
)
def test_a_cell_that_contradicts_the_training_file_is_refused(read, like, fitted, new, message):
    with pytest.raises(ValueError, match=f"line 2 has '{new}'.*{message}"):
        like(column(new), read(column(*fitted)))


@pytest.mark.parametrize(
    ("fitted", "new", "message"),
    [
        ("1.000;0,5;p\n2.250;1,5;q", "8.500;0.5", "line 2 has '8.500'.*decimal="),
        ("1;0,5;p\n2;1,5;q", "1;0,5\n1;2.5", "line 3 has '2.5'"),
        ("31/01/2024;1;p\n30/01/2024;2;q", "30/01/2024;1\n01/30/2024;1", "line 3 has '01/30"),
    ],
)
def test_a_file_that_is_partly_in_another_notation_is_refused(read, like, fitted, new, message):
    with pytest.raises(ValueError, match=message):
        like("a;b\n" + new, read("a;b;class\n" + fitted))


@pytest.mark.parametrize("new", ['a,b\n"1,200",0.5\n', "a;b\n1.200;0,5\n"])
def test_thousands_marks_are_read_if_the_file_shows_what_they_are(read, like, new):
    assert like(new, read("a,b,class\n950,0.5,p\n7,1.5,q\n"))[0] == [[1200, 0.5]]


def test_a_row_without_any_value_is_reported(write):
    with pytest.warns(UserWarning, match="no values in line 2"):
        read_table(write("Leaf size,code\n-,\n1,x\n"), like=model_of(COLUMNS))


def test_the_options_of_the_fit_are_remembered_and_can_be_overridden(read, like):
    data = read(column("1.000", "lost", "2.500"), decimal=",", numeric="a")
    assert like(column("8.500", "gone"), data)[0] == [[8500], [None]]
    assert like(column("8.500"), data, decimal=".")[0] == [[8.5]]


def test_the_encoding_is_remembered_for_a_file_too_short_to_show_it(write):
    data = read_dataset(write(column("да", "нет"), encoding="koi8-r"), encoding="koi8-r")
    for encoding in ("koi8-r", "utf-8"):
        new = read_dataset(write(column("да"), "new.csv", encoding), like=data)
        assert new.X["a"].tolist() == ["да"]


def test_codes_match_with_or_without_their_zeros(read, like):
    assert like(column("1", "2.0"), read(column("01", "02"), nominal="a"))[0] == [["01"], ["02"]]


def test_a_column_of_nearly_all_unseen_values_is_refused_until_they_are_called_new(read, like):
    data, new = read(column("male", "female")), column("M", "F", "M")
    with pytest.raises(ValueError, match=r"'a' has values such as 'M', 'F'.*nominal='a'"):
        like(new, data)
    assert like(new, data, nominal="a")[0] == [["M"], ["F"], ["M"]]


def test_the_weights_of_a_test_file_are_read_as_the_training_files_were(read, write):
    data = read("w;a;class\n0,5;1;p\n1;2;q\n", weight="w")
    test = read_dataset(write("a;W;class\n1;1,500;p\n", "test.csv"), like=data)
    assert test.weights.tolist() == [1.5]


def test_a_numeric_target_is_read_as_the_training_files_was(read, write):
    data = read("a;price\n1;1.200,5\n2;950\n", regression=True)
    assert read_dataset(write("a;price\n1;8.500\n", "test.csv"), like=data).y.tolist() == [8500]


def test_a_model_fitted_in_python_keeps_the_notation_in_its_file(write, tmp_path):
    X, y = read_table(write(column("1.000", "2.250,5")))
    silvics.save(TreeClassifier().fit(X, y), tmp_path / "m")
    X, y = read_table(write("a\n8.500\n", "new.csv"), like=silvics.load(tmp_path / "m"))
    assert (X["a"].tolist(), y) == ([8500], None)


@pytest.mark.parametrize(
    "damage",
    [
        {"formats": 3},
        {"formats": [{"columns": [9]}]},
        {"formats": [{"columns": [0], "decimal": "x"}]},
        {"columns": "ab"},
        {"encoding": 5},
        {"colour": "red"},
    ],
)
def test_a_damaged_notation_is_refused(read, like, damage):
    data = read(column("1", "2"))
    model = TreeClassifier().fit(data.X, data.y).model_
    with pytest.raises(ValueError, match="damaged"):
        like(column("1"), attrs.evolve(model, notation={**model.notation, **damage}))


def test_memory_does_not_grow_with_the_file(write, monkeypatch):
    monkeypatch.setattr(delimited, "CHUNK_PIECES", 16)
    model = model_of(COLUMNS)

    def peak(rows):
        path = write("Leaf size,code,note\n" + f"1.5,x,{'n' * 500}\n" * rows)
        tracemalloc.start()
        sizes = [len(batch.X) for batch in read_batches(path, model, [])]
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert sum(sizes) == rows
        return peak

    assert peak(60_000) < 1.5 * peak(10_000)


def test_the_marker_of_gaps_is_kept_with_the_model(write, like, tmp_path):
    X, y = read_table(write(column("1", "-200", "2")), missing=-200)
    silvics.save(TreeClassifier().fit(X, y), tmp_path / "m")
    model = silvics.load(tmp_path / "m")
    assert like(column("-200", "3", "-99"), model)[0] == [[None], [3], [-99]]
    assert like(column("-200", "3", "-99"), model, missing=-99)[0] == [[None], [3], [None]]


def test_a_notation_from_before_markers_and_gaps_were_recorded_is_read(like):
    form = {"kind": "number", "style": ",", "marks": ".,", "unit": "", "lenient": False}
    notation = {"columns": ["a", "class"], "formats": [{"columns": [0], **form}], "skipped": []}
    model = attrs.evolve(model_of([Feature("a")]), notation=notation)
    assert like(column("8.500", "007"), model)[0] == [[8500], [7]]


@pytest.mark.usefixtures("_chunks")
def test_a_blank_column_is_named_unless_it_had_gaps_in_training(read, write):
    data, notes = read("a,b,c,d,class\n1,x,,1,p\n2,y,3,2,q\n"), []
    list(read_batches(write("a,b,c,d\n" + ",,,1\n" * 5 + ",?,,\n", "new.csv"), data, notes))
    assert "every cell is missing in 'a', 'b'" in notes
