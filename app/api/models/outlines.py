"""Series thinned for plotting."""

from typing import Annotated

from pydantic import BaseModel, Field

from app.api.models.base import Metadata, Request, SeriesId, example
from app.limits import MAX_CHANNELS, MAX_PAGE, MAX_POINTS
from app.methods.spec import Text


class OutlineRequest(Request):
    model_config = example({"ids": ["a"], "points": 200})

    ids: list[SeriesId] = Field(min_length=1, max_length=MAX_PAGE, fail_fast=True)
    channels: Annotated[list[Text], Field(min_length=1, max_length=MAX_CHANNELS)] | None = None
    start: int = Field(0, ge=0, le=MAX_POINTS)
    end: int = Field(MAX_POINTS, ge=0, le=MAX_POINTS, description="Exclusive.")
    points: int = Field(1000, ge=2, le=10_000, description="Per channel, at most.")


class ChannelOutline(BaseModel):
    name: str | None
    offsets: list[int]
    values: list[float | None]
    times: list[float | None] | None = Field(description="In seconds.")
    dated: bool = Field(description="Whether the times count from 1970, in UTC.")


class SeriesOutline(BaseModel):
    id: str
    label: str | None
    metadata: Metadata
    length: int
    outlines: list[ChannelOutline]


class Outlines(BaseModel):
    model_config = example(
        {"items": [{"id": "a", "label": None, "metadata": {}, "length": 0, "outlines": []}]}
    )

    items: list[SeriesOutline]
