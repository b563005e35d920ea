"""Link prediction: hide some edges, and rank node pairs by a linear SVM on a function of their two vectors."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from hinsight_core.arrays import Bools, Doubles, Floats, Ints
from hinsight_core.errors import InvalidInput
from hinsight_core.evaluation.svm import FOLDS, fit_svm, folds, rescaled
from hinsight_core.graph.adjacency import EdgeList, linked
from hinsight_core.graph.graph import Graph
from hinsight_core.graph.schema import Relation
from hinsight_core.hin2vec.embedding import Embedding
from hinsight_core.hin2vec.vectors import NodeVectors
from hinsight_core.metrics import mean_average_precision, recall_at
from hinsight_core.progress import Progress, Training, between

PAIR_FUNCTIONS: dict[str, Callable[[Floats, Floats], Floats]] = {
    "hadamard": np.multiply,
    "average": lambda one, other: (one + other) / 2,
    "minus": np.subtract,
    "absolute_minus": lambda one, other: np.abs(one - other),
}

HIDDEN_SHARE = 0.2
MOST_SOURCES = 2000
MOST_CANDIDATES = 20_000

_MOST_POSITIVES = 10  # For each source, to fit the SVM on.
_NEGATIVES = 30
_PIECE_ROWS = 1024  # Of candidates, so that their features stay in the cache.


@dataclass(frozen=True)
class PairScores:
    map: float
    recall: float


@dataclass(frozen=True)
class LinkScores:
    source_type: str
    target_type: str
    sources: int
    hidden_edges: int  # Of those sources.
    k: int
    functions: dict[str, PairScores]


@dataclass(frozen=True)
class _Question:
    source: int
    wanted: Ints  # The targets of its hidden edges.
    known: Ints  # Targets that are not ranked.


def evaluate_links(
    graph: Graph, edge_type: str, embed: Callable[[Graph], Training[Embedding]], k: int, seed: int
) -> Training[LinkScores]:
    """Where `edge_type` joins several pairs of node types, the pair with the most edges is tested."""
    graph.schema.check_edge_type(edge_type)
    rng = np.random.default_rng(seed)
    relations = (each for each in graph.schema.relations if each.edge_type == edge_type)
    relation = max(relations, key=lambda each: len(graph.edges(each).sources))
    rest, hidden = hide_edges(graph, relation, rng)
    questions = _questions(rest, hidden, relation, rng)

    embedding = yield from between(0, 0.2, embed(rest))
    vectors = NodeVectors(embedding, rest)
    sources, targets = (
        rescaled(vectors.of(name, graph.nodes[name].present())) for name in (relation.source_type, relation.target_type)
    )
    pool = np.sort(rng.permutation(len(targets))[:MOST_CANDIDATES]).astype(np.int32)
    wanted = np.array([len(question.wanted) for question in questions])
    scores = {}
    for at, (name, function) in enumerate(PAIR_FUNCTIONS.items()):
        ranking = _rank(questions, sources, targets, pool, function, np.random.default_rng(seed))
        hits = yield from between(0.2 * (at + 1), 0.2 * (at + 2), ranking)
        scores[name] = PairScores(mean_average_precision(hits, wanted), recall_at(hits, wanted, k))
    return LinkScores(relation.source_type, relation.target_type, len(questions), int(wanted.sum()), k, scores)


def hide_edges(graph: Graph, relation: Relation, rng: np.random.Generator) -> tuple[Graph, EdgeList]:
    """The graph without a random share of the relation's walked edges, and those edges."""
    edges = {each: graph.edges(each) for each in graph.schema.relations}
    own = edges[relation]
    is_hidden = (rng.random(len(own.sources)) < HIDDEN_SHARE) & (own.weights > 0)
    if relation.source_type == relation.target_type:
        is_hidden &= own.sources != own.targets
    edges[relation] = own.where(~is_hidden)
    return Graph.from_edges(graph.schema, graph.nodes, edges), own.where(is_hidden)


def _questions(rest: Graph, hidden: EdgeList, relation: Relation, rng: np.random.Generator) -> list[_Question]:
    hidden = EdgeList.joined([hidden, hidden.reversed()]) if relation.mutual else hidden
    sources = rng.permutation(np.unique(hidden.sources))[:MOST_SOURCES].tolist()
    if len(sources) < FOLDS:
        raise InvalidInput(
            f"Only {len(sources)} nodes had a {relation.edge_type} edge to hide, and {FOLDS} are needed; "
            "choose an edge type with more edges."
        )
    wanted = sp.csr_array((hidden.weights, (hidden.sources, hidden.targets)))
    hop = 2 * rest.schema.positions[relation.key]
    questions = []
    for source in sources:
        known = linked(rest.adjacency, hop, source)
        if relation.source_type == relation.target_type:
            known = np.append(known, np.int32(source))
        targets = wanted.indices[wanted.indptr[source] : wanted.indptr[source + 1]]
        questions.append(_Question(source, targets.astype(np.int32), known))
    return questions


def _rank(
    questions: list[_Question],
    sources: Floats,
    targets: Floats,
    pool: Ints,
    function: Callable[[Floats, Floats], Floats],
    rng: np.random.Generator,
) -> Training[Bools]:
    """Each question's candidates, best first, as whether they were wanted. No SVM ranks for a source that it saw."""
    examples = [_examples(question, len(targets), rng) for question in questions]
    hits = np.zeros((len(questions), len(pool) + max(len(each.wanted) for each in questions)), np.bool_)
    pool_vectors, done = targets[pool], 0
    for is_tested in folds(len(questions), rng):
        taught = np.flatnonzero(~is_tested)
        features = [function(sources[questions[at].source], targets[examples[at][0]]) for at in taught]
        weights, _ = fit_svm(np.concatenate(features), np.concatenate([examples[at][1] for at in taught]))
        for at in np.flatnonzero(is_tested):
            yield Progress("ranking", done / len(questions))
            question, source = questions[at], sources[questions[at].source]
            is_other = ~np.isin(pool, np.concatenate([question.known, question.wanted]))
            others = np.sort(_margins(function, source, pool_vectors, weights)[is_other])
            own = np.sort(_margins(function, source, targets[question.wanted], weights))[::-1]
            # A tie goes against the wanted node, so that equal vectors earn nothing.
            hits[at, len(others) - np.searchsorted(others, own) + np.arange(len(own))] = True
            done += 1
    return hits


def _examples(question: _Question, target_count: int, rng: np.random.Generator) -> tuple[np.ndarray, Bools]:
    positives = rng.permutation(question.wanted)[:_MOST_POSITIVES]
    drawn = rng.integers(target_count, size=_NEGATIVES)
    rows = np.concatenate([positives, np.setdiff1d(drawn, np.concatenate([question.known, question.wanted]))])
    return rows, np.arange(len(rows)) < len(positives)


def _margins(function: Callable[[Floats, Floats], Floats], source: Floats, targets: Floats, weights: Doubles) -> Floats:
    pieces = (targets[at : at + _PIECE_ROWS] for at in range(0, len(targets), _PIECE_ROWS))
    return np.concatenate([np.einsum("ij,j->i", function(source, piece), weights.astype("f4")) for piece in pieces])
