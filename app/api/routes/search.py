"""Search."""

from fastapi import APIRouter, Request, Response

from app.api.gathering import searches_of
from app.api.lanes import lanes_of
from app.api.models.search import BatchHits, BatchSearch, Hits, Search, results_json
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
    return await searches_of(request).answer(name, body)


@router.post("/batch", response_model=BatchHits)
async def search_batch(request: Request, name: Name, body: BatchSearch) -> Response:
    """One list of hits per query, the same as single searches would give."""

    def find() -> Response:
        queries = [query.subject() for query in body.queries]
        found = service.search(engine_of(request), name, queries, body.options())
        return reply({"results": results_json(found)})

    return await lanes_of(request).batches.run(find)


@router.post("/subsequences", response_model=SubsequenceHits)
async def search_subsequences(request: Request, name: Name, body: SubsequenceSearch) -> Response:
    """Where a pattern occurs inside the series: exactly the best windows that do not overlap."""

    def find() -> Response:
        hits = subsequences.search(engine_of(request), name, body.query.pattern(), body.options())
        return reply({"hits": list(map(subsequence_json, hits))})

    return await lanes_of(request).batches.run(find)
