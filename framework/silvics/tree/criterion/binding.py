"""Bring every form of a criterion's function to one shape: `method(options, *arguments)`.

`options` is a record of the criterion's numbers and arrays, so other values of them need no
compiling. Whatever a record cannot hold (None, text, functions) is compiled in as a constant.
"""

import dis
import functools
import inspect
import itertools
import numbers
from collections.abc import Callable, Sequence
from types import CodeType, FunctionType
from typing import Any

import numpy as np

from silvics.arrays import Array
from silvics.compiler.capture import Constants, names_read
from silvics.compiler.intrinsics import read_only_view
from silvics.registry import signature_of

_ABSENT = object()
_compiled = functools.lru_cache(maxsize=256)(compile)


class Options:
    """Collects what the functions of one criterion read, as they are bound."""

    def __init__(self) -> None:
        self._values: dict[str, Array] = {"_": np.zeros(())}  # a record needs a field

    def record(self) -> Array:
        fields = [(name, array.dtype, array.shape) for name, array in self._values.items()]
        return np.array([tuple(self._values.values())], np.dtype(fields, align=True))

    def bind(self, given: Any, parameters: Sequence[str]) -> FunctionType:
        """`given` as a function of the record and of `parameters`, or a TypeError."""
        leading, keywords = [], {}
        if isinstance(given, functools.partial):
            given, leading, keywords = given.func, list(given.args), given.keywords
        function, owner = _function_and_owner(given)
        constants: dict[str, Any] = {"function": function}
        passed = [self._passing(value, constants) for value in leading]
        if owner is not None:
            passed.insert(0, self._passing_self(function, owner, constants))
        passed += parameters
        passed += [self._passing(value, constants) for value in _rest(function, passed, keywords)]
        # Only names that were made up here are in this text, never a value.
        source = f"lambda options, {', '.join(parameters)}: function({', '.join(passed)})"
        method: FunctionType = eval(_compiled(source, __file__, "eval"), constants)
        return method

    def _passing(self, value: Any, constants: dict[str, Any]) -> str:
        """The expression by which a value reaches the function."""
        name = f"_value{len(self._values)}_{len(constants)}"
        if _fits_record(value):
            self._values[name] = np.asarray(value)
            return f"options.{name}"
        constants[name] = value
        return name

    def _passing_self(self, function: FunctionType, owner: Any, constants: dict[str, Any]) -> str:
        read = _attributes_read(function, owner)
        if all(map(_fits_record, read.values())) and not _sets_attributes(function.__code__):
            self._values |= {name: np.asarray(value) for name, value in read.items()}
            return "options"
        constants["owner"] = stand_in = Constants("criterion")
        _fill(stand_in, read, owner)
        return "owner"


def _function_and_owner(given: Any) -> tuple[FunctionType, Any]:
    """The Python function behind a callable, and the object that it gets as `self`, if any."""
    given = getattr(given, "py_func", given)
    if not isinstance(given, FunctionType) and not inspect.ismethod(given):
        given = given.__call__
    function, owner = (given.__func__, given.__self__) if inspect.ismethod(given) else (given, None)
    if not isinstance(function, FunctionType):
        raise TypeError("it is not a plain Python function")
    return function, owner


def _rest(function: FunctionType, passed: list[str], keywords: dict[str, Any]) -> list[Any]:
    """The value of each parameter that comes after those passed: its keyword, or its default."""
    if function.__code__.co_flags & inspect.CO_VARKEYWORDS:
        raise TypeError("it takes **kwargs")
    bound = signature_of(function, follow_wrapped=False).bind(*passed, **keywords)
    bound.apply_defaults()
    return [*bound.args[len(passed) :], *bound.kwargs.values()]


def _fits_record(value: Any) -> bool:
    is_numeric = isinstance(value, numbers.Real | np.bool_ | np.ndarray)
    return is_numeric and np.asarray(value).dtype.kind in "biuf" and np.size(value) > 0


def _attributes_read(function: FunctionType, owner: Any) -> dict[str, Any]:
    found = {name: getattr(owner, name, _ABSENT) for name in names_read(function.__code__)[1]}
    code = function.__code__
    # `split.score` is no use of the method `score`, which a record could not hold.
    unused = found.keys() - _read_from(code, code.co_varnames[0])
    return {
        name: value
        for name, value in found.items()
        if value is not _ABSENT and not (name in unused and inspect.ismethod(value))
    }


@functools.lru_cache(maxsize=256)
def _read_from(code: CodeType, variable: str) -> frozenset[str]:
    """The attributes that the code, or code nested in it, reads straight from a variable."""
    steps = [each for each in dis.get_instructions(code) if each.opname != "EXTENDED_ARG"]
    names = {
        step.argval
        for before, step in itertools.pairwise(steps)
        # From Python 3.13 one instruction may load two variables.
        if step.opname in ("LOAD_ATTR", "LOAD_METHOD")
        and variable in (before.argval if isinstance(before.argval, tuple) else [before.argval])
    }
    nested = (_read_from(each, variable) for each in code.co_consts if isinstance(each, CodeType))
    return frozenset(names).union(*nested)


@functools.lru_cache(maxsize=256)
def _sets_attributes(code: CodeType) -> bool:
    """A write to the record would compile, and the object would never hear of it."""
    return any(each.opname == "STORE_ATTR" for each in dis.get_instructions(code))


def _fill(stand_in: Constants, attributes: dict[str, Any], owner: Any) -> None:
    """Give the stand-in these attributes, and all that the owner's methods among them read."""
    for name, value in attributes.items():
        if name in vars(stand_in):
            continue
        if inspect.ismethod(value) and value.__self__ is owner:
            function, _ = _function_and_owner(value)
            setattr(stand_in, name, _method_of(stand_in, function))
            _fill(stand_in, _attributes_read(function, owner), owner)
        else:
            setattr(stand_in, name, value)


def _method_of(owner: Constants, function: FunctionType) -> Callable[..., Any]:
    return lambda *arguments: function(owner, *arguments)


def guarded_scores(score: FunctionType, n_visible: int | None) -> list[Callable[..., float]]:
    """The ways to call `score` that keep the kernel's own table from harm, the fastest first.

    numba refuses the first if the function writes to its table, as in `counts /= counts.sum()`.
    With `n_visible`, the table has a column after those, which the criterion did not ask for.
    """
    if n_visible is None:
        return [
            lambda options, counts: score(options, read_only_view(counts)),
            lambda options, counts: score(options, counts.copy()),
        ]
    return [
        lambda options, sums: score(options, read_only_view(sums[:, :n_visible])),
        lambda options, sums: score(options, sums[:, :n_visible].copy()),
    ]
