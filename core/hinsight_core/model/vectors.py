"""The vector half of a model: an embedding with its neighbour indexes, and the queries on them."""

import threading
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from hinsight_core.arrays import NO_ROWS, Floats, Ints
from hinsight_core.errors import InvalidInput
from hinsight_core.graph.graph import Graph
from hinsight_core.graph.metapath import MetaPath
from hinsight_core.graph.nodes import Node
from hinsight_core.hin2vec.embedding import Embedding, MetaPathVector
from hinsight_core.hin2vec.vectors import NodeVectors
from hinsight_core.neighbors import Index, Searcher, build_index
from hinsight_core.progress import Progress, Training, between
from hinsight_core.selection import Ranked, Selection, best

__all__ = ["MetaPathVector", "VectorQueries", "VectorSpace", "index_embedding"]

_MOST_MATCHED = 100_000  # Nodes of each type that a rotation is fitted to.
_NOBODY = Ranked(NO_ROWS, np.empty(0, np.float32))


@dataclass(frozen=True)
class VectorSpace:
    embedding: Embedding
    indexes: dict[str, Index]

    @cached_property
    def searchers(self) -> dict[tuple[str, bool], Searcher]:
        """By node type, and by whether the rows are the last end of a meta-path."""
        embedding, searchers = self.embedding, {}
        ends = embedding.vectors if embedding.end_vectors is None else embedding.end_vectors
        for node_type, index in self.indexes.items():
            span = embedding.span(node_type)
            searchers[node_type, False] = Searcher(embedding.vectors[span], embedding.lengths[span], index)
            searchers[node_type, True] = Searcher(ends[span], embedding.lengths[span], Index())
        return searchers


def index_embedding(
    graph: Graph, embedding: Embedding, threads: int, previous: tuple[VectorSpace, Graph] | None = None
) -> Training[VectorSpace]:
    """Index `embedding`, turned to lie as near as it can to the vectors of a `previous` model and its graph."""
    yield Progress("neighbour index", 0)
    if previous and previous[0].embedding.dimensions == embedding.dimensions:
        embedding = _aligned(embedding, graph, previous[0].embedding, previous[1])
    indexes = {}
    count = max(len(embedding.vectors), 1)
    for node_type, (first, last) in embedding.spans.items():
        building = build_index(embedding.vectors[first:last], embedding.lengths[first:last], threads)
        indexes[node_type] = yield from between(first / count, last / count, building)
    return VectorSpace(embedding, indexes)


def _aligned(new: Embedding, new_graph: Graph, old: Embedding, old_graph: Graph) -> Embedding:
    """Orthogonal Procrustes on the nodes that both have."""
    covariance = np.zeros((new.dimensions, new.dimensions))
    for node_type in sorted(new.spans.keys() & old.spans.keys()):
        new_ids, old_ids = (graph.nodes[node_type].built_ids.to_arrow() for graph in (new_graph, old_graph))
        old_rows = pc.index_in(new_ids, old_ids).fill_null(-1).to_numpy()
        rows = np.flatnonzero(old_rows >= 0)
        stride = len(rows) // _MOST_MATCHED + 1
        rows = rows[::stride]
        covariance += stride * (
            new.vectors[new.span(node_type)][rows].T @ old.vectors[old.span(node_type)][old_rows[rows]]
        )
    if not covariance.any():
        return new
    left, _, right = np.linalg.svd(covariance)
    return new.rotated((left @ right).astype(np.float32))


class _Inferred(NamedTuple):
    """The nodes of one type that may have an inferred vector. The searcher's rows are places in `rows`."""

    rows: Ints
    searcher: Searcher

    def places(self, rows: Ints) -> Ints:
        places = np.searchsorted(self.rows, rows).astype(np.int32)
        return np.asarray(places[self.rows.take(places, mode="clip") == rows])


