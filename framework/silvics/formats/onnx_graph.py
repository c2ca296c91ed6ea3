"""Build an ONNX graph, node by node."""

import copy
import functools
import itertools
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from scipy.sparse import csr_array

from silvics.extras import require

# Old enough for runtimes of 2022. The newer TreeEnsemble operator needs ONNX Runtime 1.21.
_IR_VERSION = 8
_ML = "ai.onnx.ml"
_OPSETS = {"": 16, _ML: 3}
#: A table is stored sparse from so many cells on, if at most this share of them is not 0.
_LEAST_SPARSE_CELLS, _MOST_FILLED = 1 << 14, 1 / 8

#: `onnx.ModelProto`, of a package that is imported only when it is needed.
ModelProto: TypeAlias = Any


class Graph:
    """Collects inputs, constants and nodes, and keeps their names apart."""

    def __init__(self, input_names: Iterable[str]) -> None:
        """The inputs get these names, and any output of the same name a trailing underscore."""
        self._onnx = require("onnx", extra="onnx", purpose="Exporting to ONNX")
        self._helper = self._onnx.helper
        self._names = {"", *input_names}
        self._numbers = itertools.count()
        self._inputs: list[Any] = []
        self._constants: list[Any] = []
        self._nodes: list[Any] = []

    def _name(self, wanted: str | None = None) -> str:
        name = f"v{next(self._numbers)}" if wanted is None else wanted
        while name in self._names:
            name += "_"
        self._names.add(name)
        return name

    def _described(self, name: str, dtype: DTypeLike, *width: int) -> Any:
        element = self._helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        return self._helper.make_tensor_value_info(name, element, ["rows", *width])

    def input(self, name: str, dtype: DTypeLike, width: int) -> str:
        self._inputs.append(self._described(name := name or self._name(name), dtype, width))
        return name

    def constant(self, value: ArrayLike | None) -> str:
        name = self._name()
        self._constants.append(self._onnx.numpy_helper.from_array(np.asarray(value), name))
        return name

    def sparse_constant(self, matrix: csr_array) -> str:
        """A float64 matrix, of which the file need not hold the zeros."""
        n_cells = matrix.shape[0] * matrix.shape[1]
        if n_cells < _LEAST_SPARSE_CELLS or matrix.nnz > _MOST_FILLED * n_cells:
            return self.constant(matrix.toarray())
        cells, tensor = matrix.tocoo(), self._onnx.numpy_helper.from_array
        places = np.ravel_multi_index(cells.coords, matrix.shape).astype(np.int64)
        value = self._helper.make_sparse_tensor(tensor(cells.data), tensor(places), matrix.shape)
        return self.apply("Constant", sparse_value=value)

    def apply(self, operator: str, *inputs: str, name: str | None = None, **attributes: Any) -> str:
        """Add a node of one output, and return that output's name."""
        for key, value in attributes.items():
            if isinstance(value, np.ndarray):
                attributes[key] = self._onnx.numpy_helper.from_array(value)
        domain = _ML if operator in ("LabelEncoder", "TreeEnsembleRegressor") else ""
        name = self._name(name)
        self._nodes.append(
            self._helper.make_node(operator, inputs, [name], domain=domain, **attributes)
        )
        return name

    def add_in_order(self, terms: Iterable[str]) -> str:
        return functools.reduce(functools.partial(self.apply, "Add"), terms)

    def cast(self, value: str, element: str) -> str:
        return self.apply("Cast", value, to=self._onnx.TensorProto.DataType.Value(element))

    def is_nan(self, value: str) -> str:
        return self.apply("Not", self.apply("Equal", value, value))

    def loop(self, most: int, start: str, step: Callable[["Graph", str], tuple[str, str]]) -> str:
        """Update an int64 matrix up to `most` times. `step` gives a flag to go on, and the next."""
        body = copy.copy(self)  # it shares the names and the constants
        body._nodes = []
        kinds = self._onnx.TensorProto
        state = [(kinds.BOOL, []), (kinds.INT64, [None, None])]
        inputs = [self._name() for _ in range(3)]
        outputs = step(body, inputs[-1])
        describe = self._helper.make_tensor_value_info
        described = (
            [describe(name, *kind) for name, kind in zip(inputs, [(kinds.INT64, []), *state])],
            [describe(name, *kind) for name, kind in zip(outputs, state)],
        )
        steps = self._helper.make_graph(body._nodes, "step", *described)
        return self.apply(
            "Loop", self.constant(np.int64(most)), self.constant(True), start, body=steps
        )

    def finish(self, outputs: Iterable[tuple[Any, ...]]) -> ModelProto:
        """An output is its name, its dtype and its width, if it has one."""
        described = [self._described(*output) for output in outputs]
        return self._helper.make_model(
            self._helper.make_graph(self._nodes, "trees", self._inputs, described, self._constants),
            producer_name="silvics",
            ir_version=_IR_VERSION,
            opset_imports=[self._helper.make_opsetid(*each) for each in _OPSETS.items()],
        )
