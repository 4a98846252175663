"""The rows that a search may return."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from app.methods.arrays import Floats, Ints, Mask


class Subset:
    """It lasts until the next change, and keeps what searches have worked out about it."""

    def __init__(self, mask: Mask) -> None:
        self.mask, self.size = mask, int(np.count_nonzero(mask))
        # How many of its rows each cell of the index holds, and how isolated they usually are.
        self.cell_sizes: Ints | None = None
        self.isolations: Floats | None = None

    @cached_property
    def rows(self) -> Ints:
        return np.flatnonzero(self.mask)

    @cached_property
    def bits(self) -> NDArray[np.uint8]:
        return np.packbits(self.mask, bitorder="little")
