"""Finds the column that is a table's id, time, label and so on, by its name and its cells."""

import re
from itertools import chain, takewhile

import numpy as np
import polars as pl

from app.errors import Invalid
from app.formats.entries import unclear
from app.formats.moments import DATE_PARTS, is_clock, is_compact_date, is_serial_date
from app.formats.options import Layout
from app.formats.tables import Table
from app.formats.vocabulary import ROLES, plain, step_family
from app.methods.arrays import Floats

# Fewer numbers than this in a row are more likely signals than a series.
SHORTEST_ROW = 8
# Any other name of a time could as well be a reading's, as T is a temperature's.
SURELY_TIME = ("timestamp", "datetime", "date", "time", "ds", "datum", "zeit")
_INDEX = re.compile(r"|Unnamed: 0|__index_level_0__")


class Columns:
    """Columns go by their position. Those that have no part yet are free."""

    def __init__(self, table: Table) -> None:
        self._table, self._options = table, table.source.options
        self._names, self._kinds = table.names, table.kinds
        self._plain = list(map(plain, self._names))
        given = self._options.model_dump(exclude_none=True)
        self._stated = {role: self._position(role, given[role]) for role in ROLES if role in given}
        self._signals, self._metadata, ignored = (
            [self._position(option, name) for name in given.get(option, ())]
            for option in ("signals", "metadata", "ignore")
        )
        table.source.note(ignore=given.get("ignore"))
        taken = {*self._stated.values(), *self._signals, *self._metadata, *ignored}
        others = [p for p in range(len(self._names)) if p not in taken]
        self._blank = {
            p for p in others if self._kinds[p] == "empty" and not (self._names[p] and table.headed)
        }
        self._free = [p for p in others if p not in self._blank]
        self._time = self._stated["time"] if "time" in self._stated else self._find_time()

    def take(self, role: str, layout: Layout) -> int | None:
        position = self._column(role, layout)
        self._free = [p for p in self._free if p != position]
        return position

    def date_and_clock(self, time: int) -> tuple[int, int | None]:
        """Where the day and the time of day have a column each."""
        if (day := next(filter(self._is_day, (time, *self._free)), None)) is None:
            return time, None
        clock = next((p for p in (time, *self._free) if self._is_clock(p, day)), None)
        return (day, clock) if time in (day, clock) else (time, None)

    def date_parts(self, time: int) -> dict[str, int]:
        """Where the time is a year, the columns that complete it."""
        named = {self._plain[p]: p for p in self._free}
        if self._plain[time] != "year" or self._kinds[time] != "number":
            return {}
        parts = {name: named[name] for name in takewhile(named.__contains__, DATE_PARTS)}
        if not parts and "quarter" in named:
            return {"quarter": named["quarter"]}
        if not parts and (others := sorted(named.keys() & {"week", *DATE_PARTS})):
            cause = f"A year and a column {self._names[named[others[0]]]!r} are not plainly a date."
            raise unclear(f"{cause} Add a column of dates, or `ignore` one or both.", "ignore")
        return parts

    def is_index(self, position: int) -> bool:
        """What pandas, R and databases number the rows with."""
        if _INDEX.fullmatch(self._names[position]):
            return position == 0 or bool(self._names[position])
        named = self._plain[position] == "index" or self._named_id(position)
        return named and self._time is not None and self._counts_rows(position)

    def _column(self, role: str, layout: Layout | None) -> int | None:
        if role in self._stated or role == "time":
            return self._time if role == "time" else self._stated[role]
        if (role, layout) == ("id", "positions"):
            return None
        free = [p for p in self._free if p != self._time or layout in ("series", "attributes")]
        for name in ROLES[role]:
            for spelling in (name, f"{name}id", f"{name}name"):
                for p in (p for p in free if self._plain[p] == spelling):
                    if self._can_be(role, p, layout):
                        return p
        found = self._by_looks(role, free, layout)
        return found[0] if len(found) == 1 else None

    def _by_looks(self, role: str, free: list[int], layout: Layout | None) -> list[int]:
        if role == "entity" and layout:
            return [p for p in free if self._plain[p] in ("id", "name")]
        if role == "value" and layout == "observations":
            return [p for p in free if self._kinds[p] == "number" and not self.is_index(p)]
        if role == "label" and layout == "series" and not self._table.headed:
            return [p for p in free[-1:] if self._kinds[p] == "word"]
        if role != "id":
            return []
        named = [p for p in free if self._named_id(p) and self._can_be("id", p, layout)]
        if named or not free or (self._time is not None and layout != "attributes"):
            return named
        indexed = layout == "series" and self.is_index(free[0]) and not self._counts_rows(free[0])
        leads = layout == "attributes" or self._kinds[free[0]] == "word" or indexed
        return free[:1] if leads else []

    def _can_be(self, role: str, position: int, layout: Layout | None) -> bool:
        """A "sensor" or a "signal" may hold readings, and an "id" may number the rows."""
        if role not in ("id", "channel", "label"):
            return True
        numeric, cells = self._kinds[position] == "number", self._table.sample.text(position)
        if numeric and self._plain[position] != "id" and (self._numbers_in(position) % 1).any():
            return False
        steps = sum(step_family(name) is not None for name in self._names)
        over_rows = layout in ("observations", "signals") or (not layout and steps < SHORTEST_ROW)
        if role == "label" or self._time is None or not over_rows or len(cells) < 3:
            return True
        if self._table.sample.text(self._time).is_duplicated().any():
            return cells.is_duplicated().any() or not self._counts_rows(position)
        if not cells.is_duplicated().any():
            return False
        in_runs = len(cells.rle()) == cells.n_unique()
        return in_runs or not numeric or self._named_id(position)

    def _find_time(self) -> int | None:
        for name in ROLES["time"]:
            for p in (p for p in self._free if self._plain[p] == name):
                if name in SURELY_TIME or self._kinds[p] == "time" or self._rises(p):
                    return p
                if self._names[p] in ("t", "ts", "step", "frame") and self._kinds[p] == "number":
                    return p
        dated = (p for p in self._free if self._kinds[p] == "time")
        # A year that stays the same is a time too, if other columns complete it.
        completed = {"month", "quarter", "week"} & {self._plain[p] for p in self._free}
        years = (p for p in self._free if completed and self._plain[p] == "year")
        indexes = (p for p in self._free[:1] if _INDEX.fullmatch(self._names[p]))
        uneven = (p for p in indexes if (self._numbers_in(p) % 1).any() and self._rises(p))
        return next(chain(dated, years, uneven), None)

    def _position(self, option: str, name: str) -> int:
        folded = [own.casefold() for own in self._names]
        if name in self._names:
            return self._names.index(name)
        if name.strip().casefold() in folded:
            return folded.index(name.strip().casefold())
        if name.isdecimal() and 0 < int(name) <= len(folded):
            return int(name) - 1
        some = ", ".join(self._names[:20]) + ", …" * (len(folded) > 20)
        raise Invalid("invalid_request", f"There is no column {name!r} among {some}.", field=option)

    def _named_id(self, position: int) -> bool:
        return bool(re.search(r"(^|[ _])(?i:id)$|[a-z](Id|ID)$", self._names[position]))

    def _is_day(self, position: int) -> bool:
        name, cells = self._names[position], self._table.first_cells(position)
        if is_serial_date(name, cells):
            return not (self._numbers_in(position) % 1).any()
        spelt = self._kinds[position] == "time" and not cells.str.contains(":").any()
        return spelt or is_compact_date(name, cells)

    def _is_clock(self, position: int, day: int) -> bool:
        """Beside a spreadsheet's count of days, the time of day may be a part of 1."""
        cells = self._table.first_cells
        if self._kinds[position] == "number" and self._names[position].lower() in ("time", "zeit"):
            parts = self._numbers_in(position)
            return is_serial_date(self._names[day], cells(day)) and bool((parts < 1).all())
        return self._kinds[position] == "time" and is_clock(cells(position))

    def _numbers_in(self, position: int) -> Floats:
        cells = self._table.sample.text(position).str.replace(",", ".")
        return cells.cast(pl.Float64, strict=False).drop_nulls().drop_nans().to_numpy()

    def _whole(self, position: int) -> bool:
        return len(numbers := self._numbers_in(position)) > 3 and bool((numbers % 1 == 0).all())

    def _rises(self, position: int) -> bool:
        """Nearly always, or else through the same times in each series."""
        steps = np.diff(numbers := self._numbers_in(position))
        restarts = (steps < 0) & (numbers[1:] == numbers[:1])
        return len(steps) > 0 and bool((steps > 0).any() and ((steps >= 0) | restarts).mean() > 0.9)

    def _counts_rows(self, position: int) -> bool:
        numbers = self._numbers_in(position)
        return len(numbers) > 0 and bool((np.diff(numbers) == 1).all())
