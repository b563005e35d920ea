"""How well new items are ranked. EDGES is a five-column file, and NODES has the columns type, id and name.

`arrivals` trains without 15% of the items, adds them with only their names and side edges, and ranks them for each
node that in truth links to some. Its peer is a ridge regression from TF-IDF to each node's links, with the
regularization that does best on the test.

`replay` needs times. It trains on the first 80% of the log, with and without the names, which every item has from the
start, and asks what comes next as the rest streams in. A new item is one that had no event at training.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.kernel_ridge import KernelRidge

from benchmarks.tables import print_header, print_row
from hinsight.local.graph import LocalGraph
from hinsight_core.arrays import Bools, Ints
from hinsight_core.graph.adjacency import EdgeList
from hinsight_core.graph.building import build_graph
from hinsight_core.graph.changes import Action, changes
from hinsight_core.graph.graph import Graph
from hinsight_core.graph.schema import Hop
from hinsight_core.metrics import interval, ndcg_at, ndcg_each
from hinsight_core.model.request import TrainingRequest
from hinsight_core.model.training import train_model
from hinsight_core.model.view import View
from hinsight_core.progress import finish
from hinsight_core.ranking.config import LinksConfig
from hinsight_core.ranking.queries import Subject, unlinked
from hinsight_core.selection import Selection

ARRIVING_SHARE = 0.15
TRAINED_SHARE = 0.8
QUESTIONS = 1000
K = 10


def trained(graph: Graph, hop: Hop, seed: int) -> View:
    request = TrainingRequest(links=LinksConfig(edge_types=(hop.edge_type,)), seed=seed)
    return View(finish(train_model(graph, request, threads=1)).model)


def edge_changes(graph: Graph, hop: Hop, edges: EdgeList, times: np.ndarray | None = None) -> pa.Table:
    types = {"edge_type": hop.edge_type, "source_type": hop.source_type, "target_type": hop.target_type}
    source = pa.array(graph.nodes[hop.source_type].ids(edges.sources), pa.string())
    target = pa.array(graph.nodes[hop.target_type].ids(edges.targets), pa.string())
    return changes(Action.SET_EDGE, **types, source=source, target=target, weight=edges.weights, time=times)


def padded(hits: list[Bools]) -> Bools:
    return np.array([np.pad(each, (0, K - len(each))) for each in hits])


def arrivals(local: LocalGraph, hop: Hop, seed: int) -> None:
    graph, log, rng = local.build(), pa.concat_tables(local._log), np.random.default_rng(seed)
    items, links = graph.nodes[hop.target_type], graph.matrix(hop.number).sign()
    is_new = (rng.random(len(items)) < ARRIVING_SHARE) & (graph.degrees(hop.reverse) > 0)
    new_ids = items.ids(np.flatnonzero(is_new).astype(np.int32))
    is_late = np.zeros(len(log), np.bool_)
    for end in ("source", "target"):
        is_late |= np.array(
            pc.and_(pc.equal(log[f"{end}_type"], hop.target_type), pc.is_in(log[end], pa.array(new_ids)))
        )
    is_side = np.array(pc.not_equal(log["edge_type"], hop.edge_type))
    view = trained(build_graph(graph.schema, log.filter(~is_late)), hop, seed)
    view = view.patched(graph.schema, log.filter(is_late & is_side))

    seen, unseen = links[:, ~is_new], links[:, is_new]
    asked = rng.permutation(np.flatnonzero(seen.sum(axis=1) * unseen.sum(axis=1)))[:QUESTIONS].astype(np.int32)
    truth = unseen[asked].toarray() > 0
    column_of = {view.graph.nodes[hop.target_type].row(each): column for column, each in enumerate(new_ids)}
    selection = Selection(K, allowed=np.array(sorted(set(column_of) - {-1}), np.int32))
    hits = []
    for wanted, source in zip(truth, graph.nodes[hop.source_type].ids(asked), strict=True):
        ranked = view.links.rank(hop, Subject(view.graph.nodes[hop.source_type].row(source)), selection)
        hits.append(wanted[[column_of[row] for row in ranked.rows.tolist()]])

    content, peer = tf_idf(graph, hop), 0.0
    for regularization in (1, 3, 10):
        scores = KernelRidge(regularization).fit(content[~is_new], seen[asked].T.toarray()).predict(content[is_new]).T
        peer = max(peer, ndcg_at(np.take_along_axis(truth, np.argsort(-scores)[:, :K], 1), truth.sum(axis=1), K))
    print_header("Chance", "Ridge", "hinsight")
    print_row(truth.mean(), peer, ndcg_at(padded(hits), truth.sum(axis=1), K))


def tf_idf(graph: Graph, hop: Hop) -> csr_array:
    items, words = graph.nodes[hop.target_type], TfidfVectorizer().build_analyzer()
    terms = [words(name or "") for name in items.names(items.present())]
    for side in graph.schema.hops_from[hop.target_type]:
        if side.edge_type != hop.edge_type:
            for item, other in zip(*graph.hop_edges(side.number)[:2], strict=True):
                terms[item].append(f"{side.number}:{other}")
    return csr_array(TfidfVectorizer(analyzer=list, dtype=np.float32).fit_transform(terms))


def replay(graph: Graph, hop: Hop, seed: int) -> None:
    sources, targets, times = log = graph.hop_events(hop.number).oldest_first()
    start = int(times.searchsorted(times[int(TRAINED_SHARE * len(times))]))
    is_first = np.zeros(len(times), np.bool_)
    is_first[np.unique(sources.astype(np.int64) << 32 | targets, return_index=True)[1]] = True
    born = np.full(len(graph.nodes[hop.target_type]), len(times))
    np.minimum.at(born, targets, np.arange(len(times)))
    # A moment is a node's events at one time. It is asked for the targets that it had not chosen before.
    moments: dict[tuple[int, int], list[int]] = {}
    for at in start + np.flatnonzero(is_first[start:]):
        moments.setdefault((int(times.searchsorted(times[at])), int(sources[at])), []).append(int(targets[at]))
    asked = sorted(map(tuple, np.random.default_rng(seed).permutation(list(moments))[:QUESTIONS].tolist()))

    def shares(lists: list[Ints]) -> list[float]:
        """Of the items that are new, and of those that nobody had chosen yet. Each moment counts alike."""
        pairs = [(born[rows], known) for rows, (known, _) in zip(lists, asked, strict=True)]
        return list(np.mean([(np.mean(ages >= start), np.mean(ages >= known)) for ages, known in pairs], axis=0))

    wanted = [np.array(moments[each], np.int32) for each in asked]
    print_header("", "New items", "Not yet chosen", "Of the hits", "NDCG@10", "95% interval")
    print_row("Next events", *shares(wanted), "", "", "")
    nameless = {name: replace(nodes, name_texts=None, attributes={}) for name, nodes in graph.nodes.items()}
    for label, nodes in (("With content", graph.nodes), ("Without", nameless)):
        view, sent, lists = trained(replace(graph, nodes=nodes).before(times[start]), hop, seed), start, []
        for known, source in asked:
            if known > sent:
                events = log.where(slice(sent, known))
                edges = EdgeList(events.sources, events.targets, np.ones(known - sent, np.float32))
                view, sent = view.patched(graph.schema, edge_changes(graph, hop, edges, events.times)), known
            lists.append(view.links.rank(hop, Subject(source), unlinked(view.graph, hop, source, K)).rows)
        hits = padded([np.isin(rows, each) for rows, each in zip(lists, wanted, strict=True)])
        ndcgs = ndcg_each(hits, np.array([len(each) for each in wanted]), K)
        print_row(
            label,
            *shares(lists),
            float(np.mean(born[np.concatenate(lists)][hits.ravel()] >= start)),
            ndcgs.mean(),
            "{:.4f} to {:.4f}".format(*interval(ndcgs)),
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("task", choices=["arrivals", "replay"])
    parser.add_argument("edges", type=Path)
    parser.add_argument("nodes", type=Path)
    parser.add_argument("edge_type")
    parser.add_argument("--seed", type=int, default=0)
    args, local = parser.parse_args(), LocalGraph()
    local.upload(args.edges)
    local.upload_names(args.nodes)
    graph = local.build()
    hop = next(hop for hop in graph.schema.hops.values() if hop.edge_type == args.edge_type)
    if args.task == "arrivals":
        arrivals(local, hop, args.seed)
    else:
        replay(graph, hop, args.seed)


if __name__ == "__main__":
    main()
