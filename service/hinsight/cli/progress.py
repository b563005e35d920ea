"""Moved to the client."""

from hinsight.client.progress import upload_bar

__all__ = ["upload_bar"]
