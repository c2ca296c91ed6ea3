"""Load plugins, each apart from the others, and list what they announce."""

import difflib
import hashlib
import importlib.util
import inspect
import os
import re
import sys
import threading
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import Any

import attrs
import pluggy

from silvics.errors import PluginWarning
from silvics.registry import hooks
from silvics.registry.specs import NAME


@attrs.frozen
class Entry:
    """A registered component."""

    kind: str
    name: str
    factory: Any  #: a class, a plain function, or a ready component
    plugin: str  #: the entry point and its package, or the file

    @property
    def summary(self) -> str:
        return (inspect.getdoc(self.factory) or "").partition("\n")[0]

    @property
    def citation(self) -> str:
        return str(getattr(self.factory, "citation", ""))

    def mentions(self, name: str) -> bool:
        """Whether `name` is in its summary or its `other_names`, whatever the punctuation."""
        others = getattr(self.factory, "other_names", ())
        others = [others] if isinstance(others, str) else others
        words = _words(name)
        return words in map(_words, others) or f" {words} " in f" {_words(self.summary)} "


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", text.lower().replace(".", "")))


def suggest_entries(name: str, entries: Sequence[Entry]) -> str:
    """As `suggest`, but led by the components that are described by the unknown `name`."""
    described = dict.fromkeys(entry.name for entry in entries if entry.mentions(name))
    return suggest(name, (entry.name for entry in entries), likely=list(described))


def suggest(word: str, known: Iterable[str], likely: Sequence[str] = ()) -> str:
    """The end of a message about an unknown `word`: its near matches, and all that is known."""
    known = sorted(set(known))
    near = difflib.get_close_matches(word.lower(), known)
    if word.lower() not in near:
        near = list(dict.fromkeys([*likely, *near]))
    guess = f"Did you mean {' or '.join(near)}? " if near else ""
    return f"{guess}Known: {', '.join(known) or 'none'}."


class Registry:
    """A set of plugins and the components that they announce."""

    def __init__(self) -> None:
        self._manager = pluggy.PluginManager("silvics")
        self._manager.add_hookspecs(hooks.HOOKSPECS)  # type: ignore[arg-type]
        self._entries: dict[str, list[Entry]] = {}
        #: Why each plugin that failed did so, by its name.
        self.failures: dict[str, str] = {}
        #: The one-file plugins that were added, and what each held then.
        self.files: dict[Path, bytes] = {}

    def add(self, plugin: object, name: str) -> None:
        """Register a module, or any object, that has hook implementations."""
        _check_version(getattr(plugin, "SILVICS_API", hooks.API_VERSION))
        try:
            self._manager.register(plugin, name)
            self._manager.check_pending()
            if not self._manager.get_hookcallers(plugin):
                raise ValueError(
                    "it announces nothing. Add a hook, such as:\n"
                    "    @silvics.hookimpl\n"
                    "    def silvics_criteria():\n"
                    '        return {"my_name": my_function}'
                )
        except Exception:
            if self._manager.get_plugin(name) is plugin:
                self._manager.unregister(plugin)
            raise
        self._entries.clear()

    def add_entry_points(self) -> None:
        """Add every installed plugin. One that fails is reported and does not stop the rest."""
        for point in entry_points(group="silvics"):
            name = f"{point.name} ({point.dist.name if point.dist else point.module})"
            with self._warning_on_failure(name):
                self.add(point.load(), name)

    def add_file(self, path: str | os.PathLike[str]) -> None:
        """Add a plugin that is one Python file. Adding it again takes in any edit."""
        path = Path(path).resolve(strict=True)
        source = path.read_bytes()
        if self.files.get(path) == source:
            return
        self._remove_file(path)
        try:
            self.add(_import_file(path, source), str(path))
            # The user asked for this very file, so a hook that fails is an error, and at once.
            for kind in hooks.KINDS:
                for hook in self._hooks(kind):
                    if hook.plugin_name == str(path):
                        _announced(hook, kind)
        except (Exception, SystemExit) as error:
            self._remove_file(path)
            raise ValueError(f"The plugin {path} failed to load: {_reason(error)}") from error
        self.files[path] = source

    def _remove_file(self, path: Path) -> None:
        self.files.pop(path, None)
        self._entries.clear()
        if self._manager.has_plugin(str(path)):
            self._manager.unregister(name=str(path))

    def entries(self, kind: str) -> list[Entry]:
        """The components of one kind, by name. A name that two plugins claim is there twice."""
        if kind not in self._entries:
            found: list[Entry] = []
            for hook in self._hooks(kind):
                with self._warning_on_failure(hook.plugin_name):
                    found += _announced(hook, kind)
            self._entries[kind] = sorted(found, key=lambda entry: entry.name)
        return self._entries[kind]

    def find(self, kind: str, name: str) -> Entry:
        """The one component of this kind and name."""
        claims = [entry for entry in self.entries(kind) if entry.name == name]
        if len(claims) > 1:
            raise ValueError(
                f"The {kind} {name!r} is claimed by the plugins "
                f"{' and '.join(entry.plugin for entry in claims)}; uninstall or rename one"
            )
        if not claims:
            known = suggest_entries(name, self.entries(kind))
            known += "".join(f" {name!r} is a {other}." for other in self._kinds_with(name))
            failed = "".join(f"\n{failure}" for failure in self.failures.values())
            raise ValueError(f"There is no {kind} named {name!r}. {known}{failed}")
        return claims[0]

    def _hooks(self, kind: str) -> list[pluggy.HookImpl]:
        caller: pluggy.HookCaller = getattr(self._manager.hook, hooks.KINDS[kind].hook)
        return caller.get_hookimpls()

    def _kinds_with(self, name: str) -> list[str]:
        """The kinds of method that have this name. Studies are not asked: they are slow to load."""
        kinds = [kind for kind in hooks.KINDS if kind != "study"]
        return [kind for kind in kinds if any(each.name == name for each in self.entries(kind))]

    @contextmanager
    def _warning_on_failure(self, plugin: str) -> Iterator[None]:
        """Turn a plugin's failure into a warning."""
        try:
            yield
        except (Exception, SystemExit) as error:
            self.failures[plugin] = f"The plugin {plugin} failed to load: {_reason(error)}"
            warnings.warn(self.failures[plugin], PluginWarning, stacklevel=2)


