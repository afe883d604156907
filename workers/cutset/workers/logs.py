"""Logging for the service and its workers: JSON lines that carry the ids of what they are about."""

import json
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

_STANDARD = {*vars(logging.makeLogRecord({})), "message", "asctime", "color_message"}
_attempt: ContextVar[str | None] = ContextVar("attempt", default=None)


def attempt_fields(attempt: str) -> dict[str, Any]:
    """Turn `job_….2` into the fields `job` and `attempt`, and likewise for a graph's import."""
    record, _, number = attempt.partition(".")
    return {record.partition("_")[0]: record, "attempt": int(number or 0)}


@contextmanager
def about(attempt: str) -> Iterator[None]:
    """Mark whatever this thread logs as being about an attempt."""
    token = _attempt.set(attempt)
    try:
        yield
    finally:
        _attempt.reset(token)


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            **(attempt_fields(attempt) if (attempt := _attempt.get()) else {}),
            **{name: value for name, value in vars(record).items() if name not in _STANDARD},
            "traceback": self.formatException(record.exc_info) if record.exc_info else None,
        }
        return json.dumps({name: value for name, value in line.items() if value is not None}, default=str)


class TextFormatter(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        # Messages quote users' files, which must neither forge a line nor steer the terminal.
        message = "".join(char if char.isprintable() else repr(char)[1:-1] for char in record.message)
        subject = f"{attempt}: " if (attempt := _attempt.get()) else ""
        return f"{self.formatTime(record)} {record.levelname} {subject}{message}"


def start_logging() -> None:
    """Log to stderr. It reads the variables itself, since worker processes inherit those and no settings."""
    style = os.environ.get("CUTSET_LOG_FORMAT") or ("text" if sys.stderr.isatty() else "json")
    handler = logging.StreamHandler()
    handler.setFormatter(TextFormatter() if style == "text" else JsonFormatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    logging.getLogger("cutset").setLevel((os.environ.get("CUTSET_LOG_LEVEL") or "info").upper())
    # Dask gives these handlers of their own, which would write in another format.
    for name in ("distributed", "distributed.client", "distributed.gc", "tornado", "tornado.application"):
        foreign = logging.getLogger(name)
        foreign.handlers.clear()
        foreign.propagate = True
        foreign.setLevel(max(foreign.level, logging.ERROR))
    # It logs a traceback for each lost connection, which the cluster reports in a line.
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
