"""Series thinned for plotting."""

from pydantic import BaseModel, Field


class ChannelOutline(BaseModel):
    name: str | None
    offsets: list[int]
    values: list[float | None]
    times: list[float | None] | None = Field(description="In seconds.")
    dated: bool = Field(description="Whether the times count from 1970, in UTC.")
