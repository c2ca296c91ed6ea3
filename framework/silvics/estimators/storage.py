"""`save`, `load`, `to_onnx` and `to_c`: a fitted estimator in a form that leaves Python."""

import numbers
import os
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import attrs
import numpy as np
from numpy.typing import DTypeLike
from sklearn.pipeline import Pipeline

import silvics
from silvics.atomic import atomic_write
from silvics.ensemble.model import Model
from silvics.estimators.base import Estimator
from silvics.estimators.ensemble import EnsembleClassifier, EnsembleRegressor
from silvics.estimators.fitted import model_of, thawed
from silvics.estimators.tree import TreeClassifier, TreeEstimator, TreeRegressor
from silvics.formats.c_export import as_c
from silvics.formats.container import (
    Header,
    UnsoundError,
    pack,
    prefixed,
    read_body,
    refusing,
    require,
    under,
    unpack,
)
from silvics.formats.migration import migrated
from silvics.formats.model_file import decode, encode
from silvics.formats.onnx_export import as_onnx
from silvics.formats.onnx_graph import ModelProto
from silvics.formats.sklearn_import import TREES
from silvics.registry import spec_of

# By whether the task is regression.
_TREES = {False: TreeClassifier, True: TreeRegressor}
_ENSEMBLES = {False: EnsembleClassifier, True: EnsembleRegressor}


