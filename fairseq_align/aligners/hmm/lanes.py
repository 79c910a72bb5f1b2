"""SIMD arithmetic on several floats at once, for compiled code. LLVM adapts it to any CPU.

The compiler does not vectorise loops that are as short as a sentence, and they would be several
times slower without this.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

LANES = 8
_VECTOR, _INT = ir.VectorType(ir.FloatType(), LANES), ir.IntType(32)
_FAST = ("fast",)


class _Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__("lanes")


@register_model(_Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


_lanes = _Lanes()


def _compiled(kind: Any) -> Any:
    """Make an intrinsic, and hide its type: callers do not pass its first argument."""
    return intrinsic(kind)


def _address(context: Any, builder: Any, kind: Any, array: Any, indices: Any) -> Any:
    held = context.make_array(kind)(context, builder, array)
    return cgutils.get_item_pointer(context, builder, kind, held, list(indices))


@_compiled
def load(_: Any, array: Any, row: Any, column: Any) -> Any:
    """Return ``array[row, column : column + LANES]``, without checking the indices."""

    def emit(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        address = _address(context, builder, array, given[0], given[1:])
        return builder.load(builder.bitcast(address, _VECTOR.as_pointer()), align=4)

    return _lanes(array, types.intp, types.intp), emit


@_compiled
def store(_: Any, array: Any, row: Any, column: Any, values: Any) -> Any:
    """Write `values` to ``array[row, column : column + LANES]``, without checking the indices."""

    def emit(context: Any, builder: Any, signature: Any, given: Any) -> None:
        address = _address(context, builder, array, given[0], given[1:3])
        builder.store(given[3], builder.bitcast(address, _VECTOR.as_pointer()), align=4)

    return types.void(array, types.intp, types.intp, _lanes), emit


@_compiled
def same(_: Any, number: Any) -> Any:
    """Return a vector that has `number` in every lane."""

    def emit(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        first = builder.insert_element(_VECTOR(ir.Undefined), given[0], _INT(0))
        return builder.shuffle_vector(first, first, ir.VectorType(_INT, LANES)([0] * LANES))

    return _lanes(types.float32), emit


@_compiled
def total(_: Any, values: Any) -> Any:
    """Return the sum of the lanes."""

    def emit(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        kind = ir.FunctionType(ir.FloatType(), [ir.FloatType(), _VECTOR])
        name = f"llvm.vector.reduce.fadd.v{LANES}f32"
        add = cgutils.get_or_insert_function(builder.module, kind, name)
        return builder.call(add, [ir.FloatType()(0), given[0]], fastmath=_FAST)

    return types.float32(_lanes), emit


@_compiled
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Ask for ``array[index]`` to be brought into the cache, and do not wait."""

    def emit(context: Any, builder: Any, signature: Any, given: Any) -> None:
        address = _address(context, builder, array, given[0], given[1:])
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT, _INT, _INT])
        ask = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(ask, [builder.bitcast(address, cgutils.voidptr_t), *map(_INT, (0, 3, 1))])

    return types.void(array, types.intp), emit


def _define(instruction: str, *operators: Callable[..., Any]) -> None:
    @_compiled
    def apply(_: Any, left: Any, right: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, given: Any) -> Any:
            return getattr(builder, instruction)(*given, flags=_FAST)

        return _lanes(_lanes, _lanes), emit

    def choose(left, right):  # type: ignore[no-untyped-def]  # numba compares the annotations
        return (lambda left, right: apply(left, right)) if left == right == _lanes else None

    for each in operators:
        overload(each, jit_options={"forceinline": True})(choose)


_define("fadd", operator.add, operator.iadd)
_define("fmul", operator.mul, operator.imul)
_define("fdiv", operator.truediv)
