import numpy as np
import pytest

from tests.support.client import ids
from tests.support.data import records, shapes, walks, with_channels

LABELLED, HIDDEN, NEW = shapes(8), shapes(15, seed=1), shapes(3, seed=2)
UNLABELLED = [series | {"label": None} for series in HIDDEN]
VIEWS = [{"kind": "minirocket", "biases_per_kernel": 6}, {"kind": "quantiles"}]


def accuracy(items, truth):
    return np.mean([item["label"] == one["label"] for item, one in zip(items, truth, strict=True)])


def predict(collection, series, status=200, **options):
    queries = [{key: one[key] for key in ("values", "metadata") if key in one} for one in series]
    found = collection.call("POST", "/classify", {"queries": queries, **options}, status=status)
    return found.get("items", found)


@pytest.fixture(scope="module")
def collection(sqlite_api):
    return sqlite_api.collection(LABELLED + UNLABELLED, views=VIEWS)


@pytest.mark.parametrize(
    "classifier",
    [
        *({"method": name} for name in ("auto", "linear", "knn", "propagation", "rfe")),
        {"method": "linear", "context": 0},
        {"method": "trees", "rounds": 60},
        {"method": "knn", "rerank": True},
        {"method": "knn", "k": 1, "metric": {"kind": "ensemble", "base": "dtw", "balanced": True}},
        {"method": "knn", "metric": {"kind": "cosine", "on": "vectors"}},
    ],
    ids=str,
)
def test_a_method_labels_stored_series_and_then_new_ones(collection, classifier):
    result = collection.run("classify", classifier=classifier)
    assert ids(result["items"]) == ids(HIDDEN)
    assert accuracy(result["items"], HIDDEN) > 0.9
    assert accuracy(predict(collection, NEW), NEW) > 0.9
    assert np.sum(result["estimate"]["confusion"], axis=1).tolist() == [8] * 4
    assert result["estimate"]["accuracy"] > 0.8
    for item in result["items"]:
        assert [*item["probabilities"]] == result["labels"]
        assert sum(item["probabilities"].values()) == pytest.approx(1)
        assert item["confidence"] == max(item["probabilities"].values()) < 1


def test_the_evidence_is_the_nearest_labelled_series(collection):
    item = collection.run("classify")["items"][0]
    hits = collection.search(item["id"], k=3, rerank=False, filter=[{"field": "label", "ne": None}])
    assert item["evidence"] == [
        {key: hit[key] for key in ("id", "label", "distance")} for hit in hits
    ]


def test_a_query_by_id_is_not_its_own_evidence(collection):
    collection.run("classify")
    (item,) = collection.call("POST", "/classify", {"queries": [{"id": "saw-0-0"}]})["items"]
    assert item["label"] == "saw"
    assert "saw-0-0" not in ids(item["evidence"])


def test_a_classifier_outlives_new_settings_and_its_series(api):
    collection = api.collection(LABELLED, views=VIEWS)
    assert predict(collection, NEW, 404)["code"] == "classifier_not_found"
    job = collection.start("classify")
    assert api.result(job)["items"] == []
    before = predict(collection, NEW)
    collection.change(preset="plain")
    collection.run("classify", classifier={"method": "knn"})
    collection.call("POST", "/delete", {"ids": ids(LABELLED)})
    assert predict(collection, NEW, classifier=job["id"]) == before != predict(collection, NEW)
    api.call("DELETE", f"/jobs/{job['id']}", status=204)
    predict(collection, NEW, 404, classifier=job["id"])


