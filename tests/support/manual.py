"""The manual's code blocks, and shells that run them as a reader would."""

import os
import re
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

from tests.support.processes import RHYME, Server, environment, http_client

ROOT = Path(__file__).parents[2]
PAGES = {page.name: page for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))}
PATH = os.pathsep.join([str(Path(RHYME).parent), os.environ["PATH"]])
BASH = ["bash", "-e", "-o", "pipefail", "-c"]


def blocks(page, language, heading=None):
    text = PAGES[page].read_text()
    if heading:
        text = re.search(rf"^#+ {heading}\n(.*?)(?=^##|\Z)", text, re.M | re.S)[1]
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.M | re.S)


def run_script(script, folder, **variables):
    """What it prints. Every command must succeed."""
    env = environment(**{"PATH": PATH} | variables)
    done = subprocess.run([*BASH, script], cwd=folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, (script, done.stdout, done.stderr)
    return done.stdout


class ServingScript(Server):
    """A script that starts a server, and perhaps other processes, which all end with it."""

    def __init__(self, script, folder, key=None, **settings):
        super().__init__(folder, **{"PATH": PATH} | settings)
        self.http = http_client(self.url, key)
        self._arguments = [*BASH, f"{script}\nwait -n"]
        self._options["start_new_session"] = True
        self.env["RHYME_PORT"] = str(self.port)

    def stop(self, how=signal.SIGTERM):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, how)
        return self.process.wait(60)
