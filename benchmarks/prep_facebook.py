"""The PReP paper's Facebook table: tell which members of an ego network are friends.

EDGES holds SNAP's ten ego-Facebook networks in the five-column format, kept apart: each has its own users and profile
values, and a user whose id ends in `-ego` with a `friend` edge to each member. Figures are averaged over the networks
by their numbers of pairs, as in the paper's `tot.` rows.
"""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.metrics import auc, precision_recall_curve, roc_auc_score
from sklearn.preprocessing import normalize

from benchmarks.graphs import read_graph
from benchmarks.prep_variants import VARIANTS, fitted
from benchmarks.tables import print_header, print_row
from hinsight_core.arrays import Bools, Doubles, Ints
from hinsight_core.graph.graph import Graph
from hinsight_core.graph.metapath import parse_metapath
from hinsight_core.prep.baselines import weights_from
from hinsight_core.prep.config import Measure
from hinsight_core.prep.queries import PrepQueries, Scoring
from hinsight_core.prep.simrank import DECAY, MOVES

BASELINES: dict[Measure, str] = {
    "pathcount": "PathCount",
    "pathsim": "PathSim",
    "joinsim": "JoinSim",
    "simrank": "SimRank",
}


class Network(NamedTuple):
    sources: Ints
    targets: Ints
    are_friends: Bools


def networks_of(graph: Graph) -> list[Network]:
    friends = graph.matrix(parse_metapath(graph.schema, "user-user").numbers[0])
    users, networks = graph.nodes["user"], []
    for ego in (row for row in range(len(users)) if users.id(row).endswith("-ego")):
        members = friends[[ego]].indices.astype(np.int32)
        sources, targets = members[np.array(np.triu_indices(len(members), 1))]
        networks.append(Network(sources, targets, friends[sources, targets] > 0))
    return networks


def scored(queries: PrepQueries, scoring: Scoring, network: Network) -> Doubles:
    return queries.scores("user", "user", network.sources, network.targets, scoring)


def summed(queries: PrepQueries, measure: Measure, networks: list[Network]) -> dict[str, list[Doubles]]:
    scorings = [Scoring(measure, metapath) for metapath in queries.model.by_types["user", "user"].metapaths]
    return weighted([np.column_stack([scored(queries, each, network) for each in scorings]) for network in networks])


def exact_simrank(graph: Graph, metapaths: list[str], decay: float, network: Network) -> Doubles:
    """(pairs, meta-paths), by SimRank's recursion on the dense matrices of one network."""
    members = np.union1d(network.sources, network.targets)
    users = np.union1d(members, graph.matrix(parse_metapath(graph.schema, "user-user").numbers[0])[members].indices)
    columns = []
    for text in metapaths:
        edges = graph.matrix(parse_metapath(graph.schema, text).numbers[0])[users].sign()
        out, back = normalize(edges, "l1"), normalize(edges.T.tocsr(), "l1")
        scores = np.eye(len(users), dtype=np.float32)
        for _ in range(MOVES):
            scores = decay * (out @ (back @ (out @ (back @ scores)).T))
            np.fill_diagonal(scores, 1)
        columns.append(scores[users.searchsorted(network.sources), users.searchsorted(network.targets)])
    return np.column_stack(columns).astype(np.float64)


def weighted(values: list[Doubles]) -> dict[str, list[Doubles]]:
    """By weighting. The paper takes the moments over the pairs that lie within a network, not over the whole graph."""
    pooled = np.vstack(values)
    weights = weights_from(pooled.mean(axis=0), (pooled**2).mean(axis=0))
    return {weighting: [each @ weights[weighting] for each in values] for weighting in weights}


def areas(networks: list[Network], scores: list[Doubles]) -> Doubles:
    figures = []
    for network, each in zip(networks, scores, strict=True):
        precision, recall, _ = precision_recall_curve(network.are_friends, each)
        figures.append((roc_auc_score(network.are_friends, each), auc(recall, precision)))
    return np.average(figures, axis=0, weights=[len(each) for each in scores])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("edges", type=Path)
    graph = read_graph(parser.parse_args().edges)
    networks, metapaths = networks_of(graph), [f"user-{middle}-user" for middle in graph.schema.node_types]

    def report(name: str, score: Callable[[Network], Doubles]) -> None:
        print_row(name, *areas(networks, [score(network) for network in networks]))

    print_header("Measure", "ROC-AUC", "AUPRC")
    queries = fitted(graph, metapaths=metapaths)
    baselines = {name: summed(queries, measure, networks) for measure, name in BASELINES.items()}
    for decay in (DECAY, 0.5):
        values = [exact_simrank(graph, metapaths, decay, network) for network in networks]
        baselines[f"SimRank, exact, decay {decay}"] = weighted(values)
    for name, sums in baselines.items():
        for weighting, label in (("mean", "Mean"), ("sd", "SD")):
            print_row(f"{name}, {label}", *areas(networks, sums[weighting]))
    common_friends = Scoring("pathcount", parse_metapath(graph.schema, "user-user-user"))
    report("Common friends alone", partial(scored, queries, common_friends))
    for name, options in VARIANTS.items():
        report(name, partial(scored, fitted(graph, metapaths=metapaths, **options), Scoring()))


if __name__ == "__main__":
    main()
