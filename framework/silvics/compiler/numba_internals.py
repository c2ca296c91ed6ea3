"""What numba does not promise to keep: options, its cache, its events and its arrays' insides."""

import hashlib
import pickle
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from types import FunctionType
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core import (
    caching,
    ccallback,
    cgutils,
    event,
    sigutils,
)

_COMPILING = "numba:compiler_lock"

#: Options for a function that only compiled code calls, and for one that only Python calls.
NO_ENTRY_POINTS = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
NO_C_ENTRY_POINT = {"no_cfunc_wrapper": True}


def runtime_option(allocates: bool) -> dict[str, bool]:
    """Without numba's runtime no references are counted, which halves the cost of small loops."""
    return {"_nrt": allocates}


def is_dispatcher(value: object) -> bool:
    return type(value).__name__ == "CPUDispatcher"


def intrinsic_definition(value: Any) -> FunctionType | None:
    """The function that defines an intrinsic; None for anything else."""
    return value.__wrapped__ if type(value).__name__ == "_Intrinsic" else None


def cache_folder(function: FunctionType) -> Path:
    """Where numba would keep the function. A RuntimeError says that there is no such place."""
    return Path(numba.njit(cache=True)(function).stats.cache_path)


def cache_files(folder: Path | None, function: FunctionType) -> list[Path]:
    return list(folder.glob(f"*.{function.__qualname__}-*")) if folder else []


class _ByContent:
    """Older releases of numba go by a file's time, which building an image rounds or resets."""

    def get_source_stamp(self: Any) -> Any:
        source = Path(self._py_file)
        if not source.is_file():  # a notebook's cell, a zip file or a frozen program
            return super().get_source_stamp()  # type: ignore[misc]
        return hashlib.sha256(source.read_bytes()).digest()


class _OnlyRead(_ByContent):
    def ensure_cache_path(self) -> None:
        pass


def _cache_class(mixin: type, locators: Iterable[type]) -> Any:
    """numba's cache, in the first place that one of these locators accepts."""
    mixed = [type(locator.__name__, (mixin, locator), {}) for locator in locators]
    impl = type("Impl", (caching.CompileResultCacheImpl,), {"_locator_classes": mixed})
    return type("Cache", (caching.FunctionCache,), {"_impl_class": impl})


_WritableCache = _cache_class(_ByContent, caching.CacheImpl._locator_classes)
_ReadOnlyCache = _cache_class(
    _OnlyRead, [caching.UserProvidedCacheLocator, caching.InTreeCacheLocator]
)

#: How many functions this process has "loaded" from the cache, "compiled", and of those "saved".
cache_counts = Counter[str]()


class Cache(caching.NullCache):  # type: ignore[misc]
    """numba passes over a folder that it cannot write to, such as an image's. This reads it too."""

    def __init__(self, function: FunctionType, writable: bool, on_miss: Callable[[], None]) -> None:
        self._writable = _WritableCache(function) if writable else caching.NullCache()
        self._read_only, self._on_miss = caching.NullCache(), on_miss
        with suppress(RuntimeError, OSError):  # no source file
            if (first := _ReadOnlyCache(function)).cache_path != self._writable.cache_path:
                self._read_only = first

    def load_overload(self, signature: Any, context: Any) -> Any:
        found = None
        with suppress(OSError, EOFError, pickle.UnpicklingError):  # it could not be mended
            found = self._read_only.load_overload(signature, context)
        found = found or self._writable.load_overload(signature, context)
        if found:
            cache_counts["loaded"] += 1
        else:
            self._on_miss()
        return found

    def save_overload(self, signature: Any, result: Any) -> None:
        cache_counts["compiled"] += 1
        self._writable.save_overload(signature, result)
        cache_counts["saved"] += self._writable.cache_path is not None


def use_cache(dispatcher: Any, cache: Cache) -> None:
    dispatcher._cache = cache


def cached_cfunc(function: FunctionType, signature: str, cache: Cache, **options: Any) -> Any:
    """As `numba.cfunc`, which would compile before it could be given a cache."""
    compiled = ccallback.CFunc(function, sigutils.normalize_signature(signature), {}, options)
    use_cache(compiled, cache)
    compiled.compile()
    return compiled


def wrap_compile(dispatcher: Any, wrapper: Callable[[Callable[[], Any]], Any]) -> None:
    """Have each new signature compiled, or loaded, by `wrapper(compile)`."""
    compile_for = dispatcher.compile
    dispatcher.compile = lambda signature: wrapper(lambda: compile_for(signature))


