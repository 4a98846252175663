"""Decides a table's layout, and what each of its columns is."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from app.errors import Invalid
from app.formats.columns import SHORTEST_ROW, Columns
from app.formats.entries import unclear
from app.formats.moments import Moments
from app.formats.numbers import Numbers
from app.formats.options import Layout
from app.formats.tables import Batch, Table
from app.formats.totals import without_totals
from app.formats.vocabulary import ROLES, step_family

DECEMBER = ("dez", "dezember", "déc", "décembre", "dic", "diciembre", "dicembre", "des")
CHANNEL_FAMILIES = ("ch", "chan", "channel", "sensor", "lead", "emg", "eeg", "ai", "field", "axis")
CYCLES = ("h", "hr", "hour", "d", "day", "w", "wk", "kw", "week", "m", "month", "q")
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
    date_parts: dict[str, int] = field(default_factory=dict)

    def batches(self, ragged: bool = False) -> Iterator[Batch]:
        for batch in self.table.batches(ragged):
            data = without_totals(self.table.source, batch, self.roles, self.layout == "series")
            if data.frame.height:
                yield data

    def numbers(self) -> Numbers:
        kinds = enumerate(self.table.kinds)
        texts = {p for role, p in self.roles.items() if role not in ("time", "value", "x", "y")}
        return Numbers(self.table, [p for p, kind in kinds if kind == "number" and p not in texts])

    def moments(self, numbers: Numbers) -> Moments | None:
        if (time := self.roles.get("time")) is None:
            return None
        return Moments(self.table, numbers, time, self.clock, self.date_parts)


def plan_of(table: Table) -> Plan:
    plan = _Planner(table).plan()
    names, note = table.names, table.source.note
    note(layout=plan.layout, **{role: names[p] or str(p + 1) for role, p in plan.roles.items()})
    note(metadata=[names[p] for p in plan.metadata])
    if "value" not in plan.roles:
        note(signals=[names[p] for p in plan.signals])
    return plan


def reads_as_rows(rows: int, numbers: int) -> bool:
    """Whether unnamed numbers are plainly a series per row. A few columns may be signals."""
    return numbers >= 3 * SHORTEST_ROW or (numbers >= SHORTEST_ROW and rows <= 10 * numbers)


class _Planner(Columns):
    def plan(self) -> Plan:
        layout = self._options.layout or self._layout()
        if layout not in ROLES_OF:
            raise unclear("Only JSON Lines, Parquet and exports hold documents.", "layout")
        roles = {role: p for role in ROLES_OF[layout] if (p := self.take(role, layout)) is not None}
        plan = Plan(self._table, layout, roles)
        if "time" in roles:
            roles["time"], plan.clock = self.date_and_clock(roles["time"])
            plan.date_parts = self.date_parts(roles["time"])
        taken = (plan.clock, roles.get("time"), *plan.date_parts.values())
        rest = [p for p in self._free if p not in taken and not self.is_index(p)]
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
            if self._family(steps) in CHANNEL_FAMILIES:
                return "signals"
            by_step = len(steps) >= SHORTEST_ROW or (steps and has("label"))
            if steps and not by_step and self._family(steps) in ("numbers", "t", "v"):
                raise self._rows_or_columns()
            return "series" if by_step else "signals"
        if repeats and not has("channel") and self._family(steps) in CHANNEL_FAMILIES:
            return "signals"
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
        if not reads_as_rows(len(self._table.sample.numbers), len(numbers)):
            raise self._rows_or_columns()
        middle = self._free[1:-1][:SHORTEST_ROW]
        for end in (self._free[0], self._free[-1]):
            if self._whole(end) and 2 * sum(map(self._whole, middle)) < len(middle):
                cause = f"Column {end + 1} has only whole numbers, unlike the rest. Set `label` or"
                raise unclear(f"{cause} `id` to it, or `layout` to series for values.", "layout")
        return "series"

    def _value_columns(self, rest: list[int], layout: Layout) -> list[int]:
        numbers = [p for p in rest if self._kinds[p] in ("number", "empty")]
        if layout == "series":
            if not self._table.headed and numbers:
                # Also those that are empty in the sample, or that a bad cell makes look like text.
                later = range(numbers[0], len(self._names))
                return [p for p in later if p in rest or p in self._blank]
            self._check_one_signal(numbers)
            numbers = self._in_order(self._steps(rest)) or numbers
        if not numbers:
            cause = "No column holds plain numbers, without a unit such as % or $."
            raise unclear(f"{cause} Set `signals`, `separator` or `decimal`.", "signals")
        return numbers

    def _check_one_signal(self, numbers: list[int]) -> None:
        """In x1, y1, x2, y2, neither all the columns nor those of x are plainly the series."""
        match self._families(numbers).most_common(2):
            case [(one, count), (other, as_many)] if count == as_many > 1:
                cause = f"The columns hold the steps of both {one!r} and {other!r}. Name those of"
                raise unclear(f"{cause} one in `signals`, or give each a row.", "signals")

    def _steps(self, positions: list[int]) -> list[int]:
        """The columns that are named like successive steps, if they are most of them."""
        family = self._family(positions)
        steps = [p for p in positions if step_family(self._names[p]) == family]
        enough = len(steps) >= SHORTEST_ROW or (len(steps) > 1 and 2 * len(steps) >= len(positions))
        if family is None or not enough:
            return []
        # A name in between, such as a month in another language, is a step too.
        inner = (p for p in positions if steps[0] < p < steps[-1] and self._kinds[p] != "word")
        ends = [p for p in positions if family == "calendar" and self._plain[p] in DECEMBER]
        return sorted({*steps, *inner, *ends})

    def _in_order(self, steps: list[int]) -> list[int]:
        """By their numbers, since a table may have been sorted as text: t1, t10, t2."""
        names = [self._names[p].lower() for p in steps]
        found = [re.fullmatch(r"([a-z_ ]*)(\d{1,9})", name) for name in names]
        numbers = {p: int(one[2]) for p, one in zip(steps, found, strict=True) if one}
        # Lags count back from the present, and a number that repeats goes by its place.
        if len(set(numbers.values())) < len(steps) or any("lag" in name for name in names):
            return steps
        # Weeks and hours start again: w51, w52, w1.
        given = np.array([*numbers.values()])
        if self._family(steps) in CYCLES and (given > np.roll(given, -1)).sum() == 1:
            return steps
        return sorted(steps, key=numbers.__getitem__)

    def _family(self, positions: list[int]) -> str | None:
        families = self._families(positions)
        return families.most_common(1)[0][0] if families else None

    def _families(self, positions: list[int]) -> Counter[str]:
        return Counter(filter(None, (step_family(self._names[p]) for p in positions)))

    def _check_names(self, plan: Plan) -> None:
        named = plan.metadata + (plan.signals if plan.layout == "signals" else [])
        for name, count in Counter(self._names[p] for p in named).items():
            if count > 1 or not name:
                what = f"Two columns are named {name!r}" if name else "A column has no name"
                raise unclear(f"{what}. Name it, or `ignore` it by its number.", "ignore")

    @staticmethod
    def _rows_or_columns() -> Invalid:
        cause = "The series may be in the rows or in the columns. Set `layout` to series for rows"
        return unclear(f"{cause}, or to signals for columns.", "layout")
