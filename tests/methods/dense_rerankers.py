"""The re-rankers on whole matrices: slow, obvious, and sharing no code with the sparse ones."""

import numpy as np
from scipy.sparse.csgraph import connected_components


def matrix(lists, weigh, first=None, elsewhere=0.0):
    """Each listed pair's weight by its rank, which counts from 1."""
    dense, named = np.full((len(lists), len(lists)), elsewhere), lists[:, :first]
    np.put_along_axis(dense, named, weigh(np.arange(1, named.shape[1] + 1))[None], axis=1)
    return dense


def ranks(lists):
    return matrix(lists, lambda rank: rank, elsewhere=lists.shape[1] + 2.0)


def resorted(lists, scores, wide=False, depth=None):
    scores, result = scores.astype(np.float32), []
    for i, row in enumerate(lists.tolist()):
        outside = [j for j in np.flatnonzero(scores[i] * wide) if j not in row]
        result.append([i, *sorted(row[1:] + outside, key=lambda j: -scores[i, j])])
    return np.array([row[: depth or lists.shape[1]] for row in result])


def merged(scored):
    depth = scored[0][0].shape[1]
    total = sum(
        scores * matrix(lists, np.sign)
        + matrix(lists, lambda rank: (depth + 1 - rank) / depth) / 1e3
        for lists, scores in scored
    )
    return resorted(scored[0][0][:, :1], total, wide=True, depth=depth), total


def borda(lists):
    return matrix(lists, lambda rank: lists.shape[1] + 1 - rank)


def log_weights(lists, k):
    return matrix(lists, lambda rank: 1 - np.log(rank) / np.log(k), k).clip(0)


def top_sums(dense, k):
    return np.sort(dense)[:, -k:].sum(axis=1)


def rdpac(inputs, k, decay, iterations):
    count, depth = inputs[0].shape

    def near(lists):
        return matrix(lists, lambda rank: 0.99**rank, depth // 2).astype(np.float32)

    def normalised(lists, fused=0):
        return resorted(lists, fused + near(lists) + near(lists).T)

    def by_column(dense):
        return dense / dense.sum(axis=0)

    lists, *others = inputs = list(map(normalised, inputs))
    if others:
        lists = normalised(*merged([(one, 1 + near(one)) for one in inputs]))
    walks = links = by_column(matrix(lists, lambda rank: decay**rank, min(k, depth // 2)))
    for _ in range(iterations):
        walks = by_column(0.95 * (walks @ links.T) * (near(lists) > 0) + 0.05 * np.eye(count))
    scores = walks @ walks * matrix(lists, np.sign)
    for column in lists.T:
        scores[np.arange(count), column] = (walks * scores[:, column].T).sum(axis=1)
    return resorted(lists, scores * (scores > 1e-15))


def lhrr(inputs, k):
    def run(lists, rounds, fused=0):
        lists = resorted(lists, fused + borda(lists) + borda(lists).T)
        for _ in range(rounds):
            edges = np.eye(len(lists)) + log_weights(lists, k) @ log_weights(lists, k)
            weights = top_sums(edges, k)
            shared = 1 + edges.T @ np.diag(weights) @ edges
            lists = resorted(lists, shared * (edges @ edges.T) * (edges @ edges).T, wide=True)
        return lists, weights

    done, scale = [run(lists, 2) for lists in inputs], np.log(inputs[0].shape[1] + 2)
    if len(done) == 1:
        return done[0][0]
    scored = [(lists, (1 + w[:, None]) * scale / np.log(ranks(lists) + 1)) for lists, w in done]
    lists, fused = merged(scored)
    return run(lists, 1, fused)[0]


def bfs_tree(inputs, k):
    lists = sigmoid_merged(inputs, k)
    sums = borda(lists) + borda(lists).T
    lists = resorted(lists, sums)
    back = np.where(borda(lists).T > 0, borda(lists).T, np.inf)
    lists = resorted(lists, np.minimum(np.minimum(sums, borda(lists)), back))
    heads = {depth: matrix(lists, np.sign, depth) for depth in range(1, k + 1)}
    first = heads[k] * sum(0.3 * 0.7 ** (d - 1) * head @ head.T / d for d, head in heads.items())
    second = np.linalg.matrix_power(first - np.diag(np.diag(first)), 2)
    trees = first.T @ first + second.T @ second + first.T @ second
    trees /= 1 + trees.sum(axis=0)
    scores = (trees * matrix(lists, np.sign)) @ trees.T * matrix(lists, np.sign)
    return resorted(lists, scores / (1 + scores.sum(axis=0)))


def sigmoid(lists, k):
    weights = np.where(ranks(lists) == 1, 1, 1 / (1 + np.exp(0.1 * (ranks(lists) - k // 2))))
    return weights**2 * weights.T


def sigmoid_merged(inputs, k):
    return merged([(one, 1 + sigmoid(one, k)) for one in inputs])[0] if inputs[1:] else inputs[0]


def rfe(inputs, k, by_embedding=False):
    def hypergraph(lists):
        reached = log_weights(lists, k) + log_weights(lists, k) @ log_weights(lists, k)
        edges = reached * reached.T
        return edges, top_sums(edges, k) / top_sums(edges, k).max()

    def embedded(lists):
        edges, weights = hypergraph(lists)
        confidence = edges @ edges * np.outer(weights, weights)
        links = sorted(
            ((i, j) for i, *row in lists[:, :k] for j in row), key=lambda p: -confidence[p]
        )
        graph = np.zeros_like(edges)
        graph[*np.transpose(links[: int(np.ceil(weights.mean() / 2 * len(links)))])] = 1
        labels = connected_components(graph, directed=False)[1]
        sums = np.array(
            [edges[labels == c].sum(axis=0) for c in set(labels) if sum(labels == c) > 1]
        )
        return sums, edges @ sums.T

    lists = sigmoid_merged(inputs, k)
    lists = resorted(lists, sigmoid(lists, k))
    for _ in range(2):
        edges, _ = hypergraph(lists)
        lists = resorted(lists, edges @ edges / ranks(lists))
    edges, weights = hypergraph(lists)
    lists = resorted(lists, edges @ np.diag(weights) @ edges, wide=True)
    (sums, vectors), scores = embedded(lists), np.zeros_like(edges)
    for strengths in sums:
        core = [i for i in np.argsort(-strengths, kind="stable")[:k] if strengths[i] > 0]
        places = np.sqrt(np.arange(1, len(core) + 1))[:, None] * vectors[core]
        scores[np.ix_(core, core)] += 1 + places @ places.T
    lists = resorted(lists, scores / ranks(lists), wide=True)
    if by_embedding:
        vectors = embedded(lists)[1]
        units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-30)
        lists = resorted(lists, (1 + units @ units.T) / ranks(lists))
    return lists
