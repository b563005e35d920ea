"""The terms of one node type: words of names and text, values of attributes, and regions of the user's own vectors."""

import weakref
import zlib
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from hinsight_core.arrays import NO_ROWS, Doubles, Floats, Ints, Longs, stored
from hinsight_core.content.words import Hashes, hash_words
from hinsight_core.graph.adjacency import offsets_of
from hinsight_core.graph.columns import NumberColumn
from hinsight_core.graph.graph import Graph
from hinsight_core.graph.nodes import Nodes
from hinsight_core.graph.schema import Attribute

MOST_TERMS = 384  # Of one node.
MOST_COMPONENTS = 48  # Of the user's own vectors.

_BATCH_ROWS = 20_000
_BINS = (4, 16)  # A number is in one of 4 quantiles and one of 16, so that near values share at least the wider.
_SAMPLED_VECTORS = 20_000
_REGION_BITS = 4
_REGIONS = 4
_NEARLY_ALL = 0.9


@stored("content.term_rows", "starts terms components")
class TermRows(NamedTuple):
    """The content of some nodes."""

    starts: Longs  # (nodes + 1,)
    terms: Ints  # Places in the vocabulary. Its length stands for any term that it lacks.
    components: Floats  # (nodes, d): the own vector's principal components, at length 1, or zeros.

    @staticmethod
    def joined(parts: list["TermRows"]) -> "TermRows":
        sizes, terms, components = zip(*((np.diff(each.starts), *each[1:]) for each in parts), strict=True)
        return TermRows(offsets_of(np.concatenate(sizes)), np.concatenate(terms), np.vstack(components))

    def take(self, places: Ints | Longs) -> "TermRows":
        sizes = self.starts[places + 1] - self.starts[places]
        starts = offsets_of(sizes)
        entries = np.arange(starts[-1]) + np.repeat(self.starts[places] - starts[:-1], sizes)
        return TermRows(starts, self.terms[entries], self.components[places])


class Described(NamedTuple):
    """The nodes whose content was written after training."""

    rows: Ints  # Sorted.
    content: TermRows


