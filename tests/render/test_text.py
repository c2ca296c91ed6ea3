import ast
import functools
import json
import operator
import re

import attrs
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st

from silvics import AdditiveRule, TreeClassifier
from tests.samples import (
    AWKWARD,
    ENCODED,
    MODELS,
    deep_tree,
    encoded,
    ensemble,
    fitted,
    mixed,
    queries,
)

TOKEN = re.compile(r'"(?:\\.|[^"\\])*"|[^\s(){},]+')
SIGNS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "=": operator.eq}


def value_of(word):
    words = {"True": True, "False": False, "missing": None}
    if word[0] == '"':
        return ast.literal_eval(word)
    if re.match(r"\d{4}-\d\d-", word):
        return pd.Timestamp(word)
    return float(word) if re.match(r"-?(\d|inf)", word) else words.get(word, word)


def split(words, separator):
    ends = [at for at, word in enumerate(words) if word == separator]
    return [tuple(words[start + 1 : stop]) for start, stop in zip([-1, *ends], [*ends, len(words)])]


def meets(words, X):
    """The rows that meet one condition, read as docs/exporting.md says."""
    if words == ("true",):
        return np.ones(len(X), bool)
    if len(words) == 5 and words[1] in SIGNS:
        return meets([words[2], words[1].replace("<", ">"), words[0]], X) & meets(words[2:], X)
    column = X[value_of(words[0])]
    if words[1] == "is":
        return column.isna().to_numpy() ^ (words[2] == "not")
    if words[1] in SIGNS:
        return SIGNS[words[1]](column, value_of(words[2])).to_numpy()
    values = [value_of(word) for word in words[words.index("in") + 1 :]]
    return (column.isin(values) | (column.isna() & (None in values))).to_numpy() ^ (
        words[1] == "not"
    )


def apply_rules(text, X):
    """For each tree, its heading and the words after THEN of the one rule that each row meets."""

    @functools.cache
    def clause(words):
        return np.any([meets(each, X) for each in split(words, "or")], axis=0)

    for part in text.split("\n\n"):
        rules = [line for line in part.splitlines() if line.startswith("IF ")]
        tests, outcomes = zip(*(split(TOKEN.findall(rule)[1:], "THEN") for rule in rules))
        met = np.array([np.all([*map(clause, split(test, "and"))], axis=0) for test in tests])
        assert (met.sum(axis=0) == 1).all()
        yield part.partition("\n")[0], [outcomes[rule] for rule in met.argmax(axis=0)]


def labels_by_rules(model, X):
    [(_, outcomes)] = apply_rules(model.export_rules(), X)
    return [value_of(words[0]) for words in outcomes]


@pytest.mark.parametrize("name", ["multiway", "binary", "leaf"])
def test_a_trees_rules_give_its_predictions(name):
    X = queries(model := fitted(name))
    assert labels_by_rules(model, X) == model.predict(X).tolist()


@pytest.mark.parametrize("name", ["average", "majority", "weighted", "distil"])
def test_an_ensembles_rules_add_up_to_its_probabilities(name):
    X = queries(model := fitted(name))
    sums, total = np.zeros((len(X), 3)), 0
    for heading, outcomes in apply_rules(model.export_rules(), X):
        total += (weight := float(heading.split()[-1]))
        for row, words in enumerate(outcomes):
            for label, share in zip(words[::2], words[1::2]):
                sums[row, list(model.classes_).index(label[:-1])] += weight * float(share)
    np.testing.assert_array_equal(sums / total, model.predict_proba(X))


@given(st.lists(st.floats() | st.integers(0, 99).map(lambda n: n / 100), min_size=2, max_size=6))
def test_rules_are_exact_for_any_float(values):
    model = TreeClassifier().fit(pd.DataFrame({"x": values}), np.arange(len(values)))
    cuts = model.tree_.threshold
    with np.errstate(over="ignore"):
        near = [*np.nextafter(cuts, np.inf), *np.nextafter(cuts, -np.inf)]
    X = pd.DataFrame({"x": [*values, *cuts, *near, np.inf, -np.inf]})
    assert labels_by_rules(model, X) == model.predict(X).tolist()
    assert "<= inf" not in model.export_rules() + model.export_text()


