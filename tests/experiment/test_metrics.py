import math

import attrs
import numpy as np
import pytest
from sklearn import metrics as peer
from sklearn.dummy import DummyRegressor

from silvics import Experiment
from silvics.experiment import metrics
from tests.experiment.made_up import random_predictions


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("weighted", [False, True])
def test_scores_agree_with_scikit_learn(n_classes, weighted):
    said = random_predictions(n_classes, weighted)
    y, weights = said.y, {"sample_weight": said.weights}
    scores = said.proba[:, 1] if n_classes == 2 else said.proba
    found = {name: score(said) for name, score in metrics.CLASSIFICATION.metrics.items()}
    assert found == pytest.approx(
        {
            "accuracy": peer.accuracy_score(y, said.predicted, **weights),
            "balanced_accuracy": peer.balanced_accuracy_score(y, said.predicted, **weights),
            "macro_f1": peer.f1_score(y, said.predicted, average="macro", **weights),
            "roc_auc": peer.roc_auc_score(y, scores, multi_class="ovr", **weights),
            "log_loss": peer.log_loss(y, said.proba, **weights),
        }
    )


def test_a_fold_of_one_class_has_every_score_but_auc():
    said = attrs.evolve(random_predictions(3), y=np.full(200, 2))
    assert metrics.balanced_accuracy(said) == pytest.approx(np.mean(said.predicted == 2))
    assert math.isnan(metrics.roc_auc(said))


class FailsOnOneRow(DummyRegressor):
    def predict(self, X):
        return np.where(np.asarray(X)[:, 0] == 0, np.nan, 1.0)


def test_a_regressor_that_predicts_nan_fails_and_is_not_scored_on_its_other_folds():
    rows = (np.arange(60.0)[:, None], np.arange(60.0))
    results = Experiment(rows, {"model": FailsOnOneRow()}, folds=2, regression=True).run()
    assert "predicted NaN" in results.failures["data", "model"]
    assert math.isnan(results.averages()["model"])


class AnswersOnce(DummyRegressor):
    def predict(self, X):
        return np.ones(1)


def test_one_prediction_does_not_stand_for_every_row():
    rows = (np.arange(60.0)[:, None], np.arange(60.0))
    results = Experiment(rows, {"model": AnswersOnce()}, folds=2, regression=True).run()
    assert "1 predictions for 30 rows" in results.failures["data", "model"]


def test_logarithms_are_not_taken_for_probabilities():
    said = random_predictions(2)
    with pytest.raises(ValueError, match="from 0 to 1"):
        metrics.log_loss(attrs.evolve(said, proba=said.proba - 1))


@pytest.mark.parametrize("metric", [metrics.log_loss, metrics.roc_auc])
def test_probabilities_of_nan_are_an_error_and_not_an_undefined_score(metric):
    said = random_predictions(2)
    said.proba[0] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        metric(said)
