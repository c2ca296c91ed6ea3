"""The reference is made from docstrings, so each public name needs a whole one."""

import doctest
import importlib
import inspect
import re
from pathlib import Path

import pytest

import silvics
import silvics_plugins
from silvics import testing

DOCS = Path(__file__).parents[1] / "docs"
PUBLIC = {
    **{name: getattr(silvics, name) for name in silvics.__all__},
    **{f"plots.{name}": getattr(silvics.plots, name) for name in silvics.plots.__all__},
    **{f"testing.{name}": getattr(testing, name) for name in ("check", "assert_conforms")},
}
#: Users call these. The other names are constants, types, protocols and exceptions.
CALLED = {
    name: each
    for name, each in PUBLIC.items()
    if (inspect.isfunction(each) or inspect.isclass(each))
    and not getattr(each, "_is_protocol", False)
    and not (inspect.isclass(each) and issubclass(each, Exception))
}


def section(docstring, title):
    found = re.search(rf"^{title}\n-+\n(.*?)(?=^\w[\w ]*\n---|\Z)", docstring, re.M | re.S)
    return found[1] if found else ""


def test_every_public_name_is_in_the_reference():
    page = (DOCS / "reference" / "api.md").read_text(encoding="utf-8")
    assert "TreeClassifier" in PUBLIC
    assert PUBLIC.keys() - {"plots"} - set(re.findall(r"[\w.]+\w", page)) == set()


@pytest.mark.parametrize("name", CALLED)
def test_a_docstring_tells_each_parameter_the_result_and_an_example(name):
    called, docstring = CALLED[name], inspect.getdoc(CALLED[name])
    entries = section(docstring, "Parameters") + section(docstring, "Attributes")
    told = re.findall(r"\w+", " ".join(re.findall(r"^(\S[^:\n]*)", entries, re.M)))
    signature = inspect.signature(called)
    assert set(signature.parameters) - set(told) == set()
    if inspect.isfunction(called) and signature.return_annotation not in (None, "None"):
        assert section(docstring, "Returns")
    assert ">>>" in section(docstring, "Examples")


def modules_with_examples():
    for package in (silvics, silvics_plugins):
        root = Path(package.__file__).parent
        for path in sorted(root.rglob("*.py")):
            if ">>> " in path.read_text(encoding="utf-8"):
                parts = path.relative_to(root.parent).with_suffix("").parts
                yield ".".join(parts).removesuffix(".__init__")


@pytest.mark.parametrize("name", list(modules_with_examples()))
def test_the_examples_of_docstrings_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    monkeypatch.setattr("silvics.registry.discovery._installed", None)  # an example adds a plugin
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    for examples in doctest.DocTestFinder().find(importlib.import_module(name), globs={}):
        if "import onnxruntime" in examples.docstring:
            pytest.importorskip("onnxruntime")
        runner.run(examples)
    assert runner.tries
    assert not runner.failures
