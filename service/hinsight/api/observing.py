"""Give each request an id, a timing and, unless it is a read that went well, a log line."""

import logging
import random
import re
import time
from functools import cache

import prometheus_client as prometheus
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hinsight import logs
from hinsight.api import problems

log = logging.getLogger("hinsight.requests")

_REQUEST_ID = re.compile(rb"[\w.-]{1,64}")
_METHODS = {"GET", "HEAD", "POST", "DELETE"}
_REQUESTS = prometheus.Histogram(
    "hinsight_request_seconds",
    "Time to answer a request.",
    ["method", "route", "status"],
    buckets=(0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.5, 2.5, 10, 60),
)
_timer = cache(_REQUESTS.labels)


class Observed:
    """Pure ASGI middleware: the convenient kind would more than double the cost of a query."""

    def __init__(self, app: ASGIApp, log_reads: bool) -> None:
        self.app, self.log_reads = app, log_reads

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        started, status, request_id = time.perf_counter(), 0, _request_id(scope)
        logs.request_id.set(request_id.decode())

        async def send_marked(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] += [(b"x-request-id", request_id), (b"x-content-type-options", b"nosniff")]
            await send(message)

        try:
            await self.app(scope, receive, send_marked)
        except Exception:
            log.exception("A request hit a fault.")
            if status:
                raise
            detail = f"A fault in hinsight; its log has the details under request id {request_id.decode()}."
            await problems.problem(500, detail)(scope, receive, send_marked)
        finally:
            self._record(scope, status, time.perf_counter() - started)
        return None

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        route, method = scope.get("route"), scope["method"] if scope["method"] in _METHODS else "other"
        template = getattr(route, "path", "unmatched")
        _timer(method, template, status).observe(seconds)
        if self.log_reads or scope.get("writes") or (status >= 400 and not template.startswith("/health/")):
            # No query string and no headers: they hold node ids and keys.
            facts = {"method": method, "path": scope["path"][:200], "status": status, "ms": round(seconds * 1e3, 1)}
            level = logging.ERROR if status >= 500 else logging.INFO
            log.log(level, scope.get("failure", "request"), extra={"facts": facts})


def _request_id(scope: Scope) -> bytes:
    for name, value in scope["headers"]:
        if name == b"x-request-id" and _REQUEST_ID.fullmatch(value):
            return bytes(value)
    return b"%016x" % random.getrandbits(64)
