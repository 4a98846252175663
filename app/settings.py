"""Settings, read from RHYME_* variables."""

import os
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

PREFIX = "RHYME_"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix=PREFIX, env_ignore_empty=True, frozen=True, hide_input_in_errors=True
    )

    host: str = "127.0.0.1"
    port: int = Field(8000, ge=0, le=65535)
    data_dir: Path = Path("rhyme-data")
    device: Literal["auto", "cpu", "cuda"] = "auto"
    weights_dir: Path | None = None
    max_body_mb: int = Field(128, ge=1)
    wait_seconds: float = Field(60, ge=0)
    lease_seconds: float = Field(20, gt=0)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown(cls, values: Any) -> Any:
        """A misspelt setting must not leave its default silently in force."""
        known = {PREFIX + name.upper() for name in cls.model_fields}
        given = {name.upper() for name in os.environ if name.upper().startswith(PREFIX)}
        if unknown := sorted(given - known):
            raise ValueError(f"unknown settings: {', '.join(unknown)}")
        return values
