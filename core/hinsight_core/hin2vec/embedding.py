"""A trained HIN2Vec model."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from pydantic import BaseModel, Field

from hinsight_core.arrays import Floats, Int8s, Longs, stored
from hinsight_core.content.mapping import ContentMap
from hinsight_core.errors import InvalidInput, listing
from hinsight_core.graph.metapath import MetaPath
from hinsight_core.graph.schema import Schema
from hinsight_core.hin2vec.config import Hin2VecConfig
from hinsight_core.hin2vec.descent import gates_of
from hinsight_core.matrix import Matrix, quantize

_CLUSTERS = 6


class MetaPathVector(BaseModel, frozen=True):
    metapath: str
    frequency: float = Field(description="Its share of the positive samples.")
    cluster: int = Field(description="Its k-means cluster. The most frequent meta-path is in cluster 0.")
    vector: list[float] = Field(description="Before the gate function: a step gate is open where this is positive.")


@stored(
    "hin2vec.embedding",
    "config spans vectors lengths typical_lengths typical_weights paths path_vectors path_counts end_vectors rotation "
    "scales has_popularity content",
)
@dataclass(frozen=True)
class Embedding:
    """Nodes are numbered type after type. One that had no edge to learn from has a zero vector."""

    config: Hin2VecConfig
    spans: dict[str, tuple[int, int]]  # The first node of each type, and the one after its last.
    vectors: Floats | Int8s  # (nodes, d), as served. Read them through `matrix`.
    lengths: Floats  # (nodes,)
    typical_lengths: dict[str, float]
    typical_weights: Floats  # (hops,): 0 for a hop that was not learned from.
    paths: tuple[tuple[int, ...], ...]  # The hops of each meta-path that has a vector.
    path_vectors: Floats  # (paths + 1, d). Rarer meta-paths share the last.
    path_counts: Longs  # (paths + 1,): positive samples.
    end_vectors: Floats | None = None  # (nodes, d): with separate matrices, those for a meta-path's last end.
    rotation: Floats | None = None  # (d, d): served vectors are those that the gates know, times this.
    scales: Floats | None = None  # (nodes,): what 8-bit `vectors` are multiplied by.
    has_popularity: bool = False  # Whether the last dimension, before the rotation, holds a node's degree.
    content: ContentMap = field(default_factory=ContentMap)  # To vectors before the rotation.

    @property
    def dimensions(self) -> int:
        return int(self.vectors.shape[1])

    def span(self, node_type: str) -> slice:
        """The nodes of a type: none, if it appeared after training."""
        return slice(*self.spans.get(node_type, (0, 0)))

    def matrix(self, node_type: str | None = None, last_end: bool = False) -> Matrix:
        """The vectors of a type, or of all. Those for a meta-path's last end differ only with separate matrices."""
        key = node_type, last_end and self.end_vectors is not None
        if key not in self._matrices:
            span = slice(None) if node_type is None else self.span(node_type)
            if last_end and self.end_vectors is not None:
                self._matrices[key] = Matrix.of(self.end_vectors[span])
            else:
                scales = None if self.scales is None else self.scales[span]
                self._matrices[key] = Matrix.of(self.vectors[span], self.lengths[span], scales)
        return self._matrices[key]

    @cached_property
    def _matrices(self) -> dict[tuple[str | None, bool], Matrix]:
        return {}

    @cached_property
    def popularity_axis(self) -> Floats:
        """The unit vector along which served vectors hold their node's degree, or zeros."""
        axes = np.eye(self.dimensions, dtype=np.float32) if self.rotation is None else self.rotation
        return np.asarray(axes[-1] * self.has_popularity)

    def quantized(self) -> "Embedding":
        codes, scales, lengths = quantize(np.asarray(self.vectors, np.float32))
        return replace(self, vectors=codes, scales=scales, lengths=lengths)

    def learned_from(self, hop: int) -> bool:
        return hop < len(self.typical_weights) and bool(self.typical_weights[hop] > 0)

    def rotated(self, rotation: Floats) -> "Embedding":
        """The same model, serving its vectors times an orthogonal matrix."""
        return replace(
            self,
            vectors=self.vectors @ rotation,
            end_vectors=None if self.end_vectors is None else self.end_vectors @ rotation,
            rotation=rotation if self.rotation is None else self.rotation @ rotation,
        )

    @cached_property
    def _gate_of(self) -> dict[tuple[int, ...], int]:
        return {path: gate for gate, path in enumerate(self.paths)}

    def gated(self, vectors: Floats, metapath: MetaPath, schema: Schema) -> Floats:
        """Served `vectors` seen through a meta-path: a dot product with the other end is the logit less its offset."""
        gate = gates_of(self.path_vectors[self._gate(metapath, schema)], self.config.gate == "step")
        if self.rotation is None:
            return vectors * gate
        return (vectors @ self.rotation.T * gate) @ self.rotation

    def _gate(self, metapath: MetaPath, schema: Schema) -> int:
        if metapath.numbers in self._gate_of:
            return self._gate_of[metapath.numbers]
        if self.config.metapaths:
            known = listing(_written(path, schema) for path in self.paths)
            raise InvalidInput(f"The model did not learn {metapath}; train it with that meta-path, or ask for {known}.")
        if len(metapath) > self.config.max_hops:
            raise InvalidInput(
                f"The model learned meta-paths of up to {self.config.max_hops} hops, and {metapath} has "
                f"{len(metapath)}; shorten it, or train with a larger max_hops."
            )
        for hop in metapath.hops:
            if not self.learned_from(hop.number):
                raise InvalidInput(f"The model learned from no edge {hop}; train one that does, or avoid that hop.")
        return len(self.paths)

    def describe(self, schema: Schema) -> list[MetaPathVector]:
        """The meta-paths that were sampled, the most frequent first."""
        order = [gate for gate in np.argsort(-self.path_counts[:-1], kind="stable") if self.path_counts[gate]]
        vectors, frequencies = self.path_vectors[order], self.path_counts[order] / max(self.path_counts.sum(), 1)
        return [
            MetaPathVector(
                metapath=_written(self.paths[gate], schema), frequency=share, cluster=cluster, vector=vector.tolist()
            )
            for gate, share, cluster, vector in zip(order, frequencies, _clusters(vectors), vectors, strict=True)
        ]


def _written(path: tuple[int, ...], schema: Schema) -> str:
    return str(MetaPath(tuple(schema.hops[number] for number in path)))


def _clusters(vectors: Floats) -> list[int]:
    """K-means clusters, numbered as they first appear."""
    from scipy.cluster.vq import kmeans, vq

    if not len(vectors):
        return []
    points = vectors.astype(np.float64)
    centres, _ = kmeans(points, min(_CLUSTERS, len(points)), rng=np.random.default_rng(0))
    numbers: dict[int, int] = {}
    return [numbers.setdefault(label, len(numbers)) for label in vq(points, centres)[0].tolist()]
