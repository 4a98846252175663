"""How a file is to be read. Whatever is left out is recognised, or the file is refused."""

import codecs
from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from app.limits import MAX_CHANNELS, MAX_POINTS
from app.methods.spec import Spec, Text

Format = Literal["csv", "ucr", "ts", "jsonl", "parquet", "npy", "wav"]
ExportFormat = Literal["parquet", "csv", "jsonl"]
Layout = Literal["series", "observations", "signals", "attributes", "positions", "documents"]
DateOrder = Literal["dmy", "mdy", "ymd"]
TimeUnit = Literal["s", "ms", "us", "ns", "min", "h", "d", "serial"]
Columns = Annotated[list[Text], Field(max_length=10 * MAX_CHANNELS)]


class Options(Spec):
    """Columns are named as in the header, in any case. Without a header they are 1, 2 and so on."""

    format: Format | None = None
    layout: Layout | None = None

    id: Text | None = None
    time: Text | None = None
    channel: Text | None = None
    value: Text | None = None
    label: Text | None = None
    signals: Columns | None = Field(None, description="The columns that hold values.")
    metadata: Columns | None = None
    ignore: Columns | None = None
    apart: bool | None = Field(None, description="Each signal or group is a series of its own.")
    name: Text | None = Field(None, description="For ids that the file lacks. By default its name.")

    entity: Text | None = None
    group: Text | None = None
    segment: Text | None = Field(None, description="Each run of one value in it is a segment.")
    x: Text | None = None
    y: Text | None = None
    marking: float | None = Field(
        None, ge=0, description="Entities of different groups closer than this lose their edges."
    )
    vulnerability: Literal["removal", "local"] | None = None

    window: int | None = Field(None, ge=2, le=MAX_POINTS, description="Cut into so many points.")
    step: int | None = Field(None, ge=1, le=MAX_POINTS, description="By default the window.")

    encoding: Text | None = Field(None, description="By default UTF-8.")
    separator: Literal[",", ";", "\t", "|", " "] | None = None
    decimal: Literal[".", ","] | None = None
    header_line: int | None = Field(None, ge=0, le=1000, description="0 if there is none.")
    data_line: int | None = Field(None, ge=1, le=1000, description="The first line of data.")
    date_order: DateOrder | None = None
    time_format: Text | None = Field(None, description="As for strftime, for unusual spellings.")
    time_unit: TimeUnit | None = Field(
        None, description="Of times that are numbers. A spreadsheet's dates are serial."
    )
    totals: Literal["skip", "keep"] | None = Field(
        None, description="For rows with a name such as Total or Average."
    )

    @field_validator("encoding")
    @classmethod
    def _check_encoding(cls, name: str | None) -> str | None:
        try:
            "a".encode(name or "utf-8")
            return name and codecs.lookup(name).name
        except (LookupError, UnicodeError):
            raise ValueError("it is not an encoding such as cp1252 or utf-16") from None

    @model_validator(mode="after")
    def _check_step(self) -> Self:
        if self.step and not self.window:
            raise ValueError("step goes with window")
        return self

    def given(self) -> set[str]:
        return set(self.model_dump(exclude_none=True))
