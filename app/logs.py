"""Log lines: JSON, or plain text on a terminal."""

import logging
import sys

import structlog
from structlog.typing import EventDict, Processor


def configure_logs(level: str) -> None:
    plain = structlog.dev.ConsoleRenderer(exception_formatter=structlog.dev.plain_traceback)
    as_json: list[Processor] = [
        structlog.processors.format_exc_info,
        structlog.processors.JSONRenderer(),
    ]
    formatter = structlog.stdlib.ProcessorFormatter(
        foreign_pre_chain=[
            structlog.processors.TimeStamper("iso"),
            structlog.stdlib.add_log_level,
            structlog.contextvars.merge_contextvars,
            structlog.stdlib.ExtraAdder(),
            _drop_colours,
        ],
        processors=[
            structlog.stdlib.ProcessorFormatter.remove_processors_meta,
            *([plain] if sys.stderr.isatty() else as_json),
        ],
    )
    handler = logging.StreamHandler()
    handler.setFormatter(formatter)
    logging.basicConfig(handlers=[handler], level="WARNING" if level != "error" else "ERROR")
    for name in ("app", "workers", "uvicorn.error"):
        logging.getLogger(name).setLevel(level.upper())
    logging.captureWarnings(True)


def _drop_colours(_: object, __: str, event: EventDict) -> EventDict:
    """Uvicorn sends each message a second time, with terminal codes."""
    event.pop("color_message", None)
    return event
