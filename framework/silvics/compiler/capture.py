"""Follow what a function reads: its helpers, globals, closure and defaults.

numba freezes all of these when it compiles, yet its cache notices a change in none. So compiled
code is filed under a digest of everything reachable, and is built from copies of the functions,
which leaves the user's own untouched.
"""

import dis
import functools
import hashlib
import inspect
import itertools
import sys
from collections.abc import Callable
from contextlib import suppress
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any, TypeVar

import numpy as np

from silvics.compiler.numba_internals import intrinsic_definition, is_dispatcher

# numba knows these packages' functions by identity, or not at all: never look inside them.
_LIBRARIES = sys.stdlib_module_names | {"numba", "numpy", "pandas", "scipy", "sklearn"}
_CONSTANTS = (type(None), type(...), bool, int, float, complex, str, bytes, np.generic)
_LARGEST_EMBEDDED_ARRAY = 10**6  # bytes; numba refers to a larger one by its address
ANY_ORDER = "_adds_in_any_order"

_F = TypeVar("_F", bound=Callable[..., Any])


class Constants(ModuleType):
    """Values that compiled code can pass round as one object, since numba knows modules."""


def in_any_order(helper: _F) -> _F:
    """Let the compiler reorder a helper's sums of floats, so that it can vectorise them."""
    vars(helper)[ANY_ORDER] = True
    return helper


@functools.lru_cache(maxsize=1024)
def names_read(code: CodeType) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The globals and the attributes that `code`, or code nested in it, reads."""
    found: dict[str, set[str]] = {"LOAD_GLOBAL": set(), "LOAD_ATTR": set(), "LOAD_METHOD": set()}
    for instruction in dis.get_instructions(code):
        if instruction.opname in found:
            found[instruction.opname].add(instruction.argval)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            inner_globals, inner_attributes = names_read(constant)
            found["LOAD_GLOBAL"].update(inner_globals)
            found["LOAD_ATTR"].update(inner_attributes)
    attributes = found["LOAD_ATTR"] | found["LOAD_METHOD"]
    return tuple(sorted(found["LOAD_GLOBAL"])), tuple(sorted(attributes))


_spelled = functools.lru_cache(maxsize=256)(repr)  # NumPy is slow to spell a dtype


@functools.lru_cache(maxsize=1024)
def _code_digest(code: CodeType) -> bytes:
    def spelled(constant: Any) -> Any:
        if isinstance(constant, frozenset):  # whose order differs between processes
            return sorted(map(repr, constant))
        return _code_digest(constant) if isinstance(constant, CodeType) else constant

    constants = [spelled(constant) for constant in code.co_consts]
    parts = code.co_code, code.co_names, code.co_varnames, code.co_exceptiontable, constants
    return hashlib.sha256(repr(parts).encode()).digest()


def _is_library(value: Any) -> bool:
    home = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", None)
    return isinstance(value, np.ufunc) or (
        isinstance(home, str) and home.partition(".")[0] in _LIBRARIES and home != "__main__"
    )


def _plain(value: Any) -> Any:
    """The form in which `value` is compiled: a function without its `njit`, a list as a tuple."""
    if isinstance(value, list) and value and all(isinstance(item, int | float) for item in value):
        return tuple(np.array(value).tolist())
    if isinstance(value, FunctionType) or is_dispatcher(value):
        return getattr(value, "py_func", value)
    return value


def _globals_read(function: FunctionType) -> dict[str, Any]:
    known = function.__globals__
    return {name: known[name] for name in names_read(function.__code__)[0] if name in known}


def _attributes_read(module: ModuleType, attributes: tuple[str, ...]) -> dict[str, Any]:
    if isinstance(module, Constants):  # it goes to functions other than the one that names it
        return {name: value for name, value in vars(module).items() if not name.startswith("__")}
    return {name: getattr(module, name) for name in attributes if hasattr(module, name)}


def _annotations(function: FunctionType) -> dict[str, Any]:
    """From Python 3.14 they are evaluated late, and may use names that were never imported."""
    if sys.version_info >= (3, 14):
        from annotationlib import Format, get_annotations

        return get_annotations(function, format=Format.FORWARDREF)
    return function.__annotations__


def cell_contents(cell: CellType) -> Any:
    with suppress(ValueError):  # a variable that is not yet bound
        return cell.cell_contents


class Capture:
    """A function and everything it reads, as they are now."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._hash = hashlib.sha256()
        self._seen: dict[object, int] = {}
        self._callers: list[FunctionType] = []
        self._known_by_address: list[object] = []  # kept alive, so that no address is reused
        #: False if something was read whose value the digest cannot vouch for in another process.
        self.portable = True
        #: Where the functions are written, which is no part of the digest.
        self.places: list[str] = []
        self._absorb(function, ())
        self.digest = self._hash.hexdigest()[:24]

    def _note(self, *parts: object) -> None:
        self._hash.update(repr(parts).encode())

    def _absorb(self, value: Any, attributes: tuple[str, ...]) -> None:
        value = _plain(value)
        if isinstance(value, _CONSTANTS):
            self._note(type(value).__name__, value)
        elif isinstance(value, np.dtype):
            self._note(_spelled(value))
        elif isinstance(value, np.ndarray):
            self._note(_spelled(value.dtype), value.shape)
            self._hash.update(value.tobytes())
            self.portable &= value.nbytes <= _LARGEST_EMBEDDED_ARRAY and value.flags.forc
        elif isinstance(value, tuple):
            self._note(getattr(value, "_fields", len(value)))
            for item in value:
                self._absorb(item, attributes)
        elif isinstance(value, frozenset):
            self._note(sorted(map(repr, value)))
        elif isinstance(value, CodeType):
            self.places.append(f"{value.co_filename}:{value.co_firstlineno}")
            self._hash.update(_code_digest(value))
        elif isinstance(value, type) and hasattr(value, "_fields"):
            self._note(value.__module__, value.__qualname__, value._fields)
            self.portable &= value.__module__.startswith("silvics")
        elif definition := intrinsic_definition(value):
            self._absorb(definition.__code__, ())
        elif _is_library(value) and hasattr(value, "__name__"):
            self._note(getattr(value, "__module__", None), value.__name__)
        elif isinstance(value, FunctionType | ModuleType):
            self._absorb_namespace(value, attributes)
        else:
            self._note(type(value).__qualname__, id(value))
            self._known_by_address.append(value)
            self.portable = False

    def _absorb_namespace(
        self, value: FunctionType | ModuleType, attributes: tuple[str, ...]
    ) -> None:
        key = (value, attributes) if isinstance(value, ModuleType) else value
        if key in self._seen:
            self._note("again", self._seen[key])
            # numba links functions that call one another by address, and not on loading them.
            self.portable &= value not in self._callers[:-1]
            return
        self._seen[key] = len(self._seen)
        if isinstance(value, ModuleType):
            self._absorb(tuple(_attributes_read(value, attributes).items()), attributes)
            return
        code, known, named = value.__code__, _globals_read(value), value.__kwdefaults__ or {}
        unnamed = [*map(cell_contents, value.__closure__ or ()), *(value.__defaults__ or ())]
        self._note(*known, len(unnamed), *named, ANY_ORDER in vars(value))
        attributes = names_read(code)[1]
        self._callers.append(value)
        for part in (code, *known.values(), *unnamed, *named.values()):
            self._absorb(part, attributes)
        self._callers.pop()
        if value.__globals__.get("__package__"):
            # The order of a named tuple's fields is compiled into every function that takes one.
            self._note([getattr(hint, "_fields", None) for hint in _annotations(value).values()])

    def copy(self, wrap: Callable[[FunctionType], Any]) -> FunctionType:
        """A copy of the function in which every plain helper is a copy passed through `wrap`."""
        top: FunctionType = _Copier(self.digest, wrap).function(_plain(self._function), top=True)
        return top


