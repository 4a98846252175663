import json
import shlex
import shutil
import socket
import subprocess
import sys
import sysconfig
import venv
from contextlib import ExitStack

import psutil
import pytest
from huggingface_hub import hf_hub_download

from app import demo
from tests.support.client import eventually
from tests.support.data import shapes
from tests.support.manual import ROOT, ServingScript, blocks
from tests.support.processes import Server, rhyme

JSON = {"Content-Type": "application/json"}
BACKBONE = "resnet18.a1_in1k"


def test_an_installed_wheel_runs_the_demo(tmp_path):
    """The environment borrows this one's libraries, but not its link to the checkout."""
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT]
    subprocess.run(build, check=True)
    venv.create(tmp_path / ".venv")
    pip = [sys.executable, "-m", "pip", "--python", tmp_path / ".venv/bin/python"]
    subprocess.run(
        [*pip, "install", "--no-deps", "--no-index", *tmp_path.glob("*.whl")], check=True
    )
    (packages,) = tmp_path.glob(".venv/lib/*/site-packages")
    (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))

    # The README's other first command is the one that runs these tests.
    start, test = blocks("README.md", "sh")[0].splitlines()
    assert test in (ROOT / ".ci/run").read_text()
    shutil.copy(ROOT / "Makefile", tmp_path)
    installed = 'make() { command make --old-file=install "$@"; }\n'
    with ServingScript(installed + start, tmp_path) as server:
        server.wait_for("Serving until")
        lines = server.output().splitlines()
        _, url, _, _, _, body = shlex.split(next(line for line in lines if "curl " in line))
        hits = server.http.post(url, json=json.loads(body)).json()["hits"]
        assert [hit["label"] for hit in hits] == ["class-1"] * 5
        assert all(hit["id"] in server.output() for hit in hits)


def test_a_second_demo_takes_its_own_preset(sqlite_api):
    sqlite_api.call("POST", "/collections", {"name": demo.NAME, "preset": "fast"}, status=201)
    demo.load_and_search(sqlite_api.http, "plain")
    described = sqlite_api.call("GET", f"/collections/{demo.NAME}")
    assert (described["preset"], described["count"]) == ("plain", 200)


def test_values_are_read_as_people_type_them(sqlite_api):
    collection = sqlite_api.collection(shapes(2), preset="plain")
    command = "search", "-c", collection.name, "--url", sqlite_api.http.base_url, "--json"
    found = rhyme(*command, "--values", ".5 1, null,nan +3")
    assert json.loads(found.stdout)["hits"] == collection.search(
        {"values": [0.5, 1, None, None, 3]}
    )
    assert rhyme(*command, "--values", "1,inf").returncode == 2


def test_the_server_listens_on_loopback_and_limits_bodies(tmp_path):
    with Server(tmp_path, RHYME_MAX_BODY_MB=1) as server:
        sockets = psutil.Process(server.process.pid).net_connections()
        assert [s.laddr.ip for s in sockets if s.status == "LISTEN"] == ["127.0.0.1"]
        collection = server.api.collection(preset="plain")
        for content in (b" " * 1_100_000, iter([b" " * 600_000] * 2)):
            problem = collection.call("POST", "/series", content=content, headers=JSON, status=413)
            assert problem["code"] == "body_too_large"
        with ExitStack() as stack:
            head = f"POST /v1/collections/{collection.name}/series HTTP/1.1\r\nHost: localhost\r\n"
            head += "Content-Type: application/json\r\nContent-Length: 1000000\r\n\r\n"
            for _ in range(3):
                stalled = stack.enter_context(socket.create_connection(("127.0.0.1", server.port)))
                stalled.sendall(head.encode() + b" " * 999_000)
            path, large = f"/v1/collections/{collection.name}/search", b" " * 200_000
            eventually(lambda: server.http.post(path, content=large).status_code == 429, 10)
            assert collection.search([1, 2]) == []


def test_missing_weights_are_explained_and_can_be_supplied(tmp_path):
    folder = tmp_path / "weights" / BACKBONE
    with Server(tmp_path, RHYME_WEIGHTS_DIR=folder.parent, HF_HUB_OFFLINE=1) as server:
        problem = server.api.call("POST", "/collections", {"name": "a"}, status=503)
        assert problem["code"] == "weights_unavailable"
        assert "RHYME_WEIGHTS_DIR" in problem["detail"]
        assert "'fast'" in problem["detail"]
        assert server.api.collection(shapes(2), preset="fast").search("sine-0-0")
        folder.mkdir(parents=True)
        shutil.copy(hf_hub_download(f"timm/{BACKBONE}", "model.safetensors"), folder)
        assert server.api.collection(shapes(2)).search("sine-0-0")


@pytest.mark.parametrize(
    ("command", "name", "value", "cause"),
    [
        ("serve", "RHYME_APIKEY", "hunter2", "unknown settings: RHYME_APIKEY"),
        ("serve", "RHYME_PORT", "high", "RHYME_PORT"),
        ("serve", "RHYME_API_KEY", " , ", "RHYME_API_KEY"),
        ("serve", "RHYME_HOST", "0.0.0.0", "RHYME_API_KEY"),
        ("serve", "RHYME_DEVICE", "cuda", "no CUDA device"),
        ("serve", "RHYME_DATABASE_URL", "mysql://me:hunter2@localhost/db", "postgresql://"),
        ("migrate", "RHYME_DATABASE_URL", "postgres://me:hunter2@/db?host={tmp}", "unavailable"),
        ("serve", "RHYME_DATABASE_URL", "postgres://me:p@hunter2@localhost/db", "percent-encode"),
        ("serve", "RHYME_REDIS_URL", "redis://:hunter2/x@localhost", "percent-encode"),
        ("serve", "RHYME_REDIS_URL", "unix://{tmp}/redis", "needs RHYME_DATABASE_URL"),
        ("worker", "RHYME_DEVICE", "cpu", "RHYME_REDIS_URL"),
    ],
)
def test_a_bad_setting_stops_the_start(tmp_path, command, name, value, cause):
    settings = {name: value.format(tmp=tmp_path), "CUDA_VISIBLE_DEVICES": ""}
    run = rhyme(command, cwd=tmp_path, **settings)
    assert run.returncode == 1
    (line,) = run.stderr.splitlines()
    assert cause in line
    assert "hunter2" not in line


def test_help_imports_nothing_heavy():
    code = "import sys, app.cli; sys.exit(bool({'torch', 'numba', 'numpy'} & {*sys.modules}))"
    subprocess.run([sys.executable, "-c", code], check=True)
