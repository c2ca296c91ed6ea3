"""Experiments written as TOML files."""

import os
import tomllib
from pathlib import Path
from typing import Any

from silvics.experiment.datasets import gather, read_test
from silvics.files import Dataset, ReadOptions
from silvics.registry import load_plugin_file, suggest

_READING = ("group", "extra", "regression", *ReadOptions.__annotations__)
_DESIGN = ("folds", "repeats", "holdout", "test", "group_duplicates", "seed", "noise")
_SETTINGS = ("data", "models", "plugins", "metrics", "sizes", "diversity", *_DESIGN, *_READING)


def is_settings_file(given: object) -> bool:
    """Whether `given` is the path of a TOML file."""
    return isinstance(given, str | os.PathLike) and Path(given).suffix.lower() == ".toml"


def read_settings(path: Path, **overrides: Any) -> dict[str, Any]:
    """The arguments of `Experiment`, with the file's plugins loaded and its data read.

    Paths are relative to the file. `overrides` take the place of the file's own settings.
    """
    try:
        written = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise ValueError(f"{path} is not valid TOML in UTF-8: {error}") from error
    _check_keys(written, _SETTINGS, ("data",), path)
    if "test" in written:
        written["test"] = _beside(path, written["test"])
    if overrides.keys() & {"folds", "holdout", "test"}:
        written = {k: v for k, v in written.items() if k not in ("folds", "holdout", "test")}
    settings = written | overrides
    for plugin in _listed(settings.pop("plugins", [])):
        load_plugin_file(_beside(path, plugin))
    entries = [e if isinstance(e, dict) else {"path": e} for e in _listed(settings.pop("data"))]
    reading = {key: settings.pop(key) for key in _READING if key in settings}
    entries = [{k: v for k, v in entry.items() if k not in overrides} for entry in entries]
    datasets = [dataset for entry in entries for dataset in _read_entry(entry, reading, path)]
    if "test" in settings and datasets:  # it is read as its training file is
        settings["test"] = read_test(datasets[0], settings["test"], **_reading(entries[0], reading))
    return {"datasets": datasets, **settings}


def _read_entry(entry: dict[str, Any], shared: dict[str, Any], path: Path) -> list[Dataset]:
    _check_keys(entry, ("path", "name", *_READING), ("path",), path)
    source = _beside(path, entry["path"])
    return gather({entry["name"]: source} if "name" in entry else source, **_reading(entry, shared))


def _reading(entry: dict[str, Any], shared: dict[str, Any]) -> dict[str, Any]:
    return shared | {key: entry[key] for key in _READING if key in entry}


def _check_keys(
    table: dict[str, Any], allowed: tuple[str, ...], needed: tuple[str, ...], path: Path
) -> None:
    for key in table.keys() - allowed:
        raise ValueError(f"{path} has the unknown setting {key!r}. {suggest(key, allowed)}")
    for key in needed - table.keys():
        raise ValueError(f"{path} lacks the setting {key!r}.")


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _beside(path: Path, written: Any) -> str:
    if not isinstance(written, str):
        raise TypeError(f"{path} has {written!r} where a path in quotes belongs.")
    return (
        written if written.startswith("openml:") else str(path.parent / Path(written).expanduser())
    )
