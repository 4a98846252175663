"""The best windows that do not overlap, found by computing only those that their bounds allow."""

import heapq
from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np
from numba.typed import List

from app.errors import Invalid
from app.limits import MAX_WINDOW_STEPS
from app.methods.arrays import Floats, Ints, Mask
from app.methods.parallel import kernel
from app.methods.subsequences.bounds import CELL, cell_bounds
from app.methods.subsequences.pattern import Pattern

# Squared distances between shapes that differ by this much per point differ only by rounding.
TIE = 1e-20


def matches(
    tape: Sequence[Floats], avoided: Sequence[Ints], pattern: Pattern, count: int, limit: float
) -> list[tuple[float, int]]:
    """Distances and starts on a tape with a track per channel of the pattern, best first.

    No window touches a (start, stop) row of `avoided`, or spans the place of an empty one.
    """
    blocked = np.zeros(len(tape[0]) - pattern.length + 1, bool)
    for stretches in avoided:
        _block(blocked, stretches, pattern.length)
    bounds = cell_bounds(tape, pattern, blocked)
    wanted = pattern.shapes if pattern.by_shape else pattern.values
    order = bounds.argsort()
    order = order[: max(2 * count, int(MAX_WINDOW_STEPS / (CELL * wanted.size)))]
    tracks = reduce(_with_track, tape[1:], _first_track(tape[0]))
    found, finished = _best(tracks, wanted, pattern.by_shape, bounds, order, blocked, count, limit)
    if not finished:
        detail = "Too many windows match about equally well. Use a shorter pattern or max_distance."
        raise Invalid("limit_exceeded", detail, field="query")
    return found


@kernel
def _first_track(track: Floats) -> Any:
    """Kernels are cached, where the list's own methods would be compiled by every process."""
    return List([track])


@kernel
def _with_track(tracks: Any, track: Floats) -> Any:
    tracks.append(track)
    return tracks


@kernel
def _block(blocked: Mask, stretches: Ints, length: int) -> None:
    """The stretches are in order."""
    done = 0
    for start, stop in stretches:
        blocked[max(start - length + 1, done) : stop] = True
        done = stop


@kernel
def _best(
    tracks: Sequence[Floats],
    wanted: Floats,
    by_shape: bool,
    bounds: Floats,
    order: Ints,
    blocked: Mask,
    count: int,
    limit: float,
) -> tuple[list[tuple[float, int]], bool]:
    """Opens cells in the given order, and says whether those were enough."""
    length, found, opened = wanted.shape[1], [(0.0, 0)][:0], 0
    computed, steps, totals = [(np.inf, 0)], np.empty(length), np.empty(CELL)
    tie = TIE * wanted.size * by_shape
    while len(found) < count:
        square, start = computed[0]
        if opened == len(order) < len(bounds):
            return found, False
        bound = bounds[order[opened]] if opened < len(order) else np.inf
        if min(square, bound) == np.inf or np.sqrt(min(square, bound)) > limit:
            break
        if bound < square - tie:
            start, opened = order[opened] * CELL, opened + 1
        else:
            heapq.heappop(computed)
            if not blocked[start]:
                found.append((np.sqrt(square), start))
                blocked[max(0, start - length + 1) : start + length] = True
        # A cell offers its best window that is still free.
        first, best = start // CELL * CELL, (np.inf, 0)
        windows, totals[:] = range(first, min(first + CELL, len(blocked))), 0
        for n, track in enumerate(tracks):
            for i in windows:
                if not blocked[i]:
                    totals[i - first] += _square(track[i : i + length], wanted[n], by_shape, steps)
        for i in windows:
            if not blocked[i] and totals[i - first] < best[0]:
                best = totals[i - first], i
        if best[0] < np.inf:
            heapq.heappush(computed, best)
    return found, True


@kernel
def _square(window: Floats, wanted: Floats, by_shape: bool, steps: Floats) -> float:
    """NaN across a gap. Differences from the first value lose nothing to a large offset."""
    total = extent = energy = square = 0.0
    if not by_shape:
        for t in range(len(wanted)):
            square += (window[t] - wanted[t]) ** 2
        return square
    for t in range(len(wanted)):
        steps[t] = step = window[t] - window[0]
        total, extent = total + step, extent + abs(step)
    mean, scale = total / len(wanted), 1 / max(extent, 1e-300)
    for t in range(len(wanted)):
        energy += ((steps[t] - mean) * scale) ** 2
    gain = scale * np.sqrt(len(wanted) / energy) if energy != 0 else 0.0
    for t in range(len(wanted)):
        square += ((steps[t] - mean) * gain - wanted[t]) ** 2
    return square
