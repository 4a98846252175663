"""How routes read bodies and write JSON replies."""

from collections.abc import Callable, Coroutine
from typing import Any

from fastapi import Request, Response, params
from fastapi.routing import APIRoute
from pydantic_core import from_json

from app.errors import Invalid, Malformed, UnsupportedType
from app.formats.signals import JSON
from app.limits import MAX_TEXT
from app.service.engine import Engine

JSON_TYPES = ("application/json", "application/merge-patch+json")
MULTIPART = "multipart/form-data"


def engine_of(request: Request) -> Engine:
    engine: Engine = request.app.state.engine
    return engine


def reply(content: Any, status: int = 200) -> Response:
    """Encodes plain data directly. The route's response model documents it, and tests check it."""
    return Response(JSON.encode(content), status, media_type="application/json")


class JsonRequest(Request):
    async def json(self) -> Any:
        try:
            # NaN is let through, so that validation can name the series that holds it.
            return from_json(await self.body(), allow_inf_nan=True)
        except ValueError as error:
            raise Malformed("malformed_json", f"The body is not valid JSON: {error}.") from None


class StrictRoute(APIRoute):
    """Refuses unknown query parameters, and bodies of another type than it declares."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()
        known = {parameter.alias for parameter in self.dependant.query_params}
        is_form = self.body_field and isinstance(self.body_field.field_info, params.Form)
        accepted = (MULTIPART,) if is_form else JSON_TYPES

        async def handler(request: Request) -> Response:
            if request.scope["query_string"] and (unknown := request.query_params.keys() - known):
                name = min(unknown)[:MAX_TEXT]
                raise Invalid("unknown_field", f"There is no parameter {name!r}.", field=name)
            media_type = request.headers.get("content-type", "").partition(";")[0]
            if self.body_field and media_type.strip().lower() not in accepted:
                detail = f"Send a body, with the header 'Content-Type: {accepted[0]}'."
                raise UnsupportedType("unsupported_media_type", detail)
            return await handle(JsonRequest(request.scope, request.receive))

        return handler
