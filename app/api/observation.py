"""Gives each request an id, a log line and a place in the metrics."""

import logging
import random
import re
import time
from contextlib import suppress

import structlog
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from structlog.contextvars import bound_contextvars

from app.api.metrics import Metrics
from app.api.problems import problem

log = logging.getLogger(__name__)
# Straight to structlog, which writes a line in a fraction of the time that `logging` takes.
requests = structlog.get_logger()

_REQUEST_ID = re.compile(r"[A-Za-z0-9._-]{1,64}")
PROBES = ("/healthz", "/readyz", "/metrics")


class Observation:
    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app, self._metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        request_id = Headers(scope=scope).get("x-request-id", "")
        if not _REQUEST_ID.fullmatch(request_id):
            request_id = random.randbytes(8).hex()
        started, status = time.perf_counter(), 0

        async def labelled(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], (b"x-request-id", request_id.encode())]
            await send(message)

        with bound_contextvars(request_id=request_id):
            try:
                await self._app(scope, receive, labelled)
            except Exception:
                log.exception("Request raised an error")
                if not status:
                    detail = f"Something went wrong. The server logged it under {request_id}."
                    await problem(500, "internal_error", detail)(scope, receive, labelled)
            seconds = time.perf_counter() - started
            operation = getattr(scope.get("route"), "name", "none")
            self._metrics.latency.labels(operation, status).observe(seconds)
            # Neither headers nor the query are logged: a key may have been put in either.
            fields = {"method": scope["method"], "path": scope["path"], "status": status}
            level = logging.DEBUG if scope["path"] in PROBES else logging.INFO
            # As with `logging`, a log that cannot be written is no reason to fail.
            with suppress(OSError):
                requests.log(level, "Request", **fields, seconds=round(seconds, 5))
