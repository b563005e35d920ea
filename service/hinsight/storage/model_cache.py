"""Model files: stored in Postgres, and mapped from a local copy that is named by its checksum."""

import fcntl
import logging
import os
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa
import sqlalchemy as sa
import xxhash

from hinsight.storage.database import snapshot, streamed_bytes
from hinsight.storage.graphs import Head
from hinsight.storage.model_file import file_parts, map_model
from hinsight.storage.models import StoredModel
from hinsight.storage.tables import model_chunks
from hinsight_core.compiled import one_ahead
from hinsight_core.errors import Conflict, Unavailable
from hinsight_core.model.model import Model

log = logging.getLogger(__name__)

_CHUNK_BYTES = 8 << 20
_BUSY_SECONDS = 10
# Every start checks the whole of each model, which SHA-256 would take five times as long for.
_CHECKSUM = xxhash.xxh3_128


class ModelCache:
    """Shared by the processes of one host. Files are only ever added or unlinked, so a mapping stays valid."""

    def __init__(self, data_dir: Path, name: str = "cache") -> None:
        self.folder = data_dir / name
        self.folder.mkdir(0o700, parents=True, exist_ok=True)

    def write(self, model: Model) -> Path:
        return self._add(file_parts(model))

    def store(self, connection: sa.Connection, claimed: StoredModel, file: IO[bytes]) -> int:
        """Store a written model that this transaction will go on to publish. Returns its size."""
        file.seek(0)
        for position, (size, data) in enumerate(one_ahead((len(each), _compressed(each)) for each in _chunks(file))):
            place = {"model_id": claimed.id, "attempt": claimed.attempt, "position": position}
            connection.execute(sa.insert(model_chunks), {**place, "data": data, "size": size})
            os.utime(file.fileno())
        return file.tell()

    def open(self, engine: sa.Engine, stored: StoredModel) -> Model:
        path = self.folder / f"{stored.checksum}.model"
        if not _is_intact(path):
            # One download for the host, or else its processes would each map a copy of their own.
            with self.locked():
                if not _is_intact(path):
                    self._download(engine, stored, path)
        os.utime(path)
        return map_model(path)

    def open_any(self) -> Model | None:
        """Any model here that is intact and of a format that this release reads."""
        for path in self.folder.glob("*.model"):
            with suppress(Conflict, ValueError):
                if _is_intact(path):
                    return map_model(path)
            path.unlink(missing_ok=True)
        return None

    def sweep(self, heads: Iterable[Head], most_bytes: int) -> None:
        """Remove the files of models that are gone, and then those unused for longest until the rest fit."""
        wanted = {checksum for head in heads for checksum in head.checksums.values()}
        files = []
        for path in self.folder.iterdir():
            with suppress(FileNotFoundError):
                files.append((path.stat(), path))
        total = 0
        for stat, path in sorted(files, key=lambda file: -file[0].st_mtime):
            # A file that was touched a moment ago may be about to be published or mapped.
            is_busy = time.time() - stat.st_mtime < _BUSY_SECONDS
            if is_busy or (path.stem in wanted and total + stat.st_size <= most_bytes):
                total += stat.st_size
            else:
                path.unlink(missing_ok=True)

    def _download(self, engine: sa.Engine, stored: StoredModel, path: Path) -> None:
        chunks = (
            sa.select(model_chunks.c.size).where(model_chunks.c.model_id == stored.id).order_by(model_chunks.c.position)
        )
        with snapshot(engine) as connection:
            sizes = connection.scalars(chunks).all()
            with streamed_bytes(connection, chunks.with_only_columns(model_chunks.c.data)) as parts:
                downloaded = self._add(map(_expanded, parts, sizes))
        if downloaded != path:
            downloaded.unlink()
            raise Unavailable(f"Model {stored.id} was deleted, or is damaged in the database; train it again.")

    def _add(self, parts: Iterable[bytes | memoryview]) -> Path:
        digest = _CHECKSUM()
        descriptor, partial_name = tempfile.mkstemp(".partial", dir=self.folder)
        try:
            with os.fdopen(descriptor, "wb") as file:
                for part in parts:
                    digest.update(part)
                    file.write(part)
            return Path(partial_name).replace(self.folder / f"{digest.hexdigest()}.model")
        finally:
            Path(partial_name).unlink(missing_ok=True)

    @contextmanager
    def locked(self) -> Iterator[None]:
        descriptor = os.open(self.folder, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield
        finally:
            os.close(descriptor)


def _compressed(data: bytes) -> bytes:
    """Nearly all of a model is 4-byte numbers, which pack far better with their like bytes side by side."""
    planes = np.frombuffer(data + bytes(-len(data) % 4), np.uint8).reshape(-1, 4).T
    return bytes(pa.compress(planes.tobytes(), "zstd", asbytes=True))


def _expanded(data: bytes, size: int | None) -> bytes:
    if size is None:
        return data
    try:
        planes = np.frombuffer(pa.decompress(data, size + -size % 4, "zstd"), np.uint8).reshape(4, -1)
    except OSError:
        # The checksum reports the damage.
        return b""
    return np.stack(list(planes), axis=1).tobytes()[:size]


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    return iter(partial(file.read, _CHUNK_BYTES), b"")


def _is_intact(path: Path) -> bool:
    digest = _CHECKSUM()
    try:
        with path.open("rb") as file:
            # In large chunks, as each one waits for the interpreter, which is busy at a start.
            for data in _chunks(file):
                digest.update(data)
    except FileNotFoundError:
        return False
    if digest.hexdigest() != path.stem:
        log.warning("A cached model is damaged and will be fetched again.", extra={"facts": {"file": path.name}})
        return False
    return True
