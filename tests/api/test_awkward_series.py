import numpy as np
import pytest

from tests.support.client import ids
from tests.support.data import records, shapes, walks

WAVE = np.sin(np.linspace(0, 9, 64))
CROWD = records(walks(30, 64))


def named(**channels):
    return {
        "channels": [{"name": n, "values": np.asarray(v).tolist()} for n, v in channels.items()]
    }


def test_flat_series_have_defined_distances(sqlite_api):
    collection = sqlite_api.collection(
        records([[0.1] * 64, [7e30] * 64, [5], WAVE]), preset="plain"
    )
    distances = {hit["id"]: hit["distance"] for hit in collection.search([-3.3] * 64)}
    assert distances == {"s0": 0, "s1": 0, "s2": 0, "s3": pytest.approx(8)}


def test_degenerate_series_find_themselves(sqlite_api, preset):
    rows = [[5], [6], [0] * 64, [0.1] * 64, [1, 2], [None, 3, None], range(64), [0] * 63 + [3e38]]
    collection = sqlite_api.collection(CROWD + records(map(list, rows), "odd"), preset=preset)
    for n, row in enumerate(rows):
        assert ids(collection.search({"values": list(row)}, k=1)) == [f"odd{n}"]
    flats = collection.search([9, 9, 9], k=5)
    assert set(ids(flats)) == {"odd0", "odd1", "odd2", "odd3", "odd5"}
    assert max(hit["distance"] for hit in flats) < 1e-4


@pytest.mark.parametrize("copy", [WAVE * 1e-7, WAVE * 1e-300, WAVE * 1e38, WAVE + 1e9])
def test_scale_and_offset_do_not_change_a_shape(sqlite_api, preset, copy):
    (hit,) = sqlite_api.collection(CROWD + records([WAVE], "wave"), preset=preset).search(copy, k=1)
    assert hit["id"] == "wave0"
    assert hit["distance"] < 0.02


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-3, 1e9), (1e-200, 0), (1e35, 0)])
@pytest.mark.parametrize("mixed", [False, True])
def test_unnormalised_distances_are_exact_at_any_scale(sqlite_api, scale, offset, mixed):
    rows, query = walks(200) * scale + offset, walks(1, seed=1)[0] * scale + offset
    if mixed:
        rows[::2] -= offset
    collection = sqlite_api.collection(records(rows), preset="plain", normalize="none")
    expected = np.linalg.norm((rows - query) / scale, axis=1)
    for hits in (collection.search(query), collection.search_batch([query] * 30)[0]):
        assert ids(hits) == [f"s{n}" for n in expected.argsort()[:10]]
        assert [hit["distance"] / scale for hit in hits] == pytest.approx(np.sort(expected)[:10])


@pytest.mark.parametrize("normalize", ["collection", "none"])
def test_level_and_amplitude_count_when_asked(sqlite_api, preset, normalize):
    noise = np.random.default_rng(0).normal(0, 0.05, (30, 64))
    low, high = 1e9 + WAVE + noise[:15], 1e9 + 20 + 5 * WAVE + noise[15:]
    series = records(low, "low", label="low") + records(high, "high", label="high")
    collection = sqlite_api.collection(series, preset=preset, normalize=normalize)
    assert {hit["label"] for hit in collection.search(1e9 + 20 + 5 * WAVE)} == {"high"}
    assert len(collection.search(WAVE * 3e38)) == 10


def test_thousands_of_identical_series_do_not_drown_the_others(sqlite_api, preset):
    collection = sqlite_api.collection(
        records([[1.0] * 64] * 3000, "same") + shapes(15), preset=preset
    )
    assert {hit["distance"] for hit in collection.search([1.0] * 64, k=3000)} == {0}
    assert collection.search("same7", k=5) == collection.search("same7", k=400)[:5]
    assert [hit["label"] for hit in collection.search("sine-0-0", k=2)] == ["sine"] * 2


