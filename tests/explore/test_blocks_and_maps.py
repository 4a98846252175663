import io

import numpy as np
import pytest
from minisom import MiniSom
from PIL import Image
from scipy.stats import multivariate_normal
from sklearn.metrics import adjusted_rand_score

from app.methods.explore import som
from app.methods.explore.blocks import Table
from app.methods.explore.fourier import Fourier, principal_scores
from app.methods.series import Channel, Series
from benchmarks.planted import planted_blocks
from tests.support.data import with_channels


def named(cube):
    return [
        with_channels(f"s{n}", **{f"${c}$": row for c, row in enumerate(rows)})
        for n, rows in enumerate(cube)
    ]


def picture(api, job, **params):
    image = Image.open(io.BytesIO(api.download(f"/jobs/{job['id']}/picture", **params)))
    assert np.ptp(np.asarray(image.convert("L"))) > 200
    return image


@pytest.fixture(scope="module")
def planted(sqlite_api):
    cube, rows, columns = planted_blocks(80, 9, seed=0)
    return sqlite_api.collection(named(cube), preset="plain"), rows, columns


@pytest.mark.parametrize("more", [{}, {"covariance": "full", "clusters": 4, "channel_clusters": 3}])
def test_icl_finds_planted_blocks(sqlite_api, planted, more):
    collection, rows, columns = planted
    result = sqlite_api.result(job := collection.start("cocluster", **more))
    best = max(result["icl"], key=lambda entry: entry["icl"])
    assert (best["clusters"], best["channel_clusters"], len(result["blocks"])) == (4, 3, 12)
    assert adjusted_rand_score(rows, [item["cluster"] for item in result["items"]]) >= 0.95
    groups = {frozenset(group["channels"]) for group in result["channel_clusters"]}
    assert groups == {frozenset(f"${c}$" for c in np.flatnonzero(columns == n)) for n in range(3)}
    clusters = {item["id"]: item["cluster"] for item in result["items"]}
    for block in result["blocks"]:
        own = result["channel_clusters"][block["channel_cluster"]]["channels"]
        assert {(clusters[t["id"]], t["channel"] in own) for t in block["typical"]} == {
            (block["cluster"], True)
        }
    picture(sqlite_api, job)


def test_a_map_keeps_groups_apart_and_has_a_picture_per_channel(sqlite_api, planted):
    collection, rows, _ = planted
    result = sqlite_api.result(job := collection.start("map", rows=4, columns=5, neighbours=3))
    cells = np.array([item["cell"] for item in result["items"]])
    assert all(len(set(rows[cells == cell])) == 1 for cell in cells)
    assert [cell["size"] for cell in result["cells"]] == np.bincount(cells, minlength=20).tolist()
    for cell in (cell for cell in result["cells"] if cell["size"]):
        assert {rows[int(id[1:])] for id in cell["nearest"]} == set(rows[cells == cell["cell"]])
    distances = [item["distance"] for item in result["items"]]
    assert result["quantisation_error"] == pytest.approx(np.mean(distances))
    assert picture(sqlite_api, job, channel="$1$") != picture(sqlite_api, job, channel="$2$")
    sqlite_api.call("GET", f"/jobs/{job['id']}/picture", params={"channel": "x"}, status=404)


AWKWARD = {
    "one point": [{"id": "a", "values": [1]}],
    "flat copies": [with_channels(f"s{n}", a=[2] * 9, b=[0] * 9) for n in range(6)],
    "ragged": [
        with_channels("a", x=[1, None, 3, 0, 2], y=[5]),
        with_channels("b", x=np.sin(np.arange(300)), z=[None, None]),
        with_channels("c", y=[1e38, -1e38, 0]),
        {"id": "d", "channels": [{"name": "x", "values": [1, 2, 1], "times": [9, 0, 0]}]},
    ],
}


@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_collections_give_finite_results(sqlite_api, case):
    collection, count = sqlite_api.collection(AWKWARD[case], preset="plain"), len(AWKWARD[case])
    job = collection.start("cocluster", clusters=count, fourier="coefficients")
    for result in (sqlite_api.result(job), collection.run("cocluster")):
        assert all(cluster["size"] for cluster in result["clusters"])
        numbers = [x for block in result["blocks"] for x in block["mean"] + block["variance"]]
        assert np.isfinite(np.array([*numbers, result["icl"][0]["icl"]], float)).all()
    assert len(sqlite_api.result(job)["clusters"]) == count
    picture(sqlite_api, job)
    job = collection.start("map")
    assert np.isfinite(sqlite_api.result(job)["quantisation_error"])
    picture(sqlite_api, job)
    assert collection.start("cocluster", clusters=7, status=422)["code"] == "too_many_clusters"


@pytest.mark.parametrize("full", [False, True])
def test_icl_is_the_formulas(full):
    cells = np.random.default_rng(0).normal(3, 2, (30, 4, 3)).astype(np.float32)
    cells[0, 0] = np.nan
    rows, columns = np.arange(30) % 3 // 2, np.array([0, 1, 2, 0])
    blocks = Table(cells, full).described(rows, columns)
    expected = sum(np.log(np.mean(side == one)) for side in (rows, columns) for one in side)
    for i, j in list(np.ndindex(30, 4))[1:]:
        block = rows[i], columns[j]
        expected += multivariate_normal(blocks.means[block], blocks.covariances[block]).logpdf(
            cells[i, j]
        )
    expected -= (np.log(30) + 2 * np.log(4) + 6 * (9 if full else 6) * np.log(120)) / 2
    assert blocks.icl == pytest.approx(expected, rel=1e-5)
    own = cells[rows == 0, 1]
    covariance = np.cov(own.T, bias=True) * (1 if full else np.eye(3))
    assert np.allclose(blocks.covariances[0, 1], covariance, rtol=0.02, atol=0.02)


def test_the_periodogram_has_a_waves_power_at_its_frequency_for_any_length():
    waves = [Series((Channel("", np.sin(np.pi * np.arange(n) / 4)),)) for n in (40, 400)]
    features = Fourier("periodogram", [""], 40)(waves)[:, 0]
    assert np.allclose(features, np.log10(1 + 20 * (np.arange(1, 21) == 5)), atol=1e-5)


def test_the_maps_errors_are_minisoms_and_it_fits_no_worse():
    points = principal_scores(planted_blocks(150, 2, seed=1)[0].reshape(150, -1).astype("f4"), 8)
    peer = MiniSom(5, 6, 8, random_seed=0)
    peer.pca_weights_init(points)
    peer.train(points, 1500, random_order=True)
    placement = som.placed(points, peer.get_weights().reshape(30, 8), 6)
    assert placement.distances.mean() == pytest.approx(peer.quantization_error(points))
    assert placement.topographic_error == pytest.approx(peer.topographic_error(points))
    ours = som.placed(points, som.fit_map(points, (5, 6), lambda _: None), 6)
    assert ours.distances.mean() <= placement.distances.mean()
