"""Starts a service, backs it up and restores it, with the commands of the manual."""

import sys
from pathlib import Path

from tests.support.data import records, shapes, walks
from tests.support.manual import PATH, ServingScript, blocks, run_script
from tests.support.processes import rhyme
from tests.support.services import program

PAGE = "deployment.md"
RECORDING = walks(1, 300)[0].tolist()


def filled(api):
    """A collection with something in each table, and a job with a result."""
    collection = api.collection([*shapes(10), *records([RECORDING[:200]])], preset="fast")
    collection.call("POST", "/append", {"id": "s0", "offset": 200, "values": RECORDING[200:]})
    collection.delete("saw-0-0")
    collection.wait_ready()
    return collection, api.wait_job(collection.start("lists"))


def answers(collection, job):
    return {
        "state": collection.describe(),
        "series": collection.listing(include_values=True),
        "result": collection.api.result(job),
        "by id": collection.search("sine-0-0", k=100),
        "by values": collection.search(RECORDING, k=100),
    }


def check_restored(collection, job, expected):
    assert answers(collection, job) == expected
    assert (len(expected["by values"]), expected["by values"][0]["id"]) == (40, "s0")
    collection.upsert([{"id": "new", "values": [3, 1, 2]}])
    assert collection.search([3, 1, 2], k=1)[0]["id"] == "new"


def test_the_tutorials_server_is_backed_up_and_restored(tmp_path):
    start, (back_up, restore) = blocks("tutorial.md", "sh")[0], blocks(PAGE, "sh", "SQLite")
    (tmp_path / ".venv").symlink_to(sys.prefix)
    with ServingScript(start, tmp_path) as server:
        collection, job = filled(server.api)
        expected = answers(collection, job)
        run_script(back_up, tmp_path)
        assert "exists already" in rhyme("backup", "backups/monday", cwd=tmp_path).stderr
        collection.call("DELETE", status=204)
    with ServingScript(restore, tmp_path) as server:
        check_restored(collection.through(server.api), job, expected)


def test_a_deployment_without_docker_is_backed_up_and_restored(tmp_path, postgres, deployed):
    local = {
        "PASSWORD@db": f"secret@127.0.0.1:{postgres.port}",
        "redis://queue:6379/0": deployed["RHYME_REDIS_URL"],
        "0.0.0.0": "127.0.0.1",
    }

    def here(*parts):
        script = "".join(parts)
        for theirs, ours in local.items():
            script = script.replace(theirs, ours)
        return script

    settings, start = blocks(PAGE, "sh", "Without Docker")
    back_up, restore = blocks(PAGE, "sh", "Postgres")
    # Of the server's own version, which the first ones on the path may not be.
    tools = {"PATH": f"{Path(program('pg_dump')).parent}:{PATH}"}
    postgres.new_database("rhyme")
    with ServingScript(here(settings, start), tmp_path, key="KEY") as server:
        assert server.http.get("/v1/jobs", headers={"Authorization": ""}).status_code == 401
        collection, job = filled(server.api)
        expected = answers(collection, job)
        run_script(here(settings, back_up), tmp_path, **tools)
        collection.call("DELETE", status=204)
        assert "Worker started" in server.output()
    with ServingScript(here(settings, restore, start), tmp_path, key="KEY", **tools) as server:
        check_restored(collection.through(server.api), job, expected)
