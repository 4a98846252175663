import io
from itertools import combinations

import networkx as nx
import numpy as np
import pytest
from PIL import Image
from scipy.stats import kruskal

from app.methods.graphs.delaunay import delaunay
from app.methods.graphs.entropy import sample_entropy
from app.methods.graphs.measures import Positions, graph_measures, measured
from benchmarks import planted

HEADER = "time,possession,team,player,x,y\n"


def match(plays=16, frames=14):
    """In even plays each team stands in a line. In odd ones it is a wider crowd."""
    random, rows = np.random.default_rng(0), []
    for play, frame, team in np.ndindex(plays, frames, 2):
        places = random.uniform(0, 60, (7, 2)) if play % 2 else np.outer(range(7), [3, 0]) + team
        places = places + random.normal(0, 0.5, (7, 2)) * [1, play % 2]
        rows += [
            f"{(play * frames + frame) / 10},{'ab'[play % 2]},{'AB'[team]},p{team}{n},{x},{y}\n"
            for n, (x, y) in enumerate(places)
        ]
    return HEADER + "".join(random.permutation(rows))


@pytest.mark.parametrize("by_removal", [True, False])
def test_frames_measure_as_with_networkx(by_removal):
    random = np.random.default_rng(0)
    sizes = [(1, 1), (2, 3), *random.integers(1, 14, (25, 2))]
    groups = [np.repeat([0, 1], pair) for pair in sizes]
    points = [random.uniform(0, 20, (len(own), 2)) for own in groups]
    frames = np.repeat(np.arange(len(sizes)), list(map(len, groups)))
    positions = Positions(frames, np.concatenate(groups), *np.vstack(points).T.copy())
    twins = [
        planted.frame_measures(*pair, 2, by_removal) for pair in zip(points, groups, strict=True)
    ]
    assert np.allclose(measured(positions, 2.0, by_removal), np.vstack(twins))


def test_disconnected_graphs_measure_as_with_networkx():
    for seed in range(20):
        graph, found = nx.gnp_random_graph(9, 0.2, seed), np.zeros((9, 6))
        graph_measures(nx.to_numpy_array(graph, dtype=bool), True, found[:9])
        assert np.allclose(found[:, :5], planted.graph_measures(graph))


@pytest.mark.parametrize(
    ("points", "edges"),
    [
        ([(0, 0), (0.3, 0.9), (0.1, 0.3), (0.7, 2.1)], {(0, 2), (1, 2), (1, 3)}),
        ([(0.1, 0.1), (0.7, 0.1), (0.7, 0.7), (0.1, 0.7)], {(0, 1), (1, 2), (2, 3), (0, 3)}),
        ([(0, 0), (1, 0), (1, 0), (2, 0)], {(0, 1), (0, 2), (1, 2), (1, 3), (2, 3)}),
    ],
    ids=["collinear", "on a circle", "coincident"],
)
def test_degenerate_points_have_the_documented_graph(points, edges):
    joined = np.triu(delaunay(*np.array(points, float).T.copy()))
    assert set(map(tuple, np.argwhere(joined).tolist())) == edges


def test_sample_entropy_counts_windows():
    values = np.random.default_rng(0).normal(size=80).cumsum()

    def alike(length):
        windows = [values[start : start + length] for start in range(78)]
        return sum(abs(a - b).max() < 0.2 * values.std() for a, b in combinations(windows, 2))

    assert sample_entropy(values) == pytest.approx(-np.log(alike(3) / alike(2)))
    assert np.isnan(sample_entropy(np.ones(9)))


def test_positions_become_segments_that_are_searched_clustered_and_explained(sqlite_api):
    collection = sqlite_api.collection(preset="rhythm")
    report = collection.import_file(match(), "match.csv")
    assert (report["series"], len(report["channels"])) == (16, 2 * (4 * 7 + 2))
    assert {hit["metadata"]["segment"] for hit in collection.search("match-0001", k=5)} == {"a"}
    result = sqlite_api.result(job := collection.start("cluster", clusters=2))
    assert len({item["cluster"] for item in result["items"][::2]}) == 1
    indicators = {indicator["field"]: indicator for indicator in result["indicators"]}
    spreads = [series["metadata"]["spread"] for series in collection.listing()]
    assert indicators["spread"]["p_value"] == pytest.approx(kruskal(spreads[::2], spreads[1::2])[1])
    assert indicators["duration"]["p_value"] is None
    assert collection.start("cluster", explain=["segment"], status=422)["field"] == "explain"
    sqlite_api.download(f"/jobs/{job['id']}/picture")
    collection.download("/rhythm", id="match-0001")
    # In a line, the betweenness of team A's seven rows rises to the middle and falls again.
    rows = np.array(Image.open(io.BytesIO(collection.download("/image", id="match-0001"))))[:8, 5]
    assert rows[0] == rows[7] < rows[2] < rows[3] < rows[4]


def test_entities_come_and_go_and_gaps_and_windows_cut(sqlite_api):
    rows = [(t, "cow", 0) for t in [*range(8), *range(100, 105)]] + [(1, "ox", -4), (2, "ox", "")]
    content = "time,animal,x,y\n" + "".join(f"{t},{a},{x},{x and 3}\n" for t, a, x in rows)
    report = sqlite_api.preview(content, window=4, layout="positions")
    assert (report["series"], report["points_left_out"]) == (3, 2)
    first = report["items"][0]
    channels = {channel["name"]: channel["values"] for channel in first["signal"]["channels"]}
    assert channels["spread"] == [0, 5, 0, 0]
    assert channels["eccentricity/01"] == [None, 1, None, None]
    assert first["metadata"]["entities"] == {"all": ["ox", "cow"]}
    assert sqlite_api.preview(match(2), apart=True)["items"][1]["id"] == "data-0001/B"


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("1,a,A,p,2,2", "Line 4: its entity already has a position"),
        ("1,b,A,r,2,2", "another segment"),
        ("1,a,A,r,2,", "Line 4: it has only one of x and y"),
        ("1,a,A,r,2,far", "Line 4: 'far' in column 'y'"),
        ("1,a,A,,2,2", "Line 4: the entity is empty"),
    ],
)
def test_a_malformed_table_is_refused_with_its_line(sqlite_api, row, cause):
    assert cause in sqlite_api.preview(f"{HEADER}1,a,A,p,0,0\n1,a,A,q,1,1\n{row}\n")
