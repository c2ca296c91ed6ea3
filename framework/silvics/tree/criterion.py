"""Make a criterion callable from the growing kernel: compiled if possible, as Python if not."""

import ctypes
import functools
import inspect
import numbers
import warnings
from collections.abc import Callable
from types import FunctionType
from typing import Any

import numpy as np

from silvics.arrays import Array, Floats
from silvics.compiler import compile_callback
from silvics.compiler.capture import names_read
from silvics.errors import ComponentError, SlowCriterionWarning
from silvics.protocols import Split
from silvics.registry import declared, describe, fault
from silvics.tree.advice import explain_refusal
from silvics.tree.callbacks import chooser, list_splits, scorer
from silvics.tree.workspace import CANDIDATE, STATE, Workspace


class Criterion:
    """A criterion as it is now: the addresses of its functions, and what it declares."""

    def __init__(self, component: Any) -> None:
        self.component = component
        self._score = getattr(component, "score", component)
        self._choose = getattr(component, "choose", None)
        self._options = _options_record(self._score, self._choose)
        self._python_callbacks: list[Any] = []
        self._failure: BaseException | None = None
        self.options = self._options.ctypes.data
        self.score = self._address(self._score, scorer, self._score_in_python)
        self.choose = self._choose and self._address(self._choose, chooser, self._choose_in_python)
        self.convex = bool(declared(component, "convex"))
        self.symmetric = bool(declared(component, "symmetric"))

    @property
    def compiled(self) -> bool:
        return not self._python_callbacks

    def _address(
        self, method: Any, wrap: Callable[..., Any], in_python: Callable[..., None]
    ) -> int:
        n_arguments = in_python.__code__.co_argcount - 1
        function = _as_method(method)
        outcome: int | Exception = TypeError(f"{method!r} is not a Python function")
        if function is not None:
            signature = f"void({', '.join(['intp'] * n_arguments)})"
            outcome = compile_callback(wrap(function, self._options.dtype), signature)
        if isinstance(outcome, int):
            return outcome
        if self.compiled:
            message = explain_refusal(describe("criterion", self.component), method, outcome)
            warnings.warn(message, SlowCriterionWarning, stacklevel=6)
        callback = ctypes.CFUNCTYPE(None, *[ctypes.c_ssize_t] * n_arguments)(in_python)
        self._python_callbacks.append(callback)
        return ctypes.cast(callback, ctypes.c_void_p).value or 0

    def _score_in_python(
        self, tables: int, n: int, n_branches: int, n_classes: int, _: int, out: int
    ) -> None:
        try:
            batch = _copy_of(tables, (n, n_branches, n_classes), np.dtype(float))
            (ctypes.c_double * n).from_address(out)[:] = list(map(self._score, batch))
        except BaseException as failure:
            ctypes.c_double.from_address(out).value = np.nan
            self._failure = failure

    def _choose_in_python(self, state_at: int, candidates_at: int, tables_at: int, _: int) -> None:
        try:
            state = _copy_of(state_at, (1,), STATE)[0]
            splits = _splits_at(state, candidates_at, tables_at)
            choice = self._checked_choice(splits, int(state["n_considered"]))
            ctypes.c_int64.from_address(state_at + (STATE.fields or {})["choice"][1]).value = choice
        except BaseException as failure:
            self._failure = failure

    def explain_failure(self, work: Workspace) -> BaseException:
        """Ask the criterion again, as plain Python, to learn what stopped the kernel."""
        if self._failure is not None and not isinstance(self._failure, Exception):
            return self._failure
        state, found = work.state[0], work.found
        shape = (state["n_tables"], state["n_branches"], state["n_classes"])
        tables = work.tally.tables[: np.prod(shape)].reshape(shape)
        try:
            for table in tables:
                self._check_score(table)
            if not len(tables):
                splits = _splits_at(state, found.candidates.ctypes.data, found.tables.ctypes.data)
                self._checked_choice(splits, int(state["n_considered"]))
        except ComponentError as error:
            return error
        cause = f" ({self._failure!r})" if self._failure else ""
        what = f"raised or returned NaN{cause}, though not when asked again, on one of the tables"
        return fault("criterion", self.component, f"{what}\n{tables}")

    def _check_score(self, table: Floats) -> None:
        where = f"on the table counts[branch, class] =\n{table}"
        try:
            with np.errstate(all="ignore"):
                score = self._score(table.copy())
        except Exception as error:
            what = f"raised {type(error).__name__} ({error}) {where}"
            raise fault("criterion", self.component, what) from error
        if not isinstance(score, numbers.Real | np.bool_) or score != score:
            shown = "NaN" if isinstance(score, numbers.Real) else repr(score)
            what = f"returned {shown} {where}\nA score is one number; -inf forbids a split"
            raise fault("criterion", self.component, what)

    def _checked_choice(self, splits: list[Split], n_features: int) -> int:
        try:
            choice = self.component.choose(splits, n_features)
        except Exception as error:
            what = f"raised {type(error).__name__} ({error}) when choosing among {splits}"
            raise fault("criterion", self.component, what) from error
        if choice is None:
            return -1
        if not (isinstance(choice, numbers.Integral) and 0 <= int(choice) < len(splits)):
            what = f"chose {choice!r}, which is neither None nor a position among {splits}"
            raise fault("criterion", self.component, what)
        return int(choice)


