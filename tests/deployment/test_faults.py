"""Kills each process in turn during writes, imports and searches. `--kills` sets how often."""

import json
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import count, cycle

import httpx2
import pytest

from tests.support.client import eventually, ids
from tests.support.data import walks
from tests.support.processes import Server, Worker
from tests.support.services import Postgres, Redis

WRITERS, BATCH, RECORDING = 3, 4, "recording"
SETTINGS = {"RHYME_LEASE_SECONDS": 2, "RHYME_WAIT_SECONDS": 1}


class Traffic:
    """Clients that remember what was acknowledged, and what was sent and never answered."""

    def __init__(self, servers, name):
        self._servers, self._path = servers, f"/v1/collections/{name}"
        self.stop = threading.Event()
        # For each id, the values that it may have. None stands for absent.
        self.possible = {}
        self.deleted, self.acknowledged, self.searched = set(), 0, 0

    def write(self, number):
        chance, own = random.Random(number), []
        for step in count():
            if self.stop.wait(0.03):
                return
            rows = walks(BATCH, 24, seed=step * WRITERS + number).tolist()
            if step % 4 == 2:
                name = own.pop(chance.randrange(len(own)))
                if self._change({name: None}, "/delete", {"ids": [name]}):
                    self.deleted.add(name)
                continue
            if step % 4 == 3:
                batch = dict(zip(chance.sample(own, BATCH), rows, strict=True))
            else:
                batch = {f"w{number}-{step}-{n}": row for n, row in enumerate(rows)}
                own += batch
            series = [{"id": name, "values": row} for name, row in batch.items()]
            self._change(batch, f"/series?wait={step % 8 < 4}", {"series": series})

    def append(self):
        """Sends the same points until they are acknowledged."""
        for step in count(1):
            known, done = self.possible[RECORDING][0], False
            points = walks(1, 2, seed=step)[0].tolist()
            body = {"id": RECORDING, "offset": len(known), "values": points}
            while not done:
                if self.stop.wait(0.2):
                    return
                done = self._change({RECORDING: known + points}, "/append?wait=false", body)
            assert done.json()["length"] == len(known + points)

    def start_import(self, number):
        rows = walks(BATCH, 24, seed=[number, WRITERS]).tolist()
        batch = {f"file{number}-{n}": row for n, row in enumerate(rows)}
        lines = [json.dumps({"id": name, "values": row}) for name, row in batch.items()]
        file = {"file": ("series.jsonl", "\n".join(lines).encode())}
        return self._change(batch, "/imports", files=file).json()

    def search(self):
        while not self.stop.wait(0.05):
            gone = set(self.deleted)
            if reply := self._post("/search", {"query": {"values": [1, 3, 2]}, "k": 10_000}):
                found = ids(reply.json()["hits"])
                assert len(found) == len(set(found))
                assert gone.isdisjoint(found)
                self.searched += 1

    def wait_for_answers(self):
        writes, searches = self.acknowledged, self.searched
        eventually(lambda: self.acknowledged > writes and self.searched > searches)

    def _change(self, outcome, path, body=None, **options):
        done = self._post(path, body, **options)
        for name, values in outcome.items():
            self.possible[name] = [values, *([] if done else self.possible.get(name, [None]))]
        self.acknowledged += bool(done)
        return done

    def _post(self, path, body, **options):
        try:
            reply = random.choice(self._servers).http.post(self._path + path, json=body, **options)
        except httpx2.TransportError:
            reply = None
        if reply is not None and reply.is_success:
            return reply
        assert reply is None or reply.json()["code"] == "database_unavailable", reply.text
        self.stop.wait(0.3)
        return None


@pytest.mark.parametrize("stack", ["sqlite", "postgres"])
def test_nothing_acknowledged_is_lost_and_nothing_deleted_returns(stack, tmp_path, request):
    chance = random.Random(0)
    with ExitStack() as running:
        settings, workers, disruptions = dict(SETTINGS), [], []
        if stack == "postgres":
            postgres, redis = running.enter_context(Postgres()), running.enter_context(Redis())
            settings |= {
                "RHYME_DATABASE_URL": postgres.new_database(),
                "RHYME_REDIS_URL": redis.url,
            }
            workers = [running.enter_context(Worker(tmp_path, **settings)) for _ in range(2)]
            disruptions = [redis.client.flushall, lambda: (postgres.kill(), postgres.start())]
        servers = [running.enter_context(Server(tmp_path, **settings)) for _ in workers or [0]]
        collection = servers[0].api.collection(preset="fast")
        collection.upsert_later([{"id": RECORDING, "values": [1, 2, 3]}])
        eventually(lambda: collection.describe()["ready"], 240)
        traffic, imports = Traffic(servers, collection.name), []
        traffic.possible[RECORDING] = [[1, 2, 3]]

        with ThreadPoolExecutor(WRITERS + 2) as pool:
            clients = [pool.submit(traffic.write, number) for number in range(WRITERS)]
            clients += [pool.submit(traffic.append), pool.submit(traffic.search)]
            try:
                victims = cycle(chance.sample(servers + workers, len(servers + workers)))
                for kill in range(request.config.getoption("--kills")):
                    traffic.wait_for_answers()
                    time.sleep(chance.uniform(0, 1))
                    imports.append(traffic.start_import(kill))
                    time.sleep(chance.uniform(0, 0.1))
                    _kill_and_restart(next(victims))
                    if disruptions and kill % 3 < 2:
                        disruptions[kill % 3]()
            finally:
                traffic.stop.set()
            for client in clients:
                client.result()

        imports = list(map(collection.api.wait_job, imports))
        described = eventually(lambda: (state := collection.describe())["ready"] and state, 240)
        stored = {s["id"]: s["values"] for s in collection.listing(include_values=True, limit=1000)}
        print(f"{traffic.acknowledged} writes, {traffic.searched} searches, {len(stored)} series")
        repeated = sum(job["attempts"] > 1 for job in imports)
        print(f"{len(stored[RECORDING])} points, {len(imports)} imports, {repeated} run again")
        assert len(stored[RECORDING]) > 3
        assert {job["state"] for job in imports} == {"succeeded"}
        assert min(traffic.acknowledged, traffic.searched, len(traffic.deleted)) > 0
        assert (described["count"], described["failed"]) == (len(stored), 0)
        assert stored.keys() <= traffic.possible.keys()
        assert [n for n, options in traffic.possible.items() if stored.get(n) not in options] == []
        assert collection.jobs(state="queued") == collection.jobs(state="running") == []
        names = list(stored)
        for server in servers:
            for start in range(0, len(names), 1000):
                part = names[start : start + 1000]
                found = collection.through(server.api).search_batch([stored[n] for n in part], k=1)
                assert [hits[0]["id"] for hits in found] == part
                # So the vector is that of the last values, with every append.
                assert max(hits[0]["distance"] for hits in found) < 1e-3


def _kill_and_restart(process):
    starts = process.output().count("Worker started")
    process.kill()
    process.start()
    if isinstance(process, Worker):
        eventually(lambda: process.output().count("Worker started") > starts)