class VectorQueries:
    """Queries on one view of the graph. Several threads may call it at once."""

    def __init__(self, space: VectorSpace, graph: Graph, previous: "VectorQueries | None" = None) -> None:
        self._space, self._graph = space, graph
        self.vectors = NodeVectors(space.embedding, graph)
        self._inferred: dict[tuple[str, bool], _Inferred] = {}
        self._asked: set[tuple[str, bool]] = set()
        self._lock = threading.Lock()
        if previous is not None and previous._space is space:
            if previous._graph.adjacency is graph.adjacency:
                self._inferred = previous._inferred.copy()
            # What the last view was asked for is made ready here, off the path of requests. The rest waits.
            for key in previous._asked.copy():
                self._infer(key)

    def cost(self, node: Node, node_type: str, selection: Selection, metapath: MetaPath | None = None) -> float:
        """About the seconds that `neighbors` takes."""
        key = node_type, metapath is not None
        if key not in self._space.searchers:
            return 0.0
        return self._space.searchers[key].cost(selection) + (0 if key in self._inferred else 0.01)

    def neighbors(self, node: Node, node_type: str, selection: Selection, metapath: MetaPath | None = None) -> Ranked:
        """The rows of `node_type` with the highest cosine, or P(metapath | node, row). An untrained node has none."""
        embedding = self._space.embedding
        is_trained = self.vectors.is_trained(node)
        if is_trained:
            query = embedding.vectors[embedding.spans[node.type][0] + node.row]
        else:
            query = self.vectors.of(node.type, np.array([node.row], np.int32))[0]
        has_vector = is_trained or query.any()
        if metapath is not None:
            _check_ends(metapath, node.type, node_type)
            query = embedding.gated(query, metapath, self._graph.schema)
        key = node_type, metapath is not None
        if not has_vector or key not in self._space.searchers:
            return _NOBODY

        inferred = self._inferred_nodes(key)
        own_row = node.row if is_trained and node.type == node_type else None
        ranked = _search(self._space.searchers[key], query, selection, metapath, own_row)
        if len(inferred.rows):
            allowed = None if selection.allowed is None else inferred.places(selection.allowed)
            among_inferred = Selection(selection.size, inferred.places(selection.banned), allowed)
            places, scores = _search(inferred.searcher, query, among_inferred, metapath, None)
            rows = np.concatenate([ranked.rows, inferred.rows[places]])
            ranked = best(rows, np.concatenate([ranked.scores, scores], dtype=np.float32), selection.size)
        if metapath is None:
            return ranked
        logits = ranked.scores.astype(np.float64) + embedding.config.logit_offset
        return Ranked(ranked.rows, np.exp(-np.logaddexp(0, -logits)))

    def describe(self) -> list[MetaPathVector]:
        return self._space.embedding.describe(self._graph.schema)

    def _inferred_nodes(self, key: tuple[str, bool]) -> _Inferred:
        self._asked.add(key)
        if key not in self._inferred:
            self._infer(key)
        return self._inferred[key]

    def _infer(self, key: tuple[str, bool]) -> None:
        node_type, as_last_end = key
        with self._lock:
            if key not in self._inferred:
                rows = self.vectors.inferable_rows(node_type)
                vectors = (self.vectors.as_last_end if as_last_end else self.vectors.of)(node_type, rows)
                lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
                self._inferred[key] = _Inferred(rows, Searcher(vectors, lengths, Index()))


def _search(
    searcher: Searcher, query: Floats, selection: Selection, metapath: MetaPath | None, own_row: int | None
) -> Ranked:
    if metapath is None:
        return searcher.by_cosine(query, selection, own_row)
    return searcher.by_product(query, selection)


def _check_ends(metapath: MetaPath, source_type: str, target_type: str) -> None:
    if (metapath.source_type, metapath.target_type) != (source_type, target_type):
        raise InvalidInput(
            f"The meta-path {metapath} leads from {metapath.source_type} to {metapath.target_type}; "
            f"give one that leads from {source_type} to {target_type}."
        )