def _copy_of(address: int, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    size = dtype.itemsize
    for length in shape:
        size *= length
    return np.ndarray(shape, dtype, bytearray(ctypes.string_at(address, size)))


def _splits_at(state: Any, candidates_at: int, tables_at: int) -> list[Split]:
    candidates = _copy_of(candidates_at, (int(state["n_candidates"]),), CANDIDATE)
    shape = (int(candidates["n_branches"].sum()), int(state["n_classes"]))
    return list_splits(candidates, _copy_of(tables_at, shape, np.dtype(float)))


def _bound(method: Any) -> Any:
    """A callable object's `__call__`; anything else as it is."""
    call = getattr(type(method), "__call__", None)  # noqa: B004
    is_object = isinstance(call, FunctionType) and not hasattr(method, "py_func")
    return method.__call__ if is_object else method


def _as_method(method: Any) -> Callable[..., Any] | None:
    """The function to compile, which takes the options first. None if there is no Python code."""
    method = _bound(method)
    if inspect.ismethod(method):
        return method.__func__
    function = getattr(method, "py_func", method)
    if isinstance(function, functools.partial):
        function = _with_defaults(function)
    if not isinstance(function, FunctionType):
        return None
    return lambda options, *arguments: function(*arguments)


def _with_defaults(partial: functools.partial[Any]) -> Any:
    """The partial's function, with its keywords as the defaults of the last parameters."""
    function = partial.func
    if partial.args or not isinstance(function, FunctionType):
        return partial
    parameters = list(inspect.signature(partial).parameters.values())[1:]
    twin = FunctionType(function.__code__, function.__globals__, closure=function.__closure__)
    defaults = [each.default for each in parameters]
    n_positional = function.__code__.co_argcount - 1
    twin.__defaults__ = tuple(defaults[:n_positional])
    twin.__kwdefaults__ = {each.name: each.default for each in parameters[n_positional:]}
    return twin


def _options_record(*methods: Any) -> Array:
    """What the methods read from `self`, as a record, so that other values need no compiling."""
    values: dict[str, Any] = {"_": 0.0}
    for method in filter(inspect.ismethod, map(_bound, methods)):
        for name in names_read(method.__code__)[1]:
            value = inspect.getattr_static(method.__self__, name, None)
            value = getattr(method.__self__, name) if inspect.isdatadescriptor(value) else value
            if isinstance(value, numbers.Real | str | np.bool_ | np.ndarray | tuple | list):
                values[name] = value
    arrays = {name: np.asarray(value) for name, value in values.items() if _is_plain(value)}
    fields = [(name, array.dtype, array.shape) for name, array in arrays.items()]
    return np.array([tuple(arrays.values())], np.dtype(fields, align=True))


def _is_plain(value: Any) -> bool:
    if isinstance(value, tuple | list):
        return all(isinstance(item, numbers.Real) for item in value)
    return np.asarray(value).dtype.kind in "biufU"
