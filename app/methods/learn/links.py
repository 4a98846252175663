"""A collection as a sparse graph of neighbours, and what spreads along it."""

import numpy as np
from scipy.sparse import csr_array, diags_array

from app.methods.arrays import Floats, Ints
from app.methods.parallel import parallel_map, slices
from app.methods.projection import unit_rows
from app.methods.rerank.sparse import Matrix, listed_matrix

LINKS = 15
# A link that only one of its ends has counts this much.
ONE_SIDED = 0.1
AXES, SPARE_AXES, DAMPING = 64, 16, 0.99
ROUNDS, STEPS_PER_ROUND = 6, 10
TOLERANCE, MAX_STEPS = 1e-6, 1000


def link_matrix(lists: Ints) -> Matrix:
    """Symmetric, from the lists' leading entries."""
    k = min(LINKS, lists.shape[1] - 1)
    links = listed_matrix(lists[:, 1:], 1 - np.log(np.arange(1, k + 1)) / np.log(k + 1))
    return links.multiply(links.T).sqrt() + ONE_SIDED * (links + links.T) / 2


def diffusion_coordinates(links: Matrix, axes: int = AXES) -> Floats:
    """Unit vectors that are close for items which random walks along the links connect.

    The leading eigenvectors come from subspace iteration, which takes linear time, and unlike
    Lanczos' method is not troubled by a graph in several pieces.
    """
    count = links.shape[0]
    scales = diags_array((links.sum(axis=1) + 1e-12) ** -0.5)
    walk = csr_array(scales @ links @ scales, dtype=np.float32)
    parts = [walk[part] for part in slices(count, 2048)]

    def step(block: Floats) -> Floats:
        return np.concatenate(parallel_map(lambda rows: rows @ block, parts))

    random = np.random.default_rng(0)
    basis: Floats = random.standard_normal((count, axes + SPARE_AXES), np.float32)
    for _ in range(ROUNDS):
        basis = np.linalg.qr(basis)[0]
        for _ in range(STEPS_PER_ROUND):
            basis = step(basis) + basis / 2
    basis = np.linalg.qr(basis)[0]
    values, vectors = np.linalg.eigh(basis.T @ step(basis))
    return unit_rows(basis @ (vectors / (1 - DAMPING * values))[:, -axes:])


def gaussian_links(lists: Ints, distances: Floats) -> Matrix:
    """Either end's link counts. The width is a third of the mean distance to a list's last."""
    width = distances[:, -1].mean() / 3 or 1
    links = listed_matrix(lists, np.exp(-np.minimum((distances / width) ** 2 / 2, 30)))
    return links.maximum(links.T)


def harmonic(links: Matrix, known: Floats) -> Floats:
    """A Gaussian random field (Zhu, Ghahramani and Lafferty, 2003), by conjugate gradients.

    Rows of `known` that are not all zero stay fixed. A row that none of them reaches stays zero.
    """
    free, field = ~known.any(axis=1), known.astype(np.float64)
    degrees = links.sum(axis=1)[free, None].astype(np.float64) + 1e-30
    inner, residual = links[free][:, free], links[free] @ field
    solution, direction = np.zeros_like(residual), residual / degrees
    progress = (residual * direction).sum(axis=0)
    for _ in range(MAX_STEPS):
        if np.abs(residual / degrees).max(initial=0) < TOLERANCE:
            break
        pushed = degrees * direction - inner @ direction
        length = progress / (direction * pushed).sum(axis=0).clip(1e-300)
        solution, residual = solution + length * direction, residual - length * pushed
        before, progress = progress, (residual**2 / degrees).sum(axis=0)
        direction = residual / degrees + progress / before.clip(1e-300) * direction
    field[free] = solution.clip(0)
    return field
