"""Compare HIN2Vec vectors with a seeker's, reading the trained ones where they lie."""

import numpy as np

from hinsight_core.arrays import Floats, Ints
from hinsight_core.compiled import inlined, kernel
from hinsight_core.graph.borrowing import borrowed
from hinsight_core.graph.schema import Hop
from hinsight_core.hin2vec.vectors import NodeVectors
from hinsight_core.prefetching import prefetch_row
from hinsight_core.ranking.products import dot

_MOST_VECTORS_READ = 64
_AHEAD = 4


def directions_of(vectors: NodeVectors, hop: Hop, row: int, linked: Ints) -> Floats:
    """(2, d): the direction of a seeker's own vector, and that of its linked ones. A visitor's are the same."""
    read = vectors.of(hop.target_type, linked[:: len(linked) // _MOST_VECTORS_READ + 1])
    return _directions(read[:0] if row < 0 else vectors.of(hop.source_type, np.array([row], np.int32)), read)


def products(vectors: NodeVectors, node_type: str, rows: Ints, others: Floats, as_last_end: bool = False) -> Floats:
    """(rows, others + 1): the dot product of each row's vector with each of `others`, and lastly its length."""
    embedding = vectors.embedding
    ends = embedding.end_vectors if as_last_end else None
    span, found = embedding.span(node_type), np.zeros((len(rows), len(others) + 1), np.float32)
    matrix = (embedding.vectors if ends is None else ends)[span]
    if _fill(matrix, embedding.lengths[span], rows, others, found):
        places = np.flatnonzero(found[:, -1] == 0)
        inferred = (vectors.as_last_end if as_last_end else vectors.of)(node_type, rows[places])
        lengths, rest = np.sqrt(np.einsum("rd,rd->r", inferred, inferred)), found[places]
        _fill(inferred, lengths, np.arange(len(places), dtype=np.int32), others, rest)
        found[places] = rest
    return found


@kernel
def _fill(matrix: Floats, lengths: Floats, rows: Ints, others: Floats, found: Floats) -> int:
    """Returns how many of `rows` have no vector in `matrix`."""
    matrix, others, missing = borrowed(matrix), borrowed(others), 0
    for at in range(len(rows)):
        prefetch_row(matrix, rows[min(at + _AHEAD, len(rows) - 1)])
        if rows[at] < len(lengths) and lengths[rows[at]] > 0:
            for other in range(len(others)):
                found[at, other] = dot(matrix[rows[at]], others[other])
            found[at, len(others)] = lengths[rows[at]]
        else:
            missing += 1
    return missing


@kernel
def _directions(own: Floats, linked: Floats) -> Floats:
    total, directions = np.zeros(linked.shape[1], np.float32), np.zeros((2, linked.shape[1]), np.float32)
    for row in range(len(linked)):
        _add_direction(linked[row], total)
    _add_direction(own[0] if len(own) else total, directions[0])
    _add_direction(total, directions[1])
    return directions


@inlined
def _add_direction(vector: Floats, total: Floats) -> None:
    scale = np.float32(1 / np.sqrt(dot(vector, vector) + 1e-20))
    for at in range(len(vector)):
        total[at] += scale * vector[at]
