"""Answers from the node vectors."""

from typing import Any

import numpy as np

from hinsight.serving.describing import answer_each, describe_node, stamp
from hinsight.serving.lists import similar_nodes
from hinsight.serving.questions import NeighborsBatch, NeighborsQuestion, VectorQuestion, VectorsQuestion
from hinsight.serving.replies import ListReply, ListsReply, Vector, VectorReply, VectorsReply
from hinsight.serving.served import Served
from hinsight_core.errors import NotQuick
from hinsight_core.graph.graph import Graph
from hinsight_core.graph.metapath import parse_metapath
from hinsight_core.graph.nodes import Node
from hinsight_core.hin2vec.vectors import NodeVectors
from hinsight_core.selection import Ranked, Selection

_QUICK_NODES = 20


def vector(served: Served, question: VectorQuestion, hurry: bool) -> VectorReply:
    return {**stamp(served), **_vector(served.view.graph, served.view.hin2vec.vectors, question.node)}


def vectors(served: Served, question: VectorsQuestion, hurry: bool) -> VectorsReply:
    if hurry and len(question.nodes) > _QUICK_NODES:
        raise NotQuick
    graph, node_vectors = served.view.graph, served.view.hin2vec.vectors
    entries, errors = answer_each(question.nodes, lambda reference: _vector(graph, node_vectors, reference))
    return {**stamp(served), "vectors": entries, "errors": errors}


def _vector(graph: Graph, node_vectors: NodeVectors, reference: str) -> Vector:
    node = graph.node(reference)
    # Left as an array, which is encoded faster and with only the digits that float32 has.
    values: Any = node_vectors.of(node.type, np.array([node.row], np.int32))[0]
    return {**describe_node(graph, node), "vector": values, "origin": node_vectors.origin(node)}


def neighbors(served: Served, question: NeighborsQuestion | NeighborsBatch, hurry: bool) -> ListReply | ListsReply:
    queries = served.view.hin2vec
    metapath = None if question.metapath is None else parse_metapath(served.view.graph.schema, question.metapath)

    def rank(node: Node, node_type: str, selection: Selection) -> Ranked:
        return queries.neighbors(node, node_type, selection, metapath)

    return similar_nodes(served, question, metapath, rank, hurry)
