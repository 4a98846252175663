"""Re-ranking outside any collection."""

from typing import Annotated, get_args

from fastapi import APIRouter, Form, Request

from app.api.models.jobs import JobInfo
from app.api.models.reranking import NewRerank, RerankFiles
from app.api.problems import declared
from app.api.routes.parameters import BODY_ERRORS, spec_from_text
from app.api.transport import MULTIPART, StrictRoute, engine_of
from app.formats import ranked_lists, udlf
from app.methods.rerank import Method
from app.service import reranking
from app.service.jobs import Described

router = APIRouter(
    prefix="/rerank", tags=["reranking"], route_class=StrictRoute, responses=declared(*BODY_ERRORS)
)


@router.post("", status_code=202)
def rerank_lists(request: Request, body: NewRerank) -> JobInfo:
    """Queue a job that re-ranks ranked lists or a distance matrix, or fuses several."""
    inputs = [
        ranked_lists.from_rows(f"inputs[{number}]", *ranking.given())
        for number, ranking in enumerate(body.inputs)
    ]
    job = reranking.start(engine_of(request), body.reranker, inputs, body.names)
    return JobInfo.of(Described(job, None))


@router.post("/files", status_code=202)
def rerank_files(
    request: Request, body: Annotated[RerankFiles, Form(media_type=MULTIPART)]
) -> JobInfo:
    """The same, from text files in UDLF's formats."""
    reranker = spec_from_text(Method, "method", "reranker", body.reranker)
    names = udlf.read_names("names", body.names.file.read()) if body.names else None
    inputs = [
        udlf.read(f"{form}[{number}]", form, upload.file.read(), names)
        for form in get_args(ranked_lists.Form)
        for number, upload in enumerate(getattr(body, form))
    ]
    return JobInfo.of(Described(reranking.start(engine_of(request), reranker, inputs, names), None))
