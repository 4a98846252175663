"""A column of times as seconds: numbers, times of day, or dates as people spell them."""

from collections.abc import Callable, Iterable, Iterator
from itertools import product

import numpy as np
import polars as pl

from app.errors import Invalid
from app.formats.entries import Source, bad, shown, unclear
from app.formats.numbers import Numbers
from app.formats.options import DateOrder
from app.formats.tables import Batch, Table
from app.formats.vocabulary import MISSING, plain, unit_of
from app.methods.arrays import Floats

_CLOCKS = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S%.f %p", "%I:%M %p", "%H.%M.%S", "%H.%M"]
_TIMES = ["", *(f" {clock}{zone}" for zone in ("", "%#z") for clock in _CLOCKS)]
_NAMED = ["%d %B %Y", "%B %d %Y", "%d-%B-%Y", "%d-%B-%y", "%d %B %y", "%Y-%B-%d", "%d. %B %Y"]
_YEAR_FIRST = ["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d"]
_MONTHS = ["%Y-%m", "%m/%Y", "%B %Y", "%B-%Y", "%B-%y"]
_ELAPSED = r"^(?:(\d+) days? )?(?:(\d+):)?(\d+):([0-5]\d(?:\.\d+)?)$"
# As formats, after `_tidied`.
CLEAR = (
    [d + t for d, t in product(_YEAR_FIRST + _NAMED, _TIMES)]
    + _MONTHS
    + ["%Y%m%d %H%M%S", "%Y%m%d%H%M%S", "%Y%m%d%H%M"]
)
ORDERED: dict[DateOrder, list[str]] = {
    "dmy": [f"%d{s}%m{s}{y}{t}" for s, y, t in product("/.-", ("%Y", "%y"), _TIMES)],
    "mdy": [f"%m{s}%d{s}{y}{t}" for s, y, t in product("/.-", ("%Y", "%y"), _TIMES)],
    "ymd": [f"%y{s}%m{s}%d{t}" for s, t in product("-/.", _TIMES)],
}
UNITS = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9, "min": 1 / 60, "h": 1 / 3600, "d": 1 / 86_400}
# %Y also takes two digits, as a year in antiquity.
EARLIEST = (np.datetime64("1000-01-01") - np.datetime64("1970-01-01")) / np.timedelta64(1, "s")
DAY = 86_400
MAX_SPELLINGS = 16
DATE_NAMES = ("date", "datum", "ds")
# The starts of 1970 and of 2100.
SERIAL_DAYS = 25_569, 73_051
# Smaller numbers under `date` are years, or count steps.
LEAST_SERIAL = 3000
# What follows a year, each with the mark before it and its value when it has no column.
DATE_PARTS = {"month": "-1", "day": "-1", "hour": " 0", "minute": ":0", "second": ":0"}
COUNTING_NAMES = ("timestep", "step", "frame", "epoch", "elapsed", "elapsedtime")


class Dates:
    """`everything` gives all cells again, to look ahead for the order of day and month."""

    def __init__(self, source: Source, everything: Callable[[], Iterable[pl.Series]]) -> None:
        self._source, self._everything = source, everything
        self._order = source.options.date_order
        self._known: list[str] = []

    def seconds(self, cells: pl.Series) -> Floats:
        """NaN from the first cell that is no date."""
        if stated := self._source.options.time_format:
            self._source.note(time_format=stated)
            return _as(cells, stated.replace(".%f", "%.f"))
        seconds = _as(cells, "%Y-%m-%d %H:%M:%S")
        if not (left := np.flatnonzero(np.isnan(seconds))).size:
            return seconds
        cells = _tidied(cells.gather(left))
        seconds[left] = found = _by_any(cells, CLEAR, self._known)
        if np.isnan(found).any() and cells.str.contains(r"^\d\d?[-/.]\d\d?[-/.]").any():
            self._order = self._order or self._settle(cells)
            self._source.note(date_order=self._order)
            seconds[left] = _by_any(cells, ORDERED[self._order] + CLEAR, self._known)
        return seconds

    def _settle(self, cells: pl.Series) -> DateOrder:
        """The order that reads the furthest. Year first needs dashes, or a changing end."""
        numeric = r"^(\d\d?[-/.]\d\d?[-/.]\d+)"
        example = str(cells.str.extract(numeric).drop_nulls()[0])
        fields = cells.str.extract_groups(r"^(\d\d?)[-/.](\d\d?)[-/.](\d\d)\b").struct.unnest()
        *others, last = (field.n_unique() for field in fields)
        year_first = len(example) <= 8 and ("-" in example or last > max(others))
        orders = [order for order in ORDERED if order != "ymd" or year_first]
        differ = False
        for more in self._everything():
            dates = _tidied(more).str.extract(numeric).drop_nulls().unique(maintain_order=True)
            read = {order: _by_any(dates, ORDERED[order], []) for order in orders}
            reach = {order: np.append(np.isnan(s), True).argmax() for order, s in read.items()}
            orders = [order for order in orders if reach[order] == max(reach.values())]
            if len(orders) == 1 or reach[orders[0]] < len(dates):
                return orders[0]
            differ |= any((read[order] != read[orders[0]]).any() for order in orders)
        # Nobody writes the month first with dots.
        if not differ or ("." in example and "ymd" not in orders):
            return orders[0]
        cause = f"In dates such as {example!r}, the day or the month may come first."
        raise unclear(f"{cause} Set `date_order` to {' or '.join(orders)}.", "date_order")


