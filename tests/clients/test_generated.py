import importlib
import io
import shutil
from pathlib import Path

from tests.support.client import eventually
from tests.support.manual import ROOT, blocks, run_script
from tests.support.services import program

FOR_PYTHON, FOR_TYPESCRIPT = blocks("api.md", "sh", "Generated clients")[0].splitlines()


def test_a_generated_python_client_ingests_searches_and_runs_a_job(server, tmp_path, monkeypatch):
    shutil.copy(ROOT / "openapi.json", tmp_path)
    run_script(f"{FOR_PYTHON} --fail-on-warning", tmp_path)
    monkeypatch.syspath_prepend(tmp_path / "rhyme-client")
    models = importlib.import_module("rhyme_client.models")
    client = importlib.import_module("rhyme_client").AuthenticatedClient(server.url, token="key")

    def call(operation, *path, **options):
        module = importlib.import_module(f"rhyme_client.api.{operation}")
        return module.sync(*path, client=client, **options)

    new = models.NewCollection(name="ecg", preset=models.NewCollectionPresetType0.FAST)
    assert call("collections.create_collection", body=new).ready
    shapes = {"up/1": [1, 2, None, 4], "down": [4, 3, 2, 1], "peak": [1, 4, 4, 1]}
    series = [models.NewSeries(id=name, values=values) for name, values in shapes.items()]
    assert call("series.upsert_series", "ecg", body=models.Upsert(series=series)).created == 3
    assert call("series.get_series", "ecg", "up/1").values == shapes["up/1"]
    unlabelled = [models.FieldCondition(field="label", eq=None)]
    search = models.Search(query=models.Query(values=[0, 1, 2, 3.1]), k=1, filter_=unlabelled)
    assert [hit.id for hit in call("search.search", "ecg", body=search).hits] == ["up/1"]
    job = call("jobs.start_job", "ecg", body=models.NewBuild(kind="build"))
    eventually(lambda: call("jobs.get_job", job.id).state == "succeeded")
    upload = importlib.import_module("rhyme_client.types").File(io.BytesIO(b"0 1\n1 0"), "a.txt")
    job = call("reranking.rerank_files", body=models.RerankFiles(lists=[upload]))
    eventually(lambda: call("jobs.get_job", job.id).state == "succeeded")
    assert call("jobs.get_result", job.id).items[1].list_ == ["1", "0"]
    assert call("collections.get_collection", "absent").code == "collection_not_found"


def test_generated_typescript_types_compile(tmp_path):
    shutil.copytree(Path(__file__).with_name("typescript"), tmp_path, dirs_exist_ok=True)
    shutil.copy(ROOT / "openapi.json", tmp_path)
    install = f"{program('npm')} install --no-audit --no-fund --ignore-scripts"
    run_script(f"{install}\n{FOR_TYPESCRIPT}\nnpx tsc --strict --noEmit usage.ts", tmp_path)
