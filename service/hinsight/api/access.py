"""Who may call what."""

import hashlib
import hmac
from urllib.parse import urlsplit

from starlette.datastructures import Headers

from hinsight.api.problems import Forbidden, Unauthorized
from hinsight.settings import Key, Settings, is_loopback


def _digest(key: str) -> bytes:
    return hashlib.sha256(key.encode()).digest()


class Access:
    def __init__(self, settings: Settings) -> None:
        self._keys = [(_digest(key.key.get_secret_value()), key) for key in settings.all_keys]
        self._local_hosts: set[str] = set()

    def check(self, headers: Headers, graph: str | None, *, writes: bool) -> Key | None:
        """The caller's key, or None where the service has none. Raises unless the call is allowed."""
        if not self._keys:
            self._check_local(headers)
            return None
        scheme, _, offered = headers.get("authorization", "").partition(" ")
        # Digests have one length, and every one is compared, so timing tells nothing about any key.
        digest = _digest(offered.strip())
        matches = [key for known, key in self._keys if hmac.compare_digest(known, digest)]
        if not matches or scheme.lower() != "bearer":
            raise Unauthorized("Send a valid key as the header `Authorization: Bearer KEY`.")
        key = matches[0]
        if graph is not None and not may_use(key, graph):
            raise Forbidden(f"This key may not use the graph {graph!r}; ask for one that may.")
        if writes and key.access != "write":
            raise Forbidden("This key may only read; use one with write access.")
        return key

    def _check_local(self, headers: Headers) -> None:
        """A web page can make a browser call loopback, and by DNS rebinding read the reply. Headers show both."""
        host, origin = headers.get("host", "localhost"), headers.get("origin")
        if host not in self._local_hosts:
            if not _names_loopback(host):
                raise Forbidden(
                    "Without keys, hinsight answers only as localhost. Set HINSIGHT_API_KEY for other names."
                )
            if len(self._local_hosts) < 16:
                self._local_hosts.add(host)
        if origin not in (None, f"http://{host}") or headers.get("sec-fetch-site") in ("cross-site", "same-site"):
            raise Forbidden("Without keys, hinsight answers no other site's pages. Set HINSIGHT_API_KEY and send it.")


def may_use(key: Key | None, graph: str) -> bool:
    return key is None or key.graphs is None or graph in key.graphs


def _names_loopback(host: str) -> bool:
    try:
        return is_loopback(urlsplit(f"//{host}").hostname or "")
    except ValueError:
        return False
