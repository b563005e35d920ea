"""What the client raises."""

from typing import Any


class ClientError(Exception):
    """Any failure of a call to the service."""


class ServiceUnreachable(ClientError):
    """No reply came. A write may or may not have been stored."""


class ServiceError(ClientError):
    """The service refused the request. The message is its own, and `problem` is its whole reply."""

    def __init__(self, message: str, status: int = 0, problem: dict[str, Any] | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.problem = problem or {}


class TrainingError(ClientError):
    """A model that was waited for failed or was cancelled. The live model serves on."""
