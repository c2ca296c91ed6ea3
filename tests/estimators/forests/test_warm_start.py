import numpy as np
import pandas as pd
import pytest

import silvics
from silvics import ExtraTreesClassifier, RandomForestClassifier
from tests import samples

X, Y = samples.mixed()
POSTCODES = X.assign(postcode=[f"P{row % 40}" for row in range(160)])


def grown_in_steps(forest, *batches):
    forest.set_params(warm_start=True, random_state=0)
    for n_trees, X, y in batches:
        forest.set_params(n_estimators=n_trees).fit(X, y)
    return forest


@pytest.mark.parametrize("kind", [RandomForestClassifier, ExtraTreesClassifier])
@pytest.mark.parametrize("X", [X, POSTCODES], ids=["mixed", "ranked"])
def test_a_warm_start_grows_the_forest_that_one_fit_would(kind, X):
    options = {"bootstrap": True, "max_samples": 30, "oob_score": True}
    forest = grown_in_steps(kind(**options), (6, X, Y))
    first = forest.trees_
    grown_in_steps(forest, (9, X, Y))
    whole = kind(9, random_state=0, **options).fit(X, Y)
    assert forest.trees_[:6] == first
    np.testing.assert_array_equal(forest.predict_proba(X), whole.predict_proba(X))
    np.testing.assert_array_equal(forest.estimators_samples_, whole.estimators_samples_)
    assert forest.oob_score_ == whole.oob_score_


def test_new_trees_may_grow_on_other_rows_which_lack_a_class():
    rows = Y != "low"
    forest = grown_in_steps(RandomForestClassifier(), (2, X, Y), (4, X[rows], Y[rows]))
    low = forest.classes_.tolist().index("low")
    assert [tree.counts[0, low] > 0 for tree in forest.trees_] == [True, True, False, False]
    assert [len(rows) for rows in forest.estimators_samples_] == [160] * 2 + [rows.sum()] * 2


def test_a_loaded_forest_goes_on_growing(tmp_path):
    silvics.save(RandomForestClassifier(2, random_state=0).fit(X, Y), tmp_path / "f.silvics")
    forest = grown_in_steps(silvics.load(tmp_path / "f.silvics"), (4, X, Y))
    whole = RandomForestClassifier(4, random_state=0).fit(X, Y)
    np.testing.assert_array_equal(forest.predict_proba(X), whole.predict_proba(X))


def test_an_ordered_target_keeps_its_order_for_the_new_trees():
    y = pd.Series(pd.Categorical(Y, ["low", "mid", "high"], ordered=True))
    forest = grown_in_steps(RandomForestClassifier(criterion="ordinal_gini"), (1, X, y), (3, X, y))
    whole = RandomForestClassifier(3, criterion="ordinal_gini", random_state=0).fit(X, y)
    np.testing.assert_array_equal(forest.predict_proba(X), whole.predict_proba(X))


@pytest.mark.parametrize(
    ("first", "then", "options", "reason"),
    [
        (X, (X.assign(colour="teal"), Y), {}, "category"),
        (X, (X, np.where(Y == "low", "lowest", Y)), {}, "lowest"),
        (X, (X[:80], Y[:80]), {"oob_score": True}, "same rows"),
        (POSTCODES, (POSTCODES[:30], Y[:30]), {}, "ranked"),
    ],
)
def test_what_cannot_be_added_is_refused_and_the_forest_is_as_it_was(first, then, options, reason):
    forest = grown_in_steps(RandomForestClassifier(), (2, first, Y))
    trees = forest.trees_
    with pytest.raises(ValueError, match=reason):
        grown_in_steps(forest.set_params(**options), (4, *then))
    assert forest.trees_ == trees
