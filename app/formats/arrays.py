"""NumPy's .npy files, and sound."""

import struct
import tokenize
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.io import wavfile

from app.formats.columns import SHORTEST_ROW
from app.formats.entries import Entry, Source, bad, too_large, unclear
from app.formats.plans import reads_as_rows
from app.limits import MAX_CHANNELS, MAX_SERIES_NUMBERS
from app.methods.arrays import Floats
from app.methods.parallel import slices
from app.methods.series import UNNAMED, Channel, Series

NUMBERS_AT_ONCE = 1_000_000

warnings.filterwarnings("ignore", "Chunk .non-data. not understood", wavfile.WavFileWarning)
warnings.filterwarnings("error", "Reached EOF prematurely", wavfile.WavFileWarning)


def series_in_npy(source: Source) -> Iterator[Entry]:
    shape = _mapped(source).shape
    single = len(shape) == 1 or (len(shape) == 2 and _time_comes_first(source, shape))
    if np.prod(shape[not single :]) > MAX_SERIES_NUMBERS:
        raise too_large(f"A series has more than {MAX_SERIES_NUMBERS} values.")
    if single:
        source.report.rows, rows = shape[0], _mapped(source).astype(np.float64)
        yield Entry(source.stem, _series(np.atleast_2d(rows.T)), None, {}, "the array")
        return
    turned, source.report.rows = len(shape) == 3 and _time_comes_first(source, shape), shape[0]
    for part in slices(shape[0], max(1, NUMBERS_AT_ONCE // int(np.prod(shape[1:])))):
        source.progress(part.start / shape[0])
        # Mapped anew, so that the pages of earlier parts are given back.
        block = _mapped(source)[part].astype(np.float64)
        for number, rows in enumerate(block, part.start + 1):
            series = _series(np.atleast_2d(rows.T if turned else rows), padded=True)
            yield Entry(f"{source.stem}-{number}", series, None, {}, f"row {number}")


def series_in_wav(source: Source) -> Iterator[Entry]:
    """Whole numbers are scaled to lie between -1 and 1, so that the bit depth does not count."""
    if source.path.stat().st_size > 4 * MAX_SERIES_NUMBERS:
        raise too_large(f"A WAV file has at most {4 * MAX_SERIES_NUMBERS} bytes.")
    try:
        rate, samples = wavfile.read(source.path)
    except (ValueError, struct.error, ArithmeticError, UnboundLocalError, Warning) as error:
        raise bad("the WAV file cannot be read", f"{str(error).rstrip('.')}.") from None
    if not (rate and len(samples)):
        raise bad("the WAV file", "it has no samples.")
    rows = np.atleast_2d(samples.T).astype(np.float64)
    if samples.dtype.kind != "f":
        half = 2.0 ** (8 * samples.itemsize - 1)
        rows = rows / half - (samples.dtype.kind == "u")
    source.report.rows, times = len(samples), np.arange(len(samples)) / rate
    channels = tuple(channel._replace(times=times) for channel in _series(rows).channels)
    yield Entry(source.stem, Series(channels), None, {"sample_rate": int(rate)}, "the sound")


def numbered_channels(count: int) -> list[str]:
    return [UNNAMED] if count == 1 else [f"c{number}" for number in range(count)]


def _series(rows: Floats, padded: bool = False) -> Series:
    if padded and np.isnan(rows[:, -1]).all():
        rows = rows[:, : np.nonzero(~np.isnan(rows))[1].max(initial=0) + 1]
    return Series(tuple(map(Channel, numbered_channels(len(rows)), np.ascontiguousarray(rows))))


def _mapped(source: Source) -> Any:
    try:
        array = np.load(source.path, mmap_mode="r", allow_pickle=False)
    except (ValueError, EOFError, OverflowError, SyntaxError, tokenize.TokenError) as error:
        raise bad("the array cannot be read", f"{str(error)[:200].rstrip('.')}.") from None
    if array.dtype.kind not in "biuf" or not 1 <= array.ndim <= 3 or not array.size:
        cause = f"it has the shape {array.shape} and type {array.dtype}"
        raise bad("the array", f"{cause}, but must hold real numbers along one to three axes.")
    return array


def _time_comes_first(source: Source, shape: tuple[int, ...]) -> bool:
    """Of the last two axes."""
    (first, second), layout = shape[-2:], source.options.layout
    if layout not in ("series", "signals"):
        if second >= first or (len(shape) == 2 and reads_as_rows(first, second)):
            layout = "series"
        elif second == 1 or (len(shape) == 3 and (second < SHORTEST_ROW or first > MAX_CHANNELS)):
            layout = "signals"
        else:
            cause = f"In an array of the shape {shape}, time may be either of the last two axes."
            raise unclear(
                f"{cause} Set `layout` to series if it is the last, or signals.", "layout"
            )
    source.note(layout=layout)
    return layout == "signals"
