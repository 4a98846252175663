"""The Gaussian latent block model, with vector cells, by variational EM.

A block's log density is linear in a cell's statistics (1, x and products of x), so both steps are
matrix products. A missing cell has statistics of zero, and so counts nowhere.
"""

from collections.abc import Callable, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax, xlogy

from app.methods.arrays import Floats, Ints
from app.methods.explore.fourier import principal_scores
from app.methods.parallel import parallel_map

STARTS, ROUNDS, START_AXES = 5, 50, 32
# The numbers of groups, and the start of the final fit, come from at most so many series.
CHOICE_SAMPLE = 2000
# Each block's variances are drawn toward those of all cells, by the weight of so many cells.
PRIOR_CELLS, VARIANCE_FLOOR = 0.1, 1e-6


class Blocks(NamedTuple):
    rows: Ints
    columns: Ints
    # By row group and column group. Covariances are matrices, whatever their form.
    means: Floats
    covariances: Floats
    icl: float


class Table:
    def __init__(self, cells: Floats, full: bool) -> None:
        self.cells, self.full, size = cells, full, cells.shape[2]
        self._pairs = np.triu_indices(size) if full else np.diag_indices(size)
        self._variances = np.nanvar(cells, axis=(0, 1), dtype=np.float64).clip(min=1e-12)
        self._stats = np.empty((*cells.shape[:2], 1 + size + len(self._pairs[0])), np.float32)
        for column in range(cells.shape[1]):
            x, seen = np.nan_to_num(cells[:, column]), ~np.isnan(cells[:, column, :1])
            self._stats[:, column] = np.hstack(
                [seen, x, x[:, self._pairs[0]] * x[:, self._pairs[1]]]
            )

    def fit(self, rows: Ints, columns: Ints, tick: Callable[[], None] = lambda: None) -> Blocks:
        """From two partitions. A group that empties is given the member that suits it best."""
        t, r = _one_hot(rows), _one_hot(columns)
        by_column = self._by_column(t)
        for _ in range(ROUNDS):
            tick()
            t = self._row_shares(self._weights(r.T @ by_column), r, t.mean(axis=0))
            by_column = self._by_column(t)
            weights = self._weights(r.T @ by_column)
            r = _shares(np.einsum("kjs,kls->jl", by_column, weights), r.mean(axis=0))
            before, rows, columns = (rows, columns), t.argmax(axis=1), r.argmax(axis=1)
            if (rows != before[0]).mean() < 1e-3 and (columns == before[1]).all():
                break
        return self.described(rows, columns)

    def rows_under(self, other: "Table", blocks: Blocks) -> Ints:
        """This table's row groups by the parameters that were fitted to another."""
        t, r = _one_hot(blocks.rows), _one_hot(blocks.columns)
        found: Ints = self._row_shares(
            other._weights(r.T @ other._by_column(t)), r, t.mean(axis=0)
        ).argmax(axis=1)
        return found

    def described(self, rows: Ints, columns: Ints) -> Blocks:
        sums = _one_hot(columns).T @ self._by_column(_one_hot(rows))
        (count, width), (groups, column_groups, size) = self.cells.shape[:2], sums.shape
        likelihood = (sums * self._weights(sums)).sum()
        likelihood += sum(xlogy(n, n / n.sum()).sum() for n in map(np.bincount, (rows, columns)))
        penalty = (groups - 1) * np.log(count) + (column_groups - 1) * np.log(width)
        penalty += groups * column_groups * (size - 1) * np.log(count * width)
        return Blocks(rows, columns, *self._moments(sums), float(likelihood - penalty / 2))

    def _by_column(self, t: Floats) -> Floats:
        sums = t.T.astype(np.float32) @ self._stats.reshape(len(t), -1)
        return sums.reshape(-1, *self._stats.shape[1:]).astype(np.float64)

    def _row_shares(self, weights: Floats, r: Floats, proportions: Floats) -> Floats:
        by_cell = (r @ weights).reshape(len(weights), -1).astype(np.float32)
        return _shares(self._stats.reshape(len(self._stats), -1) @ by_cell.T, proportions)

    def _moments(self, sums: Floats) -> tuple[Floats, Floats]:
        size, counts = self.cells.shape[2], sums[..., :1]
        means, (i, j) = sums[..., 1 : size + 1] / counts.clip(min=1e-9), self._pairs
        scatter = np.zeros((*sums.shape[:2], size, size))
        scatter[..., i, j] = scatter[..., j, i] = (
            sums[..., size + 1 :] - counts * means[..., i] * means[..., j]
        )
        usual = np.diag(self._variances)
        covariances = (scatter + PRIOR_CELLS * usual) / (counts[..., None] + PRIOR_CELLS)
        # The sums are in float32, whose rounding must not make a variance negative.
        floor = VARIANCE_FLOOR * (self._variances.mean() + 100 * np.square(means).sum(axis=-1))
        return means, covariances + floor[..., None, None] * np.eye(size)

    def _weights(self, sums: Floats) -> Floats:
        """What the statistics are multiplied by, for each block's log density."""
        (means, covariances), (i, j) = self._moments(sums), self._pairs
        if self.full:
            precisions, volumes = np.linalg.inv(covariances), np.linalg.slogdet(covariances)[1]
        else:
            precisions = np.eye(len(i)) / covariances[..., i, i, None]
            volumes = np.log(covariances[..., i, i]).sum(axis=-1)
        linear = (precisions @ means[..., None])[..., 0]
        constant = -(volumes + means.shape[-1] * np.log(2 * np.pi) + (linear * means).sum(-1)) / 2
        quadratic = -precisions[..., i, j] * np.where(i == j, 0.5, 1)
        return np.concatenate([constant[..., None], linear, quadratic], axis=-1)


