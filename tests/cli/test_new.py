import functools
import importlib
import runpy
import shlex
import tomllib
from pathlib import Path

import pytest
from sklearn.datasets import load_iris

from silvics import testing
from silvics.estimators.specs import build_model
from silvics.registry import installed
from silvics.testing.conformance import LAWS

pytest_plugins = ["tests.testing.fixtures"]


FORMS = ["statistics-criterion", "regression-criterion", "projection-pool", "boosting-pool"]


@pytest.mark.parametrize("kind", [*LAWS, *FORMS, "weights-combiner", "model"])
def test_a_new_package_passes_its_tests_and_its_models_learn(kind, cli, workplace, monkeypatch):
    name = f"My-{kind}"
    assert cli("new", name, "--kind", kind).status == 0
    package = workplace / name
    project = tomllib.loads((package / "pyproject.toml").read_text())["project"]
    (module,) = project["entry-points"]["silvics"].values()
    monkeypatch.syspath_prepend(package / "src")
    installed().add(importlib.import_module(module), name)

    briefly = functools.partial(testing.assert_conforms, examples=5)
    monkeypatch.setattr(testing, "assert_conforms", briefly)
    names = runpy.run_path(package / "tests" / f"test_{module}.py")
    tests = [test for each, test in names.items() if each.startswith("test_")]
    assert len(tests) == 2
    for test in tests:
        test()

    readme = (package / "README.md").read_text().splitlines()
    compare = shlex.split(next(line for line in readme if line.startswith("silvics compare")))
    if kind == "metric":
        assert cli(*compare[1:], "--model", "gini", "--folds", 2).out.startswith(f"{name} (%)")
        return
    if kind == "model":
        assert name in cli("compare", "--model", "gini", *compare[4:], "--folds", 2).out
        return
    specs, regression = compare[3:6:2], "--regression" in compare
    baseline, model = (build_model(each.partition("=")[2], regression=regression) for each in specs)
    assert name in repr(model)
    assert name not in repr(baseline)
    X, y = load_iris(return_X_y=True)
    assert model.set_params(random_state=0).fit(X, y).score(X, y) > 0.9


def test_the_default_kind_is_criterion(cli, workplace):
    status, out, err = cli("new", "mine")
    assert status == 0
    assert all(Path(line).is_file() for line in out.splitlines())
    assert "pip install -e ./mine" in err
    assert "silvics_criteria" in (workplace / "mine/src/mine/__init__.py").read_text()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["gini"], "taken by a criterion"),
        (["Bagging"], "taken by a pool"),
        (["json"], "shadow the Python module json"),
        (["silvics-plugins"], "shadow the Python module silvics_plugins"),
        (["scikit-learn"], "replace the installed package"),
        (["class"], "already has a meaning"),
        (["none"], "already has a meaning"),
        (["nan"], "already has a meaning"),
        (["tree"], "already has a meaning"),
        (["2nd"], "cannot name a plugin"),
        (["two words"], "cannot name a plugin"),
        (["../up"], "cannot name a plugin"),
        (["end-"], "cannot name a plugin"),
        (["mine", "--kind", "criteria"], "Did you mean criterion"),
    ],
)
def test_a_bad_name_or_kind_is_refused_and_nothing_is_written(cli, workplace, arguments, words):
    status, _, err = cli("new", *arguments)
    assert status == 1
    assert words in err
    assert not list(workplace.iterdir())


def test_an_existing_folder_is_left_alone(cli, workplace):
    (workplace / "mine").mkdir()
    status, _, err = cli("new", "mine")
    assert status == 1
    assert "already exists" in err
    assert list(workplace.rglob("*")) == [workplace / "mine"]


def test_a_full_disk_leaves_nothing_behind(cli, workplace, monkeypatch):
    def write_text(path, text, **_):
        path.touch()
        if path.suffix == ".py":
            raise OSError("No space left on device")

    monkeypatch.setattr(Path, "write_text", write_text)
    assert cli("new", "mine").status == 1
    assert not list(workplace.iterdir())
