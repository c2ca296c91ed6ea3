import json
import re
from xml.etree import ElementTree

import attrs
import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

from silvics import EnsembleClassifier, Pool, TreeClassifier, save
from tests.samples import PROJECTIONS, mixed, with_link


@attrs.frozen
class Oblique:
    """One split, on this projection."""

    coefficients: tuple

    def generate(self, table, grower, seed):
        options = {"projections": [self.coefficients], "features": [table.n_features]}
        return Pool([grower.grow(table.weights, seed, **options)])


def oblique(coefficients, **columns):
    return EnsembleClassifier(pool=Oblique(coefficients)).fit(pd.DataFrame(columns), ["a", "b"])


def numbers():
    random = np.random.default_rng(0)
    X = random.normal(size=(120, 3))
    X[random.random(X.shape) < 0.1] = np.nan
    return X, random.integers(3, size=len(X))


def test_a_projection_is_printed_and_drawn_in_the_users_units():
    model = oblique((0.71, -0.2), width=[4, 6], height=[0.5, 1.0])
    assert model.export_text().startswith("0.71·width − 0.20·height ≤ 3.4: a (p=1.00, n=1)\n")
    words = "".join(ElementTree.fromstring(model.export_svg()).itertext())
    assert "0.71·width − 0.20·height" in words
    assert "≤ 3.4" in words
    assert "0.71·width" in model.export_dot()
    assert r"0.71$\cdot$width $-$ 0.20$\cdot$height $\le$ 3.4" in model.export_latex()


def test_a_sum_that_is_far_from_zero_gets_the_digits_that_part_the_rows():
    model = oblique((1 / 3, -1), year=[2020.0, 2021], **{"a b": [0, 0]})
    pattern = r'([\d.]+)·year − "a b" ≤ ([\d.]+):'
    factor, threshold = map(float, re.match(pattern, model.export_text()).groups())
    assert factor * 2020 <= threshold < factor * 2021


def test_rules_say_what_numbers_a_projected_date_and_ordered_category_stand_for():
    size = pd.Categorical(["S", "L"], ["S", "L"], ordered=True)
    rules = oblique((2, 1e-9), size=size, day=pd.to_datetime(["2020", "2021"])).export_rules()
    assert "2.0 * rank(size) + 1e-09 * seconds(day) > " in rules
    assert "rank(size) = 1 if size = L" in rules


def test_rules_of_projections_and_scores_are_exact():
    X, y = numbers()
    model = with_link("softmax", X, y, projections=((0.3, -1, 0), (1 / 7, 2, -0.1)))
    rules = model.export_rules()
    assert "softmax(bias + the sum of each tree's weight × scores)" in rules
    sums = np.tile(list(eval(re.search("bias = (.*)", rules)[1]).values()), (len(X), 1))
    for line in rules.splitlines():
        if line.startswith("Tree"):
            weight = float(line.split()[-1])
        elif line.startswith("IF"):
            test, scores = line[3:].split(" THEN ")
            test = test.replace("is not missing", "<= inf").replace("is missing", "in missing")
            names = ({"x0": a, "x1": b, "x2": c, "inf": np.inf, "missing": Nan()} for a, b, c in X)
            sums[[eval(test, each) for each in names]] += weight * np.array(
                [*eval(scores).values()]
            )
    np.testing.assert_allclose(softmax(sums, axis=1), model.predict_proba(X))


class Nan:
    def __contains__(self, number):
        return np.isnan(number)


@pytest.mark.parametrize("link", ["softmax", "exp"])
def test_json_holds_the_link_and_the_projections(link):
    X, y = numbers()
    model = with_link(link, X, y, projections=((0.3, -1, 0), (1 / 7, 2, -0.1)))
    document = json.loads(model.export_json())
    assert (document["version"], document["link"]) == (3, link)

    def output(tree, row):
        sums = [np.dot(row[p["features"]], p["coefficients"]) for p in tree.get("projections", [])]
        row, node = [*row, *sums], tree["nodes"][0]
        while "children" in node:
            value = row[node["feature"]]
            side = node["children"][int(value > float(node["threshold"]))]
            node = tree["nodes"][node["missing"] if np.isnan(value) else side]
        return tree["weight"] * np.array(node["scores"] if link == "softmax" else node["value"])

    sums = [document["bias"] + sum(output(tree, row) for tree in document["trees"]) for row in X]
    if link == "softmax":
        np.testing.assert_allclose(softmax(sums, axis=1), model.predict_proba(X))
    else:
        np.testing.assert_allclose(np.exp(sums)[:, 0], model.predict(X))


@pytest.mark.parametrize("link", ["softmax", "exp"])
def test_scores_are_not_shown_as_probabilities(link):
    model = with_link(link, projections=PROJECTIONS)
    for form in model.export_text, model.export_svg, model.export_dot, model.export_latex:
        shown = form(tree=1)
        assert f"The prediction is {link}(bias" in shown.replace(r"\penalty500{}", "")
        assert "p=" not in shown.replace("skip=", "")


def test_a_model_of_members_is_described_but_has_no_text(cli, tmp_path):
    model = EnsembleClassifier(pool=[TreeClassifier(max_depth=1)] * 2).fit(*mixed())
    with pytest.raises(ValueError, match=r"members that are not trees.*shrink"):
        model.export_text()
    save(model, tmp_path / "m")
    assert "2 members, of 2 trees with" in cli("show", tmp_path / "m").out
