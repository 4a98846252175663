"""Cuts recordings into series of one length."""

from collections.abc import Iterator

import numpy as np

from app.formats.entries import Entry, Source, bad
from app.methods.series import Series


def windows_of(source: Source, entry: Entry, length: int) -> Iterator[Entry]:
    """A window's metadata says where it is from, and `group_by` can keep one per recording."""
    step = source.options.step or length
    source.note(window=length, step=step)
    if not (entry.series and (channels := entry.series.channels)):
        raise bad(entry.place, "it has no values to cut into windows.")
    size, times = len(channels[0].values), channels[0].times
    for channel in channels[1:]:
        same = channel.times is times or np.array_equal(channel.times, times)  # type: ignore[arg-type]
        if len(channel.values) != size or not same:
            cause = "are not observed at the same times, so it cannot be cut by counting points."
            raise bad(entry.place, f"the channels of {entry.id!r} {cause} Set `apart`.")
    covered = reach = 0
    for start in range(0, size - length + 1, step):
        span = slice(start, start + length)
        if not all(np.isnan(channel.values[span]).all() for channel in channels):
            covered, reach = covered + span.stop - max(start, reach), span.stop
            yield entry._replace(
                id=f"{entry.id}@{start:08}",
                series=Series(tuple(channel.part(span) for channel in channels)),
                metadata=entry.metadata | {"recording": entry.id, "offset": start},
            )
    source.report.points_left_out += size - covered
