"""Train on the first 80% of a log, stream in the rest, and ask before an event what comes next.

A moment is what one node chose at one time. Up to three are taken from each node that has a past, and 2,000 in all.
Targets that nobody had chosen before are not asked for. With --repeats, choosing a target again counts too.
"""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np

from benchmarks.content_new_items import TRAINED_SHARE, K, edge_changes, padded, trained
from benchmarks.graphs import read_graph
from benchmarks.tables import print_header, print_row
from hinsight_core.arrays import Ints
from hinsight_core.graph.adjacency import EdgeList
from hinsight_core.graph.timelines import EventList
from hinsight_core.metrics import interval, ndcg_each
from hinsight_core.ranking.config import Method
from hinsight_core.ranking.queries import Subject, unlinked
from hinsight_core.selection import Selection

MOMENTS = 2000
PER_NODE = 3
METHODS: tuple[Method, ...] = ("ranker", "trending", "popularity")


def moments(log: EventList, start: int, repeats: bool, rng: np.random.Generator) -> list[tuple[int, int, Ints]]:
    """How many events came before each, its node, and what that chose."""
    firsts: dict[object, int] = {}
    wanted: dict[int, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    knowns = log.times.searchsorted(log.times).tolist()
    for node, target, known in zip(log.sources.tolist(), log.targets.tolist(), knowns, strict=True):
        keys = ("node", node), ("target", target), (node, target)
        has_past, is_known, is_repeat = (firsts.setdefault(key, known) < known for key in keys)
        if known >= start and has_past and is_known and (repeats or not is_repeat):
            wanted[node][known].append(target)
    found = [(known, node) for node, own in wanted.items() for known in rng.permutation(list(own))[:PER_NODE].tolist()]
    return [
        (known, node, np.array(wanted[node][known]))
        for known, node in sorted(rng.permutation(found)[:MOMENTS].tolist())
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("edges", type=Path)
    parser.add_argument("edge_type")
    parser.add_argument("--directed", action="append", default=[], help="an edge type that has a direction")
    parser.add_argument("--repeats", action="store_true")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    graph = read_graph(args.edges, args.directed)
    graph.schema.check_edge_type(args.edge_type)
    hop = next(hop for hop in graph.schema.hops.values() if hop.edge_type == args.edge_type)
    log = graph.hop_events(hop.number).oldest_first()
    sent = int(log.times.searchsorted(log.times[int(TRAINED_SHARE * len(log.times))]))
    asked = moments(log, sent, args.repeats, np.random.default_rng(args.seed))
    view, hits = trained(graph.before(log.times[sent]), hop, args.seed), defaultdict(list)
    for known, node, wanted in asked:
        if known > sent:
            sources, targets, times = log.where(slice(sent, known))
            edges = EdgeList(sources, targets, np.ones(len(times), np.float32))
            view, sent = view.patched(graph.schema, edge_changes(graph, hop, edges, times)), known
        selection = Selection(K) if args.repeats else unlinked(view.graph, hop, node, K)
        for method in METHODS:
            hits[method].append(np.isin(view.links.rank(hop, Subject(node), selection, method).rows, wanted))
    print_header("", "NDCG@10", "95% interval")
    for method, own in hits.items():
        each = ndcg_each(padded(own), np.array([len(wanted) for *_, wanted in asked]), K)
        print_row(method, each.mean(), "{:.3f} to {:.3f}".format(*interval(each)))


if __name__ == "__main__":
    main()
