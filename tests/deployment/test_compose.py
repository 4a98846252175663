"""The compose file, without Docker: its commands and settings run as local processes."""

import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from huggingface_hub import hf_hub_download

from tests.support.client import Api, eventually
from tests.support.data import shapes
from tests.support.manual import ROOT, blocks, run_script
from tests.support.processes import Process, environment, free_port, http_client
from tests.support.services import Postgres, program

SECRETS = "POSTGRES_PASSWORD", "REDIS_PASSWORD", "RHYME_API_KEY"


@pytest.fixture(scope="module")
def secrets_file(tmp_path_factory):
    folder = tmp_path_factory.mktemp("compose")
    program("openssl")
    run_script(blocks("deployment.md", "sh", "Docker Compose")[0], folder)
    return folder / ".env"


def compose_config(secrets_file, **variables):
    command = [program("docker-compose"), "--env-file", secrets_file, "--profile", "gpu"]
    command += ["config", "--format", "json"]
    return subprocess.run(command, cwd=ROOT, env=variables, capture_output=True, text=True)


@pytest.fixture(scope="module")
def services(secrets_file):
    run = compose_config(secrets_file)
    assert run.returncode == 0, run.stderr
    return json.loads(run.stdout)["services"]


@pytest.mark.parametrize("missing", SECRETS)
def test_no_secret_has_a_default(secrets_file, missing):
    run = compose_config(secrets_file, **{missing: ""})
    assert run.returncode != 0
    assert missing in run.stderr


def test_only_the_api_is_published_and_every_build_target_exists(services):
    assert [name for name, service in services.items() if "ports" in service] == ["api"]
    stages = re.findall(r"^FROM \S+ AS (\S+)", (ROOT / "Dockerfile").read_text(), re.MULTILINE)
    targets = {service["build"]["target"] for service in services.values() if "build" in service}
    assert targets == {"cpu", "gpu"} <= set(stages)


def test_the_services_run_as_written(services, tmp_path):
    ports = {"5432": free_port(), "6379": free_port(), "8000": free_port()}
    local = {"@postgres:": "@127.0.0.1:", "@redis:": "@127.0.0.1:", "0.0.0.0": "127.0.0.1"}
    local |= {"$$": "$", "=/opt/weights": f"={tmp_path}/weights", "=/data": f"={tmp_path}", **ports}

    def here(text):
        """Long runs of hex digits are secrets, which may contain a port's number."""
        pattern = "|".join(["[0-9a-f]{48}", *map(re.escape, local)])
        return re.sub(pattern, lambda found: str(local.get(found[0], found[0])), text)

    runtime = (ROOT / "Dockerfile").read_text().partition("AS runtime")[2].partition("FROM ")[0]
    image = dict(re.findall(r"(RHYME_\w+)=(\S+)", here(runtime)))
    weights = Path(image["RHYME_WEIGHTS_DIR"], "resnet18.a1_in1k")
    weights.mkdir(parents=True)
    shutil.copy(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors"), weights)
    folders = [
        Path(name).parent for name in (sys.executable, program("pg_isready"), program("redis-cli"))
    ]
    image |= {"PATH": os.pathsep.join(map(str, folders)), "HF_HUB_OFFLINE": 1}

    def env_of(name):
        return environment(
            **image, **{k: here(v) for k, v in services[name]["environment"].items()}
        )

    def process(name):
        return Process(map(here, services[name]["command"]), env_of(name), cwd=tmp_path)

    def healthy(name):
        kind, *words = map(here, services[name]["healthcheck"]["test"])
        check = subprocess.run(
            words, env=env_of(name), shell=kind == "CMD-SHELL", capture_output=True
        )
        return check.returncode == 0

    checked = ("postgres", "redis", "api", "worker")
    assert not any(map(healthy, checked))
    database = services["postgres"]["environment"]
    with ExitStack() as running:
        account = database["POSTGRES_USER"], database["POSTGRES_PASSWORD"]
        postgres = Postgres(services["postgres"]["command"][1:], *account, ports["5432"])
        running.enter_context(postgres).new_database(database["POSTGRES_DB"])
        running.enter_context(process("redis"))
        assert running.enter_context(process("migrate")).process.wait(120) == 0
        served = [running.enter_context(process(name)) for name in ("api", "worker")]
        eventually(lambda: all(map(healthy, checked)))

        url = here("http://127.0.0.1:8000")
        assert http_client(url).get("/v1/collections").status_code == 401
        key = services["api"]["environment"]["RHYME_API_KEY"]
        collection = Api(http_client(url, key)).collection(preset="default")
        collection.upsert_later(shapes(5))
        eventually(lambda: collection.describe()["ready"], 240)
        assert collection.search("spike-0-0")[0]["label"] == "spike"
        assert not any('"warning"' in service.output() for service in served)
