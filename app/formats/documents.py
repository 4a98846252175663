"""Rows that are whole series, as the API takes them or with a list per signal."""

import math
from collections.abc import Iterable, Iterator
from datetime import date
from typing import Any

import msgspec
import numpy as np

from app.formats.entries import Entry, Source, bad
from app.formats.typed import Placed
from app.methods.arrays import Floats
from app.methods.series import UNNAMED, Channel, Series
from app.methods.stamps import seconds_of, stamps_of

_ID_KEYS = ("id", "series_id", "unique_id", "item_id")
_OWN_KEYS = {*_ID_KEYS, "label", "values", "times", "time", "timestamps", "timestamp"}


def series_in_documents(source: Source, rows: Iterable[Placed]) -> Iterator[Entry]:
    source.note(layout="documents")
    for place, row in rows:
        source.report.rows += 1
        try:
            yield _entry(place, _known(row), source)
        except (ValueError, TypeError, OverflowError, msgspec.MsgspecError) as error:
            raise bad(place, f"{str(error).rstrip('.')[:200]}.") from None


def _known(row: dict[str, Any]) -> dict[str, Any]:
    """Its own keys in lower case, and without what is null or NaN."""
    return {
        key.lower() if key.lower() in _OWN_KEYS else key: cell
        for key, cell in row.items()
        if cell is not None and not (isinstance(cell, float) and math.isnan(cell))
    }


def _entry(place: str, row: dict[str, Any], source: Source) -> Entry:
    key = next((key for key in _ID_KEYS if key in row), None)
    series_id = _text("id", row.pop(key)) if key else f"{source.stem}-{source.report.rows}"
    label = _text("label", row.pop("label")) if "label" in row else None
    predicted, metadata = row.pop("predicted", False), row.pop("metadata", {})
    metadata = msgspec.json.decode(metadata) if isinstance(metadata, str) else metadata
    if not isinstance(metadata, dict) or not isinstance(predicted, bool):
        raise TypeError("metadata must be an object, and predicted true or false")
    vector = _numbers("vector", row.pop("vector")) if "vector" in row else None
    timing = {name: row.pop(name, None) for name in ("times", "timestamps")}
    for name in ("time", "timestamp"):
        if isinstance(row.get(name), list | np.ndarray) and len(row[name]):
            moments = row.pop(name)
            timing["timestamps" if isinstance(moments[0], str | date) else "times"] = moments
    if "channels" in row and "values" in row:
        raise ValueError("it has both values and channels")
    if "channels" in row:
        channels = [
            _channel(timing | one)
            for one in msgspec.convert(row.pop("channels"), list[dict[str, Any]])
        ]
    else:
        names = ["values"] if "values" in row else [n for n in row if _holds_numbers(row[n])]
        lone = len(names) == 1
        channels = [
            _channel({"name": UNNAMED if lone else n, "values": row.pop(n), **timing})
            for n in names
        ]
    rest = {
        name: cell.tolist() if isinstance(cell, np.ndarray) else cell for name, cell in row.items()
    }
    metadata = msgspec.to_builtins(rest | metadata, str_keys=True)
    return Entry(series_id, Series(tuple(channels), vector), label, metadata, place, predicted)


def _channel(given: dict[str, Any]) -> Channel:
    if unknown := given.keys() - {"name", "values", "times", "timestamps"}:
        raise ValueError(f"a channel has no field {min(unknown)!r}")
    values, times, stamps = _numbers("values", given.get("values")), None, given.get("timestamps")
    if given.get("times") is not None:
        if stamps is not None:
            raise ValueError("give times or timestamps, not both")
        times = _numbers("times", given["times"])
    elif stamps is not None:
        spelt = [s.isoformat() if isinstance(s, date) else s for s in stamps]
        times = np.array(list(map(seconds_of, msgspec.convert(spelt, list[str]))))
        stamps = stamps_of(times, spelt) if spelt else None
    if times is not None and len(times) != len(values):
        raise ValueError(f"it has {len(values)} values but {len(times)} times")
    name = given.get("name")
    return Channel(
        name if name == UNNAMED else _text("a channel's name", name), values, times, stamps
    )


def _holds_numbers(cell: Any) -> bool:
    if isinstance(cell, list):
        return any(type(item) in (int, float) for item in cell)
    return isinstance(cell, np.ndarray)


def _numbers(what: str, cell: Any) -> Floats:
    if isinstance(cell, np.ndarray):
        return cell
    if not (isinstance(cell, list) and cell and set(map(type, cell)) <= {int, float, type(None)}):
        raise TypeError(f"{what} must be a list of numbers")
    return np.array(cell, np.float64)


def _text(what: str, cell: Any) -> str:
    if not isinstance(cell, str | int | float):
        raise TypeError(f"{what} must be text")
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