@stored("content.hasher", "attributes quantiles centre axes")
@dataclass(frozen=True)
class Hasher:
    """Turns nodes into the hashes of their terms."""

    attributes: tuple[Attribute, ...]
    quantiles: dict[str, Doubles]  # Of each attribute that is a number or a time.
    centre: Floats  # Of the own vectors, once each has length 1.
    axes: Floats  # (their dimensions, d)

    @staticmethod
    def fit(nodes: Nodes, attributes: tuple[Attribute, ...]) -> "Hasher":
        quantiles, centre, axes = {}, np.empty(0, np.float32), np.empty((0, 0), np.float32)
        for attribute in attributes:
            column = nodes.attributes[attribute.name]
            if isinstance(column, NumberColumn) and attribute.kind != "boolean":
                values = column.values
                if len(values := values[np.isfinite(values)]):
                    quantiles[attribute.name] = np.quantile(values, np.arange(1, _BINS[-1]) / _BINS[-1])
            elif attribute.kind == "vector":
                rows = np.flatnonzero(column.has(np.arange(len(nodes), dtype=np.int32))).astype(np.int32)
                if len(rows):
                    vectors = _units(nodes.content_vectors(rows[:: len(rows) // _SAMPLED_VECTORS + 1].copy())[0])
                    centre = vectors.mean(axis=0)
                    axes = np.linalg.eigh((vectors - centre).T @ (vectors - centre))[1][:, ::-1]
                    axes = np.ascontiguousarray(axes[:, :MOST_COMPONENTS])
        return Hasher(attributes, quantiles, centre, axes)

    def hashed(self, nodes: Nodes, rows: Ints) -> TermRows:
        """With hashes for terms. An attribute that has been declared anew as another kind is passed over."""
        parts, texts = [hash_words(nodes.names(rows), pairs=True)], []
        components = np.zeros((len(rows), self.axes.shape[1]), np.float32)
        for attribute in self.attributes:
            column = nodes.attributes.get(attribute.name)
            if column is None or column.attribute.encoding != attribute.encoding:
                continue
            if attribute.kind == "words":
                texts.append(hash_words(column.take(rows), pairs=False))
            elif attribute.kind in ("text", "boolean"):
                parts.append(_hash_values(attribute.name, column.take(rows)))
            elif isinstance(column, NumberColumn) and attribute.name in self.quantiles:
                parts += _hash_numbers(attribute.name, column.values[rows], self.quantiles[attribute.name])
            elif attribute.kind == "vector" and self.axes.size:
                vectors, present = nodes.content_vectors(rows)
                components[present] = _units((_units(vectors[present]) - self.centre) @ self.axes)
                parts += _hash_regions(components)
        return TermRows(*_grouped(Hashes.joined(parts + texts), len(rows)), components)


@stored("content.vocabulary", "node_type hasher hashes idf built")
@dataclass(frozen=True)
class Vocabulary:
    node_type: str
    hasher: Hasher
    hashes: Ints  # Sorted.
    idf: Floats  # (terms + 1,): 0 for a term that nearly every node has. The last is for any unknown term.
    built: TermRows

    def described(self, nodes: Nodes) -> Described:
        """Kept from one view to the next, so that a write costs only the nodes that it describes."""
        earlier, described = self._latest[0]
        if earlier is not nodes.described_in:
            rows = nodes.described_rows()
            is_kept = np.append(earlier, 0).take(rows, mode="clip") == nodes.described_in[rows]
            kept = described.content.take(described.rows.searchsorted(rows[is_kept]))
            content = TermRows.joined([kept, self._encoded(nodes, rows[~is_kept])])
            described = Described(rows, content.take(np.argsort(np.argsort(~is_kept, kind="stable"))))
            self._latest[0] = nodes.described_in, described
        return described

    @cached_property
    def _latest(self) -> list[tuple[Longs, Described]]:
        return [(np.empty(0, np.int64), Described(NO_ROWS, self.built.take(NO_ROWS)))]

    def _encoded(self, nodes: Nodes, rows: Ints) -> TermRows:
        content = _hashed(self.hasher, nodes, rows)
        places = np.searchsorted(self.hashes, content.terms).astype(np.int32)
        places[self.hashes[np.minimum(places, len(self.hashes) - 1)] != content.terms] = len(self.hashes)
        return content._replace(terms=places)


_fitted: dict[int, Vocabulary | None] = {}


def vocabulary_of(graph: Graph, node_type: str) -> Vocabulary | None:
    """None where no two nodes have anything in common but what all have, as with "Customer 17".

    The parts of a model ask with the same nodes, and share one result.
    """
    nodes = graph.nodes[node_type]
    if id(nodes) not in _fitted:
        attributes = (column.attribute for name, column in sorted(nodes.attributes.items()) if name != "hidden")
        _fitted[id(nodes)] = _fit(node_type, nodes, tuple(attributes))
        weakref.finalize(nodes, _fitted.pop, id(nodes), None)
    return _fitted[id(nodes)]


def _fit(node_type: str, nodes: Nodes, attributes: tuple[Attribute, ...]) -> Vocabulary | None:
    if not nodes.built or (nodes.name_texts is None and not attributes):
        return None
    hasher = Hasher.fit(nodes, attributes)
    content = _hashed(hasher, nodes, np.arange(nodes.built, dtype=np.int32))
    coded = pa.array(content.terms).dictionary_encode()
    hashes, codes = coded.dictionary.to_numpy(), coded.indices.to_numpy()
    order = np.argsort(hashes)
    counts, described = np.bincount(codes)[order], np.count_nonzero(np.diff(content.starts))
    idf = inverse_frequencies(np.append(counts, 0), int(described))
    if not idf[:-1][counts > 1].any():
        return None
    return Vocabulary(
        node_type, hasher, hashes[order], idf, content._replace(terms=np.argsort(order).astype(np.int32)[codes])
    )


def inverse_frequencies(counts: Longs | Ints, nodes: int) -> Floats:
    return np.where(counts > _NEARLY_ALL * nodes, 0, 1 + np.log((1 + nodes) / (1 + counts))).astype(np.float32)


def _hashed(hasher: Hasher, nodes: Nodes, rows: Ints) -> TermRows:
    batches = np.array_split(rows, len(rows) // _BATCH_ROWS + 1)
    return TermRows.joined([hasher.hashed(nodes, batch) for batch in batches])


def _grouped(hashes: Hashes, owner_count: int) -> tuple[Longs, Ints]:
    """Each owner's distinct terms, of which the first `MOST_TERMS` are kept."""
    keys = pa.array(hashes.owners.astype(np.int64) << 32 | hashes.terms.view(np.uint32)).unique().to_numpy()
    keys = keys[np.argsort(keys >> 32, kind="stable")]
    sizes = np.bincount(keys >> 32, minlength=owner_count)
    is_kept = np.arange(len(keys)) - np.repeat(offsets_of(sizes)[:-1], sizes) < MOST_TERMS
    return offsets_of(np.minimum(sizes, MOST_TERMS)), keys[is_kept].astype(np.int32)


def _hash_values(name: str, values: list[object]) -> Hashes:
    owners = [owner for owner, value in enumerate(values) if value is not None]
    terms = [zlib.crc32(f"{name}={values[owner]}".encode()) for owner in owners]
    return Hashes(np.array(owners, np.int32), np.array(terms, np.uint32).view(np.int32))


def _hash_numbers(name: str, values: Doubles, quantiles: Doubles) -> list[Hashes]:
    owners = np.flatnonzero(~np.isnan(values)).astype(np.int32)
    finest = np.searchsorted(quantiles, values[owners])
    return [_hash_choices(f"{name}/{bins}", owners, finest * bins // _BINS[-1], bins) for bins in _BINS]


def _hash_regions(components: Floats) -> list[Hashes]:
    """Alike vectors agree in the signs of a few components, so they can be looked up as nodes that share a word are."""
    owners = np.flatnonzero(components.any(axis=1)).astype(np.int32)
    signs = components[owners, : _REGIONS * _REGION_BITS] > 0
    groups = (signs[:, first::_REGIONS] for first in range(min(_REGIONS, signs.shape[1])))
    return [
        _hash_choices(f"/region{number}", owners, each @ (1 << np.arange(each.shape[1])), 1 << _REGION_BITS)
        for number, each in enumerate(groups)
    ]


def _hash_choices(name: str, owners: Ints, choices: Longs, count: int) -> Hashes:
    return Hashes(owners, _hash_values(name, list(range(count))).terms[choices])


def _units(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-20), np.float32)
