import math

import attrs
import numpy as np
import pytest
from scipy import stats
from sklearn import metrics as peer

from silvics import resolve
from tests.experiment.made_up import random_predictions


def score(name, predictions):
    return resolve("metric", name).score(predictions)


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("weighted", [False, True])
def test_the_metrics_agree_with_scikit_learn(n_classes, weighted):
    said = random_predictions(n_classes, weighted)
    pair, weights = (said.y, said.predicted), {"sample_weight": said.weights}
    scores = said.proba[:, 1] if n_classes == 2 else said.proba
    expected = {
        "mcc": peer.matthews_corrcoef(*pair, **weights),
        "kappa": peer.cohen_kappa_score(*pair, **weights),
        "g_mean": stats.gmean(peer.recall_score(*pair, average=None, **weights)),
        "average_precision": peer.average_precision_score(said.y, scores, **weights),
        "average_precision(positive=0)": peer.average_precision_score(
            said.y == 0, said.proba[:, 0], **weights
        ),
    }
    assert {name: score(name, said) for name in expected} == pytest.approx(expected)


def test_a_model_that_always_says_one_class_earns_nothing():
    said = attrs.evolve(random_predictions(2, weighted=True), predicted=np.zeros(200, int))
    assert [score(name, said) for name in ("mcc", "kappa", "g_mean")] == pytest.approx([0, 0, 0])


def test_average_precision_is_undefined_without_a_positive_row():
    said = attrs.evolve(random_predictions(2), y=np.zeros(200, int))
    assert math.isnan(score("average_precision", said))


def test_a_positive_class_that_a_spec_reads_as_a_number_is_found_among_texts():
    said = random_predictions(2)
    as_text = attrs.evolve(said, classes=np.array(["0", "1"]))
    expected = peer.average_precision_score(said.y == 0, said.proba[:, 0])
    assert score("average_precision(positive=0)", as_text) == pytest.approx(expected)
