"""Errors that users can act on. Each has a stable code, and maps to one HTTP status."""

from typing import ClassVar


class RhymeError(Exception):
    status: ClassVar[int]

    def __init__(
        self, code: str, detail: str, *, series: str | None = None, field: str | None = None
    ) -> None:
        super().__init__(detail)
        self.code, self.detail, self.series, self.field = code, detail, series, field


class NotFound(RhymeError):
    status = 404


class Conflict(RhymeError):
    status = 409


class TooLarge(RhymeError):
    status = 413


class Invalid(RhymeError):
    status = 422


class Unavailable(RhymeError):
    status = 503


class Malformed(RhymeError):
    status = 400


class UnsupportedType(RhymeError):
    status = 415


class Overloaded(RhymeError):
    status = 429
