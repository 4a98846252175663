"""A series' values, as they are sent and as they are returned."""

from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from app.api.models.base import Request
from app.limits import MAX_CHANNELS, MAX_DIMENSIONS, MAX_MAGNITUDE, MAX_POINTS
from app.methods.series import UNNAMED, Channel, Series
from app.methods.spec import Text
from app.methods.stamps import seconds_of, stamps_of

Number = Annotated[float, Field(ge=-MAX_MAGNITUDE, le=MAX_MAGNITUDE)]
_POINTS = Field(min_length=1, max_length=MAX_POINTS, fail_fast=True)
Values = Annotated[list[Number | None], _POINTS, Field(description="Null is a missing value.")]


class Timed(Request):
    times: Annotated[list[Number], _POINTS] | None = Field(None, description="In seconds.")
    timestamps: Annotated[list[Annotated[str, Field(max_length=64)]], _POINTS] | None = Field(
        None, description="RFC 3339, instead of `times`. UTC where no offset is given."
    )

    def check_times(self, values: list[float | None]) -> None:
        if self.times and self.timestamps:
            raise ValueError("give times or timestamps, not both")
        if (moments := self.times or self.timestamps) and len(moments) != len(values):
            field = "times" if self.times else "timestamps"
            raise ValueError(f"it has {len(values)} values but {len(moments)} {field}")
        for timestamp in self.timestamps or ():
            seconds_of(timestamp)

    def channel(self, name: str, values: list[float | None]) -> Channel:
        numbers = np.fromiter(values, np.float64, len(values))
        if self.timestamps:
            seconds = np.array(list(map(seconds_of, self.timestamps)))
            return Channel(name, numbers, seconds, stamps_of(seconds, self.timestamps))
        return Channel(name, numbers, np.array(self.times, np.float64) if self.times else None)


class NamedChannel(Timed):
    name: Text
    values: Values

    @model_validator(mode="after")
    def _check(self) -> Self:
        self.check_times(self.values)
        return self


class Signal(Timed):
    """Either `values`, or named `channels`. A `vector` may stand beside them, or alone."""

    values: Values | None = None
    channels: (
        Annotated[list[NamedChannel], Field(min_length=1, max_length=MAX_CHANNELS, fail_fast=True)]
        | None
    ) = None
    vector: (
        Annotated[list[Number], Field(min_length=1, max_length=MAX_DIMENSIONS, fail_fast=True)]
        | None
    ) = Field(None, description="Your own description of the series, for the `vector` view.")

    def check_signal(self) -> None:
        self.check_layout()
        if self.values and self.values[0] is not None:
            return
        rows = [self.values] if self.values else [channel.values for channel in self.channels or ()]
        if rows and all(value is None for row in rows for value in row):
            raise ValueError("all its values are missing")

    def check_layout(self) -> None:
        if self.channels is None:
            if self.values is None:
                if self.vector and not (self.times or self.timestamps):
                    return
                raise ValueError("give values or channels")
            if self.times or self.timestamps:
                self.check_times(self.values)
        elif self.values or self.times or self.timestamps:
            raise ValueError("with channels, the values and times go inside each channel")
        elif len({channel.name for channel in self.channels}) < len(self.channels):
            raise ValueError("two of its channels have the same name")

    def series(self) -> Series:
        vector = np.array(self.vector, np.float64) if self.vector else None
        if self.values:
            return Series((self.channel(UNNAMED, self.values),), vector)
        return Series(tuple(c.channel(c.name, c.values) for c in self.channels or ()), vector)
