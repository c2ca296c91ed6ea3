"""Turn whatever the user gave for a component into the component, and name it in messages."""

import dataclasses
import functools
import inspect
import numbers
import sys
import typing
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from types import NoneType, UnionType
from typing import TYPE_CHECKING, Any, Literal, overload

import attrs

from silvics import protocols
from silvics.errors import ComponentError
from silvics.registry.discovery import installed, suggest
from silvics.registry.hooks import KINDS
from silvics.registry.specs import parse_spec

if TYPE_CHECKING:
    from silvics import Study

_SIMPLE_TYPES: dict[Any, tuple[type, str]] = {
    bool: (bool, "true or false"),
    int: (numbers.Integral, "a whole number"),
    float: (numbers.Real, "a number"),
    str: (str, "a word"),
    NoneType: (NoneType, "none"),
}


@overload
def resolve(kind: Literal["criterion"], given: object) -> protocols.AnyCriterion: ...
@overload
def resolve(kind: Literal["pruner"], given: object) -> protocols.TreePruner: ...
@overload
def resolve(kind: Literal["discretiser"], given: object) -> protocols.Discretiser: ...
@overload
def resolve(kind: Literal["measure"], given: object) -> protocols.AnyMeasure: ...
@overload
def resolve(kind: Literal["pool"], given: object) -> protocols.PoolGenerator: ...
@overload
def resolve(kind: Literal["selector"], given: object) -> protocols.AnySelector: ...
@overload
def resolve(kind: Literal["combiner"], given: object) -> protocols.Combiner: ...
@overload
def resolve(kind: Literal["metric"], given: object) -> protocols.AnyMetric: ...
@overload
def resolve(kind: Literal["study"], given: object) -> "Study": ...
@overload
def resolve(kind: str, given: object) -> Any: ...
def resolve(kind: str, given: object) -> Any:
    """The component for a name, a spec, a class, an instance or a plain function.

    Parameters
    ----------
    kind : str
        Such as "criterion" or "measure". A "model" is built by `compare`, not here.
    given : object
        A spec is a name with options, such as "cluster(measure=kappa)".

    Returns
    -------
    object
        The component, with its options checked and set.

    Examples
    --------
    >>> import silvics
    >>> silvics.resolve("pool", "bagging(n_trees=7)").n_trees
    7
    """
    options: dict[str, Any] = {}
    if isinstance(given, str):
        name, options = parse_spec(given)
        given = installed().find(kind, name).factory
    return _configure(kind, given, options)


def with_options(kind: str, given: object, options: Mapping[str, Any]) -> Any:
    """A copy of a component with some options changed, since components are frozen."""
    component = resolve(kind, given)
    direct = {name: value for name, value in options.items() if "__" not in name}
    for key in options.keys() - direct.keys():  # an option of a component that is itself an option
        owner, _, option = key.partition("__")
        held = direct.get(owner, options_of(component).get(owner))
        if owner not in KINDS or held is None:
            raise ValueError(f"The {kind} {describe(kind, component)!r} has no option {key!r}")
        direct[owner] = with_options(owner, held, {option: options[key]})
    return _configure(kind, component, direct)


def signature_of(function: Callable[..., object], follow_wrapped: bool = True) -> inspect.Signature:
    """As `inspect.signature`, which from Python 3.14 would evaluate the annotations.

    They may use names that are imported only under `TYPE_CHECKING`.
    """
    if sys.version_info >= (3, 14):
        from annotationlib import Format

        return inspect.signature(
            function, follow_wrapped=follow_wrapped, annotation_format=Format.STRING
        )
    return inspect.signature(function, follow_wrapped=follow_wrapped)


def options_of(component: Any) -> dict[str, Any]:
    """A component's options with their values, or a class's with their defaults."""
    if attrs.has(type(component)):
        fields = attrs.fields(type(component))
        return {field.alias: getattr(component, field.name) for field in fields if field.init}
    if dataclasses.is_dataclass(type(component)):
        names = [field.name for field in dataclasses.fields(component) if field.init]
        return {name: getattr(component, name) for name in names}
    if not callable(component):
        return {}
    try:
        parameters = signature_of(component).parameters.values()
    except ValueError:  # a built-in
        return {}
    return {
        each.name: each.default
        for each in parameters
        if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
        and (each.default is not each.empty or isinstance(component, type))
    }


