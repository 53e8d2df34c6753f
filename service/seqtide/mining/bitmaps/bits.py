"""Instructions that numba does not expose. Each has a twin in plain Python, for when the JIT is off."""

from collections.abc import Callable
from typing import Any, cast

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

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


def _instruction(definition: Callable[..., Any], twin: Callable[..., int]) -> Callable[..., int]:
    return twin if numba.config.DISABLE_JIT else intrinsic(definition)


popcount = _instruction(_popcount, lambda word: int(word).bit_count())
trailing_zeros = _instruction(_trailing_zeros, lambda word: int(~word & (word - ONE)).bit_count())
leading_zeros = _instruction(_leading_zeros, lambda word: 64 - int(word).bit_length())
prefetch = _instruction(_prefetch, lambda array, at: 0)
