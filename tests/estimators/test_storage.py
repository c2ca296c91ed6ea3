import datetime
import errno
import os
import pickle
import tracemalloc

import attrs
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline

from silvics import (
    DynamicRule,
    EnsembleClassifier,
    Pool,
    TreeClassifier,
    load,
    resolve,
    save,
    shrink,
    to_c,
)
from silvics.formats import container
from tests.samples import (
    LINKS,
    MODELS,
    PROJECTIONS,
    deep_tree,
    ensemble,
    fitted,
    mixed,
    queries,
    with_link,
)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "m.silvics"


@pytest.fixture
def again(path):
    return lambda model: save(model, path) or load(path)


@pytest.mark.parametrize("name", MODELS)
def test_a_loaded_model_is_the_same_and_saves_to_the_same_bytes(name, again, path):
    loaded, data = again(model := fitted(name)), path.read_bytes()
    assert type(loaded) is type(model)
    assert repr(loaded) == repr(model)
    assert loaded.export_json() == model.export_json()
    X = queries(model)
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    np.testing.assert_array_equal(loaded.feature_importances_, model.feature_importances_)
    again(pickle.loads(pickle.dumps(loaded)))
    assert path.read_bytes() == data


@pytest.mark.parametrize("combiner", ["lca(k=4, ties=first)", "knora_e"])
def test_a_dynamic_rule_and_a_selection_survive(again, combiner):
    model = ensemble(12, selector="top", keep=(2, 5), combiner=combiner).fit(*mixed())
    loaded, X = again(model), queries(model)
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    np.testing.assert_array_equal(loaded.selected_, model.selected_)
    assert (loaded.keep, loaded.keep_scores_) == ((2, 5), model.keep_scores_)


@pytest.mark.parametrize(
    "y",
    [
        np.array([10, 20], np.int8),
        np.array([1, 2**63 + 1], np.uint64),
        np.array([1, 2], np.float32),
        np.array([False, True]),
        np.array(["1", "é\udc80"]),
        np.array(["hid", "hId"], object),
        np.array([b"a", b"\xff"]),
        np.array(["2024-01-01", "2025-01-01"], "datetime64[s]"),
    ],
    ids=lambda y: y.dtype.name,
)
def test_labels_keep_their_type(again, y):
    labels = again(TreeClassifier().fit([[0], [1]], y)).predict([[0], [1]])
    assert (labels.dtype, labels.tolist()) == (y.dtype, y.tolist())


def test_levels_keep_their_type(again):
    X = pd.DataFrame({"x": [True, 2, 2.5, np.inf, "2", None]})
    loaded = again(TreeClassifier().fit(X, range(6)))
    assert repr(loaded.model_.schema.features[0].levels) == "(True, 2, 2.5, inf, '2', None)"


def test_parameters_come_back_so_that_a_refit_gives_the_same_model(again):
    tree = TreeClassifier(
        resolve("criterion", "gaigigr(epsilon=0.02)"),
        max_depth=np.int64(3),
        class_weight={"low": 2.0},
        categorical_features=np.array(["used"]),
    )
    selector = resolve("selector", "cluster(linkage=average)")
    selector = attrs.evolve(selector, measure=resolve("measure", "rcjac"))
    pool = resolve("pool", "bagging(n_trees=7)")
    model = EnsembleClassifier(tree, pool, selector=selector, keep=3, random_state=1).fit(*mixed())
    assert clone(again(model)).fit(*mixed()).export_json() == model.export_json()


def test_a_plain_function_is_left_out_and_only_a_refit_misses_it(again):
    def purity(counts):
        return sum([row.max() for row in counts]) / counts.sum()

    X, y = mixed()
    loaded = again(again(model := TreeClassifier(purity).fit(X, y)))
    np.testing.assert_array_equal(loaded.predict(X), model.predict(X))
    with pytest.raises(TypeError, match="purity, which the model file could not hold"):
        loaded.fit(X, y)


def test_a_tree_predicts_without_its_criterions_plugin(again):
    X, y = mixed()
    loaded = again((model := fitted("multiway")).set_params(criterion="uninstalled(a=1)"))
    np.testing.assert_array_equal(loaded.predict(X), model.predict(X))
    with pytest.raises(ValueError, match="no criterion named 'uninstalled'"):
        loaded.fit(X, y)


