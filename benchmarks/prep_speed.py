"""Time PReP's default fit and its queries. GRAPH is a five-column edge file, or a number of edges to generate."""

import argparse
import os
import resource
import sys
import time
from collections.abc import Callable
from functools import partial

import numpy as np

from benchmarks.graphs import read_graph
from benchmarks.prep_variants import fitted
from benchmarks.tables import print_header, print_row
from hinsight_core.graph.graph import Graph
from hinsight_core.graph.nodes import Node
from hinsight_core.prep.queries import PrepQueries, Scoring
from hinsight_core.selection import Selection

PAIRS = 300
LISTS = 21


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
    parser.add_argument("graph")
    parser.add_argument("--directed", action="append", default=[], metavar="EDGE_TYPE")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    args = parser.parse_args()
    query_times(fitted(read_graph("2000")), ("user", "item"))  # Compiles the kernels.
    measure(args.graph, read_graph(args.graph, args.directed), args.threads)


if __name__ == "__main__":
    main()
