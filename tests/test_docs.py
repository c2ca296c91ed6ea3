"""The examples of the README and of every page under docs/ run.

A page's blocks run in order, in one namespace, in an empty folder. A block with a title is written
to that file, a `python` block is executed, and so is each line of an `sh` block that runs
`silvics`, the C compiler or a program in the folder. A block marked `output` must be what the
`python` block before it printed.
"""

import contextlib
import io
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(
    r"^ *(?P<fence>```+)(?P<language>\w*)(?P<output> output)?"
    r'(?: title="(?P<title>[^"]+)")?.*\n'
    r"(?P<body>(?:.*\n)*?) *(?P=fence)$",
    re.MULTILINE,
)


@pytest.fixture
def empty_folder(tmp_path, monkeypatch):
    """A folder to work in and import from, with a registry that is thrown away afterwards."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr("silvics.registry.discovery._installed", None)
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
    monkeypatch.setenv("MPLBACKEND", "agg")
    yield tmp_path
    for file in tmp_path.glob("*.py"):
        sys.modules.pop(file.stem, None)


def run_command(line, cli):
    lexer = shlex.shlex(line, posix=True, punctuation_chars="|<>&;")
    lexer.whitespace_split = True
    words = list(lexer)
    if words[0] == "cc" and not shutil.which("cc"):
        pytest.skip("there is no C compiler")
    if words[0] != "silvics" or any(re.fullmatch("[|<>&;]+", word) for word in words):
        shell = subprocess.run(["bash", "-o", "pipefail", "-c", line], capture_output=True)
        status, out, err = shell.returncode, shell.stdout.decode(), shell.stderr.decode()
    else:
        status, out, err = cli(*words[1:])
    assert status == 0, f"{line}\n{out}{err}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_the_examples_run(page, empty_folder, cli):
    text = page.read_text(encoding="utf-8")
    for peer in ("onnxruntime", "shap"):  # they lag behind new releases of Python
        if f"import {peer}" in text:
            pytest.importorskip(peer)
    namespace = {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        body = textwrap.dedent(block["body"])
        if block["title"]:
            file = empty_folder / block["title"]
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(body, encoding="utf-8")
        elif block["language"] == "python":
            lines_above = "\n" * text.count("\n", 0, block.start("body"))  # for tracebacks
            with contextlib.redirect_stdout(printed := io.StringIO()):
                exec(compile(lines_above + body, page, "exec"), namespace)
        elif block["output"]:
            assert printed.getvalue().split() == body.split()
        elif block["language"] == "sh":
            for line in body.replace("\\\n", " ").splitlines():
                if line.startswith(("silvics ", "cc ", "./")):
                    run_command(line, cli)
