"""The binary forms of series and arrays: MessagePack and safetensors, never pickle."""

import hashlib
from collections.abc import Sequence

import msgspec
import numpy as np
import safetensors.numpy

from app.methods.arrays import Arrays, Floats
from app.methods.series import Channel, Series
from app.methods.stamps import UtcStamps

CHUNK_BYTES = 1 << 20
_FLOAT = np.dtype("<f8")
_series = msgspec.msgpack.Decoder(
    tuple[list[tuple[str, bytes, bytes | None, list[str] | bool | None]], bytes | None]
)


def encode_series(series: Series) -> bytes:
    channels = [
        (name, _float_bytes(values), _float_bytes(times), _spelt(stamps))
        for name, values, times, stamps in series.channels
    ]
    return msgspec.msgpack.encode((channels, _float_bytes(series.vector)))


def decode_series(data: bytes) -> Series:
    encoded, vector = _series.decode(data)
    channels = [
        Channel(name, np.frombuffer(values, _FLOAT), _floats(times), _stamps(times, stamps))
        for name, values, times, stamps in encoded
    ]
    return Series(tuple(channels), _floats(vector))


def digest(encoded: bytes) -> int:
    """Recognises identical values, and orders series independently of how they arrived."""
    return int.from_bytes(hashlib.sha256(encoded).digest()[:8], signed=True)


def encode_arrays(arrays: Arrays) -> bytes:
    return safetensors.numpy.save({name: np.ascontiguousarray(a) for name, a in arrays.items()})


def decode_arrays(data: bytes) -> Arrays:
    return safetensors.numpy.load(data)


def chunks(data: bytes) -> list[bytes]:
    return [data[start : start + CHUNK_BYTES] for start in range(0, len(data), CHUNK_BYTES)]


def _float_bytes(values: Floats | None) -> bytes | None:
    return None if values is None else values.astype(_FLOAT, copy=False).tobytes()


def _spelt(stamps: Sequence[str] | None) -> Sequence[str] | bool | None:
    return None if stamps is None else isinstance(stamps, UtcStamps) or stamps


def _floats(data: bytes | None) -> Floats | None:
    return None if data is None else np.frombuffer(data, _FLOAT)


def _stamps(times: bytes | None, stamps: list[str] | bool | None) -> Sequence[str] | None:
    """True stands for the usual spelling."""
    return UtcStamps(np.frombuffer(times or b"", _FLOAT)) if isinstance(stamps, bool) else stamps
