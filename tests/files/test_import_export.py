import csv
import gzip
import io
import json
import re

import numpy as np
import polars as pl
import pytest

from tests.support.data import records, shapes, walks, with_channels
from tests.support.processes import Server

READERS = {"parquet": pl.read_parquet, "csv": pl.read_csv, "jsonl": pl.read_ndjson}
AWKWARD = [0.1 + 0.2, -0.0, 5e-324, 3.4e38, None, 1 / 3, None]
STAMPS = ["2024-01-05T10:00:00+01:00", "2024-01-05T08:00:00.25Z"]
PLAIN = [
    {"id": "=cmd|' /c x'!A1", "values": AWKWARD, "label": "@a;+b", "metadata": {"a": [1, "x;=y"]}},
    {"id": ' \'7, "q" ', "values": [2, 1], "times": [5.5, 5], "label": "-1", "predicted": True},
    {"id": " a|1|2", "values": list(range(50)), "label": 'a, "b"'},
    {"id": "007", "values": [1, 2], "timestamps": STAMPS, "vector": [0.1, -2e-30]},
    {"id": "id", "values": [1, 2], "timestamps": ["2024-01-05T08:00:00.5Z"] * 2, "label": "NA"},
]
NAMED = [
    with_channels("é/1", "x", b=AWKWARD, a=[None]),
    {"id": "2", "channels": [{"name": "+c", "values": [1, 2], "timestamps": STAMPS}]},
]
VECTORS = [{"id": "v", "vector": [1 / 3, 2], "metadata": {"n": 2**63 + 1, "f": 1.0, "e": None}}]


def rows_csv(rows, prefix="s"):
    return "".join(
        f"{prefix}{n},{','.join(map(repr, row))}\n" for n, row in enumerate(rows.tolist())
    )


def test_an_import_is_searchable_and_a_second_one_replaces(api):
    collection, rows = api.collection(preset="plain"), walks(9000, 8)
    report = collection.import_file(rows_csv(rows))
    assert (report["created"], report["updated"], report["points"]) == (9000, 0, rows.size)
    assert collection.series("GET", "s8999")["values"] == rows[-1].tolist()
    assert collection.search(rows[5])[0]["id"] == "s5"
    report = collection.import_file(rows_csv(rows[1:3]))
    assert (report["created"], report["updated"], collection.describe()["count"]) == (0, 2, 9000)
    assert collection.series("GET", "s0")["values"] == rows[1].tolist()


def test_a_failed_import_leaves_the_collection_as_it_was(api):
    collection = api.collection(records(walks(3)), preset="plain")
    before = collection.describe(), collection.listing(include_values=True)
    lines = [json.dumps({"id": f"s{n}", "values": [n, 1]}) for n in range(9000)]
    # The first fails while it is read. The second does after a whole batch has been written.
    for last, cause in (
        ({"id": "x", "values": ["?"]}, "Line 9001"),
        (with_channels("x", a=[1]), "plain values and named channels"),
    ):
        job = collection.start_import("\n".join([*lines, json.dumps(last)]), "a.jsonl")
        assert cause in api.wait_job(job)["error"]
        assert (collection.describe(), collection.listing(include_values=True)) == before


def test_a_table_alone_labels_the_stored_series(sqlite_api):
    collection = sqlite_api.collection(records(walks(2), metadata={"a": 1}), preset="plain")
    report = collection.import_file("id,label,age,height\ns0,ill,54,\nnobody,ok,1,2\n")
    assert (report["updated"], report["unmatched_rows"]) == (1, 1)
    stored = collection.series("GET", "s0")
    assert (stored["label"], stored["metadata"]) == ("ill", {"a": 1, "age": 54})
    assert stored["values"] == walks(2)[0].tolist()
    job = collection.start_import("id,age,height\nnobody,1,2\n")
    assert "`layout`" in sqlite_api.wait_job(job)["error"]


