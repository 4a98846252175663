"""The binary forms of series and arrays: MessagePack and safetensors, never pickle."""

import hashlib

import msgspec
import numpy as np
import safetensors.numpy

from app.methods.arrays import Arrays, Floats
from app.methods.series import Channel, Series

CHUNK_BYTES = 1 << 20
_FLOAT = np.dtype("<f8")
_channels = msgspec.msgpack.Decoder(list[tuple[str, bytes, bytes | None, list[str] | None]])


def encode_series(series: Series) -> bytes:
    return msgspec.msgpack.encode(
        [
            (name, _float_bytes(values), None if times is None else _float_bytes(times), stamps)
            for name, values, times, stamps in series
        ]
    )


def decode_series(data: bytes) -> Series:
    return tuple(
        Channel(
            name,
            np.frombuffer(values, _FLOAT),
            None if times is None else np.frombuffer(times, _FLOAT),
            stamps,
        )
        for name, values, times, stamps in _channels.decode(data)
    )


def digest(encoded: bytes) -> int:
    """Recognises identical values, and orders series independently of how they arrived."""
    return int.from_bytes(hashlib.sha256(encoded).digest()[:8], signed=True)


def encode_arrays(arrays: Arrays) -> bytes:
    return safetensors.numpy.save({name: np.ascontiguousarray(a) for name, a in arrays.items()})


def decode_arrays(data: bytes) -> Arrays:
    return safetensors.numpy.load(data)


def chunks(data: bytes) -> list[bytes]:
    return [data[start : start + CHUNK_BYTES] for start in range(0, len(data), CHUNK_BYTES)]


def _float_bytes(values: Floats) -> bytes:
    return values.astype(_FLOAT, copy=False).tobytes()
