import io
import os

import pandas as pd
import pytest
from sklearn.datasets import load_iris

from silvics.report.results import Results
from tests.experiment.rivals import MODELS

FRAME = load_iris(as_frame=True).frame
PLUGIN = """
import attrs
import silvics

@attrs.frozen
class Ends:
    def select(self, evidence, sizes):
        return [list(range(len(evidence.trees)))[{part}] for size in sizes]

@silvics.hookimpl
def silvics_selectors():
    return {{"ends": Ends}}
"""
ENDS = "ensemble(pool=bagging(n_trees=4), selector=ends, keep=2)"


def names_in(folder):
    return {path.name for path in folder.iterdir()}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")
    FRAME.to_csv("iris.csv", index=False)
    return tmp_path


@pytest.fixture
def compare(cli):
    return lambda *arguments: cli("compare", *arguments)


def test_with_no_arguments_it_compares_the_papers_methods_on_bundled_data(compare, folder):
    status, out, err = compare("--folds", 2)
    assert status == 0
    assert all(word in out for word in ("gaigigr", "posppd", "wjd", "iris", "Leaves", "W/T/L"))
    assert max(map(len, out.splitlines())) <= 80
    assert "iris: 150 rows" in err
    (written,) = (folder / "silvics-results").iterdir()
    assert {"results.csv", "report.html", "tables.md", "tables.tex"} <= names_in(written)
    assert (written / "results.csv").read_text().startswith("dataset,model,repeat,fold,accuracy,")
    assert (written / "report.html").read_text().count("<img") == 6


def test_without_out_the_same_experiment_resumes_and_another_gets_its_own_folder(compare, folder):
    first, again = compare("iris.csv", "--model", "gini"), compare("iris.csv", "--model", "gini")
    assert again.out == first.out
    assert "Resuming: 10 of 10" in again.err
    FRAME[1:].to_csv("iris.csv", index=False)
    assert "Resuming" not in compare("iris.csv", "--model", "gini").err
    assert len(names_in(folder / "silvics-results")) == 2


def test_a_test_file_is_read_with_the_training_files_columns(compare, folder):
    (folder / "train.csv").write_text("code,x,class\n" + "1,0.5,yes\nb,0.5,no\nc,0.5,no\n" * 3)
    (folder / "test.csv").write_text("class;x;code\nyes;0,5;1\nyes;0,5;1\nno;0,5;1\n;0,5;1\n")
    assert compare("train.csv", "--test", "test.csv", "--model", "gini", "--out", "out").status == 0
    row = pd.read_csv("out/results.csv").iloc[0]
    assert (row["n_train"], row["n_test"], row["accuracy"]) == (9, 3, pytest.approx(2 / 3))


def test_grouped_folds_cannot_learn_what_only_the_group_shows(compare):
    person = [n for n in range(12) for _ in range(5)]
    frame = pd.DataFrame({"person": person, "height": person, "class": [n % 2 for n in person]})
    frame.to_csv("people.csv", index=False)
    compare("people.csv", "--model", "gini", "--group", "person", "--folds", 12, "--out", "out")
    assert Results.load("out").means().iloc[0, 0] == 0


def test_a_failing_model_leaves_the_others_table_and_a_failing_status(compare):
    too_many = "ensemble(pool=bagging(n_trees=2), shortlist=5, selector=top, keep=9)"
    status, out, _ = compare("iris.csv", "--model", "gini", "--model", f"greedy={too_many}")
    assert status == 1
    assert "Failures" in out
    assert "±" in out


def test_a_toml_file_is_an_experiment(compare, folder):
    (folder / "plan.toml").write_text('data = "iris.csv"\nmodels = ["entropy"]\nholdout = 0.2')
    out = compare("plan.toml", "--repeats", 3, "--metric", "macro_f1").out
    assert "Macro F1 (%), 3 × 20% held out" in out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nothing.csv"], "nothing.csv"),
        (["iris.csv", "--metric", "macro"], "macro_f1"),
        (["iris.csv", "--folds", 1], "at least 2"),
        (["--target", "x"], "only applies to files"),
    ],
)
def test_a_mistake_gets_one_message_and_no_folder(compare, folder, arguments, message):
    status, out, err = compare(*arguments)
    assert (status, out) == (1, "")
    assert message in err
    assert names_in(folder) == {"iris.csv"}


