"""Requests to the service: the key, retries, and errors in the server's words."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from typing import Any, NamedTuple
from urllib.parse import quote

import httpx
import orjson

from hinsight.client.errors import ClientError, ServiceError, ServiceUnreachable

_PASSING_STATUSES = {502, 503, 504}
_FIRST_PAUSE, _LONGEST_PAUSE = 0.05, 1.0


class Body(NamedTuple):
    """A file to send. `blocks` reads it from its start, so that it can be sent again."""

    blocks: Callable[[], Iterator[bytes]]
    size: int


def segment(name: str) -> str:
    """Keep a name from being read as more of the path, as `a/b`, `..` or nothing at all would be."""
    return quote(name, safe="").replace(".", "%2E") or "%20"


def to_json(value: object) -> bytes:
    """Sets, arrays and series become lists."""
    try:
        return orjson.dumps(value, default=list, option=orjson.OPT_SERIALIZE_NUMPY)
    except TypeError as error:
        raise ClientError(f"Give text, numbers and lists of them: {error.__cause__ or error}.") from error


class Connection:
    def __init__(self, url: str, key: str | None, timeout: float, retry_seconds: float) -> None:
        self.url = url.rstrip("/")
        self.timeout = timeout
        self._retry_seconds = retry_seconds
        self._has_answered = False
        try:
            address = httpx.URL(url)
        except httpx.InvalidURL:
            address = httpx.URL()
        if address.scheme not in ("http", "https") or not address.host:
            raise ClientError(f"{url!r} is not a URL such as http://127.0.0.1:8000.")
        self._http = httpx.Client(
            base_url=address,
            headers={b"Authorization": f"Bearer {key.strip()}".encode()} if key else {},
            # A proxy would take its own loopback for ours.
            mounts={"all://127.0.0.1": None, "all://localhost": None, "all://[::1]": None},
        )

    def close(self) -> None:
        self._http.close()

    def call(self, method: str, path: str, **request: Any) -> Any:
        """Send a request, as `stream` does, and return its parsed reply."""
        with self.stream(method, path, is_streamed=False, **request) as reply:
            try:
                return orjson.loads(reply.content) if reply.content else None
            except orjson.JSONDecodeError:
                raise ServiceError(f"{self.url} did not answer in JSON. Is it hinsight?", reply.status_code) from None

    @contextmanager
    def stream(
        self,
        method: str,
        path: str,
        *,
        params: Mapping[str, Any] | None = None,
        body: Body | None = None,
        json: Any = None,
        repeatable: bool = True,
        extra_seconds: float | None = 0,
        is_streamed: bool = True,
    ) -> Iterator[httpx.Response]:
        """Yield a successful reply.

        A request that is not `repeatable` is sent again only if it never left. `extra_seconds` lengthens the timeout
        for a reply that is known to be slow, and None lifts it.
        """
        waiting = None if extra_seconds is None else self.timeout + extra_seconds
        encoded = None if json is None else to_json(json)
        headers = {"Content-Length": str(body.size)} if body else {"Content-Type": "application/json"}

        def send() -> httpx.Response:
            request = self._http.build_request(
                method,
                path,
                params={name: value for name, value in (params or {}).items() if value is not None},
                content=body.blocks() if body else encoded,
                headers=headers,
                timeout=httpx.Timeout(waiting, connect=self.timeout),
            )
            reply = self._http.send(request, stream=is_streamed)
            self._has_answered = True
            if not reply.is_success:
                with closing(reply):
                    raise _refusal(reply)
            return reply

        try:
            with closing(self._with_retries(send, repeatable)) as reply:
                yield reply
        except httpx.TransportError as error:
            reason = str(error).rstrip(".") or type(error).__name__
            raise ServiceUnreachable(f"No answer from {self.url} ({reason}). Is `hinsight serve` running?") from error

    def _with_retries(self, send: Callable[[], httpx.Response], repeatable: bool) -> httpx.Response:
        pause, deadline = _FIRST_PAUSE, None
        while True:
            try:
                return send()
            except (httpx.TransportError, ServiceError) as error:
                deadline = deadline or time.monotonic() + self._retry_seconds
                if not self._may_retry(error, repeatable) or time.monotonic() + pause > deadline:
                    raise
            time.sleep(pause)
            pause = min(2 * pause, _LONGEST_PAUSE)

    def _may_retry(self, error: Exception, repeatable: bool) -> bool:
        if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout):
            # A service that has answered before is restarting. One that never has is more likely not there.
            return self._has_answered
        if isinstance(error, ServiceError):
            return repeatable and error.status in _PASSING_STATUSES
        return repeatable and isinstance(error, httpx.NetworkError | httpx.RemoteProtocolError)


def _refusal(reply: httpx.Response) -> ServiceError:
    with suppress(orjson.JSONDecodeError, KeyError, TypeError):
        problem = orjson.loads(reply.read())
        return ServiceError(str(problem["detail"]), reply.status_code, problem)
    return ServiceError(
        f"{reply.url.copy_with(query=None)} answered {reply.status_code} {reply.reason_phrase}.", reply.status_code
    )
