"""Answers from the node vectors."""

from functools import partial
from typing import Any

import numpy as np

from hinsight.serving.describing import describe_node
from hinsight.serving.lists import similar_nodes
from hinsight.serving.questions import NeighborsBatch, NeighborsQuestion, VectorQuestion, VectorsQuestion
from hinsight.serving.replies import ListAnswer, ListsAnswer, Vector, VectorsAnswer
from hinsight.serving.rules import Scorer
from hinsight.serving.work import Work, answer_each, one_step
from hinsight_core.graph.nodes import Node
from hinsight_core.model.lineage import remembered_metapath
from hinsight_core.model.view import View

_VECTOR_SECONDS = 5e-5


def vector(view: View, question: VectorQuestion) -> Work[Vector]:
    return one_step(_VECTOR_SECONDS, _vector, view, question.node)


def vectors(view: View, question: VectorsQuestion) -> Work[VectorsAnswer]:
    answer = partial(one_step, _VECTOR_SECONDS, _vector, view)
    entries, errors = yield from answer_each(question.nodes, answer, lambda _: _VECTOR_SECONDS)
    return {"vectors": entries, "errors": errors}


def _vector(view: View, reference: str) -> Vector:
    node_vectors, node = view.hin2vec.vectors, view.graph.node(reference)
    # Left as an array, which is encoded faster and with only the digits that float32 has.
    values: Any = node_vectors.of(node.type, np.array([node.row], np.int32))[0]
    return {**describe_node(view.graph, node), "vector": values, "origin": node_vectors.origin(node)}


def neighbors(view: View, question: NeighborsQuestion | NeighborsBatch) -> Work[ListAnswer | ListsAnswer]:
    queries, text = view.hin2vec, question.metapath
    metapath = None if text is None else remembered_metapath(view.model, view.graph.schema, text)

    def scorer(node: Node, node_type: str) -> Scorer:
        return Scorer(
            lambda selection: queries.neighbors(node, node_type, selection, metapath),
            lambda selection: queries.cost(node, node_type, selection, metapath),
        )

    return similar_nodes(view, question, metapath, scorer)
