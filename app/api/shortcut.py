"""Takes single searches past FastAPI's routing, which costs more than many a search does.

Whatever is not a small, valid search goes on to the route, which words the refusal.
"""

import re
from contextlib import suppress
from types import SimpleNamespace

from pydantic import ValidationError
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.api.gathering import Searches
from app.api.models.base import NAME_PATTERN
from app.api.models.search import Search
from app.api.problems import EXPECTED, problem_of
from app.api.transport import LARGE_BODY_BYTES

_PATH = re.compile(f"/v1/collections/({NAME_PATTERN.strip('^$')})/search")
_JSON = b"content-type", b"application/json"
# Names the operation in the metrics.
_ROUTE = SimpleNamespace(name="search")


class Shortcut:
    def __init__(self, app: ASGIApp, searches: Searches) -> None:
        self._app, self._searches = app, searches

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = scope.get("method") == "POST" and _PATH.fullmatch(scope["path"])
        if not path or scope["query_string"] or _JSON not in scope["headers"]:
            await self._app(scope, receive, send)
            return

        async def replayed() -> Message:
            return unread.pop() if unread else await receive()

        scope["route"] = _ROUTE
        try:
            unread = [await receive()]
            body = _search_in(unread[0])
            answer = await self._searches.answer(path[1], body) if body else self._app
        except EXPECTED as error:
            answer = problem_of(error)
        await answer(scope, replayed, send)


def _search_in(message: Message) -> Search | None:
    if not message.get("more_body") and len(text := message.get("body", b"")) <= LARGE_BODY_BYTES:
        with suppress(ValidationError):
            return Search.model_validate_json(text)
    return None
