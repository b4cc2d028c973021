"""Eight-lane vectors for numba, as portable LLVM operations.

The search loops are short and full of masks, and LLVM does not vectorise them by itself.
Loads and stores take flat offsets into C-contiguous arrays, and check no bounds.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

LANES = 8

#: Compiles a function that allocates nothing, and so needs no reference counts on its arrays.
kernel = partial(njit, cache=True, nogil=True, error_model="numpy", _nrt=False)

#: Row m lists the set bits of m, lowest first: the permutation that packs the marked lanes.
PACKING = np.argsort(~(np.arange(256)[:, None] >> np.arange(LANES)) & 1, kind="stable").astype("i4")

_INT = ir.IntType(32)
_INTS, _FLOATS = ir.VectorType(_INT, LANES), ir.VectorType(ir.FloatType(), LANES)


class Vector(types.Type):
    """The numba type of eight float32 or int32 values."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"{dtype}x{LANES}")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, _FLOATS if vector.dtype == types.float32 else _INTS)


def _operation(arity: int, result: Any = None) -> Callable[[Any], Any]:
    """Turn ``emit(builder, *vectors)`` into an intrinsic. It returns its last argument's type."""

    def define(emit: Any) -> Any:
        def typed(*given: Any) -> Any:
            signature = (result or given[-1])(*given)
            return signature, lambda context, builder, _, args: emit(builder, *args)

        typers = {
            1: lambda _, a: typed(a),
            2: lambda _, a, b: typed(a, b),
            3: lambda _, a, b, c: typed(a, b, c),
            4: lambda _, a, b, c, d: typed(a, b, c, d),
        }
        return intrinsic(typers[arity])

    return define


def _call(builder: Any, name: str, result: Any, *args: Any) -> Any:
    signature = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), args)


def _address(context: Any, builder: Any, array_type: Any, array: Any, offset: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    vector = context.get_value_type(Vector(array_type.dtype))
    return builder.bitcast(builder.gep(data, [offset]), vector.as_pointer()), vector


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        address, vector = _address(context, builder, array, *args)
        return builder.load(address, align=4, typ=vector)

    return Vector(array.dtype)(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, offset: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, array, *args[:2])[0], align=4)

    return types.void(array, types.intp, Vector(array.dtype)), emit


@intrinsic
def splat(_: Any, value: Any) -> Any:
    """Copy a number to all lanes, as float32 or int32."""
    vector = Vector(types.float32 if isinstance(value, types.Float) else types.int32)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        empty = ir.Constant(context.get_value_type(vector), ir.Undefined)
        first = builder.insert_element(empty, args[0], _INT(0))
        return builder.shuffle_vector(first, empty, ir.Constant(_INTS, None))

    return vector(vector.dtype), emit


@_operation(2)
def _add(builder: Any, a: Any, b: Any) -> Any:
    return builder.add(a, b) if a.type == _INTS else builder.fadd(a, b)


@_operation(2)
def _subtract(builder: Any, a: Any, b: Any) -> Any:
    return builder.fsub(a, b)


@_operation(2)
def _multiply(builder: Any, a: Any, b: Any) -> Any:
    return builder.fmul(a, b)


def _bind(symbol: Any, function: Any) -> None:
    @overload(symbol)
    def _(a: Any, b: Any) -> Any:
        def apply(a: Any, b: Any) -> Any:
            return function(a, b)

        return apply if isinstance(a, Vector) and a == b else None


_bind(operator.add, _add)
_bind(operator.sub, _subtract)
_bind(operator.mul, _multiply)


@_operation(2)
def add_square(builder: Any, total: Any, gap: Any) -> Any:
    return _call(builder, "llvm.fmuladd.v8f32", _FLOATS, gap, gap, total)


@_operation(1)
def root(builder: Any, a: Any) -> Any:
    return _call(builder, "llvm.sqrt.v8f32", _FLOATS, a)


@_operation(1)
def magnitude(builder: Any, a: Any) -> Any:
    return _call(builder, "llvm.fabs.v8f32", _FLOATS, a)


def _compare(builder: Any, relation: str, a: Any, b: Any) -> Any:
    # Floats order as their bit patterns do if at most one is negative and none is NaN.
    # Processors have more units for integer comparisons, so all comparisons here use them.
    return builder.icmp_signed(relation, builder.bitcast(a, _INTS), builder.bitcast(b, _INTS))


def _extreme(builder: Any, name: str, a: Any, b: Any) -> Any:
    bits = _call(builder, name, _INTS, builder.bitcast(a, _INTS), builder.bitcast(b, _INTS))
    return builder.bitcast(bits, a.type)


@_operation(2)
def smaller(builder: Any, a: Any, b: Any) -> Any:
    return _extreme(builder, "llvm.smin.v8i32", a, b)


@_operation(2)
def larger(builder: Any, a: Any, b: Any) -> Any:
    return _extreme(builder, "llvm.smax.v8i32", a, b)


@_operation(1, types.float32)
def largest(builder: Any, a: Any) -> Any:
    bits = _call(builder, "llvm.vector.reduce.smax.v8i32", _INT, builder.bitcast(a, _INTS))
    return builder.bitcast(bits, ir.FloatType())


@_operation(4)
def where_less(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(_compare(builder, "<", a, b), then, otherwise)


@_operation(2, types.int64)
def above(builder: Any, a: Any, b: Any) -> Any:
    """Return a bit for each lane in which a > b."""
    bits = builder.bitcast(_compare(builder, ">", a, b), ir.IntType(LANES))
    return builder.zext(bits, ir.IntType(64))


@intrinsic
def permute(_: Any, lanes: Any, vector: Any) -> Any:
    """Return ``vector[lanes]``."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        order, values = args
        if "+avx2" in context.codegen().magic_tuple()[2]:  # LLVM misses this one instruction
            bits = builder.bitcast(values, _INTS)
            return builder.bitcast(
                _call(builder, "llvm.x86.avx2.permd", _INTS, bits, order), values.type
            )
        result = ir.Constant(values.type, ir.Undefined)
        for lane in map(_INT, range(LANES)):
            value = builder.extract_element(values, builder.extract_element(order, lane))
            result = builder.insert_element(result, value, lane)
        return result

    return vector(lanes, vector), emit


@_operation(1, types.int64)
def count_bits(builder: Any, mask: Any) -> Any:
    return builder.ctpop(mask)