@pytest.mark.parametrize(
    "query",
    [
        {"values": np.sin(np.linspace(0, 9, 41)).tolist()},
        {"values": np.sin(np.linspace(0, 9, 50_000)).tolist()},
        {"values": [None if n % 5 == 2 else value for n, value in enumerate(WAVE.tolist())]},
        {
            "values": np.sin(9 * np.linspace(1, 0, 90) ** 2).tolist(),
            "times": (np.linspace(1, 0, 90) ** 2).tolist(),
        },
        {"values": WAVE.repeat(2).tolist(), "times": (1.7e9 + np.arange(64).repeat(2)).tolist()},
    ],
    ids=["shorter", "longer", "gaps", "uneven and unordered times", "repeated times"],
)
def test_one_shape_is_found_however_it_was_sampled(sqlite_api, preset, query):
    collection = sqlite_api.collection(CROWD + records([WAVE], "wave"), preset=preset)
    assert ids(collection.search(query, k=1)) == ["wave0"]


def test_channels_match_by_name_and_may_be_missing(sqlite_api, preset):
    first, second = walks(25, 40), walks(25, 17, seed=1)
    series = [{"id": f"s{n}", **named(a=first[n], b=second[n])} for n in range(25)]
    collection = sqlite_api.collection([*series, {"id": "only-b", **named(b=WAVE)}], preset=preset)
    assert ids(collection.search(named(b=second[3], a=first[3]), k=1)) == ["s3"]
    assert ids(collection.search(named(b=WAVE + 1e-4), k=1)) == ["only-b"]


def test_a_channel_that_appears_later_counts(sqlite_api, preset):
    collection = sqlite_api.collection(
        [{"id": f"s{n}", **named(a=r)} for n, r in enumerate(walks(60))], preset=preset
    )
    collection.upsert(
        [
            {"id": "up", **named(a=WAVE, b=range(9))},
            {"id": "down", **named(a=WAVE, b=range(9, 0, -1))},
        ]
    )
    assert ids(collection.search(named(a=WAVE, b=np.linspace(9, 1, 12)), k=1)) == ["down"]


def test_many_channels(sqlite_api, preset):
    rows = walks(4 * 256, 20).reshape(4, 256, 20)
    signals = [
        named(**{f"c{n}": channel for n, channel in enumerate(row)})
        for row in (*rows, rows[2] + 0.01)
    ]
    collection = sqlite_api.collection(
        [{"id": f"s{n}", **signals[n]} for n in range(4)], preset=preset
    )
    assert ids(collection.search(signals[4], k=1)) == ["s2"]


def test_a_deleted_channel_is_forgotten(sqlite_api):
    collection = sqlite_api.collection([{"id": "a", **named(hr=WAVE)}], preset="plain")
    collection.upsert([{"id": "typo", **named(hrr=WAVE)}])
    collection.delete("typo")
    assert collection.describe()["channels"] == ["hr"]
    assert ids(collection.search(WAVE)) == ["a"]


@pytest.mark.parametrize("code", [-99_999, 9.97e36])
@pytest.mark.parametrize("normalize", ["collection", "none"])
def test_an_error_code_in_one_series_does_not_spoil_the_others(sqlite_api, preset, normalize, code):
    rows = walks(30, 64)
    broken = records([[*WAVE[:-1], code]], "broken")
    collection = sqlite_api.collection(records(rows) + broken, preset=preset, normalize=normalize)
    found = collection.search_batch(rows + 0.01 * WAVE, k=2)
    assert [hits[0]["id"] for hits in found] == ids(records(rows))
    assert min(hits[1]["distance"] for hits in found) > 0.2


def test_a_query_at_an_utterly_different_scale_has_finite_distances(sqlite_api):
    config = {"views": [{"kind": "raw"}], "normalize": "none"}
    hits = sqlite_api.collection(records(walks(30, 64) * 1e-200), **config).search(WAVE * 1e30)
    assert [hit["distance"] for hit in hits] == pytest.approx([np.linalg.norm(WAVE) * 1e30] * 10)


def test_short_series_do_not_cost_longer_ones_their_shape(sqlite_api, preset):
    collection = sqlite_api.collection(records([[1], [2], [3], WAVE, -WAVE]), preset=preset)
    assert ids(collection.search(-2 * WAVE, k=1)) == ["s4"]
