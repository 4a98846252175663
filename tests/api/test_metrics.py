import numpy as np
import pytest
from scipy.spatial.distance import cdist

from app.methods.topology import quantised
from tests.methods import naive
from tests.support.client import ids
from tests.support.data import records, shapes, walks, with_channels, z_normalised

ROWS, (QUERY,) = walks(400, 24), walks(1, 24, seed=1)


def distances(hits):
    return pytest.approx([hit["distance"] for hit in hits], rel=1e-4, abs=1e-5)


def check_ranking(collection, query, expected, **options):
    """Both the pruned search and the whole list."""
    for k in (5, len(expected)):
        hits = collection.search(query, k=k, **options)
        assert np.sort(expected)[:k] == distances(hits)
        assert [expected[int(hit["id"][1:])] for hit in hits] == distances(hits)


@pytest.fixture(scope="module", params=["plain", "fast"])
def collection(request, sqlite_api):
    return sqlite_api.collection(records(ROWS), preset=request.param)


@pytest.mark.parametrize(
    ("metric", "name", "options"),
    [
        ("euclidean", "euclidean", {}),
        ("manhattan", "cityblock", {}),
        ("chebyshev", "chebyshev", {}),
        ("minkowski", "minkowski", {"p": 60}),
        ("canberra", "canberra", {}),
        ("cosine", "cosine", {}),
    ],
)
def test_pointwise_metrics_match_scipy(collection, metric, name, options):
    (expected,) = cdist(z_normalised([QUERY]), z_normalised(ROWS), name, **options)
    check_ranking(collection, QUERY, expected, metric={"kind": metric, **options})
    (own,) = collection.search(ROWS[7], k=1, metric={"kind": metric, **options})
    assert (own["id"], own["distance"]) == ("s7", 0)


def test_a_metric_can_compare_the_views_vectors(collection):
    hits = collection.search("s0", metric={"kind": "manhattan", "on": "vectors"}, k=3)
    own, *others = (
        collection.call("GET", "/vector", params={"id": name})["vector"]
        for name in ["s0", *ids(hits)]
    )
    assert cdist([own], others, "cityblock")[0] == pytest.approx(
        [h["distance"] for h in hits], 1e-2
    )
    by_metric = collection.search(QUERY, metric={"kind": "euclidean", "on": "vectors"})
    assert ids(by_metric) == ids(collection.search(QUERY, rerank=False))


@pytest.mark.parametrize("window", [0, 0.1, 1])
def test_dtw_matches_tslearn_for_unequal_lengths_and_several_channels(sqlite_api, window):
    from tslearn.metrics import dtw

    lengths = [1, 2, 140, *np.random.default_rng(0).choice([24, 25, 50], 300)]
    stored = [walks(2, length, seed=n) + 1e6 for n, length in enumerate(lengths)]
    series = [with_channels(f"s{n}", x=x, y=y) for n, (x, y) in enumerate(stored)]
    collection = sqlite_api.collection(series, preset="plain", normalize="none")
    query = walks(2, 30, seed=999) + 1e6
    for rows, named in ((slice(2), None), (slice(1, 2), ["y"])):
        expected = [
            dtw(query[rows].T, one[rows].T, "sakoe_chiba", int(window * max(30, one.shape[1])))
            for one in stored
        ]
        sent = {"channels": with_channels("", x=query[0], y=query[1])["channels"]}
        check_ranking(
            collection, sent, expected, metric={"kind": "dtw", "window": window}, channels=named
        )


@pytest.mark.parametrize("base", ["manhattan", "dtw"])
def test_ensembles_match_their_definition(sqlite_api, base):
    def forms(row):
        curve = naive.curve(naive.bars(quantised(row[None])[0]), "stabilized_life")
        return z_normalised([row]), np.array([curve])

    def terms(first, second):
        measure = naive.absolute_dtw if base == "dtw" else lambda a, b: np.abs(a - b).sum()
        return list(map(measure, first, second))

    stored = list(map(forms, ROWS[:12]))
    direct = np.array([terms(forms(QUERY), other) for other in stored])
    medians = np.median([terms(a, b) for n, a in enumerate(stored) for b in stored[:n]], axis=0)
    collection = sqlite_api.collection(records(ROWS[:12]), preset="plain")
    for alpha, balanced in ((0, False), (0.25, False), (1, False), (0.75, True)):
        expected = direct / (medians if balanced else 1) @ [alpha, 1 - alpha]
        metric = {"kind": "ensemble", "base": base, "alpha": alpha, "balanced": balanced}
        check_ranking(collection, QUERY, expected, metric=metric)


def test_pruning_keeps_an_ensembles_best(collection):
    metric = {"kind": "ensemble", "base": "dtw", "balanced": True}
    assert (
        collection.search(QUERY, k=5, metric=metric)
        == collection.search(QUERY, k=400, metric=metric)[:5]
    )


def test_metrics_follow_writes_filters_and_groups(api):
    collection, metric = api.collection(shapes(50), preset="fast"), {"kind": "dtw", "window": 0.2}
    first, *rest = collection.search("saw-0-0", k=199, metric=metric)
    collection.delete(first["id"])
    assert collection.search("saw-0-0", k=199, metric=metric) == rest
    collection.upsert([collection.series("GET", "saw-0-0") | {"id": "twin"}])
    assert ids(collection.search("saw-0-0", k=2, metric=metric)) == ["twin", rest[0]["id"]]
    sines = collection.search("saw-0-0", metric=metric, filter=[{"field": "label", "eq": "sine"}])
    assert sines == [hit for hit in rest if hit["label"] == "sine"][:10]
    assert len(collection.search("saw-0-0", metric=metric, group_by="label")) == 4


def test_flat_series_have_defined_distances(sqlite_api):
    collection = sqlite_api.collection(records([[5, 5, 5, 5], [1, 2, 1, 2]]), preset="plain")
    for kind, apart in (("cosine", 1), ("canberra", 4), ("dtw", 2), ("minkowski", 4 ** (1 / 3))):
        assert [0, apart] == distances(collection.search([3, 3, 3, 3], metric={"kind": kind}))


def test_metrics_are_evaluated_beside_views(sqlite_api):
    collection = sqlite_api.collection(stored := shapes(10), preset="plain")
    metrics = [{"kind": "euclidean"}, {"kind": "dtw", "window": 0.5}]
    result = collection.run("evaluate", rerankers=[], metrics=metrics)
    trials = {trial["name"]: trial for trial in result["items"]}
    assert (
        trials["dtw"]["map"]
        > trials["euclidean"]["map"]
        == pytest.approx(trials["baseline"]["map"])
    )
    firsts = collection.search_batch(ids(stored), k=1, metric=trials["dtw"]["metric"])
    right = [hit["label"] == one["label"] for one, (hit,) in zip(stored, firsts, strict=True)]
    assert trials["dtw"]["first_hit"] == pytest.approx(np.mean(right))


def test_what_a_metric_cannot_do_is_refused(sqlite_api):
    collection = sqlite_api.collection(records(walks(2, 30_000)), preset="plain")
    for options in (
        {"metric": {"kind": "dtw", "window": 2}},
        {"metric": {"kind": "dtw"}, "rerank": True},
    ):
        collection.call("POST", "/search", {"query": {"id": "s0"}, **options}, status=422)
    heavy = {"queries": [{"id": "s0"}] * 1000, "metric": {"kind": "dtw"}}
    assert collection.call("POST", "/search/batch", heavy, status=422)["code"] == "limit_exceeded"