def describe(kind: str, component: object) -> str:
    """A component's registry name if it has one, else its own."""
    component = without_options(component)
    for entry in installed().entries(kind):
        if entry.factory is component or entry.factory is type(component):
            return entry.name
    return str(getattr(component, "__name__", type(component).__name__))


def declared(component: object, name: str, default: Any = None) -> Any:
    """What a component declares under `name`. A plain function declares by an attribute."""
    return getattr(without_options(component), name, default)


def without_options(component: Any) -> Any:
    """A plain function gets its options by `functools.partial`; this is the function again."""
    return component.func if isinstance(component, functools.partial) else component


def fault(kind: str, component: object, what: str) -> ComponentError:
    """The error that blames a component for `what` it did."""
    return ComponentError(f"The {kind} {describe(kind, component)!r} {what}")


@contextmanager
def errors_attributed_to(kind: str, component: object) -> Iterator[None]:
    """Put the component's name on whatever its code raises."""
    try:
        with forbid_exit(kind, component):
            yield
    except (ComponentError, MemoryError, Warning):
        raise
    except Exception as error:
        raise fault(kind, component, f"raised {type(error).__name__}: {error}") from error


@contextmanager
def forbid_exit(kind: str, component: object) -> Iterator[None]:
    """A component's `sys.exit(0)` would end the user's program as if all had gone well."""
    try:
        yield
    except SystemExit as error:
        raise fault(kind, component, f"raised SystemExit: {error}") from error


def _configure(kind: str, component: Any, options: Mapping[str, Any]) -> Any:
    _check_kind(kind, component)
    if options or isinstance(component, type):
        known = options_of(component)
        if unknown := [option for option in options if option not in known]:
            raise ValueError(
                f"The {kind} {describe(kind, component)!r} has no option {unknown[0]!r}. "
                + suggest(unknown[0], known)
            )
        try:
            with forbid_exit(kind, component):
                component = _rebuilt(component, options)
        except (TypeError, ValueError) as error:
            reason = error.args[0] if error.args else error
            raise ValueError(f"In the {kind} {describe(kind, component)!r}: {reason}") from error
    return component


def _rebuilt(component: Any, options: Mapping[str, Any]) -> Any:
    if isinstance(component, type):
        _check_types(component, options)
        return component(**options)
    if attrs.has(type(component)):
        _check_types(type(component), options)
        return attrs.evolve(component, **options)
    if dataclasses.is_dataclass(type(component)):
        _check_types(type(component), options)
        return dataclasses.replace(component, **options)
    _check_types(without_options(component), options)
    return functools.partial(component, **options)


def _check_kind(kind: str, component: Any) -> None:
    methods, may_be_function = KINDS[kind].methods, KINDS[kind].may_be_function
    if not methods or any(hasattr(component, method) for method in methods):
        return
    owner = component if isinstance(component, type) else type(component)
    if not (may_be_function and "__call__" in dir(owner)):
        function = "a function, " if may_be_function else ""
        raise TypeError(
            f"A {kind} is a registry name, {function}or an object with a method "
            f"{' or '.join(methods)}; got {component!r}"
        )


def _check_types(owner: Any, options: Mapping[str, Any]) -> None:
    """Hold options to their annotations, where those are simple types or literals."""
    hints: dict[str, Any] = {}
    with suppress(NameError, TypeError):  # none, or some that only a type checker can resolve
        hints = typing.get_type_hints(owner) if options else {}
    for option, value in options.items():
        hint = hints.get(option)
        is_union = typing.get_origin(hint) in (typing.Union, UnionType)
        allowed: dict[str, bool] = {}
        for member in typing.get_args(hint) if is_union else (hint,):
            if typing.get_origin(member) is Literal:
                allowed |= {str(word): value == word for word in typing.get_args(member)}
            elif member in _SIMPLE_TYPES:
                base, wording = _SIMPLE_TYPES[member]
                is_flag = isinstance(value, bool)  # which Python counts as a whole number
                allowed[wording] = (
                    isinstance(value, base) and is_flag == (base is bool) and value == value
                )
            else:
                allowed["anything"] = True
        if not any(allowed.values()):
            raise ValueError(f"{option} must be {' or '.join(allowed)}, not {value!r}")
