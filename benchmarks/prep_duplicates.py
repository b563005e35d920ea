"""Duplicate finding: deal some nodes' edges between them and a twin, and rank the twin among all nodes of the type."""

import argparse
from pathlib import Path

import numpy as np
import pyarrow as pa

from benchmarks.graphs import read_graph
from benchmarks.prep_variants import VARIANTS, fitted
from benchmarks.tables import print_header, print_row
from hinsight_core.arrays import Ints
from hinsight_core.graph.adjacency import EdgeList
from hinsight_core.graph.graph import Graph
from hinsight_core.graph.nodes import Nodes
from hinsight_core.prep.queries import PrepQueries, Scoring

MOST_TWINS = 200
FEWEST_EDGES = 6


def with_twins(graph: Graph, node_type: str, rng: np.random.Generator) -> tuple[Graph, Ints, Ints]:
    """The graph in which each chosen node has given half of its edges to a twin, the chosen rows, and their twins."""
    row_count = len(graph.nodes[node_type])
    degrees = sum(graph.degrees(hop.number) for hop in graph.schema.hops_from[node_type])
    chosen = rng.permutation(np.flatnonzero(degrees >= FEWEST_EDGES))[:MOST_TWINS].astype(np.int32)
    twins = np.arange(row_count, row_count + len(chosen), dtype=np.int32)
    edges: dict = {relation: EdgeList(*map(np.copy, graph.edges(relation))) for relation in graph.schema.relations}
    ends = [each.sources for relation, each in edges.items() if relation.source_type == node_type]
    ends += [each.targets for relation, each in edges.items() if relation.target_type == node_type]
    for row, twin in zip(chosen, twins, strict=True):
        places = [(end, place) for end in ends for place in np.flatnonzero(end == row)]
        for dealt in rng.permutation(len(places))[::2]:
            end, place = places[dealt]
            end[place] = twin
    numbered = Nodes.build(pa.array([f"{row:09}" for row in range(row_count + len(twins))]))
    return Graph.from_edges(graph.schema, graph.nodes | {node_type: numbered}, edges), chosen, twins


def mean_reciprocal_rank(queries: PrepQueries, node_type: str, chosen: Ints, twins: Ints, scoring: Scoring) -> float:
    """A twin that ties with others takes the middle of their places."""
    rows, ranks = np.arange(len(queries.graph.nodes[node_type]), dtype=np.int32), []
    for row, twin in zip(chosen, twins, strict=True):
        scores = queries.scores(node_type, node_type, np.full_like(rows, row), rows, scoring)
        others = np.delete(scores, [row, twin])
        ranks.append(1 + np.sum(others > scores[twin]) + np.sum(others == scores[twin]) / 2)
    return float(np.mean(1 / np.array(ranks)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("edges", type=Path)
    parser.add_argument("type", help="the type of the nodes to split")
    parser.add_argument("--metapath", action="append", help="by default they are found from the schema")
    parser.add_argument("--directed", action="append", default=[], metavar="EDGE_TYPE")
    args = parser.parse_args()
    graph, chosen, twins = with_twins(read_graph(args.edges, args.directed), args.type, np.random.default_rng(0))
    queries = fitted(graph, metapaths=args.metapath)
    metapaths = [str(metapath) for metapath in queries.model.by_types[args.type, args.type].metapaths]
    print(f"{len(twins)} twins among {len(graph.nodes[args.type]):,} nodes, by", *metapaths, sep="\n  ")

    print_header("Measure", "MRR")
    for name, measure in (("PathCount", "pathcount"), ("PathSim", "pathsim"), ("JoinSim", "joinsim")):
        print_row(f"{name}, SD", mean_reciprocal_rank(queries, args.type, chosen, twins, Scoring(measure)))
    for name, options in VARIANTS.items():
        variant = fitted(graph, metapaths=metapaths, **options)
        print_row(name, mean_reciprocal_rank(variant, args.type, chosen, twins, Scoring()))


if __name__ == "__main__":
    main()
