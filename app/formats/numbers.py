"""Cells as numbers, with a decimal point or a decimal comma."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from app.formats.entries import bad, shown, unclear
from app.formats.tables import Batch, Table
from app.formats.vocabulary import MISSING
from app.limits import MAX_MAGNITUDE
from app.methods.arrays import Floats

# Could have three decimals, or be thousands.
_EITHER = r"^[-+−]?[1-9]\d{0,2}[.,]\d{3}$"
_SPELLINGS = {
    mark: rf"^[-+−]?([1-9]\d{{0,2}}([{other}' \xa0\u202f]\d{{3}})+|\d*)"
    rf"([{mark}]\d*)?([eE][-+]?\d+)?$"
    for mark, other in (".,", ",.")
}
_KEPT_AS_TEXT = re.compile(r"[-+]?0\d|\+|[-\d]{16,}$")


class Numbers:
    """`positions` are all the columns of numbers, which share one decimal mark."""

    def __init__(self, table: Table, positions: Sequence[int]) -> None:
        self._table, self._positions = table, positions
        self._mark: str | None = table.source.options.decimal

    def of(self, batch: Batch, positions: Sequence[int]) -> Floats:
        """As (column, row), NaN where missing."""
        columns = [batch.column(position) for position in positions]
        if all(column.dtype.is_numeric() for column in columns):
            cells = pl.concat([column.cast(pl.Float64) for column in columns])
            values, wrong = cells.to_numpy(), np.zeros(len(cells), bool)
        else:
            cells = pl.concat([column.cast(pl.String) for column in columns], rechunk=True)
            values, wrong = self._parsed(cells)
        if (wrong := wrong | (np.abs(values) > MAX_MAGNITUDE)).any():
            row, column = np.argwhere(wrong.reshape(len(columns), -1).T)[0].tolist()
            cell, names = cells[column * len(batch.numbers) + row], self._table.names
            name = names[p] if (p := positions[column]) < len(names) else str(p + 1)
            cause = f"{shown(cell)} in column {name!r} is not a number"
            if re.search("[.,]", str(cell)) and self._mark:
                cause += f" with {self._mark!r} as `decimal`"
            cause += f", or is not within ±{MAX_MAGNITUDE}."
            if batch.numbers[row] == self._table.source.report.read_as.get("data_line"):
                cause += " If this line holds units, set `data_line` to the next."
            raise bad(batch.place(row), cause)
        return values.reshape(len(columns), -1)

    def typed(self, batch: Batch, position: int) -> list[Any]:
        """For metadata. Codes such as 007 stay text, and with them their whole column."""
        cells = batch.column(position)
        if cells.dtype == pl.Boolean or cells.dtype.is_integer():
            return cells.to_list()
        text = batch.text(position)
        if self._table.kinds[position] == "number" and not self._has_codes(position):
            numbers = self._parsed(text)[0] if cells.dtype == pl.String else cells.to_numpy()
            return list(map(_plainest, numbers.astype(float).tolist(), text.to_list()))
        truths = {"true": True, "false": False}
        return [cell and truths.get(cell.lower(), cell) for cell in text.to_list()]

    def _has_codes(self, position: int) -> bool:
        cells = self._table.sample.column(position)
        pattern = f"^({_KEPT_AS_TEXT.pattern})"
        return cells.dtype == pl.String and cells.str.strip_chars().str.contains(pattern).any()

    def _parsed(self, cells: pl.Series) -> tuple[Floats, Any]:
        """The values, and where a cell is neither a number nor missing."""
        if self._mark is None and cells.str.contains("[.,]").any():
            self._mark = self._settle(cells)
        self._table.source.note(decimal=self._mark)
        plainly = cells.cast(pl.Float64, strict=False)
        odd = plainly.is_null() & cells.is_not_null()
        if self._mark == ",":
            odd = (odd | cells.str.contains(".", literal=True)).fill_null(False)
        values, wrong = plainly.to_numpy(writable=True), np.zeros(len(cells), bool)
        if odd.any():
            text, mark = cells.filter(odd).str.strip_chars(), self._mark or "."
            digits = text.str.replace_all(rf"[^-+−\deE{mark}]", "").str.replace_many(
                [",", "−"], [".", "-"]
            )
            found = digits.cast(pl.Float64, strict=False).to_numpy()
            found = np.where(text.str.contains(_SPELLINGS[mark]).to_numpy(), found, np.nan)
            missing, rows = text.str.to_lowercase().is_in(MISSING).to_numpy(), odd.to_numpy()
            values[rows], wrong[rows] = found, np.isnan(found) & ~missing
        return values, wrong

    def _settle(self, cells: pl.Series) -> str:
        if mark := _evident_mark(cells.head(10_000)) or _evident_mark(cells):
            return mark
        for batch in self._table.batches(ragged=True):
            for position in self._positions:
                if mark := _evident_mark(batch.column(position).cast(pl.String)):
                    return mark
        commas, points = (
            cells.filter(cells.str.contains(rf"^\s*\S+[{m}]\d{{3}}\s*$")) for m in ",."
        )
        european = self._table.source.report.read_as.get("separator") == ";"
        if european and len(commas):
            return ","
        # With a fixed three decimals, no number would be without them.
        if not len(commas) and not (
            european and len(points) and cells.str.contains(r"^\d+$").any()
        ):
            return "."
        example = shown((commas if len(commas) else points)[0])
        cause = f"{example} may have thousands or decimals. Set `decimal` to '.' or ','."
        raise unclear(cause, "decimal")


def _evident_mark(cells: pl.Series) -> str | None:
    cells = cells.str.strip_chars()
    cells = cells.filter(cells.str.contains("[.,]") & ~cells.str.contains(_EITHER))
    votes = {mark: int(cells.str.contains(spelling).sum()) for mark, spelling in _SPELLINGS.items()}
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None


def _plainest(number: float, text: str | None) -> Any:
    if text is None or text.lower() in MISSING:
        return None
    if not np.isfinite(number) or _KEPT_AS_TEXT.match(text):
        return text
    return int(number) if number.is_integer() and abs(number) < 2**53 else number
