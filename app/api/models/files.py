"""Uploaded files, and how they were read."""

from typing import Annotated, Any, Literal

from fastapi import UploadFile
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ConfigDict, Field, ValidationError, WithJsonSchema

from app.api.models.base import example
from app.api.models.outlines import SeriesOutline
from app.api.models.values import Signal
from app.formats.options import Options
from app.limits import MAX_TEXT
from app.service.importing import Upload

# Without the format, generated clients send a file as text.
File = Annotated[UploadFile, WithJsonSchema({"type": "string", "format": "binary"})]


class NewImport(BaseModel):
    model_config = ConfigDict(extra="forbid") | example({"file": "time,value\n0,1.5\n1,2\n"})

    file: File
    options: str = Field("{}", description="As JSON, with the fields of a result's `read_as`.")
    table: File | None = Field(None, description="Labels and metadata, with a row per id.")
    table_options: str = "{}"

    def uploads(self) -> tuple[Upload, Upload | None]:
        table = _upload(self.table, "table_options", self.table_options) if self.table else None
        return _upload(self.file, "options", self.options), table


class NewPreview(NewImport):
    whole: bool = Field(False, description="Return every series with its values, as for queries.")


class ReadSeries(SeriesOutline):
    signal: Signal | None = None


class ImportReport(BaseModel):
    kind: Literal["import"]
    dry_run: bool
    read_as: Options = Field(description="What was recognised, and what was given.")
    rows: int
    series: int
    points: int
    channels: list[str]
    labelled: int
    created: int
    updated: int
    unordered_times: int = Field(description="Steps back in time, before sorting.")
    repeated_times: int = Field(description="Points at the same time as another. All are kept.")
    points_left_out: int = Field(description="Those that are in no window or segment.")
    skipped_totals: int = Field(description="Rows that sum up others, and were left out.")
    unmatched_rows: int = Field(description="Rows of labels and metadata whose id no series has.")
    items: list[ReadSeries] = Field(description="The first few.")


def _upload(file: UploadFile, field: str, options: str) -> Upload:
    try:
        parsed = Options.model_validate_json(options.strip() or "{}")
    except ValidationError as error:
        errors: list[Any] = [{**e, "loc": ("body", field, *e["loc"])} for e in error.errors()]
        raise RequestValidationError(errors) from None
    return Upload((file.filename or "").replace("\0", "")[-MAX_TEXT:], file.file, parsed)
