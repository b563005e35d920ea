"""Logs as one JSON object a line, on standard error."""

import logging
from contextvars import ContextVar
from datetime import UTC, datetime

import orjson

from hinsight.settings import Settings

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)

_TALKATIVE = ("alembic", "faiss", "httpx", "numba", "procrastinate", "psycopg", "uvicorn")


class _JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            **getattr(record, "facts", {}),
        }
        if (current := request_id.get()) is not None:
            entry["request_id"] = current
        if record.exc_info:
            entry["exception"] = self.formatException(record.exc_info)
        return orjson.dumps(entry, default=str).decode()


def configure_logging(settings: Settings) -> None:
    """Fields of an entry are passed as `extra={"facts": {...}}`."""
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonFormatter())
    logging.basicConfig(level=settings.log_level.upper(), handlers=[handler], force=True)
    for name in _TALKATIVE:
        logging.getLogger(name).setLevel(max(logging.WARNING, logging.root.level))
    # The worker reports an outage itself, where the pool would for each try of each connection.
    logging.getLogger("psycopg.pool").setLevel(logging.ERROR)
