"""Who may call: the holders of a key, or without keys, programs on this machine."""

import hashlib
import hmac
import ipaddress
import re
from functools import lru_cache

from fastapi import Response
from pydantic import SecretStr
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from app.api.problems import problem
from app.errors import Invalid
from app.settings import Settings, listed

OPEN_PATHS = ("/healthz", "/readyz", "/", "/docs", "/openapi.json")
# Its files hold no data.
CONSOLE = "/console/"
_SEARCH = re.compile(r"/v1/collections/[^/]+/(search(/[a-z]+)?|classify|outlines)")
_HOST = re.compile(r"(?:\[(?P<address>[^\]]+)\]|(?P<name>[^:]+))(?::\d+)?")


def check_exposure(settings: Settings) -> None:
    address = _address(settings.host)
    loopback = settings.host == "localhost" or (address and address.is_loopback)
    if not (loopback or settings.has_key or settings.allow_no_key):
        detail = (
            f"Anyone who can reach {settings.host} could read and delete everything. Set "
            "RHYME_API_KEY, or RHYME_ALLOW_NO_KEY=true if something else guards the port."
        )
        raise Invalid("key_required", detail)


class Access:
    """Refuses before a body is read, and guards every route that is not listed as open."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._has_key = app, settings.has_key
        self._writers, self._readers = _digests(settings.api_key), _digests(settings.read_only_key)
        self._hosts = {"localhost", *listed(settings.allowed_hosts.lower())}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = None
        if scope["type"] == "http" and not (
            scope["path"] in OPEN_PATHS or scope["path"].startswith(CONSOLE)
        ):
            headers = Headers(scope=scope)
            refusal = (
                self._check_key(scope, headers) if self._has_key else self._check_page(headers)
            )
        await (refusal or self._app)(scope, receive, send)

    def _check_key(self, scope: Scope, headers: Headers) -> Response | None:
        scheme, _, key = headers.get("authorization", "").partition(" ")
        sent = _digest(key.strip() if scheme.lower() == "bearer" else "")
        writes, reads = (
            sum(hmac.compare_digest(sent, known) for known in keys)
            for keys in (self._writers, self._readers)
        )
        if not (writes or reads):
            detail = "Send a valid key in the header 'Authorization: Bearer KEY'."
            return problem(401, "unauthorized", detail, {"WWW-Authenticate": "Bearer"})
        if writes or scope["method"] == "GET" or _SEARCH.fullmatch(scope["path"]):
            return None
        return problem(403, "read_only_key", "This key can read and search, but not write.")

    def _check_page(self, headers: Headers) -> Response | None:
        """A web page can send requests here from its own origin, or point its own name here."""
        host = headers.get("host", "").lower()
        if (name := _name_in(host)) is not None and name not in self._hosts:
            detail = "Without a key, a host name must be localhost or be in RHYME_ALLOWED_HOSTS."
            return problem(403, "foreign_host", detail)
        if headers.get("origin", f"http://{host}").lower() not in (
            f"http://{host}",
            f"https://{host}",
        ):
            return problem(403, "foreign_origin", "Pages of other sites may not call this server.")
        return None


@lru_cache(64)
def _name_in(host: str) -> str | None:
    """None for an address, which no one can point elsewhere."""
    parts = _HOST.fullmatch(host)
    name = (parts["address"] or parts["name"]) if parts else ""
    return None if _address(name) else name


def _address(text: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(text)
    except ValueError:
        return None


def _digests(keys: SecretStr | None) -> list[bytes]:
    return [_digest(key) for key in listed(keys.get_secret_value())] if keys else []


def _digest(key: str) -> bytes:
    """Digests have one length, so comparing them does not give a key's length away."""
    return hashlib.sha256(key.encode()).digest()