def _check_version(wanted: object) -> None:
    if type(wanted) is not int:
        raise ValueError(
            f"its SILVICS_API must be a whole number, such as {hooks.API_VERSION}, not {wanted!r}"
        )
    if not hooks.OLDEST_API_VERSION <= wanted <= hooks.API_VERSION:
        raise ValueError(
            f"it was written for version {wanted} of Silvics' plugin API, but this Silvics takes "
            f"versions {hooks.OLDEST_API_VERSION} to {hooks.API_VERSION}; "
            f"upgrade {'Silvics' if wanted > hooks.API_VERSION else 'the plugin'}"
        )


def _reason(error: BaseException) -> str:
    reason = str(error) if type(error) is ValueError else f"{type(error).__name__}: {error}"
    if isinstance(error, ImportError) and error.name == "silvics":
        reason += (
            f". Was it written for another version of the plugin API than {hooks.API_VERSION}?"
        )
    return reason


def _announced(hook: pluggy.HookImpl, kind: str) -> list[Entry]:
    announced = hook.function()
    if not isinstance(announced, Mapping) or not all(
        isinstance(name, str) and NAME.fullmatch(name) for name in announced
    ):
        raise ValueError(
            f"{hooks.KINDS[kind].hook} must return a dict from names (letters, digits, _ and -) "
            f"to components, not {announced!r}"
        )
    return [Entry(kind, name, factory, hook.plugin_name) for name, factory in announced.items()]


def _import_file(path: Path, source: bytes) -> ModuleType:
    # The name is the same in every process, so that the file's components can be pickled.
    name = f"silvics_file_{hashlib.sha256(bytes(path)).hexdigest()[:12]}"
    spec = importlib.util.spec_from_file_location(name, path)
    if spec is None or path.suffix != ".py":
        raise ValueError("it is not a .py file")
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    # Not the loader's exec_module: cached bytecode misses an edit made within the same second.
    exec(compile(source, path, "exec"), vars(module))
    return module


_loading = threading.RLock()
_installed: Registry | None = None


def installed() -> Registry:
    """This process's registry, which starts with every installed plugin."""
    global _installed
    with _loading:
        if _installed is None:
            _installed = Registry()  # set first: a plugin may look a name up as it is imported
            try:
                _installed.add_entry_points()
            except BaseException:
                _installed = None
                raise
        return _installed


def available(kind: str) -> list[str]:
    """The names of the installed components of one kind.

    Parameters
    ----------
    kind : str
        "criterion", "pruner", "discretiser", "measure", "pool", "selector", "combiner", "metric",
        "model" or "study".

    Returns
    -------
    list of str
        Sorted.

    Examples
    --------
    >>> import silvics
    >>> "gini" in silvics.available("criterion")
    True
    """
    if kind not in hooks.KINDS:
        raise ValueError(f"There is no kind of component {kind!r}. {suggest(kind, hooks.KINDS)}")
    return sorted({entry.name for entry in installed().entries(kind)})


def load_plugin_file(path: str | os.PathLike[str]) -> None:
    """Use a one-file plugin in this process, and in the workers of its comparisons.

    Parameters
    ----------
    path : str or path
        A Python file with hooks, which is run. Loading it again takes in any edit.

    Examples
    --------
    >>> import silvics
    >>> silvics.load_plugin_file("my_criterion.py")  # doctest: +SKIP
    """
    with _loading:
        installed().add_file(path)
