"""Parameters and errors that several routes have."""

from typing import Annotated

from fastapi import Path, Query

from app.api.models.base import CollectionName, SeriesId
from app.limits import MAX_PAGE

Name = Annotated[CollectionName, Path(examples=["ecg"])]
Id = Annotated[SeriesId, Path(examples=["a"])]
Cursor = Annotated[str | None, Query(description="The previous page's `next_cursor`.")]
Limit = Annotated[int, Query(ge=1, le=MAX_PAGE)]

BODY_ERRORS = (400, 413, 415)
