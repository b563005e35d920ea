"""Hide a fifth of one edge type, train with the defaults, and rank the whole catalogue for the hidden links.

With --peers, also rank with EASE, RP3beta and ALS (from the `implicit` package), each under several settings. A peer's
best setting is picked on the hidden links, which favours it.
With --newcomers, instead hide a fifth of the sources, give each five links after training, and compare with retraining.
"""

import argparse
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import scipy.linalg
import scipy.sparse as sp

from benchmarks.graphs import read_graph
from benchmarks.tables import print_header, print_row
from hinsight_core.arrays import Ints
from hinsight_core.graph.adjacency import EdgeList
from hinsight_core.graph.building import edge_changes
from hinsight_core.graph.graph import Graph
from hinsight_core.graph.schema import Hop
from hinsight_core.metrics import mean_average_precision, ndcg_at, recall_at
from hinsight_core.model.request import TrainingRequest
from hinsight_core.model.training import train_model
from hinsight_core.model.view import View
from hinsight_core.progress import finish
from hinsight_core.ranking.config import LinksConfig, Method
from hinsight_core.ranking.queries import Subject, unlinked
from hinsight_core.selection import best

DEPTH = 1000
MOST_NODES = 2000
NEWCOMER_LINKS = 5
METHODS: tuple[Method, ...] = ("ranker", "hin2vec", "prep", "popularity")


