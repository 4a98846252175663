"""Tables with a row per series, or per channel of one, or with its attributes only."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

import numpy as np
import polars as pl

from app.formats.entries import Entry, bad
from app.formats.moments import Dates
from app.formats.numbers import Numbers
from app.formats.plans import Plan
from app.formats.tables import Batch
from app.formats.vocabulary import step_family
from app.methods.arrays import Floats
from app.methods.series import UNNAMED, Channel, Series
from app.methods.stamps import UtcStamps


def series_in_rows(plan: Plan) -> Iterator[Entry]:
    entries = _entries(plan)
    if "channel" not in plan.roles:
        yield from entries
        return
    for _, rows in groupby(entries, lambda entry: entry.id):
        first, *others = rows
        for other in others:
            if other[2:4] != first[2:4] and (other.label or other.metadata):
                raise bad(other.place, f"its label or metadata differs from that on {first.place}.")
        parts = (entry.series for entry in (first, *others) if entry.series)
        yield first._replace(series=Series(tuple(part.channels[0] for part in parts)))


def attributes_in_rows(plan: Plan) -> Iterator[Entry]:
    numbers = plan.numbers()
    for batch in plan.table.batches():
        ids = batch.required(plan.roles["id"], "id").to_list()
        plan.table.source.report.rows += len(ids)
        for row, (label, metadata) in enumerate(attributes(plan, numbers, batch)):
            yield Entry(ids[row], None, label, metadata, batch.place(row))


def attributes(
    plan: Plan, numbers: Numbers, batch: Batch
) -> Iterator[tuple[str | None, dict[str, Any]]]:
    """Each row's label and metadata."""
    count, names = len(batch.numbers), [plan.table.names[p] for p in plan.metadata]
    labels = batch.text(plan.roles["label"]).to_list() if "label" in plan.roles else [None] * count
    columns = [numbers.typed(batch, position) for position in plan.metadata]
    for label, *cells in zip(labels, *columns, strict=True):
        yield label, {n: cell for n, cell in zip(names, cells, strict=True) if cell is not None}


def _entries(plan: Plan) -> Iterator[Entry]:
    table, roles, numbers = plan.table, plan.roles, plan.numbers()
    source, (times, stamped) = table.source, _times_in_header(plan)
    signals = plan.signals
    if times is not None:
        order = source.report.order_of(times)
        signals, times = np.array(signals)[order].tolist(), times[order]
    # A row can end early only if nothing follows its values.
    ragged = max([-1, *roles.values(), *plan.metadata]) < max(signals)
    for batch in plan.batches(ragged):
        count, done = len(batch.numbers), source.report.rows
        source.report.rows += count
        columns = [*signals, *range(len(table.names), batch.frame.width)]
        values = np.ascontiguousarray(numbers.of(batch, columns).T)
        # Gaps at a row's end are padding, unless the columns stand for given times.
        ends = len(columns) - np.isnan(values)[:, ::-1].argmin(axis=1) * (times is None)
        ids = [f"{source.stem}-{done + row + 1}" for row in range(count)]
        ids = batch.required(roles["id"], "id").to_list() if "id" in roles else ids
        names = [UNNAMED] * count
        if "channel" in roles:
            names = batch.required(roles["channel"], "channel").to_list()
        stamps = UtcStamps(times) if stamped and times is not None else None
        for row, (label, metadata) in enumerate(attributes(plan, numbers, batch)):
            channel = Channel(names[row], values[row, : ends[row]], times, stamps)
            yield Entry(ids[row], Series((channel,)), label, metadata, batch.place(row))


def _times_in_header(plan: Plan) -> tuple[Floats | None, bool]:
    """Dates, or numbers that do not just count the columns. The flag says that they are dates."""
    names: Sequence[str] = [plan.table.names[position] for position in plan.signals]
    families, cells = set(map(step_family, names)), pl.Series(names)
    if families == {"dates"}:
        of_day = cells.str.contains(r"^\d+:").all()
        cells = "1970-01-01 " + cells if of_day else cells
        seconds = Dates(plan.table.source, lambda: [cells]).seconds(cells)
        return (None, False) if np.isnan(seconds).any() else (seconds, not of_day)
    if families == {"numbers"} and plan.table.headed:
        times = cells.str.replace(",", ".").cast(pl.Float64, strict=False).to_numpy()
        steps = np.diff(times)
        if (steps < 0).all() or ((steps > 0).all() and (steps != 1).any()):
            return times, False
    return None, False
