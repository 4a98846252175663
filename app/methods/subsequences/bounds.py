"""Lower bounds on a pattern's squared distance to every window of a tape.

The products come from FFTs in float32. Each block is centred and scaled first, and the error that
remains is taken off, so the bounds hold at any offset and beside any spike.
"""

from typing import Any

import numpy as np
from scipy import fft

from app.methods.arrays import Floats, Ints, Mask
from app.methods.parallel import kernel, parallel_map, slices
from app.methods.subsequences.pattern import Pattern

# Windows that share one bound.
CELL = 64
# Blocks are this long, or a few patterns long, and so many numbers are transformed at once.
BLOCK, PATTERNS_PER_BLOCK, TASK = 2048, 6, 1 << 16
# As shares of a block's norm and of its sum of squares.
PRODUCT_ERROR, SUM_ERROR = 2e-6, 1e-11
GAP = 1 << 32


def cell_bounds(tape: Floats, channels: Ints, pattern: Pattern, blocked: Mask) -> Floats:
    """For each cell of window starts, the least bound among those that are not blocked."""
    length, windows = pattern.length, len(blocked)
    spare = max(BLOCK - length, min((PATTERNS_PER_BLOCK - 1) * length, max(length, TASK)))
    size = fft.next_fast_len(length + min(spare, windows + CELL), real=True)
    hop = (size - length + 1) // CELL * CELL
    filters = fft.rfft(pattern.shapes.astype(np.float32), size).conj()
    least = np.empty(-(-windows // CELL))

    def bound(part: slice) -> None:
        first, count = part.start * hop, part.stop - part.start
        blocks, frames = np.empty((count, size), np.float32), np.empty((count, 3))
        squares = np.zeros((count, hop))
        for n, channel in enumerate(channels):
            values = tape[channel, first : windows + length - 1]
            _frame(values, hop, blocks, frames)
            spectra = fft.rfft(blocks)
            spectra *= filters[n]
            products = fft.irfft(spectra, size, overwrite_x=True)
            moments = pattern.means[n], pattern.deviations[n]
            _add_bounds(values, frames, products, length, *moments, pattern.by_shape, squares)
        _least(squares.ravel(), blocked[first : first + squares.size], least[first // CELL :])

    parallel_map(bound, slices(-(-windows // hop), max(1, TASK // size)))
    return least


@kernel
def _frame(values: Floats, hop: int, blocks: Floats, frames: Floats) -> None:
    """Blocks get centred, scaled values, and frames their centre, scale and sum of squares."""
    for b in range(len(blocks)):
        part, block = values[b * hop : b * hop + blocks.shape[1]], blocks[b]
        total = seen = extent = energy = 0.0
        for t in range(len(part)):
            total += part[t] if part[t] == part[t] else 0.0
            seen += 1.0 if part[t] == part[t] else 0.0
        centre = total / max(seen, 1)
        for t in range(len(part)):
            extent += abs(part[t] - centre) if part[t] == part[t] else 0.0
        scale = max(extent / max(seen, 1), 1e-300)
        for t in range(len(part)):
            block[t] = value = (part[t] - centre) / scale if part[t] == part[t] else 0.0
            energy += value * value
        block[len(part) :] = 0
        frames[b, 0], frames[b, 1], frames[b, 2] = centre, scale, energy


@kernel
def _add_bounds(
    values: Floats,
    frames: Floats,
    products: Floats,
    length: int,
    mean: float,
    deviation: float,
    by_shape: bool,
    squares: Floats,
) -> None:
    hop, size = squares.shape[1], products.shape[1]
    sums, energies = np.zeros(size + 1), np.zeros(size + 1)
    # Counts changes of value in its low half and gaps in its high half.
    events = np.zeros(size + 1, np.int64)
    for b in range(len(squares)):
        part, (centre, scale, energy) = values[b * hop : b * hop + size], frames[b]
        _accumulate(part, centre, scale, sums[1:], energies[1:], events[1:])
        later_sums, later_energies, later_events = sums[length:], energies[length:], events[length:]
        inner_events, found, product = events[1:], squares[b], products[b]
        slack, error = SUM_ERROR * energy, PRODUCT_ERROR * np.sqrt(energy * length)
        own = float(length) if deviation > 0 else 0.0
        for i in range(min(hop, len(part) - length + 1)):
            total = later_sums[i] - sums[i]
            spread = max(later_energies[i] - energies[i] - total * total / length - slack, 0.0)
            high = product[i] + error
            if by_shape:
                # No correlation above 0 is ever understated, and the others count as 0.
                agreement = np.float32(max(high, 0.0)) / np.sqrt(
                    np.float32(spread * length + 1e-30)
                )
                square = length + own * (1 - 2.00001 * agreement)
                square = own if later_events[i] == inner_events[i] else square
            else:
                shift = max(abs(total * scale / length + (centre - mean)) - 1e-15 * abs(mean), 0.0)
                varying = (spread * scale - 2 * high * deviation) * scale
                square = varying + length * (deviation**2 + shift**2) * (1 - 1e-9)
            gapless = later_events[i] - events[i] < GAP
            found[i] += max(square, 0.0) if gapless else np.inf


@kernel
def _accumulate(
    part: Floats, centre: float, scale: float, sums: Floats, energies: Floats, events: Any
) -> None:
    total, energy, count, last = 0.0, 0.0, 0, part[0]
    for t in range(len(part)):
        present = part[t] == part[t]
        value = (part[t] - centre) / scale if present else 0.0
        total, energy = total + value, energy + value * value
        count, last = count + (int(part[t] != last) if present else GAP), part[t]
        sums[t], energies[t], events[t] = total, energy, count


@kernel
def _least(squares: Floats, blocked: Mask, least: Floats) -> None:
    """Floats that are not negative sort as their bits do, and integer minima vectorise."""
    bits, found, none = (
        squares.view(np.int64),
        least.view(np.int64),
        np.float64(np.inf).view(np.int64),
    )
    for cell in range(-(-len(blocked) // CELL)):
        part, closed, best = bits[cell * CELL :], blocked[cell * CELL : (cell + 1) * CELL], none
        for i in range(len(closed)):
            best = min(best, none if closed[i] else part[i] & 0x7FFFFFFFFFFFFFFF)
        found[cell] = best
