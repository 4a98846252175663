"""The job that re-ranks or fuses lists that a user brings. It belongs to no collection."""

from collections.abc import Sequence

import msgspec
import numpy as np
from pydantic import TypeAdapter

from app.errors import Invalid
from app.formats.ranked_lists import Input, checked_names
from app.methods.rerank import AnyMethod, Method
from app.methods.rerank.widening import continued
from app.service import results
from app.service.attempt import Attempt
from app.service.engine import Engine
from app.store import codec, jobs
from app.store import results as stored
from app.store.jobs import Job

KIND = "rerank"
# Uploaded lists are re-ranked this deep, however many they are. The rest keeps its order.
DEFAULT_DEPTH = 800


def start(engine: Engine, reranker: Method, inputs: Sequence[Input], ids: list[str] | None) -> Job:
    names = checked_names(inputs, ids)
    count, width = len(names), min(given.lists.shape[1] for given in inputs)
    reranker.check_size(count, len(inputs))
    for field, size in (("depth", reranker.depth), ("neighbours", reranker.neighbours)):
        if size and width < min(size, count):
            detail = f"The lists have {width} entries, which is too few for {size} as {field}."
            raise Invalid("invalid_lists", detail, field=f"reranker.{field}")
    lists = np.stack([given.lists[:, :width] for given in inputs])
    encoded_names = np.frombuffer(msgspec.json.encode(names), np.uint8)
    data = codec.encode_arrays({"lists": lists, "names": encoded_names})
    with engine.database.write() as connection:
        job = jobs.add(connection, None, KIND, reranker.model_dump())
        stored.put(connection, job.id, "input", data)
    engine.changed.notify()
    return job


def run(attempt: Attempt) -> None:
    reranker: Method = TypeAdapter(AnyMethod).validate_python(attempt.job.parameters)
    with attempt.engine.database.read() as connection:
        data = stored.get(connection, attempt.job.id, "input")
    attempt.checkpoint(0.1)
    arrays = codec.decode_arrays(data)
    del data
    inputs, names = arrays["lists"], msgspec.json.decode(arrays["names"].tobytes())
    _, count, width = inputs.shape
    depth = reranker.depth or DEFAULT_DEPTH
    lists = continued(reranker.rerank(*np.ascontiguousarray(inputs[..., :depth])), inputs)
    attempt.checkpoint(0.9)
    name_of = np.array(names, object)
    items = ({"id": names[row[0]], "label": None, "list": name_of[row].tolist()} for row in lists)
    results.finish(attempt, results.Result(items, {"count": count, "depth": width}))
