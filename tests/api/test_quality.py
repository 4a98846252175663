from tests.support.data import shapes

STORED, QUERIES = shapes(50, noise=1.0), shapes(10, seed=1, noise=1.0)


def test_views_beat_euclidean_distance_and_reranking_adds_to_them(sqlite_api):
    plain = sqlite_api.collection(STORED, preset="plain").mean_average_precision(QUERIES)
    default = sqlite_api.collection(STORED)
    direct = default.mean_average_precision(QUERIES, rerank=False)
    assert direct > plain + 0.1
    assert default.mean_average_precision(QUERIES) > direct + 0.01


def test_quality_does_not_depend_on_the_order_of_arrival(sqlite_api):
    dripped = sqlite_api.collection(preset="fast")
    for start in range(0, len(STORED), 10):
        dripped.upsert(STORED[start : start + 10])
    dripped.wait_ready()
    at_once = sqlite_api.collection(STORED, preset="fast")
    assert (
        abs(dripped.mean_average_precision(QUERIES) - at_once.mean_average_precision(QUERIES))
        < 0.01
    )


def test_a_large_collection_that_drifts_is_fitted_again(sqlite_api):
    config = {"views": [{"kind": "quantiles"}]}
    old, new = shapes(1700, ["sine"], noise=0.5), shapes(150, ["spike", "saw"], noise=1.0)
    queries = shapes(20, ["spike", "saw"], seed=1, noise=1.0)
    drifted = sqlite_api.collection(old, **config)
    drifted.upsert(new)
    drifted.wait_ready()
    fresh = sqlite_api.collection(old + new, **config)
    assert (
        abs(drifted.mean_average_precision(queries) - fresh.mean_average_precision(queries)) < 0.01
    )
