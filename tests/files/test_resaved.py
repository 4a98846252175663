"""A table gives the same series however it was saved."""

import csv
import gzip
import io
from datetime import datetime, timedelta, timezone

import numpy as np
import polars as pl
import pytest

from app.formats import files, grouping, text
from app.formats.entries import Source
from app.formats.options import Options
from app.formats.signals import JSON, signal_json

MOMENTS = [datetime(2024, 1, 9) + timedelta(hours=15 * n) for n in range(12)]
STAMPS = [f"{moment.isoformat()}Z" for moment in MOMENTS]
VALUES = np.random.default_rng(0).normal(0, 900, (2, 2, 12)).round(2).tolist()
VALUES[0][0][3] = None
OWNERS = {"007": ("ok", "Zürich, north"), "12": ("worn", "south")}


def channels(owner):
    named = zip(("flow", "heat"), VALUES[owner], strict=True)
    return [{"name": name, "values": values, "timestamps": STAMPS} for name, values in named]


def series(owner, signal):
    series_id, (label, site) = list(OWNERS.items())[owner]
    return {"id": series_id, "label": label, "metadata": {"site": site}, "signal": signal}


LAYOUTS = {
    "series": (
        ["id", "label", "site", *(f"t{n}" for n in range(12))],
        [[key, *OWNERS[key], *VALUES[n][0]] for n, key in enumerate(OWNERS)],
        [series(n, {"values": VALUES[n][0]}) for n in range(2)],
    ),
    "observations": (
        ["id", "time", "channel", "value", "label", "site"],
        [
            [key, moment, name, VALUES[n][c][t], *OWNERS[key]]
            for t, moment in enumerate(MOMENTS)
            for n, key in enumerate(OWNERS)
            for c, name in enumerate(("flow", "heat"))
        ],
        [series(n, {"channels": channels(n)}) for n in range(2)],
    ),
    "signals": (
        ["timestamp", "flow", "heat"],
        list(map(list, zip(MOMENTS, *VALUES[0], strict=True))),
        [{"id": "data", "label": None, "metadata": {}, "signal": {"channels": channels(0)}}],
    ),
}


def saved(
    layout,
    separator=",",
    number=repr,
    date=str,
    missing="",
    header=str,
    cell=str,
    above="",
    between="",
    end="\n",
    quoting=csv.QUOTE_MINIMAL,
    encoding="utf-8",
    packed=False,
):
    names, rows, _ = LAYOUTS[layout]
    spellings = {float: number, datetime: date, type(None): lambda _: missing, str: str}
    file = io.StringIO()
    file.write(above)
    writer = csv.writer(file, delimiter=separator, lineterminator=end, quoting=quoting)
    writer.writerow(name if name in ("flow", "heat", "site") else header(name) for name in names)
    for row in rows:
        writer.writerow(cell(spellings[type(value)](value)) for value in row)
        file.write(between)
    content = file.getvalue().encode(encoding)
    return gzip.compress(content) if packed else content


def comma(number):
    return repr(number).replace(".", ",")


def dated(spelling):
    return {"date": lambda moment: moment.strftime(spelling)}


def in_berlin(moment):
    return (moment + timedelta(hours=1)).replace(tzinfo=timezone(timedelta(hours=1))).isoformat()


SAVINGS = {
    "clean": {},
    "semicolons": {"separator": ";"},
    "tabs": {"separator": "\t"},
    "bars": {"separator": "|"},
    "decimal commas": {"separator": ";", "number": comma},
    "quoted decimal commas": {"number": comma},
    "thousands": {"number": "{:,.2f}".format},
    "exponents": {"number": "{:.12E}".format},
    "byte-order mark": {"encoding": "utf-8-sig"},
    "CRLF": {"end": "\r\n"},
    "CR": {"end": "\r"},
    "upper case": {"header": str.upper},
    "spaces": {"header": " {} ".format, "cell": " {} ".format},
    "all quoted": {"quoting": csv.QUOTE_ALL},
    "title": {"above": "Plant report\nExported,2024-02-01\n\n"},
    "padded title": {"above": "Plant report;;;\n;;;\n", "separator": ";"},
    "comments": {"above": "# pumps, hall 2\n# rate: 10\n"},
    "separator hint": {"above": "sep=;\n", "separator": ";"},
    "blank lines": {"between": "\n"},
    "empty rows": {"between": ",,\n"},
    "trailing separators": {"end": ",\n"},
    "NA": {"missing": "NA"},
    "NaN": {"missing": "NaN"},
    "gzip": {"packed": True},
    "RFC 3339": {"date": in_berlin},
    "Z": dated("%Y-%m-%dT%H:%M:%S.000Z"),
    "slashes": dated("%Y/%m/%d %H:%M"),
    "day first": dated("%d/%m/%Y %H:%M"),
    "American": dated("%-m/%-d/%y %-I:%M %p"),
    "month names": dated("%b %d, %Y %H:%M:%S"),
    "short month names": dated("%d-%b-%y %H:%M"),
    "German Excel": {"separator": ";", "number": comma, "end": "\r\n", "encoding": "utf-8-sig"}
    | {"above": "Bericht;;\r\n", **dated("%d.%m.%Y %H:%M")},
}


def read(api, content, name="data.csv", **options):
    report = api.preview(content, name, **options)
    assert isinstance(report, dict), report
    fields = ("id", "label", "metadata", "signal")
    return [{field: item[field] for field in fields} for item in report["items"]]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("saving", SAVINGS)
def test_a_resaved_table_gives_the_same_series(sqlite_api, layout, saving):
    assert read(sqlite_api, saved(layout, **SAVINGS[saving])) == LAYOUTS[layout][2]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_parquet_and_json_lines_hold_the_same_tables(sqlite_api, layout):
    names, rows, expected = LAYOUTS[layout]
    frame = pl.DataFrame(rows, names, orient="row")
    frame.write_parquet(file := io.BytesIO())
    assert read(sqlite_api, file.getvalue(), "data.parquet") == expected
    assert read(sqlite_api, frame.write_ndjson(), "data.jsonl") == expected


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_another_encoding_must_be_named(sqlite_api, encoding):
    content = saved("series", encoding=encoding)
    assert "`encoding`" in sqlite_api.preview(content)
    assert read(sqlite_api, content, encoding=encoding) == LAYOUTS["series"][2]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("saving", ["clean", "German Excel", "day first", "blank lines"])
def test_the_size_of_blocks_makes_no_difference(tmp_path, monkeypatch, layout, saving):
    whole_blocks = text.blocks
    monkeypatch.setattr(text, "blocks", lambda source, size=90: whole_blocks(source, size))
    monkeypatch.setattr(grouping, "BYTES_AT_ONCE", 100)
    (tmp_path / "data").write_bytes(saved(layout, **SAVINGS[saving]))
    # In so small a sample, each id would occur once.
    options = Options(layout=layout)
    entries = files.read(Source(tmp_path / "data", "data.csv", options, 10**6, lambda _: None))
    found = [JSON.encode(signal_json(entry.series)) for entry in entries]
    assert found == [JSON.encode(expected["signal"]) for expected in LAYOUTS[layout][2]]