class Moments:
    """`clock` is a column with the time of day beside the dates, and `parts` follow a year."""

    def __init__(
        self,
        table: Table,
        numbers: Numbers,
        position: int,
        clock: int | None,
        parts: dict[str, int],
    ) -> None:
        self._parts = parts
        self._table, self._numbers, self._position, self._clock = table, numbers, position, clock
        self._dates, options = Dates(table.source, self._all_cells), table.source.options
        name, cells = table.names[position], table.first_cells(position)
        self._unit = options.time_unit or unit_of(name)
        spelt = bool(parts or options.time_format or table.kinds[position] != "number")
        spelt |= not self._unit and is_compact_date(name, cells)
        self._of_day = not options.time_format and is_clock(cells)
        self._of_day |= table.sample.column(position).dtype == pl.Duration
        self._numeric = not spelt
        if self._numeric and not self._unit:
            self._unit = _serial_unit(name, table.sample.text(position))
        self.stamped = self._unit == "serial" if self._numeric else not self._of_day

    def of(self, batch: Batch) -> Floats:
        column = batch.column(self._position)
        if self._numeric:
            seconds = self._scaled(self._numbers.of(batch, [self._position])[0])
        elif column.dtype == pl.Duration:
            seconds = column.dt.total_nanoseconds().to_numpy() / 1e9
        elif column.dtype in (pl.Datetime, pl.Date) and self._clock is None:
            seconds = column.dt.epoch("us").to_numpy() / 1e6
        else:
            seconds = (self._times_of_day if self._of_day else self._dates.seconds)(
                self._cells(batch)
            )
        self._check_read(batch, self._position, seconds)
        if (clock := self._clock) is None or not self._numeric:
            return seconds
        if self._table.kinds[clock] == "number":
            of_day: Floats = (self._numbers.of(batch, [clock])[0] * DAY).round(3)
        else:
            of_day = self._times_of_day(batch.text(clock).fill_null(""))
        self._check_read(batch, clock, of_day)
        return seconds + of_day

    def _check_read(self, batch: Batch, position: int, seconds: Floats) -> None:
        if (wrong := np.isnan(seconds)).any():
            row = int(wrong.argmax())
            cells = self._cells(batch) if position == self._position else batch.text(position)
            cell, name = cells[row] or "", self._table.names[position]
            if cell.lower() in MISSING:
                raise bad(batch.place(row), f"the time in column {name!r} is empty.")
            cause = "is not a valid time. For an unusual spelling, set `time_format`."
            raise bad(batch.place(row), f"{shown(cell)} in column {name!r} {cause}")

    def _cells(self, batch: Batch) -> pl.Series:
        """A spelt date is joined to its clock, since one `time_format` is for both."""
        cells = batch.text(self._position)
        if self._parts:
            cells = _joined(cells, {name: batch.text(p) for name, p in self._parts.items()})
        if self._clock is not None and not self._numeric:
            cells = cells + " " + batch.text(self._clock)
        return cells.fill_null("")

    def _all_cells(self) -> Iterator[pl.Series]:
        return map(self._cells, self._table.batches(ragged=True))

    def _scaled(self, numbers: Floats) -> Floats:
        """As seconds since 1970, numbers this large would lie thousands of years ahead."""
        if not self._unit:
            size = np.nan_to_num(np.abs(numbers)).max()
            self._unit = next((unit for unit, per in UNITS.items() if size < 1e11 * per), "s")
        self._table.source.note(time_unit=self._unit)
        if self._unit == "serial":
            return ((numbers - SERIAL_DAYS[0]) * DAY).round(3)
        return numbers / UNITS[self._unit]

    def _times_of_day(self, cells: pl.Series) -> Floats:
        """Or elapsed time. Two fields are hours and minutes, unless there is a fraction."""
        cells = cells.str.replace(",", ".")
        parts = cells.str.extract_groups(_ELAPSED).struct.unnest().cast(pl.Float64).to_numpy()
        short = np.isnan(parts[:, 1]) & ~cells.str.contains(".", literal=True).to_numpy()
        seconds: Floats = np.nan_to_num(parts) @ [DAY, 3600, 60, 1] * np.where(short, 60, 1)
        if (other := np.isnan(parts[:, 3])).any():
            seconds[other] = self._dates.seconds("1970-01-01 " + cells.filter(other))
        return seconds

    def check_order(self, times: Floats) -> None:
        """Of one channel, as the file has them."""
        if self._of_day and (np.diff(times) < -DAY / 2).any():
            cause = "Times of day pass midnight, so their order is lost. Add a column of dates"
            raise unclear(f"{cause}, or `ignore` this one.", "ignore")


