"""What a target's content says: how well it fits the query node's links, and how popular its like are.

It needs no link to the target, so it is what ranks a new item.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import ClassVar, NamedTuple, Self, cast

import numpy as np

from hinsight_core.arrays import NO_ROWS, Bools, Doubles, Floats, Ints, stored
from hinsight_core.compiled import inlined, kernel
from hinsight_core.content.features import (
    MOST_FEATURES,
    Features,
    Reader,
    descriptive_hops,
    fit_features,
    read_features,
)
from hinsight_core.content.newcomers import Newcomers, most_alike, search
from hinsight_core.content.regression import Regression, examples_among, fit_regression, predict
from hinsight_core.graph.adjacency import Adjacency
from hinsight_core.graph.graph import Graph
from hinsight_core.graph.walking import Scratch, add_to_frontier, scratch_for
from hinsight_core.intrinsics.borrowing import borrowed
from hinsight_core.ranking.products import dot, signed_root
from hinsight_core.ranking.query import Query
from hinsight_core.ranking.signals.als import Als
from hinsight_core.ranking.signals.protocol import Ballot, Evidence, Feature, Inputs

_ENOUGH_LINKS = 20  # A target's content fades out as it gains this many, which then say more.
_MOST_PROFILED = 8192  # Features of the query node's links. Past this, an even spread of the links stands for all.
_POPULAR = "content popularity"  # Apart from popularity itself, which a new item does not have.
_SEATS = 16  # For each of the two ways to find newcomers.
_VOTES = np.float32(0.5)
_PRIOR_SUM = 0.3  # About one target's value of a term.


@stored("signal.content.totals", "sums squares links")
class Totals(NamedTuple):
    """By feature, over the targets that have links."""

    sums: Floats  # Of its values.
    squares: Floats
    links: Floats  # The mean number of links of the targets that have it, over that of all.


class Profile(NamedTuple):
    """The sum of the features of the query node's links."""

    features: Ints
    sums: Floats
    links: int


