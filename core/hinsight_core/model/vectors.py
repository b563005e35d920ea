"""The vector half of a model: an embedding with its neighbour indexes, and the queries on them."""

import threading
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow.compute as pc

from hinsight_core.arrays import NO_ROWS, Floats, stored
from hinsight_core.errors import InvalidInput
from hinsight_core.graph.graph import Graph
from hinsight_core.graph.metapath import MetaPath
from hinsight_core.graph.nodes import Node
from hinsight_core.hin2vec.config import MOST_FLOAT_NODES
from hinsight_core.hin2vec.embedding import Embedding, MetaPathVector
from hinsight_core.hin2vec.vectors import NodeVectors
from hinsight_core.model.inferred import InferredVectors
from hinsight_core.neighbors import Index, Searcher, build_index, scan_cost
from hinsight_core.progress import Progress, Training, between
from hinsight_core.selection import Ranked, Selection, best

__all__ = ["MetaPathVector", "VectorQueries", "VectorSpace", "index_embedding"]

_MOST_MATCHED = 100_000  # Nodes of each type that a rotation is fitted to.
_INFERENCE_SECONDS = 1e-5  # For one node.
_NOBODY = Ranked(NO_ROWS, np.empty(0, np.float32))


@stored("vectors.space", "embedding indexes")
@dataclass(frozen=True)
class VectorSpace:
    embedding: Embedding
    indexes: dict[str, Index]

    @cached_property
    def searchers(self) -> dict[str, Searcher]:
        return {name: Searcher(self.embedding.matrix(name), index) for name, index in self.indexes.items()}

    @cached_property
    def trained_counts(self) -> dict[str, int]:
        return {name: int(np.count_nonzero(self.embedding.matrix(name).lengths)) for name in self.indexes}


def index_embedding(
    graph: Graph, embedding: Embedding, threads: int, previous: tuple[VectorSpace, Graph] | None = None
) -> Training[VectorSpace]:
    """Index `embedding`, turned to lie as near as it can to the vectors of a `previous` model and its graph."""
    yield Progress("neighbour index", 0)
    if previous and previous[0].embedding.dimensions == embedding.dimensions:
        embedding = _aligned(embedding, graph, previous[0].embedding, previous[1])
    if len(embedding.vectors) > MOST_FLOAT_NODES:
        embedding = embedding.quantized()
    indexes = {}
    count = max(len(embedding.vectors), 1)
    for node_type, (first, last) in embedding.spans.items():
        building = build_index(embedding.matrix(node_type), threads)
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
        covariance += stride * (new.matrix(node_type).rows(rows).T @ old.matrix(node_type).rows(old_rows[rows]))
    if not covariance.any():
        return new
    left, _, right = np.linalg.svd(covariance)
    return new.rotated((left @ right).astype(np.float32))


class VectorQueries:
    """Queries on one view of the graph. Several threads may call it at once."""

    def __init__(self, space: VectorSpace, graph: Graph, previous: "VectorQueries | None" = None) -> None:
        self._space, self._graph = space, graph
        self.vectors = NodeVectors(space.embedding, graph)
        self._inferred: dict[str, InferredVectors] = {}
        self._lock = threading.Lock()
        if previous is not None and previous._space is space:
            # The types that were searched are kept current here, off the path of requests. The others wait.
            touched = graph.touched_since(previous._graph)
            for node_type, inferred in previous._inferred.copy().items():
                if touched is None:
                    self._inferred_of(node_type)
                else:
                    rows = self.vectors.changed_rows(node_type, previous.vectors, touched)
                    self._inferred[node_type] = inferred.updated(self.vectors, node_type, rows)

    def cost(self, node: Node, node_type: str, selection: Selection, metapath: MetaPath | None = None) -> float:
        """About the seconds that `neighbors` takes."""
        if node_type not in self._space.searchers:
            return 0.0
        count, dimensions = len(self._graph.nodes[node_type]), self.vectors.dimensions
        untrained = count - self._space.trained_counts[node_type]
        if metapath is not None:
            eligible = selection.most_eligible(count)
            return 2 * scan_cost(eligible, dimensions) + min(untrained, eligible) * _INFERENCE_SECONDS
        inferred = self._inferred.get(node_type)
        fresh = untrained * _INFERENCE_SECONDS if inferred is None else scan_cost(len(inferred), dimensions)
        return self._space.searchers[node_type].cost(selection) + fresh

    def neighbors(self, node: Node, node_type: str, selection: Selection, metapath: MetaPath | None = None) -> Ranked:
        """The rows of `node_type` with the highest cosine, or P(metapath | node, row). An untrained node has none."""
        query = self.vectors.of(node.type, np.array([node.row], np.int32))[0]
        is_trained = self.vectors.is_trained(node)
        can_rank = (is_trained or query.any()) and node_type in self._space.searchers
        if metapath is not None:
            _check_ends(metapath, node.type, node_type)
            gated = self._space.embedding.gated(query, metapath, self._graph.schema)
            return self._by_probability(gated, metapath, selection) if can_rank else _NOBODY
        if not can_rank:
            return _NOBODY
        own_row = node.row if is_trained and node.type == node_type else None
        ranked = self._space.searchers[node_type].search(query, selection, own_row)
        if len(inferred := self._inferred_of(node_type)):
            rows, scores = inferred.cosines(query, selection)
            scores = np.concatenate([ranked.scores, scores], dtype=np.float32)
            return best(np.concatenate([ranked.rows, rows]), scores, selection.size)
        return ranked

    def describe(self) -> list[MetaPathVector]:
        return self._space.embedding.describe(self._graph.schema)

    def _by_probability(self, gated: Floats, metapath: MetaPath, selection: Selection) -> Ranked:
        rows = selection.eligible(len(self._graph.nodes[metapath.target_type]))
        products, lengths = self.vectors.products(metapath.target_type, rows, gated[None], last_end=True).T
        rows, products = rows[lengths > 0], products[lengths > 0]
        ranked = best(rows, self.vectors.corrected(products, metapath.hops[-1], rows), selection.size)
        return Ranked(ranked.rows, np.exp(-np.logaddexp(0, -ranked.scores.astype(np.float64))))

    def _inferred_of(self, node_type: str) -> InferredVectors:
        if node_type not in self._inferred:
            with self._lock:
                if node_type not in self._inferred:
                    empty, rows = InferredVectors.empty(self.vectors.dimensions), self.vectors.untrained_rows(node_type)
                    self._inferred[node_type] = empty.updated(self.vectors, node_type, rows)
        return self._inferred[node_type]


def _check_ends(metapath: MetaPath, source_type: str, target_type: str) -> None:
    if (metapath.source_type, metapath.target_type) != (source_type, target_type):
        raise InvalidInput(
            f"The meta-path {metapath} leads from {metapath.source_type} to {metapath.target_type}; "
            f"give one that leads from {source_type} to {target_type}."
        )
