"""Saving a download."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

Destination = str | os.PathLike[str] | IO[bytes]


def format_for(destination: Destination, default: str) -> str:
    """The format that a path's ending names. The service refuses one that it does not know."""
    ending = Path(destination).suffix.lower()[1:] if isinstance(destination, str | os.PathLike) else ""
    return "word2vec" if ending in ("txt", "vec", "w2v") else ending or default


@contextmanager
def saved_as(destination: Destination) -> Iterator[IO[bytes]]:
    """A path gets the whole file or keeps what it held, however the writing ends."""
    if not isinstance(destination, str | os.PathLike):
        yield destination
        return
    path = Path(destination).expanduser()
    if path.exists() and not path.is_file():
        with path.open("wb") as device:
            yield device
        return
    path = path.parent.resolve(strict=True).joinpath(path.name).resolve()
    draft = path.with_name(f".hinsight-{uuid.uuid4().hex}.partial")
    try:
        with draft.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
