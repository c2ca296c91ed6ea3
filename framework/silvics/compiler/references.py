"""Pass a large named tuple to helpers as one pointer.

numba passes a tuple as all its words, seven for each array, so most of a small helper's code would
be its arguments. Once the helpers are inlined the pointer is gone, and costs nothing.
"""

from collections.abc import Callable
from typing import Any, TypeVar

from numba import extending, types
from numba.core import cgutils
from numba.core.imputils import impl_ret_borrowed
from numba.core.typing.templates import AttributeTemplate

_T = TypeVar("_T")


class Reference(types.Type):  # type: ignore[misc]
    """A named tuple on the stack. A field that is a named tuple too is read as a reference."""

    def __init__(self, referent: Any) -> None:
        self.referent = referent
        super().__init__(f"Reference({referent})")

    def field_type(self, name: str) -> Any:
        field = self.referent[self.referent.fields.index(name)]
        return Reference(field) if isinstance(field, types.BaseNamedTuple) else field


@extending.register_model(Reference)
class _Pointer(extending.models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, models: Any, reference: Reference) -> None:
        pointer = models.lookup(reference.referent).get_value_type().as_pointer()
        super().__init__(models, reference, pointer)


@extending.infer_getattr
class _Fields(AttributeTemplate):  # type: ignore[misc]
    key = Reference

    def generic_resolve(self, reference: Reference, name: str) -> Any:
        return reference.field_type(name) if name in reference.referent.fields else None


def _read_field(context: Any, builder: Any, reference: Reference, pointer: Any, name: str) -> Any:
    field = cgutils.gep_inbounds(builder, pointer, 0, reference.referent.fields.index(name))
    if isinstance(field_type := reference.field_type(name), Reference):
        return field
    return impl_ret_borrowed(context, builder, field_type, builder.load(field))


extending.lower_getattr_generic(Reference)(_read_field)


def _by_reference(typing: Any, referent: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return cgutils.alloca_once_value(builder, values[0])

    return Reference(referent)(referent), emit


#: A named tuple whose fields helpers can read. It must not outlive the function that made it.
by_reference: Callable[[_T], _T] = extending.intrinsic(_by_reference)
