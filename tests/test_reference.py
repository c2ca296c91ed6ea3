"""The reference is made from docstrings, so each public name needs a whole one."""

import doctest
import inspect
import re
from pathlib import Path

import pytest

import silvics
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


@pytest.mark.parametrize("name", CALLED)
def test_the_examples_of_a_docstring_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    for examples in doctest.DocTestFinder().find(CALLED[name], name, globs={}):
        if "import onnx" not in examples.docstring or pytest.importorskip("onnxruntime"):
            runner.run(examples)
    assert runner.tries
    assert not runner.failures