def test_an_edit_of_a_plugin_file_is_noticed(compare, folder, monkeypatch):
    monkeypatch.setattr("silvics.registry.discovery._installed", None)
    arguments = ["iris.csv", "--model", ENDS, "--plugin", "mine.py", "--folds", 2, "--out", "out"]
    (folder / "mine.py").write_text(PLUGIN.format(part=":size"))
    assert compare(*arguments).status == 0
    (folder / "mine.py").write_text(PLUGIN.format(part="-size:"))
    assert "has changed since" in compare(*arguments).err


def test_a_closed_pipe_is_no_failure_and_the_report_is_still_named(cli, tmp_path, monkeypatch):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w") as closed, monkeypatch.context() as patch:
        patch.setattr("sys.stdout", closed)
        outcome = cli("compare", "--model", "gini", "--folds", 2, "--out", tmp_path / "out")
    assert outcome.status == 0
    assert "report.html" in outcome.err


def test_metrics_noise_tuning_and_rivals_are_options_of_the_command(compare):
    status, out, _ = compare(
        *("iris.csv", "--folds", 2, "--noise", 0.2, "--out", "out"),
        *("--metric", "mcc", "--metric", "neg_log_loss", "--size", 2, "--diversity", "kappa"),
        *("--model", "tune(gini, max_depth=(1, 3), folds=2)", "--model", "sklearn(GaussianNB)"),
        *("--model", "ensemble(pool=bagging(n_trees=6))"),
    )
    assert status == 0
    assert out.startswith("MCC, 2-fold cross-validation, 20% label noise")
    assert all(title in out for title in ("by ensemble size", "Diversity", "Tuned options"))
    stored = pd.read_csv("out/results.csv")
    assert stored[["mcc", "neg_log_loss"]].notna().all(axis=None)
    assert stored["chosen"].dropna().tolist() == ["max_depth=3"] * 2


def test_tables_can_be_piped_under_a_windows_code_page(compare, monkeypatch):
    pipe = io.TextIOWrapper(io.BytesIO(), encoding="cp1252")
    with monkeypatch.context() as patch:
        patch.setattr("sys.stdout", pipe)
        assert compare("iris.csv", "--model", "Δ=gini", "--folds", 2).status == 0
    assert b"\\u0394" in pipe.buffer.getvalue()
    assert "±".encode("cp1252") in pipe.buffer.getvalue()


def test_noise_can_be_repeated(compare, folder):
    model = ("--model", "sklearn(GaussianNB)", "--folds", 2, "--out", "out")
    out = compare("iris.csv", *model, "--noise", 0.1, "--noise", 0.3).out
    for text in (out, (folder / "out/report.html").read_text()):
        assert all(f"cross-validation, {share}% label noise" in text for share in (10, 30))


@pytest.mark.parametrize(
    "arguments",
    [
        ["compare", "--folds", 2, "--folds=3"],
        ["fit", "iris.csv", "--out", "m", "--header", "--no-header"],
        ["check", "gini", "--examples", 1, "--examples", 2],
    ],
)
def test_an_option_that_takes_one_value_cannot_be_given_twice(cli, arguments):
    status, _, err = cli(*arguments)
    assert status == 2
    assert "is given 2 times" in err


def test_the_models_and_components_of_plugin_files_have_names_also_in_workers(
    cli, compare, folder, monkeypatch
):
    monkeypatch.setattr("silvics.registry.discovery._installed", None)
    (folder / "models.py").write_text(MODELS)
    (folder / "ends.py").write_text(PLUGIN.format(part=":size"))
    specs = ["mine(var_smoothing=0.5)", "ready(var_smoothing=0.5)", "made"]
    specs += ["tune(mine, var_smoothing=[0.5])", "sklearn(GaussianNB, var_smoothing=0.5)", ENDS]
    options = [
        "--plugin",
        "models.py",
        "--plugin",
        "ends.py",
        "--folds",
        2,
        "--jobs",
        2,
        "--out",
        "out",
    ]
    assert compare("iris.csv", *options, *(f"--model={spec}" for spec in specs)).status == 0
    mine, ready, made, tuned, peer, _ = Results.load("out").means("log_loss").iloc[0]
    assert mine == ready == tuned == peer != made
    assert pd.read_csv("out/results.csv")["trees"].dropna().tolist() == [2, 2]
    assert "Bayes, by another name." in cli("plugins").out
    assert "Did you mean var_smoothing" in compare("--model", "mine(smoothing=1)").err
    assert "not a Silvics model" in cli("fit", "iris.csv", "--model", "mine", "--out", "m").err


@pytest.mark.parametrize(("name", "meant"), [("id3", "entropy"), ("information_gain", "entropy")])
def test_an_unknown_model_is_looked_for_in_descriptions(compare, name, meant):
    assert f"Did you mean {meant}" in compare("--model", name).err
