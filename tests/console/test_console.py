"""In Chromium. Any script error, or request to another host, fails a test."""

import json
import shlex

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from benchmarks.planted import planted_blocks
from tests.support.data import shapes, walks, with_channels
from tests.support.processes import Server
from tests.support.services import program

MARKUP = "<img src=x onerror=alert(1)><a href='//x'>it's</a>"
DROPPED = """text => {
    const dropped = new DataTransfer();
    dropped.items.add(new File([text], "pumps.csv"));
    return dropped;
}"""
expect.set_options(timeout=120_000)


@pytest.fixture(scope="module")
def browser():
    path = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def visit(browser):
    page, faults = browser.new_page(), []

    def visit(api, place=""):
        url = str(api.http.base_url)
        own = (url, f"blob:{url}", "data:")
        page.on("request", lambda sent: sent.url.startswith(own) or faults.append(sent.url))
        page.goto(f"{url}/{place}")
        return page

    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: faults.append(dialog.message))
    page.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))
    yield visit
    page.close()
    assert faults == []


def press(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).first.press("Enter")


def drag(page, target, shares):
    target.scroll_into_view_if_needed()
    box = target.bounding_box()
    for number, (x, y) in enumerate(shares):
        page.mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"], steps=2)
        if not number:
            page.mouse.down()
    page.mouse.up()


def column(page, number):
    return page.locator("table").first.locator(f"td:nth-child({number})")


def test_from_a_dropped_file_to_neighbours_and_clusters_by_keyboard(visit, tmp_path):
    series = shapes(10, ("sine", "spike"))
    series[0]["id"] = MARKUP
    rows = [["id", "label", *(f"t{n}" for n in range(64))]]
    rows += [[one["id"], one["label"], *one["values"]] for one in series]
    content = "\n".join(",".join(map(str, row)) for row in rows)
    with Server(tmp_path, RHYME_API_KEY="k3y") as server:
        page = visit(server.api)
        for key, answer in (("wrong", "not accepted"), ("k3y", "no collections yet")):
            page.get_by_label("API key").fill(key)
            page.keyboard.press("Enter")
            expect(page.get_by_text(answer)).to_be_visible()
        press(page, "Import a file", "link")
        for text, answer in (
            ("date,v\n03/04/2024,1", "may come first"),
            (content, "a row per series"),
        ):
            page.locator(".drop").dispatch_event(
                "drop", {"dataTransfer": page.evaluate_handle(DROPPED, text)}
            )
            expect(page.get_by_text(answer)).to_be_visible()
        assert server.api.call("GET", "/collections")["items"] == []
        page.get_by_label("Preset").select_option("fast")
        press(page, "Import")
        expect(page.locator("a.tile")).to_have_count(20)

        page.locator("a.tile", has_text=MARKUP).press("Enter")
        expect(page.locator(".scatterlayer .trace")).to_have_count(2 * 9)
        command = shlex.split(page.locator("pre").inner_text())
        assert "k3y" not in page.content()
        hits = server.http.post(command[1], json=json.loads(command[-1])).json()["hits"]
        expect(column(page, 1)).to_have_text([hit["id"] for hit in hits])
        press(page, "Add a filter")
        page.get_by_label("Value", exact=True).fill("spike")
        page.keyboard.press("Enter")
        expect(column(page, 3)).to_have_text(["spike"] * 8)

        press(page, "Analyses", "link")
        page.get_by_label("Clusters").fill("2")
        page.keyboard.press("Enter")
        expect(page.locator(".scatterlayer .point")).to_have_count(20 + 2)
        expect(column(page, 2)).to_have_text(["10", "10"])


def test_a_drawn_shape_finds_its_like(visit, sqlite_api):
    ramps = [
        {"id": name, "values": values} for name, values in (("up", [1, 2, 3]), ("down", [3, 2, 1]))
    ]
    page = visit(sqlite_api, f"#/search?c={sqlite_api.collection(ramps, preset='plain').name}")
    drag(page, page.locator(".sketch"), [(0.1, 0.1), (0.9, 0.9)])
    expect(column(page, 1)).to_have_text(["down", "up"])


