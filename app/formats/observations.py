"""Tables with a row per moment: of one observation, or with a column per signal."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from app.formats.entries import Entry, shown, unclear
from app.formats.grouping import Codes, Grouper
from app.formats.numbers import Numbers
from app.formats.plans import Plan
from app.formats.rows import attributes
from app.formats.tables import Batch
from app.methods.arrays import Floats, Ints
from app.methods.series import UNNAMED, Channel, Series
from app.methods.stamps import UtcStamps

# The columns of a row as it is set aside. Its values follow.
TIME, CHANNEL, VALUES = range(3)


def series_over_rows(plan: Plan) -> Iterator[Entry]:
    source, numbers = plan.table.source, plan.numbers()
    moments, owners, channels = plan.moments(numbers), Codes(), Codes()
    grouper, constants = Grouper(source.path.parent), _Constants(plan, numbers)
    for batch in plan.batches():
        rows = np.zeros((len(batch.numbers), VALUES + len(plan.signals)))
        source.report.rows += len(rows)
        codes = np.zeros(len(rows), np.int64)
        if "id" in plan.roles:
            codes = owners.of(batch.required(plan.roles["id"], "id"))
        if "channel" in plan.roles:
            rows[:, CHANNEL] = channels.of(batch.required(plan.roles["channel"], "channel"))
        if moments:
            rows[:, TIME] = moments.of(batch)
        rows[:, VALUES:] = numbers.of(batch, plan.signals).T
        constants.take(batch, codes)
        grouper.add(codes, rows)
    names = list(channels.known) or [plan.table.names[position] for position in plan.signals]
    if not (channels.known or len(names) > 1 or source.options.signals):
        names = [UNNAMED]
    source.note(apart=source.options.apart)
    ids = owners.known or [source.stem]
    for code, (series_id, rows) in enumerate(zip(ids, grouper.groups(), strict=True)):
        source.progress(1)
        found = []
        for part in _by_channel(rows) if channels.known else [rows]:
            if moments:
                moments.check_order(part[:, TIME])
                part = part[source.report.order_of(part[:, TIME])]
            times = part[:, TIME].copy() if moments else None
            stamps = UtcStamps(times) if times is not None and moments and moments.stamped else None
            for column in range(len(plan.signals)):
                name = names[int(part[0, CHANNEL]) + column]
                found.append(Channel(name, part[:, VALUES + column].copy(), times, stamps))
        entry = Entry(series_id, Series(tuple(found)), *constants.of(code))
        yield from _apart(entry, found, bool(owners.known)) if source.options.apart else [entry]


def _by_channel(rows: Floats) -> list[Floats]:
    rows = rows[rows[:, CHANNEL].argsort(kind="stable")]
    return np.split(rows, np.flatnonzero(np.diff(rows[:, CHANNEL])) + 1)


def _apart(entry: Entry, channels: list[Channel], prefixed: bool) -> Iterator[Entry]:
    for channel in channels:
        own = "/".join(filter(None, [entry.id * (prefixed or not channel.name), channel.name]))
        yield entry._replace(id=own, series=Series((channel._replace(name=UNNAMED),)))


class _Constants:
    """Each series' label and metadata, which any of its rows may give and none may contradict."""

    def __init__(self, plan: Plan, numbers: Numbers) -> None:
        self._plan, self._numbers = plan, numbers
        self._positions = [*plan.metadata, *(p for r, p in plan.roles.items() if r == "label")]
        self._places: list[str] = []
        self._fields: list[dict[str | None, Any]] = []

    def take(self, batch: Batch, owners: Ints) -> None:
        cells = [pl.Series("owner", owners), *map(batch.column, self._positions)]
        rows = pl.DataFrame(cells).to_struct().is_first_distinct().to_numpy()
        firsts = batch.only(rows)
        found = attributes(self._plan, self._numbers, firsts)
        for row, (owner, (label, metadata)) in enumerate(
            zip(owners[rows].tolist(), found, strict=True)
        ):
            if owner == len(self._fields):
                self._places.append(firsts.place(row))
                self._fields.append({})
            for key, cell in [*metadata.items(), *([(None, label)] if label else [])]:
                if (earlier := self._fields[owner].setdefault(key, cell)) != cell:
                    raise self._changing(firsts.place(row), key, earlier, cell)

    def of(self, owner: int) -> tuple[str | None, dict[str, Any], str]:
        fields = self._fields[owner]
        metadata = {key: cell for key, cell in fields.items() if key is not None}
        return fields.get(None), metadata, self._places[owner]

    def _changing(self, place: str, key: str | None, earlier: Any, cell: Any) -> Exception:
        name = key or self._plan.table.names[self._plan.roles["label"]]
        cause = (
            f"On {place}, column {name!r} changes from {shown(earlier)} to {shown(cell)} within a "
            "series, so it cannot be its label or metadata. Name it in `id` or `channel` if it "
            "tells series or channels apart, in `signals` with the other values, or in `ignore`."
        )
        return unclear(cause, "ignore")
