"""Real `rhyme` processes on free loopback ports."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import httpx2

from tests.support.client import Api, eventually

RHYME = str(Path(sys.executable).with_name("rhyme"))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def environment(**settings):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("RHYME_")}
    return inherited | {name: str(value) for name, value in settings.items()}


class Process:
    def __init__(self, command, env=None, **options):
        self._arguments, self._options = list(map(str, command)), options
        self.env = env or environment()
        self._log = tempfile.NamedTemporaryFile(prefix="rhyme-test-")  # noqa: SIM115

    def start(self):
        self.process = subprocess.Popen(
            self._arguments, env=self.env, stdout=self._log, stderr=self._log, **self._options
        )
        return self

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        return self.process.wait(60)

    def kill(self):
        self.stop(signal.SIGKILL)

    def output(self):
        return Path(self._log.name).read_text()

    def wait_for(self, text):
        eventually(lambda: text in self.output() or self.process.poll() is not None, 240)
        assert text in self.output(), self.output()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()
        print(self.output()[-5000:])
        self._log.close()


class Server(Process):
    def __init__(self, data_dir, command=(RHYME, "serve"), **settings):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        arguments = [*command, "--port", self.port, "--data-dir", data_dir]
        # The first write of a fresh checkout compiles every kernel.
        super().__init__(
            arguments, environment(**{"RHYME_WAIT_SECONDS": 240} | settings), cwd=data_dir
        )
        self.http = httpx2.Client(base_url=self.url, timeout=240, trust_env=False)

    def start(self):
        super().start()
        eventually(self._answers)
        self.api = Api(self.http)
        return self

    def _answers(self):
        assert self.process.poll() is None, self.output()
        try:
            return self.http.get("/healthz").is_success
        except httpx2.TransportError:
            return False
