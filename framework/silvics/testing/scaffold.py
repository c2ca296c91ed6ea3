"""Write a new plugin: an installable package with a working component and its tests."""

import importlib.metadata
import importlib.util
import keyword
import os
import re
import tempfile
from pathlib import Path

import jinja2

from silvics import __version__
from silvics.registry import API_VERSION, KINDS, installed, parse_spec, suggest

_NAME = re.compile(r"[A-Za-z][A-Za-z0-9]*([_-][A-Za-z0-9]+)*")
_MAX_LENGTH = 100
#: Words that mean something else where a model or a component is named.
_RESERVED = ("auto", "ensemble", "sklearn", "tree", "tune")

#: For each template, a baseline, and a model that uses the new component.
_MODELS = {
    "criterion": ("tree", "{}"),
    "statistics-criterion": ("tree", "{}"),
    "regression-criterion": ("tree", "{}"),
    "pruner": ("tree", "tree(pruning={})"),
    "discretiser": ("tree(discretiser=mdl)", "tree(discretiser={})"),
    "measure": (
        "ensemble(selector=cluster, keep=10)",
        "ensemble(selector=cluster(measure={}), keep=10)",
    ),
    "pool": ("ensemble", "ensemble(pool={})"),
    "projection-pool": ("ensemble", "ensemble(pool={})"),
    "boosting-pool": ("ensemble", "ensemble(pool={})"),
    "selector": ("ensemble(selector=random, keep=10)", "ensemble(selector={}, keep=10)"),
    "combiner": ("ensemble", "ensemble(combiner={})"),
    "weights-combiner": ("ensemble", "ensemble(combiner={})"),
    "model": ("ensemble", "{}"),
}
_KINDS = (*_MODELS, "metric")


def write_package(name: str, kind: str, parent: Path) -> list[Path]:
    """Write the folder `name` in `parent`, whole or not at all. Returns its files."""
    if kind not in _KINDS:
        raise ValueError(f"There is no kind {kind!r}. {suggest(kind, _KINDS)}")
    module, folder = name.replace("-", "_").lower(), parent / name
    _check_spelling(name, module)
    if os.path.lexists(folder):
        raise FileExistsError(f"{folder} already exists; choose another name, or move it away")
    _check_free(name, module)
    files = _render(name, module, kind)
    with tempfile.TemporaryDirectory(dir=parent, prefix=".") as drafts:
        draft = Path(drafts, name)
        for path, text in files.items():
            (draft / path).parent.mkdir(parents=True, exist_ok=True)
            (draft / path).write_text(text, encoding="utf-8")
        draft.rename(folder)
    return [folder / path for path in files]


def next_steps(name: str, kind: str) -> str:
    """The commands that check and compare the component, once it is installed."""
    if kind == "metric":
        return f"silvics check {name}\nsilvics compare --metric {name}"
    baseline, model = _MODELS[kind]
    models = f'--model "baseline={baseline}" --model "{name}={model.format(name)}"'
    task = " --regression" if kind == "regression-criterion" else ""
    check = "" if kind == "model" else f"silvics check {name}\n"  # the kit has no laws for one
    return f"{check}silvics compare {models}{task}"


def _check_spelling(name: str, module: str) -> None:
    if not _NAME.fullmatch(name) or len(name) > _MAX_LENGTH:
        raise ValueError(
            f"{name!r} cannot name a plugin. Use up to {_MAX_LENGTH} ASCII letters and digits, "
            "starting with a letter, with single _ or - between words"
        )
    read_back = parse_spec(f"model(option={name})").options["option"]
    if keyword.iskeyword(module) or name in _RESERVED or read_back != name:
        raise ValueError(f"{name!r} already has a meaning in Python or in a spec; choose another")


def _check_free(name: str, module: str) -> None:
    for entry in (entry for kind in KINDS for entry in installed().entries(kind)):
        if entry.name.lower() == name.lower():
            raise ValueError(
                f"The name {name!r} is taken by a {entry.kind} of the plugin {entry.plugin}; "
                "choose another"
            )
    if importlib.util.find_spec(module):
        raise ValueError(f"{name!r} would shadow the Python module {module}; choose another name")
    if any(importlib.metadata.distributions(name=name)):
        raise ValueError(f"{name!r} would replace the installed package; choose another name")


def _render(name: str, module: str, kind: str) -> dict[str, str]:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("silvics.testing"),
        undefined=jinja2.StrictUndefined,
        keep_trailing_newline=True,
    )
    own_kind = kind.rpartition("-")[2]
    facts = {
        "name": name,
        "module": module,
        "kind": own_kind,
        "hook": KINDS[own_kind].hook,
        "steps": next_steps(name, kind),
        "api": API_VERSION,
        "version": __version__,
    }
    templates = {
        "README.md": "README.md",
        "pyproject.toml": "pyproject.toml",
        f"src/{module}/__init__.py": f"{kind}.py",
        f"tests/test_{module}.py": f"test_{kind}.py",
    }
    return {
        path: environment.get_template(f"{template}.jinja").render(facts)
        for path, template in templates.items()
    }
