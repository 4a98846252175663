"""Serial kernels that release the GIL, spread over cores by one pool of our own.

Numba's parallel runtime can abort when two requests enter it together, and several libraries
each spinning their own threads slow one another down. So every library runs on one thread, and
work is split here.
"""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, TypeVar, cast

import numba
from joblib import cpu_count
from threadpoolctl import threadpool_limits

Item = TypeVar("Item")
Result = TypeVar("Result")
Function = TypeVar("Function", bound=Callable[..., Any])

CORES: int = cpu_count()
# Leaves out the no-NaN and no-infinity assumptions.
_FAST_MATH = {"arcp", "contract", "nsz", "reassoc"}
_compile = partial(numba.njit, cache=True, nogil=True, error_model="numpy")
_pool = ThreadPoolExecutor(CORES, thread_name_prefix="compute")


def limit_library_threads() -> None:
    """One thread each, for the libraries that are loaded and for those that will be."""
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
    threadpool_limits(1)


def kernel(function: Function) -> Function:
    """Compile `function` with numba, once: the machine code is cached on disk."""
    return cast(Function, _compile(function, fastmath=_FAST_MATH))


def exact_kernel(function: Function) -> Function:
    """A kernel whose arithmetic is done as written."""
    return cast(Function, _compile(function, fastmath=False))


def parallel_map(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`map` on all cores. The caller works too, so a busy pool or nesting cannot stall it."""
    if len(items) == 1:
        return [function(items[0])]
    results: dict[int, Result] = {}
    remaining = iter(range(len(items)))

    def drain() -> None:
        for position in remaining:
            results[position] = function(items[position])

    helpers = [_pool.submit(drain) for _ in range(min(CORES, len(items)) - 1)]
    drain()
    for helper in helpers:
        if not helper.cancel():
            helper.result()
    return [results[position] for position in range(len(items))]


def slices(count: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def parallel_rows(function: Callable[..., None], count: int, *arguments: Any) -> None:
    """Call `function(start, stop, *arguments)` over a partition of `count` rows."""
    parts = slices(count, max(64, -(-count // (4 * CORES))))
    parallel_map(lambda part: function(part.start, part.stop, *arguments), parts)
