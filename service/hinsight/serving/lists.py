"""What the three list queries share: one node or a batch, filters and pages."""

from collections.abc import Callable, Sequence

import numpy as np

from hinsight.serving.describing import answer_each, describe_items, describe_node, stamp
from hinsight.serving.filters import Filters
from hinsight.serving.questions import (
    GetList,
    NeighborsBatch,
    NeighborsQuestion,
    PostList,
    RelatedBatch,
    RelatedQuestion,
)
from hinsight.serving.replies import ListReply, ListsReply, Result
from hinsight.serving.served import Served
from hinsight_core.arrays import NO_ROWS, Ints
from hinsight_core.errors import NotQuick
from hinsight_core.graph.metapath import MetaPath
from hinsight_core.graph.nodes import Node
from hinsight_core.selection import Ranked, Selection

_QUICK_ITEMS = 200

# Gives the list for a node written `type:id`.
Lister = Callable[[str], Result]


def one_list(served: Served, question: GetList, filters: Filters, lister: Lister) -> ListReply:
    if filters.hurry and question.k > _QUICK_ITEMS:
        raise NotQuick
    return {**stamp(served), **lister(question.node), "unknown": filters.unknown}


def many_lists(
    served: Served, question: PostList, nodes: Sequence[str], filters: Filters, lister: Lister
) -> ListsReply:
    if filters.hurry and (len(nodes) > 1 or question.k > _QUICK_ITEMS):
        raise NotQuick
    results, errors = answer_each(nodes, lister)
    return {**stamp(served), "results": results, "errors": errors, "unknown": filters.unknown}


def itself(node: Node, node_type: str) -> Ints:
    """The row that keeps a node out of its own list."""
    return np.array([node.row], np.int32) if node.type == node_type else NO_ROWS


def similar_nodes(
    served: Served,
    question: NeighborsQuestion | NeighborsBatch | RelatedQuestion | RelatedBatch,
    metapath: MetaPath | None,
    rank: Callable[[Node, str, Selection], Ranked],
    hurry: bool,
) -> ListReply | ListsReply:
    """Answer `neighbors` or `related`, which differ only in how they `rank`."""
    graph, filters = served.view.graph, Filters(served.view.graph, question, hurry)
    if question.type is not None:
        graph.schema.check_node_type(question.type)

    def lister(reference: str) -> Result:
        node = graph.node(reference)
        node_type = question.type or _far_end(node, metapath)
        rows, scores = rank(node, node_type, filters.selection(node_type, itself(node, node_type)))
        items = describe_items(graph, node_type, rows[question.offset :], scores[question.offset :])
        return {"node": describe_node(graph, node), "origin": served.view.origin(node), "items": items}

    if isinstance(question, GetList):
        return one_list(served, question, filters, lister)
    return many_lists(served, question, question.nodes, filters, lister)


def _far_end(node: Node, metapath: MetaPath | None) -> str:
    if metapath is None:
        return node.type
    return metapath.target_type if metapath.source_type == node.type else metapath.source_type
