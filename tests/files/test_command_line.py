import json

import pytest
from typer.testing import CliRunner

from app.cli import cli
from tests.support.data import shapes
from tests.support.processes import free_port


@pytest.fixture
def run(sqlite_api, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("RHYME_URL", str(sqlite_api.http.base_url))

    def run(line, *more, code=0):
        result = CliRunner().invoke(cli, [*line.split(), *more], catch_exceptions=False)
        assert result.exit_code == code, result.output
        return json.loads(result.stdout) if "--json" in line and not code else result.output

    return run


def test_from_a_file_to_hits_labels_clusters_and_back(run, tmp_path):
    series = shapes(8, ("sine", "spike"))
    series[0] |= {"id": "[red]x", "label": None}
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, series)))
    (tmp_path / "q.csv").write_text("value\n" + "\n".join(map(str, series[3]["values"])))
    assert "[red]x" in run("import a.jsonl --dry-run")
    run("status -c cli-1", code=5)
    assert run("import a.jsonl -c cli-1 --preset fast --json")["created"] == 16
    assert run("status -c cli-1 --json")["collections"][0]["ready"]
    assert series[3]["id"] in run("search q.csv -c cli-1 -k 1")
    hits = run("search -c cli-1 --id [red]x -k 3 --metric dtw --json")["hits"]
    assert [hit["label"] for hit in hits] == ["sine"] * 3
    pattern = ",".join(map(str, series[2]["values"][5:15]))
    assert run(f"search -c cli-1 --inside --values={pattern} --json")["hits"][0]["start"] == 5
    assert "sine" in run("classify -c cli-1 --method knn --write -o labels.csv")
    assert "[red]x,sine" in (tmp_path / "labels.csv").read_text()
    run("classify -c cli-1 --parameters", '{"write_labels": true, "min_confidence": 0.1}')
    assert run("cluster -c cli-1 --clusters 2 --json")["ari"] == 1
    assert "medoid" in run("cluster -c cli-1 --method kmeans")
    assert "rdpac" in run("evaluate -c cli-1 --parameters", '{"rerankers": [{"method": "rdpac"}]}')
    run("export out.parquet -c cli-1")
    assert run("import out.parquet --dry-run --json")["labelled"] == 16
    assert len(run("export - -c cli-1 --vectors --format jsonl").splitlines()) == 16


def test_failures_have_a_cause_and_an_exit_code_and_leave_nothing(run, tmp_path):
    (tmp_path / "a.csv").write_text("date\tv\n03/04/2024\t1\n")
    assert "--date-order" in run("import a.csv -c cli-2 --preset plain", code=1)
    assert "no collection 'cli-2'" in run("export b.csv -c cli-2", code=5)
    assert [file.name for file in tmp_path.iterdir()] == ["a.csv"]
    run("import a.csv -c cli-2 --preset plain --date-order dmy --separator tab --ignore 3", code=1)
    run("import a.csv -c cli-2 --preset plain --date-order dmy --separator tab")
    assert "`date_order`" in run("search a.csv -c cli-2", code=1)
    run("search a.csv -c cli-2 --options", '{"date_order": "dmy"}')
    assert "preset 'plain'" in run("import a.csv -c cli-2 --preset fast", code=1)
    run("export a.csv -c cli-2", code=2)
    run("search -c cli-2", code=2)
    assert "rhyme serve" in run(f"status --url http://127.0.0.1:{free_port()}", code=3)
