"""Compile on first use, and keep the result on disk wherever that is possible."""

import functools
import gc
import logging
import os
import pickle
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from types import FunctionType
from typing import Any, ParamSpec, TypeVar, cast, overload

import numba

from silvics.compiler import numba_internals, pipelines
from silvics.compiler.capture import ANY_ORDER, Capture

_P = ParamSpec("_P")
_R = TypeVar("_R")


def _prepare(capture: Capture, **options: Any) -> tuple[FunctionType, dict[str, Any]]:
    """A copy of the function whose helpers numba inlines, and the options to compile it with."""
    options["error_model"] = "numpy"  # 0/0 is NaN, as it is when the same code runs in Python

    def helper(function: FunctionType) -> Any:
        return numba.njit(
            forceinline=True,
            fastmath={"reassoc"} if vars(function)[ANY_ORDER] else False,
            pipeline_class=pipelines.HelperCompiler,
            **numba_internals.NO_ENTRY_POINTS,
            **options,
        )(function)

    function = capture.copy(helper)
    if function.__closure__:
        function = _without_closure(function, helper)
    if os.environ.get("NUMBA_BOUNDSCHECK", "0") != "0":
        function.__qualname__ += "_checked"
    return function, options


def _without_closure(function: FunctionType, helper: Callable[..., Any]) -> FunctionType:
    """A function that only calls this one, as a global.

    numba files cached code under a pickle of its closure, where a helper differs each time.
    """
    code = function.__code__
    parameters = ", ".join(code.co_varnames[: code.co_argcount])
    source = compile(f"lambda {parameters}: _called({parameters})", code.co_filename, "eval")
    caller: FunctionType = eval(source, {"__name__": __name__, "_called": helper(function)})
    caller.__qualname__, caller.__defaults__ = f"{function.__qualname__}c", function.__defaults__
    return caller


def _cache_folder(function: FunctionType, capture: Capture) -> Path | None:
    if capture.portable:
        with suppress(RuntimeError):  # no source file, or nowhere to write
            return numba_internals.cache_folder(function)
    return None


@functools.cache
def _announce(will_be_kept: bool) -> None:
    when = "the first time only"
    if not will_be_kept:
        when = (
            "and the result cannot be saved; set NUMBA_CACHE_DIR to a folder that it may write to"
        )
    logging.getLogger("silvics").warning(
        "Silvics is compiling for this machine. That takes some seconds, %s.", when
    )


@contextmanager
def _turn_to_compile(folder: Path, function: FunctionType) -> Iterator[None]:
    """Take turns: processes that write numba's cache index at once can mix up its entries."""
    import filelock

    with ExitStack() as stack, numba_internals.counted_as_compiling():
        with suppress(OSError, NotImplementedError):  # a file system without locks
            stack.enter_context(filelock.FileLock(folder / f"{function.__qualname__}.lock"))
        yield


