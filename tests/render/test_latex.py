import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer

from silvics import TreeClassifier, TreeRegressor
from tests.samples import PROJECTIONS, deep_tree, fitted, with_encodings, with_link

PAPER = r"""\documentclass[twocolumn]{article}\begin{document}
\begin{figure}\centering\input{tree}\caption{A tree.}\end{figure} The end.\end{document}"""
HOSTILE = [r"\input{x}", "}{", "50% #1", "$a^b$", "^^5c", "[1]&", "--", "`!`", r"\fi", "a\n\nb"]


def typeset(folder, tree, main="tree"):
    """The PDF's text, once it has compiled within its margins."""
    engine = re.match(r"% !TEX program = (\w+)", tree)[1]
    if not (shutil.which(engine) and shutil.which("pdftotext")):
        pytest.skip(f"{engine} or pdftotext is not installed")
    (folder / "tree.tex").write_text(tree, encoding="utf-8")
    (folder / "paper.tex").write_text(PAPER)
    command = [engine, "-interaction=nonstopmode", "-no-shell-escape", main]
    run = subprocess.run(command, cwd=folder, capture_output=True, errors="replace")
    assert run.returncode == 0, run.stdout
    assert not re.search("Overfull|too large", run.stdout), run.stdout
    command = ["pdftotext", "-layout", f"{main}.pdf", "-"]
    return subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8").stdout


@pytest.mark.parametrize("main", ["tree", "paper"])
def test_twelve_leaves_fit_a_column_with_a_line_for_each_node(main, tmp_path):
    X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    model = TreeClassifier(max_leaf_nodes=12).fit(X, y)
    text = typeset(tmp_path, model.export_latex(), main)
    sizes = re.findall(r" [01] +\d\.\d\d +(\d+)$", text, re.MULTILINE)
    assert sorted(map(int, sizes)) == sorted(model.tree_.n_rows)
    assert text.count("\f") == 1
    assert ("The end." in text) == (main == "paper")


def test_rules_join_each_node_to_its_parent():
    model = TreeClassifier().fit([[0], [1], [2], [3], [4]], ["a", "b", "c", "c", "c"])
    lines = re.findall(r"^\\(\w+)\{(.*?)\}\{(.*?)\}", model.export_latex(), re.MULTILINE)
    assert [line for line in lines if "x0" in line[2]] == [
        ("Node", r"\Tee", r"x0 $\le$ 1.5"),
        ("Leaf", r"\Rail\Tee", r"x0 $\le$ 0.5"),
        ("Leaf", r"\Rail\Elbow", r"x0 \textgreater{"),
        ("Leaf", r"\Elbow", r"x0 \textgreater{"),
    ]


@pytest.mark.parametrize("words", [HOSTILE, ["данные", "łąka", "Ωμέγα"]])
def test_names_stay_text(words, tmp_path):
    model = TreeClassifier().fit(pd.DataFrame({words[0]: words}), words)
    text = typeset(tmp_path, model.export_latex()).replace("ˆ", "^").replace("‘", "`")
    for word in words:
        assert text.count(word.replace("\n", r"\n")) >= 2


def test_long_names_wrap_at_the_foot_of_a_deep_tree(tmp_path):
    X = pd.DataFrame({"name_without_spaces_" * 3: np.arange(20.0)})
    model = TreeClassifier().fit(X, ["a class with a rather long name", "W" * 40] * 10)
    assert "spaces" in typeset(tmp_path, model.export_latex())


def test_ranks_dates_and_intervals_are_put_in_words(tmp_path):
    X, y = with_encodings(40)
    X["postcode"] = X["postcode"].replace("漢字", "Ely")  # which would need a slower engine
    text = typeset(tmp_path, TreeClassifier(discretiser="equal_width").fit(X, y).export_latex())
    assert "postcode: " in text
    assert re.search("day [≤>] 2024-01-0", text)


def test_a_regressors_numbers_line_up_and_have_minus_signs(tmp_path):
    model = TreeRegressor().fit([[-3], [-1]], [-2.5, 1.25])
    assert re.search(r"x0 ≤ −2\b.*−2\.500 +1\n", typeset(tmp_path, model.export_latex()))


def test_a_big_tree_is_folded_and_an_ensembles_tree_is_named():
    assert f"{{[}}{1500 - 23:,} leaves{{]}}" in deep_tree()[0].export_latex()
    assert "Tree 3 of 6" in fitted("average").export_latex(tree=3)


def test_a_tree_taller_than_tex_can_measure_runs_over_pages(tmp_path):
    X = np.arange(1024)[:, None] >> np.arange(10) & 1
    model = TreeRegressor().fit(X, np.arange(1024))
    assert typeset(tmp_path, model.export_latex(max_leaves=None)).count("≤") == 1023


def test_scores_and_sums_fit_a_column(tmp_path):
    model = with_link("softmax", projections=PROJECTIONS)
    text = typeset(tmp_path, model.export_latex(max_leaves=8))
    assert "softmax" in text
    assert "seconds(" in text
