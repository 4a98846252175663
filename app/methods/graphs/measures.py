"""Measures of each frame's graphs (Stival et al.), in hops. Unreachable pairs are left out."""

from typing import NamedTuple

import numpy as np

from app.methods.arrays import Floats, Ints, Mask
from app.methods.graphs.delaunay import delaunay
from app.methods.parallel import exact_kernel, parallel_rows

OF_ENTITIES = ("betweenness", "eccentricity", "local_efficiency", "vulnerability")
OF_GROUPS = ("path_length", "spread")


class Positions(NamedTuple):
    """Sorted by frame and then by group."""

    frames: Ints
    groups: Ints
    x: Floats
    y: Floats


def measured(positions: Positions, marking: float, by_removal: bool) -> Floats:
    """For each position, the measures of its entity and then those of its group."""
    starts = np.flatnonzero(np.diff(positions.frames, prepend=-1, append=-1))
    found = np.zeros((len(positions.x), len(OF_ENTITIES) + len(OF_GROUPS)))
    parallel_rows(_frames, len(starts) - 1, starts, *positions[1:], marking, by_removal, found)
    return found


@exact_kernel
def _frames(
    first: int,
    last: int,
    starts: Ints,
    groups: Ints,
    x: Floats,
    y: Floats,
    marking: float,
    by_removal: bool,
    found: Floats,
) -> None:
    for frame in range(first, last):
        stop = starts[frame]
        while stop < starts[frame + 1]:
            start = stop
            while stop < starts[frame + 1] and groups[stop] == groups[start]:
                stop += 1
            joined, squares = delaunay(x[start:stop], y[start:stop]), 0.0
            for i in range(start, stop):
                for j in range(starts[frame], starts[frame + 1]):
                    square = (x[i] - x[j]) ** 2 + (y[i] - y[j]) ** 2
                    if groups[j] == groups[i]:
                        squares += square / 2
                    elif square < marking**2:
                        joined[i - start] = joined[:, i - start] = False
            graph_measures(joined, by_removal, found[start:stop])
            found[start:stop, 5] = np.sqrt(squares)


@exact_kernel
def graph_measures(joined: Mask, by_removal: bool, found: Floats) -> None:
    """Fills the first five columns, which are zero. Betweenness is by Brandes' algorithm."""
    count = len(joined)
    degrees, links = np.zeros(count, np.int32), np.empty((count, count), np.int32)
    for i, j in np.argwhere(joined):
        links[i, degrees[i]] = j
        degrees[i] += 1
    order, hops = np.empty(count, np.int32), np.empty(count, np.int32)
    paths, credit, efficiency = np.zeros((3, count))
    total = pairs = 0
    for source in range(count):
        reached = _search(links, degrees, source, -1, order, hops)
        paths[:], credit[:], paths[source] = 0, 0, 1
        for v in order[1:reached]:
            efficiency[source] += 1 / hops[v] / (count - 1)
            total += hops[v]
            for n in range(degrees[v]):
                paths[v] += paths[links[v, n]] * (hops[links[v, n]] == hops[v] - 1)
        for v in order[1:reached][::-1]:
            found[v, 0] += credit[v] / max((count - 1) * (count - 2), 1)
            for n in range(degrees[v]):
                u = links[v, n]
                if hops[u] == hops[v] - 1:
                    credit[u] += paths[u] / paths[v] * (1 + credit[v])
        found[source, 1], pairs = hops[order[reached - 1]], pairs + reached - 1
    found[:, 4], whole = total / max(pairs, 1), efficiency.mean()
    for v in range(count):
        for n in range(degrees[v]):
            found[v, 2] += efficiency[links[v, n]] / degrees[v]
        if not by_removal:
            found[v, 3] = 1 - efficiency[v] / found[v, 2] if degrees[v] else 0
        elif whole:
            rest = 0.0
            for source in range(count):
                for n in range(1, _search(links, degrees, source, v, order, hops)):
                    rest += 1 / hops[order[n]]
            found[v, 3] = 1 - rest / max((count - 1) * (count - 2), 1) / whole


@exact_kernel
def _search(links: Ints, degrees: Ints, source: int, without: int, order: Ints, hops: Ints) -> int:
    """Breadth first. Returns how many of `order` were reached."""
    if source == without:
        return 0
    hops[:] = -2
    hops[source], order[0], reached, done = 0, source, 1, 0
    while done < reached:
        v = order[done]
        for n in range(degrees[v]):
            u = links[v, n]
            if hops[u] < 0 and u != without:
                hops[u], order[reached] = hops[v] + 1, u
                reached += 1
        done += 1
    return reached
