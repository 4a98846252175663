"""Search."""

from collections.abc import Sequence
from typing import Any

from fastapi import APIRouter, Request, Response

from app.api.lanes import lanes_of
from app.api.models.search import (
    BatchHits,
    BatchSearch,
    Hits,
    Query,
    Search,
    SearchOptions,
    hits_json,
)
from app.api.models.subsequences import SubsequenceHits, SubsequenceSearch, subsequence_json
from app.api.problems import declared
from app.api.routes.parameters import BODY_ERRORS, Name
from app.api.transport import StrictRoute, engine_of, reply
from app.service import search as service
from app.service import subsequences

router = APIRouter(
    prefix="/collections/{name}/search",
    tags=["search"],
    route_class=StrictRoute,
    responses=declared(404, *BODY_ERRORS),
)


@router.post("", response_model=Hits)
async def search(request: Request, name: Name, body: Search) -> Response:
    """The series most like a query, best first."""
    lane = lanes_of(request).batches if body.metric else lanes_of(request).searches
    return await lane.run(lambda: reply(_results(request, name, [body.query], body)[0]))


@router.post("/batch", response_model=BatchHits)
async def search_batch(request: Request, name: Name, body: BatchSearch) -> Response:
    """One list of hits per query, the same as single searches would give."""
    return await lanes_of(request).batches.run(
        lambda: reply({"results": _results(request, name, body.queries, body)})
    )


@router.post("/subsequences", response_model=SubsequenceHits)
async def search_subsequences(request: Request, name: Name, body: SubsequenceSearch) -> Response:
    """Where a pattern occurs inside the series: exactly the best windows that do not overlap."""

    def find() -> Response:
        hits = subsequences.search(engine_of(request), name, body.query.pattern(), body.options())
        return reply({"hits": list(map(subsequence_json, hits))})

    return await lanes_of(request).batches.run(find)


def _results(
    request: Request, name: str, queries: Sequence[Query], body: SearchOptions
) -> list[dict[str, Any]]:
    subjects = [query.subject() for query in queries]
    found = service.search(engine_of(request), name, subjects, body.options(), body.include_values)
    results = [hits_json(hits, found.values) for hits in found.hits]
    for result, novelty in zip(results, found.novelties, strict=False):
        result["novelty"] = novelty
    return results
