"""A numba that is too new, or that has moved a private name."""

import importlib
import sys
import tomllib
from pathlib import Path

import numba
import pytest
from numba.core import caching

from silvics.compiler.versions import NEWEST, OLDEST

ADVICE = f"works with numba 0.{OLDEST[1]} to 0.{NEWEST[1]}, and cannot use the installed"


@pytest.fixture
def import_afresh(monkeypatch):
    """Whatever fits, predicts or loads a model imports the compiler."""
    for name in (
        "silvics.compiler",
        "silvics.compiler.numba_internals",
        "silvics.compiler.kernels",
    ):
        monkeypatch.delitem(sys.modules, name)
    return lambda: importlib.import_module("silvics.compiler")


def test_pyproject_allows_only_the_versions_that_work():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    [required] = [each for each in project["dependencies"] if each.startswith("numba")]
    assert required.startswith(f"numba>=0.{OLDEST[1]}.")
    assert required.endswith(f",<0.{NEWEST[1] + 1}")


def test_a_newer_numba_is_refused_with_the_versions_that_work(import_afresh, monkeypatch):
    monkeypatch.setattr(numba, "__version__", f"0.{NEWEST[1] + 1}.0rc1")
    with pytest.raises(ImportError, match=ADVICE):
        import_afresh()


def test_a_moved_private_name_gives_the_same_advice(import_afresh, monkeypatch):
    monkeypatch.delattr(caching, "InTreeCacheLocator")
    with pytest.raises(ImportError, match=ADVICE):
        import_afresh()
