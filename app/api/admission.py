"""Refuses what would exhaust the process: too many requests, or too many bytes of them."""

import re
from dataclasses import dataclass

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.api.problems import problem_of
from app.errors import Overloaded, RhymeError, TooLarge
from app.settings import Settings

# All bodies in flight together, as a multiple of the largest one.
BODIES_AT_ONCE = 3
# Files to import are spooled to disk, so they may be larger.
_UPLOAD = re.compile(r"/v1/(collections/[^/]+/imports|imports/preview)")


@dataclass
class Budget:
    megabytes: int
    advice: str
    in_flight: int = 0

    def refusal(self, body: int, coming: int) -> RhymeError | None:
        if body > self.megabytes << 20:
            detail = f"A body is at most {self.megabytes} MiB. {self.advice}"
            return TooLarge("body_too_large", detail)
        if self.in_flight + coming > BODIES_AT_ONCE * self.megabytes << 20:
            return Overloaded("overloaded", "The server is busy with too many large requests.")
        return None


class Admission:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._max_requests, self._requests = app, settings.max_requests, 0
        self._memory = Budget(settings.max_body_mb, "Send smaller batches.")
        self._disk = Budget(settings.max_upload_mb, "Split the file, or raise RHYME_MAX_UPLOAD_MB.")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or not scope["path"].startswith("/v1/"):
            await self._app(scope, receive, send)
            return
        budget, received = self._disk if _UPLOAD.fullmatch(scope["path"]) else self._memory, 0

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            size = len(message.get("body", b""))
            received, budget.in_flight = received + size, budget.in_flight + size
            if refusal := budget.refusal(received, 0):
                raise refusal
            return message

        announced = int(Headers(scope=scope).get("content-length", 0))
        refusal = budget.refusal(announced, announced)
        if not refusal and self._requests >= self._max_requests:
            refusal = Overloaded("overloaded", "The server is busy with too many requests.")
        if refusal:
            await problem_of(refusal)(scope, receive, send)
            return
        self._requests += 1
        try:
            await self._app(scope, counted, send)
        finally:
            self._requests -= 1
            budget.in_flight -= received
