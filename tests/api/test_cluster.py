from typing import get_args

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn import metrics

from app.methods.learn.clusterers import EveryClusterer
from tests.support.client import ids
from tests.support.data import records, shapes, walks, z_normalised
from tests.support.processes import Server

# Three classes in phase, which every method can tell apart.
CENTRES = np.sin(np.outer([1, 3, 6], np.linspace(0, 6, 24)))
ROWS = CENTRES.repeat([30, 20, 10], axis=0) + np.random.default_rng(0).normal(0, 0.1, (60, 24))
CLASSES = np.repeat([0, 1, 2], [30, 20, 10]).tolist()
STORED = [one | {"label": str(c)} for one, c in zip(records(ROWS), CLASSES, strict=True)]


def clusters(result):
    return [item["cluster"] for item in result["items"]]


@pytest.fixture(scope="module")
def collection(sqlite_api):
    return sqlite_api.collection(STORED, preset="plain")


@pytest.fixture(scope="module")
def uncompiled(tmp_path_factory):
    """UMAP and tslearn would take minutes to compile, for a moment's work on these few series."""
    with Server(tmp_path_factory.mktemp("server"), NUMBA_DISABLE_JIT=1) as server:
        yield server.api.collection(STORED, preset="plain")


@pytest.mark.parametrize(
    "options",
    [
        *({"clusterer": {"method": kind.tag()}} for kind in get_args(EveryClusterer)),
        {"reduce": {"method": "pca", "dimensions": 2}},
        {"reduce": {"method": "umap", "dimensions": 2}, "clusters": 3},
    ],
    ids=str,
)
def test_a_method_finds_the_classes_and_their_number(uncompiled, options):
    result = uncompiled.run("cluster", **options)
    assert (ids(result["items"]), clusters(result)) == (ids(STORED), CLASSES)
    assert (result["ari"], result["ami"], result["noise"]) == (1, 1, 0)


def test_shapes_too_alike_to_fill_the_clusters_are_reported(uncompiled):
    shifted = uncompiled.api.collection(records(np.eye(8)[2:5]), preset="plain")
    job = shifted.start("cluster", clusters=3, clusterer={"method": "dtw_kmeans", "window": 1})
    assert "Ask for fewer" in uncompiled.api.wait_job(job)["error"]


def test_the_figures_and_members_are_as_defined(collection):
    result, points = collection.run("cluster", clusters=3), z_normalised(ROWS)
    for name in ("silhouette", "davies_bouldin", "calinski_harabasz"):
        assert result[name] == pytest.approx(
            getattr(metrics, f"{name}_score")(points, CLASSES), 1e-3
        )
    central = [f"s{n}" for n in cdist(points[:30], points[:30]).sum(axis=1).argsort()[:5]]
    assert result["clusters"][0] == {
        "cluster": 0,
        "size": 30,
        "medoid": central[0],
        "typical": central,
        **{axis: result["items"][int(central[0][1:])][axis] for axis in "xy"},
    }
    assert metrics.silhouette_score([(i["x"], i["y"]) for i in result["items"]], CLASSES) > 0.8


def test_the_default_ignores_labels_and_order_and_marks_outliers(api):
    stored = [*shapes(20), {"id": "odd", "values": walks(1, 64)[0].tolist()}]
    result = api.collection(stored, preset="fast").run("cluster", clusters=4)
    assert result["ari"] == 1
    assert max(result["items"], key=lambda item: item["outlier"])["id"] == "odd"
    bare = api.collection(records([one["values"] for one in stored[::-1]]), preset="fast")
    unlabelled = bare.run("cluster", clusters=4)
    assert (clusters(unlabelled)[::-1], unlabelled["ari"]) == (clusters(result), None)


@pytest.mark.parametrize("method", ["graph", "hdbscan", "affinity_propagation", "agglomerative"])
@pytest.mark.parametrize(
    "rows", [walks(1), np.ones((9, 4)), walks(2), walks(3).repeat(3, axis=0)], ids=len
)
def test_few_or_identical_series_get_a_sound_result(sqlite_api, method, rows):
    result = sqlite_api.collection(records(rows), preset="plain").run(
        "cluster", clusterer={"method": method}
    )
    assert sum(cluster["size"] for cluster in result["clusters"]) + result["noise"] == len(rows)
    assert np.isfinite([(item["x"], item["outlier"]) for item in result["items"]]).all()


def test_a_filter_chooses_the_series(collection):
    result = collection.run("cluster", filter=[{"field": "label", "ne": "0"}])
    assert clusters(result) == [0] * 20 + [1] * 10


def test_what_cannot_be_clustered_is_refused_at_once(sqlite_api, collection):
    assert collection.start("cluster", 422, clusters=61)["code"] == "too_many_clusters"
    nothing = [{"field": "label", "eq": "absent"}]
    assert collection.start("cluster", 422, filter=nothing)["code"] == "empty_collection"
    collection.start("cluster", 422, clusters=3, clusterer={"method": "hdbscan"})
    large = sqlite_api.collection(records(walks(2001, 4)), preset="plain")
    assert "`graph`" in large.start("cluster", 422, clusterer={"method": "dtw_kmeans"})["detail"]
