"""Lower bounds on a pattern's squared distance to every window of a tape.

The products come from FFTs in float32. Each block is centred and scaled first, and the error that
remains is taken off, so the bounds hold at any offset and beside any spike.
"""

from collections.abc import Sequence

import numpy as np
from scipy import fft

from app.methods.arrays import Floats, Mask
from app.methods.parallel import kernel, parallel_map, slices
from app.methods.subsequences.pattern import Pattern

# Windows that share one bound.
CELL = 64
# Blocks are this long, or a few patterns long, and so many numbers are transformed at once.
BLOCK, PATTERNS_PER_BLOCK, TASK = 4096, 4, 1 << 17
# As shares of a block's norm, of its sum of squares, and of the pattern's mean.
PRODUCT_ERROR, SUM_ERROR, LEVEL_ERROR = 2e-6, 1e-11, 1e-15


def cell_bounds(tape: Sequence[Floats], pattern: Pattern, blocked: Mask) -> Floats:
    """For each cell of window starts, the least bound among those that are not blocked."""
    length, windows = pattern.length, len(blocked)
    wanted = max(BLOCK, min(PATTERNS_PER_BLOCK * length, TASK), 2 * length)
    size = 1 << (min(wanted, windows + length + CELL) - 1).bit_length()
    hop = (size - length + 1) // CELL * CELL
    filters = fft.rfft(pattern.shapes.astype(np.float32), size).conj()
    least = np.empty(-(-windows // CELL))

    def bound(part: slice) -> None:
        first, count = part.start * hop, part.stop - part.start
        blocks, frames = np.empty((count, size), np.float32), np.empty((count, 3))
        squares = np.zeros((count, hop))
        for n, track in enumerate(tape):
            values = track[first:]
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
        centre, extent, energy = _first_present(part), 0.0, 0.0
        for t in range(len(part)):
            extent += abs(part[t] - centre) if part[t] == part[t] else 0.0
        scale = max(extent / len(part), 1e-300)
        gain = 1 / scale
        for t in range(len(part)):
            block[t] = value = (part[t] - centre) * gain if part[t] == part[t] else 0.0
            energy += value * value
        block[len(part) :] = 0
        frames[b, 0], frames[b, 1], frames[b, 2] = centre, scale, energy


@kernel
def _first_present(part: Floats) -> float:
    for value in part:
        if value == value:
            return float(value)
    return 0.0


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
    totals, spreads, found = np.empty(hop), np.empty(hop), np.empty(hop)
    for b in range(len(squares)):
        part, (centre, scale, energy) = values[b * hop : b * hop + size], frames[b]
        count, product, added = min(hop, len(part) - length + 1), products[b], squares[b]
        _accumulate(part, centre, 1 / scale, sums[1:], energies[1:])
        later_sums, later_energies, slack = sums[length:], energies[length:], SUM_ERROR * energy
        for i in range(count):
            totals[i] = total = later_sums[i] - sums[i]
            spread = later_energies[i] - energies[i] - total * total * (1 / length) - slack
            spreads[i] = spread if spread > 0 else 0.0
        error = PRODUCT_ERROR * np.sqrt(energy * length)
        if by_shape:
            _by_shape(product, error, spreads[:count], length, deviation > 0, found)
        else:
            level = centre - mean
            for i in range(count):
                shift = abs(totals[i] * (scale / length) + level) - LEVEL_ERROR * abs(mean)
                varying = (spreads[i] * scale - 2 * (product[i] + error) * deviation) * scale
                steady = deviation * deviation + (shift * shift if shift > 0 else 0.0)
                found[i] = varying + length * steady * (1 - SUM_ERROR)
        _settle_runs(part, length, by_shape, deviation > 0, found[:count])
        for i in range(count):
            added[i] += found[i] if found[i] > 0 else 0.0


@kernel
def _accumulate(part: Floats, centre: float, gain: float, sums: Floats, energies: Floats) -> None:
    for t in range(len(part)):
        sums[t] = (part[t] - centre) * gain if part[t] == part[t] else 0.0
    total = energy = 0.0
    for t in range(len(part)):
        total, energy = total + sums[t], energy + sums[t] * sums[t]
        sums[t], energies[t] = total, energy


@kernel
def _by_shape(
    products: Floats, error: float, spreads: Floats, length: int, varies: bool, found: Floats
) -> None:
    """No correlation above 0 is ever understated, and the others count as 0."""
    own, tiny = float(length) if varies else 0.0, np.float32(1e-30)
    for i in range(len(spreads)):
        high = products[i] + np.float32(error)
        agreement = (high if high > 0 else tiny) / np.sqrt(np.float32(spreads[i] * length) + tiny)
        found[i] = length + own * (1 - (2 + PRODUCT_ERROR) * agreement)


@kernel
def _settle_runs(part: Floats, length: int, by_shape: bool, varies: bool, found: Floats) -> None:
    """Windows with a gap, and flat ones, have known distances. Most blocks have neither."""
    following, gaps, repeats = part[1:], 0, 0
    for t in range(len(following)):
        gaps += following[t] != following[t]
        repeats += following[t] == part[t]
    if not gaps and part[0] == part[0] and repeats < length - 1:
        return
    gapless = flat = 0
    for t in range(len(found) + length - 1):
        gapless = gapless + 1 if part[t] == part[t] else 0
        flat = flat + 1 if t and part[t] == part[t - 1] else 1
        if t >= length - 1 and gapless < length:
            found[t - length + 1] = np.inf
        elif by_shape and flat >= length:
            found[t - length + 1] = length * varies


@kernel
def _least(squares: Floats, blocked: Mask, least: Floats) -> None:
    """Floats that are not negative sort as their bits do, and integer minima vectorise."""
    bits, found = squares.view(np.int64), least.view(np.int64)
    none = np.float64(np.inf).view(np.int64)
    for cell in range(-(-len(blocked) // CELL)):
        part, closed, best = bits[cell * CELL :], blocked[cell * CELL : (cell + 1) * CELL], none
        for i in range(len(closed)):
            best = min(best, none if closed[i] else part[i] & 0x7FFFFFFFFFFFFFFF)
        found[cell] = best