@pytest.mark.parametrize("nominal_split", ["multiway", "binary"])
def test_awkward_words_stay_text_in_rules(nominal_split):
    X = pd.DataFrame({"a and b": [*AWKWARD, None]})
    model = TreeClassifier(nominal_split=nominal_split).fit(X, [*AWKWARD, "THEN"])
    assert labels_by_rules(model, X) == [*AWKWARD, "THEN"]
    assert all(line.isprintable() for line in model.export_text().split("\n"))


def test_text_has_a_line_for_each_branch_and_one_for_other_values():
    model = TreeClassifier().fit([["a"], ["a"], ["b"], ["b"], ["c"], ["c"]], list("xxyyxx"))
    assert model.export_text().splitlines() == [
        "x0 = a: x (p=1.00, n=2)",
        "x0 = b: y (p=1.00, n=2)",
        "x0 = c: x (p=1.00, n=2)",
        "otherwise: x (p=0.67, n=6)",
    ]


@pytest.mark.parametrize(
    ("values", "test"),
    [
        ([0.001, 0.003], "x <= 0.002"),
        ([0, 1e-8], "x <= 5e-09"),
        ([1700000000, 1700000030], "x <= 1700000015"),
        ([0.1, 0.2], "x <= 0.15"),
        ([0.1, 0.7], "x < 0.4"),  # the midpoint is the float just below 0.4
        ([-np.inf, 0], "x = -inf"),
        ([5, np.nan], "x is not missing"),
        (pd.to_datetime(["2024-01-01", "2024-01-03"]), "x <= 2024-01-02"),
        (pd.to_datetime(["2024-01-01", "2024-01-02"]), "x <= 2024-01-01T12:00"),
    ],
)
def test_a_threshold_is_printed_short_and_still_separates(values, test):
    text = TreeClassifier().fit(pd.DataFrame({"x": values}), [0, 1]).export_text()
    assert re.match(rf"{re.escape(test)}( or x is missing)?: 0 ", text)


def test_missing_against_present_is_printed_as_such():
    text = TreeClassifier().fit([[5], [5], [np.nan], [np.nan]], [0, 0, 1, 1]).export_text()
    assert text == "x0 is not missing: 0 (p=1.00, n=2)\nx0 is missing: 1 (p=1.00, n=2)\n"


def test_missing_values_are_marked_unless_they_take_the_heavier_branch():
    complete = TreeClassifier().fit([[1], [2], [3]], [0, 1, 1]).export_text()
    assert "is missing" not in complete
    assert "larger n" in complete
    gappy = TreeClassifier().fit([[np.nan], [1], [2], [3], [4]], [0, 0, 1, 1, 1]).export_text()
    assert gappy.startswith("x0 <= 1.5 or x0 is missing: 0")


def test_exports_show_the_rules_values_not_the_training_counts():
    model = TreeClassifier().fit([[0], [1]], ["cat", "dog"])
    pool = model.model_.pool.with_rule(AdditiveRule([[[1, 1], [1, 3], [4, 1]]]))
    model._adopt(attrs.evolve(model.model_, pool=pool))
    assert model.predict([[0]]) == ["dog"]
    assert "x0 <= 0.5: dog (p=0.75, n=1)" in model.export_text()
    for form in (model.export_rules, model.export_dot, model.export_svg):
        assert "p=0.75" in form()
    assert json.loads(model.export_json())["trees"][0]["nodes"][1]["probabilities"] == [0.25, 0.75]


def test_max_depth_folds_subtrees_and_counts_their_leaves():
    model = TreeClassifier().fit(np.arange(6)[:, None], np.arange(6) % 2)
    assert model.export_text(max_depth=1).splitlines()[1] == "x0 > 0.5: 1 (p=0.60, n=5) [5 leaves]"


def test_a_deep_tree_prints_in_space_that_grows_with_its_size():
    model, _ = deep_tree()
    assert model.get_depth() == 1499
    assert "[depth 1499]" in (text := model.export_text())
    assert max(map(len, (text + model.export_rules()).splitlines())) < 200
    assert model.export_rules().count("IF ") == 1500
    assert len(json.loads(model.export_json())["trees"][0]["nodes"]) == 2999


