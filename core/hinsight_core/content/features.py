"""A node's content as one sparse vector: TF-IDF of its terms and descriptive edges, and its own vector's components.

Edges are read as they are now and terms as they were last written, so a new node takes the same route as any other.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from hinsight_core.arrays import NO_ROWS, Floats, Ints, Longs, stored
from hinsight_core.compiled import inlined, kernel
from hinsight_core.content.regression import Regression, predict
from hinsight_core.content.vocabulary import (
    MOST_COMPONENTS,
    MOST_TERMS,
    Described,
    TermRows,
    Vocabulary,
    inverse_frequencies,
    vocabulary_of,
)
from hinsight_core.graph.adjacency import Adjacency, offsets_of, walked
from hinsight_core.graph.graph import Graph
from hinsight_core.graph.schema import Hop
from hinsight_core.intrinsics.borrowing import borrowed

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_MOST_HOPS = 8
_MOST_EDGES = 32  # Of one node along one hop. A hop with more on average records behaviour, and describes nothing.
MOST_FEATURES = MOST_TERMS + _MOST_HOPS * _MOST_EDGES + MOST_COMPONENTS  # Of one node.

_NO_CONTENT = TermRows(offsets_of([]), NO_ROWS, np.empty((0, 0), np.float32))
_NONE_DESCRIBED = Described(NO_ROWS, _NO_CONTENT)


class Reader(NamedTuple):
    """All that `read_features` needs but the edges. Features are numbered: terms, each hop's targets, components."""

    built: TermRows
    described: Described
    hops: Ints
    hop_starts: Longs
    idf: Floats


@stored("content.features", "node_type vocabulary hops hop_starts idf")
@dataclass(frozen=True)
class Features:
    """How the nodes of one type are encoded."""

    node_type: str
    vocabulary: Vocabulary | None
    hops: Ints
    hop_starts: Longs  # (hops + 1,): the first feature of each.
    idf: Floats  # Of every feature but the components.

    @property
    def size(self) -> int:
        return len(self.idf) + (self.vocabulary.built.components.shape[1] if self.vocabulary else 0)

    def built(self, rows: Ints) -> TermRows:
        """The terms that `rows` had at training."""
        if self.vocabulary is None:
            return TermRows(np.zeros(len(rows) + 1, np.int64), NO_ROWS, np.empty((len(rows), 0), np.float32))
        return self.vocabulary.built.take(rows)

    def reader(self, graph: Graph) -> Reader:
        if self.vocabulary is None:
            return Reader(_NO_CONTENT, _NONE_DESCRIBED, self.hops, self.hop_starts, self.idf)
        described = self.vocabulary.described(graph.nodes[self.node_type])
        return Reader(self.vocabulary.built, described, self.hops, self.hop_starts, self.idf)

    def predicted(self, graph: Graph, regression: Regression, rows: Ints) -> Floats:
        """(rows, outputs): zeros for a node with no feature that `regression` knows."""
        return _predicted(self.reader(graph), graph.adjacency, regression, rows)

    def matrix(self, graph: Graph, rows: Ints) -> "csr_array":
        """(rows, features)"""
        from scipy.sparse import csr_array  # No query needs it.

        reader, starts = self.reader(graph), np.zeros(len(rows) + 1, np.int64)
        _fill(reader, graph.adjacency, rows, starts, NO_ROWS, np.empty(0, np.float32))
        columns, values = np.empty(starts[-1], np.int32), np.empty(starts[-1], np.float32)
        _fill(reader, graph.adjacency, rows, starts, columns, values)
        starts = starts.astype(np.int32) if starts[-1] < 2**31 else starts
        return csr_array((values, columns, starts), shape=(len(rows), self.size))


def fit_features(graph: Graph, node_type: str, hops: list[Hop]) -> Features | None:
    """None where there is neither a vocabulary nor any of `hops`."""
    vocabulary = vocabulary_of(graph, node_type)
    if vocabulary is None and not hops:
        return None
    parts = [vocabulary.idf if vocabulary else np.zeros(1, np.float32)]
    parts += [inverse_frequencies(graph.degrees(hop.reverse), len(graph.nodes[node_type])) for hop in hops]
    numbers = np.array([hop.number for hop in hops], np.int32)
    return Features(
        node_type, vocabulary, numbers, offsets_of([len(each) for each in parts])[1:], np.concatenate(parts)
    )


