"""Pass a record to subroutines by reference, and assign to its fields.

numba passes a named tuple by value, as all the fields of all its arrays, which is slow to compile.
"""

import zlib
from collections import namedtuple
from typing import Any, dataclass_transform

from numba import extending, types
from numba.core import cgutils, typing


@dataclass_transform(kw_only_default=True)
def mutable_record[T](cls: type[T]) -> type[T]:
    """Turn an annotated class into a named tuple whose fields kernels assign by reference."""
    make_named_tuple: Any = namedtuple  # mypy accepts only literal arguments for namedtuple.
    record_type = make_named_tuple(cls.__name__, cls.__annotations__, module=cls.__module__)
    record_type.__doc__ = cls.__doc__
    return record_type


class ReferenceType(types.Type):
    """The numba type of a pointer to a named tuple."""

    def __init__(self, record_type: Any) -> None:
        self.record_type = record_type
        super().__init__(f"Reference{zlib.crc32(str(record_type).encode())}")


extending.register_model(ReferenceType)(extending.models.OpaqueModel)


@extending.intrinsic
def make_reference(_: Any, record_type: Any) -> Any:
    """Copy a named tuple to the caller's stack, and return a reference with assignable fields."""

    def generate_code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bitcast(cgutils.alloca_once_value(builder, args[0]), cgutils.voidptr_t)

    return ReferenceType(record_type)(record_type), generate_code


@extending.infer_getattr
class _FieldTemplate(typing.templates.AttributeTemplate):
    key = ReferenceType

    def generic_resolve(self, reference_type: ReferenceType, name: str) -> Any:
        record_type = reference_type.record_type
        field_type = record_type[record_type.fields.index(name)]
        if isinstance(field_type, types.BaseNamedTuple):
            return ReferenceType(field_type)
        return field_type


def _emit_field_pointer(
    context: Any, builder: Any, reference_type: ReferenceType, reference: Any, name: str
) -> Any:
    record_type = reference_type.record_type
    record_pointer = builder.bitcast(reference, context.get_value_type(record_type).as_pointer())
    return cgutils.gep_inbounds(builder, record_pointer, 0, record_type.fields.index(name))


@extending.lower_getattr_generic(ReferenceType)
def _lower_getattr(
    context: Any, builder: Any, reference_type: ReferenceType, reference: Any, name: str
) -> Any:
    pointer = _emit_field_pointer(context, builder, reference_type, reference, name)
    if isinstance(context.typing_context.resolve_getattr(reference_type, name), ReferenceType):
        return builder.bitcast(pointer, cgutils.voidptr_t)
    return builder.load(pointer)


@extending.lower_setattr_generic(ReferenceType)
def _lower_setattr(context: Any, builder: Any, signature: Any, args: Any, name: str) -> None:
    reference, value = args
    builder.store(value, _emit_field_pointer(context, builder, signature.args[0], reference, name))
