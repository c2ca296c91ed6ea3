"""Models of several targets are saved, explained, printed and converted, or refused by name."""

import numpy as np
import pytest
from sklearn import tree as peers

import silvics
from tests.estimators.test_several_targets import CLASSES, FORESTS, TASKS, X, outputs


def fitted(kind, y):
    options = {"pool": "bagging(n_trees=3)"} if "Ensemble" in kind.__name__ else {"max_depth": 3}
    return kind(random_state=0, **options).fit(X, y)


@pytest.mark.parametrize(("kind", "y"), [*TASKS, *FORESTS, (TASKS[0][0], CLASSES % 5)])
def test_they_are_saved_and_converted(kind, y, tmp_path):
    silvics.save(model := fitted(kind, y), tmp_path / "m")
    for copy in silvics.load(tmp_path / "m"), silvics.to_sklearn(model):
        np.testing.assert_allclose(outputs(copy, X), outputs(model, X))
        np.testing.assert_allclose(copy.predict(X), model.predict(X))


def test_a_converted_tree_has_scikit_learns_own_entropies():
    kinds = silvics.TreeClassifier, peers.DecisionTreeClassifier
    ours, theirs = (kind(criterion="entropy", max_depth=2).fit(X, CLASSES) for kind in kinds)
    impurities = silvics.to_sklearn(ours).tree_.impurity
    np.testing.assert_allclose(np.sort(impurities), np.sort(theirs.tree_.impurity))


@pytest.mark.parametrize("background", [None, X[:20]])
@pytest.mark.parametrize(("kind", "y"), FORESTS)
def test_each_target_is_explained(kind, y, background):
    model = fitted(kind, y)
    values, base = silvics.explain(model, X[:9], background=background)
    if kind is silvics.EnsembleClassifier:
        assert [each.shape for each in values] == [(9, 4, 2), (9, 4, 3)]
        values, base = np.dstack(values), np.hstack(base)
    np.testing.assert_allclose(base + values.sum(axis=1), outputs(model, X[:9]), atol=1e-12)


def test_text_gives_a_label_for_each_target():
    model = silvics.TreeClassifier().fit([[0], [0], [1]], [["a", "x"], ["a", "y"], ["b", "z"]])
    assert model.export_text().startswith("x0 <= 0.5: [a, x] (p=1.00/0.50, n=2)\n")


@pytest.mark.parametrize(("kind", "y"), TASKS)
def test_they_are_drawn_and_the_other_forms_refuse_them(kind, y):
    model = fitted(kind, y)
    for form in model.export_svg, model.export_dot, model.export_latex:
        assert ("5" if y is CLASSES else f"{model.predict(X[:1])[0, 1]:.5g}") in form()
    for form in silvics.to_c, silvics.to_onnx, kind.export_rules, kind.export_json:
        with pytest.raises(ValueError, match="takes one target, and this model has 2"):
            form(model)
