"""Series."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from app.api.cursors import decode_cursor, encode_cursor
from app.api.lanes import lanes_of
from app.api.models.outlines import OutlineRequest, Outlines
from app.api.models.series import (
    Append,
    Appended,
    Deleted,
    Deletion,
    SeriesPage,
    SeriesPatch,
    StoredSeries,
    Upsert,
    Upserted,
    series_json,
)
from app.api.problems import declared
from app.api.routes.parameters import BODY_ERRORS, Cursor, Id, Limit, Name
from app.api.transport import StrictRoute, engine_of, reply
from app.index.filters import conditions_of
from app.methods.spec import Text
from app.service import appending, outlining, reading, writing

router = APIRouter(
    prefix="/collections/{name}", tags=["series"], route_class=StrictRoute, responses=declared(404)
)
Wait = Annotated[bool, Query(description="Answer when the series are searchable.")]
STORED = {"model": Upserted, "description": "Stored, and not yet searchable"}


@router.post("/series", response_model=Upserted, responses={202: STORED, **declared(*BODY_ERRORS)})
async def upsert_series(
    request: Request,
    name: Name,
    body: Upsert,
    wait: Wait = True,
) -> Response:
    """Add series, or replace those with the same ids. All are stored, or none."""

    def upsert() -> Response:
        batch = [
            writing.Incoming(s.id, s.series(), s.label, s.metadata or {}, s.predicted)
            for s in body.series
        ]
        written = writing.upsert(engine_of(request), name, batch, wait)
        return reply(written._asdict(), 200 if written.searchable else 202)

    return await lanes_of(request).writes.run(upsert)


@router.post(
    "/append",
    response_model=Appended,
    responses={202: STORED | {"model": Appended}, **declared(409, *BODY_ERRORS)},
)
async def append_to_series(
    request: Request, name: Name, body: Append, wait: Wait = True
) -> Response:
    """Add points to the end of a stored series. Sending the same points again is harmless."""

    def append() -> Response:
        done = appending.append(engine_of(request), name, body.id, body.offset, body.series(), wait)
        return reply(done._asdict(), 200 if done.searchable else 202)

    return await lanes_of(request).writes.run(append)


@router.get("/series", response_model=SeriesPage)
def list_series(
    request: Request,
    name: Name,
    cursor: Cursor = None,
    limit: Limit = 100,
    include_values: bool = False,
) -> Response:
    """A page of series, in order of id."""
    after = decode_cursor(cursor, Text) or ""
    page = reading.page(engine_of(request), name, after, limit, include_values)
    items = [
        series_json(record, values)
        | {"length": record.length, "state": record.state, "error": record.error}
        for record, values in page.items
    ]
    return reply({"items": items, "next_cursor": encode_cursor(page.last_id)})


@router.post("/outlines", response_model=Outlines, responses=declared(*BODY_ERRORS))
def get_outlines(request: Request, name: Name, body: OutlineRequest) -> Response:
    """Series thinned to the lows and highs that a plot can show. Unknown ids are left out."""
    wanted = outlining.Stretch(body.channels, body.start, body.end, body.points)
    return reply({"items": outlining.outlines(engine_of(request), name, body.ids, wanted)})


@router.get("/series/{id:path}", response_model=StoredSeries)
def get_series(request: Request, name: Name, id: Id) -> Response:
    """A series, exactly as it was sent."""
    return reply(series_json(*reading.get(engine_of(request), name, id)))


@router.patch("/series/{id:path}", response_model=StoredSeries, responses=declared(*BODY_ERRORS))
def update_series(request: Request, name: Name, id: Id, body: SeriesPatch) -> Response:
    """Change a series' label or metadata. Nothing is embedded again."""
    changes = {field: getattr(body, field) for field in body.model_fields_set}
    return reply(series_json(writing.patch(engine_of(request), name, id, changes), None))


@router.delete("/series/{id:path}", status_code=204)
def delete_series(request: Request, name: Name, id: Id) -> None:
    """Delete one series."""
    writing.delete_one(engine_of(request), name, id)


@router.post("/delete", responses=declared(*BODY_ERRORS))
def delete_many_series(request: Request, name: Name, body: Deletion) -> Deleted:
    """Delete the series that have these ids, or that match a filter."""
    engine = engine_of(request)
    if body.ids:
        return Deleted(deleted=writing.delete_ids(engine, name, body.ids))
    return Deleted(deleted=writing.delete_matching(engine, name, conditions_of(body.filter)))