@attrs.frozen(repr=False)
class Unsaved:
    """A parameter that a file could not hold. Fitting with it is an error that shows its repr."""

    name: str

    def __repr__(self) -> str:
        return f"<{self.name}, which the model file could not hold: set it again before fitting>"


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted model to a file that holds no code, and that every later release opens.

    Parameters
    ----------
    model : estimator
        A fitted Silvics estimator, or a scikit-learn tree or forest.
    path : str or path
        The file appears whole or not at all.

    Examples
    --------
    >>> import pathlib, tempfile, silvics
    >>> path = pathlib.Path(tempfile.mkdtemp(), "tree.silvics")
    >>> silvics.save(silvics.TreeClassifier().fit([[1], [3]], ["no", "yes"]), path)
    >>> path.read_bytes()[1:8]
    b'SILVICS'
    """
    data = file_bytes(model)
    with atomic_write(path) as file:
        file.write(data)


def file_bytes(model: Any) -> bytes:
    """What `save` writes."""
    model = thawed(model)
    # An estimator with arrays of its own predicts by more than its trees, which no export holds.
    has_arrays = hasattr(model, "_arrays_to_save")
    fitted = model._fitted if has_arrays else _portable_model(model, "A model file")
    if not isinstance(model, Estimator):
        task = fitted.is_regression
        model = _TREES[task]() if isinstance(model, TREES) else _ENSEMBLES[task](pool=model)
    facts: Header = {"class": _public_name(model), "parameters": _parameters(model)}
    if not isinstance(model, TreeEstimator):
        facts["selected"] = getattr(model, "selected_", np.arange(len(fitted.trees))).tolist()
        scores = getattr(model, "keep_scores_", {})
        facts["keep_scores"] = [[int(size), float(score)] for size, score in scores.items()]
    oob_score = getattr(model, "oob_score_", None)
    if isinstance(oob_score, numbers.Real) and np.isfinite(float(oob_score)):
        facts["oob_score"] = float(oob_score)
    try:
        header, arrays = encode(fitted)
        arrays |= prefixed("estimator", model._arrays_to_save() if has_arrays else {})
        return pack(header | {"estimator": facts}, arrays)
    except UnsoundError as error:
        raise ValueError(f"Cannot save this model: {error}") from None


def load(path: str | os.PathLike[str]) -> Any:
    """Read the fitted estimator in a model file. Nothing in the file is run or imported.

    Parameters
    ----------
    path : str or path
        A file that `save` or `silvics fit` wrote, in this release or an earlier one.

    Returns
    -------
    estimator
        A scikit-learn forest comes back as an `EnsembleClassifier` or `EnsembleRegressor`.

    Raises
    ------
    ValueError
        If the file is damaged, or of a newer format.

    Examples
    --------
    >>> import pathlib, tempfile, silvics
    >>> path = pathlib.Path(tempfile.mkdtemp(), "tree.silvics")
    >>> silvics.save(silvics.TreeClassifier().fit([[1], [3]], ["no", "yes"]), path)
    >>> silvics.load(path).predict([[4]]).tolist()
    ['yes']
    """
    path = os.fspath(path)
    with refusing(path):
        version, body = read_body(path)
        header, arrays = migrated(version, *unpack(body))
        model, facts = decode(header, arrays), header["estimator"]
        estimator = _built(facts["class"], facts["parameters"], model.is_regression)
        if isinstance(estimator, TreeEstimator):
            is_one = len(model.trees) == 1 and model.pool.all_trees
            require(is_one, "it holds several trees, but says that it is one")
        else:
            estimator.selected_ = np.array(facts["selected"], np.intp).reshape(len(model.trees))
            scores = facts["keep_scores"]
            estimator.keep_scores_ = {int(size): float(score) for size, score in scores}
        estimator._adopt(model)
        if "oob_score" in facts:
            estimator.oob_score_ = float(facts["oob_score"])
        if hasattr(estimator, "_restore_arrays"):
            estimator._restore_arrays(under("estimator", arrays))
        return estimator


def to_onnx(model: Any, *, dtype: DTypeLike = "float64") -> ModelProto:
    """Convert a fitted model to an ONNX graph. It needs the extra `silvics[onnx]`.

    A model of numbers and booleans takes one matrix, `X`. Any other takes a column `[rows, 1]`
    for each feature, under the feature's name, and a nominal feature is then text.

    Parameters
    ----------
    model : estimator
        A fitted tree, or an ensemble with fixed votes, of Silvics or of scikit-learn.
    dtype : {"float64", "float32"}, default "float64"
        The type of the numeric inputs.

    Returns
    -------
    onnx.ModelProto
        Its outputs are `label` and `probabilities`, or a regressor's `prediction`.

    Examples
    --------
    >>> import silvics
    >>> graph = silvics.to_onnx(silvics.TreeClassifier().fit([[1], [3]], ["no", "yes"])).graph
    >>> [each.name for each in (*graph.input, *graph.output)]
    ['X', 'label', 'probabilities']
    """
    return as_onnx(_portable_model(model, "An ONNX graph from Silvics"), _input_type(dtype))


def to_c(model: Any, name: str = "model", *, dtype: DTypeLike = "float32") -> str:
    """Convert a fitted model to one C99 header, which needs no library and no heap.

    Parameters
    ----------
    model : estimator
        A fitted tree, or an ensemble with fixed votes, of Silvics or of scikit-learn.
    name : str, default "model"
        Starts every name in the header.
    dtype : {"float32", "float64"}, default "float32"
        Whether the inputs are floats or doubles. Unix times, for one, need doubles.

    Returns
    -------
    str
        It defines `int NAME_predict(const float *x)`, which gives a position in `classes_`, and
        `void NAME_predict_proba(const float *x, float *proba)`; or, for a regressor,
        `float NAME_predict(const float *x)`. Its first comment says what `x` holds.

    Examples
    --------
    >>> import silvics
    >>> header = silvics.to_c(silvics.TreeClassifier().fit([[1], [3]], ["no", "yes"]), "pump")
    >>> "int pump_predict(const float *x)" in header
    True
    """
    return as_c(_portable_model(model, "A C header from Silvics"), name, _input_type(dtype))


def _input_type(dtype: DTypeLike) -> np.dtype:
    for each in map(np.dtype, (np.float64, np.float32)):
        with suppress(TypeError):  # of a name that is no type
            if each == dtype:
                return each
    raise ValueError(f"dtype is the type of the inputs, 'float64' or 'float32'; got {dtype!r}")


def _portable_model(estimator: Any, form: str) -> Model:
    """The model of a fitted classifier or forest, if that is all that it takes to predict."""
    if isinstance(thawed(estimator), Pipeline):
        raise TypeError(
            f"{form} holds trees, and not the steps that come before them in a Pipeline. Pass "
            "pipeline[-1], and give it rows from pipeline[:-1].transform(X); or fit a Silvics "
            "model on the raw columns, which needs no encoder, imputer or scaler. For ONNX, "
            "skl2onnx converts the whole of silvics.to_sklearn(pipeline)"
        )
    if isinstance(estimator, str) or hasattr(estimator, "__fspath__"):
        raise TypeError(f"The first argument is a fitted model, not the path {estimator!r}")
    return model_of(estimator)


def _public_name(estimator: Estimator) -> str:
    """The name under which Silvics offers its class, or the nearest that it derives from."""
    names = (each.__name__ for each in type(estimator).__mro__ if each.__module__[:8] == "silvics.")
    return next(name for name in names if name in dir(silvics))


def _parameters(estimator: Estimator) -> Header:
    kinds = {"tree": "criterion", **estimator._components}
    parameters = estimator.get_params(deep=False).items()
    return {name: _written(value, kinds.get(name)) for name, value in parameters}


def _written(value: Any, kind: str | None = None) -> Any:
    """A parameter as JSON, in which an object has one key that says what it stands for."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list):
        return list(map(_written, value))
    if isinstance(value, tuple):
        return {"tuple": _written(list(value))}
    if isinstance(value, Mapping):
        return {"dict": _written(list(map(list, value.items())))}
    if isinstance(value, TreeEstimator) and kind == "criterion":
        return {"tree": _parameters(value)}
    if isinstance(value, Estimator) and not hasattr(value, "model_"):
        return {"estimator": [_public_name(value), _parameters(value)]}
    if isinstance(value, Unsaved):
        return {"unsaved": value.name}
    if kind is not None:
        with suppress(ValueError):
            return spec_of(kind, value)
    return {"unsaved": getattr(value, "__name__", type(thawed(value)).__name__)}


def _built(name: str, parameters: Header, is_regression: bool) -> Any:
    kind = getattr(silvics, name) if name in dir(silvics) else None
    if not (isinstance(kind, type) and issubclass(kind, Estimator)):
        raise UnsoundError(f"it holds a {name!r:.50}, which this Silvics lacks; upgrade Silvics")
    require(kind._regression == is_regression, f"its model is for another task than a {name}")
    return kind(**{key: _read(value, is_regression) for key, value in parameters.items()})


def _read(value: Any, is_regression: bool) -> Any:
    match value:
        case list():
            return [_read(each, is_regression) for each in value]
        case {"tuple": items}:
            return tuple(_read(items, is_regression))
        case {"dict": pairs}:
            return dict(_read(pairs, is_regression))
        case {"tree": parameters}:
            return _built(_TREES[is_regression].__name__, parameters, is_regression)
        case {"estimator": [name, parameters]}:
            return _built(name, parameters, is_regression)
        case {"unsaved": name}:
            return Unsaved(str(name))
    return value
