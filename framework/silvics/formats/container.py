"""The bytes of a model file: a preamble, then a JSON header and arrays, each compressed."""

import itertools
import json
import math
import struct
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from silvics.arrays import Array
from silvics.render.wording import printable

MAGIC = b"\x89SILVICS"
VERSION = 3
MAX_HEADER_BYTES = 64 << 20
MAX_NUMBERS = 1 << 31

# The magic bytes, the version, and the length and CRC-32 of all that follows.
_PREAMBLE = struct.Struct("<8sIQI")
_BLOCK_LENGTH = struct.Struct("<Q")
_TYPES = {
    name: np.dtype(name).newbyteorder("<")
    for name in "bool uint8 int8 uint16 int16 uint32 int32 uint64 int64 float32 float64".split()  # noqa: SIM905
}
_COMPRESSION = 3  # higher levels take several times as long, for a few percent
# What the wrong type of value in a header, or a missing one, raises where it is used.
_MALFORMED = (
    ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError, zlib.error,
)  # fmt: skip

Header: TypeAlias = dict[str, Any]  #: a JSON object
Arrays: TypeAlias = dict[str, Array]
Contents: TypeAlias = tuple[Header, Arrays]


class UnsoundError(ValueError):
    """What is wrong with a file's contents."""


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise UnsoundError(otherwise)


@contextmanager
def refusing(path: str) -> Iterator[None]:
    """Turn whatever goes wrong in reading a file's contents into one error that names the file."""
    try:
        with np.errstate(all="ignore"):
            yield
    except _MALFORMED as error:
        reason = error if isinstance(error, UnsoundError) else f"it is damaged ({error!r:.200})"
        raise ValueError(printable(f"Cannot load {path}: {reason}")) from error


def prefixed(folder: str, arrays: Mapping[str, Array]) -> Arrays:
    return {f"{folder}/{name}": array for name, array in arrays.items()}


def under(folder: str, arrays: Arrays) -> Arrays:
    """The reverse of `prefixed`."""
    start = f"{folder}/"
    return {name.removeprefix(start): arrays[name] for name in arrays if name.startswith(start)}


def pack(header: Header, arrays: Arrays) -> bytes:
    """The same contents always give the same bytes."""
    stored = {name: _narrowest(array) for name, array in arrays.items()}
    listing = [
        {
            "name": name,
            "shape": array.shape,
            "type": array.dtype.name,
            "as": stored[name].dtype.name,
        }
        for name, array in arrays.items()
    ]
    text = json.dumps({**header, "arrays": listing}, separators=(",", ":")).encode()
    _check_limits(len(text), listing)
    data = (each.astype(_TYPES[each.dtype.name]).tobytes() for each in stored.values())
    blocks = (zlib.compress(part, _COMPRESSION) for part in itertools.chain([text], data))
    body = b"".join(_BLOCK_LENGTH.pack(len(block)) + block for block in blocks)
    return _PREAMBLE.pack(MAGIC, VERSION, len(body), zlib.crc32(body)) + body


def _narrowest(array: Array) -> Array:
    """The array in the smallest integer type that loses nothing. Most counts fit in two bytes."""
    if array.dtype.name not in _TYPES:
        raise ValueError(f"A model file holds the types {', '.join(_TYPES)}, not {array.dtype}")
    if array.size and np.isfinite(ends := [array.min(), array.max()]).all():
        narrow = np.result_type(*(np.min_scalar_type(int(end)) for end in ends))
        if narrow.itemsize < array.itemsize and np.array_equal(copy := array.astype(narrow), array):
            return copy
    return array


def _check_limits(header_bytes: int, listing: list[Header]) -> None:
    if header_bytes > MAX_HEADER_BYTES:
        raise UnsoundError(f"its names and levels pass the limit of {MAX_HEADER_BYTES >> 20} MiB")
    if (n_numbers := sum(math.prod(each["shape"]) for each in listing)) > MAX_NUMBERS:
        raise UnsoundError(f"it has {n_numbers:,} numbers, and the limit is {MAX_NUMBERS:,}")


def read_body(path: str) -> tuple[int, bytes]:
    """The format's version, and what follows the preamble, once that has vouched for it."""
    with Path(path).open("rb") as file:
        preamble = file.read(_PREAMBLE.size)
        require(preamble, "it is empty")
        foreign = "it is not a model file; for a pickled forest, call silvics.save on it in Python"
        require(MAGIC.startswith(preamble[:8]), foreign)
        require(len(preamble) == _PREAMBLE.size, "it is cut short")
        _, version, length, checksum = _PREAMBLE.unpack(preamble)
        newer = f"it has format {version}, and this Silvics reads up to {VERSION}; upgrade Silvics"
        require(version <= VERSION, newer)
        body = file.read()
    require(len(body) >= length, f"it is cut short by {length - len(body):,} bytes")
    sound = version and len(body) == length and zlib.crc32(body) == checksum
    require(sound, "it is damaged: its checksum does not match")
    return version, body


def unpack(body: bytes) -> Contents:
    """The header and the arrays. No block may inflate to more than the header has declared."""
    text, rest = _inflate(memoryview(body), MAX_HEADER_BYTES)
    _check_limits(len(text), [])
    header, arrays = json.loads(text), {}
    sizes = [size for each in header["arrays"] for size in each["shape"]]
    require(all(type(size) is int and size >= 0 for size in sizes), "an array has a bad shape")
    _check_limits(0, header["arrays"])
    for each in header["arrays"]:
        stored = _TYPES[each["as"]]
        data, rest = _inflate(rest, n_bytes := math.prod(each["shape"]) * stored.itemsize)
        require(len(data) == n_bytes, f"the array {each['name']!r} has the wrong size")
        array = np.frombuffer(data, stored).reshape(each["shape"])
        arrays[each["name"]] = array.astype(_TYPES[each["type"]].name)
    return header, arrays


def _inflate(blocks: memoryview, limit: int) -> tuple[bytes, memoryview]:
    """The first block, cut off one byte past the limit, and the other blocks."""
    start = _BLOCK_LENGTH.size
    stop = start + int.from_bytes(blocks[:start], "little")
    return zlib.decompressobj().decompress(blocks[start:stop], limit + 1), blocks[stop:]
