"""Time PReP's default fit and its queries: on EDGES, if given, and then on a generated shop graph with hubs."""

import argparse
import os
import resource
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
from prep_graphs import fitted, print_header, print_row, read_graph

from hinsight_core.graph.adjacency import EdgeList, last_of_each_pair
from hinsight_core.graph.graph import Graph
from hinsight_core.graph.nodes import Node, Nodes
from hinsight_core.graph.schema import Relation, Schema
from hinsight_core.prep.queries import PrepQueries, Scoring
from hinsight_core.selection import Selection

PAIRS = 300
LISTS = 21


def shop(nodes: int, rng: np.random.Generator) -> Graph:
    """About ten edges a node. A fifth of the users live in one city, and a few items sell to very many."""
    users, items = nodes * 7 // 10, nodes * 3 // 10
    sizes = {"category": 20, "city": 200, "item": items, "user": users}

    def skewed(name: str, count: int) -> np.ndarray:
        return sizes[name] * rng.random(count) ** 3.3

    ends = {
        Relation("bought", "user", "item"): (rng.integers(users, size=8 * nodes), skewed("item", 8 * nodes)),
        Relation("follows", "user", "user", directed=True): (rng.integers(users, size=nodes), skewed("user", nodes)),
        Relation("in", "item", "category"): (np.arange(items), skewed("category", items)),
        Relation("lives_in", "user", "city"): (np.arange(users), skewed("city", users)),
    }
    edges = {
        relation: last_of_each_pair(EdgeList(*np.array(pair, np.int32), np.ones(len(pair[0]), np.float32)))
        for relation, pair in ends.items()
    }
    ids = {name: Nodes.build(pa.array([f"{row:09}" for row in range(size)])) for name, size in sizes.items()}
    return Graph.from_edges(Schema(tuple(sizes), tuple(edges)), ids, edges)


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def query_times(queries: PrepQueries, types: tuple[str, str]) -> tuple[float, float]:
    """The median milliseconds of a random pair and of a top 10."""
    rng = np.random.default_rng(0)
    sources, targets = (
        [Node(name, row) for row in rng.integers(len(queries.graph.nodes[name]), size=PAIRS).tolist()] for name in types
    )
    pairs = [seconds(partial(queries.relevance, *pair, Scoring())) for pair in zip(sources, targets, strict=True)]
    lists = [seconds(partial(queries.related, node, types[1], Selection(10), Scoring())) for node in sources[:LISTS]]
    return 1e3 * float(np.median(pairs)), 1e3 * float(np.median(lists))


def measure(name: str, graph: Graph, threads: int) -> None:
    start, start_cpu = time.perf_counter(), time.process_time()
    queries = fitted(graph, threads)
    wall, cpu = time.perf_counter() - start, time.process_time() - start_cpu
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"\n{name}: {sum(map(len, graph.nodes.values())):,} nodes, {len(graph.adjacency.targets) // 2:,} edges")
    print(f"Fitted in {wall:.1f} s ({cpu:.1f} CPU s). The process has peaked at {peak / 1e9:.2f} GB.\n")
    print_header("Types", "Meta-paths", "Pair, ms", "Top 10, ms")
    for types, pair in queries.model.by_types.items():
        print_row(" to ".join(types), str(len(pair.metapaths)), *(f"{ms:.2f}" for ms in query_times(queries, types)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("edges", type=Path, nargs="?")
    parser.add_argument("--directed", action="append", default=[], metavar="EDGE_TYPE")
    parser.add_argument("--nodes", type=int, default=1_000_000, help="of the generated graph; 0 skips it")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    args = parser.parse_args()
    rng = np.random.default_rng(0)
    query_times(fitted(shop(200, rng)), ("user", "item"))  # Compiles the kernels.
    if args.edges:
        measure(str(args.edges), read_graph(args.edges, args.directed), args.threads)
    if args.nodes:
        measure("Generated", shop(args.nodes, rng), args.threads)


if __name__ == "__main__":
    main()
