"""Probes and metrics for whoever runs the service."""

from typing import Literal

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from pydantic import BaseModel

from app.api.models.base import example
from app.api.problems import declared
from app.api.transport import engine_of
from app.service.status import check_database

router = APIRouter(tags=["operations"])
METRICS_EXAMPLE = {"content": {"text/plain": {"example": "rhyme_database_up 1.0\n"}}}


class Health(BaseModel):
    model_config = example({"status": "ok"})

    status: Literal["ok"]


@router.get("/healthz")
async def check_health() -> Health:
    """Answers as long as the process serves requests."""
    return Health(status="ok")


@router.get("/readyz", responses=declared(503))
def check_readiness(request: Request) -> Health:
    """Answers 200 when the database can be reached."""
    check_database(engine_of(request))
    return Health(status="ok")


@router.get(
    "/metrics",
    response_class=PlainTextResponse,
    responses={200: METRICS_EXAMPLE, **declared(401, 403)},
)
def get_metrics(request: Request) -> Response:
    """Latency, backlog and job outcomes, for Prometheus."""
    text = generate_latest(request.app.state.metrics.registry)
    return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)
