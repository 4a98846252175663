"""Throw-away Postgres and Redis servers on free loopback ports."""

import os
import shutil
import signal
import subprocess
import tempfile
import uuid
from pathlib import Path

import psycopg
import pytest
import redis

from tests.support.client import eventually
from tests.support.processes import Process, free_port


def program(name):
    """Its path. Without it the test is skipped, or fails where REQUIRE_PROGRAMS is set."""
    debian = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")), reverse=True)
    found = shutil.which(name, path=os.pathsep.join([*debian, os.environ["PATH"]]))
    if found is None:
        give_up = pytest.fail if os.environ.get("REQUIRE_PROGRAMS") else pytest.skip
        give_up(f"{name} is not installed")
    return found


class Postgres(Process):
    def __init__(self, options=(), user="rhyme", password="secret", port=None):
        initdb, postgres = program("initdb"), program("postgres")
        self.port, self.folder = port or free_port(), Path(tempfile.mkdtemp(prefix="rhyme-pg-"))
        self._url = f"postgresql://{user}:{password}@127.0.0.1:{self.port}/"
        # Postgres refuses to run as root.
        account = {"cwd": self.folder, **({"user": "nobody"} if os.geteuid() == 0 else {})}
        if "user" in account:
            shutil.chown(self.folder, account["user"])
        (self.folder / "password").write_text(password)
        setup = ["-U", user, "--pwfile=password", "-A", "scram-sha-256", "-E", "UTF8", "--no-sync"]
        subprocess.run([initdb, "-D", "data", *setup], check=True, capture_output=True, **account)
        listening = ["-h", "127.0.0.1", "-p", self.port, "-k", ""]
        super().__init__([postgres, "-D", "data", *listening, *options], **account)

    def start(self):
        super().start()
        ready = [program("pg_isready"), "-q", "-h", "127.0.0.1", "-p", str(self.port)]
        eventually(lambda: subprocess.run(ready).returncode == 0)
        return self

    def kill(self):
        """Stops at once, so that the next start has to recover from the log."""
        self.stop(signal.SIGQUIT)

    def new_database(self, name=None):
        name = name or f"test_{uuid.uuid4().hex}"
        with psycopg.connect(self._url + "postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self._url + name

    def __exit__(self, *_):
        super().__exit__()
        shutil.rmtree(self.folder)


class Redis(Process):
    def __init__(self):
        port = free_port()
        self.url = f"redis://127.0.0.1:{port}/0"
        self.client = redis.Redis.from_url(self.url)
        super().__init__(
            [program("redis-server"), "--port", port, "--bind", "127.0.0.1", "--save", ""]
        )

    def start(self):
        super().start()
        self.wait_for("Ready to accept connections")
        return self