def test_channels_match_the_collections_in_any_case(sqlite_api):
    collection = sqlite_api.collection(
        [with_channels("a", Flow=[1, 2], Heat=[2, 1])], preset="plain"
    )
    collection.import_file("TIME,FLOW,heat\n0,1,2\n1,3,4\n")
    assert collection.describe()["channels"] == ["Flow", "Heat"]


def test_size_limits_hold_after_unpacking(tmp_path):
    rows = "value\n" + "1.5\n" * 400_000
    pl.DataFrame({"value": np.zeros(2_000_000)}).write_parquet(packed := io.BytesIO())
    with Server(tmp_path, RHYME_MAX_UPLOAD_MB=1, RHYME_MAX_BODY_MB=2) as server:
        assert server.api.upload("/imports/preview", rows, status=413)["code"] == "body_too_large"
        assert "too large" in server.api.preview(gzip.compress(rows.encode()))
        assert "too large" in server.api.preview(packed.getvalue())
        assert "too large" in server.api.preview(rows[:100_006], window=10_000, step=1)


def test_bad_options_are_refused_at_once(sqlite_api):
    for options, field in (
        ({"nope": 1}, "options.nope"),
        ({"encoding": "zlib"}, "options.encoding"),
    ):
        assert (
            sqlite_api.upload("/imports/preview", "1", options=options, status=422)["field"]
            == field
        )


@pytest.mark.parametrize("form", READERS)
@pytest.mark.parametrize("sent", [PLAIN, NAMED, VECTORS], ids=["plain", "named", "vectors"])
def test_an_exported_collection_imports_as_the_same(sqlite_api, form, sent):
    views = [{"kind": "vector", "dimensions": 2} if sent is VECTORS else {"kind": "raw"}]
    first, second = (sqlite_api.collection(s, preset="plain", views=views) for s in (sent, ()))
    second.import_file(first.download("/export", format=form), f"export.{form}")
    # As text, in which -0.0 differs from 0.0.
    assert second.download("/series", include_values=True) == first.download(
        "/series", include_values=True
    )


def test_a_large_export_has_every_series_once(api):
    collection = api.collection(records(walks(5000, 4)), preset="plain")
    frame = pl.read_parquet(collection.download("/export")).sort(
        pl.col("id").str.slice(1).cast(int)
    )
    assert np.array_equal(frame["values"].to_list(), walks(5000, 4))


def test_no_text_in_csv_can_start_a_formula(sqlite_api):
    collection = sqlite_api.collection(PLAIN, preset="plain")
    files = [collection.download("/export", format="csv", content=c) for c in ("series", "vectors")]
    job = collection.start("lists")
    sqlite_api.result(job)
    for file in [*files, sqlite_api.download(f"/jobs/{job['id']}/export", format="csv")]:
        assert b"cmd|" in file
        for row in csv.reader(io.StringIO(file.decode("utf-8-sig"))):
            cells = [part.strip() for cell in row for part in cell.split(";")]
            assert not [c for c in cells if re.match(r"[=+@]|-\D", c)]


@pytest.mark.parametrize("form", READERS)
def test_vectors_and_results_are_exported_as_tables(sqlite_api, form):
    series = shapes(6, ("sine", "saw"))
    del series[0]["label"]
    collection = sqlite_api.collection(series, preset="plain")
    row = READERS[form](collection.download("/export", format=form, content="vectors")).row(0)
    vector = collection.call("GET", "/vector", params={"id": row[0]})["vector"]
    assert np.ravel(row[2:]).tolist() == vector
    job = collection.start("classify", classifier={"method": "knn"})
    (item,) = sqlite_api.result(job)["items"]
    (row,) = READERS[form](sqlite_api.download(f"/jobs/{job['id']}/export", format=form)).to_dicts()
    shares = {f"probabilities.{label}": p for label, p in item["probabilities"].items()}
    assert row.items() >= (item if form == "jsonl" else {"id": item["id"], **shares}).items()