def test_a_scikit_learn_forest_comes_back_as_an_ensemble_that_predicts_the_same(again):
    X, y = mixed()
    forest = RandomForestClassifier(5, random_state=0).fit(X := X[["size", "used"]], y)
    loaded = again(forest)
    np.testing.assert_allclose(loaded.predict_proba(X), forest.predict_proba(X))
    assert loaded.selected_.tolist() == [0, 1, 2, 3, 4]
    assert "RandomForestClassifier" in repr(loaded.pool)


def test_a_tenth_of_the_trees_take_about_a_tenth_of_the_bytes_and_no_rows(path):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(500, 4)), rng.choice(2, 500)
    save(forest := ensemble(200, None).fit(X, y), path)
    before = path.stat().st_size
    save(shrink(forest, X, y, keep=20, selector="top", combiner=None), path)
    assert 0.08 < path.stat().st_size / before < 0.12
    _, arrays = container.unpack(container.read_body(path)[1])
    assert not any(np.isin(X, array).any() for array in arrays.values())


@pytest.mark.parametrize("link", LINKS)
def test_a_link_and_projections_survive(again, link):
    loaded = again(model := with_link(link, projections=PROJECTIONS))
    assert loaded.export_json() == model.export_json()
    np.testing.assert_array_equal(loaded.predict(X := queries(model)), model.predict(X))


@pytest.mark.parametrize("combiner", ["average", "majority", "ola"])
def test_silvics_models_as_members_survive_and_can_be_fitted_again(again, combiner):
    X, y = mixed()
    members = [TreeClassifier("c45"), ensemble(n_trees=2)]
    model = EnsembleClassifier(pool=members, combiner=combiner, random_state=0).fit(X, y)
    np.testing.assert_array_equal(again(model).predict_proba(X), model.predict_proba(X))
    assert repr(again(model)) == repr(model)


def test_a_foreign_member_is_refused_by_name(path):
    X, y = mixed()
    model = EnsembleClassifier(pool=[TreeClassifier(), DummyClassifier()]).fit(X, y)
    with pytest.raises(ValueError, match=r"member DummyClassifier .*shrink"):
        save(model, path)


def test_many_classes_are_saved_loaded_and_exported_without_being_made_dense(again):
    X, y = np.random.default_rng(0).normal(size=(800, 2)), np.arange(800) % 500
    tree = TreeClassifier().fit(X, y)
    forest = ensemble(n_trees=1).fit(X[:9], y[:9])
    forest._adopt(attrs.evolve(tree.model_, pool=Pool([tree.tree_] * 20)))
    forest.selected_ = np.arange(20)
    for step in again, to_c:
        step(tree)  # which compiles
        tracemalloc.start()
        step(forest)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 8 * tree.tree_.counts.nbytes
    np.testing.assert_array_equal(again(forest).predict(X), y)


def test_a_deep_tree_survives(again):
    model, X = deep_tree()
    np.testing.assert_array_equal(again(model).predict(X), np.arange(1500) % 2)


def test_a_full_disk_leaves_the_old_file_and_nothing_else(path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    path.write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"No space left.*m\.silvics"):
        save(fitted("leaf"), path)
    assert [each.read_text() for each in path.parent.iterdir()] == ["old"]


class Unannounced:
    def fit(self, evidence, kept):
        return DynamicRule(self, {})

    def predict_proba(self, state, query):
        raise NotImplementedError


def test_what_a_file_cannot_hold_is_refused_and_nothing_is_written(path):
    with pytest.raises(NotFittedError):
        save(TreeClassifier(), path)
    with pytest.raises(TypeError, match=r"pipeline\[-1\]"):
        save(make_pipeline(TreeClassifier()).fit(*mixed()), path)
    with pytest.raises(TypeError, match="first argument is a fitted model"):
        save(path, fitted("leaf"))
    with pytest.raises(ValueError, match="no plugin announces the combiner 'Unannounced'"):
        save(ensemble(combiner=Unannounced()).fit(*mixed()), path)
    with pytest.raises(ValueError, match="not text or a number"):
        save(TreeClassifier().fit([[0]], [datetime.date(2024, 1, 1)]), path)
    assert not path.exists()
