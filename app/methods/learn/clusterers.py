"""The ways to cluster. Their libraries are imported when they run, since that takes seconds."""

import warnings
from abc import abstractmethod
from typing import Annotated, ClassVar, Literal, Protocol

import numpy as np
from pydantic import Field

from app.errors import Invalid
from app.methods.arrays import Floats, Ints
from app.methods.learn.links import AXES
from app.methods.parallel import parallel_map
from app.methods.spec import Spec

NOISE = -1
STARTS, START_SAMPLE = 10, 2000
DTW_ROUNDS, BARYCENTRE_ROUNDS = 20, 10
# The number of clusters is chosen on a sample, from these.
CHOICE_SAMPLE, CHOICES = 1500, (*range(2, 13), 14, 16, 20, 25, 30, 40, 50)

warnings.filterwarnings("ignore", "h5py not installed")


class Subject(Protocol):
    seed: int

    def points(self) -> Floats:
        """The series' vectors, after any reduction that was asked for."""

    def contextual_points(self, axes: int = AXES) -> Floats:
        """Those, joined with their places in the neighbour graph."""

    def series(self) -> Floats:
        """Normalised, as (series, time, channel)."""


class Clusterer(Spec):
    method: str

    # Where time or memory is quadratic.
    most_series: ClassVar[float] = np.inf
    takes_count: ClassVar[bool] = True
    uses_points: ClassVar[bool] = True

    def steps(self, series: int, count: int, length: int) -> float:
        """Roughly, where they grow with the square of the length."""
        return 0

    @abstractmethod
    def cluster(self, subject: Subject, count: int) -> Ints: ...


class Contextual(Clusterer):
    """K-means on the vectors, joined with a diffusion along direct and re-ranked neighbours."""

    method: Literal["graph"]

    def cluster(self, subject: Subject, count: int) -> Ints:
        return k_means(
            subject.contextual_points(max(AXES, min(count, 4 * AXES))), count, subject.seed
        )


class KMeans(Clusterer):
    """K-means on the vectors."""

    method: Literal["kmeans"]

    def cluster(self, subject: Subject, count: int) -> Ints:
        return k_means(subject.points(), count, subject.seed)


class Hdbscan(Clusterer):
    """Dense regions, of which it finds the number. What lies between them is noise."""

    method: Literal["hdbscan"]
    min_cluster_size: int = Field(5, ge=2, le=100_000)

    most_series: ClassVar[float] = 20_000
    takes_count: ClassVar[bool] = False

    def cluster(self, subject: Subject, count: int) -> Ints:
        from sklearn.cluster import HDBSCAN

        if len(points := subject.points()) < self.min_cluster_size:
            return np.full(len(points), NOISE)
        found: Ints = HDBSCAN(self.min_cluster_size, copy=True).fit_predict(points)
        return found


class AffinityPropagation(Clusterer):
    """Series vote for exemplars, of which it finds the number."""

    method: Literal["affinity_propagation"]
    damping: float = Field(0.8, ge=0.5, lt=1)

    most_series: ClassVar[float] = 5000
    takes_count: ClassVar[bool] = False

    def cluster(self, subject: Subject, count: int) -> Ints:
        from sklearn.cluster import AffinityPropagation as Model

        model = Model(damping=self.damping, max_iter=500, random_state=subject.seed)
        found: Ints = model.fit_predict(subject.points())
        if (found == NOISE).all():
            raise Invalid("not_converged", "Affinity propagation did not settle. Raise damping.")
        return found


class Agglomerative(Clusterer):
    """Merges the closest clusters until so many are left."""

    method: Literal["agglomerative"]
    linkage: Literal["ward", "average", "complete", "single"] = "ward"

    most_series: ClassVar[float] = 15_000

    def cluster(self, subject: Subject, count: int) -> Ints:
        from sklearn.cluster import AgglomerativeClustering

        found: Ints = AgglomerativeClustering(count, linkage=self.linkage).fit_predict(
            subject.points()
        )
        return found


class KShape(Clusterer):
    """K-means on the series themselves, by their best cross-correlation."""

    method: Literal["kshape"]

    most_series: ClassVar[float] = 20_000
    uses_points: ClassVar[bool] = False

    def cluster(self, subject: Subject, count: int) -> Ints:
        from tslearn.clustering import KShape as Model

        return _filled(Model(count, random_state=subject.seed).fit_predict(subject.series()))


class DtwKMeans(Clusterer):
    """K-means on the series themselves, by DTW and its barycentres."""

    method: Literal["dtw_kmeans"]
    window: float = Field(
        0.1, ge=0, le=1, description="The band's radius, as a share of the length."
    )

    most_series: ClassVar[float] = 2000
    uses_points: ClassVar[bool] = False

    def steps(self, series: int, count: int, length: int) -> float:
        return DTW_ROUNDS * series * (count + BARYCENTRE_ROUNDS) * length**2

    def cluster(self, subject: Subject, count: int) -> Ints:
        from tslearn.clustering import TimeSeriesKMeans

        series = subject.series()
        band = {
            "global_constraint": "sakoe_chiba",
            "sakoe_chiba_radius": int(self.window * series.shape[1]),
        }
        limits = {
            "max_iter": DTW_ROUNDS,
            "max_iter_barycenter": BARYCENTRE_ROUNDS,
            "random_state": subject.seed,
        }
        model = TimeSeriesKMeans(count, metric="dtw", metric_params=band, **limits)
        return _filled(model.fit_predict(series))


EveryClusterer = (
    Contextual | KMeans | Hdbscan | AffinityPropagation | Agglomerative | KShape | DtwKMeans
)
AnyClusterer = Annotated[EveryClusterer, Field(discriminator="method")]


def _filled(clusters: Ints | None) -> Ints:
    """tslearn gives None when each of its attempts has left a cluster empty."""
    if clusters is None:
        raise Invalid("too_many_clusters", "Some clusters stayed empty. Ask for fewer.")
    return clusters


def k_means(points: Floats, count: int, seed: int) -> Ints:
    """The best of several starts on a sample, finished on all the points."""
    from sklearn.cluster import KMeans as Model

    random = np.random.default_rng(seed)
    sample = points[random.permutation(len(points))[: max(START_SAMPLE, 20 * count)]]
    seeds = random.integers(2**31, size=STARTS).tolist()
    starts = parallel_map(lambda one: Model(count, n_init=1, random_state=one).fit(sample), seeds)
    centres = min(starts, key=lambda model: model.inertia_).cluster_centers_
    found: Ints = Model(count, init=centres, n_init=1).fit_predict(points)
    return found


def likely_count(points: Floats, seed: int) -> int:
    """The cut of a Ward tree with the best silhouette."""
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import squareform
    from sklearn.metrics import pairwise_distances, silhouette_score

    sample = np.random.default_rng(seed).permutation(np.unique(points, axis=0))[:CHOICE_SAMPLE]
    if len(sample) < 4:
        return 1
    distances = pairwise_distances(sample)
    tree = linkage(squareform(distances, checks=False), "ward")
    cuts = [fcluster(tree, count, "maxclust") for count in CHOICES if 2 * count <= len(sample)]
    scores = [
        silhouette_score(distances, c, metric="precomputed") if c.max() > 1 else -1 for c in cuts
    ]
    return int(cuts[np.argmax(scores)].max())
