import math

import numpy as np
import pytest
from sklearn import metrics as peer
from sklearn.datasets import load_iris
from sklearn.ensemble import RandomForestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

from silvics.experiment import metrics


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("weighted", [False, True])
def test_scores_agree_with_scikit_learn(n_classes, weighted):
    random = np.random.default_rng(0)
    truth = random.integers(n_classes, size=200)
    shares = random.multinomial(8, np.full(n_classes, 1 / n_classes), 200) / 8  # ties and zeros
    predicted, w = shares.argmax(axis=1), random.uniform(0, 3, 200) if weighted else np.ones(200)
    assert metrics.label_scores(truth, predicted, w) == pytest.approx(
        {
            "accuracy": peer.accuracy_score(truth, predicted, sample_weight=w),
            "balanced_accuracy": peer.balanced_accuracy_score(truth, predicted, sample_weight=w),
            "macro_f1": peer.f1_score(truth, predicted, average="macro", sample_weight=w),
        }
    )
    assert metrics.log_loss(truth, shares, w) == pytest.approx(
        peer.log_loss(truth, shares, sample_weight=w)
    )
    scores = shares[:, 1] if n_classes == 2 else shares
    assert metrics.roc_auc(truth, shares, w) == pytest.approx(
        peer.roc_auc_score(truth, scores, multi_class="ovr", sample_weight=w)
    )


def test_a_fold_of_one_class_has_every_score_but_auc():
    truth, weights = np.array([2, 2]), np.ones(2)
    assert metrics.label_scores(truth, np.array([2, 0]), weights)["balanced_accuracy"] == 0.5
    assert math.isnan(metrics.roc_auc(truth, np.eye(3)[[2, 0]], weights))


def test_sizes_are_found_inside_scikit_learn_models():
    X, y = load_iris(return_X_y=True)
    tree = make_pipeline(DecisionTreeClassifier(max_depth=2)).fit(X, y)
    assert metrics.size_scores(tree) == {"leaves": 3, "mean_leaf_depth": 5 / 3, "trees": 1}
    stumps = RandomForestClassifier(4, max_depth=1).fit(X, y)
    assert metrics.size_scores(stumps) == {"leaves": 8, "mean_leaf_depth": 1, "trees": 4}
    assert metrics.size_scores(GaussianNB().fit(X, y)) == {}
