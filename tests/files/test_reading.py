"""Layouts, formats and refusals, through dry runs."""

import io
import wave

import numpy as np
import polars as pl
import pytest

EIGHT = "1.5,2,3,4,5,6,7,8.5"
ROW = [1.5, 2, 3, 4, 5, 6, 7, 8.5]


def signals(api, content, name="data.csv", **options):
    report = api.preview(content, name, **options)
    assert isinstance(report, dict), report
    return {item["id"]: item["signal"] for item in report["items"]}


def named(**channels):
    return {"channels": [{"name": name, "values": values} for name, values in channels.items()]}


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("value\n1,5\n2,5\n", {}, {"data": {"values": [1.5, 2.5]}}),
        ("3\n1\n2\n", {}, {"data": {"values": [3, 1, 2]}}),
        (
            "id,t1,t10,t2\na,1,3,2\nb,4,6,5\n",
            {},
            {"a": {"values": [1, 2, 3]}, "b": {"values": [4, 5, 6]}},
        ),
        ("id,lag3,lag2,lag1\na,1,3,2\n", {}, {"a": {"values": [1, 3, 2]}}),
        (
            "Date,value\n45361.3333333333,7\n",
            {},
            {"data": {"values": [7], "timestamps": ["2024-03-10T08:00:00Z"]}},
        ),
        (
            "time,value\n45361.25,7\n",
            {"time_unit": "serial"},
            {"data": {"values": [7], "timestamps": ["2024-03-10T06:00:00Z"]}},
        ),
        *(
            (
                content,
                {},
                {"data": {"values": [7, 5], "timestamps": [f"{t}:00:00Z" for t in times]}},
            )
            for content, times in {
                "Year,Month,sales\n2023,12,7\n2024,1,5\n": ("2023-12-01T00", "2024-01-01T00"),
                "month,year,sales\nMar,2024,5\nJanuary,2024,7\n": (
                    "2024-01-01T00",
                    "2024-03-01T00",
                ),
                "year,quarter,gdp\n2023,Q4,7\n2024,Q2,5\n": ("2023-10-01T00", "2024-04-01T00"),
                "year,month,day,hour,pm\n2010,1,2,9,7\n2010,1,2,23,5\n": (
                    "2010-01-02T09",
                    "2010-01-02T23",
                ),
            }.items()
        ),
        (
            "id,time,value\na,1,2\nTotal,1,2\na,2,3\nTotal,2,3\n",
            {"totals": "skip"},
            {"a": {"values": [2, 3], "times": [1, 2]}},
        ),
        ("time,v\n45361,7\n", {"time_unit": "s"}, {"data": {"values": [7], "times": [45361]}}),
        ("a,1,,3,9\n", {"ignore": ["3"]}, {"a": {"values": [1, 3, 9]}}),
        ("ax,ay\n1,2\n3,4\n", {}, {"data": named(ax=[1, 3], ay=[2, 4])}),
        (
            "ax,ay\n1,2\n3,4\n",
            {"apart": True},
            {"ax": {"values": [1, 3]}, "ay": {"values": [2, 4]}},
        ),
        (
            "a,1,5,3\nb,4,5,6,7\nc,8,9,1,,\n",
            {},
            {"a": {"values": [1, 5, 3]}, "b": {"values": [4, 5, 6, 7]}, "c": {"values": [8, 9, 1]}},
        ),
        (f"{EIGHT}\n{EIGHT}\n", {}, {"data-1": {"values": ROW}, "data-2": {"values": ROW}}),
        (f",0,1,2,3,4,5,6,7\n0,{EIGHT}\n", {}, {"data-1": {"values": ROW}}),
        (f"0,1,2,3,4,5,6,7\n{EIGHT}\n", {}, {"data-1": {"values": ROW}}),
        ("id,0,1\n5,1.5,2\n6,3,4\n", {}, {"5": {"values": [1.5, 2]}, "6": {"values": [3, 4]}}),
        ("shop,Jan,Feb\nx,1,2\n", {}, {"x": {"values": [1, 2]}}),
        (
            "id,2024-01,2024-02\nx,1,2\n",
            {},
            {
                "x": {
                    "values": [1, 2],
                    "timestamps": ["2024-01-01T00:00:00Z", "2024-02-01T00:00:00Z"],
                }
            },
        ),
        ("id,channel,t0,t1\nx,a,1,2\nx,b,3,4\n", {}, {"x": named(a=[1, 2], b=[3, 4])}),
        ("unique_id,ds,y\nx,2,5\nx,1,6\n", {}, {"x": {"values": [6, 5], "times": [1, 2]}}),
        ("run_id,ax,ay\n1,1,2\n1,3,4\n", {}, {"1": named(ax=[1, 3], ay=[2, 4])}),
        (",time,value\n0,1,5\n1,2,6\n", {}, {"data": {"values": [5, 6], "times": [1, 2]}}),
        ("Time (ms),v\n500,5\n1500,6\n", {}, {"data": {"values": [5, 6], "times": [0.5, 1.5]}}),
        ("time,v\n1700000000500,5\n", {}, {"data": {"values": [5], "times": [1700000000.5]}}),
        ("time,v\n00:01:00.5,5\n", {}, {"data": {"values": [5], "times": [60.5]}}),
        (
            "Date;Time;v\n16/12/2006;17:24:00;4,2\n",
            {},
            {"data": {"values": [4.2], "timestamps": ["2006-12-16T17:24:00Z"]}},
        ),
        (
            "date,v\n20240105,1\n",
            {},
            {"data": {"values": [1], "timestamps": ["2024-01-05T00:00:00Z"]}},
        ),
        ("2024-01-05,1\n", {}, {"data": {"values": [1], "timestamps": ["2024-01-05T00:00:00Z"]}}),
        (
            "date,v\n03/04/2024,1\n",
            {"date_order": "mdy"},
            {"data": {"values": [1], "timestamps": ["2024-03-04T00:00:00Z"]}},
        ),
        (
            "date,v\n2024 day 35,1\n",
            {"time_format": "%Y day %j"},
            {"data": {"values": [1], "timestamps": ["2024-02-04T00:00:00Z"]}},
        ),
        ("time,v\n1,5\ntime,v\n2,6\n", {}, {"data": {"values": [5, 6], "times": [1, 2]}}),
        (
            "time,v\ns,V\n1,5\n2,6\n",
            {"data_line": 3},
            {"data": {"values": [5, 6], "times": [1, 2]}},
        ),
        ("  t    v\n  1  5.5\n 10  6.5\n", {}, {"data": {"values": [5.5, 6.5], "times": [1, 10]}}),
        (
            'id,t0,t1\n5" disk,1,2\nb,3,4\n',
            {},
            {'5" disk': {"values": [1, 2]}, "b": {"values": [3, 4]}},
        ),
        ('time,v\n1,"1,234"\n', {"decimal": "."}, {"data": {"values": [1234], "times": [1]}}),
    ],
)
def test_a_layout_is_recognised_or_can_be_stated(sqlite_api, content, options, expected):
    assert signals(sqlite_api, content, **options) == expected


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        ("date,v\n03/04/2024,1\n04/04/2024,2\n", {}, "`date_order`"),
        ('time,v\n1,"1,234"\n2,"2,345"\n', {}, "`decimal`"),
        ("1,2\n5,3\n2,8\n", {}, "`layout`"),
        ("".join(f"{n},{EIGHT}\n" for n in range(5)), {}, "only rises"),
        ("".join(f"{n % 2},1.5,2.5,3.5,4.5,5.5,{EIGHT}\n" for n in range(5)), {}, "`label`"),
        ("time,where,value\n1,a,5\n2,b,6\n", {}, "line 3, column 'where' changes"),
        ("time,v\n23:59:00,1\n00:00:00,2\n", {}, "midnight"),
        ("Title\n\ntime,v\n1,5\n\n2,oops\n3,7\n4,8\n", {}, "Line 6: 'oops' in column 'v'"),
        ("time,v\n1,oops\n2,6\n3,7\n", {}, "Line 2: 'oops'"),
        ('id,note,t0,t1\na,"x\ny",1,2\nb,z,3,inf\n', {}, "Line 4: 'inf'"),
        ("time,v\n1,5\n2,6,7\n3,8\n", {}, "Line 3: it has 3 fields"),
        ("id,time,value\na,1,5\na,2\na,3,6\n", {}, "Line 3: it has 2 fields"),
        ('id,t0,t1\na,1,2\n"b,3,4\nc,5,6\n', {}, "Line 3: a quoted field"),
        ("date,v\n2024-02-28,1\n2024-02-30,2\n", {}, "Line 3: '2024-02-30'"),
        ("date,v\n13/01/2024,1\n01/14/2024,2\n", {}, "Line 3: '01/14/2024'"),
        ("time,v\n1,5\n,6\n", {}, "Line 3: the time in column 'time' is empty"),
        ("time;v\n1;1,5\n2;2,5\n3;3.5\n", {}, "Line 4: '3.5'"),
        (
            "id,t0,t1\na,1,2\na,3,4\n",
            {"layout": "series"},
            "Line 3: the id 'a' was already on line 2",
        ),
        ("id,t0,t1\na,1,2\nb,,\n", {}, "Line 3: series 'b' has no values"),
        ("id,t0,t1\n..,1,2\n", {}, "cannot be ids"),
        ("time,a,a\n1,2,3\n", {}, "Two columns are named 'a'"),
        ("time,v\n1,5\n", {"id": "nope"}, "no column 'nope'"),
        ("time,v\n1,5\n", {"marking": 1.0}, "`marking` does not apply"),
        ("time,v\n1,5\n", {"window": 5}, "as long as a window"),
        ("id,time,value\na,23:00,1\na,02:00,2\n", {}, "midnight"),
        ("date,v\n24/01/05,1\n24/01/06,1\n24/01/13,1\n", {}, "`date_order`"),
        ("time;value\n1;1.234\n2;987\n", {}, "`decimal`"),
        ("sample,0,1,2\na,5,3,4\nb,7,1,1\n", {}, "`header_line`"),
        ("time,v\ns,degC\n1,5\n2,6\n", {}, "`data_line`"),
        (npy(np.zeros((1000, 12))), {}, "`layout`"),
        ("time,v\n45361.25,1\n45361.5,2\n", {}, "`time_unit`"),
        ("date,v\n20000,1\n30000,2\n", {}, "`time_unit`"),
        ("date,time,v\n45361,0.5,1\n45361,,2\n", {}, "Line 3: the time in column 'time' is empty"),
        ("id,x1,y1,x2,y2\na,1,2,3,4\n", {}, "both 'x' and 'y'"),
        ("id,channel,t0,t1\nx,a,1,2\ny,a,1,2\nx,b,3,4\n", {}, "Sort the rows by id"),
        ('{"values": [1, 2], "timestamps": []}\n', {}, "2 values but 0 times"),
        ("time,v\n", {}, "no rows"),
        ("", {}, "no rows"),
        ('{"id": "a", "values": [1]}\n{"id": "b", "values": [NaN]}\n', {}, "Line 2"),
        ('{"id": "a", "values": [1, "2"]}\n', {}, "list of numbers"),
        ('{"values": [1, 2], "times": [0]}\n', {}, "2 values but 1 times"),
        ("year,week,sales\n2024,1,7\n2024,2,5\n", {}, "not plainly a date"),
        ("year,month,sales\n2024,1,7\n2024,13,5\n", {}, "Line 3"),
        (b"PK\x03\x04...", {}, "workbook"),
        (b"PAR1 and no more", {}, "Parquet file cannot be read"),
        (b"RIFF and no more", {}, "WAV file cannot be read"),
        (b"\x1f\x8b and no more", {}, "gzip"),
        (npy(np.array([{}], object)), {}, "array cannot be read"),
        (npy(np.zeros((100, 3))), {}, "`layout`"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_a_refusal_names_the_line_or_the_option(sqlite_api, content, options, cause):
    assert cause in sqlite_api.preview(content, **options)


@pytest.mark.parametrize(
    ("table", "totals"),
    [
        ("shop,Jan,Feb\na,1,2\nb,3,4\n", "Total,4,6\nAverage:,2,3\n"),
        ("id,t0,t1\n7,1,2\n8,3,4\n", "\nGrand Total,4,6\n"),
        ("id,time,value\na,1,2\na,2,3\n", "Sum,3,5\n"),
        (",a,b\n0,1,2\n1,3,4\n2,5,6\n", "Total,9,12\n"),
    ],
)
def test_rows_that_may_be_totals_are_neither_read_nor_lost_unasked(sqlite_api, table, totals):
    assert "`totals`" in sqlite_api.preview(table + totals)
    clean = sqlite_api.preview(table)
    skipped, kept = (sqlite_api.preview(table + totals, totals=how) for how in ("skip", "keep"))
    assert skipped["items"] == clean["items"]
    assert skipped["skipped_totals"] == kept["rows"] - clean["rows"] > 0


@pytest.mark.parametrize(
    ("table", "totals"),
    [
        ("date,v\n20240105,1\n20240106,2\n", "Total,3\n"),
        ("id,time,value\ntotal,10:00,2\ntotal,11:00,3\n", "Sum,,5\n"),
    ],
)
def test_totals_without_a_time_are_skipped(sqlite_api, table, totals):
    report = sqlite_api.preview(table + totals)
    assert report["items"] == sqlite_api.preview(table)["items"]
    assert (report["points"], report["skipped_totals"]) == (2, 1)


def test_times_are_sorted_and_repeats_kept_and_both_counted(sqlite_api):
    report = sqlite_api.preview("time,value\n3,30\n1,10\n3,31\n2,20\n")
    assert report["items"][0]["signal"] == {"values": [10, 20, 30, 31], "times": [1, 2, 3, 3]}
    assert (report["unordered_times"], report["repeated_times"], report["rows"]) == (2, 1, 4)


def test_what_was_recognised_can_be_sent_as_options(sqlite_api):
    content = "Report\nid;time;value;site\na;13.01.2024;1,5;x\n"
    report = sqlite_api.preview(content)
    assert report["read_as"].items() >= {"separator": ";", "decimal": ",", "header_line": 2}.items()
    assert sqlite_api.preview(content, **report["read_as"]) == report


def test_a_recording_is_cut_into_windows_that_know_their_place(sqlite_api):
    content = "id,time,value\n" + "".join(f"p,{n},{n * n}\n" for n in range(11))
    report = sqlite_api.preview(content, table="id,label\np,ok\n", window=4, step=3)
    assert [item["id"] for item in report["items"]] == ["p@00000000", "p@00000003", "p@00000006"]
    last = report["items"][-1]
    assert last["signal"] == {"values": [36, 49, 64, 81], "times": [6, 7, 8, 9]}
    assert (last["label"], last["metadata"]) == ("ok", {"recording": "p", "offset": 6})
    assert report["points_left_out"] == 1


def test_a_second_table_gives_labels_and_typed_metadata(sqlite_api):
    table = "ID;Class;age;zip;seen\n007;ill;54,5;01234;TRUE\n8;;61;80331;false\n9;x;1;1;true\n"
    report = sqlite_api.preview("id,t0,t1\n007,1,2\n8,3,4\n", table=table)
    assert [(item["label"], item["metadata"]) for item in report["items"]] == [
        ("ill", {"age": 54.5, "zip": "01234", "seen": True}),
        (None, {"age": 61, "zip": "80331", "seen": False}),
    ]
    assert report["unmatched_rows"] == 1
    assert "None of them match" in sqlite_api.preview("id,t0,t1\n7,1,2\n", table=table)


def test_ucr_files_have_labels_gaps_and_padding(sqlite_api):
    report = sqlite_api.preview("1.0000000e+00\t1\tNaN\t3\tNaN\n-1\t4\t5\t6\t7\n", "A_TRAIN.tsv")
    assert [(i["id"], i["label"], i["signal"]["values"]) for i in report["items"]] == [
        ("A_TRAIN-1", "1", [1, None, 3]),
        ("A_TRAIN-2", "-1", [4, 5, 6, 7]),
    ]


def test_ts_files_have_dimensions_times_and_targets(sqlite_api):
    plain = "#about\n@problemName A\n@classLabel true Up b\n@data\n1,?,3:4,5:Up\n"
    (item,) = sqlite_api.preview(plain, "a.ts")["items"]
    assert (item["label"], item["signal"]) == ("Up", named(c0=[1, None, 3], c1=[4, 5]))
    timed = "@timeStamps true\n@targetLabel true\n@data\n(2007-01-01 00:10:00,2.5):0.25\n"
    (item,) = sqlite_api.preview(timed, "a.ts")["items"]
    assert item["signal"] == {"values": [2.5], "timestamps": ["2007-01-01T00:10:00Z"]}
    assert item["metadata"] == {"target": 0.25}
    assert "Line 6: it has 1 dimensions" in sqlite_api.preview(plain + "1,2:b\n", "a.ts")


def test_arrays_of_one_to_three_axes(sqlite_api):
    cube = np.arange(18, dtype=">f4").reshape(1, 2, 9)
    two = {"a-1": named(c0=list(range(9)), c1=list(range(9, 18)))}
    assert signals(sqlite_api, npy(cube), "a.npy") == two
    assert signals(sqlite_api, npy(cube.transpose(0, 2, 1)), "a.npy") == two
    assert signals(sqlite_api, npy(cube[0].T), "a.npy", layout="signals") == {"a": two["a-1"]}
    assert signals(sqlite_api, npy(cube[0]), "a.npy")["a-2"] == {"values": list(range(9, 18))}
    assert signals(sqlite_api, npy([3, 1]), "a.npy") == {"a": {"values": [3, 1]}}


@pytest.mark.parametrize("width", [1, 2, 3])
def test_sound_is_scaled_alike_at_each_depth(sqlite_api, width):
    with wave.open(file := io.BytesIO(), "wb") as sound:
        sound.setparams((1, width, 4, 0, "NONE", ""))
        for level in (0, 64, -128):
            sample = (level << 8 * (width - 1)) + 128 * (width == 1)
            sound.writeframes(sample.to_bytes(width, "little", signed=width > 1))
    expected = {"values": [0, 0.5, -1], "times": [0, 0.25, 0.5]}
    assert signals(sqlite_api, file.getvalue(), "hum.wav") == {"hum": expected}


def test_lists_in_parquet_are_signals(sqlite_api):
    frame = pl.DataFrame({"item_id": [7], "ax": [[1, 2]], "ay": [[3.5, None]], "site": ["x"]})
    frame.write_parquet(file := io.BytesIO())
    (item,) = sqlite_api.preview(file.getvalue(), "a.parquet")["items"]
    assert (item["id"], item["metadata"]) == ("7", {"site": "x"})
    assert item["signal"] == named(ax=[1, 2], ay=[3.5, None])


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (
            "Rate,100\ntime,value\n0,500\n1,501\n2,502\n",
            {"values": [500, 501, 502], "times": [0, 1, 2]},
        ),
        ("Serial;123\nDatum;Wert\n13.01.2024;1\n14.01.2024;2\n", {"values": [1, 2]}),
        (f"{EIGHT},x\n{EIGHT},y\n", {"values": ROW}),
        ("Country,2019,2020,2021\na,1,5,3\nb,4,9,6\n", {"values": [1, 5, 3]}),
        (",2021,2020,2019\na,1,5,3\nb,4,9,6\n", {"values": [3, 5, 1]}),
        ("Datum,101,102\n2024-01-01,1,2\n2024-01-02,3,4\n", {"channels": ["101", "102"]}),
        ("T,RH\n20.5,40\n20.1,41\n20.3,42\n", {"channels": ["T", "RH"]}),
        ("id,Jan,Feb,Mär,Apr,Nov,Dez,Margin\na,1,2,3,4,5,6,7\n", {"values": [1, 2, 3, 4, 5, 6]}),
        ("id,timestamp,a,b\n1,5,1,2\n2,6,3,4\n3,7,5,6\n", {"channels": ["a", "b"]}),
        ("id,sensor_id,time,value\n1,7,0,1\n2,8,0,2\n3,7,1,3\n", {"values": [1, 3]}),
        ("time,sensor\n0,512\n1,514\n2,512\n", {"values": [512, 514, 512]}),
        ('value\n1.5\n""\n\n2.5\n', {"values": [1.5, None, 2.5]}),
        (
            f"{','.join(f'ch{n}' for n in range(8))}\n{EIGHT}\n",
            {"channels": [f"ch{n}" for n in range(8)]},
        ),
        ("Unnamed: 0,Time/s,v\n0,0.5,1\n1,1.5,2\n", {"values": [1, 2], "times": [0.5, 1.5]}),
        ("Time (min),v\n1,5\n", {"times": [60]}),
        ("Time [hr],v\n1,5\n", {"times": [3600]}),
        ("Time (s),v\n45361,5\n", {"times": [45361]}),
        ("date,time,v\n45361,0.25,5\n", {"timestamps": ["2024-03-10T06:00:00Z"]}),
        ("date,time,v\n45361,06:00,5\n", {"timestamps": ["2024-03-10T06:00:00Z"]}),
        ("id,w51,w52,w1,w2\na,1,2,3,4\n", {"values": [1, 2, 3, 4]}),
        ("id,w1,w10,w2\na,1,3,2\n", {"values": [1, 2, 3]}),
        ("\ufefftime,v\n1,5\n\ufefftime,v\n2,6\n", {"values": [5, 6]}),
        ("time,v\n00:01.5,5\n25:00:00,6\n2 days 00:00:01,7\n", {"times": [1.5, 90_000, 172_801]}),
        ("timestamp,v\n20240131235900,5\n", {"timestamps": ["2024-01-31T23:59:00Z"]}),
        ("Day,Time,v\n2024-01-31,10:00,5\n", {"timestamps": ["2024-01-31T10:00:00Z"]}),
        ("date,time,v\n20240131,10:00,5\n", {"timestamps": ["2024-01-31T10:00:00Z"]}),
        (
            "month,v\nJan-24,5\nFeb-24,5\n",
            {"timestamps": ["2024-01-01T00:00:00Z", "2024-02-01T00:00:00Z"]},
        ),
        ('"time" "v"\n"1" 0 5.5\n"2" 1 6.5\n', {"values": [5.5, 6.5], "times": [0, 1]}),
        ('{"ID": "a", "time": [1, 2], "Values": [3, 4]}', {"values": [3, 4], "times": [1, 2]}),
        ('{"time": 1, "value": 3, "tags": ["a"]}', {"values": [3], "times": [1]}),
    ],
)
def test_what_loggers_and_libraries_write_is_not_misread(sqlite_api, content, expected):
    first = next(iter(signals(sqlite_api, content).values()))
    first["channels"] = [channel["name"] for channel in first.get("channels", ())]
    assert first.items() >= expected.items()


def test_a_label_in_the_last_column_is_no_value(sqlite_api):
    (item,) = sqlite_api.preview("5,2,3,0\n", label="4")["items"]
    assert (item["label"], item["signal"]) == ("0", {"values": [5, 2, 3]})
