"""Hashes that change whenever a model's settings or the code behind it do."""

import functools
import hashlib
import inspect
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import attrs
import joblib

from silvics.compiler.capture import Capture
from silvics.errors import ComponentError
from silvics.estimators.replay import SklearnScorer
from silvics.registry import KINDS, declared, defaults, installed, options_of

# Their releases are recorded with the results, which is enough to know their code.
_VERSIONED = sys.stdlib_module_names - {"__main__"} | {"numpy", "scipy", "sklearn"}


def digest_of(*values: object) -> str:
    """A hash of plain values."""
    return hashlib.sha256(repr(values).encode()).hexdigest()


def fingerprint(model: object, spec: str = "") -> str:
    """The hash of a model's settings and code, with that of each component that it names."""
    return digest_of(*_tokens_and_components(model, spec))


def code_digests(model: object, spec: str = "") -> dict[str, str]:
    """The hash of each component and function in a model that another process can work out."""
    return _tokens_and_components(model, spec)[1] | _function_digests(model)


def require_code(model: object, spec: str, expected: Mapping[str, str]) -> None:
    """Raise unless this process has the code that the user's process hashed."""
    for name, digest in code_digests(model, spec).items():
        if expected.get(name, digest) != digest:
            raise ComponentError(
                f"A worker has another version of {name}, or of something that it reads. Save "
                "and reload its file, give every worker the same plugins, and restart them; "
                "or run with one job."
            )


def _function_digests(value: Any) -> dict[str, str]:
    code = inspect.unwrap(value)
    if not (inspect.isclass(code) or inspect.isfunction(code)):
        code = type(value)
    captures = {f"{f.__module__}.{f.__qualname__}": Capture(f) for f in _functions_of(code)}
    digests = {name: capture.digest for name, capture in captures.items() if capture.portable}
    for member in (code is type(value) and _members(value)) or ():
        digests |= _function_digests(member)
    return digests


def _tokens_and_components(model: object, spec: str) -> tuple[list[str], dict[str, str]]:
    """Components are those that a word in the model may name, and those that these use."""
    words, components = set(_split(spec)), {}
    tokens = list(_tokens(model, words))
    if any(token.startswith("silvics:") for token in tokens):
        given = (value for name, value in vars(defaults).items() if name.isupper())
        words |= {value for value in given if isinstance(value, str)}
    entries = [entry for kind in KINDS if kind != "study" for entry in installed().entries(kind)]
    while named := [entry for entry in entries if entry.name in words]:
        entries = [entry for entry in entries if entry.name not in words]
        for entry in named:
            own_tokens = list(_tokens(entry.factory, set(), portable=True))
            components[f"the {entry.kind} {entry.name!r}"] = digest_of(own_tokens)
            words |= _names_used_by(entry.factory)
    return tokens, dict(sorted(components.items()))


def _names_used_by(component: object) -> set[str]:
    values = [*options_of(component).values(), *(declared(component, kind) for kind in KINDS)]
    return {word for value in values if isinstance(value, str) for word in _split(value)}


def _split(text: str) -> list[str]:
    return re.findall(r"[\w.-]+", text)


def _tokens(value: Any, words: set[str], *, portable: bool = False) -> Iterator[str]:
    """Texts that identify `value`. Words that could name a component are added to `words`.

    With `portable`, every process that runs the same code finds the same tokens.
    """
    if isinstance(value, str):
        words.update(_split(value))
    if value is None or isinstance(value, str | int | float):
        yield repr(value)
    elif inspect.isclass(value) or inspect.isfunction(inspect.unwrap(value)):
        words |= _names_used_by(value)
        yield from _code_tokens(inspect.unwrap(value), portable)
    elif (members := _members(value)) is None:
        yield from _code_tokens(type(value), portable)
        yield "" if portable else joblib.hash(value)
    else:
        yield f"{len(members)} members"
        for member in (type(value), *members):
            yield from _tokens(member, words, portable=portable)


def _members(value: Any) -> list[Any] | None:
    """What a container, a component or an unfitted estimator is made of."""
    if isinstance(value, Mapping):
        return list(value.items())
    if isinstance(value, list | tuple):
        return list(value)
    if isinstance(value, functools.partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, SklearnScorer):  # pickle may be unable to name its function
        return list(vars(value).items())
    if hasattr(value, "get_params") and not hasattr(value, "n_features_in_"):
        return list(value.get_params(deep=False).items())
    return list(options_of(value).items()) if attrs.has(type(value)) else None


def _code_tokens(code: Callable[..., Any], portable: bool) -> Iterator[str]:
    package = code.__module__.partition(".")[0]
    yield f"{package if package in _VERSIONED | {'silvics'} else ''}:{code.__qualname__}"
    if package in _VERSIONED:
        return
    files = _files_digest(code)
    yield files or ""
    # Files do not show a closure, a global that was changed, or a helper in another loose file.
    for capture in map(Capture, _functions_of(code)):
        yield capture.digest if capture.portable or not (files or portable) else ""


def _functions_of(code: Callable[..., Any]) -> list[Callable[..., Any]]:
    """The function itself, or the methods of a class that is in no package."""
    package = code.__module__.partition(".")[0]
    if package in _VERSIONED:
        return []
    if inspect.isfunction(code):
        return [code]
    if hasattr(sys.modules.get(package), "__path__"):
        return []
    # Special methods are left out: attrs writes them, and differently in each process.
    names = [name for name in dir(code) if not name.startswith("__") or name == "__call__"]
    members = [inspect.getattr_static(code, name, None) for name in names]
    unwrapped = [getattr(member, "__func__", member) for member in members]
    return [f for f in unwrapped if inspect.isfunction(f) and f.__module__ == package]


@functools.cache  # so that it stays true to the code that was loaded, if the files are edited
def _files_digest(code: Callable[..., Any]) -> str | None:
    """The hash of the whole package that `code` is in, or of its one file."""
    module = sys.modules.get(code.__module__.partition(".")[0])
    files = [file for root in getattr(module, "__path__", ()) for file in Path(root).rglob("*.py")]
    files = sorted(files) or [Path(getattr(module, "__file__", None) or "")]
    contents = [hashlib.sha256(file.read_bytes()).digest() for file in files if file.is_file()]
    return digest_of(contents) if contents else None
