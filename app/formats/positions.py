"""Tables of positions over time, as a series of graph measures for each segment."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

import numpy as np
import polars as pl

from app.formats.entries import Entry, bad, too_large, unclear
from app.formats.grouping import Codes, Grouper
from app.formats.plans import Plan
from app.formats.tables import Batch
from app.limits import MAX_CHANNELS, MAX_ENTITIES, MAX_FILE_SERIES, MAX_GRAPH_STEPS
from app.methods.arrays import Floats, Ints
from app.methods.graphs.measures import OF_ENTITIES, OF_GROUPS, Positions, measured
from app.methods.graphs.segments import Group, indicators
from app.methods.parallel import slices
from app.methods.series import Series, gap_limit
from app.methods.stamps import UtcStamps

# The columns of a row as it is set aside.
TIME, GROUP, ENTITY, SEGMENT, X, Y, PLACE = range(7)
MIN_FRAMES = 10
# In metres. Positions that span less than a small pitch are in another unit, and have none.
MARKING, SMALLEST_FIELD = 0.5, 20
# Measuring is interrupted after about this much work, to see whether the job should go on.
STEPS_AT_ONCE = 3e8


def series_of_positions(plan: Plan) -> Iterator[Entry]:
    return _Reader(plan).entries()


@dataclass
class _Reader:
    plan: Plan
    codes: dict[str, Codes] = field(
        default_factory=lambda: {role: Codes() for role in ("id", "group", "entity", "segment")}
    )

    def entries(self) -> Iterator[Entry]:
        source, options = self.plan.table.source, self.plan.table.source.options
        if not (options.window or self.plan.roles.keys() & {"id", "segment"}):
            cause = (
                "Name the column that cuts the positions in `segment`, or set `window` in frames."
            )
            raise unclear(cause, "segment")
        grouper, extent, stamped = self._set_aside()
        by_default = MARKING if extent >= SMALLEST_FIELD else 0.0
        source.note(marking=by_default if options.marking is None else options.marking)
        source.note(vulnerability=options.vulnerability or "removal", apart=options.apart)
        source.note(window=options.window, step=options.step or options.window)
        names = self.codes["id"].known or [source.stem]
        for name, rows in zip(names, grouper.groups(), strict=False):
            yield from self._recording(name, rows[np.lexsort(rows.T[ENTITY::-1])], stamped)

    def _set_aside(self) -> tuple[Grouper, float, bool]:
        plan, numbers, source = self.plan, self.plan.numbers(), self.plan.table.source
        moments, grouper, extent = plan.moments(numbers), Grouper(source.path.parent), 0.0
        assert moments
        for batch in plan.batches():
            source.report.rows += len(batch.numbers)
            x, y = numbers.of(batch, [plan.roles["x"], plan.roles["y"]])
            present = ~np.isnan(x + y)
            if (half := np.isnan(x) != np.isnan(y)).any():
                raise bad(batch.place(int(half.argmax())), "it has only one of x and y.")
            if "group" in plan.roles:
                present &= batch.text(plan.roles["group"]).is_not_null().to_numpy()
            source.report.points_left_out += int((~present).sum())
            if present.any():
                batch = batch.only(present)
                coded = {role: self._coded(batch, role) for role in self.codes}
                columns = [moments.of(batch), coded["group"], coded["entity"], coded["segment"]]
                x, y = x[present], y[present]
                grouper.add(coded["id"], np.column_stack([*columns, x, y, batch.numbers]))
                extent = max(extent, np.ptp(x), np.ptp(y))
        return grouper, extent, moments.stamped

    def _coded(self, batch: Batch, role: str) -> Ints:
        """-1 where a row is in no segment."""
        if (position := self.plan.roles.get(role)) is None:
            return np.zeros(len(batch.numbers), np.int64)
        if role != "segment":
            return self.codes[role].of(batch.required(position, role))
        cells: pl.Series = batch.text(position)
        return np.where(cells.is_null().to_numpy(), -1, self.codes[role].of(cells.fill_null("")))

    def _recording(self, name: str, rows: Floats, stamped: bool) -> Iterator[Entry]:
        times, starts, frames = np.unique(rows[:, TIME], return_index=True, return_inverse=True)
        segments = np.maximum.reduceat(rows[:, SEGMENT], starts).astype(int)
        self._check(rows, frames, segments)
        spans, ends = list(self._spans(times, segments)), np.append(starts, len(rows))
        used = np.zeros(len(rows), bool)
        for span in spans:
            used[ends[span.start] : ends[span.stop]] = True
        self.plan.table.source.report.points_left_out += int((~used).sum())
        measures = np.zeros((len(rows), len(OF_ENTITIES + OF_GROUPS)))
        measures[used] = self._measured(rows[used], frames[used])
        values = self._names["segment"]
        for number, span in enumerate(spans, 1):
            self.plan.table.source.progress(1)
            own = slice(ends[span.start], ends[span.stop])
            groups = self._groups(rows[own], frames[own] - span.start, measures[own])
            metadata = {"recording": name} | (
                {"segment": values[segments[span.start]]} if values else {}
            )
            place = self._place(rows[own, PLACE].min())
            entry = Entry(f"{name}-{number:04}", None, None, metadata, place)
            if not self.plan.table.source.options.apart:
                yield self._filled(entry, groups, times[span], stamped)
                continue
            for group in groups:
                alone = entry._replace(
                    id=f"{entry.id}/{group.name}", metadata=metadata | {"group": group.name}
                )
                yield self._filled(alone, [group._replace(name="")], times[span], stamped)

    def _check(self, rows: Floats, frames: Ints, segments: Ints) -> None:
        hint = "If times start again in each recording or play, name its column in `id`."
        pairs = frames * len(self.codes["entity"].known) + rows[:, ENTITY]
        twice = np.append(False, (np.diff(pairs) == 0) & (np.diff(rows[:, GROUP]) == 0))
        other = (rows[:, SEGMENT] >= 0) & (rows[:, SEGMENT] != segments[frames])
        for wrong, cause in (
            (twice, "its entity already has a position at this time."),
            (other, "another row of this time is in another segment."),
        ):
            if wrong.any():
                raise bad(self._place(rows[wrong, PLACE].min()), f"{cause} {hint}")
        if (sizes := np.bincount(frames)).max() > MAX_ENTITIES:
            place = self._place(rows[frames == sizes.argmax(), PLACE].min())
            raise bad(place, f"at most {MAX_ENTITIES} entities can have a position at one time.")

    def _spans(self, times: Floats, segments: Ints) -> Iterator[slice]:
        """Of frames. A gap in time ends a segment too."""
        options = self.plan.table.source.options
        breaks = (np.diff(segments) != 0) | (np.diff(times) > gap_limit(times))
        edges = [0, *(np.flatnonzero(breaks) + 1).tolist(), len(times)]
        for start, stop in pairwise(edges):
            length = options.window or max(stop - start, MIN_FRAMES)
            if segments[start] >= 0:
                for first in range(start, stop - length + 1, options.step or length):
                    yield slice(first, first + length)

    def _measured(self, rows: Floats, frames: Ints) -> Floats:
        source, groups = self.plan.table.source, rows[:, GROUP].astype(np.int64)
        sizes = np.unique(frames * MAX_FILE_SERIES + groups, return_counts=True)[1]
        if (steps := 10 * (sizes.astype(float) ** 3).sum()) > MAX_GRAPH_STEPS:
            raise too_large("Its groups are too large for so many frames.")
        bounds = np.flatnonzero(np.diff(frames, prepend=-1, append=-1))
        found = np.zeros((len(rows), len(OF_ENTITIES + OF_GROUPS)))
        marking, rule = (source.report.read_as[name] for name in ("marking", "vulnerability"))
        for part in slices(len(bounds) - 1, 1 + int(len(bounds) * STEPS_AT_ONCE / (steps or 1))):
            source.progress(1)
            own = slice(bounds[part.start], bounds[part.stop])
            positions = Positions(frames[own], groups[own], *rows[own, X : Y + 1].T.copy())
            found[own] = measured(positions, float(marking), rule == "removal")
        return found

    def _groups(self, rows: Floats, frames: Ints, measures: Floats) -> list[Group]:
        names, found = self._names["group"] or [""], []
        for code in np.unique(rows[:, GROUP]):
            own = rows[:, GROUP] == code
            entities = rows[own, ENTITY].astype(int)
            found.append(
                Group(names[int(code)], frames[own], entities, rows[own, X], measures[own])
            )
        return sorted(found, key=lambda group: group.name)

    def _filled(self, entry: Entry, groups: list[Group], times: Floats, stamped: bool) -> Entry:
        sharing = 1 if self.plan.table.source.options.apart else len(self._names["group"]) or 1
        room = (MAX_CHANNELS // sharing - len(OF_GROUPS)) // len(OF_ENTITIES)
        largest = max(np.bincount(group.frames).max() for group in groups)
        if sharing > 2 and room < largest:
            cause = f"The channels of {sharing} groups of {largest} do not fit in one collection."
            raise unclear(f"{cause} Set `apart`.", "apart")
        channels, listed, stamps = [], {}, UtcStamps(times) if stamped else None
        for group in groups:
            own, entities = group.channels(len(times), min(room, np.bincount(group.frames).max()))
            channels += [channel._replace(times=times, timestamps=stamps) for channel in own]
            listed[group.name or "all"] = [
                self._names["entity"][code] for code in entities.tolist()
            ]
        metadata = entry.metadata | indicators(times, groups) | {"entities": listed}
        return entry._replace(series=Series(tuple(channels)), metadata=metadata)

    @cached_property
    def _names(self) -> dict[str, list[str]]:
        return {role: list(codes.known) for role, codes in self.codes.items()}

    def _place(self, number: float) -> str:
        return f"{self.plan.table.sample.unit} {int(number)}"
