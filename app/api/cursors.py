"""Opaque cursors for paged lists."""

import base64

from app.errors import Invalid


def encode_cursor(position: str | None) -> str | None:
    return None if position is None else base64.b16encode(position.encode()).decode()


def decode_cursor(cursor: str | None) -> str:
    try:
        position = base64.b16decode(cursor or "").decode()
        if "\x00" not in position:
            return position
    except ValueError:
        pass
    raise Invalid("invalid_cursor", "The cursor is not one that a page gave.", field="cursor")