def walk(document, nodes, row):
    node = nodes[0]
    while "children" in node:
        value = row[document["features"][node["feature"]]["name"]]
        value = None if pd.isna(value) else value
        if "levels" in node:
            found = [child for child, own in zip(node["children"], node["levels"]) if value in own]
            if not found:
                break
            node = nodes[found[0]]
        elif value is None:
            node = nodes[node["missing"]]
        else:
            number = value.timestamp() if isinstance(value, pd.Timestamp) else value
            node = nodes[node["children"][number > float(node["threshold"])]]
    return node["probabilities"]


@pytest.mark.parametrize("name", MODELS)
def test_json_is_strict_and_holds_all_that_prediction_needs(name):
    X = queries(model := fitted(name))
    document = json.loads(model.export_json(), parse_constant=pytest.fail)
    votes = [
        [walk(document, t["nodes"], row) for row in X.to_dict("records")] for t in document["trees"]
    ]
    proba = np.average(votes, axis=0, weights=[tree["weight"] for tree in document["trees"]])
    np.testing.assert_allclose(proba, model.predict_proba(X))
    assert document["classes"] == model.classes_.tolist()


def test_a_dynamic_model_shows_its_trees_but_has_no_rules():
    model = ensemble(combiner="lca").fit(*mixed())
    assert model.export_text(tree=2).startswith("Tree 2 of 6\n")
    for export in (model.export_rules, model.export_json):
        with pytest.raises(ValueError, match="'lca' looks at each row"):
            export()


@pytest.mark.parametrize("options", [{"tree": 6}, {"tree": -1}, {"max_depth": 0}])
def test_a_bad_option_is_named(options):
    with pytest.raises(ValueError, match=f"{next(iter(options))} must be"):
        fitted("average").export_text(**options)


@pytest.mark.parametrize("name", ENCODED)
def test_rules_are_exact_for_ranks_and_intervals(name):
    model, X = encoded(name)
    rules, _, legend = model.export_rules().partition("\n\n")
    assert bool(legend) == (name == "many ranks")
    for line in reversed(legend.splitlines()):
        _, _, _, rank, word, *test = TOKEN.findall(line)
        X.loc[meets(test, X) if word == "if" else slice(None), "rank"] = int(rank)
    [(_, outcomes)] = apply_rules(rules.replace("rank(postcode)", "rank"), X)
    assert [words[0] for words in outcomes] == model.predict(X).tolist()


def as_trees_see_it(feature, value):
    """As docs/exporting.md says."""
    value = None if pd.isna(value) else value
    if "ranks" in feature:
        return dict(zip(feature["levels"], feature["ranks"])).get(value, feature["unseen"])
    if "cuts" in feature and value is not None:
        number = value.timestamp() if feature["kind"] == "date" else value
        return sum(float(cut) < number for cut in feature["cuts"])
    return value


@pytest.mark.parametrize("name", ENCODED)
def test_json_is_exact_for_ranks_and_intervals(name):
    model, X = encoded(name)
    document = json.loads(model.export_json(), parse_constant=pytest.fail)
    features, nodes = document["features"], document["trees"][0]["nodes"]
    rows = [
        {each["name"]: as_trees_see_it(each, row[each["name"]]) for each in features}
        for row in X.to_dict("records")
    ]
    assert document["version"] == 2
    assert [walk(document, nodes, row) for row in rows] == model.predict_proba(X).tolist()


def test_a_ranked_feature_is_printed_as_its_values():
    X = pd.DataFrame({"town": [f"t{number:02}" for number in range(30)] * 40})
    model = TreeClassifier().fit(X, X["town"] >= "t27")
    assert model.export_text().splitlines() == [
        "town in {t00, t01, t02, t03, t04, 22 more, any new value}: False (p=1.00, n=1080)",
        "town in {t27, t28, t29}: True (p=1.00, n=120)",
        "",
        "The 30 values of town are ranked by the target and cut in that order. "
        "The rules give them all.",
    ]
    assert "t27, t28, t29" in model.export_dot()


@pytest.mark.parametrize("name", ENCODED)
def test_no_branch_of_an_encoded_feature_is_printed_empty_or_as_a_code(name):
    model, _ = encoded(name)
    text = model.export_text()
    assert not re.search(r"\{\}|(size|postcode) [<>]=? \d|(x|day) (=|in) ", text)
    assert "2024-01-0" in model.export_dot()
    assert model.export_svg().startswith("<svg")
