"""Refuses what would exhaust the process: too many requests, or too many bytes of them."""

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.api.problems import problem_of
from app.errors import Overloaded, RhymeError, TooLarge
from app.settings import Settings

# All bodies in flight together, as a multiple of the largest one.
BODIES_AT_ONCE = 3


class Admission:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._settings = app, settings
        self._max_body = settings.max_body_mb << 20
        self._requests = self._bytes = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or not scope["path"].startswith("/v1/"):
            await self._app(scope, receive, send)
            return
        received = 0

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            size = len(message.get("body", b""))
            received, self._bytes = received + size, self._bytes + size
            if refusal := self._refusal(received, 0):
                raise refusal
            return message

        announced = int(Headers(scope=scope).get("content-length", 0))
        refusal = self._refusal(announced, announced)
        if not refusal and self._requests >= self._settings.max_requests:
            refusal = Overloaded("overloaded", "The server is busy with too many requests.")
        if refusal:
            await problem_of(refusal)(scope, receive, send)
            return
        self._requests += 1
        try:
            await self._app(scope, counted, send)
        finally:
            self._requests -= 1
            self._bytes -= received

    def _refusal(self, body: int, coming: int) -> RhymeError | None:
        if body > self._max_body:
            detail = f"A body is at most {self._settings.max_body_mb} MiB. Send smaller batches."
            return TooLarge("body_too_large", detail)
        if self._bytes + coming > BODIES_AT_ONCE * self._max_body:
            return Overloaded("overloaded", "The server is busy with too many large requests.")
        return None
