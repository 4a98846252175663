"""Metadata objects, which are stored as JSON text."""

import sys
from typing import Any

import msgspec

from app.errors import Invalid
from app.limits import MAX_METADATA_BYTES, MAX_METADATA_DEPTH


def encode(series_id: str, metadata: dict[str, Any]) -> str:
    fault = _fault(metadata, MAX_METADATA_DEPTH)
    encoded = b"" if fault else msgspec.json.encode(metadata)
    if len(encoded) > MAX_METADATA_BYTES:
        fault = f"is larger than {MAX_METADATA_BYTES} bytes"
    if fault:
        detail = f"Series {series_id!r}: its metadata {fault}."
        raise Invalid("invalid_metadata", detail, series=series_id, field="metadata")
    return encoded.decode()


def merged(old: Any, patch: Any) -> Any:
    """JSON Merge Patch (RFC 7396): objects merge, null removes a key, anything else replaces."""
    if not isinstance(patch, dict):
        return patch
    old = old if isinstance(old, dict) else {}
    result = old | {key: merged(old.get(key), value) for key, value in patch.items()}
    return {key: value for key, value in result.items() if patch.get(key, True) is not None}


def _fault(value: Any, depth_left: int) -> str | None:
    if isinstance(value, dict | list):
        if not depth_left:
            return f"is nested more than {MAX_METADATA_DEPTH} deep"
        for item in value.values() if isinstance(value, dict) else value:
            if fault := _fault(item, depth_left - 1):
                return fault
    elif isinstance(value, int | float) and not abs(value) <= sys.float_info.max:
        return "holds a number that is NaN, infinite or too large"
    return None
