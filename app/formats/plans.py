"""Decides a table's layout, and what each of its columns is."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from app.errors import Invalid
from app.formats.entries import unclear
from app.formats.moments import Moments
from app.formats.numbers import Numbers
from app.formats.options import Layout
from app.formats.tables import Table
from app.formats.vocabulary import ROLES, kind_of, plain, step_family

# Fewer numbers than this in a row are more likely signals than a series.
SHORTEST_ROW = 8
ROLES_OF: dict[Layout, tuple[str, ...]] = {
    "series": ("id", "channel", "label"),
    "observations": ("id", "time", "channel", "value", "label"),
    "signals": ("id", "time", "label"),
    "attributes": ("id", "label"),
    "positions": ("time", "entity", "group", "segment", "x", "y", "id"),
}


@dataclass
class Plan:
    """Columns by position."""

    table: Table
    layout: Layout
    roles: dict[str, int]
    signals: list[int] = field(default_factory=list)
    metadata: list[int] = field(default_factory=list)
    clock: int | None = None

    def numbers(self) -> Numbers:
        kinds = enumerate(self.table.kinds)
        texts = {p for role, p in self.roles.items() if role not in ("time", "value", "x", "y")}
        return Numbers(self.table, [p for p, kind in kinds if kind == "number" and p not in texts])

    def moments(self, numbers: Numbers) -> Moments | None:
        time = self.roles.get("time")
        return None if time is None else Moments(self.table, numbers, time, self.clock)


def plan_of(table: Table) -> Plan:
    plan = _Planner(table).plan()
    names, note = table.names, table.source.note
    note(layout=plan.layout, **{role: names[p] or str(p + 1) for role, p in plan.roles.items()})
    note(metadata=[names[p] for p in plan.metadata])
    if "value" not in plan.roles:
        note(signals=[names[p] for p in plan.signals])
    return plan


class _Planner:
    def __init__(self, table: Table) -> None:
        self._table, self._options = table, table.source.options
        self._names, self._kinds = table.names, table.kinds
        stated = self._options.model_dump(exclude_none=True)
        self._stated = {
            role: self._position(role, stated[role]) for role in ROLES if role in stated
        }
        self._signals, self._metadata, ignored = (
            [self._position(option, name) for name in stated.get(option, ())]
            for option in ("signals", "metadata", "ignore")
        )
        table.source.note(ignore=stated.get("ignore"))
        taken = {*self._stated.values(), *self._signals, *self._metadata, *ignored}
        self._free = [
            p
            for p, name in enumerate(self._names)
            if p not in taken and not (self._kinds[p] == "empty" and not (name and table.headed))
        ]
        self._plain = list(map(plain, self._names))

    def plan(self) -> Plan:
        layout = self._options.layout or self._layout()
        if layout not in ROLES_OF:
            raise unclear("Only JSON Lines, Parquet and exports hold documents.", "layout")
        roles: dict[str, int] = {}
        for role in ROLES_OF[layout]:
            if (position := self._column(role, layout)) is not None:
                roles[role] = position
                self._free = [p for p in self._free if p != position]
        plan = Plan(self._table, layout, roles)
        if "time" in roles and self._kinds[roles["time"]] == "time":
            plan.clock = next((p for p in self._free if self._is_clock(p, roles["time"])), None)
        # A nameless first column is the row index that pandas and R write.
        rest = [p for p in self._free if p != plan.clock and (p or self._names[p])]
        needed = {"observations": ["value"], "attributes": ["id"]}
        for role in (needed | {"positions": ["time", "entity", "x", "y"]}).get(layout, ()):
            if role not in roles:
                raise unclear(f"No column is plainly the {role}. Name it in `{role}`.", role)
        if layout == "observations":
            plan.signals = [roles["value"]]
        elif layout in ("series", "signals"):
            plan.signals = self._signals or self._value_columns(rest, layout)
        if layout != "positions":
            plan.metadata = self._metadata + [p for p in rest if p not in plan.signals]
        self._check_names(plan)
        return plan

    def _layout(self) -> Layout:
        def has(role: str) -> bool:
            return self._column(role, None) is not None

        numbers = [p for p in self._free if self._kinds[p] != "word" and self._names[p]]
        moving = has("entity") and (has("group") or has("segment") or "entity" in self._stated)
        if moving and has("x") and has("y") and has("time"):
            return "positions"
        if not self._table.headed and not self._stated.keys() & {"time", "value"}:
            return self._headless_layout(numbers)
        if has("value") and not self._signals and (has("id") or has("channel") or self._stated):
            others = [p for p in numbers if self._plain[p] not in ROLES["time"] + ROLES["id"]]
            # Beside other signals, y is a coordinate.
            if self._plain[self._column("value", None) or 0] != "y" or len(others) < 2:
                return "observations"
        steps = self._signals or self._steps(numbers)
        owner = self._column("id", None)
        repeats = owner is not None and self._table.sample.text(owner).is_duplicated().any()
        if has("time"):
            once = owner is not None and not repeats and len(self._table.sample.numbers) > 1
            return "series" if once and len(steps) >= SHORTEST_ROW else "signals"
        if owner is None:
            by_step = len(steps) >= SHORTEST_ROW or (steps and has("label"))
            if steps and not by_step and self._family(steps) in ("numbers", "t", "v"):
                raise self._rows_or_columns()
            return "series" if by_step else "signals"
        if steps and (has("channel") or not repeats or len(steps) >= SHORTEST_ROW):
            return "series"
        return "signals" if repeats else "attributes"

    def _headless_layout(self, numbers: list[int]) -> Layout:
        kinds = [self._kinds[p] for p in self._free]
        if "time" in kinds:
            if "word" not in kinds:
                return "signals"
            cause = "Without a header, name the columns by number in `id`, `time` and `value`."
            raise unclear(cause, "id")
        if len(self._free) == 1 and not self._stated:
            return "signals"
        if self._stated or kinds[0] == "word":
            if len(numbers) < 3:
                raise self._rows_or_columns()
            return "series"
        first = self._numbers_in(self._free[0])
        if len(first) > 3 and (np.diff(first) > 0).all():
            cause = "The first column only rises, so it may hold times or ids. Set `time` or `id`"
            raise unclear(f"{cause} to 1, or `layout` to series if it holds values.", "layout")
        if len(numbers) < SHORTEST_ROW:
            raise self._rows_or_columns()
        middle = self._free[1:-1][:SHORTEST_ROW]
        for end in (self._free[0], self._free[-1]):
            if self._whole(end) and 2 * sum(map(self._whole, middle)) < len(middle):
                cause = f"Column {end + 1} has only whole numbers, unlike the rest. Set `label` or"
                raise unclear(f"{cause} `id` to it, or `layout` to series for values.", "layout")
        return "series"

    def _column(self, role: str, layout: Layout | None) -> int | None:
        if role in self._stated:
            return self._stated[role]
        if (role, layout) == ("id", "positions"):
            return None
        free, kinds, names = self._free, self._kinds, self._plain
        for name in ROLES[role]:
            for spelling in (name, f"{name}id", f"{name}name") if role != "time" else (name,):
                for p in (p for p in free if names[p] == spelling):
                    # T is as often a temperature, and "signal" or "sensor" its readings.
                    if role == "time" and len(name) < 3 and not self._could_be_time(p):
                        continue
                    if role in ("id", "channel", "label") and name != "id" and self._fractional(p):
                        continue
                    return p
        found = []
        if role == "time":
            found = [p for p in free if kinds[p] == "time"][:1]
        elif role == "entity" and layout:
            found = [p for p in free if names[p] in ("id", "name")]
        elif role == "id":
            found = [p for p in free if self._names[p].lower().endswith(("_id", " id"))]
            found = found or [p for p in free if self._names[p].endswith(("Id", "ID"))]
            leading = free[:1] if free and kinds[free[0]] == "word" else []
            if not found and self._column("time", layout) is None:
                found = leading if layout != "attributes" else free[:1]
                if layout == "series" and not found and free and not self._names[free[0]]:
                    found = free[:1] if not self._counts_rows(free[0]) else []
        elif role == "value" and layout == "observations":
            found = [p for p in free if kinds[p] == "number"]
        return found[0] if len(found) == 1 else None

    def _value_columns(self, rest: list[int], layout: Layout) -> list[int]:
        numbers = [p for p in rest if self._kinds[p] in ("number", "empty")]
        if layout == "series":
            if not self._table.headed and numbers:
                return list(range(numbers[0], len(self._names)))
            numbers = self._steps(rest) or numbers
        if not numbers:
            raise unclear("No column holds numbers. Check `separator` and `decimal`.", "signals")
        return numbers

    def _steps(self, positions: list[int]) -> list[int]:
        """The columns that are named like successive steps, if they are most of them."""
        family = self._family(positions)
        steps = [p for p in positions if step_family(self._names[p]) == family]
        enough = len(steps) >= SHORTEST_ROW or (len(steps) > 1 and 2 * len(steps) >= len(positions))
        return steps if family is not None and enough else []

    def _family(self, positions: list[int]) -> str | None:
        families = Counter(filter(None, (step_family(self._names[p]) for p in positions)))
        return families.most_common(1)[0][0] if families else None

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

    def _check_names(self, plan: Plan) -> None:
        named = plan.metadata + (plan.signals if plan.layout == "signals" else [])
        for name, count in Counter(self._names[p] for p in named).items():
            if count > 1 or not name:
                what = f"Two columns are named {name!r}" if name else "A column has no name"
                raise unclear(f"{what}. Name it, or `ignore` it by its number.", "ignore")

    def _numbers_in(self, position: int) -> np.ndarray:
        cells = self._table.sample.text(position).str.replace(",", ".")
        return cells.cast(pl.Float64, strict=False).drop_nulls().drop_nans().to_numpy()

    def _whole(self, position: int) -> bool:
        return len(numbers := self._numbers_in(position)) > 3 and bool((numbers % 1 == 0).all())

    def _fractional(self, position: int) -> bool:
        return self._kinds[position] == "number" and bool((self._numbers_in(position) % 1).any())

    def _counts_rows(self, position: int) -> bool:
        return bool((np.diff(self._numbers_in(position)) == 1).all())

    def _could_be_time(self, position: int) -> bool:
        if self._kinds[position] != "number":
            return self._kinds[position] == "time"
        return position < 3 and not any(name in ROLES["time"][:4] for name in self._plain)

    def _is_clock(self, position: int, dates: int) -> bool:
        cells, days = (self._table.sample.text(p).drop_nulls().head(20) for p in (position, dates))
        of_day = len(cells) and all(kind_of(c) == "time" and ":" in c[:3] for c in cells)
        return bool(of_day and not days.str.contains(":").any())

    @staticmethod
    def _rows_or_columns() -> Invalid:
        cause = "The series may be in the rows or in the columns. Set `layout` to series for rows"
        return unclear(f"{cause}, or to signals for columns.", "layout")
