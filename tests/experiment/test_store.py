import errno
import importlib
import json
import sys
import warnings
from pathlib import Path

import filelock
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from sklearn.model_selection import PredefinedSplit
from sklearn.naive_bayes import GaussianNB

from silvics import EnsembleClassifier, Experiment, Results, TreeClassifier
from silvics.experiment.store import locked
from tests.experiment.rivals import Broken, Logged, count_fits

X, y = load_iris(return_X_y=True)
TIMES = ["fit_seconds", "predict_seconds"]


def run(out, models=None, data=(X, y), **settings):
    return Experiment({"iris": data}, models or {"bayes": GaussianNB()}, **settings).run(out)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.name != ".lock"}


def test_an_interrupted_run_resumes_and_ends_as_if_it_had_not_stopped(tmp_path):
    log, out = str(tmp_path / "log"), tmp_path / "out"
    models = {"bayes": Logged(log, interrupt_at=4)}
    with pytest.raises(KeyboardInterrupt):
        run(out, models)
    assert len(pd.read_csv(out / "results.csv")) == 3
    with (out / "journal.jsonl").open("a") as journal:
        journal.write('{"dataset": "iris", "mod')  # as a kill in mid-write leaves it
    resumed = run(out, models).scores
    assert count_fits(log) == 4 + 7
    pd.testing.assert_frame_equal(resumed.drop(columns=TIMES), run(None).scores.drop(columns=TIMES))
    pd.testing.assert_frame_equal(Results.load(out).scores, resumed)
    pd.testing.assert_frame_equal(pd.read_csv(out / "results.csv"), resumed)


def test_an_added_model_is_all_that_runs(tmp_path):
    log, out = str(tmp_path / "log"), tmp_path / "out"
    run(out, {"old": Logged(log)}, folds=3)
    results = run(out, {"new": GaussianNB(), "old": Logged(log)}, folds=3)
    assert count_fits(log) == 3
    assert results.scores["model"].tolist() == ["new"] * 3 + ["old"] * 3


def test_a_model_that_failed_can_be_put_right_in_the_same_folder(tmp_path):
    assert run(tmp_path, {"a": GaussianNB(), "b": Broken()}).failures
    assert not run(tmp_path, {"a": GaussianNB(), "b": GaussianNB()}).failures
    assert len(Results.load(tmp_path).records) == 20


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"data": (X + (X.max() == X), y)}, "the data set 'iris' has changed"),
        ({"models": {"bayes": GaussianNB(var_smoothing=1)}}, "the model 'bayes' has changed"),
        ({"models": {"other": GaussianNB()}}, "it has the model 'bayes'"),
        ({"seed": 1}, "its seed was 0, not 1"),
        ({"folds": 5}, "its design was 10-fold"),
    ],
)
def test_another_experiment_neither_reuses_nor_touches_the_folder(tmp_path, change, reason):
    run(tmp_path)
    before = contents(tmp_path)
    with pytest.raises(FileExistsError, match=reason):
        run(tmp_path, **change)
    assert contents(tmp_path) == before


def test_a_criterion_that_reads_another_value_is_another_model():
    def digest(power):
        def score(counts):
            return (counts**power).sum()

        return Experiment((X, y), TreeClassifier(criterion=score)).digest

    assert digest(2) == digest(2) != digest(3)


def test_an_edit_anywhere_in_a_components_package_makes_another_model(tmp_path, monkeypatch):
    def digest(helper):
        (tmp_path / "mypackage").mkdir(exist_ok=True)
        (tmp_path / "mypackage/__init__.py").write_text("class Mine:\n    select = None")
        (tmp_path / "mypackage/helper.py").write_text(helper)
        monkeypatch.syspath_prepend(tmp_path)
        selector = importlib.import_module("mypackage").Mine()
        try:
            return Experiment((X, y), EnsembleClassifier(selector=selector)).digest
        finally:
            del sys.modules["mypackage"]

    assert digest("a = 1") == digest("a = 1") != digest("a = 2")


def test_a_users_own_results_file_is_not_overwritten(tmp_path):
    (tmp_path / "results.csv").write_text("mine")
    with pytest.raises(FileExistsError, match=r"results\.csv"):
        run(tmp_path)
    assert contents(tmp_path) == {"results.csv": b"mine"}


def test_two_runs_cannot_share_a_folder(tmp_path):
    with locked(tmp_path), pytest.raises(OSError, match="Another run"):
        run(tmp_path)


@pytest.mark.parametrize("error", [OSError(errno.ENOLCK, "No locks"), NotImplementedError()])
def test_a_file_system_without_locks_takes_results(tmp_path, monkeypatch, error):
    def refuse(*arguments, **options):
        raise error

    monkeypatch.setattr(filelock.FileLock, "acquire", refuse)
    with pytest.warns(UserWarning, match="has no locks"):
        run(tmp_path, folds=2)
    assert len(Results.load(tmp_path).scores) == 2


def test_a_later_format_or_a_damaged_manifest_is_refused(tmp_path):
    run(tmp_path)
    manifest = tmp_path / "experiment.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format": 4}))
    with pytest.raises(OSError, match="Upgrade Silvics"):
        Results.load(tmp_path)
    manifest.write_text("[")
    with pytest.raises(ValueError, match="damaged"):
        run(tmp_path)


def test_a_folder_in_format_1_opens_whole():
    folder = Path(__file__).with_name("format1")  # as Silvics 0.1.0 wrote it
    results = Results.load(folder)
    pd.testing.assert_frame_equal(
        results.scores, pd.read_csv(folder / "results.csv"), check_dtype=False
    )
    assert list(results.failures) == [("iris", "broken"), ("wine", "broken")]
    assert results.to_html().count("<img") == 6  # with its size curves and its pool's two plots


def test_a_folder_in_format_2_opens_whole():
    folder = Path(__file__).with_name("format2")
    results, written = Results.load(folder), pd.read_csv(folder / "results.csv")
    pd.testing.assert_frame_equal(results.scores, written.fillna({"chosen": ""}), check_dtype=False)
    assert list(results.failures) == [("iris", "broken"), ("wine", "broken")]
    assert len(results.choices) == len(results.diversity_correlations()) * 2 == 4
    assert results.to_html().count("<img") == 7


def test_a_name_is_no_formula_to_a_spreadsheet(tmp_path):
    run(tmp_path, {"=1+1": GaussianNB()})
    assert set(pd.read_csv(tmp_path / "results.csv")["model"]) == {"'=1+1"}
    assert Results.load(tmp_path).models == ["=1+1"]


def test_other_groups_make_another_experiment_though_the_outer_folds_ignore_them():
    def digest(size):
        rows = pd.DataFrame(X).assign(site=[row // size for row in range(len(X))])
        halves = PredefinedSplit([-1, 0] * 75)
        with warnings.catch_warnings(action="ignore"):  # that the splitter takes no groups
            return Experiment((rows, y), GaussianNB(), group="site", folds=halves).digest

    assert digest(5) != digest(10)
