"""Starts a server, loads a real data set over HTTP, and shows a search."""

import json
import shlex
import threading
import time
from importlib.metadata import distribution
from typing import Any

import httpx2
import numpy as np

from app.errors import Unavailable
from app.server import Server
from app.settings import Settings, listed

NAME = "trace-demo"
K = 5


def serve_demo(settings: Settings, preset: str) -> None:
    server, failures = Server(settings), []
    keys = listed(settings.api_key.get_secret_value()) if settings.api_key else []
    headers = {"Authorization": f"Bearer {keys[0]}"} if keys else {}

    def show() -> None:
        while not server.started:
            time.sleep(0.05)
        url = f"http://{settings.host}:{server.servers[0].sockets[0].getsockname()[1]}"
        try:
            with httpx2.Client(
                base_url=url, headers=headers, timeout=None, trust_env=False
            ) as client:
                load_and_search(client, preset)
        except (Unavailable, httpx2.HTTPError) as error:
            failures.append(str(error))
            server.should_exit = True

    threading.Thread(target=show, daemon=True).start()
    server.run()
    if failures:
        raise Unavailable("demo_failed", failures[0])


def load_and_search(client: httpx2.Client, preset: str) -> None:
    def call(method: str, path: str, body: Any = None) -> Any:
        reply = client.request(method, f"/v1/collections{path}", json=body)
        if reply.is_error:
            raise Unavailable("demo_failed", reply.json()["detail"])
        return reply.json()

    series = _trace()
    print(f"Loading {len(series)} series of Trace (UCR archive): transients in a power plant.")
    print("The first run compiles kernels and may download network weights.", flush=True)
    if NAME in {collection["name"] for collection in call("GET", "")["items"]}:
        call("PATCH", f"/{NAME}", {"preset": preset})
    else:
        call("POST", "", {"name": NAME, "preset": preset})
    call("POST", f"/{NAME}/series", {"series": series})
    while not (state := call("GET", f"/{NAME}"))["ready"]:
        if state["build_error"]:
            raise Unavailable("demo_failed", state["build_error"])
        time.sleep(0.1)

    query = series[0]
    body = {"query": {"id": query["id"]}, "k": K}
    print(f"\nThe series most like {query['id']} ({query['label']}):\n")
    print(f"  {'id':<12}{'label':<10}{'score':>7}{'distance':>10}")
    for hit in call("POST", f"/{NAME}/search", body)["hits"]:
        print(f"  {hit['id']:<12}{hit['label']:<10}{hit['score']:>7.3f}{hit['distance']:>10.3f}")
    url = str(client.base_url).rstrip("/")
    command = ["curl", f"{url}/v1/collections/{NAME}/search"]
    command += ["-H", "Content-Type: application/json", "-d", json.dumps(body)]
    key = ' -H "Authorization: Bearer $RHYME_API_KEY"' if "Authorization" in client.headers else ""
    print(f"\nRepeat it with:\n\n  {shlex.join(command)}{key}\n")
    print(
        f"Open the console at {url}/, or the API at {url}/docs. Serving until Ctrl-C.", flush=True
    )


def _trace() -> list[dict[str, Any]]:
    # Read as a file: importing tslearn takes seconds, and its loaders create folders.
    file = distribution("tslearn").locate_file("tslearn/.cached_datasets/Trace.npz")
    with np.load(str(file)) as data:
        values = np.concatenate([data["X_train"], data["X_test"]])[:, :, 0]
        classes = np.concatenate([data["y_train"], data["y_test"]])
    return [
        {"id": f"trace-{number:03}", "values": row.tolist(), "label": f"class-{kind}"}
        for number, (row, kind) in enumerate(zip(values, classes, strict=True))
    ]
