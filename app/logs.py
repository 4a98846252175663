"""Log lines: JSON, or plain text on a terminal."""

import json
import logging
import sys

import structlog
from structlog.typing import EventDict, Processor

_ENCODER = json.JSONEncoder(default=repr)


def configure_logs(level: str) -> None:
    plain = structlog.dev.ConsoleRenderer(exception_formatter=structlog.dev.plain_traceback)
    as_json: list[Processor] = [
        structlog.processors.format_exc_info,
        structlog.processors.JSONRenderer(_json_text),
    ]
    rendering = [plain] if sys.stderr.isatty() else as_json
    common: list[Processor] = [
        structlog.processors.TimeStamper("iso"),
        structlog.processors.add_log_level,
        structlog.contextvars.merge_contextvars,
    ]
    structlog.configure(
        [*common, *rendering],
        structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
        cache_logger_on_first_use=True,
    )
    formatter = structlog.stdlib.ProcessorFormatter(
        foreign_pre_chain=[*common, structlog.stdlib.ExtraAdder(), _drop_colours],
        processors=[structlog.stdlib.ProcessorFormatter.remove_processors_meta, *rendering],
    )
    handler = logging.StreamHandler()
    handler.setFormatter(formatter)
    logging.basicConfig(handlers=[handler], level="WARNING" if level != "error" else "ERROR")
    for name in ("app", "workers", "uvicorn.error"):
        logging.getLogger(name).setLevel(level.upper())
    logging.captureWarnings(True)


def _json_text(event: EventDict, **_: object) -> str:
    return _ENCODER.encode(event)


def _drop_colours(_: object, __: str, event: EventDict) -> EventDict:
    """Uvicorn sends each message a second time, with terminal codes."""
    event.pop("color_message", None)
    return event
