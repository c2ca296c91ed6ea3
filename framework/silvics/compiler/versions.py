"""The releases of numba that this package is tested with, since it uses numba's private parts."""

from collections.abc import Iterator
from contextlib import contextmanager

import numba

#: Minor versions, both included. pyproject.toml requires the same range.
OLDEST, NEWEST = (0, 62), (0, 68)


@contextmanager
def supported_numba() -> Iterator[None]:
    """Refuse another numba, and explain a private name that the block does not find in this one."""
    installed = tuple(map(int, numba.__version__.split(".")[:2]))
    if not OLDEST <= installed <= NEWEST:
        raise _unsupported()
    try:
        yield
    except (AttributeError, ImportError) as error:
        raise _unsupported() from error


def _unsupported() -> ImportError:
    oldest, newest = (f"{major}.{minor}" for major, minor in (OLDEST, NEWEST))
    return ImportError(
        f"Silvics works with numba {oldest} to {newest}, and cannot use the installed numba "
        f'{numba.__version__}. Run pip install --upgrade "numba=={newest}.*", or upgrade Silvics'
    )