def is_clock(cells: pl.Series) -> bool:
    return bool(len(cells) and cells.str.contains(r"^(\d+ days? )?\d+:\d\d").all())


def is_compact_date(name: str, cells: pl.Series) -> bool:
    """Eight digits could be a count, and thirteen are milliseconds since 1970."""
    clock = r"(\d{4}|\d{6})" + "?" * (plain(name) in DATE_NAMES)
    return bool(len(cells) and cells.str.contains(rf"^(19|20)\d\d[01]\d[0-3]\d{clock}$").all())


def is_serial_date(name: str, cells: pl.Series) -> bool:
    """A spreadsheet's count of days, which is saved when a date has lost its format."""
    return plain(name) in (*DATE_NAMES, "datetime") and _all_between(cells, *SERIAL_DAYS)


def _serial_unit(name: str, cells: pl.Series) -> str | None:
    """Under any name but a date's, the same numbers could be seconds since midnight."""
    if is_serial_date(name, cells):
        return "serial"
    least = LEAST_SERIAL if plain(name) in DATE_NAMES else SERIAL_DAYS[0]
    if plain(name) not in COUNTING_NAMES and _all_between(cells, least, SERIAL_DAYS[1]):
        cause = f"Times such as {shown(cells.drop_nulls()[0])} may be a spreadsheet's dates."
        raise unclear(f"{cause} Set `time_unit` to serial, or to a unit such as s.", "time_unit")
    return None


def _all_between(cells: pl.Series, least: float, most: float) -> bool:
    numbers = cells.str.replace(",", ".").cast(pl.Float64, strict=False).drop_nulls()
    return bool(len(numbers) and numbers.is_between(least, most).all())


def _joined(years: pl.Series, parts: dict[str, pl.Series]) -> pl.Series:
    if "quarter" in parts:
        quarters = parts["quarter"].str.strip_chars_start("Qq").cast(pl.Int64, strict=False)
        parts = {"month": (3 * quarters - 2).cast(pl.String)}
    for name, usual in DATE_PARTS.items():
        years = years + usual[0] + parts.get(name, usual[1])
    return years


def _tidied(cells: pl.Series) -> pl.Series:
    cells = cells.str.replace(r"(\d)[Tt](\d)", "$1 $2").str.replace(r"(:\d\d),(\d)", "$1.$2")
    cells = cells.str.replace(r"(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? ", "")
    cells = cells.str.replace(r"(?i)\s*(utc|gmt)$|(?:^|\B)z$", "")
    return cells.str.replace_all(r"[,\s\u202f]+", " ")


def _by_any(cells: pl.Series, formats: list[str], known: list[str]) -> Floats:
    """Each spelling is found on one cell and applied to all. `known` keeps those found."""
    seconds, left = np.full(len(cells), np.nan), np.arange(len(cells))
    for _ in range(MAX_SPELLINGS):
        if not len(left):
            break
        first = cells.gather(left[:1])
        spelling = next((f for f in (*known, *formats) if not np.isnan(_as(first, f)[0])), None)
        if spelling is None:
            break
        known += [spelling] * (spelling not in known)
        seconds[left] = _as(cells.gather(left), spelling)
        left = left[np.isnan(seconds[left])]
    return seconds


def _as(cells: pl.Series, spelling: str) -> Floats:
    try:
        dates = cells.str.to_datetime(spelling, time_unit="us", time_zone="UTC", strict=False)
    except pl.exceptions.PolarsError as error:
        detail = f"`time_format` cannot be used: {str(error).splitlines()[0]}"
        raise Invalid("invalid_request", detail, field="time_format") from None
    seconds = dates.dt.epoch("us").to_numpy() / 1e6
    return np.where(seconds >= EARLIEST, seconds, np.nan)
