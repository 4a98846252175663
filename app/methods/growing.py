"""An array that can be appended to in amortised constant time."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray


class Growing:
    def __init__(self, dtype: DTypeLike, *row_shape: int, capacity: int = 16) -> None:
        self._buffer = np.empty((capacity, *row_shape), dtype)
        self.array: NDArray[Any] = self._buffer[:0]

    def __len__(self) -> int:
        return len(self.array)

    def extend(self, rows: ArrayLike) -> None:
        rows = np.asarray(rows, self._buffer.dtype)
        start, stop = len(self.array), len(self.array) + len(rows)
        if stop > len(self._buffer):
            self._buffer = np.empty((stop + stop // 2, *rows.shape[1:]), rows.dtype)
            self._buffer[:start] = self.array
        self._buffer[start:stop] = rows
        self.array = self._buffer[:stop]
