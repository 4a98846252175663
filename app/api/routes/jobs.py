"""Jobs."""

from typing import Annotated

from fastapi import APIRouter, Path, Query, Request, Response
from fastapi.responses import PlainTextResponse, StreamingResponse
from pydantic import Field

from app.api.cursors import decode_cursor, encode_cursor
from app.api.lanes import lanes_of
from app.api.models.base import CollectionName
from app.api.models.jobs import JobInfo, JobPage, NewBuild, NewJob
from app.api.models.predictions import Predict, Predictions
from app.api.models.results import JobResult, result_json
from app.api.problems import declared
from app.api.routes.parameters import BODY_ERRORS, PNG, Cursor, JobId, Limit, Name
from app.api.transport import StrictRoute, engine_of, reply
from app.errors import Invalid, NotFound
from app.formats import udlf
from app.limits import MAX_K
from app.methods.spec import Text
from app.service import jobs, picturing, predicting, results
from app.store.jobs import State

router = APIRouter(tags=["jobs"], route_class=StrictRoute, responses=declared(404))


@router.post("/collections/{name}/jobs", status_code=202, responses=declared(*BODY_ERRORS))
def start_job(request: Request, name: Name, body: NewJob) -> JobInfo:
    """Queue a job on a collection."""
    if isinstance(body.root, NewBuild):
        return JobInfo.of(jobs.rebuild(engine_of(request), name))
    return JobInfo.of(jobs.analyse(engine_of(request), name, body.root))


@router.post(
    "/collections/{name}/classify", response_model=Predictions, responses=declared(*BODY_ERRORS)
)
async def classify_series(request: Request, name: Name, body: Predict) -> Response:
    """Label series at once, with the classifier that a `classify` job trained."""

    def classify() -> Response:
        asked = [predicting.Asked(query.subject(), query.metadata or {}) for query in body.queries]
        job_id, items = predicting.predict(engine_of(request), name, body.classifier, asked)
        return reply({"classifier": job_id, "items": items})

    return await lanes_of(request).batches.run(classify)


@router.get("/jobs")
def list_jobs(
    request: Request,
    collection: CollectionName | None = None,
    state: State | None = None,
    routine: Annotated[bool, Query(description="Also `embed`, `refresh` and `build` jobs.")] = True,
    cursor: Cursor = None,
    limit: Limit = 100,
) -> JobPage:
    """Jobs, newest first. Ended ones without a result are kept for a day."""
    before = decode_cursor(cursor, tuple[float, Text])
    found = jobs.page(engine_of(request), collection, state, routine, before, limit + 1)
    last = found[limit - 1].job if len(found) > limit else None
    next_cursor = encode_cursor(last and (last.created_at, last.id))
    return JobPage(items=list(map(JobInfo.of, found[:limit])), next_cursor=next_cursor)


@router.get("/jobs/{id}")
def get_job(request: Request, id: JobId) -> JobInfo:
    """A job's state and progress."""
    return JobInfo.of(jobs.get(engine_of(request), id))


@router.get("/jobs/{id}/result", response_model=JobResult, responses=declared(409))
def get_result(
    request: Request,
    id: JobId,
    cursor: Cursor = None,
    sample: Annotated[
        int | None, Query(ge=1, le=MAX_K, description="Instead, so many items from all over it.")
    ] = None,
) -> Response:
    """A page of what a job found."""
    if sample:
        if cursor:
            raise Invalid("invalid_cursor", "A sample has no pages.", field="cursor")
        return reply(result_json(results.sampled(engine_of(request), id, sample)))
    number = decode_cursor(cursor, Annotated[int, Field(ge=0, lt=2**30)]) or 0
    return reply(result_json(results.page(engine_of(request), id, number)))


@router.get(
    "/jobs/{id}/files/{file}",
    response_class=PlainTextResponse,
    responses={200: {"content": {"text/plain": {"example": "0 1\n1 0\n"}}}, **declared(409)},
)
def download_lists(
    request: Request, id: JobId, file: Annotated[udlf.File, Path(examples=["lists.txt"])]
) -> Response:
    """The result of a `lists` or `rerank` job, as one of UDLF's text files."""
    engine = engine_of(request)
    first = results.page(engine, id, 0)
    if first.job.kind not in ("lists", "rerank"):
        raise NotFound("no_result", f"A job of the kind {first.job.kind!r} gives no lists.")
    names = [item.id for items in results.all_pages(engine, first, udlf.Owner) for item in items]
    lines = udlf.write(file, results.all_pages(engine, first, udlf.Item), names)
    return StreamingResponse(lines, media_type="text/plain")


@router.get("/jobs/{id}/picture", response_class=Response, responses={200: PNG, **declared(409)})
def get_picture(request: Request, id: JobId, channel: Text | None = None) -> Response:
    """A `cocluster` job's blocks, a `map` of one channel, or a `cluster` job's indicators."""
    return Response(picturing.of_job(engine_of(request), id, channel), media_type="image/png")


@router.delete("/jobs/{id}", status_code=204, responses=declared(409))
def delete_job(request: Request, id: JobId) -> None:
    """Delete a job that has ended, with its result."""
    jobs.delete(engine_of(request), id)


@router.post("/jobs/{id}/cancel", responses=declared(409))
def cancel_job(request: Request, id: JobId) -> JobInfo:
    """Cancel a job that is queued or running."""
    return JobInfo.of(jobs.cancel(engine_of(request), id))
