"""Searches inside series, and their hits."""

from contextlib import suppress
from datetime import UTC, datetime
from typing import Annotated, Any, Literal, Self

import msgspec
from pydantic import BaseModel, Field, model_validator

from app.api.models.base import Request, example
from app.api.models.search import Hit, Query
from app.formats.signals import signal_json
from app.index.filters import Filter, conditions_of
from app.limits import MAX_CHANNELS, MAX_K, MAX_POINTS
from app.methods.series import Series
from app.methods.spec import Text
from app.service import subsequences

Offset = Annotated[int, Field(ge=0, le=MAX_POINTS)]


class PatternQuery(Query):
    """`values`, `channels`, or the `id` of a stored series with a range, which no hit overlaps."""

    start: Offset | None = None
    end: Offset | None = Field(None, description="Exclusive. By default the series' end.")

    @model_validator(mode="after")
    def _check_range(self) -> Self:
        if self.id is None and (self.start, self.end) != (None, None):
            raise ValueError("start and end go with an id")
        if self.vector:
            raise ValueError("a pattern has no vector")
        return self

    def pattern(self) -> Series | subsequences.Stretch:
        return (
            subsequences.Stretch(self.id, self.start or 0, self.end) if self.id else self.series()
        )


class SubsequenceSearch(Request):
    model_config = example({"query": {"values": [1.5, 1.8, 2, 0.5]}, "k": 10})

    query: PatternQuery
    k: int = Field(10, ge=1, le=MAX_K)
    match: Literal["shape", "level"] = Field(
        "shape", description="Euclidean distance between z-normalised windows, or plain ones."
    )
    filter: Filter | None = None
    channels: Annotated[list[Text], Field(min_length=1, max_length=MAX_CHANNELS)] | None = Field(
        None, description="Compare only these. By default all of the query's."
    )
    max_distance: float | None = Field(None, ge=0, description="Leave out hits further than this.")
    max_step: float | None = Field(
        None,
        gt=0,
        description="A longer step in time, in seconds, is a gap. By default ten usual steps.",
    )
    include_values: bool = False

    def options(self) -> subsequences.Options:
        return subsequences.Options(
            k=self.k,
            by_shape=self.match == "shape",
            conditions=conditions_of(self.filter),
            channels=self.channels or (),
            max_distance=self.max_distance,
            max_step=self.max_step,
            with_values=self.include_values,
        )


class SubsequenceHit(Hit):
    start: int
    end: int = Field(description="Exclusive.")
    start_time: float | None = Field(None, description="Of its first point, in seconds.")
    end_time: float | None = Field(None, description="Of its last point.")
    start_timestamp: str | None = Field(None, description="In UTC, if the series has timestamps.")
    end_timestamp: str | None = None


class SubsequenceHits(BaseModel):
    model_config = example(
        {
            "hits": [
                {
                    "id": "b",
                    "start": 120,
                    "end": 124,
                    "score": 0.89,
                    "distance": 0.12,
                    "label": None,
                    "metadata": {},
                }
            ]
        }
    )

    hits: list[SubsequenceHit]


def subsequence_json(hit: subsequences.Hit) -> dict[str, Any]:
    record, span, distance, times, dated, values = hit
    item = {"id": record.id, "start": span.start, "end": span.stop, "score": 1 / (1 + distance)}
    item |= {"distance": distance, "label": record.label, "metadata": msgspec.Raw(record.metadata)}
    for side, seconds in zip(("start", "end"), times, strict=False):
        item[f"{side}_time"] = seconds
        if dated:
            # An offset can carry a timestamp beyond the years 1 to 9999.
            with suppress(ValueError, OverflowError):
                item[f"{side}_timestamp"] = datetime.fromtimestamp(seconds, UTC)
    return item | signal_json(values) if values else item