@stored("signal.content", "encoder regression totals newcomers")
@dataclass(frozen=True)
class Content:
    encoder: Features
    regression: Regression  # To a target's ALS factors, and last the logarithm of its number of links.
    totals: Totals
    newcomers: Newcomers

    name: ClassVar = "content"
    labels: ClassVar = {name: "Described like their choices", _POPULAR: "Described like popular ones"}
    features: ClassVar = (
        Feature(name, "taste", 0.5),
        Feature(name, "taste cosine", 0.5),
        Feature(name, "overlap", 1.0),
        Feature(name, "share", 1.0),
        Feature(_POPULAR, "predicted", 0.3, is_general=True),
        Feature(_POPULAR, "mean", is_general=True),
    )
    contexts: ClassVar = ()

    @classmethod
    def fit(cls, inputs: Inputs, earlier: Mapping[int, Self]) -> dict[int, Self]:
        """Leaves out a hop whose targets' content predicts nothing of their links."""
        graph, fitted = inputs.graph, {}
        for hop in inputs.hops:
            encoder = fit_features(graph, hop.target_type, descriptive_hops(graph, hop))
            if encoder is None:
                continue
            degrees = graph.degrees(hop.reverse)
            linked, unlinked = (np.flatnonzero(each).astype(np.int32) for each in (degrees, degrees == 0))
            rows, factors = examples_among(linked), cast(Als, inputs.fitted[Als.name][hop.number]).factors
            wanted = np.column_stack([factors[rows], np.log1p(degrees[rows], dtype=np.float32)])
            if regression := fit_regression(encoder.matrix(graph, rows), wanted, is_tested=hop.number not in earlier):
                totals = _totals(encoder.reader(graph), graph.adjacency, linked, degrees, encoder.size)
                fitted[hop.number] = cls(
                    encoder, regression, totals, Newcomers.fit(graph, encoder, regression, unlinked)
                )
        return fitted

    def prepare(self, graph: Graph) -> None:
        """Encode what has been written since the last view, which would otherwise fall to its first query."""
        self.newcomers.present(graph, self.encoder, self.regression)

    def read(self, query: Query) -> Evidence:
        reader = query.snapshot.kept((self.name, query.hop.number), partial(self.encoder.reader, query.graph))
        adjacency, room = query.graph.adjacency, max(self.encoder.size, query.row_count)
        degrees = query.graph.degrees(query.hop.reverse)
        profiles: list[Profile] = []
        taste = cast(Floats, query.evidence[Als.name].vector)

        def profile() -> Profile:
            """Made only if some candidate has few links."""
            if not profiles:
                sums = _profile(reader, adjacency, query.read, query.stride, scratch_for(room))
                profiles.append(Profile(*sums, len(query.links.targets)))
            return profiles[0]

        def nominate(size: int) -> Ballot:
            newcomers = self.newcomers.present(query.graph, self.encoder, self.regression)
            if not len(newcomers.rows) + sum(len(each.terms) for each in newcomers.indexes):
                return Ballot(NO_ROWS, taste[:0])
            weights = _search_weights(profile(), self.totals, reader.idf, newcomers.is_indexed)
            by_terms = search(newcomers.indexes, profile().features, weights, size // 4, scratch_for(room))
            by_taste = most_alike(newcomers.rows, newcomers.factors, taste, size // 4)
            rows, votes = np.concatenate([by_terms[0], by_taste[0]]), np.concatenate([by_terms[1], by_taste[1]])
            return Ballot(rows, _VOTES * votes, np.concatenate([by_terms[0][:_SEATS], by_taste[0][:_SEATS]]))

        def compute(rows: Ints, out: Floats) -> None:
            if len(rows) and (links := degrees[rows]).min() < _ENOUGH_LINKS:
                of_query = profile(), taste, scratch_for(room).sums
                _compute(reader, adjacency, self.regression, self.totals, *of_query, rows, links, out)

        def support(links: Ints, rows: Ints) -> Floats:
            found = _support(reader, adjacency, self.totals, scratch_for(room).sums, links, rows)
            return found * (degrees[rows] < _ENOUGH_LINKS)

        return Evidence(compute, nominate, support=support)


@inlined
def _room() -> tuple[Ints, Floats]:
    return np.empty(MOST_FEATURES, np.int32), np.empty(MOST_FEATURES, np.float32)


@kernel
def _totals(reader: Reader, adjacency: Adjacency, rows: Ints, degrees: Ints, size: int) -> Totals:
    reader, adjacency, (features, values) = borrowed(reader), borrowed(adjacency), _room()
    sums, squares, links, counts = np.zeros(size), np.zeros(size), np.zeros(size), np.zeros(size)
    mean = degrees.sum() / len(rows)
    for row in rows:
        for at in range(read_features(reader, adjacency, row, features, values)):
            feature = features[at]
            sums[feature] += values[at]
            squares[feature] += values[at] ** 2
            links[feature] += degrees[row] / mean
            counts[feature] += 1
    return Totals(sums.astype(np.float32), squares.astype(np.float32), (links / (counts + 1)).astype(np.float32))


@kernel
def _profile(reader: Reader, adjacency: Adjacency, links: Ints, stride: int, scratch: Scratch) -> tuple[Ints, Floats]:
    reader, adjacency, (features, values) = borrowed(reader), borrowed(adjacency), _room()
    count, entries, done = 0, 0, 0
    # In passes over every eighth link, so that stopping early leaves an even spread.
    for first in range(8):
        if entries < _MOST_PROFILED:
            for link in range(first, len(links), 8):
                size = read_features(reader, adjacency, links[link], features, values)
                for at in range(size):
                    count = add_to_frontier(scratch.sums, scratch.touched, count, features[at], np.float64(values[at]))
                entries, done = entries + size, done + 1
    found, sums, scale = scratch.touched[:count].copy(), np.empty(count, np.float32), stride * len(links) / max(done, 1)
    for at in range(count):
        sums[at], scratch.sums[found[at]] = scale * scratch.sums[found[at]], 0
    return found, sums


@kernel
def _search_weights(profile: Profile, totals: Totals, idf: Floats, is_indexed: Bools) -> Doubles:
    weights = np.zeros(len(profile.features))
    for at, feature in enumerate(profile.features):
        if is_indexed[feature]:
            weights[at] = idf[feature] * profile.sums[at] / (totals.squares[feature] + 1)
    return weights


@kernel
def _compute(
    reader: Reader,
    adjacency: Adjacency,
    regression: Regression,
    totals: Totals,
    profile: Profile,
    taste: Floats,
    zeros: Doubles,
    rows: Ints,
    degrees: Ints,
    out: Floats,
) -> None:
    reader, adjacency, regression, (features, values) = (
        borrowed(reader),
        borrowed(adjacency),
        borrowed(regression),
        _room(),
    )
    predicted, taste_square = np.empty(len(taste) + 1, np.float32), dot(taste, taste)
    factors = predicted[:-1]
    for at, feature in enumerate(profile.features):
        zeros[feature] += profile.sums[at]
    for place in range(len(rows)):
        fade = np.float32(1 - degrees[place] / _ENOUGH_LINKS)
        count = read_features(reader, adjacency, rows[place], features, values) if fade > 0 else 0
        if count == 0:
            continue
        predict(regression, features, values, count, predicted)
        overlap, share, links = 0.0, 0.0, 0.0
        for at in range(count):
            feature, value = features[at], values[at]
            # A ridge regression of the node's links on this one feature.
            overlap += value * zeros[feature] / (totals.squares[feature] + 1)
            if feature < len(reader.idf):
                share += value * value * zeros[feature] / (totals.sums[feature] + _PRIOR_SUM)
                links += value * value * totals.links[feature]
        product = dot(factors, taste)
        out[0, place] = signed_root(product)
        out[1, place] = product / np.sqrt(dot(factors, factors) * taste_square + np.float32(1e-12))
        out[2, place] = 5 * signed_root(np.float32(overlap / (profile.links + 1)))
        out[3, place] = np.sqrt(share)
        out[4, place], out[5, place] = predicted[-1] - regression.mean[-1], np.log1p(links)
        for feature in range(len(out)):
            out[feature, place] *= fade
    for feature in profile.features:
        zeros[feature] = 0


@kernel
def _support(reader: Reader, adjacency: Adjacency, totals: Totals, zeros: Doubles, links: Ints, rows: Ints) -> Floats:
    """Each link's part of the overlap."""
    (own, own_values), (features, values) = _room(), _room()
    support = np.zeros((len(links), len(rows)), np.float32)
    for place in range(len(rows)):
        count = read_features(reader, adjacency, rows[place], own, own_values)
        for at in range(count):
            zeros[own[at]] = own_values[at] / (totals.squares[own[at]] + 1)
        for link in range(len(links)):
            for at in range(read_features(reader, adjacency, links[link], features, values)):
                support[link, place] += values[at] * zeros[features[at]]
        zeros[own[:count]] = 0
    return support