def best_blocks(
    cells: Floats,
    full: bool,
    counts: tuple[Sequence[int], Sequence[int]],
    seed: int,
    progress: Callable[[float], None],
) -> tuple[Blocks, dict[tuple[int, int], float]]:
    """Of (row, column, score) cells. Also gives the ICL of each choice, on the sample."""
    random = np.random.default_rng(seed)
    sample = Table(cells[random.permutation(len(cells))[:CHOICE_SAMPLE]], full)
    filled, seeds = np.nan_to_num(sample.cells), random.integers(2**31, size=STARTS).tolist()
    rows, columns = (
        _starts(side, wanted, seeds)
        for side, wanted in zip((filled, filled.transpose(1, 0, 2)), counts, strict=True)
    )
    choices = list(product(*counts))

    def best_of_starts(number: int) -> Blocks:
        progress(0.9 * number / len(choices))
        starts = zip(rows[choices[number][0]], columns[choices[number][1]], strict=True)
        distinct = {(z.tobytes(), w.tobytes()): (z, w) for z, w in starts}
        return max((sample.fit(*start) for start in distinct.values()), key=lambda b: b.icl)

    fits = parallel_map(best_of_starts, range(len(choices)))
    best, whole = max(fits, key=lambda blocks: blocks.icl), Table(cells, full)
    final = whole.fit(whole.rows_under(sample, best), best.columns, lambda: progress(0.9))
    return final, {choice: blocks.icl for choice, blocks in zip(choices, fits, strict=True)}


def _starts(side: Floats, counts: Sequence[int], seeds: list[int]) -> dict[int, list[Ints]]:
    from sklearn.cluster import KMeans

    points = principal_scores(side.reshape(len(side), -1).copy(), START_AXES)

    def partition(count: int, seed: int) -> Ints:
        distances = KMeans(count, n_init=1, random_state=seed).fit_transform(points)
        labels = _shares(-1e9 * distances.astype(float), np.ones(count)).argmax(axis=1)
        # Numbered by first member, so that equal starts are seen to be equal.
        first = np.unique(labels, return_index=True)[1]
        renumbered: Ints = first.argsort().argsort()[labels]
        return renumbered

    found = parallel_map(lambda count: [partition(count, seed) for seed in seeds], counts)
    return dict(zip(counts, found, strict=True))


def _shares(scores: Any, proportions: Floats) -> Floats:
    scores = scores + np.log(proportions)
    shares, labels = softmax(scores, axis=1), scores.argmax(axis=1)
    for empty in np.flatnonzero(np.bincount(labels, minlength=len(proportions)) == 0):
        losses = scores.max(axis=1) - scores[:, empty]
        member = np.where(np.bincount(labels)[labels] > 1, losses, np.inf).argmin()
        labels[member], shares[member] = empty, np.arange(len(proportions)) == empty
    # Denormal numbers would slow the products down.
    flushed: Floats = np.where(shares > 1e-12, shares, 0)
    return flushed


def _one_hot(labels: Ints) -> Floats:
    return np.eye(labels.max() + 1)[labels]
