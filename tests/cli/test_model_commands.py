"""`fit`, `predict`, `show`, `export` and `shrink`."""

import io
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import silvics
from tests.samples import ensemble, fitted, mixed

X, Y = mixed(400)
FOREST = "ensemble(pool=random_forest(n_trees=20))"


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("originals")
    for name, rows in (("train", slice(160)), ("val", slice(160, 280)), ("test", slice(280, 400))):
        X.assign(grade=Y)[rows].to_csv(folder / f"{name}.csv", index=False)
    silvics.save(fitted("multiway"), folder / "tree.silvics")
    silvics.save(ensemble(20).fit(*mixed()), folder / "forest.silvics")
    return folder


@pytest.fixture(autouse=True)
def _among_copies(originals, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(originals, tmp_path / "work"))


def table(outcome):
    assert outcome.status == 0, outcome.err
    return pd.read_csv(io.StringIO(outcome.out))


def test_fit_saves_the_model_that_python_fits(cli):
    outcome = cli("fit", "train.csv", "--model", "entropy", "--out", "m")
    assert (outcome.status, outcome.out) == (0, "")
    assert "160 rows" in outcome.err
    assert silvics.load("m").export_text() == fitted("multiway").export_text()


def test_the_seed_decides_the_file_and_the_jobs_do_not(cli):
    for name, *options in (["a"], ["b", "--jobs", 1, "--seed", 0], ["c", "--seed", 1]):
        cli("fit", "train.csv", "--model", FOREST, "--out", name, *options)
    assert Path("a").read_bytes() == Path("b").read_bytes()
    assert silvics.load("a").export_text() != silvics.load("c").export_text()


@pytest.mark.parametrize(
    "columns", [[*X, "grade"], list(X), ["grade", "used", "sold on", "other", "colour", "size"]]
)
def test_predict_matches_columns_by_name_with_or_without_the_target(cli, columns):
    X.assign(grade=Y, other=1)[columns].to_csv("new.csv", index=False)
    printed = table(cli("predict", "forest.silvics", "new.csv", "--proba"))
    model = silvics.load("forest.silvics")
    assert list(printed) == ["prediction", "proba_high", "proba_low", "proba_mid"]
    assert printed["prediction"].tolist() == model.predict(X).tolist()
    np.testing.assert_allclose(printed.iloc[:, 1:], model.predict_proba(X))


def test_predict_names_a_column_that_is_lacking_and_prints_nothing(cli):
    X.drop(columns="colour").to_csv("new.csv", index=False)
    outcome = cli("predict", "tree.silvics", "new.csv")
    assert (outcome.status, outcome.out) == (1, "")
    assert "colour" in outcome.err


@pytest.mark.parametrize("levels", [["a", "b"], [False, True], [2, 3]])
def test_an_unseen_word_is_an_unseen_level_in_any_nominal_column(cli, levels):
    rows = pd.DataFrame({"x": [levels[0], levels[1], levels[1]], "z": 0})
    silvics.save(silvics.TreeClassifier(categorical_features=["x"]).fit(rows, [5, 7, 7]), "m")
    for words in (["maybe"], ["maybe", levels[0]]):
        pd.DataFrame({"x": words, "z": 0}).to_csv("new.csv", index=False)
        printed = table(cli("predict", "m", "new.csv", "--proba"))
        assert printed["proba_5"].tolist() == [1 / 3, 1][: len(words)]


def test_labels_stay_text_in_a_spreadsheet_and_a_terminal(cli, monkeypatch):
    labels = ["=1+1", "-2+3", "-1", "+", "a,b", "\x1b[31m"]
    silvics.save(silvics.TreeClassifier().fit(pd.DataFrame({"x": range(6), "z": 0}), labels), "m")
    pd.DataFrame({"x": range(6), "z": 0}).to_csv("new.csv", index=False)
    printed = table(cli("predict", "m", "new.csv"))["prediction"].tolist()
    assert printed == ["'=1+1", "'-2+3", *labels[2:]]
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert cli("predict", "m", "new.csv").out.endswith('"a,b"\n\\x1b[31m\n')


