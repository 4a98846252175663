"""Calls to a running server, and the exit codes that its refusals give."""

import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from enum import IntEnum
from typing import Annotated, Any, NoReturn
from urllib.parse import quote

import httpx2
import typer

from app.cli import display

PANEL = "Client of a running server (the key is RHYME_API_KEY)"
DEFAULT_URL = "http://127.0.0.1:8000"
POLL_SECONDS = 0.02, 0.5

Url = Annotated[str, typer.Option(envvar="RHYME_URL", help="The server.")]
Name = Annotated[str, typer.Option("--collection", "-c", help="The collection's name.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the reply as JSON.")]
Filter = Annotated[
    str | None, typer.Option(help='Conditions as JSON: [{"field": "site", "eq": "north"}]')
]


class Exit(IntEnum):
    REFUSED = 1
    # 2 is a mistake in the command line.
    UNAVAILABLE = 3
    NO_ACCESS = 4
    NOT_FOUND = 5


_EXITS = {401: Exit.NO_ACCESS, 403: Exit.NO_ACCESS, 404: Exit.NOT_FOUND, 429: Exit.UNAVAILABLE}


class Failure(Exception):
    def __init__(self, reason: str, exit: Exit = Exit.REFUSED) -> None:
        super().__init__(reason)
        self.exit = exit


class Client:
    def __init__(self, http: httpx2.Client) -> None:
        self.http = http

    def call(self, method: str, path: str, body: Any = None, **options: Any) -> Any:
        reply = checked(self.http.request(method, f"/v1{path}", json=body, **options))
        return reply.json() if reply.content else None

    def follow(self, job: dict[str, Any], title: str) -> dict[str, Any]:
        """The job's whole result. Ctrl-C cancels it."""
        path = f"/jobs/{job['id']}"
        try:
            with display.progress(title, 1) as advance:
                for _ in polls():
                    if (job := self.call("GET", path))["ended_at"]:
                        break
                    advance(job["progress"])
        except KeyboardInterrupt:
            with suppress(Failure, httpx2.HTTPError):
                self.call("POST", f"{path}/cancel")
            raise
        if job["state"] != "succeeded":
            raise Failure(job["error"] or f"The job was {job['state']}.")
        result: dict[str, Any] = self.call("GET", f"{path}/result")
        while cursor := result.pop("next_cursor"):
            page = self.call("GET", f"{path}/result", params={"cursor": cursor})
            result["items"] += page["items"]
            result["next_cursor"] = page["next_cursor"]
        return {"job": job["id"], **result}


@contextmanager
def connected(url: str) -> Iterator[Client]:
    """Whatever goes wrong becomes one line, and an exit code."""
    keys = os.environ.get("RHYME_API_KEY") or os.environ.get("RHYME_READ_ONLY_KEY")
    headers = {"Authorization": f"Bearer {keys.split(',')[0].strip()}"} if keys else {}
    timeout = httpx2.Timeout(None, connect=10)
    try:
        address = httpx2.URL(url if "://" in url else f"http://{url}")
        remote = address.host not in ("localhost", "127.0.0.1", "::1")
        with httpx2.Client(
            base_url=address, headers=headers, timeout=timeout, trust_env=remote
        ) as http:
            yield Client(http)
    except Failure as failure:
        stop(str(failure), failure.exit)
    except (httpx2.LocalProtocolError, UnicodeEncodeError):
        stop("The key or an argument has characters that cannot be sent.")
    except (httpx2.HTTPError, httpx2.InvalidURL, json.JSONDecodeError) as error:
        stop(f"No proper answer from {url} ({error}). Is `rhyme serve` running?", Exit.UNAVAILABLE)
    except OSError as error:
        stop(str(error))


def checked(reply: httpx2.Response) -> httpx2.Response:
    if reply.is_success:
        return reply
    reply.read()
    is_problem = reply.headers.get("content-type") == "application/problem+json"
    reason = reply.json()["detail"] if is_problem else f"The server answered {reply.status_code}."
    reason = "Set RHYME_API_KEY to a valid key." if reply.status_code == 401 else reason
    other = Exit.UNAVAILABLE if reply.is_server_error else Exit.REFUSED
    raise Failure(reason, _EXITS.get(reply.status_code, other))


def polls() -> Iterator[None]:
    started = time.monotonic()
    while True:
        yield
        time.sleep(min(max((time.monotonic() - started) / 50, POLL_SECONDS[0]), POLL_SECONDS[1]))


def path_of(collection: str) -> str:
    return f"/collections/{quote(collection, safe='')}"


def parsed(option: str, text: str | None) -> Any:
    try:
        return None if text is None else json.loads(text, parse_constant=_not_json)
    except ValueError as error:
        raise typer.BadParameter(f"it is not JSON ({error})", param_hint=option) from None


def method(option: str, text: str | None, tag: str = "method") -> Any:
    """Given by its name, or by its settings as JSON."""
    return parsed(option, text) if not text or text.lstrip()[:1] == "{" else {tag: text}


def given(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def stop(reason: str, exit: Exit = Exit.REFUSED) -> NoReturn:
    typer.echo(f"rhyme: {display.printable(reason)}", err=True)
    raise typer.Exit(exit)


def _not_json(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is written null")