def counted_as_compiling() -> AbstractContextManager[None]:
    """Whoever times numba's compiler counts this block too."""
    block: AbstractContextManager[None] = event.trigger_event(_COMPILING)
    return block


class _CompileTimer(threading.local):
    """One for each thread, since a worker may run several tasks at once."""

    def __init__(self) -> None:
        self.timer = event.TimingListener()


_this_thread = _CompileTimer()


class _Listener(event.Listener):  # type: ignore[misc]
    def on_start(self, happening: event.Event) -> None:
        _this_thread.timer.on_start(happening)

    def on_end(self, happening: event.Event) -> None:
        _this_thread.timer.on_end(happening)


event.register(_COMPILING, _Listener())


def clock() -> float:
    """Wall-clock seconds, less those that this thread has spent compiling or loading code."""
    timer = _this_thread.timer
    return time.perf_counter() - (timer.duration if timer.done else 0.0)


# The definitions of the intrinsics. They build numba's array structure by hand.


def popcount(typing: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.ctpop(values[0])

    return (word(word), emit) if isinstance(word, types.Integer) else None


def call(typing: Any, address: Any, arguments: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        words = cgutils.unpack_tuple(builder, values[1])
        prototype = ir.FunctionType(ir.VoidType(), [word.type for word in words])
        builder.call(builder.inttoptr(values[0], prototype.as_pointer()), words)
        return context.get_dummy_value()

    return types.void(types.intp, types.UniTuple(types.intp, len(arguments))), emit


def prefetch(typing: Any, address: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        to_read, into_every_cache, as_data = map(cgutils.int32_t, (0, 3, 1))
        arguments = (
            builder.inttoptr(values[0], cgutils.voidptr_t),
            to_read,
            into_every_cache,
            as_data,
        )
        prototype = ir.FunctionType(ir.VoidType(), [each.type for each in arguments])
        builder.call(
            builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=prototype), arguments
        )
        return context.get_dummy_value()

    return types.void(types.intp), emit


def address_of(typing: Any, array: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(array)(context, builder, values[0]).data
        return builder.ptrtoint(data, cgutils.intp_t)

    return types.intp(array), emit


def array_at(typing: Any, address: Any, shape: Any, dtype: Any) -> Any:
    result = types.Array(dtype.dtype, len(shape), "C")

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        item = context.get_data_type(result.dtype)
        itemsize = cgutils.intp_t(context.get_abi_sizeof(item))
        lengths, strides = cgutils.unpack_tuple(builder, values[1]), [itemsize]
        for length in reversed(lengths[1:]):
            strides.insert(0, builder.mul(strides[0], length))
        array = context.make_array(result)(context, builder)
        data = builder.inttoptr(values[0], item.as_pointer())
        context.populate_array(
            array, data=data, shape=lengths, strides=strides, itemsize=itemsize, meminfo=None
        )
        return array._getvalue()

    return result(types.intp, types.UniTuple(types.intp, len(shape)), dtype), emit


def as_matrix(typing: Any, buffer: Any, n_rows: Any, n_columns: Any) -> Any:
    result = types.Array(buffer.dtype, 2, "C")

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        flat = context.make_array(buffer)(context, builder, values[0])
        if context.enable_boundscheck:
            room = builder.add(flat.nitems, cgutils.intp_t(1))
            cgutils.do_boundscheck(context, builder, builder.mul(*values[1:]), room)
        matrix = context.make_array(result)(context, builder)
        strides = [builder.mul(flat.itemsize, values[2]), flat.itemsize]
        context.populate_array(
            matrix,
            data=flat.data,
            shape=values[1:],
            strides=strides,
            itemsize=flat.itemsize,
            meminfo=None,
        )
        return matrix._getvalue()

    return result(buffer, types.intp, types.intp), emit


def local_copy(typing: Any, array: Any, length: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if not isinstance(length, types.IntegerLiteral):
            return values[0]
        item, size = context.get_data_type(array.dtype), length.literal_value
        vector = ir.ArrayType(item, size)
        copy = context.make_array(array)(context, builder, values[0])
        data = cgutils.alloca_once(builder, vector)
        builder.store(builder.load(builder.bitcast(copy.data, vector.as_pointer())), data)
        copy.data = builder.bitcast(data, item.as_pointer())
        return copy._getvalue()

    return array(array, length), emit


def read_only_view(typing: Any, array: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        context.nrt.incref(builder, array, values[0])
        return values[0]

    return array.copy(readonly=True)(array), emit
