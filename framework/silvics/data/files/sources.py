from collections.abc import Iterable
from pathlib import Path

from silvics.data.files.options import Source


def find_sources(paths: Iterable[Source]) -> list[str]:
    """The data files at `paths`, with folders expanded."""
    return [str(f) for p in paths for f in (sorted(Path(p).iterdir()) if Path(p).is_dir() else [p])]
