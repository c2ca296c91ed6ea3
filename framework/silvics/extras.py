"""Imports of optional dependencies."""

import importlib
from types import ModuleType


def require(module: str, *, extra: str, purpose: str) -> ModuleType:
    """Import `module`, or say which extra brings it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"{purpose} needs the package {module}, which is not installed. "
            f"Install it, or install Silvics with its extra: silvics[{extra}]"
        ) from error
