"""Runs the commands and requests that the manual shows."""

import gzip
import json
import re

import numpy as np
import pytest

from app.settings import PREFIX, Settings
from tests.support.data import clustered_lists, shapes, walks
from tests.support.manual import PAGES, ROOT, blocks, run_script
from tests.support.services import program

# The tests of deployment and of the installed wheel run those.
STARTS_A_SERVER = re.compile("^(make demo|rhyme serve)", re.M)


@pytest.fixture
def follow(sqlite_api, tmp_path):
    """Runs a page's shell blocks, except those that start a server, and gives what each printed."""
    address = sqlite_api.http.base_url.netloc.decode()
    strict = f'curl() {{ {program("curl")} -sS --fail-with-body "$@"; }}\n'

    def run(block):
        script = strict + block.replace("localhost:8000", address)
        return run_script(script, tmp_path, RHYME_URL=address, no_proxy="127.0.0.1", COLUMNS=200)

    return lambda page: [run(b) for b in blocks(page, "sh") if not STARTS_A_SERVER.search(b)]


def test_the_readme(follow):
    (printed,) = follow("README.md")
    assert [hit["id"] for hit in json.loads(printed[printed.index('{"hits"') :])["hits"]] == [
        "ramp"
    ]


def test_the_tutorial(follow, tmp_path):
    _, _, searches, _, analyses = follow("tutorial.md")
    assert len(set(re.findall(r"kind-\d", searches))) == 1
    assert float(re.search(r"estimated.accuracy\W+([\d.]+)", analyses, re.I)[1]) > 0.95
    assert len((tmp_path / "predictions.csv").read_text().splitlines()) == 101


def test_the_page_on_files(follow, sqlite_api, tmp_path):
    rows = (f"pump-{n},{t},{value}\n" for (n, t), value in np.ndenumerate(walks(3, 130)))
    (tmp_path / "readings.csv").write_text("id,time,value\n" + "".join(rows))
    follow("files.md")
    assert len((tmp_path / "sensors.csv").read_text().splitlines()) == 1 + 3 * 130
    window = sqlite_api.call("GET", "/collections/hours/series/pump-1@00000030")
    assert window["metadata"] == {"recording": "pump-1", "offset": 30}


def test_the_page_on_moving_groups(follow, tmp_path):
    teams, places = ("home", "away"), 30 + walks(20, 300).T.reshape(300, 2, 5, 2)
    rows = (
        f"{t / 10},{teams[t // 12 % 2]},{teams[g]},{teams[g]}{n},{places[t, g, n, 0]},"
        f"{places[t, g, n, 1]}\n"
        for t, g, n in np.ndindex(places.shape[:3])
    )
    (shown,) = blocks("exploring.md", "csv")
    (tmp_path / "match.csv.gz").write_bytes(gzip.compress((shown + "".join(rows)).encode()))
    (printed,) = follow("exploring.md")
    assert "spread_entropy" in printed
    assert (tmp_path / "play.png").read_bytes().startswith(b"\x89PNG")


def test_the_page_on_reranking(follow, tmp_path):
    np.savetxt(tmp_path / "first.txt", clustered_lists(30, 30)[0], "%d")
    np.savetxt(tmp_path / "second.txt", abs(walks(30, 1) - walks(30, 1).T))
    follow("reranking.md")
    assert np.loadtxt(tmp_path / "fused.txt")[:, 0].tolist() == list(range(30))


def test_the_requests(sqlite_api):
    series = [one | {"metadata": {"patient": n % 4}} for n, one in enumerate(shapes(6))]
    series[0]["id"] = "a"
    pump = {"id": "pump", "values": walks(1, 2000)[0].tolist()}
    collection, sent = sqlite_api.collection([*series, pump], preset="fast"), 0
    for block in (block for page in PAGES for block in blocks(page, "text")):
        for path, body in re.findall(r"^POST +(/collections/\S+) +(\{.*)", block, re.M):
            path, sent = "/v1" + path.format(name=collection.name), sent + 1
            reply = sqlite_api.http.post(path, json=json.loads(body))
            assert reply.is_success, (path, body, reply.text)
            if path.endswith("/jobs"):
                result = sqlite_api.result(reply.json())
                assert result["items"]
                if re.search(r'^PATCH +/collections/\S+ +the value of "best"', block, re.M):
                    best = result["best"]
    assert sent >= 12
    assert collection.change(**best).items() >= {"reranker": best["reranker"]}.items()


def test_the_series_filter_and_error_that_are_shown(sqlite_api):
    lines, conditions = blocks("api.md", "json")
    plain, named = map(json.loads, lines.splitlines())
    for series in (plain, named):
        stored = sqlite_api.collection([series], preset="plain").series("GET", series["id"])
        assert {field: stored[field] for field in series} == series
    speeds = [
        plain | {"id": str(rpm), "metadata": plain["metadata"] | {"rpm": rpm}}
        for rpm in (899, 900, 1500)
    ]
    collection = sqlite_api.collection([plain, *speeds], preset="plain")
    assert [hit["id"] for hit in collection.search("a", filter=json.loads(conditions))] == ["900"]
    body = json.dumps({"series": [plain | {"values": [1, float("nan")]}]})
    headers = {"Content-Type": "application/json"}
    problem = collection.call("POST", "/series", content=body, headers=headers, status=422)
    assert [problem] == list(map(json.loads, blocks("reference.md", "json")))


@pytest.mark.parametrize("page", PAGES)
def test_the_routes_that_are_named_exist(sqlite_api, page):
    routes = [
        f"{method.upper()} {path}"
        for path, methods in sqlite_api.document["paths"].items()
        for method in methods
    ]
    for method, path in re.findall(
        r"(GET|POST|PATCH|DELETE) +(/[\w/{}]+)", PAGES[page].read_text()
    ):
        assert any(route.startswith(method) and route.endswith(path) for route in routes), path


def test_the_reference_has_every_setting_and_error_code():
    reference = PAGES["reference.md"].read_text()
    source = "".join(file.read_text() for file in ROOT.glob("app/**/*.py"))
    raised = r'(?:Invalid|NotFound|Conflict|Overloaded|TooLarge)\(\s*"(\w+)"'
    at_the_start = {"key_required", "missing_setting", "not_sqlite", "no_database", "backup_exists"}
    names = {*re.findall(raised, source)} - at_the_start
    names |= {PREFIX + name.upper() for name in Settings.model_fields}
    assert {name for name in names if f"`{name}`" not in reference} == set()


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", PAGES[page].read_text()):
        file = PAGES[page].parent / (target or page)
        assert file.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", file.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]
