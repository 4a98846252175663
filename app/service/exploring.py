"""What the jobs share that work on the Fourier scores of each channel."""

from itertools import compress, islice
from typing import NamedTuple

import numpy as np
from pydantic import Field
from sqlalchemy import Connection

from app.errors import Invalid
from app.limits import MAX_CELLS
from app.methods.arrays import Floats, Ints
from app.methods.explore.fourier import Form, Fourier, cell_scores, evenly
from app.methods.series import Series
from app.service.analysis import POINTS_PER_READ, FilteredAnalysis, stored_series
from app.service.attempt import Attempt
from app.store import collections
from app.store.collections import Collection
from app.store.series import Record

# The share of the job's progress at which the series have been read.
READ = 0.4
CURVE_POINTS, LEAST_POINTS, MOST_CURVE_NUMBERS = 96, 24, 8_000_000


class Cells(NamedTuple):
    """Rows are in order of digest, so that nothing depends on ids or on the order of arrival."""

    records: list[Record]
    channels: list[str]
    scores: Floats

    def by_arrival(self) -> list[int]:
        return sorted(range(len(self.records)), key=lambda row: self.records[row].source)

    def curves(self, attempt: Attempt, rows: Ints) -> Floats:
        """As (row, channel, time), NaN where a series lacks a channel or is gone."""
        affordable = max(LEAST_POINTS, MOST_CURVE_NUMBERS // (len(rows) * len(self.channels)))
        length = min(
            CURVE_POINTS, affordable, max(2, *(self.records[row].length for row in rows.tolist()))
        )
        distinct, numbers = np.unique(rows, return_inverse=True)
        found = np.full((len(distinct), len(self.channels), length), np.nan, np.float32)
        for number, (_, series) in enumerate(stored_series(attempt, self.records, distinct)):
            if series is None:
                continue
            for channel in (one for one in series.channels if one.name in self.channels):
                found[number, self.channels.index(channel.name)] = evenly(series, channel, length)
        return found[numbers]


class Exploration(FilteredAnalysis):
    fourier: Form = Field(
        "periodogram", description="Power, whatever the phase, or the first 15 coefficients."
    )
    components: int = Field(20, ge=1, le=30, description="Per channel, at most.")

    def check(self, connection: Connection, collection: Collection) -> None:
        self.check_counts(len(self._usable(connection, collection)), len(collection.channels))

    def check_counts(self, series: int, channels: int) -> None:
        if not series:
            raise Invalid("empty_collection", "There is no series with values to work on.")
        if series * channels > MAX_CELLS:
            detail = f"Series times channels is at most {MAX_CELLS}. Choose some with a filter."
            raise Invalid("limit_exceeded", detail, field="filter")

    def cells(self, attempt: Attempt) -> Cells:
        with attempt.engine.database.read() as connection:
            collection = collections.get(connection, attempt.collection_id)
            records = sorted(self._usable(connection, collection), key=lambda r: r.digest)
        self.check_counts(len(records), len(names := collection.channels))
        lengths = [record.length for record in records]
        fourier = Fourier(self.fourier, names, max(2, int(np.median(lengths))))
        stream, parts = stored_series(attempt, records, np.arange(len(records))), list[Floats]()
        batches = np.cumsum(lengths) * len(names) // POINTS_PER_READ
        for size in np.unique(batches, return_counts=True)[1].tolist():
            batch = list(islice(stream, size))
            attempt.checkpoint(READ * batch[0][0] / len(records))
            parts.append(fourier([series or Series(()) for _, series in batch]))
        features = np.concatenate(parts)
        del parts
        # Series may have been deleted since, and those that a filter keeps may lack channels.
        rows, columns = ((~np.isnan(features[..., 0])).any(axis=axis) for axis in (1, 0))
        self.check_counts(int(rows.sum()), int(columns.sum()))
        features = features[np.ix_(rows, columns)]
        scores = cell_scores(features, self.components, self.fourier == "periodogram")
        return Cells(list(compress(records, rows)), list(compress(names, columns)), scores)

    def _usable(self, connection: Connection, collection: Collection) -> list[Record]:
        return [record for record in self.covered(connection, collection) if record.length]
