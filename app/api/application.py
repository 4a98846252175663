"""Assembles the FastAPI application."""

from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from starlette.types import Lifespan

from app.api.lanes import Lanes
from app.api.problems import Problem, declared, handle_problems
from app.api.routes import collections, health, search, series
from app.service.engine import Engine


class Application(FastAPI):
    def openapi(self) -> dict[str, Any]:
        document = super().openapi()
        document["components"]["schemas"]["Problem"] = Problem.model_json_schema()
        return document


def create_application(engine: Engine, lifespan: Lifespan[FastAPI]) -> FastAPI:
    app = Application(
        title="Rhyme",
        summary="Time-series similarity search",
        version=version("rhyme"),
        lifespan=lifespan,
        redoc_url=None,
        redirect_slashes=False,
        separate_input_output_schemas=False,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.engine, app.state.lanes = engine, Lanes()
    handle_problems(app)
    for module in (search, series, collections):
        app.include_router(module.router, prefix="/v1", responses=declared(422, 503))
    app.include_router(health.router)
    return app