def test_predictions_are_written_back_but_never_over_or_as_a_users_label(api):
    collection = api.collection(LABELLED + UNLABELLED, views=VIEWS)
    collection.run("classify", write_labels=True)
    stored = {series["id"]: series for series in collection.listing()}
    assert accuracy([stored[one["id"]] for one in HIDDEN], HIDDEN) == 1
    assert {name for name, series in stored.items() if series.get("predicted")} == {*ids(HIDDEN)}
    assert (
        len(collection.search(NEW[0]["values"], k=99, filter=[{"field": "predicted", "eq": False}]))
        == 32
    )
    collection.series("PATCH", HIDDEN[0]["id"], {"label": "mine"})
    collection.upsert([collection.series("GET", HIDDEN[-1]["id"]) | {"label": "corrected"}])
    again = collection.run("classify", write_labels=True, min_confidence=1)
    assert (again["labelled"], len(again["items"])) == (len(LABELLED) + 2, len(HIDDEN) - 2)
    assert [collection.series("GET", one["id"])["label"] for one in HIDDEN[:2]] == ["mine", None]


def test_fields_are_used_only_when_named_and_folds_can_follow_a_group(sqlite_api):
    """Each machine has its own shape and label, so only the fields say anything about a new one."""
    noise, series = 0.05 * walks(120, seed=1), []
    for n, values in enumerate(walks(20).repeat(6, axis=0) + noise):
        hot = n // 6 % 2
        metadata = {"machine": n // 6, "heat": 40 * hot + n % 5, "site": "ab"[hot]}
        series.append(
            {"id": f"s{n}", "values": values.tolist(), "label": str(hot), "metadata": metadata}
        )
    collection = sqlite_api.collection(series, preset="plain")
    assert collection.run("classify")["estimate"]["accuracy"] > 0.9
    assert collection.run("classify", group_by="machine")["estimate"]["accuracy"] < 0.8
    for field in ("heat", "site"):
        result = collection.run("classify", group_by="machine", fields=[field])
        assert result["estimate"]["accuracy"] > 0.85
        assert field == "site" or "trees" in result["methods"]
        twins = [series[0], series[0] | {"metadata": series[6]["metadata"]}]
        cold, hot = (item["probabilities"]["1"] for item in predict(collection, twins))
        assert hot > cold + 0.1


def test_confidence_about_a_new_group_is_as_low_as_its_accuracy(sqlite_api):
    """Each machine has its own shape, which says nothing about another machine's label."""
    rows = walks(40).repeat(4, axis=0) + 0.05 * walks(160, seed=1)
    series = [
        one | {"label": str(n // 4 % 2), "metadata": {"machine": n // 4}}
        for n, one in enumerate(records(rows))
    ]
    collection, confidences = sqlite_api.collection(series, preset="plain"), []
    for group_by in (None, "machine"):
        collection.run("classify", group_by=group_by)
        items = predict(collection, records(walks(40, seed=2)))
        confidences.append(np.mean([item["confidence"] for item in items]))
    assert confidences[0] > 0.8 > 0.6 > confidences[1]


@pytest.mark.parametrize("fusion", ["none", "views"])
def test_a_copy_of_a_series_with_channels_gets_its_vector(sqlite_api, fusion):
    series = [
        with_channels(f"s{n}", str(n % 2), a=a, b=b)
        for n, (a, b) in enumerate(walks(24).reshape(12, 2, -1))
    ]
    collection = sqlite_api.collection(series, views=VIEWS, fusion=fusion)
    collection.run("classify")
    body = {"queries": [{"channels": series[5]["channels"]}]}
    (item,) = collection.call("POST", "/classify", body)["items"]
    assert item["evidence"][0] == {"id": "s5", "label": "1", "distance": pytest.approx(0, abs=1e-3)}


def test_a_filter_and_a_seed_settle_the_result(collection):
    options = {"filter": [{"field": "label", "in": ["saw", "sine", None]}], "seed": 3}
    result = collection.run("classify", **options)
    assert result["labels"] == ["saw", "sine"]
    assert result == collection.run("classify", **options)


@pytest.mark.parametrize("method", ["auto", "trees", "knn", "propagation", "rfe"])
@pytest.mark.parametrize("flat", [True, False])
def test_one_label_per_class_is_enough_even_among_identical_series(sqlite_api, method, flat):
    rows = np.ones((3, 4)) if flat else [[1, 2, 3, 4], [4, 3, 2, 1], [1, 2, 3, 5]]
    series = [
        one | {"label": label} for one, label in zip(records(rows), ("a", "b", None), strict=True)
    ]
    result = sqlite_api.collection(series, preset="plain").run(
        "classify", classifier={"method": method}
    )
    assert sum(result["items"][0]["probabilities"].values()) == pytest.approx(1)
    assert result["estimate"] is None
    assert flat or method == "trees" or result["items"][0]["label"] == "a"


def test_a_new_kind_of_series_is_novel(sqlite_api):
    known = [one for one in LABELLED + HIDDEN if one["label"] != "spike"]
    collection = sqlite_api.collection(known, views=VIEWS)
    collection.run("classify")
    queries = [{"values": one["values"]} for one in NEW]
    found = collection.call("POST", "/search/batch", {"queries": queries, "novelty": True})[
        "results"
    ]
    novelties, spikes = np.array([one["novelty"] for one in found]), np.arange(12) // 3 == 2
    assert novelties == pytest.approx(
        [item["novelty"] for item in predict(collection, NEW)], abs=0.03
    )
    assert novelties[spikes].min() > 0.95 > 0.8 > novelties[~spikes].mean()
    among_saws = {"query": queries[0], "novelty": True, "filter": [{"field": "label", "eq": "saw"}]}
    assert collection.call("POST", "/search", among_saws)["novelty"] == 1
    own = collection.call(
        "POST", "/search/batch", {"queries": [{"id": i} for i in ids(known)], "novelty": True}
    )
    assert np.mean([one["novelty"] for one in own["results"]]) == pytest.approx(0.5, abs=0.02)


def test_fine_tuning_takes_static_metadata(sqlite_api):
    """The series are all the same, so only the field can tell the labels apart."""
    series = [
        one | {"label": str(n % 2), "metadata": {"age": 30 + 40 * (n % 2)}}
        for n, one in enumerate(records(walks(1).repeat(40, axis=0)))
    ]
    collection = sqlite_api.collection(series, preset="plain")
    tuned = {"method": "vitst", "backbone": "resnet18", "size": 32, "epochs": 8, "patience": 8}
    collection.run("classify", classifier=tuned, fields=["age"])
    young, old = (item["probabilities"]["1"] for item in predict(collection, series[:2]))
    assert old > young + 0.05


def test_fine_tuning_learns_real_series(sqlite_api):
    from tslearn.datasets import CachedDatasets

    rows, labels, test_rows, test_labels = CachedDatasets().load_dataset("Trace")
    train, test = (
        [one | {"label": str(y)} for one, y in zip(records(x[..., 0]), ys, strict=True)]
        for x, ys in ((rows, labels), (test_rows, test_labels))
    )
    collection = sqlite_api.collection(train, preset="plain")
    tuned = {
        "method": "vitst",
        "backbone": "resnet18",
        "size": 32,
        "epochs": 4,
        "learning_rate": 1e-3,
    }
    assert collection.run("classify", classifier=tuned)["estimate"]["series"] == 20
    assert accuracy(predict(collection, test), test) > 0.6, "chance is a quarter"


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ({"filter": [{"field": "label", "eq": None}]}, "too_few_labels"),
        ({"filter": [{"field": "label", "eq": "saw"}]}, "too_few_labels"),
        ({"fields": ["typo"]}, "field_not_found"),
        ({"fields": ["label"]}, "invalid_request"),
        ({"fields": ["x"], "classifier": {"method": "knn"}}, "invalid_request"),
        ({"views": [{"kind": "vector", "dimensions": 3}]}, "view_mismatch"),
    ],
)
def test_what_cannot_be_classified_is_refused_at_once(collection, options, code):
    assert collection.start("classify", 422, **options)["code"] == code
