"""Wires the API, the engine and a local worker into one process."""

import gc
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing

import uvicorn
from fastapi import FastAPI

from app.api.application import create_application
from app.service.engine import Engine
from app.service.upkeep import upkeep
from app.settings import Settings
from workers.local import local_worker


def create_app(settings: Settings) -> FastAPI:
    engine = Engine(settings)
    engine.database.migrate()

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with closing(engine), local_worker(engine), upkeep(engine):
            yield

    return create_application(engine, lifespan)


def create_server(settings: Settings) -> uvicorn.Server:
    app = create_app(settings)
    # A batch allocates many short-lived objects, and each collection walks all the libraries'.
    gc.freeze()
    gc.set_threshold(50_000, 20, 100)
    return uvicorn.Server(uvicorn.Config(app, settings.host, settings.port, access_log=False))
