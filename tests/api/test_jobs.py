from tests.support.data import records, walks


def test_a_build_is_started_and_followed(api):
    collection = api.collection(records(walks(30)), preset="fast")
    generation, hits = collection.describe()["generation"], collection.search("s0")
    replaced = collection.start("build")
    job = api.wait_job(collection.start("build"))
    assert (job["state"], job["progress"], job["collection"]) == ("succeeded", 1, collection.name)
    assert api.wait_job(replaced)["state"] in ("cancelled", "succeeded")
    assert collection.wait_ready()["generation"] > generation
    assert [hit["id"] for hit in collection.search("s0")] == [hit["id"] for hit in hits]
    assert api.call("POST", f"/jobs/{job['id']}/cancel", status=409)["code"] == "job_ended"


def test_a_large_write_is_split_into_jobs_that_are_listed_by_page(api):
    collection = api.collection(records(walks(3000, 4)), views=[{"kind": "dft"}], preset="plain")
    everything = collection.jobs()
    assert [job["kind"] for job in everything].count("embed") == 3
    assert collection.jobs(state="failed") == []
    paged, params = [], {"collection": collection.name, "limit": 2}
    while params.get("cursor", True):
        page = api.call("GET", "/jobs", params=params)
        paged += page["items"]
        params["cursor"] = page["next_cursor"]
    assert paged == everything


def test_unknown_jobs_and_kinds_are_refused(api):
    assert api.call("GET", "/jobs/absent", status=404)["code"] == "job_not_found"
    collection = api.collection(preset="plain")
    assert collection.start("guess", status=422)["code"] == "invalid_request"