def descriptive_hops(graph: Graph, ranked: Hop) -> list[Hop]:
    """The hops that describe the targets of `ranked`, as a film's genres do, and would come with a new one."""
    sizes = {}
    for hop in graph.schema.hops_from[ranked.target_type]:
        if hop.target_type != ranked.source_type and not graph.is_timed(hop.number):
            degrees = graph.degrees(hop.number)
            if 0 < degrees.sum() <= _MOST_EDGES * np.count_nonzero(degrees) and graph.degrees(hop.reverse).max() > 1:
                sizes[hop] = np.count_nonzero(degrees)
    return sorted(sizes, key=lambda hop: -sizes[hop])[:_MOST_HOPS]


def has_content(graph: Graph, ranked: Hop) -> bool:
    """Whether anything but the edges of `ranked` could tell its targets apart."""
    return bool(descriptive_hops(graph, ranked)) or vocabulary_of(graph, ranked.target_type) is not None


@inlined
def read_features(reader: Reader, adjacency: Adjacency, row: int, features: Ints, values: Floats) -> int:
    """Write a node's features and their values, and return how many. Terms and edges together have length 1."""
    content, place = reader.described.content, int(np.searchsorted(reader.described.rows, row))
    if place == len(reader.described.rows) or reader.described.rows[place] != row:
        content, place = reader.built, row
    idf, unknown, has_terms = reader.idf, reader.hop_starts[0] - 1, place < len(content.components)
    count, square = 0, np.float32(0)
    if has_terms:
        for at in range(content.starts[place], content.starts[place + 1]):
            term = content.terms[at]
            features[count], values[count] = term, idf[term]
            square += idf[term] * idf[term]
            count += 1 if term != unknown and idf[term] > 0 else 0
    for number in range(len(reader.hops)):
        targets = walked(adjacency, reader.hops[number], row)[0]
        for edge in range(min(len(targets), _MOST_EDGES)):
            feature = reader.hop_starts[number] + targets[edge]
            if feature < reader.hop_starts[number + 1] and idf[feature] > 0:
                features[count], values[count] = feature, idf[feature]
                square += idf[feature] * idf[feature]
                count += 1
    scale = np.float32(1) / np.sqrt(square)
    for at in range(count):
        values[at] *= scale
    for axis in range(content.components.shape[1] if has_terms else 0):
        features[count], values[count] = len(idf) + axis, content.components[place, axis]
        count += 1 if values[count] != 0 else 0
    return count


@kernel
def _fill(reader: Reader, adjacency: Adjacency, rows: Ints, starts: Longs, columns: Ints, entries: Floats) -> None:
    """Set `starts`, and also the entries if there is room for any."""
    reader, adjacency = borrowed(reader), borrowed(adjacency)
    features, values = np.empty(MOST_FEATURES, np.int32), np.empty(MOST_FEATURES, np.float32)
    for at in range(len(rows)):
        count = read_features(reader, adjacency, rows[at], features, values)
        starts[at + 1] = starts[at] + count
        for entry in range(count if len(columns) else 0):
            columns[starts[at] + entry], entries[starts[at] + entry] = features[entry], values[entry]


@kernel
def _predicted(reader: Reader, adjacency: Adjacency, regression: Regression, rows: Ints) -> Floats:
    reader, adjacency, regression = borrowed(reader), borrowed(adjacency), borrowed(regression)
    features, values = np.empty(MOST_FEATURES, np.int32), np.empty(MOST_FEATURES, np.float32)
    vectors = np.empty((len(rows), len(regression.mean)), np.float32)
    for at in range(len(rows)):
        count = read_features(reader, adjacency, rows[at], features, values)
        if not predict(regression, features, values, count, vectors[at]):
            vectors[at] = 0
    return vectors
