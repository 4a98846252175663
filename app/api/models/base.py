"""Types that several models share."""

import json
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, JsonValue

from app.methods.spec import Text

EXAMPLE = "x-example"
NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$"
NAME_RULE = "1 to 64 letters, digits, '.', '_' or '-', starting with a letter or digit"


class Request(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)


def example(value: JsonValue) -> ConfigDict:
    """Kept as text until the document is finished, because FastAPI drops every null from it."""
    return ConfigDict(json_schema_extra={EXAMPLE: json.dumps(value)})


def _addressable(series_id: str) -> str:
    if series_id in (".", ".."):
        raise ValueError("'.' and '..' cannot stand in a URL, so they cannot be ids")
    return series_id


SeriesId = Annotated[Text, AfterValidator(_addressable)]
CollectionName = Annotated[str, Field(pattern=NAME_PATTERN, description=f"{NAME_RULE}.")]
Metadata = dict[str, Any]
