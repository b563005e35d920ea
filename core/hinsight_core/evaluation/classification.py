"""Node classification: how well a linear SVM tells a node's labels from its vector."""

from dataclasses import dataclass

import numpy as np

from hinsight_core.arrays import Bools, Floats, Ints
from hinsight_core.errors import InvalidInput, listing
from hinsight_core.evaluation.svm import FOLDS, fit_svm, folds, rescaled
from hinsight_core.graph.adjacency import EdgeList
from hinsight_core.graph.graph import Graph
from hinsight_core.progress import Progress, Training

MOST_LABELS = 200
MOST_NODES = 50_000


@dataclass(frozen=True)
class ClassificationScores:
    nodes: int
    labels: int
    micro_f1: float
    weighted_f1: float  # The mean over labels, by their number of nodes.
    macro_f1: float
    top_k_micro_f1: float  # When the classifier is told how many labels each node has.


def labelled_nodes(
    graph: Graph, learned: Graph, label_edge_type: str, node_type: str | None, rng: np.random.Generator
) -> tuple[str, Ints, Bools]:
    """The type and rows of the nodes that have a label and an edge in `learned`, and their labels: (rows, labels)."""
    graph.schema.check_edge_type(label_edge_type)
    hops = [hop for hop in graph.schema.hops.values() if hop.edge_type == label_edge_type]
    ends = sorted({hop.source_type for hop in hops})
    # Labels are fewer than the things that they label.
    node_type = node_type or max(ends, key=lambda name: len(graph.nodes[name]))
    if node_type not in ends:
        raise InvalidInput(f"No {label_edge_type} edge touches a {node_type}; choose from {listing(ends)}.")

    has_edge = np.any([learned.degrees(hop.number) for hop in graph.schema.hops_from[node_type]], axis=0)
    parts, label_count = [], 0
    for hop in hops:
        if hop.source_type == node_type and hop.direction != "in":
            edges = graph.hop_edges(hop.number)
            edges = edges.where(has_edge[edges.sources] & (edges.weights > 0))
            parts.append(edges._replace(targets=edges.targets + label_count))
            label_count += len(graph.nodes[hop.target_type])
    edges = EdgeList.joined(parts)
    rows = np.unique(edges.sources)
    rows = np.sort(rng.permutation(rows)[:MOST_NODES])
    edges = edges.where(np.isin(edges.sources, rows))

    sizes = np.bincount(edges.targets, minlength=label_count)
    usable = np.flatnonzero((sizes >= FOLDS) & (sizes <= len(rows) - FOLDS))
    labels = np.sort(usable[np.argsort(-sizes[usable], kind="stable")[:MOST_LABELS]])
    if not len(labels):
        raise InvalidInput(
            f"No label of {label_edge_type} has {FOLDS} {node_type} nodes with it and {FOLDS} without it that also "
            "have other edges to learn from. Choose another edge type as the labels, or another node type."
        )
    edges = edges.where(np.isin(edges.targets, labels))
    truth = np.zeros((len(rows), len(labels)), np.bool_)
    truth[np.searchsorted(rows, edges.sources), np.searchsorted(labels, edges.targets)] = True
    return node_type, rows, truth


def classify(vectors: Floats, truth: Bools, rng: np.random.Generator) -> Training[ClassificationScores]:
    """Cross-validate one SVM for each label."""
    features = rescaled(vectors).astype(np.float64)
    margins = np.empty(truth.shape)
    for fold, is_tested in enumerate(folds(len(truth), rng)):
        known, tested = features[~is_tested], features[is_tested]
        for label in range(truth.shape[1]):
            yield Progress("classifying", (fold + label / truth.shape[1]) / FOLDS)
            weights, bias = fit_svm(known, truth[~is_tested, label])
            margins[is_tested, label] = tested @ weights + bias

    predicted, sizes = margins > 0, truth.sum(axis=0)
    twice_right, totals = 2 * (predicted & truth).sum(axis=0), predicted.sum(axis=0) + sizes
    is_top = (-margins).argsort(axis=1).argsort(axis=1) < truth.sum(axis=1, keepdims=True)
    return ClassificationScores(
        nodes=len(truth),
        labels=len(sizes),
        micro_f1=float(twice_right.sum() / totals.sum()),
        weighted_f1=float(np.average(twice_right / totals, weights=sizes)),
        macro_f1=float(np.mean(twice_right / totals)),
        top_k_micro_f1=float(is_top[truth].mean()),
    )
