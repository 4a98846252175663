"""Assembles the FastAPI application."""

import json
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from starlette.types import Lifespan

from app.api import console
from app.api.access import OPEN_PATHS, Access
from app.api.admission import Admission
from app.api.gathering import Searches
from app.api.lanes import Lanes
from app.api.metrics import Metrics
from app.api.models.base import EXAMPLE
from app.api.observation import Observation
from app.api.problems import Problem, declared, handle_problems
from app.api.routes import (
    collections,
    files,
    inspection,
    jobs,
    operations,
    reranking,
    search,
    series,
)
from app.api.shortcut import Shortcut
from app.service.engine import Engine


class Routes(FastAPI):
    """The API's routes and their description, with nothing behind them yet."""

    def __init__(self, lifespan: Lifespan[FastAPI] | None = None) -> None:
        super().__init__(
            title="Rhyme",
            summary="Time-series similarity search",
            version=version("rhyme"),
            lifespan=lifespan,
            docs_url=None,
            redoc_url=None,
            telemetry={"tracing": False, "metrics": False, "logs": False},
            redirect_slashes=False,
            separate_input_output_schemas=False,
            generate_unique_id_function=lambda route: route.name,
        )
        errors = declared(401, 403, 422, 429, 503)
        for module in (search, series, collections, files, jobs, reranking, inspection):
            self.include_router(module.router, prefix="/v1", responses=errors)
        self.include_router(operations.router)
        self.include_router(console.router)

    def openapi(self) -> dict[str, Any]:
        document = super().openapi()
        document["components"]["schemas"]["Problem"] = Problem.model_json_schema()
        for schema in document["components"]["schemas"].values():
            if EXAMPLE in schema:
                schema["examples"] = [json.loads(schema.pop(EXAMPLE))]
        document["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        for path in document["paths"].keys() - OPEN_PATHS:
            for operation in document["paths"][path].values():
                operation["security"] = [{"key": []}]
        return document


def create_application(engine: Engine, lifespan: Lifespan[FastAPI]) -> FastAPI:
    app, metrics, lanes = Routes(lifespan), Metrics(engine), Lanes()
    app.state.engine, app.state.lanes, app.state.metrics = engine, lanes, metrics
    app.state.searches = Searches(engine, lanes)
    handle_problems(app)
    # The last one added sees a request first.
    app.add_middleware(Shortcut, app.state.searches)
    app.add_middleware(Admission, engine.settings)
    app.add_middleware(Access, engine.settings)
    app.add_middleware(Observation, metrics)
    return app
