"""These go through the whole document, so they cover routes that are added later."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from tests.support.data import records, walks
from tests.support.processes import Server

FILE = Path(__file__).parents[2] / "openapi.json"
DOCUMENT = json.loads(FILE.read_text())
OPERATIONS = {
    operation["operationId"]: operation
    for methods in DOCUMENT["paths"].values()
    for operation in methods.values()
}


def test_the_committed_document_is_current(server):
    assert server.api.document == DOCUMENT, "run `make openapi`"


@pytest.mark.parametrize("name", OPERATIONS)
def test_an_operation_is_named_described_and_exemplified(name):
    operation = OPERATIONS[name]
    assert re.fullmatch("[a-z]+(_[a-z]+){0,2}", name)
    assert operation["description"]
    assert len(operation["tags"]) == 1
    assert name == "check_health" or max(operation["responses"]) >= "400"
    for status, response in operation["responses"].items():
        assert status < "400" or list(response["content"]) == ["application/problem+json"]
    for parameter in operation.get("parameters", []):
        assert parameter["in"] != "path" or parameter["schema"]["examples"]
    for part in [operation.get("requestBody", {}), *operation["responses"].values()]:
        for content in part.get("content", {}).values():
            if "example" not in content:
                model = DOCUMENT["components"]["schemas"][content["schema"]["$ref"].split("/")[-1]]
                validator = Draft202012Validator({**model, "components": DOCUMENT["components"]})
                validator.validate(model["examples"][0])


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_generated_requests_find_no_500_and_no_reply_outside_the_schema(
    tmp_path, database, request
):
    url = request.getfixturevalue("postgres").new_database() if database == "postgres" else ""
    # Most requests go to a collection that exists, or they would stop at a 404.
    config = """
        [[operations]]
        exclude-operation-id = "delete_collection"
        parameters = { "path.name" = "ecg" }
    """
    (tmp_path / "schemathesis.toml").write_text(config)
    # Coverage probes the validation of each field, in which the database has no part.
    phases = "examples,fuzzing" if url else "examples,coverage"
    checks = ["not_a_server_error"]
    checks += [f"{part}_conformance" for part in ("status_code", "content_type", "response_schema")]
    with Server(tmp_path, RHYME_DATABASE_URL=url) as server:
        server.api.call("POST", "/collections", {"name": "ecg", "preset": "fast"}, status=201)
        series = [{"id": "a", "values": [1, 2, 3]}, *records(walks(20))]
        server.api.call("POST", "/collections/ecg/series", {"series": series})
        command = [Path(sys.executable).with_name("schemathesis"), "run", FILE, "--url", server.url]
        command += ["--checks", ",".join(checks), "--phases", phases]
        command += ["--seed", "1", "--max-examples", "8", "--generation-database", "none"]
        command += ["--suppress-health-check", "all", "--request-timeout", "120"]
        # Its settings are those of `update_collection`, and covering them twice takes long.
        command += [] if url else ["--exclude-operation-id", "create_collection"]
        run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert run.returncode == 0, run.stdout[-8000:]
        assert '"level": "error"' not in server.output()
