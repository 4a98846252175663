"""Rhyme's `plain`, Chroma and pgvector behind one interface. Requests are prepared untimed."""

import base64
import os
import shutil
import signal
import subprocess
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import psycopg

from app.methods.arrays import Floats
from app.methods.parallel import CORES, slices
from benchmarks.clients import Client, encoded, search_body, upsert_bodies
from benchmarks.harness import free_port, running, seconds, server, warm_up

K, BATCH = 10, 5000
# Each series has a bucket below this, for filters.
BUCKETS = 10_000
# Sends a prepared request on a connection of its own, and gives each query's hits by number.
Searcher = Callable[[Any], list[list[int]]]


class Store(ABC):
    # Tried in turn until recall is high enough.
    efforts: Sequence[int] = (16, 24, 32, 40, 48, 64, 80, 100, 128, 160, 200, 300, 400)

    @abstractmethod
    def ingest(self, rows: Floats) -> float:
        """Returns the seconds until the rows are in the index."""

    def settle(self) -> None:  # noqa: B027
        """Waits for any work in the background."""

    @abstractmethod
    def set_effort(self, effort: int) -> None: ...

    @abstractmethod
    def request(self, queries: Floats) -> Any: ...

    @abstractmethod
    def searcher(self) -> Searcher: ...


class Rhyme(Store):
    efforts = (0,)

    def __init__(self, client: Client) -> None:
        self.client, self.path = client, "/v1/collections/bench"

    def ingest(self, rows: Floats) -> float:
        bodies = upsert_bodies(rows, BATCH, metadata=lambda n: {"bucket": n % BUCKETS})
        self.client.create("bench", "plain")

        def send() -> None:
            for body in bodies:
                self.client.call("POST", f"{self.path}/series?wait=false", body)
            while self.client.call("GET", self.path)["pending"]:
                time.sleep(0.02)
            self.searcher()(self.request(rows[:1]))

        return seconds(send)

    def settle(self) -> None:
        self.client.until_ready(self.path)

    def set_effort(self, effort: int) -> None:
        """There is nothing to tune."""

    def request(self, queries: Floats, **options: Any) -> Any:
        if len(queries) == 1:
            return "/search", search_body(queries[0], **options)
        return "/search/batch", encoded({"queries": [{"values": q} for q in queries], **options})

    def searcher(self) -> Searcher:
        client = Client(self.client.port)

        def search(request: Any) -> list[list[int]]:
            reply = client.call("POST", self.path + request[0], request[1])
            return [
                [int(hit["id"][1:]) for hit in one["hits"]] for one in reply.get("results", [reply])
            ]

        return search


class Chroma(Store):
    """Its reply has what Rhyme's has: ids, distances and metadata."""

    efforts = (24, 32, 48, 64, 80, 100, 128, 160, 200, 300, 400)

    def __init__(self, program: Path, folder: str, process: ExitStack) -> None:
        self._port, self._process = free_port(), process
        self._command = [
            program,
            "run",
            "--path",
            folder,
            "--host",
            "127.0.0.1",
            "--port",
            self._port,
        ]
        self._restart()
        root = "/api/v2/tenants/default_tenant/databases/default_database"
        made = self._client.call("POST", f"{root}/collections", encoded({"name": "bench"}))
        self._path = f"{root}/collections/{made['id']}"

    def ingest(self, rows: Floats) -> float:
        def body(numbers: range) -> bytes:
            packed = [base64.b64encode(rows[n].astype("<f4").tobytes()).decode() for n in numbers]
            metadata = [{"bucket": n % BUCKETS} for n in numbers]
            return encoded(
                {"ids": list(map(str, numbers)), "embeddings": packed, "metadatas": metadata}
            )

        bodies = [body(range(len(rows))[part]) for part in slices(len(rows), BATCH)]
        return seconds(lambda: [self._client.call("POST", f"{self._path}/add", b) for b in bodies])

    def set_effort(self, effort: int) -> None:
        """A loaded index ignores a new `ef_search`."""
        change = {"new_configuration": {"hnsw": {"ef_search": effort}}}
        self._client.call("PUT", self._path, encoded(change))
        self._restart()

    def request(self, queries: Floats) -> Any:
        parts = ["distances", "metadatas"]
        return encoded({"query_embeddings": queries, "n_results": K, "include": parts})

    def searcher(self) -> Searcher:
        client = Client(self._client.port)
        return lambda body: [
            list(map(int, ids)) for ids in client.call("POST", f"{self._path}/query", body)["ids"]
        ]

    def _restart(self) -> None:
        self._process.close()
        quiet = os.environ | {"ANONYMIZED_TELEMETRY": "false"}
        self._process.enter_context(running(self._command, self._port, env=quiet))
        self._client = Client(self._port)


