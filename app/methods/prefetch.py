"""Lets a kernel ask for memory before it needs it, which numba has no function for."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from app.methods.parallel import kernel

CACHE_LINE = 64


@intrinsic
def _request(_: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        pointer, number = ir.IntType(8).as_pointer(), ir.IntType(32)
        shape = ir.FunctionType(ir.VoidType(), [pointer, number, number, number])
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer], shape)
        read, every_level, data = number(0), number(3), number(1)
        builder.call(function, [builder.inttoptr(arguments[0], pointer), read, every_level, data])
        return context.get_dummy_value()

    return types.void(types.int64), generate


@kernel
def prefetch(array: Any, start: Any, count: int) -> None:
    """Of a contiguous array, by flat position. It only hints, so it may run past the end."""
    first = np.int64(array.ctypes.data) + np.int64(start) * array.itemsize
    for offset in range(0, count * array.itemsize, CACHE_LINE):
        _request(first + offset)  # type: ignore[call-arg]
