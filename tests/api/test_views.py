"""Every view through the API, and the presets for vibration and irregular data."""

import io
import json
from typing import get_args

import numpy as np
import pytest
from PIL import Image

from app.methods.views import EveryView, ImageView
from benchmarks.machines import machine_signals
from tests.support.client import ids
from tests.support.data import records, shapes, walks

KINDS = [view.tag() for view in get_args(EveryView)]
AWKWARD = [
    {"id": "flat", "channels": [{"name": "a", "values": [2, 2, 2]}]},
    {"id": "one point", "channels": [{"name": "b", "values": [1], "times": [9]}]},
    {"id": "gaps", "channels": [{"name": "a", "values": [1, None, 3, 0], "times": [5, 1, 1, 7]}]},
    {
        "id": "wild",
        "channels": [{"name": "a", "values": [0, 3e38, 1]}, {"name": "b", "values": [None]}],
    },
    {"id": "long", "channels": [{"name": "b", "values": walks(1, 5000)[0].tolist()}]},
]


def visits(each, seed):
    """Few observations at uneven times. The sick have a rising pulse, and get a rare test."""
    random, series = np.random.default_rng(seed), []
    for n in range(2 * each):
        sick, channels = n % 2, []
        for name, level, count in (("pulse", 70, 12), ("heat", 37, 5), ("test", 2, 2 * sick)):
            times = np.sort(random.uniform(0, 100, count))
            values = level + random.normal(size=count) + 0.1 * times * sick * (name == "pulse")
            channels += [{"name": name, "values": values.tolist(), "times": times.tolist()}] * (
                count > 0
            )
        series.append({"id": f"{seed}-{n}", "label": str(sick), "channels": channels})
    return series


def image(collection, **params):
    reply = collection.api.http.get(f"/v1/collections/{collection.name}/image", params=params)
    assert reply.headers["content-type"] == "image/png", reply.text
    return np.asarray(Image.open(io.BytesIO(reply.content)))


def test_discovery_lists_every_method_with_its_parameters(sqlite_api):
    methods = sqlite_api.call("GET", "/methods")
    assert [view["name"] for view in methods["views"]] == KINDS
    dtw = next(metric for metric in methods["metrics"] if metric["name"] == "dtw")
    assert dtw["parameters"].keys() == {"window"}
    assert {"vibration", "irregular"} < {preset["preset"] for preset in methods["presets"]}


@pytest.mark.parametrize("kind", sorted(set(KINDS) - {"vector"}))
def test_a_view_takes_awkward_series_whole_or_channel_by_channel(sqlite_api, kind):
    view = {"kind": kind} | ({"kernels": 200} if kind == "rocket" else {})
    collection = sqlite_api.collection(AWKWARD, views=[view])
    for fusion in ("none", "channels"):
        assert collection.change(fusion=fusion)["build_error"] is None
        for series in AWKWARD:
            hits = collection.search({"channels": series["channels"]})
            assert (hits[0]["id"], len(hits)) == (series["id"], len(AWKWARD))


def test_vibration_tells_faults_apart_and_keeps_amplitude(sqlite_api):
    stored, queries = machine_signals(12), machine_signals(2, seed=1)
    loud = records(5 * np.array([series["values"] for series in stored[:4]]), "loud", label="loud")
    collection = sqlite_api.collection(stored + loud, preset="vibration")
    for query, hits in zip(
        queries, collection.search_batch([q["values"] for q in queries]), strict=True
    ):
        assert [hit["label"] for hit in hits] == [query["label"]] * 10
    assert collection.search(5 * np.array(queries[0]["values"]), k=1)[0]["label"] == "loud"


def test_irregular_series_find_their_kind_and_are_drawn_in_panels(sqlite_api):
    collection = sqlite_api.collection(visits(15, 0), preset="irregular")
    for query in visits(2, 1):
        hits = collection.search({"channels": query["channels"]}, k=5)
        assert [hit["label"] for hit in hits] == [query["label"]] * 5
    healthy, sick = (image(collection, id=name) for name in ("0-0", "0-1"))
    side = len(sick) // 2
    assert (healthy[side:] == 255).all()
    assert (sick[side:, :side] < 255).any()


def test_any_series_is_drawn_as_any_image_view(api):
    collection = api.collection(
        [{"id": "up/é", "values": list(range(64))}, *shapes(1)], preset="plain"
    )
    ramp = np.abs(np.arange(64)[:, None] - np.arange(64)) * 255 / 63
    np.testing.assert_allclose(image(collection, id="up/é"), ramp, atol=0.51)
    for view in get_args(ImageView):
        drawn = image(collection, id="saw-0-0", view=json.dumps({"kind": view.tag(), "size": 40}))
        # A rhythm's height goes by its channels.
        height = 64 if view.tag() == "rhythm" else 40
        assert (drawn.shape[:2], drawn.min() < drawn.max()) == ((height, 40), True)
    collection.call("GET", "/image", params={"id": "saw-0-0", "view": "raw"}, status=422)
    collection.call("GET", "/image", params={"id": "absent"}, status=404)


def test_a_series_diagram_and_curves_are_returned(sqlite_api):
    collection = sqlite_api.collection(records([[0, 4, 2, 3, 1], [7, 7]]), preset="plain")
    (found,), (flat,) = (
        collection.call("GET", "/persistence", params={"id": n})["channels"] for n in ("s0", "s1")
    )
    assert [(bar["birth"], bar["death"]) for bar in found["diagram"]] == [
        (1, 101),
        (26, 101),
        (51, 76),
    ]
    assert (found["curves"]["stabilized_life"][30], max(found["landscapes"][0])) == (0.875, 50)
    assert (flat["diagram"], max(flat["curves"]["life_entropy"])) == ([], 0)


def test_a_transformer_is_named_by_its_short_name(sqlite_api):
    view = {"kind": "line_graph", "backbone": "dinov2", "layer": 2, "size": 32}
    collection = sqlite_api.collection(records(walks(20)), views=[view])
    assert collection.describe()["views"][0]["backbone"] == "vit_small_patch14_dinov2.lvd142m"
    assert ids(collection.search(walks(20)[3] + 1e-3 * walks(1, seed=1)[0], k=1)) == ["s3"]


@pytest.mark.parametrize(
    "choice",
    [
        *({"backbone": name} for name in ("hf-hub:a/b", "local-dir:x", "../x", "/x", "..", "a/b")),
        {"backbone": "resnet19"},
        {"backbone": "resnet18.unheard_of"},
        {"layer": 9},
    ],
    ids=str,
)
def test_only_registered_models_and_their_layers_can_be_named(sqlite_api, choice):
    body = {"name": "a", "views": [{"kind": "line_graph", **choice}]}
    assert sqlite_api.call("POST", "/collections", body, status=422)["field"].startswith("views")
