"""How routes read bodies and write JSON replies."""

from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any

from fastapi import Request, Response, params
from fastapi.routing import APIRoute
from pydantic import TypeAdapter, ValidationError
from pydantic_core import from_json

from app.api.lanes import lanes_of
from app.errors import Invalid, Malformed, UnsupportedType
from app.formats.signals import JSON
from app.limits import MAX_TEXT
from app.service.engine import Engine

JSON_TYPES = ("application/json", "application/merge-patch+json")
MULTIPART = "multipart/form-data"
LARGE_BODY_BYTES = 1 << 16


def engine_of(request: Request) -> Engine:
    engine: Engine = request.app.state.engine
    return engine


def reply(content: Any, status: int = 200) -> Response:
    """Encodes plain data directly. The route's response model documents it, and tests check it."""
    return Response(JSON.encode(content), status, media_type="application/json")


class JsonRequest(Request):
    def __init__(self, request: Request, model: Any) -> None:
        super().__init__(request.scope, request.receive)
        self._model = model

    async def json(self) -> Any:
        if len(text := await self.body()) <= LARGE_BODY_BYTES:
            return _parsed(text)
        # FastAPI would validate it on the event loop, and hold up every other request.
        return await lanes_of(self).parsing.run(lambda: self._validated(_parsed(text)))

    def _validated(self, body: Any) -> Any:
        """FastAPI takes a model as it is, and words the refusal of anything else."""
        with suppress(ValidationError):
            return TypeAdapter(self._model).validate_python(body)
        return body


def _parsed(text: bytes) -> Any:
    try:
        # NaN is let through, so that validation can name the series that holds it.
        return from_json(text, allow_inf_nan=True)
    except ValueError as error:
        raise Malformed("malformed_json", f"The body is not valid JSON: {error}.") from None


class StrictRoute(APIRoute):
    """Refuses unknown query parameters, and bodies of another type than it declares."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()
        known = {parameter.alias for parameter in self.dependant.query_params}
        is_form = self.body_field and isinstance(self.body_field.field_info, params.Form)
        accepted = (MULTIPART,) if is_form else JSON_TYPES
        model = self.body_field and self.body_field.field_info.annotation

        async def handler(request: Request) -> Response:
            if request.scope["query_string"] and (unknown := request.query_params.keys() - known):
                name = min(unknown)[:MAX_TEXT]
                raise Invalid("unknown_field", f"There is no parameter {name!r}.", field=name)
            media_type = request.headers.get("content-type", "").partition(";")[0]
            if self.body_field and media_type.strip().lower() not in accepted:
                detail = f"Send a body, with the header 'Content-Type: {accepted[0]}'."
                raise UnsupportedType("unsupported_media_type", detail)
            return await handle(JsonRequest(request, model))

        return handler
