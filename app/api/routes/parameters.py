"""Parameters and errors that several routes have."""

from typing import Annotated, Any

from fastapi import Path, Query
from fastapi.exceptions import RequestValidationError
from pydantic import Field, TypeAdapter, ValidationError

from app.api.models.base import CollectionName, SeriesId
from app.limits import MAX_PAGE
from app.methods.spec import Text

Name = Annotated[CollectionName, Path(examples=["ecg"])]
Id = Annotated[SeriesId, Path(examples=["a"])]
JobId = Annotated[Text, Path(examples=["9f8c1b6e2d4a4c0f8a1e5b7d3c6f2a90"])]
Cursor = Annotated[str | None, Query(description="The previous page's `next_cursor`.")]
Limit = Annotated[int, Query(ge=1, le=MAX_PAGE)]

BODY_ERRORS = (400, 413, 415)


def binary(*media_types: str) -> dict[str, Any]:
    """A reply that is a file. Client generators fall back on the type that is added."""
    file = {"schema": {"type": "string", "format": "binary"}, "example": "bytes"}
    return {"content": dict.fromkeys(("application/octet-stream", *media_types), file)}


PNG = binary("image/png")


def spec_from_text(union: Any, tag: str, field: str, text: str) -> Any:
    """Where only text can be sent, a method is given by its name, or by its settings as JSON."""
    adapter: TypeAdapter[Any] = TypeAdapter(Annotated[union, Field(discriminator=tag)])
    try:
        if text.lstrip().startswith("{"):
            return adapter.validate_json(text)
        return adapter.validate_python({tag: text.strip().lower()})
    except ValidationError as error:
        errors = [{**e, "loc": ("text", field, *e["loc"][1:])} for e in error.errors()]
        raise RequestValidationError(errors) from None
