import numpy as np
import pytest

from tests.support.data import records, shapes, walks

VIEWS = [{"kind": "quantiles"}, {"kind": "persistence"}]
STORED = [s | {"metadata": {"site": n % 3}} for n, s in enumerate(shapes(20, noise=1.0))]


def measured_by_search(collection, k, other_sites=False):
    scores = []
    for query, hits in zip(
        STORED, collection.search_batch([s["id"] for s in STORED], k=999), strict=True
    ):
        hits = [h for h in hits if h["label"]]
        hits = [h for h in hits if not (other_sites and h["metadata"] == query["metadata"])]
        relevant = np.array([hit["label"] == query["label"] for hit in hits])
        average = (relevant.cumsum() / np.arange(1, len(hits) + 1))[relevant].mean()
        scores.append(
            [average, relevant[:k].mean(), relevant[:k].sum() / relevant.sum(), relevant[0]]
        )
    return pytest.approx(np.mean(scores, axis=0), abs=2e-3)


def figures(trial):
    return [trial[name] for name in ("map", "precision", "recall", "first_hit")]


def test_the_figures_are_those_that_the_settings_give_when_applied(api):
    collection = api.collection(STORED + records(walks(5, 64)), views=VIEWS)
    result = collection.run("evaluate", k=5, fusions=["none", "views"])
    trials = {(t["name"], t["fusion"], t["reranker"]): t for t in result["items"]}
    assert (len(trials), result["queries"], result["series"]) == (1 + 4 * 5, 80, 85)
    assert result["best"] == max(trials.values(), key=lambda trial: trial["map"])["settings"]
    gain = trials["quantiles", "none", "rfe"]["map"] - trials["quantiles", "none", "none"]["map"]
    assert trials["quantiles", "none", "rfe"]["gain"] == gain
    checked = ("baseline", "none", "none"), ("quantiles+persistence", "views", "lhrr")
    for trial in (result["items"][0], *map(trials.get, checked)):
        collection.change(**trial["settings"])
        assert figures(trial) == measured_by_search(collection, 5)


def test_hits_from_the_same_group_are_left_out_and_queries_are_sampled(sqlite_api):
    collection = sqlite_api.collection(STORED, preset="plain")
    found = collection.run("evaluate", rerankers=[], group_by="site")["items"]
    assert figures(found[0]) == measured_by_search(collection, 10, other_sites=True)
    samples = [collection.run("evaluate", rerankers=[], queries=9, seed=s) for s in (1, 1, 2)]
    assert samples[0]["queries"] == 9
    assert samples[0] == samples[1] != samples[2]
    for field, cause in (("typo", "No series has the field"), ("label", "outside its own group")):
        failed = sqlite_api.wait_job(collection.start("evaluate", group_by=field))
        assert (failed["state"], cause in failed["error"]) == ("failed", True)


@pytest.mark.parametrize(
    ("series", "code"),
    [
        ([], "empty_collection"),
        (records(walks(5)), "too_few_labels"),
        (shapes(5, ["saw"]), "too_few_labels"),
        (shapes(1), "too_few_labels"),
    ],
)
def test_what_cannot_be_evaluated_is_refused_at_once(sqlite_api, series, code):
    assert sqlite_api.collection(series, preset="plain").start("evaluate", 422)["code"] == code


def test_a_metric_says_when_the_labelled_series_have_no_values(sqlite_api):
    series = [{"id": f"v{n}", "vector": [n], "label": str(n % 2)} for n in range(4)]
    series.append({"id": "unlabelled", "vector": [9], "values": [1, 2]})
    collection = sqlite_api.collection(series, views=[{"kind": "vector", "dimensions": 1}])
    failed = sqlite_api.wait_job(collection.start("evaluate", metrics=[{"kind": "dtw"}]))
    assert "No labelled series has values" in failed["error"]