class Pgvector(Store):
    """Copies the rows and then builds the index, which is its fastest way."""

    def __init__(self, address: str) -> None:
        self._address, self._effort = address, 40

    def ingest(self, rows: Floats) -> float:
        head = np.array([rows.shape[1], 0], ">i2").tobytes()
        packed = [
            (n, n % BUCKETS, head + row.astype(">f4").tobytes()) for n, row in enumerate(rows)
        ]
        with psycopg.connect(self._address, autocommit=True) as connection:
            connection.execute("CREATE EXTENSION vector")
            columns = f"id int PRIMARY KEY, bucket int, v vector({rows.shape[1]})"
            connection.execute(f"CREATE TABLE series ({columns})")

            def load() -> None:
                with connection.cursor().copy("COPY series FROM STDIN (FORMAT BINARY)") as copy:
                    copy.set_types(["int4", "int4", "bytea"])
                    for row in packed:
                        copy.write_row(row)
                connection.execute("CREATE INDEX ON series USING hnsw (v vector_l2_ops)")

            return seconds(load)

    def settle(self) -> None:
        with psycopg.connect(self._address, autocommit=True) as connection:
            connection.execute("VACUUM ANALYZE series")
            connection.execute("CHECKPOINT")

    def set_effort(self, effort: int) -> None:
        self._effort = effort

    def request(self, queries: Floats) -> Any:
        nearest = f"SELECT id, bucket, v <-> {{}} AS d FROM series ORDER BY d LIMIT {K}"
        texts = [encoded(query).decode() for query in queries]
        if len(texts) == 1:
            return nearest.format("%s::vector"), texts[0]
        each = f"unnest(%s::vector[]) AS q(u), LATERAL ({nearest.format('u')}) AS hits"
        return f"SELECT hits.* FROM {each}", "{" + ",".join(f'"{text}"' for text in texts) + "}"

    def searcher(self) -> Searcher:
        connection = psycopg.connect(self._address, autocommit=True)
        connection.execute(f"SET hnsw.ef_search = {self._effort}")
        cursor = connection.cursor()

        def search(request: Any) -> list[list[int]]:
            ids = [
                row[0] for row in cursor.execute(request[0], request[1:], prepare=True).fetchall()
            ]
            return [ids[part] for part in slices(len(ids), K)]

        return search


@contextmanager
def rhyme() -> Iterator[Store]:
    with server() as client:
        warm_up(client, "plain")
        yield Rhyme(client)


@contextmanager
def chroma(program: Path) -> Iterator[Store]:
    with tempfile.TemporaryDirectory() as folder, ExitStack() as process:
        yield Chroma(program, folder, process)


@contextmanager
def pgvector(programs: Path) -> Iterator[Store]:
    settings = {"shared_buffers": "4GB", "maintenance_work_mem": "4GB", "max_wal_size": "8GB"}
    settings |= {"max_parallel_maintenance_workers": str(CORES - 1), "jit": "off"}
    with tempfile.TemporaryDirectory() as folder:
        # Postgres refuses to run as root.
        account: dict[str, Any] = {
            "cwd": folder,
            **({"user": "nobody"} if not os.geteuid() else {}),
        }
        shutil.chown(folder, account.get("user", os.geteuid()))
        setup = [str(programs / "initdb"), "-D", "data", "-U", "bench"]
        subprocess.run(setup, check=True, capture_output=True, **account)
        command = [programs / "postgres", "-D", "data", "-h", "127.0.0.1", "-k", ""]
        options = [f"--{name}={value}" for name, value in settings.items()]
        with running(
            [*command, "-p", port := free_port(), *options], port, signal.SIGINT, **account
        ):
            time.sleep(1)
            yield Pgvector(f"postgresql://bench@127.0.0.1:{port}/postgres")
