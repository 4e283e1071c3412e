"""SIMD vectors for numba: short rows of numbers that stay in the processor's registers.

numba vectorises a simple loop, but cannot keep a row of accumulators in registers across one.
That is the inner loop of every pursuit. A `Vector` is loaded from an array, combined with
+ - * / and `fma`, and stored. LLVM selects the instructions for the processor.
The kernels can be read without reading this file.
"""

import operator
from collections.abc import Callable
from typing import Any, Protocol, Self

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core import cgutils, codegen
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import DTypeLike

CACHE_LINE_BYTES = 64
_CPU_FEATURES = (
    codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
)
# Four vectors of accumulators and one of data must fit in the registers together.
VECTOR_BYTES = 256 if "+avx512f" in _CPU_FEATURES else 64

_INT32 = ir.IntType(32)
_INT64 = ir.IntType(64)


def get_lane_count(dtype: DTypeLike) -> int:
    """Return how many numbers of this `dtype` a vector holds."""
    return VECTOR_BYTES // np.dtype(dtype).itemsize


class Vector(Protocol):
    """The annotation for a vector in compiled code."""

    def __add__(self, other: Self | float) -> Self: ...

    def __sub__(self, other: Self | float) -> Self: ...

    def __mul__(self, other: Self | float) -> Self: ...

    def __truediv__(self, other: Self | float) -> Self: ...


class VectorType(types.Type):
    """The numba type of a vector."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        self.lane_count = 8 * VECTOR_BYTES // dtype.bitwidth
        super().__init__(f"Vector({dtype})")


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector_type: VectorType) -> None:
        element_type = manager.lookup(vector_type.dtype).get_value_type()
        super().__init__(manager, vector_type, ir.VectorType(element_type, vector_type.lane_count))


def _emit_pointer(context: Any, builder: Any, signature: Any, args: Any, lane_count: int) -> Any:
    """Emit a pointer to the `lane_count` entries that start at ``args[0][args[1]]``."""
    array_type, index_type = signature.args[:2]
    assert array_type.layout == "C"
    array = context.make_array(array_type)(context, builder, args[0])
    shape = cgutils.unpack_tuple(builder, array.shape)
    is_tuple = isinstance(index_type, types.BaseTuple)
    first_index = cgutils.unpack_tuple(builder, args[1]) if is_tuple else [args[1]]
    if len(first_index) < array_type.ndim:
        # The last axis is one vector long, which makes the row stride a constant.
        first_index = [*first_index, _INT64(0)]
        shape = [*shape[:-1], _INT64(lane_count)]

    def emit_item_pointer(index: list[Any]) -> Any:
        return cgutils.get_item_pointer2(
            context,
            builder,
            data=array.data,
            shape=shape,
            strides=None,
            layout="C",
            inds=index,
            boundscheck=context.enable_boundscheck,
        )

    if context.enable_boundscheck:
        emit_item_pointer([*first_index[:-1], builder.add(first_index[-1], _INT64(lane_count - 1))])
    pointer = emit_item_pointer(first_index)
    return builder.bitcast(pointer, ir.VectorType(pointer.type.pointee, lane_count).as_pointer())


def _emit_broadcast(
    context: Any, builder: Any, value: Any, value_type: Any, vector_type: VectorType
) -> Any:
    """Emit `value` as a vector: a scalar is repeated in every lane."""
    if value_type == vector_type:
        return value
    undefined = context.get_value_type(vector_type)(ir.Undefined)
    scalar = context.cast(builder, value, value_type, vector_type.dtype)
    first_lane = builder.insert_element(undefined, scalar, _INT32(0))
    zero_indices = ir.VectorType(_INT32, vector_type.lane_count)(None)
    return builder.shuffle_vector(first_lane, undefined, zero_indices)


def _define_operation(result_type: Any, argument_types: Any, emit: Callable[..., Any]) -> Any:
    """Return the signature and code generator of an operation that broadcasts its arguments."""
    vector_type = next(
        candidate
        for candidate in (*argument_types, result_type)
        if isinstance(candidate, VectorType)
    )

    def generate_code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vectors = [
            _emit_broadcast(context, builder, value, value_type, vector_type)
            for value, value_type in zip(args, signature.args, strict=True)
        ]
        return emit(builder, *vectors)

    return result_type(*argument_types), generate_code


def _emit_call(builder: Any, name: str, result_type: Any, *args: Any) -> Any:
    function_type = ir.FunctionType(result_type, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, function_type, name), args)


def _emit_multiply_add(builder: Any, a: Any, b: Any, c: Any) -> Any:
    name = f"llvm.fmuladd.v{c.type.count}{c.type.element.intrinsic_name}"
    return _emit_call(builder, name, c.type, a, b, c)


def _emit_maximum(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _emit_reduction(builder: Any, v: Any, emit_operation: Callable[..., Any]) -> Any:
    """Combine the two halves of `v`, repeatedly, until one number remains."""
    while v.type.count > 1:
        half_count = v.type.count // 2
        index_type = ir.VectorType(_INT32, half_count)
        lower = builder.shuffle_vector(v, v, index_type(list(range(half_count))))
        upper = builder.shuffle_vector(v, v, index_type(list(range(half_count, 2 * half_count))))
        v = emit_operation(builder, lower, upper)
    return builder.extract_element(v, _INT32(0))


@intrinsic
def count_lanes(_: Any, array: Any) -> Any:
    """Return `get_lane_count` of the array's dtype, as a compile-time constant."""
    return types.intp(array), lambda *_: _INT64(VectorType(array.dtype).lane_count)