class _Copier:
    """Copies each function and module once, so that helpers may call one another in a circle."""

    def __init__(self, digest: str, wrap: Callable[[FunctionType], Any]) -> None:
        self._digest, self._wrap = digest, wrap
        self._made: dict[object, Any] = {}
        self._numbers = itertools.count()

    def value(self, value: Any, attributes: tuple[str, ...]) -> Any:
        value = _plain(value)
        if not isinstance(value, FunctionType | ModuleType) or _is_library(value):
            return value
        if isinstance(value, ModuleType):
            return self.module(value, attributes)
        return self._made[value] if value in self._made else self.function(value)

    def module(self, module: ModuleType, attributes: tuple[str, ...]) -> Any:
        key = module if isinstance(module, Constants) else (module, attributes)
        if key not in self._made:
            stand_in = self._made[key] = ModuleType(module.__name__)
            for name, member in _attributes_read(module, attributes).items():
                setattr(stand_in, name, self.value(member, attributes))
        return self._made[key]

    def function(self, function: FunctionType, top: bool = False) -> Any:
        attributes = names_read(function.__code__)[1]
        # numba names cache files and linker symbols after the qualified name.
        name = f"{function.__name__.strip('<>')}_{self._digest}_{next(self._numbers)}"
        code, defaults = _all_positional(function)
        defaults = tuple(self.value(default, attributes) for default in defaults)
        closure = tuple(CellType() for _ in function.__closure__ or ())
        twin = FunctionType(code, {"__name__": __name__}, None, defaults, closure)
        twin.__qualname__ = name
        vars(twin)[ANY_ORDER] = ANY_ORDER in vars(function)
        made = self._made[function] = twin if top else self._wrap(twin)
        for name, value in _globals_read(function).items():
            twin.__globals__[name] = self.value(value, attributes)
        for cell, original in zip(closure, function.__closure__ or ()):
            cell.cell_contents = self.value(cell_contents(original), attributes)
        return made


def _all_positional(function: FunctionType) -> tuple[CodeType, tuple[Any, ...]]:
    """The code and defaults with no keyword-only parameter, since numba passes those wrongly."""
    code, named_defaults = function.__code__, function.__kwdefaults__ or {}
    n_parameters = code.co_argcount + code.co_kwonlyargcount
    keywords = code.co_varnames[code.co_argcount : n_parameters]
    if keywords and code.co_flags & inspect.CO_VARARGS:
        raise TypeError(f"{function.__name__} has both *args and keyword-only parameters")
    defaults = (*(function.__defaults__ or ()), *map(named_defaults.get, keywords))
    return code.replace(co_argcount=n_parameters, co_kwonlyargcount=0), defaults