class Exam:
    def __init__(self, graph: Graph, hop: Hop, is_hidden: np.ndarray, rng: np.random.Generator) -> None:
        relation, self.hop = graph.schema.relations[hop.number // 2], hop
        edges = {each: graph.edges(each) for each in graph.schema.relations}
        self.seen = Graph.from_edges(graph.schema, graph.nodes, edges | {relation: edges[relation].where(~is_hidden)})
        hidden = Graph.from_edges(graph.schema, graph.nodes, {relation: edges[relation].where(is_hidden)})
        has_both = (self.seen.degrees(hop.number) > 0) & (hidden.degrees(hop.number) > 0)
        self.nodes = rng.permutation(np.flatnonzero(has_both))[:MOST_NODES]
        self._truth = hidden.matrix(hop.number)[self.nodes].toarray() > 0

    def of_view(self, view: View, method: Method = "ranker") -> list[float]:
        asked = ((Subject(row), unlinked(self.seen, self.hop, row, DEPTH)) for row in self.nodes.tolist())
        return self._marks([view.links.rank(self.hop, *each, method).rows for each in asked])

    def of_scores(self, scores: np.ndarray) -> list[float]:
        allowed = (unlinked(self.seen, self.hop, row, DEPTH).eligible(scores.shape[1]) for row in self.nodes.tolist())
        return self._marks([best(rows, each[rows], DEPTH).rows for rows, each in zip(allowed, scores, strict=True)])

    def _marks(self, rankings: Sequence[Ints]) -> list[float]:
        hits, wanted = np.zeros((len(rankings), DEPTH), np.bool_), self._truth.sum(axis=1)
        for at, rows in enumerate(rankings):
            hits[at, : len(rows)] = self._truth[at, rows]
        return [ndcg_at(hits, wanted, 10), recall_at(hits, wanted, 100), mean_average_precision(hits, wanted)]


def trained(graph: Graph, hop: Hop, threads: int) -> View:
    request = TrainingRequest(links=LinksConfig(edge_types=(hop.edge_type,)))
    return View(finish(train_model(graph, request, threads)).model)


def ease(links: sp.csr_array, nodes: np.ndarray) -> Iterator[np.ndarray]:
    gram = (links.T @ links).toarray()
    for regularization in (50, 200, 800):
        inverse = scipy.linalg.inv(gram + regularization * np.eye(len(gram), dtype=np.float32), overwrite_a=True)
        yield -(links[nodes] @ inverse) / inverse.diagonal()


def rp3beta(links: sp.csr_array, nodes: np.ndarray) -> Iterator[np.ndarray]:
    out_degrees, in_degrees = (np.maximum(links.sum(axis=axis), 1) for axis in (1, 0))
    chances = (links[nodes] @ (links / in_degrees).T @ (links / out_degrees[:, None])).toarray()
    return (chances * in_degrees**-beta for beta in (0, 0.3, 0.6))


def als(links: sp.csr_array, nodes: np.ndarray) -> Iterator[np.ndarray]:
    from implicit.als import AlternatingLeastSquares

    for factors, regularization, confidence in ((32, 10, 2), (64, 30, 4), (64, 60, 10), (128, 100, 4)):
        model = AlternatingLeastSquares(factors, regularization, confidence, random_state=0)
        model.fit(sp.csr_matrix(links), show_progress=False)
        yield model.user_factors[nodes] @ model.item_factors.T


def compare_methods(graph: Graph, hop: Hop, rng: np.random.Generator, threads: int, with_peers: bool) -> None:
    exam = Exam(graph, hop, rng.random(graph.edge_count(graph.schema.relations[hop.number // 2])) < 0.2, rng)
    view = trained(exam.seen, hop, threads)
    for method in METHODS:
        print_row(method, *exam.of_view(view, method))
    links = exam.seen.matrix(hop.number).sign()
    for peer in (rp3beta, ease, als) if with_peers else ():
        print_row(peer.__name__, *max(map(exam.of_scores, peer(links, exam.nodes))))


def compare_newcomers(graph: Graph, hop: Hop, rng: np.random.Generator, threads: int) -> None:
    """Newcomers have no edges but their five, whose other ends are settled nodes of another type."""
    is_new = rng.random(len(graph.nodes[hop.source_type])) < 0.2
    ranked, settled = graph.schema.relations[hop.number // 2], {}
    for relation in graph.schema.relations:
        edges = graph.edges(relation)
        ends = ((relation.source_type, edges.sources), (relation.target_type, edges.targets))
        touched = [is_new[rows] for node_type, rows in ends if node_type == hop.source_type]
        settled[relation] = edges.where(~np.any(touched, axis=0)) if touched else edges
    theirs = graph.hop_edges(hop.number, np.flatnonzero(is_new).astype(np.int32))
    theirs = theirs.where(np.lexsort((rng.random(len(theirs.sources)), theirs.sources)))
    is_given = np.arange(len(theirs.sources)) - theirs.sources.searchsorted(theirs.sources) < NEWCOMER_LINKS

    whole = Graph.from_edges(graph.schema, graph.nodes, settled | {ranked: EdgeList.joined([settled[ranked], theirs])})
    edges, given = whole.edges(ranked), theirs.where(is_given)
    is_hidden = is_new[edges.sources] & (
        sp.csr_array((given.weights, given[:2]), whole.matrix(hop.number).shape)[edges[:2]] == 0
    )
    exam = Exam(whole, hop, is_hidden, rng)
    before = trained(Graph.from_edges(graph.schema, graph.nodes, settled), hop, threads)
    print_row(
        "as fresh edges",
        *exam.of_view(before.patched(graph.schema, pa.concat_tables(edge_changes(graph, ranked, given)))),
    )
    print_row("retrained", *exam.of_view(trained(exam.seen, hop, threads)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("edges", type=Path)
    parser.add_argument("edge_type")
    parser.add_argument("--directed", action="append", default=[], help="an edge type that has a direction")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--peers", action="store_true")
    parser.add_argument("--newcomers", action="store_true")
    args = parser.parse_args()
    graph, rng = read_graph(args.edges, args.directed), np.random.default_rng(args.seed)
    graph.schema.check_edge_type(args.edge_type)
    hop = next(hop for hop in graph.schema.hops.values() if hop.edge_type == args.edge_type)
    print_header("", "NDCG@10", "recall@100", "MAP")
    if args.newcomers:
        compare_newcomers(graph, hop, rng, args.threads)
    else:
        compare_methods(graph, hop, rng, args.threads, args.peers)


if __name__ == "__main__":
    main()
