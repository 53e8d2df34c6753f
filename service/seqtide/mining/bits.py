"""Operations that numba does not expose."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

T = TypeVar("T")
ZERO, ONE, ALL = np.uint64(0), np.uint64(1), ~np.uint64(0)
int64 = cast(Callable[[Any], int], np.int64)
"""Widens an integer, so that a kernel is compiled for one type of argument only."""
_DEFINED_AT_ZERO = ir.Constant(ir.IntType(1), 0)


def _popcount(_: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda _, builder, __, args: builder.ctpop(args[0])


def _trailing_zeros(_: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda _, builder, __, args: builder.cttz(args[0], _DEFINED_AT_ZERO)


def _leading_zeros(_: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda _, builder, __, args: builder.ctlz(args[0], _DEFINED_AT_ZERO)


def _prefetch(_: Any, array: Any, at: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, args[0]).data
        address, int32 = (
            builder.bitcast(builder.gep(data, [args[1]]), ir.IntType(8).as_pointer()),
            ir.IntType(32),
        )
        kind = ir.FunctionType(ir.VoidType(), [address.type, int32, int32, int32])
        hint = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        builder.call(hint, [address, int32(0), int32(3), int32(1)])  # to read, keep in all caches, data

    return types.void(array, types.int64), generate


def _add_bits(_: Any, counts: Any, at: Any, word: Any, step: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, args[0]).data
        lanes = ir.VectorType(ir.IntType(16), 64)
        cells = builder.bitcast(builder.gep(data, [args[1]]), lanes.as_pointer())
        rising = builder.icmp_signed(">", args[3], args[3].type(0))
        steps = builder.select(rising, lanes([1] * 64), lanes([-1] * 64))
        old, chosen = builder.load(cells, align=2), builder.bitcast(args[2], ir.VectorType(ir.IntType(1), 64))
        builder.store(builder.select(chosen, builder.add(old, steps), old), cells, align=2)

    return types.void(counts, types.int64, types.uint64, types.int64), generate


def _borrow(_: Any, arrays: Any) -> Any:
    def disown(context: Any, builder: Any, kind: Any, value: Any) -> Any:
        if isinstance(kind, types.Array):
            array = context.make_array(kind)(context, builder, value)
            array.meminfo = array.meminfo.type(None)
            return array._getvalue()
        for i, member in enumerate(kind) if isinstance(kind, types.BaseTuple) else ():
            value = builder.insert_value(
                value, disown(context, builder, member, builder.extract_value(value, i)), i
            )
        return value

    return arrays(arrays), lambda context, builder, _, args: disown(context, builder, arrays, args[0])


borrow: Callable[[T], T] = intrinsic(_borrow)
"""The same arrays without their atomic reference counts. Their owner must stay alive while they are in use.

numba does not know that they are the same, and may drop a write to them that the kernel itself never reads.
"""
add_bits = intrinsic(_add_bits)
"""Add `step`, which is 1 or -1, to those of the 64 16-bit `counts` from `at` whose bit is set in `word`."""
popcount = intrinsic(_popcount)
trailing_zeros = intrinsic(_trailing_zeros)
leading_zeros = intrinsic(_leading_zeros)
prefetch = intrinsic(_prefetch)
