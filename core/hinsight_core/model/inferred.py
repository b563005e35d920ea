"""The inferred vectors of one node type, kept from view to view at the cost of those that changed."""

import threading

import numpy as np

from hinsight_core.arrays import NO_ROWS, Floats, Ints
from hinsight_core.hin2vec.vectors import NodeVectors
from hinsight_core.matrix import Matrix, lengths_of
from hinsight_core.neighbors import cosines
from hinsight_core.selection import Selection, rows_where

_PIECE_ROWS = 16_384
_NEVER = 2**31 - 1


class _Log:
    """Entries are only appended, so views share a log, and each reads as many as there were when it was made."""

    def __init__(self, capacity: int, dimensions: int) -> None:
        self.rows = np.empty(capacity, np.int32)
        self.matrix = Matrix.of(np.empty((capacity, dimensions), np.float32), np.zeros(capacity, np.float32))
        self.replaced_by = np.full(capacity, _NEVER, np.int32)  # The later entry for the same row.
        self.latest: dict[int, int] = {}  # The entry of each row.
        self.size = 0
        self.lock = threading.Lock()

    def append(self, rows: Ints, vectors: Floats, lengths: Floats) -> None:
        entries = slice(self.size, self.size + len(rows))
        self.rows[entries], self.matrix.floats[entries], self.matrix.lengths[entries] = rows, vectors, lengths
        for entry, row in enumerate(rows.tolist(), self.size):
            if row in self.latest:
                self.replaced_by[self.latest[row]] = entry
            self.latest[row] = entry
        self.size += len(rows)


class InferredVectors:
    """What one view sees of a log. It never changes."""

    def __init__(self, log: _Log) -> None:
        self._log, self._size = log, log.size

    @staticmethod
    def empty(dimensions: int) -> "InferredVectors":
        return InferredVectors(_Log(0, dimensions))

    def __len__(self) -> int:
        return self._size

    def updated(self, vectors: NodeVectors, node_type: str, rows: Ints) -> "InferredVectors":
        """With the present vectors of `rows`, which have no trained ones."""
        result = self
        for first in range(0, len(rows), _PIECE_ROWS):
            piece = rows[first : first + _PIECE_ROWS]
            result = result._with(piece, vectors.of(node_type, piece))
        return result

    def cosines(self, query: Floats, selection: Selection) -> tuple[Ints, Floats]:
        """The eligible rows that have a vector, and their cosines to `query`."""
        log, entries = self._log, self._entries()
        entries, scores = cosines(log.matrix, entries[selection.places(log.rows[entries])], NO_ROWS, query)
        return log.rows[entries], scores

    def _entries(self) -> Ints:
        return rows_where(self._log.replaced_by[: self._size] >= self._size)

    def _with(self, rows: Ints, vectors: Floats) -> "InferredVectors":
        log, lengths = self._log, lengths_of(vectors)
        with log.lock:
            # Start a new log if this one is full, or if another view has already gone on from here.
            if log.size != self._size or log.size + len(rows) > len(log.rows):
                entries = self._entries()
                entries = entries[log.matrix.lengths[entries] > 0]
                old, log = log, _Log(2 * (len(entries) + len(rows)), vectors.shape[1])
                log.append(old.rows[entries], old.matrix.floats[entries], old.matrix.lengths[entries])
            # A zero vector needs an entry only to replace one.
            is_news = (lengths > 0) | np.array([row in log.latest for row in rows.tolist()])
            log.append(rows[is_news], vectors[is_news], lengths[is_news])
            return InferredVectors(log)
