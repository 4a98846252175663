"""Lists that users bring to be re-ranked, and lists that they take from a collection."""

import numpy as np
import pytest

from app.methods.rerank import Lhrr, Rdpac
from tests.support.client import ids
from tests.support.data import clustered_lists, records, walks

LISTS, OTHER = (clustered_lists(40, 40, seed)[0] for seed in (0, 1))
DISTANCES = LISTS.argsort() / 4
NAMES = [f"é{n}.png" for n in range(40)]
EXPECTED = Rdpac(method="rdpac").rerank(LISTS).tolist()


def text(rows, separator=" ", end="\n"):
    return "".join(separator.join(map(str, row)) + end for row in np.asarray(rows).tolist())


def upload(api, files, status=202, **fields):
    parts = [(name, ("file.txt", content.encode())) for name, content in files]
    return api.call("POST", "/rerank/files", files=parts, data=fields, status=status)


def download(api, job, file):
    api.wait_job(job)
    return api.http.get(f"/v1/jobs/{job['id']}/files/{file}").raise_for_status().text


def reranked(api, *inputs, **body):
    job = api.call("POST", "/rerank", {"inputs": list(inputs), **body}, status=202)
    return [list(map(int, item["list"])) for item in api.result(job)["items"]]


def test_lists_and_matrices_are_reranked_and_fused(api):
    assert reranked(api, {"lists": LISTS.tolist()}) == EXPECTED
    assert reranked(api, {"lists": LISTS[:, 1:].tolist()}) == EXPECTED
    assert reranked(api, {"distances": DISTANCES.tolist()}) == EXPECTED
    inputs = {"similarities": (-DISTANCES).tolist()}, {"lists": OTHER.tolist()}
    expected = Lhrr(method="lhrr").rerank(LISTS, OTHER).tolist()
    assert reranked(api, *inputs, reranker={"method": "lhrr"}) == expected


def test_a_triangle_stands_for_the_whole_matrix(sqlite_api):
    whole = DISTANCES + DISTANCES.T
    found = [reranked(sqlite_api, {"distances": m.tolist()}) for m in (whole, np.tril(whole))]
    assert found[0] == found[1]


def test_what_lies_beyond_the_depth_keeps_its_order(sqlite_api):
    found = reranked(sqlite_api, {"lists": LISTS.tolist()}, reranker={"method": "lhrr", "depth": 9})
    heads = Lhrr(method="lhrr").rerank(LISTS[:, :9].copy()).tolist()
    assert found == [
        [*dict.fromkeys(h + row)] for h, row in zip(heads, LISTS.tolist(), strict=True)
    ]


@pytest.mark.parametrize(
    "files",
    [
        [("lists", text(LISTS))],
        [("lists", "\ufeff\n" + text(LISTS, ",", " \r\n\r\n"))],
        [("lists", text(LISTS * 1.0, "\t"))],
        [("lists", text(np.take(NAMES, LISTS)))],
        [("lists", text(np.take(NAMES, LISTS))), ("names", "\n".join(NAMES))],
        [("lists", text(39 - LISTS)), ("names", text(39 - LISTS[:, :1]))],
        [("lists", text(LISTS)), ("names", "\n".join(NAMES))],
        [("lists", text(np.take(NAMES, LISTS), ","))],
        [("lists", text(LISTS) + "\xa0")],
        [("distances", text(DISTANCES))],
        [("distances", text(DISTANCES, ";").replace(".", ","))],
    ],
    ids=range(11),
)
def test_text_files_give_the_same_lists_however_they_are_saved(sqlite_api, files):
    assert download(sqlite_api, upload(sqlite_api, files), "lists.txt") == text(EXPECTED)


def test_files_are_fused_and_come_back_by_name(api):
    files = [("lists", text(LISTS)), ("lists", text(OTHER)), ("names", "\n".join(NAMES))]
    job = upload(api, files, reranker='{"method": "lhrr", "neighbours": 5}')
    expected = Lhrr(method="lhrr", neighbours=5).rerank(LISTS, OTHER)
    assert download(api, job, "named-lists.txt") == text(np.take(NAMES, expected))
    assert job["id"] in ids(api.call("GET", "/jobs")["items"])
    api.call("DELETE", f"/jobs/{job['id']}", status=204)
    api.call("GET", f"/jobs/{job['id']}/result", status=404)


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ([("lists", "")], "empty"),
        ([("lists", "0 1\n1")], "row 2 has 1 entries"),
        ([("lists", "1 2\n2 1")], "count from 0"),
        ([("lists", "0 -1\n1 0")], "-1 is not an item"),
        ([("lists", "0 nan\n1 0")], "nan is not an item"),
        ([("lists", "0 0.5\n1 0")], "not a whole number"),
        ([("lists", "0 1 1\n1 0 2\n2 1 0")], "1 is listed twice"),
        ([("lists", "0 1\n1 x")], "'x' is not a number"),
        ([("lists", "a b\nb c")], "'c' is not among"),
        ([("lists", text(LISTS[::-1]))], "out of order"),
        ([("lists", text(LISTS[[*range(30), *range(31, 40), 30]]))], "row 31 seems"),
        ([("lists", text([range(5), *LISTS[:, :5]], ","))], "no header"),
        ([("lists", "a b\nb a"), ("lists", "b a\na b")], "another order"),
        ([("lists", text(LISTS)), ("lists", "0 1\n1 0")], "2 rows, but there are 40"),
        ([("lists", "0 1\n1 0"), ("names", "a\na")], "more than one item"),
        ([("distances", "0 1 2\n1 0 2")], "square"),
        ([("distances", "0 nan 2\n1 0 3\n2 3 0")], "not a number"),
        ([("names", "a\nb")], "give between"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_malformed_lists_are_refused_with_the_cause(sqlite_api, files, cause):
    problem = upload(sqlite_api, files, status=422)
    assert problem["code"] == "invalid_lists"
    assert cause in problem["detail"]


@pytest.mark.parametrize("reranker", ["none", "{", '{"method": "rfe", "neighbours": 6}'])
def test_a_reranker_that_cannot_work_is_refused(sqlite_api, reranker):
    problem = upload(sqlite_api, [("lists", text(LISTS[:, :5]))], 422, reranker=reranker)
    assert problem["field"].startswith("reranker")


def test_exported_lists_are_the_searches_of_all_series_even_unawaited_ones(api):
    collection = api.collection(records(walks(1190)), preset="plain")
    collection.call("PATCH", body={"reranker": {"method": "rfe"}})
    collection.upsert_later(records(walks(10, seed=1), "late"))
    for rerank in (True, False):
        items = collection.run("lists", depth=6, rerank=rerank)["items"]
        assert len(items) == 1200
        for item in items[::299]:
            hits = collection.search(item["id"], k=5, rerank=rerank)
            assert item["list"] == [item["id"], *ids(hits)]


def test_ids_that_udlf_would_split_are_escaped(sqlite_api):
    series = [{"id": "a b", "values": [1, 2], "label": "x:y"}, {"id": "5%", "values": [2, 1]}]
    job = sqlite_api.collection(series, preset="plain").start("lists")
    assert download(sqlite_api, job, "named-lists.txt") == "a%20b 5%25\n5%25 a%20b\n"
    assert download(sqlite_api, job, "classes.txt") == "a%20b:x%3Ay\n5%25:%5%25\n"
