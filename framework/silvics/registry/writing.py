"""Write a component as the spec that builds it again, which is how a model file names one."""

import numbers

import attrs

from silvics.registry.components import describe, options_of, resolve, without_options
from silvics.registry.discovery import installed
from silvics.registry.hooks import KINDS


def spec_of(kind: str, component: object) -> str:
    """The spec, with every option, since defaults may change; or a ValueError that says why not."""
    name = describe(kind, component)
    plain = without_options(component)
    factories = [entry.factory for entry in installed().entries(kind) if entry.name == name]
    if not any(factory is plain or factory is type(plain) for factory in factories):
        raise ValueError(f"no plugin announces the {kind} {name!r}")
    if (
        factories[0] is not plain
        and not attrs.has(type(plain))
        and getattr(plain, "__dict__", None)
    ):
        raise ValueError(f"the options of the {kind} {name!r} are unknown; make it an attrs class")
    options = ", ".join(f"{key}={_written(key, v)}" for key, v in options_of(component).items())
    spec = f"{name}({options})" if options else name
    resolve(kind, spec)
    return spec


def _written(option: str, value: object) -> str:
    if value is None or isinstance(value, numbers.Real):
        return str(value)
    if isinstance(value, str) and not {"'", '"'} <= set(value):
        return f'"{value}"' if "'" in value else f"'{value}'"
    if isinstance(value, tuple | list):
        return f"({', '.join(_written(option, each) for each in value)})"
    if option in KINDS:
        return spec_of(option, value)
    raise ValueError(f"the option {option}={value!r} cannot be written in a spec")
