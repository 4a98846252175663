"""Real `rhyme` processes on free loopback ports."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import httpx2

from tests.support.client import Api, eventually

RHYME = str(Path(sys.executable).with_name("rhyme"))
_ports = iter(range(10_000 + os.getpid() % 40 * 500, 32_000))


def free_port():
    """Below the range of outgoing connections, so it stays free while its server restarts."""
    for port in _ports:
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise AssertionError("no free port")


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
        try:
            return self.start()
        except BaseException:
            self.__exit__()
            raise

    def __exit__(self, *_):
        self.kill()
        print(self.output()[-5000:])
        self._log.close()


class Server(Process):
    def __init__(self, data_dir, command=(RHYME, "serve"), port=None, **settings):
        self.port = port or free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        arguments = [*command, "--port", self.port, "--data-dir", data_dir]
        # The first write of a fresh checkout compiles every kernel.
        env = environment(**{"RHYME_WAIT_SECONDS": 240} | settings)
        super().__init__(arguments, env, cwd=data_dir)
        self.http = http_client(self.url, settings.get("RHYME_API_KEY"))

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


class Worker(Process):
    def __init__(self, data_dir, command=(RHYME, "worker"), **settings):
        super().__init__(command, environment(RHYME_DATA_DIR=data_dir, **settings))


def http_client(url, key=None):
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    # Gives an idle connection up well before the server does.
    limits = httpx2.Limits(keepalive_expiry=2)
    return httpx2.Client(base_url=url, headers=headers, timeout=240, limits=limits, trust_env=False)


def rhyme(*arguments, cwd=None, **settings):
    """Run a command to its end."""
    command, env = [RHYME, *map(str, arguments)], environment(**settings)
    return subprocess.run(command, env=env, cwd=cwd, capture_output=True, text=True, timeout=120)


def tampered(patch, command):
    """The command line of `rhyme command`, with some code run first."""
    return [sys.executable, "-c", f"{patch}\nfrom app.cli import cli\ncli()", command]
