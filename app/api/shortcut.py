"""Answers brief searches on the event loop.

For such a search, routing and the hand-over to a thread take longer than the search itself.
Whatever is not answered here goes on to the route, which also words every refusal.
"""

import re
from contextlib import suppress
from types import SimpleNamespace

from pydantic import ValidationError
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.api.models.search import Search, hits_json
from app.api.problems import problem_of
from app.api.transport import LARGE_BODY_BYTES, reply
from app.errors import RhymeError
from app.service.engine import Engine
from app.service.search import search_at_once

_PATH = re.compile(r"/v1/collections/([^/]+)/search")
_JSON = b"content-type", b"application/json"
# Names the operation in the metrics.
_ROUTE = SimpleNamespace(name="search")


class Shortcut:
    def __init__(self, app: ASGIApp, engine: Engine) -> None:
        self._app, self._engine = app, engine

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = scope.get("method") == "POST" and _PATH.fullmatch(scope["path"])
        if not path or scope["query_string"] or _JSON not in scope["headers"]:
            await self._app(scope, receive, send)
            return
        try:
            unread = [await receive()]
        except RhymeError as refusal:
            await problem_of(refusal)(scope, receive, send)
            return
        if not unread[0].get("more_body") and (answer := self._answer(path[1], unread[0])):
            scope["route"] = _ROUTE
            await answer(scope, receive, send)
            return

        async def replayed() -> Message:
            return unread.pop() if unread else await receive()

        await self._app(scope, replayed, send)

    def _answer(self, name: str, message: Message) -> ASGIApp | None:
        if len(text := message.get("body", b"")) > LARGE_BODY_BYTES:
            return None
        with suppress(ValidationError, RhymeError):
            body = Search.model_validate_json(text)
            if not body.include_values:
                hits = search_at_once(self._engine, name, body.query.subject(), body.options())
                return None if hits is None else reply(hits_json(hits, {}))
        return None
