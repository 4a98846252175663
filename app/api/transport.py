"""How routes read JSON bodies and write JSON replies."""

from collections.abc import Callable, Coroutine
from typing import Any

import msgspec
from fastapi import Request, Response
from fastapi.routing import APIRoute
from pydantic_core import from_json

from app.errors import Invalid, Malformed, TooLarge, UnsupportedType
from app.limits import MAX_TEXT
from app.service.engine import Engine


def engine_of(request: Request) -> Engine:
    engine: Engine = request.app.state.engine
    return engine


def reply(content: Any, status: int = 200) -> Response:
    """Encodes plain data directly. The route's response model documents it, and tests check it."""
    return Response(msgspec.json.encode(content), status, media_type="application/json")


class JsonRequest(Request):
    async def body(self) -> bytes:
        if not hasattr(self, "_body"):
            self._body = await self._limited_body()
        return self._body

    async def json(self) -> Any:
        try:
            # NaN is let through, so that validation can name the series that holds it.
            return from_json(await self.body(), allow_inf_nan=True)
        except ValueError as error:
            raise Malformed("malformed_json", f"The body is not valid JSON: {error}.") from None

    async def _limited_body(self) -> bytes:
        megabytes = engine_of(self).settings.max_body_mb
        refusal = TooLarge(
            "body_too_large", f"A body is at most {megabytes} MiB. Send smaller batches."
        )
        if int(self.headers.get("content-length", 0)) > megabytes << 20:
            raise refusal
        chunks, size = [], 0
        async for chunk in self.stream():
            chunks.append(chunk)
            if (size := size + len(chunk)) > megabytes << 20:
                raise refusal
        media_type = self.headers.get("content-type", "").partition(";")[0].strip().lower()
        if size and media_type not in ("application/json", "application/merge-patch+json"):
            detail = "Send the body with the header 'Content-Type: application/json'."
            raise UnsupportedType("unsupported_media_type", detail)
        return b"".join(chunks)


class JsonRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()
        known = {parameter.alias for parameter in self.dependant.query_params}

        async def handler(request: Request) -> Response:
            if request.scope["query_string"] and (unknown := request.query_params.keys() - known):
                name = min(unknown)[:MAX_TEXT]
                raise Invalid("unknown_field", f"There is no parameter {name!r}.", field=name)
            return await handle(JsonRequest(request.scope, request.receive))

        return handler
