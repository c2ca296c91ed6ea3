"""The tests that scikit-learn has for its own forests, from the installed package, run on ours."""

import importlib
import re
from unittest import mock

import pytest
import sklearn.ensemble

import silvics

NAMES = (
    "RandomForestClassifier",
    "RandomForestRegressor",
    "ExtraTreesClassifier",
    "ExtraTreesRegressor",
)
#: Patterns of the cases that fail, and why.
DIFFERENCES = {
    "absolute_error": "Silvics has no such criterion",
    "test_mse_criterion_object": "scikit-learn's Cython criteria cannot be used",
    "test_friedman_mse_deprecation": "the name is accepted without a warning",
    "test_poisson_y_positive_check": "the ValueError is worded otherwise",
    "test_backend_respected": "trees grow on Silvics's own threads, not in a joblib backend",
    "test_estimators_samples": "it refits a tree by scikit-learn, and expects the very same nodes",
    r"test_warm_start\[": "it compares the trees' random_state, which is no number here",
    "test_distribution": "it expects nodes to be numbered depth first",
    # Over other seeds, the mean result of these two is that of scikit-learn's own forest.
    "test_importances_asymptotic": "by chance, its seed gives an error of 0.0106 and not 0.01",
    r"oob\[True-X3-.*ExtraTrees": "by chance, its seed gives a score of 0.17 and not 0.18",
}

if not sklearn.__version__.startswith("1.9."):
    pytest.skip("the cases that differ are listed for scikit-learn 1.9", allow_module_level=True)

with mock.patch.multiple(sklearn.ensemble, **{name: getattr(silvics, name) for name in NAMES}):
    suite = importlib.import_module("sklearn.ensemble.tests.test_forest")
del suite.FOREST_ESTIMATORS["RandomTreesEmbedding"]
globals().update(
    (name, test)
    for name, test in vars(suite).items()
    if name.startswith("test_") and not name.startswith(("test_random_trees", "test_random_hasher"))
)


@pytest.fixture
def global_random_seed():
    return 42


@pytest.fixture(autouse=True)
def _known_differences(request):
    for pattern, reason in DIFFERENCES.items():
        if re.search(pattern, request.node.name):
            request.applymarker(pytest.mark.xfail(reason=reason, strict="by chance" not in reason))
