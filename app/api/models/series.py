"""Stored series."""

from typing import Annotated, Any, Literal, Self

import msgspec
from pydantic import BaseModel, Field, model_validator

from app.api.models.base import Metadata, Request, SeriesId, example
from app.api.models.values import Signal
from app.formats.signals import signal_json
from app.index.filters import Filter
from app.limits import MAX_BATCH, MAX_POINTS
from app.methods.series import Series
from app.methods.spec import Text
from app.store.series import Record

_BATCH = Field(min_length=1, max_length=MAX_BATCH, fail_fast=True)


class NewSeries(Signal):
    id: SeriesId
    label: Text | None = None
    metadata: Metadata | None = None
    predicted: bool = Field(False, description="The label is a classifier's, and not learned from.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        self.check_signal()
        return self


class Upsert(Request):
    model_config = example(
        {"series": [{"id": "a", "values": [1.5, None, 2, 0.5], "metadata": {"site": "north"}}]}
    )

    series: Annotated[list[NewSeries], _BATCH]


class Upserted(BaseModel):
    model_config = example({"created": 1, "updated": 0, "searchable": True})

    created: int
    updated: int
    searchable: bool


class Append(Signal):
    model_config = example({"id": "a", "offset": 4, "values": [0.7, 0.9]})

    id: SeriesId
    offset: int = Field(
        ge=0, le=MAX_POINTS, description="Where the points go: the length that the channels had."
    )

    def model_post_init(self, _: Any) -> None:
        """Not a validator, which would read a large body's timestamps again on the event loop."""
        if self.vector:
            raise ValueError("a vector cannot be appended to")
        self.check_layout()


class Appended(BaseModel):
    model_config = example({"appended": 2, "length": 6, "searchable": True})

    appended: int = Field(description="Points per channel that were new. 0 after a retry.")
    length: int = Field(description="The offset for the next append.")
    searchable: bool = Field(description="Whether whole-series search reflects them too.")


class SeriesPatch(Request):
    """A JSON Merge Patch: what is left out stays, and null removes."""

    model_config = example({"label": "normal", "metadata": {"checked": True}})

    label: Text | None = None
    metadata: Metadata | None = None


class Deletion(Request):
    model_config = example({"filter": [{"field": "site", "eq": "north"}]})

    ids: Annotated[list[SeriesId], _BATCH] | None = None
    filter: Filter | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.ids is None) == (self.filter is None) or self.filter == []:
            raise ValueError("give either ids, or a filter with at least one condition")
        return self


class Deleted(BaseModel):
    model_config = example({"deleted": 12})

    deleted: int


_STORED: dict[str, Any] = {"id": "a", "values": [1.5, None, 2], "label": None, "metadata": {}}


class StoredSeries(Signal):
    model_config = example(_STORED)

    id: str
    label: str | None
    predicted: bool = Field(False, description="A classifier wrote the label.")
    metadata: Metadata
    state: Literal["pending", "searchable", "failed"] | None = Field(
        None, description="In listings only."
    )
    length: int | None = Field(None, description="Of its longest channel. In listings only.")
    error: str | None = Field(None, description="Why it could not be embedded.")


class SeriesPage(BaseModel):
    model_config = example({"items": [_STORED], "next_cursor": None})

    items: list[StoredSeries]
    next_cursor: str | None


def series_json(record: Record, values: Series | None) -> dict[str, Any]:
    signal = signal_json(values) if values else {}
    return {
        "id": record.id,
        **signal,
        "label": record.label,
        "metadata": msgspec.Raw(record.metadata),
        **({"predicted": True} if record.predicted else {}),
    }