@intrinsic
def load_vector(_: Any, array: Any, index: Any) -> Any:
    """Return the vector that starts at ``array[index]`` and runs along the last axis.

    If that axis is exactly one vector long, its index may be omitted.
    """
    vector_type = VectorType(array.dtype)

    def generate_code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = _emit_pointer(context, builder, signature, args, vector_type.lane_count)
        return builder.load(pointer, align=4)

    return vector_type(array, index), generate_code


@intrinsic
def store_vector(_: Any, array: Any, index: Any, v: Any) -> Any:
    """Write `v` where `load_vector` would read it, rounded if the array's dtype is narrower."""

    def generate_code(context: Any, builder: Any, signature: Any, args: Any) -> None:
        stored_type = ir.VectorType(context.get_value_type(array.dtype), v.lane_count)
        value = args[2]
        if value.type != stored_type:
            value = builder.fptrunc(value, stored_type)
        pointer = _emit_pointer(context, builder, signature, args, v.lane_count)
        builder.store(value, pointer, align=4)

    return types.none(array, index, v), generate_code


@intrinsic
def prefetch(_: Any, array: Any, index: Any, byte_offset: Any) -> Any:
    """Prefetch the vector `byte_offset` bytes after ``array[index]``. It may be out of bounds."""

    def generate_code(context: Any, builder: Any, signature: Any, args: Any) -> None:
        base_pointer = _emit_pointer(context, builder, signature, args, lane_count=1)
        flags = _INT32(0), _INT32(3), _INT32(1)  # for reading, into every level, as data
        for line_offset in range(0, VECTOR_BYTES, CACHE_LINE_BYTES):
            offset = builder.add(args[2], args[2].type(line_offset))
            pointer = cgutils.pointer_add(builder, base_pointer, offset)
            _emit_call(builder, "llvm.prefetch.p0", ir.VoidType(), pointer, *flags)

    return types.none(array, index, types.intp), generate_code


@intrinsic
def make_zero_vector(_: Any, array: Any) -> Any:
    """Return a vector of zeros, of the array's dtype."""
    vector_type = VectorType(array.dtype)
    return vector_type(array), lambda context, *_: context.get_value_type(vector_type)(None)


@intrinsic
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """Return ``c + a * b`` by a fused multiply-add. `a` and `b` may be scalars."""
    return _define_operation(c, (a, b, c), _emit_multiply_add)


@intrinsic
def fms(_: Any, a: Any, b: Any, c: Any) -> Any:
    """Return ``c - a * b`` by a fused multiply-subtract. `a` and `b` may be scalars."""

    def emit(builder: Any, a: Any, b: Any, c: Any) -> Any:
        return _emit_multiply_add(builder, a, builder.fneg(b), c)

    return _define_operation(c, (a, b, c), emit)


@intrinsic
def maximum(_: Any, a: Any, b: Any) -> Any:
    """Return the larger of `a` and `b` in each lane."""
    return _define_operation(a, (a, b), _emit_maximum)


@intrinsic
def select_where_greater(_: Any, a: Any, b: Any, v: Any) -> Any:
    """Return `v` in the lanes where ``a > b``, and 0 in the others."""

    def emit(builder: Any, a: Any, b: Any, v: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", a, b), v, v.type(None))

    return _define_operation(v, (a, b, v), emit)


@intrinsic
def reduce_sum(_: Any, v: Any) -> Any:
    """Return the sum of the lanes."""
    return _define_operation(
        v.dtype, (v,), lambda builder, v: _emit_reduction(builder, v, ir.IRBuilder.fadd)
    )


@intrinsic
def reduce_max(_: Any, v: Any) -> Any:
    """Return the maximum of the lanes."""
    return _define_operation(
        v.dtype, (v,), lambda builder, v: _emit_reduction(builder, v, _emit_maximum)
    )


@intrinsic
def find_lanes_at_least(_: Any, v: Any, threshold: Any) -> Any:
    """Return the first lane that is at least `threshold`, and the number of such lanes.

    If there is none, the first value is the lane count.
    """

    def emit(builder: Any, a: Any, b: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered(">=", a, b), ir.IntType(v.lane_count))
        first_lane = builder.zext(builder.cttz(bits, ir.IntType(1)(0)), _INT64)
        match_count = builder.zext(builder.ctpop(bits), _INT64)
        return cgutils.pack_array(builder, [first_lane, match_count])

    return _define_operation(types.UniTuple(types.int64, 2), (v, threshold), emit)


def _register_operator(operation: Callable[..., Any], emit: Callable[..., Any]) -> None:
    """Let a binary operator take two vectors, or a vector and a scalar."""

    def resolve_result_type(a: Any, b: Any) -> Any:
        if isinstance(a, VectorType):
            return a
        return b if isinstance(b, VectorType) else None

    def generate_code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        _, lower = _define_operation(signature.return_type, signature.args, emit)
        return lower(context, builder, signature, args)

    type_callable(operation)(lambda _: resolve_result_type)
    lower_builtin(operation, VectorType, VectorType)(generate_code)
    lower_builtin(operation, VectorType, types.Number)(generate_code)
    lower_builtin(operation, types.Number, VectorType)(generate_code)


_register_operator(operator.add, ir.IRBuilder.fadd)
_register_operator(operator.sub, ir.IRBuilder.fsub)
_register_operator(operator.mul, ir.IRBuilder.fmul)
_register_operator(operator.truediv, ir.IRBuilder.fdiv)
