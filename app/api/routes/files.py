"""Import and export."""

from collections.abc import Iterator
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import StreamingResponse

from app.api.models.files import NewImport, NewPreview
from app.api.models.jobs import JobInfo
from app.api.problems import declared
from app.api.routes.parameters import BODY_ERRORS, JobId, Name, binary
from app.api.transport import MULTIPART, StrictRoute, engine_of
from app.formats.options import ExportFormat
from app.service import exporting, importing
from app.service.jobs import Described

router = APIRouter(tags=["files"], route_class=StrictRoute)
MEDIA_TYPES = {
    "parquet": "application/vnd.apache.parquet",
    "csv": "text/csv",
    "jsonl": "application/jsonl",
}
DOWNLOAD = {200: binary(*MEDIA_TYPES.values()), **declared(404, 409)}


@router.post(
    "/collections/{name}/imports", status_code=202, responses=declared(404, 409, *BODY_ERRORS)
)
def import_file(
    request: Request, name: Name, body: Annotated[NewImport, Form(media_type=MULTIPART)]
) -> JobInfo:
    """Queue a job that reads a file, and upserts all of its series or none."""
    return JobInfo.of(Described(importing.start(engine_of(request), name, *body.uploads()), name))


@router.post("/imports/preview", status_code=202, responses=declared(409, *BODY_ERRORS))
def preview_file(
    request: Request, body: Annotated[NewPreview, Form(media_type=MULTIPART)]
) -> JobInfo:
    """Queue a dry run, whose result shows how a file is read. Nothing is stored."""
    job = importing.start(engine_of(request), None, *body.uploads(), body.whole)
    return JobInfo.of(Described(job, None))


@router.get("/collections/{name}/export", response_class=Response, responses=DOWNLOAD)
def export_collection(
    request: Request,
    name: Name,
    format: ExportFormat = "parquet",
    content: Literal["series", "vectors"] = "series",
) -> Response:
    """A collection's series, in a file that can be imported again, or their vectors."""
    file = exporting.series_file if content == "series" else exporting.vector_file
    return _download(file(engine_of(request), name, format), f"{name}-{content}", format)


@router.get("/jobs/{id}/export", response_class=Response, responses=DOWNLOAD)
def export_result(request: Request, id: JobId, format: ExportFormat = "parquet") -> Response:
    """The items of a job's result, as a table."""
    return _download(exporting.result_file(engine_of(request), id, format), id, format)


def _download(pieces: Iterator[bytes], stem: str, form: ExportFormat) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="{stem}.{form}"'}
    return StreamingResponse(pieces, headers=headers, media_type=MEDIA_TYPES[form])
