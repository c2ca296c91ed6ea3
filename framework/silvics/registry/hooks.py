"""The hooks by which a plugin announces its components. Each returns `{name: class}`."""

from typing import Any, NamedTuple

import pluggy

#: The version of the names that plugins rely on. A plugin states its own as `SILVICS_API`.
API_VERSION = 1

hookimpl = pluggy.HookimplMarker("silvics")
_hookspec = pluggy.HookspecMarker("silvics")


class Kind(NamedTuple):
    """How a kind of component is announced and recognised."""

    hook: str
    methods: tuple[str, ...]  #: a component has one of these
    declarations: tuple[str, ...] = ()  #: the attributes that `protocols` gives a meaning
    may_be_function: bool = False


KINDS = {
    "criterion": Kind(
        "silvics_criteria", ("score",), ("convex", "symmetric", "pruner"), may_be_function=True
    ),
    "pruner": Kind("silvics_pruners", ("prune",)),
    "measure": Kind(
        "silvics_measures",
        ("matrix", "distance"),
        ("axioms", "needs_labels", "needs_trees"),
        may_be_function=True,
    ),
    "pool": Kind("silvics_pools", ("generate",), ("combiner",)),
    "selector": Kind("silvics_selectors", ("select",), may_be_function=True),
    "combiner": Kind("silvics_combiners", ("fit",)),
    "study": Kind("silvics_studies", ()),
}


@_hookspec
def silvics_criteria() -> Any:
    """Split criteria, by name."""


@_hookspec
def silvics_pruners() -> Any:
    """Tree pruners, by name."""


@_hookspec
def silvics_measures() -> Any:
    """Diversity measures, by name."""


@_hookspec
def silvics_pools() -> Any:
    """Pool generators, by name."""


@_hookspec
def silvics_selectors() -> Any:
    """Selectors, by name."""


@_hookspec
def silvics_combiners() -> Any:
    """Combiners, by name."""


@_hookspec
def silvics_studies() -> Any:
    """Papers' experiments and claims, by name."""
