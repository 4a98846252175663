"""A light HTTP client for Rhyme and its peers alike, so that a timing is mostly the server's."""

import socket
import time
from collections.abc import Iterable
from typing import Any

import httptools
import msgspec

from app.methods.arrays import Floats


class Client:
    """One kept-alive connection. Bodies are encoded beforehand, and replies are decoded."""

    def __init__(self, port: int) -> None:
        self.port, self._used = port, 0.0
        self._socket: socket.socket | None = None

    def call(self, method: str, path: str, body: bytes = b"") -> Any:
        # Servers close a connection that has been idle for a few seconds.
        if self._socket is None or time.monotonic() - self._used > 2:
            self._socket = socket.create_connection(("127.0.0.1", self.port))
            self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        head = f"{method} {path} HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: application/json\r\n"
        self._socket.sendall(f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body)
        parser = httptools.HttpResponseParser(reply := _Reply())
        while not reply.complete:
            if not (data := self._socket.recv(1 << 16)):
                raise ConnectionError(f"{method} {path}: the connection was closed")
            parser.feed_data(data)
        self._used, content = time.monotonic(), b"".join(reply.parts)
        if parser.get_status_code() >= 400:
            raise RuntimeError(f"{method} {path}: {content[:300]!r}")
        return msgspec.json.decode(content or b"null")

    def create(self, name: str, preset: str) -> str:
        self.call("POST", "/v1/collections", encoded({"name": name, "preset": preset}))
        return f"/v1/collections/{name}"

    def ingest(self, name: str, preset: str, batches: Iterable[bytes]) -> str:
        """Create a collection, fill it and wait until it is ready. Returns its path."""
        path = self.create(name, preset)
        for batch in batches:
            self.call("POST", f"{path}/series", batch)
        self.until_ready(path)
        return path

    def until_ready(self, path: str) -> None:
        while not self.call("GET", path)["ready"]:
            time.sleep(0.03)

    def job(self, path: str, request: dict[str, Any]) -> dict[str, Any]:
        """Run a job on a collection, and fetch its whole result."""
        job = "/v1/jobs/" + self.call("POST", f"{path}/jobs", encoded(request))["id"]
        while not self.call("GET", job)["ended_at"]:
            time.sleep(0.02)
        items, cursor = list[Any](), ""
        while cursor is not None:
            page = self.call("GET", f"{job}/result?cursor={cursor}")
            items, cursor = items + page["items"], page["next_cursor"]
        return {**page, "items": items}


class _Reply:
    def __init__(self) -> None:
        self.parts, self.complete = list[bytes](), False
        self.on_body = self.parts.append

    def on_message_complete(self) -> None:
        self.complete = True


def encoded(body: Any) -> bytes:
    return msgspec.json.encode(body, enc_hook=lambda array: array.tolist())


def signal(values: Floats) -> dict[str, Any]:
    """Of one row, or of a row per channel."""
    if values.ndim == 1:
        return {"values": values}
    return {"channels": [{"name": f"c{n}", "values": row} for n, row in enumerate(values)]}


def upsert_bodies(rows: Floats, size: int = 500, first: int = 0, **fields: Any) -> list[bytes]:
    """Each of `fields` is a function of a series' number."""

    def series(n: int) -> dict[str, Any]:
        return {"id": f"s{first + n}", **signal(rows[n])} | {k: f(n) for k, f in fields.items()}

    parts = (range(start, min(start + size, len(rows))) for start in range(0, len(rows), size))
    return [encoded({"series": list(map(series, part))}) for part in parts]


def search_body(values: Floats, **options: Any) -> bytes:
    return encoded({"query": signal(values), "k": 10, **options})
