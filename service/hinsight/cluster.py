"""Reaching a Dask cluster. Dask runs any code that it is sent, so off this machine both ends need certificates."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from hinsight.settings import Settings, is_loopback
from hinsight_core.errors import InvalidInput, TrainingFailed

if TYPE_CHECKING:
    from hinsight_core.stages import Runner

_CONNECT_SECONDS = 10


def check_address(address: str) -> None:
    try:
        parts = urlsplit(address)
        is_whole = parts.scheme in ("tcp", "tls") and parts.port and not parts.username
    except ValueError:
        is_whole = False
    if not is_whole or not parts.hostname:
        raise InvalidInput(
            f"Write the Dask scheduler's address as tls://host:port or tcp://127.0.0.1:port, not {address!r}."
        )
    if parts.scheme != "tls" and not is_loopback(parts.hostname):
        raise InvalidInput(
            f"The Dask scheduler at {address} is not on loopback, so it must be reached by tls:// with certificates. "
            "Without them, anyone who can reach it can run code on the cluster and on this machine."
        )


def check_cluster(settings: Settings) -> None:
    """Refuse settings with which no training could run. The scheduler itself may be away for now."""
    if settings.dask_scheduler is None:
        return
    check_address(settings.dask_scheduler)
    if find_spec("distributed") is None:
        raise InvalidInput("HINSIGHT_DASK_SCHEDULER is set, but Dask is not installed. Install hinsight[dask].")
    if urlsplit(settings.dask_scheduler).scheme == "tls":
        for name in ("dask_tls_ca", "dask_tls_cert", "dask_tls_key"):
            path = getattr(settings, name)
            if path is None or not path.is_file():
                raise InvalidInput(f"A tls:// scheduler needs HINSIGHT_{name.upper()} to name a PEM file.")


@contextmanager
def open_cluster(settings: Settings, most_threads: int | None) -> Iterator["Runner | None"]:
    """The cluster that the settings name, or None if they name none."""
    if settings.dask_scheduler is None:
        yield None
        return
    check_cluster(settings)
    from distributed import Client, Security

    from hinsight_core.cluster import Cluster

    security = None
    if urlsplit(settings.dask_scheduler).scheme == "tls":
        security = Security(
            require_encryption=True,
            tls_ca_file=str(settings.dask_tls_ca),
            tls_client_cert=str(settings.dask_tls_cert),
            tls_client_key=str(settings.dask_tls_key),
        )
    try:
        client = Client(settings.dask_scheduler, security=security, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ImportError) as error:
        raise TrainingFailed(
            f"Cannot reach the Dask scheduler at {settings.dask_scheduler} ({error.__cause__ or error}). Check that it "
            "runs and that its certificates match, or unset HINSIGHT_DASK_SCHEDULER to train on this machine."
        ) from error
    try:
        yield Cluster(client, most_threads)
    finally:
        client.close(_CONNECT_SECONDS)
