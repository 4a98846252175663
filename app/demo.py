"""Loads a real data set into a running server over HTTP, and shows a search."""

import json
import shlex
import time
from importlib.metadata import distribution
from typing import Any

import httpx2
import numpy as np

NAME = "trace-demo"
K = 5


class DemoFailed(Exception):
    pass


def run_demo(client: httpx2.Client, preset: str) -> None:
    def call(method: str, path: str, body: Any = None) -> Any:
        reply = client.request(method, f"/v1/collections{path}", json=body)
        if reply.is_error:
            raise DemoFailed(reply.json()["detail"])
        return reply.json()

    series = _trace()
    print(f"Loading {len(series)} series of Trace (UCR archive): transients in a power plant.")
    print("The first run compiles kernels and may download network weights.", flush=True)
    if NAME not in {collection["name"] for collection in call("GET", "")["items"]}:
        call("POST", "", {"name": NAME, "preset": preset})
    call("POST", f"/{NAME}/series", {"series": series})
    while not (state := call("GET", f"/{NAME}"))["ready"]:
        if state["build_error"]:
            raise DemoFailed(state["build_error"])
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
    print(f"\nRepeat it with:\n\n  {shlex.join(command)}\n")
    print(f"The API is described at {url}/docs. Serving until Ctrl-C.", flush=True)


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