def test_a_stretch_of_a_recording_is_marked_and_found_again(visit, sqlite_api):
    values = walks(1, 120_000)[0]
    values[90_000:110_000] = values[20_000:40_000]
    collection = sqlite_api.collection([{"id": "a", "values": values.tolist()}], preset="plain")
    page = visit(sqlite_api, f"#/series?c={collection.name}&id=a")
    drag(page, page.locator(".nsewdrag").first, [(0.22, 0.5), (0.27, 0.5)])
    expect(page.get_by_text("Where else it occurs")).to_be_visible()
    start = int(page.get_by_label("Stretch from").input_value())
    expect(column(page, 3).first).to_have_text(f"{start + 70_000:,}")
    press(page, "Zoom in")
    expect(page.get_by_text("Points 45,000 to 75,000 of 120,000")).to_be_visible()
    expect(page.get_by_role("img", name="recurrence plot")).to_have_js_property("naturalWidth", 64)
    expect(
        page.get_by_role("img", name="Persistence diagram").locator(".point").first
    ).to_be_attached()


def test_each_kind_of_result_is_shown(visit, sqlite_api):
    cube, groups, _ = planted_blocks(24, 3, seed=0)
    series = [
        with_channels(f"s{n}", f"{MARKUP[28:]}{groups[n] % 2}", a=rows[0], b=rows[1])
        for n, rows in enumerate(cube)
    ]
    name = sqlite_api.collection(series, preset="plain").name
    for kind, shown in (
        ("classify", ".hm image"),
        ("evaluate", "th:text('mAP')"),
        ("cocluster", "img.picture"),
        ("map", "img.picture"),
    ):
        page = visit(sqlite_api, f"#/jobs?c={name}")
        page.get_by_label("Analysis").select_option(kind)
        press(page, "Start")
        expect(page.locator(shown)).to_be_visible()
        assert not page.locator(".error, svg a").count()
    with page.expect_download() as download:
        press(page, "Download all rows as CSV")
    assert len(download.value.path().read_text().splitlines()) == 25


def test_errors_are_plain_and_the_api_page_loads(visit, sqlite_api):
    page = visit(sqlite_api, "#/browse?c=absent")
    expect(page.get_by_role("alert")).to_have_text("There is no collection 'absent'.")
    expect(visit(sqlite_api, "docs").get_by_text("/v1/imports/preview")).to_be_visible()
    assert sqlite_api.http.get("/console/%2e%2e/settings.py").status_code == 404


def test_an_outline_keeps_peaks_and_gaps(sqlite_api):
    values = np.zeros(5000, object)
    values[[1234, 4321]], values[2000:3000] = (9, -9), None
    collection = sqlite_api.collection([{"id": "a", "values": values.tolist()}], preset="plain")
    body = {"ids": ["gone", "a"], "start": 1000, "points": 40}
    ((outline,),) = [i["outlines"] for i in collection.call("POST", "/outlines", body)["items"]]
    assert outline["values"] == values[outline["offsets"]].tolist()
    assert set(outline["values"]) == {0, 9, -9, None}
    assert (outline["offsets"][0], len(outline["offsets"]) <= 40) == (1000, True)


def test_a_sample_of_a_result_is_spread_over_all_its_pages(sqlite_api):
    series = [{"id": str(n), "values": row} for n, row in enumerate(walks(2500, 4).tolist())]
    sqlite_api.result(job := sqlite_api.collection(series, preset="plain").start("lists", depth=2))
    sample = sqlite_api.call("GET", f"/jobs/{job['id']}/result", params={"sample": 100})
    numbers = np.array([int(item["id"]) for item in sample["items"]])
    assert (len(numbers), set(numbers // 500), set(numbers % 4)) == (100, {*range(5)}, {*range(4)})
