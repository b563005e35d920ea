"""Vectors, neighbours, link rankings and explained relevance for typed graphs."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hinsight.client import Client, ClientError, ServiceError, ServiceUnreachable, TrainingError
    from hinsight.local import LocalGraph, LocalModel, fit, load

__all__ = [
    "Client",
    "ClientError",
    "LocalGraph",
    "LocalModel",
    "ServiceError",
    "ServiceUnreachable",
    "TrainingError",
    "fit",
    "load",
]


def __getattr__(name: str) -> object:
    # Imported on first use, so that the service never loads an HTTP client, nor a client the numerics.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    is_local = name in ("LocalGraph", "LocalModel", "fit", "load")
    return getattr(import_module("hinsight.local" if is_local else "hinsight.client"), name)


def __dir__() -> list[str]:
    return __all__
