"""Opaque cursors for paged lists."""

from typing import Any

from pydantic import TypeAdapter
from pydantic_core import to_json

from app.errors import Invalid


def encode_cursor(position: object) -> str | None:
    return None if position is None else to_json(position).hex()


def decode_cursor(cursor: str | None, shape: Any) -> Any:
    try:
        return TypeAdapter(shape).validate_json(bytes.fromhex(cursor)) if cursor else None
    except ValueError:
        detail = "The cursor is not one that a page gave."
        raise Invalid("invalid_cursor", detail, field="cursor") from None
