"""Generated series with known blocks, and graph measures by NetworkX. Tests use both too."""

from itertools import combinations

import networkx as nx
import numpy as np
from scipy.spatial import Delaunay
from scipy.spatial.distance import cdist, pdist

from app.methods.arrays import Floats, Ints


def planted_blocks(
    count: int, width: int, seed: int, length: int = 64, noise: float = 0.7
) -> tuple[Floats, Ints, Ints]:
    """4 by 3 blocks, each a noisy wave of its own frequency at random phases, and the groups."""
    random = np.random.default_rng(seed)
    rows, columns = random.integers(4, size=count), random.permutation(np.arange(width) % 3)
    cycles = random.permutation(np.linspace(1.5, 14, 12)).reshape(4, 3)[np.ix_(rows, columns)]
    turns = cycles[..., None] * np.arange(length) / length + random.random((count, width, 1))
    return np.sin(2 * np.pi * turns) + random.normal(0, noise, turns.shape), rows, columns


def group_graph(own: Floats, others: Floats, marking: float) -> nx.Graph:
    """For points in general position."""
    graph = nx.empty_graph(len(own))
    faces = Delaunay(own).simplices if len(own) > 2 else [range(len(own))]
    graph.add_edges_from(pair for face in faces for pair in combinations(face, 2))
    marked = np.flatnonzero((cdist(own, others) < marking).any(axis=1))
    graph.remove_edges_from(list(graph.edges(marked.tolist())))
    return graph


def graph_measures(graph: nx.Graph, by_removal: bool = True) -> Floats:
    hops, whole = dict(nx.all_pairs_shortest_path_length(graph)), nx.global_efficiency(graph)
    efficiency = {
        v: sum(1 / h for h in hops[v].values() if h) / max(len(graph) - 1, 1) for v in graph
    }
    lengths = [h for row in hops.values() for h in row.values() if h]
    betweenness, rows = nx.betweenness_centrality(graph), []
    for v in graph:
        local = sum(efficiency[u] for u in graph[v]) / max(graph.degree[v], 1)
        vulnerability = 1 - efficiency[v] / local if local else 0
        if by_removal:
            (rest := graph.copy()).remove_node(v)
            vulnerability = 1 - nx.global_efficiency(rest) / whole if whole else 0
        mean_length = sum(lengths) / max(len(lengths), 1)
        rows.append([betweenness[v], max(hops[v].values()), local, vulnerability, mean_length])
    return np.array(rows)


def frame_measures(points: Floats, groups: Ints, marking: float, by_removal: bool = True) -> Floats:
    """For points in order of group."""
    parts = []
    for group in np.unique(groups):
        own = points[groups == group]
        found = graph_measures(group_graph(own, points[groups != group], marking), by_removal)
        parts.append(np.column_stack([found, np.full(len(own), np.linalg.norm(pdist(own)))]))
    return np.vstack(parts)
