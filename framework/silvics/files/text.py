"""The text of a file, gzipped or not."""

import contextlib
import gzip
import io
import zlib
from collections.abc import Iterator
from pathlib import Path

import chardet

from silvics.files import limits
from silvics.files.options import option

# With the DOS and Mac code pages too, a lone € or ’ of Windows-1252 is taken for one of theirs.
_ENCODINGS = chardet.EncodingEra.MODERN_WEB | chardet.EncodingEra.LEGACY_ISO
_SAMPLE = 4 << 20
_PIECE = 1 << 16


def find_encoding(path: Path, fitted: str | None) -> str | None:
    """The file's encoding, or None for UTF-8. What is not Unicode is in the `fitted` encoding."""
    with _open(path) as stream:
        sample = stream.read(_SAMPLE + 1)  # one more, so that chardet knows that it is cut short
    found = chardet.detect(
        sample,
        encoding_era=_ENCODINGS,
        max_bytes=_SAMPLE,
        prefer_superset=False,
        compat_names=False,
    )["encoding"]
    if found in ("ascii", "utf-8", "utf-8-sig"):
        return None
    return found if found and found.startswith("utf") else fitted or found


def measure(path: Path) -> int:
    """The size of the file once unpacked, found without holding it."""
    packed, size = path.stat().st_size, 0
    if not is_gzipped(path):
        return packed
    with _open(path) as stream:
        while block := stream.read(_SAMPLE):
            limits.check_expansion(packed, size := size + len(block))
    return size


def read_pieces(path: Path, encoding: str) -> Iterator[str]:
    """The text in pieces of whole lines, each of which ends in a plain newline."""
    try:
        with _open(path) as binary, io.TextIOWrapper(binary, encoding) as stream:
            piece = stream.read(_PIECE).removeprefix("\ufeff")
            while piece:
                if len(rest := stream.readline(limits.MAX_LINE)) == limits.MAX_LINE:
                    raise ValueError(f"a line is over the limit of {limits.MAX_LINE:,} characters")
                piece += rest
                yield piece if piece.endswith("\n") else piece + "\n"
                piece = stream.read(_PIECE)
    except (UnicodeError, LookupError) as error:
        raise ValueError(
            f"it cannot be read as {encoding} ({error}). "
            f"Name its encoding with {option('encoding')}"
        ) from error


def lines_of(pieces: Iterator[str]) -> Iterator[str]:
    return (line for piece in pieces for line in io.StringIO(piece))


def is_gzipped(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


@contextlib.contextmanager
def _open(path: Path) -> Iterator[gzip.GzipFile | io.BufferedReader]:
    try:
        with gzip.open(path) if is_gzipped(path) else path.open("rb") as stream:
            yield stream
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise ValueError(f"its compression is damaged: {error}") from error
