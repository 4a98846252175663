"""A series' values in the form that the API gives them."""

from typing import Any

import msgspec

from app.methods.outlines import outline
from app.methods.series import UNNAMED, Channel, Series

# Writes arrays as lists, and NaN as null.
JSON = msgspec.json.Encoder(enc_hook=lambda array: array.tolist())


def signal_json(series: Series) -> dict[str, Any]:
    signal: dict[str, Any] = {} if series.vector is None else {"vector": series.vector}
    if [channel.name for channel in series.channels] == [UNNAMED]:
        return _points_json(series.channels[0]) | signal
    channels = [{"name": channel.name, **_points_json(channel)} for channel in series.channels]
    return {"channels": channels, **signal} if channels else signal


def outline_json(channel: Channel, start: int, end: int, points: int) -> dict[str, Any]:
    offsets = outline(channel.values, start, end, points)
    return {
        "name": channel.name or None,
        "offsets": offsets,
        "values": channel.values[offsets],
        "times": None if channel.times is None else channel.times[offsets],
        "dated": bool(channel.timestamps),
    }


def _points_json(channel: Channel) -> dict[str, Any]:
    points: dict[str, Any] = {"values": channel.values}
    if channel.timestamps:
        points["timestamps"] = channel.timestamps
    elif channel.times is not None:
        points["times"] = channel.times
    return points
