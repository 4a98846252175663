"""A file's rows in batches, whatever its format, with the place of each for messages."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from app.errors import Invalid
from app.formats.entries import Source, bad
from app.formats.vocabulary import TOTAL, Kind, usual_kind
from app.methods.arrays import Ints

JUDGED_CELLS, SPELT_CELLS = 48, 1000


class Batch(NamedTuple):
    """Columns are named by their position. `numbers` has each row's line, or its row number."""

    frame: pl.DataFrame
    numbers: Ints
    unit: str

    def column(self, position: int) -> pl.Series:
        return self.frame.to_series(position)

    def only(self, kept: NDArray[np.bool_]) -> "Batch":
        return Batch(self.frame.filter(kept), self.numbers[kept], self.unit)

    def place(self, row: int) -> str:
        return f"{self.unit} {self.numbers[row]}"

    def text(self, position: int) -> pl.Series:
        """Trimmed, and null where empty. A whole number is written without a fraction."""
        cells = self.column(position)
        cells = cells.dt.to_string() if cells.dtype == pl.Duration else cells
        text = cells.cast(pl.String).str.strip_chars()
        text = text.str.strip_suffix(".0") if cells.dtype.is_float() else text
        return text.replace({"": None, **({"NaN": None} if cells.dtype.is_float() else {})})

    def required(self, position: int, what: str) -> pl.Series:
        if (text := self.text(position)).has_nulls():
            raise bad(self.place(text.is_null().arg_true()[0]), f"the {what} is empty.")
        return text


class Table(ABC):
    names: list[str]
    headed = True

    def __init__(self, source: Source) -> None:
        self.source = source

    @abstractmethod
    def batches(self, ragged: bool = False) -> Iterator[Batch]:
        """From the start, without empty rows. With `ragged`, rows may differ in length."""

    @cached_property
    def sample(self) -> Batch:
        for batch in self.batches(ragged=True):
            if batch.frame.height:
                return batch
        raise empty_file()

    @cached_property
    def kinds(self) -> list[Kind]:
        return [_kind(self.sample.column(position)) for position in range(len(self.names))]

    def first_cells(self, position: int) -> pl.Series:
        """As text, to judge how a column is spelt."""
        start = self.sample.column(position).head(SPELT_CELLS).to_frame()
        cells = self.sample._replace(frame=start).text(0)
        return cells.filter(~cells.str.contains(TOTAL))


def empty_file() -> Invalid:
    return Invalid("invalid_file", "The file has no rows of data.")


def _kind(cells: pl.Series) -> Kind:
    if cells.dtype.is_numeric():
        return "number"
    if cells.dtype.is_temporal():
        return "time"
    cells = cells.drop_nulls()
    return usual_kind(cells.gather_every(1 + len(cells) // JUDGED_CELLS).cast(pl.String).to_list())
