"""The model that a model file or an ONNX graph is made from."""

from typing import Any

from sklearn.pipeline import Pipeline

from silvics.ensemble.model import Model
from silvics.estimators.fitted import model_of, thawed


def portable_model(estimator: Any, form: str) -> Model:
    """The model of a fitted classifier or forest, if that is all that it takes to predict."""
    if isinstance(thawed(estimator), Pipeline):
        raise TypeError(
            f"{form} holds trees, and not the steps that come before them in a Pipeline. Pass "
            "pipeline[-1], and give it rows from pipeline[:-1].transform(X); or fit a Silvics "
            "classifier on the raw columns, which needs no encoder, imputer or scaler"
        )
    if isinstance(estimator, str) or hasattr(estimator, "__fspath__"):
        raise TypeError(f"The first argument is a fitted model, not the path {estimator!r}")
    return model_of(estimator)
