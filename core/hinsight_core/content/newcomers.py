"""Find the nodes that had no link at training, which no walk reaches, by their terms or their predicted factors."""

import operator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hinsight_core.arrays import NO_ROWS, Bools, Doubles, Floats, Ints, stored
from hinsight_core.compiled import kernel
from hinsight_core.content.features import Features
from hinsight_core.content.regression import Regression
from hinsight_core.content.vocabulary import TermRows
from hinsight_core.graph.graph import Graph
from hinsight_core.graph.walking import Scratch, add_to_frontier, collect_frontier, keep_largest
from hinsight_core.selection import best

_MOST_SCANNED = 2048  # By their factors. Any other is found by its terms.
_MOST_TERMS = 128  # Of one search: those that weigh most.
_LEVELS = 512
_MOST_ROWS = 64  # Of one term: the last, which among added nodes are the newest.


@stored("content.postings", "terms rows weights")
class Postings(NamedTuple):
    terms: Ints  # Sorted.
    rows: Ints
    weights: Floats  # Less for a node with many terms.

    @staticmethod
    def of(content: TermRows, rows: Ints) -> "Postings":
        """`content` is that of the sorted `rows`."""
        sizes, order = np.diff(content.starts), np.argsort(content.terms, kind="stable")
        terms = content.terms[order]
        order = order[terms.searchsorted(terms, side="right") - np.arange(len(terms)) <= _MOST_ROWS]
        weights = np.power(np.maximum(sizes, 1), -0.5).astype(np.float32)
        return Postings(content.terms[order], np.repeat(rows, sizes)[order], np.repeat(weights, sizes)[order])


class Present(NamedTuple):
    """The newcomers in one view."""

    indexes: tuple[Postings, Postings]  # Of those that were described before training, and after.
    is_indexed: Bools  # (features,): whether either index has it.
    rows: Ints
    factors: Floats  # (rows, d)


@stored("content.newcomers", "was_linked postings promising")
@dataclass(frozen=True)
class Newcomers:
    was_linked: Bools  # (nodes + 1,): the last stands for every node that is added later.
    postings: Postings
    promising: Ints  # Those for which the most links are predicted, the most first.

    @staticmethod
    def fit(graph: Graph, encoder: Features, regression: Regression, unlinked: Ints) -> "Newcomers":
        """`regression` predicts a node's factors, and last how many links it gets."""
        of_links = regression._replace(weights=regression.weights[:, -1:].copy(), mean=regression.mean[-1:].copy())
        promise = encoder.predicted(graph, of_links, unlinked)[:, 0]
        was_linked = np.ones(len(graph.nodes[encoder.node_type]) + 1, np.bool_)
        was_linked[unlinked] = was_linked[-1] = False
        postings = Postings.of(encoder.built(unlinked), unlinked)
        return Newcomers(was_linked, postings, best(unlinked, promise, _MOST_SCANNED).rows)

    def present(self, graph: Graph, encoder: Features, regression: Regression) -> Present:
        """Kept from one view to the next, until a node is added or described, or a descriptive edge changes."""
        nodes, described = graph.nodes[encoder.node_type], encoder.reader(graph).described
        sources = described, *map(graph.degrees, encoder.hops.tolist())
        earlier, row_count, present = self._latest[0]
        if row_count != len(nodes) or any(map(operator.is_not, sources, earlier)):
            is_new = ~self.was_linked.take(described.rows, mode="clip")
            postings = present.indexes[1]
            if described is not earlier[0]:
                postings = Postings.of(described.content.take(np.flatnonzero(is_new)), described.rows[is_new])
            added = np.arange(max(nodes.built, len(nodes) - _MOST_SCANNED), len(nodes), dtype=np.int32)
            rows = np.concatenate([added[::-1], described.rows[is_new][::-1][:_MOST_SCANNED], self.promising])
            rows = rows[np.sort(np.unique(rows, return_index=True)[1])][:_MOST_SCANNED]
            factors = encoder.predicted(graph, regression, rows)[:, :-1]
            is_known = factors.any(axis=1)
            is_indexed = np.zeros(encoder.size, np.bool_)
            is_indexed[self.postings.terms] = is_indexed[postings.terms] = True
            present = Present(
                (self.postings, postings), is_indexed, rows[is_known], np.ascontiguousarray(factors[is_known])
            )
            self._latest[0] = sources, len(nodes), present
        return present

    @cached_property
    def _latest(self) -> list[tuple[tuple[object, ...], int, Present]]:
        nothing = np.empty(0, np.bool_), NO_ROWS, np.empty((0, 0), np.float32)
        return [((None,), -1, Present((self.postings, self.postings), *nothing))]


@kernel
def most_alike(rows: Ints, factors: Floats, wanted: Floats, size: int) -> tuple[Ints, Floats]:
    """Up to `size` rows whose factors have the largest products with `wanted`, best first, and those over the best."""
    products = np.zeros(len(rows))
    for at in range(len(rows)):
        product = np.float32(0)
        for dimension in range(len(wanted)):
            product += factors[at, dimension] * wanted[dimension]
        products[at] = product
    return _best(rows, products, size)


@kernel
def search(
    indexes: tuple[Postings, Postings], terms: Ints, weights: Doubles, size: int, scratch: Scratch
) -> tuple[Ints, Floats]:
    """Up to `size` rows that hold the most of the weighted `terms`, best first, and their scores over the best."""
    count = 0
    terms, shares = _best(terms, weights, _MOST_TERMS)
    for at in range(len(terms)):
        for postings in indexes:
            place = np.searchsorted(postings.terms, terms[at])
            while place < len(postings.terms) and postings.terms[place] == terms[at]:
                score = np.float64(shares[at]) * postings.weights[place]
                count = add_to_frontier(scratch.sums, scratch.touched, count, postings.rows[place], score)
                place += 1
    collect_frontier(scratch, 0, count)
    return _best(scratch.rows[0], scratch.values[0, :count], size)


@kernel
def _best(rows: Ints, scores: Doubles, size: int) -> tuple[Ints, Floats]:
    """Of those that score above 0."""
    rows, roots, count = rows[: len(scores)].copy(), np.empty(len(scores)), 0
    for at in range(len(scores)):
        if scores[at] > 0:
            rows[count], roots[count] = rows[at], np.sqrt(scores[at])
            count += 1
    count = keep_largest(rows, roots, count, size, np.empty(_LEVELS, np.int64))
    for at in range(count):
        while at > 0 and roots[at - 1] < roots[at]:
            rows[at - 1], rows[at], roots[at - 1], roots[at] = rows[at], rows[at - 1], roots[at], roots[at - 1]
            at -= 1
    shares = np.empty(count, np.float32)
    for at in range(count):
        shares[at] = (roots[at] / roots[0]) ** 2
    return rows[:count], shares
