"""Settings, read from RHYME_* variables."""

import os
import re
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, SecretStr, ValidationInfo, field_validator, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

PREFIX = "RHYME_"
SCHEMES = {
    "database_url": ("postgresql://", "postgres://", "postgresql+psycopg://"),
    "redis_url": ("redis://", "rediss://", "unix://"),
}
_UNAMBIGUOUS_URL = re.compile(
    r"[a-z+]+://([^@/?#\[\]]*@)?(\[[0-9a-fA-F:]+\]|[^@/?#:\[\]]*)(:\d{1,5})?([/?][^@]*)?"
)


def listed(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix=PREFIX, env_ignore_empty=True, frozen=True, hide_input_in_errors=True
    )

    host: str = "127.0.0.1"
    port: int = Field(8000, ge=0, le=65535)
    # For the client commands, which may share an environment with a server.
    url: str | None = None
    data_dir: Path = Path("rhyme-data")
    database_url: SecretStr | None = None
    redis_url: SecretStr | None = None
    api_key: SecretStr | None = None
    read_only_key: SecretStr | None = None
    allow_no_key: bool = False
    allowed_hosts: str = ""
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    max_requests: int = Field(256, ge=1)
    max_pending: int = Field(2_000_000, ge=1)
    device: Literal["auto", "cpu", "cuda"] = "auto"
    weights_dir: Path | None = None
    max_upload_mb: int = Field(4096, ge=1)
    max_body_mb: int = Field(128, ge=1)
    cache_mb: int = Field(2048, ge=0)
    wait_seconds: float = Field(60, ge=0)
    lease_seconds: float = Field(20, gt=0)

    @property
    def has_key(self) -> bool:
        return bool(self.api_key or self.read_only_key)

    @field_validator("database_url", "redis_url")
    @classmethod
    def _check_url(cls, url: SecretStr | None, info: ValidationInfo) -> SecretStr | None:
        schemes = SCHEMES[info.field_name or ""]
        if url and not url.get_secret_value().startswith(schemes):
            raise ValueError(f"it must start with {schemes[0]}")
        # Read wrongly, part of the password would be taken for the host, and be logged.
        if url and not _UNAMBIGUOUS_URL.fullmatch(url.get_secret_value()):
            raise ValueError("it is malformed; percent-encode any of @/?#[] in its password")
        return url

    @field_validator("api_key", "read_only_key")
    @classmethod
    def _check_keys(cls, keys: SecretStr | None) -> SecretStr | None:
        if keys and not all(
            re.fullmatch("[!-~]+", key) for key in listed(keys.get_secret_value()) or [""]
        ):
            raise ValueError("keys are printable ASCII without spaces, separated by commas")
        return keys

    @model_validator(mode="after")
    def _check_workers_can_join(self) -> Self:
        if self.redis_url and not self.database_url:
            raise ValueError("RHYME_REDIS_URL needs RHYME_DATABASE_URL, which workers share")
        return self

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown(cls, values: Any) -> Any:
        """A misspelt setting must not leave its default silently in force."""
        known = {PREFIX + name.upper() for name in cls.model_fields}
        given = {name.upper() for name in os.environ if name.upper().startswith(PREFIX)}
        if unknown := sorted(given - known):
            raise ValueError(f"unknown settings: {', '.join(unknown)}")
        return values
