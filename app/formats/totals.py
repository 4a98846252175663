"""The rows that sum up a table's other rows, as spreadsheets have them."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from app.formats.entries import Source, shown, unclear
from app.formats.tables import Batch
from app.formats.vocabulary import TOTAL


def without_totals(
    source: Source, batch: Batch, roles: Mapping[str, int], row_per_series: bool
) -> Batch:
    """A row without a time cannot be data. Any other may be a series that has such a name."""
    time, owner = roles.get("time"), roles.get("id")
    if source.options.totals == "keep":
        return batch
    for position in sorted({0, time or 0, owner or 0}):
        cells = batch.column(position)
        # That all times start with a digit is far quicker to see.
        if cells.dtype != pl.String or (
            position == time and ((cells >= "0") & (cells < ":")).all()
        ):
            continue
        if not len(rows := cells.str.contains(TOTAL).arg_true().to_numpy()):
            continue
        names, timeless = cells.gather(rows), np.full(len(rows), position == time)
        if time is not None:
            timeless |= batch.text(time).gather(rows).is_null().to_numpy()
        # A name that repeats is a label, or the id of a series with many rows.
        settled = row_per_series or source.options.totals == "skip"
        single = names.is_unique().to_numpy() | (settled and position == owner)
        if (doubtful := single & ~timeless).any() and not source.options.totals:
            listed = ", ".join(map(shown, names.filter(doubtful).head(8)))
            cause = f"From {batch.place(rows[doubtful][0])} on, {listed} may sum up the other rows."
            raise unclear(f"{cause} Set `totals` to skip, or to keep if it is data.", "totals")
        kept = np.ones(len(cells), bool)
        kept[rows[single | timeless]] = False
        source.report.skipped_totals += int((~kept).sum())
        batch = batch.only(kept)
    return batch
