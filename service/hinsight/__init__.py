"""Vectors, neighbours, link rankings and explained relevance for typed graphs."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hinsight.client import Client, ClientError, ServiceError, ServiceUnreachable, TrainingError

__all__ = ["Client", "ClientError", "ServiceError", "ServiceUnreachable", "TrainingError"]


def __getattr__(name: str) -> object:
    # Imported on first use, so that the service's own processes never load an HTTP client.
    if name in __all__:
        import hinsight.client

        return getattr(hinsight.client, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
