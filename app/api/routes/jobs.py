"""Jobs."""

from typing import Annotated

from fastapi import APIRouter, Path, Request

from app.api.cursors import decode_cursor, encode_cursor
from app.api.models.base import CollectionName, Text
from app.api.models.jobs import JobInfo, JobPage, JobState, NewBuild
from app.api.problems import declared
from app.api.routes.parameters import BODY_ERRORS, Cursor, Limit, Name
from app.api.transport import JsonRoute, engine_of
from app.service import jobs
from app.store.jobs import State

router = APIRouter(tags=["jobs"], route_class=JsonRoute, responses=declared(404))
JobId = Annotated[Text, Path(examples=["9f8c1b6e2d4a4c0f8a1e5b7d3c6f2a90"])]


@router.post("/collections/{name}/jobs", status_code=202, responses=declared(*BODY_ERRORS))
def start_job(request: Request, name: Name, body: NewBuild) -> JobInfo:
    """Queue a job on a collection."""
    return JobInfo.of(jobs.rebuild(engine_of(request), name))


@router.get("/jobs")
def list_jobs(
    request: Request,
    collection: CollectionName | None = None,
    state: JobState | None = None,
    cursor: Cursor = None,
    limit: Limit = 100,
) -> JobPage:
    """Jobs, newest first. Ended ones are kept for a day."""
    before = decode_cursor(cursor, tuple[float, Text])
    wanted = State(state) if state else None
    found = jobs.page(engine_of(request), collection, wanted, before, limit + 1)
    last = found[limit - 1].job if len(found) > limit else None
    next_cursor = encode_cursor(last and (last.created_at, last.id))
    return JobPage(items=list(map(JobInfo.of, found[:limit])), next_cursor=next_cursor)


@router.get("/jobs/{id}")
def get_job(request: Request, id: JobId) -> JobInfo:
    """A job's state and progress."""
    return JobInfo.of(jobs.get(engine_of(request), id))


@router.post("/jobs/{id}/cancel", responses=declared(409))
def cancel_job(request: Request, id: JobId) -> JobInfo:
    """Cancel a job that is queued or running."""
    return JobInfo.of(jobs.cancel(engine_of(request), id))