def test_a_large_file_has_one_header_and_a_late_error_leaves_no_output_file(cli, monkeypatch):
    monkeypatch.setattr("silvics.files.delimited.CHUNK_PIECES", 8)
    pd.concat([X] * 130).to_csv("big.csv", index=False)
    assert cli("predict", "tree.silvics", "big.csv", "--out", "p.csv").status == 0
    expected = fitted("multiway").predict(X).tolist() * 130
    assert Path("p.csv").read_text().split() == ["prediction", *expected]
    with Path("big.csv").open("a") as file:
        file.write("large,red,2024-01-01,True\n")
    assert "large" in cli("predict", "tree.silvics", "big.csv", "--out", "q.csv").err
    assert not Path("q.csv").exists()


def test_sorted_prices_with_thousands_points_are_predicted_as_fitted(cli, monkeypatch):
    monkeypatch.setattr("silvics.files.delimited.CHUNK_PIECES", 1)
    prices = np.linspace(1000, 1_099_900, 20_000).astype(int)
    bands = (prices // 200_000 % 2).tolist()
    rows = (f"{price:,}".replace(",", ".") + f",{band}\n" for price, band in zip(prices, bands))
    Path("prices.csv").write_text("price,band\n" + "".join(rows))
    assert cli("fit", "prices.csv", "--out", "m").status == 0
    assert table(cli("predict", "m", "prices.csv"))["prediction"].tolist() == bands


def test_a_regressor_is_fitted_without_the_extra_columns_and_predicts_numbers(cli):
    price = np.arange(400) / 7
    X.assign(shop=Y, price=price).to_csv("all.csv", index=False)
    options = "--regression", "--extra", "shop", "--model", "tree(max_depth=2)"
    assert cli("fit", "all.csv", *options, "--out", "m").status == 0
    model = silvics.TreeRegressor(max_depth=2, random_state=0).fit(X, price)
    printed = table(cli("predict", "m", "test.csv"))
    np.testing.assert_allclose(printed["prediction"], model.predict(X[280:]))
    assert "no probabilities" in cli("predict", "m", "test.csv", "--proba").err


def test_each_of_several_targets_gets_its_own_columns(cli):
    X = pd.DataFrame({"x": [1, 2, 3]})
    X.to_csv("x.csv", index=False)
    labels = pd.DataFrame({"big": [False, True, True], "kind": list("abc")})
    silvics.save(silvics.TreeClassifier().fit(X, labels), "labels.silvics")
    printed = table(cli("predict", "labels.silvics", "x.csv", "--proba"))
    assert (
        printed[["prediction_0", "prediction_1"]].to_numpy().tolist() == labels.to_numpy().tolist()
    )
    assert printed[["proba_0_True", "proba_1_c"]].to_numpy().tolist() == [[0, 0], [1, 0], [1, 1]]
    numbers = [[1.0, 4.0], [2.0, 5.0], [3.0, 9.0]]
    silvics.save(silvics.TreeRegressor().fit(X, numbers), "numbers.silvics")
    assert table(cli("predict", "numbers.silvics", "x.csv")).to_numpy().tolist() == numbers


def test_predict_says_what_it_skipped_and_errors_name_flags(cli):
    Path("new.csv").write_text("Stock list\n" + Path("test.csv").read_text())
    assert "skipped line 1 ('Stock list')" in cli("predict", "tree.silvics", "new.csv").err
    Path("new.csv").write_text("x;class\n01/02/2024;p\n03/04/2024;q\n")
    assert "Pass --day-first or --month-first" in cli("fit", "new.csv", "--out", "m").err


def test_weights_count_in_fitting_and_in_scoring(cli):
    weights = np.arange(400) % 5
    X.assign(grade=Y, w=weights).to_csv("all.csv", index=False)
    cli("fit", "all.csv", "--weight", "w", "--out", "m")
    expected = silvics.TreeClassifier(random_state=0).fit(X, Y, sample_weight=weights)
    assert silvics.load("m").export_text() == expected.export_text()
    options = "--combiner", "none", "--test", "all.csv", "--weight", "w", "--out", "small"
    after = cli("shrink", "forest.silvics", "train.csv", *options).out.splitlines()[2]
    assert after.split()[-1] == f"{silvics.load('small').score(X, Y, weights):.4f}"


def test_a_test_files_weights_count_in_compare(cli):
    header = "@relation r\n@attribute x numeric\n@attribute class {a,b}\n@data\n"
    Path("a.arff").write_text(header + "1,a\n2,a\n8,b\n9,b\n")
    Path("b.arff").write_text(header + "1,a,{99}\n2,b\n")
    cli("compare", "a.arff", "--test", "b.arff", "--model", "gini", "--jobs", 1, "--out", "r")
    assert pd.read_csv("r/results.csv")["accuracy"].tolist() == pytest.approx([0.99])


@pytest.mark.parametrize(
    "command",
    [
        "fit train.csv --out test.csv",
        "fit train.csv --out notes.txt",
        "shrink forest.silvics train.csv --out new.xlsx",
        "predict tree.silvics test.csv --out p.xlsx",
    ],
)
def test_nothing_is_written_under_another_formats_name_or_over_a_users_file(cli, command):
    Path("notes.txt").write_text("a,b")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert "--out" in cli(*command.split()).err
    assert before == {path: path.read_bytes() for path in Path().iterdir()}


def test_predict_stops_quietly_when_its_reader_has_had_enough():
    pd.concat([X] * 30).to_csv("big.csv", index=False)
    command = [sys.executable, "-m", "silvics", "predict", "tree.silvics", "big.csv", "--proba"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline().startswith(b"prediction,")
        process.stdout.close()
        assert process.stderr.read() == b""


@pytest.mark.parametrize(
    "command",
    [
        "fit train.csv --out ./train.csv",
        "fit train.csv --out link.csv",
        "predict tree.silvics test.csv --out test.csv",
        "export tree.silvics --format json --out tree.silvics",
        "shrink forest.silvics train.csv --out forest.silvics",
        "shrink forest.silvics train.csv --test test.csv --out test.csv",
    ],
)
def test_out_never_overwrites_an_input(cli, command):
    Path("link.csv").hardlink_to("train.csv")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert "would overwrite the input" in cli(*command.split()).err
    assert before == {path: path.read_bytes() for path in Path().iterdir()}


def test_show_describes_the_model_and_prints_a_tree(cli):
    shown = cli("show", "tree.silvics").out
    assert "3 classes: high, low, mid" in shown
    assert shown.endswith(fitted("multiway").export_text())
    assert "Tree 4 of 20" in cli("show", "forest.silvics", "--tree", 4).out


@pytest.mark.parametrize("form", ["text", "rules", "json", "dot", "svg", "latex"])
def test_export_prints_what_the_method_returns(cli, form):
    expected = getattr(fitted("multiway"), f"export_{form}")()
    assert cli("export", "tree.silvics", "--format", form).out == expected


def test_export_takes_the_format_from_the_files_ending(cli):
    pytest.importorskip("onnx")
    assert cli("export", "tree.silvics", "--out", "m.onnx").status == 0
    assert Path("m.onnx").read_bytes() == silvics.to_onnx(fitted("multiway")).SerializeToString()


def test_shrink_reports_sizes_and_test_accuracy(cli):
    options = "--keep", 3, "--test", "test.csv", "--out", "small"
    outcome = cli("shrink", "forest.silvics", "train.csv", *options)
    header, before, after, random = (line.split() for line in outcome.out.splitlines())
    assert header == ["trees", "bytes", "accuracy"]
    for line, name in ((before, "forest.silvics"), (after, "small")):
        model = silvics.load(name)
        accuracy = f"{model.score(X[280:], Y[280:]):.4f}"
        assert line[1:] == [str(len(model.trees_)), str(Path(name).stat().st_size), accuracy]
    assert (after[1], random[:2]) == ("3", ["random", "3"])


def test_max_loss_is_met_on_the_validation_file(cli):
    options = "--max-loss", 0.05, "--validation", "val.csv", "--selector", "top"
    cli("shrink", "forest.silvics", "train.csv", *options, "--combiner", "none", "--out", "small")
    forest, small = map(silvics.load, ("forest.silvics", "small"))
    assert len(small.trees_) < 20
    assert small.score(X[160:280], Y[160:280]) >= forest.score(X[160:280], Y[160:280]) - 0.05


def test_max_loss_is_met_on_the_validation_rows_that_have_weight(cli):
    forest, rows, labels = silvics.load("forest.silvics"), X[160:280], Y[160:280]
    best = silvics.shrink(forest, X[:160], Y[:160], 1, selector="top", combiner=None)
    only_the_forest = (forest.predict(rows) == labels) & (best.predict(rows) != labels)
    rows.assign(grade=labels, w=only_the_forest * 1).to_csv("weighted.csv", index=False)
    options = "--max-loss", 0.9, "--validation", "weighted.csv", "--weight", "w", "--out", "small"
    methods = "--selector", "top", "--combiner", "none"
    assert cli("shrink", "forest.silvics", "train.csv", *options, *methods).status == 0
    assert silvics.load("small").score(rows, labels, sample_weight=only_the_forest) >= 0.1


@pytest.mark.parametrize(("option", "column"), [("--max-nodes", 3), ("--max-bytes", 4)])
def test_a_budget_is_met_and_reported(cli, option, column):
    options = option, 150, "--combiner", "distil", "--test", "test.csv", "--out", "small"
    header, before, after = cli("shrink", "forest.silvics", "train.csv", *options).out.splitlines()
    assert header.split()[2:] == ["nodes", "bytes", "in", "C", "accuracy"]
    assert int(after.split()[column]) <= 150 < int(before.split()[column])
    assert int(after.split()[3]) == sum(tree.n_nodes for tree in silvics.load("small").trees_)


SHRINK = "shrink forest.silvics train.csv --out m"


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("fit train.csv --model gimi --out m", "Did you mean gini"),
        ("fit train.csv --out nowhere/m", "folder that does not exist"),
        ("predict train.csv tree.silvics", "train.csv: it is not a model file"),
        ("export tree.silvics", "Say which --format"),
        ("export tree.silvics --format json --tree 0", "--tree does not apply"),
        ("shrink tree.silvics train.csv --out m", "takes a forest"),
        (f"{SHRINK} --keep few", "--keep is a number"),
        (f"{SHRINK} --max-loss 0.01 --test test.csv", "Pass --validation"),
        (f"{SHRINK} --max-loss 0.01 --validation test.csv --test ./test.csv", "rows of its own"),
        (f"{SHRINK} --test test.csv --drop grade", "no labels to score with"),
    ],
)
def test_a_mistake_ends_in_one_message(cli, command, message):
    outcome = cli(*command.split())
    assert (outcome.status, outcome.out) == (1, "")
    assert message in outcome.err
    assert not Path("m").exists()


def test_a_model_is_not_saved_under_the_name_of_a_drawing(cli):
    outcome = cli("fit", "train.csv", "--out", "tree.svg")
    assert outcome.status == 1
    assert "silvics export" in outcome.err
    assert not Path("tree.svg").exists()


def test_a_reader_that_leaves_early_is_no_failure():
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-u", "-m", "silvics", "predict", "tree.silvics", "test.csv"]
    run = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    assert run.returncode == 0, run.stderr
    assert "Traceback" not in run.stderr
