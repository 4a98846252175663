"""Errors as RFC 9457 problem documents."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from app.api.models.base import NAME_PATTERN, NAME_RULE, example
from app.errors import RhymeError
from app.limits import MAX_MAGNITUDE, MAX_TEXT
from app.methods.spec import NO_CONTROL_CHARACTERS
from app.store.database import OUTAGES, outage_reason

MEDIA_TYPE = "application/problem+json"
RETRY_SECONDS = 1
EXPECTED = (RhymeError, *OUTAGES)
# For pydantic's errors, by their type or pattern, where its own words would not help a user.
_PLAIN_WORDS = {
    "missing": "it is missing",
    "too_short": "it is empty",
    "model_attributes_type": "it must be a JSON object",
    "union_tag_not_found": "it needs the field {discriminator}",
    "union_tag_invalid": "its {discriminator} must be one of {expected_tags}",
    NO_CONTROL_CHARACTERS: "control characters are refused",
    NAME_PATTERN: f"a collection's name is {NAME_RULE}",
}

log = logging.getLogger(__name__)


class Problem(BaseModel):
    model_config = example(
        {
            "type": "about:blank",
            "title": "Not Found",
            "status": 404,
            "code": "series_not_found",
            "detail": "There is no series 'a' in 'ecg'.",
            "series": "a",
        }
    )

    type: str = "about:blank"
    title: str
    status: int
    code: str = Field(description="Stable. Match on this, not on the wording.")
    detail: str
    series: str | None = Field(None, description="The id of the series at fault.")
    field: str | None = Field(None, description="Where in the request the fault lies.")


def problem(
    status: int, code: str, detail: str, headers: Mapping[str, str] | None = None, **where: Any
) -> Response:
    if status in (429, 503):
        headers = {"Retry-After": str(RETRY_SECONDS)}
    body = Problem(
        title=HTTPStatus(status).phrase, status=status, code=code, detail=detail, **where
    )
    return Response(body.model_dump_json(exclude_none=True), status, headers, MEDIA_TYPE)


def problem_of(error: Exception) -> Response:
    """For one of `EXPECTED`."""
    if not isinstance(error, RhymeError):
        log.warning("The database is unavailable: %s", outage_reason(error))
        return problem(503, "database_unavailable", "The database is unavailable. Try again.")
    return problem(error.status, error.code, error.detail, series=error.series, field=error.field)


def declared(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """A route's `responses` for the errors that it can give."""
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    return {s: {"description": HTTPStatus(s).phrase, "content": content} for s in statuses}


def handle_problems(app: FastAPI) -> None:
    async def expected(_: Request, error: Exception) -> Response:
        return problem_of(error)

    for kind in EXPECTED:
        app.add_exception_handler(kind, expected)

    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> Response:
        return _invalid(error.errors(), error.body)

    @app.exception_handler(HTTPException)
    async def refused(request: Request, error: HTTPException) -> Response:
        # FastAPI wraps whatever is raised while it reads a body.
        if isinstance(error.__cause__, RhymeError):
            return problem_of(error.__cause__)
        code = HTTPStatus(error.status_code).name.lower()
        detail = error.detail
        if error.status_code in (404, 405):
            route = f"{request.method} {request.scope['path'][:MAX_TEXT]}"
            detail = f"There is no route {route}. The routes are listed at /docs."
        return problem(error.status_code, code, detail, error.headers)


def _invalid(errors: Sequence[Any], body: Any) -> Response:
    """Names the place and never repeats the input, which may be huge or not valid in JSON."""
    # A misspelt field also makes the right one missing, and the misspelling is the cause.
    error = next((e for e in errors if e["type"] == "extra_forbidden"), errors[0])
    path = list(_without_tags(error["loc"][1:], body))
    steps = (f"[{step}]" if isinstance(step, int) else f".{step[:MAX_TEXT]}" for step in path)
    field = "".join(steps).removeprefix(".")
    code, cause = _cause(error)
    series_id = None
    if len(path) > 1 and path[0] == "series" and isinstance(item := body["series"][path[1]], dict):
        series_id = item["id"][:MAX_TEXT] if isinstance(item.get("id"), str) else None
    place = f"Series {series_id!r}, at {field}" if series_id else field or "The body"
    return problem(422, code, f"{place}: {cause}.", series=series_id, field=field or None)


def _without_tags(path: Sequence[Any], value: Any) -> Iterator[Any]:
    """Pydantic puts the tag of a union's member in the path, as if it were a field."""
    tagged = None
    for step in path:
        if isinstance(value, dict) and value is not tagged:
            tagged = value
            if step in (value.get("kind"), value.get("method")):
                continue
        yield step
        with suppress(LookupError, TypeError):
            value = value[step]


def _cause(error: Any) -> tuple[str, str]:
    kind, context = error["type"], error.get("ctx", {})
    if kind == "extra_forbidden":
        return "unknown_field", "there is no such field"
    if kind == "finite_number":
        return "not_finite", "NaN and infinity are refused; a missing value is written null"
    if MAX_MAGNITUDE in (context.get("le"), -context.get("ge", 0)):
        return "not_finite", f"numbers must lie within ±{MAX_MAGNITUDE}"
    if words := _PLAIN_WORDS.get(context.get("pattern", kind)):
        return "invalid_request", words.format_map(context)
    message = error["msg"].removeprefix("Value error, ")
    code = "limit_exceeded" if kind in ("too_long", "string_too_long") else "invalid_request"
    return code, message[0].lower() + message[1:]