@contextmanager
def _no_collecting() -> Iterator[None]:
    """Compiling makes millions of objects that live on, which the collector would search often."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_no_collecting()
def _with_cache(folder: Path | None, function: FunctionType, build: Callable[[], _R]) -> _R:
    """`build()`, which loads the function from the folder, or compiles it and saves it there."""
    if folder is None:
        return build()
    with _turn_to_compile(folder, function):
        with suppress(EOFError, pickle.UnpicklingError):
            return build()
        for damaged in numba_internals.cache_files(folder, function):  # cut short by a crash, say
            damaged.unlink(missing_ok=True)
        return build()


def _dispatcher(source: Callable[..., Any], allocates: bool, large: bool) -> Any:
    if os.environ.get("NUMBA_DISABLE_JIT", "0") != "0":
        raise RuntimeError("Silvics' kernels need numba's compiler; unset NUMBA_DISABLE_JIT")
    capture = Capture(source)
    function, options = _prepare(capture, **numba_internals.runtime_option(allocates))
    folder = _cache_folder(function, capture)
    if large:
        options = options | {"pipeline_class": pipelines.LargeCompiler}
    jit = numba.njit(nogil=True, **numba_internals.NO_C_ENTRY_POINT, **options)
    dispatcher = jit(function)

    def announce() -> None:
        # Code with no file, such as a kernel typed at a prompt, is small and never kept.
        if Path(function.__code__.co_filename).is_file():
            _announce(will_be_kept=folder is not None)

    if capture.portable:
        cache = numba_internals.Cache(function, bool(folder), on_miss=announce)
        numba_internals.use_cache(dispatcher, cache)

    def compile_in_turn(build: Callable[[], Any]) -> Any:
        with suppress(OSError):  # a full disk: the code is compiled, only not saved
            return _with_cache(folder, function, build)
        return build()

    numba_internals.wrap_compile(dispatcher, compile_in_turn)
    return dispatcher


@overload
def kernel(function: Callable[_P, _R], /) -> Callable[_P, _R]: ...
@overload
def kernel(
    *, allocates: bool = True, large: bool = False
) -> Callable[[Callable[_P, _R]], Callable[_P, _R]]: ...
def kernel(
    function: Callable[..., Any] | None = None, /, *, allocates: bool = True, large: bool = False
) -> Any:
    """Compile a function of arrays and numbers, and the plain helpers it calls, with numba.

    It compiles when first called, is cached on disk and releases the GIL. Indices are not checked.

    Parameters
    ----------
    function : function
    allocates : bool
        False promises that the function creates no array, which makes small helpers faster.
    large : bool
        True compiles faster, by not unrolling loops. It suits a large function with short loops.

    Returns
    -------
    function
        The compiled function; or, without `function`, a decorator.

    Examples
    --------
    >>> import numpy as np, silvics
    >>> @silvics.kernel
    ... def total(values):
    ...     result = 0.0
    ...     for value in values:
    ...         result += value
    ...     return result
    >>> total(np.arange(4.0))
    6.0
    """
    if function is None:
        return functools.partial(cast(Any, kernel), allocates=allocates, large=large)
    made: dict[object, Any] = {}

    @functools.wraps(function)
    def call(*arguments: Any, **named: Any) -> Any:
        if not made:  # of threads that get here at once, all use the first one's dispatcher
            made.setdefault(function, _dispatcher(function, allocates, large))
        return made[function](*arguments, **named)

    vars(call)["py_func"] = function  # as on numba's own, so that one kernel can call another
    return call


_callbacks: dict[tuple[str, ...], tuple[Any, Capture]] = {}
_one_at_a_time = threading.RLock()


def compile_callback(source: Callable[..., Any], signature: str) -> int | Exception:
    """The address of `source` compiled with index checks, or the reason why numba refuses it."""
    capture = Capture(source)
    key = capture.digest, *capture.places  # a refusal cites the place, so a twin needs its own
    if key not in _callbacks:
        with _one_at_a_time:  # so that threads which want the same one compile it once
            if key not in _callbacks:
                _callbacks[key] = _callback_or_refusal(capture, signature), capture
    outcome = _callbacks[key][0]
    return outcome if isinstance(outcome, Exception) else int(outcome.address)


def _callback_or_refusal(capture: Capture, signature: str) -> Any:
    try:
        return _callback(capture, signature)
    except Exception as refusal:  # numba's refusals come in many types
        return refusal


def _callback(capture: Capture, signature: str) -> Any:
    function, options = _prepare(capture, boundscheck=True)
    folder = _cache_folder(function, capture)
    if capture.portable:
        cache = numba_internals.Cache(function, bool(folder), on_miss=lambda: None)
        build = functools.partial(numba_internals.cached_cfunc, function, signature, cache)
        with suppress(OSError):  # a full disk
            return _with_cache(folder, function, lambda: build(**options))
    return numba.cfunc(signature, **options)(function)
