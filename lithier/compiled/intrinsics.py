"""Processor instructions that numba does not expose, and a vector type of sixteen float32 values.

With that vector, sixteen SVMs take each step in one instruction. LLVM maps it onto the processor's SIMD
registers, which it would not do for the running sums of a plain loop. The intrinsics work only inside
kernels, and check no bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model

LANES = 16
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start loading `array[index]` into the cache. An index past the end is harmless."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        view = context.make_array(signature.args[0])(context, builder, arguments[0])
        offset = builder.mul(arguments[1], builder.extract_value(view.strides, 0))
        address = builder.gep(builder.bitcast(view.data, ir.IntType(8).as_pointer()), [offset])
        options = [ir.IntType(32)(value) for value in (0, 3, 1)]  # to read, into every level, as data
        kind = ir.FunctionType(ir.VoidType(), [value.type for value in (address, *options)])
        builder.call(
            builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind), [address, *options]
        )

    return types.void(array, types.intp), emit


@intrinsic
def count_ones(_: Any, bits: Any) -> Any:
    """Count the set bits of a uint64."""
    return types.uint64(types.uint64), lambda context, builder, signature, values: builder.ctpop(values[0])


@intrinsic
def lowest_one(_: Any, bits: Any) -> Any:
    """Return the position of the lowest set bit of a non-zero uint64."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(1))

    return types.uint64(types.uint64), emit


class _Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


_lanes = _Lanes()


@register_model(_Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def zeros(n_rows: int) -> np.ndarray:
    """Return an n_rows x LANES array of zeros, aligned so that each row fills exactly one cache line."""
    buffer = np.zeros((n_rows + 1) * LANES, np.float32)
    skip = (LANES - buffer.ctypes.data // 4 % LANES) % LANES
    return buffer[skip : skip + n_rows * LANES].reshape(n_rows, LANES)


def _row_address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    row = ir.VectorType(context.get_data_type(signature.args[0].dtype), LANES)
    return builder.gep(builder.bitcast(data, row.as_pointer()), [arguments[1]])


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(ir.IntType(32), LANES), order))


def _broadcast(builder: Any, value: Any) -> Any:
    first = builder.insert_element(ir.Constant(_VECTOR, None), value, ir.IntType(32)(0))
    return _shuffle(builder, first, [0] * LANES)


def _larger(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


@intrinsic
def load(_: Any, array: Any, row: Any) -> Any:
    """Load a row of a contiguous float32 or int8 array with LANES columns."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values = builder.load(_row_address(context, builder, signature, arguments), align=1)
        return values if array.dtype == types.float32 else builder.sitofp(values, _VECTOR)

    return _lanes(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, row: Any, values: Any) -> Any:
    """Write a row of a contiguous float32 array with LANES columns."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _row_address(context, builder, signature, arguments), align=4)

    return types.void(array, types.intp, _lanes), emit


@intrinsic
def splat(_: Any, value: Any) -> Any:
    """Return a vector with `value` in every lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _broadcast(builder, arguments[0])

    return _lanes(types.float32), emit


@intrinsic
def largest(_: Any, values: Any) -> Any:
    """Return the largest value in any lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = arguments[0]
        for distance in (8, 4, 2, 1):
            partners = _shuffle(builder, vector, [lane ^ distance for lane in range(LANES)])
            vector = _larger(builder, vector, partners)
        return builder.extract_element(vector, ir.IntType(32)(0))

    return types.float32(_lanes), emit


@intrinsic
def beyond(_: Any, values: Any, size: Any) -> Any:
    """Return a bit mask of the lanes whose absolute value exceeds `size`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        sizes = _larger(builder, arguments[0], builder.fneg(arguments[0]))
        are_beyond = builder.fcmp_ordered(">", sizes, _broadcast(builder, arguments[1]))
        return builder.zext(builder.bitcast(are_beyond, ir.IntType(LANES)), ir.IntType(64))

    return types.uint64(_lanes, types.float32), emit


def _lanewise(instruction: Callable[..., Any]) -> Any:
    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        return _lanes(_lanes, _lanes), lambda context, builder, signature, pair: instruction(builder, *pair)

    return apply


def _overload_operator(symbol: Callable[..., Any], instruction: Callable[..., Any]) -> None:
    apply = _lanewise(instruction)
    overload(symbol)(lambda a, b: (lambda a, b: apply(a, b)) if a == b == _lanes else None)


maximum = _lanewise(_larger)  # the larger of two values, lane by lane
_overload_operator(operator.add, ir.IRBuilder.fadd)
_overload_operator(operator.sub, ir.IRBuilder.fsub)
_overload_operator(operator.mul, ir.IRBuilder.fmul)
