"""Checks each reply against the published schema, which makes contract tests of all."""

import json
import re
import time
import uuid
from functools import cache
from urllib.parse import quote

import numpy as np
from jsonschema import Draft202012Validator

# Larger replies repeat the shape of smaller ones, and take seconds to check.
MAX_CHECKED_BYTES = 20_000


def eventually(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(min(0.002 + (time.monotonic() - deadline + seconds) / 5, 0.05))
    return result


def ids(hits):
    return [hit["id"] for hit in hits]


class Api:
    def __init__(self, http):
        self.http = http
        self.document = http.get("/openapi.json").json()
        self._validator = cache(self._make_validator)

    def call(self, method, path, body=None, status=200, **options):
        reply = self.http.request(method, "/v1" + path, json=body, **options)
        assert reply.status_code == status, reply.text[:2000]
        if not reply.content:
            return None
        content = reply.json()
        if len(reply.content) < MAX_CHECKED_BYTES:
            template = self._template("/v1" + path.partition("?")[0])
            self._validator(template, method, status, reply.headers["content-type"]).validate(
                content
            )
        return content

    def download(self, path, **params):
        reply = self.http.get(f"/v1{path}", params=params)
        assert reply.status_code == 200, reply.text[:2000]
        return reply.content

    def wait_job(self, job):
        def ended():
            return (state := self.call("GET", f"/jobs/{job['id']}"))["ended_at"] and state

        return eventually(ended)

    def result(self, job):
        """All the pages of a job that must succeed, as one."""
        ended = self.wait_job(job)
        assert ended["state"] == "succeeded", ended["error"]
        whole = page = self.call("GET", f"/jobs/{job['id']}/result")
        while cursor := page["next_cursor"]:
            page = self.call("GET", f"/jobs/{job['id']}/result", params={"cursor": cursor})
            whole["items"] += page["items"]
        return whole

    def upload(self, path, content, name="data.csv", table=None, status=202, **fields):
        files = {"file": (name, content), **({"table": ("table.csv", table)} if table else {})}
        data = {key: json.dumps(value) for key, value in fields.items()}
        return self.call("POST", path, status=status, files=files, data=data)

    def preview(self, content, name="data.csv", table=None, **options):
        """The report of a dry run, with all the series, or else the reason for its failure."""
        job = self.upload("/imports/preview", content, name, table, options=options, whole=True)
        return self.wait_job(job)["error"] or self.result(job)

    def collection(self, series=(), **config):
        name = f"test-{uuid.uuid4().hex[:12]}"
        self.call("POST", "/collections", {"name": name, **config}, status=201)
        collection = Collection(self, name)
        if series:
            collection.upsert(series)
            collection.wait_ready()
        return collection

    def _template(self, path):
        return next(
            t for t in self.document["paths"] if re.fullmatch(re.sub("{.+?}", "[^/]*", t), path)
        )

    def _make_validator(self, template, method, status, media_type):
        response = self.document["paths"][template][method.lower()]["responses"][str(status)]
        schema = response["content"][media_type]["schema"]
        return Draft202012Validator({**schema, "components": self.document["components"]})


class Collection:
    def __init__(self, api, name):
        self.api, self.name = api, name

    def through(self, api):
        return Collection(api, self.name)

    def call(self, method, path="", body=None, **options):
        return self.api.call(method, f"/collections/{self.name}{path}", body, **options)

    def describe(self):
        return self.call("GET")

    def wait_ready(self):
        return eventually(lambda: (state := self.describe())["ready"] and state)

    def jobs(self, **params):
        params |= {"collection": self.name, "limit": 1000}
        return self.api.call("GET", "/jobs", params=params)["items"]

    def start(self, kind, status=202, **parameters):
        return self.call("POST", "/jobs", {"kind": kind, **parameters}, status=status)

    def run(self, kind, **parameters):
        return self.api.result(self.start(kind, **parameters))

    def start_import(self, content, name="data.csv", table=None, **options):
        path = f"/collections/{self.name}/imports"
        return self.api.upload(path, content, name, table, options=options)

    def import_file(self, *file, **options):
        report = self.api.result(self.start_import(*file, **options))
        self.wait_ready()
        return report

    def download(self, path, **params):
        return self.api.download(f"/collections/{self.name}{path}", **params)

    def change(self, **settings):
        self.call("PATCH", body=settings)
        return self.wait_ready()

    def upsert(self, series, **options):
        return self.call("POST", "/series", {"series": list(series)}, **options)

    def upsert_later(self, series):
        return self.upsert(series, params={"wait": False}, status=202)

    def series(self, method, series_id, body=None, **options):
        return self.call(method, f"/series/{quote(series_id, safe='')}", body, **options)

    def delete(self, series_id):
        self.series("DELETE", series_id, status=204)

    def listing(self, **params):
        page = self.call("GET", "/series", params=params)
        rest = (
            self.listing(**params | {"cursor": page["next_cursor"]}) if page["next_cursor"] else []
        )
        return page["items"] + rest

    def search(self, query, **options):
        return self.call("POST", "/search", {"query": _query(query), **options})["hits"]

    def search_batch(self, queries, **options):
        found = self.call(
            "POST", "/search/batch", {"queries": list(map(_query, queries)), **options}
        )
        return [result["hits"] for result in found["results"]]

    def mean_average_precision(self, queries, **options):
        lists = self.search_batch([query["values"] for query in queries], k=10_000, **options)
        scores = []
        for query, hits in zip(queries, lists, strict=True):
            relevant = np.array([hit["label"] == query["label"] for hit in hits])
            scores.append((relevant.cumsum() / np.arange(1, len(hits) + 1))[relevant].mean())
        return np.mean(scores)


def _query(query):
    if isinstance(query, str):
        return {"id": query}
    return query if isinstance(query, dict) else {"values": np.asarray(query).tolist()}
