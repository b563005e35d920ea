"""The five query routes, each as GET for one node or pair and POST for a batch."""

from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, TypeVar

from fastapi import Response

from hinsight.api.routing import QUERIES, CurrentService, GraphName, json_body, json_reply, read_access, routes
from hinsight.api.service import Service
from hinsight.serving import links, relevance, replies, vectors
from hinsight.serving import questions as ask
from hinsight.serving.served import Served
from hinsight_core.errors import NotQuick

Asked = TypeVar("Asked", bound=ask.Question)

router = routes(QUERIES)


async def _answer(
    service: Service, graph: str, question: Asked, answer: Callable[[Served, Asked, bool], object]
) -> Response:
    """Quick work runs on the event loop, since a thread would cost as much again. The rest must not hold it up."""
    place = graph, question.model, question.min_revision
    served = service.catalog.at_hand(*place) or await service.catalog.fetch(*place)
    if service.is_warm:
        with suppress(NotQuick):
            return json_reply(answer(served, question, True))
    return json_reply(await service.in_query_thread(answer, served, question, False))


@router.get("/links", response_model=replies.ListReply)
async def get_links(
    service: CurrentService, graph: GraphName, query: Annotated[ask.LinksQuestion, read_access(ask.LinksQuestion)]
) -> Response:
    """Recommend: the nodes that a node is most likely to link to next, leaving out those that it is linked to."""
    return await _answer(service, graph, query, links.links)


@router.get("/neighbors", response_model=replies.ListReply)
async def get_neighbors(
    service: CurrentService,
    graph: GraphName,
    query: Annotated[ask.NeighborsQuestion, read_access(ask.NeighborsQuestion)],
) -> Response:
    """The nodes whose vectors are nearest to a node's, by cosine."""
    return await _answer(service, graph, query, vectors.neighbors)


@router.get("/vectors", response_model=replies.VectorReply)
async def get_vector(
    service: CurrentService, graph: GraphName, query: Annotated[ask.VectorQuestion, read_access(ask.VectorQuestion)]
) -> Response:
    """A node's HIN2Vec vector."""
    return await _answer(service, graph, query, vectors.vector)


@router.get("/relevance", response_model=replies.RelevanceReply)
async def get_relevance(
    service: CurrentService,
    graph: GraphName,
    query: Annotated[ask.RelevanceQuestion, read_access(ask.RelevanceQuestion)],
) -> Response:
    """How relevant two nodes are to each other, and what each meta-path contributes."""
    return await _answer(service, graph, query, relevance.relevance)


@router.get("/related", response_model=replies.ListReply)
async def get_related(
    service: CurrentService, graph: GraphName, query: Annotated[ask.RelatedQuestion, read_access(ask.RelatedQuestion)]
) -> Response:
    """The nodes that are most relevant to a node."""
    return await _answer(service, graph, query, relevance.related)


@router.post("/links", response_model=replies.ListsReply, dependencies=[read_access()])
async def batch_links(
    service: CurrentService, graph: GraphName, body: Annotated[ask.LinksBatch, json_body(ask.LinksBatch)]
) -> Response:
    """Recommend for many nodes, or for an anonymous visitor's history."""
    return await _answer(service, graph, body, links.links)


@router.post("/neighbors", response_model=replies.ListsReply, dependencies=[read_access()])
async def batch_neighbors(
    service: CurrentService, graph: GraphName, body: Annotated[ask.NeighborsBatch, json_body(ask.NeighborsBatch)]
) -> Response:
    """The nearest neighbours of many nodes."""
    return await _answer(service, graph, body, vectors.neighbors)


@router.post("/vectors", response_model=replies.VectorsReply, dependencies=[read_access()])
async def batch_vectors(
    service: CurrentService, graph: GraphName, body: Annotated[ask.VectorsQuestion, json_body(ask.VectorsQuestion)]
) -> Response:
    """The vectors of many nodes."""
    return await _answer(service, graph, body, vectors.vectors)


@router.post("/relevance", response_model=replies.ScoresReply, dependencies=[read_access()])
async def batch_relevance(
    service: CurrentService, graph: GraphName, body: Annotated[ask.RelevanceBatch, json_body(ask.RelevanceBatch)]
) -> Response:
    """The relevance of many pairs."""
    return await _answer(service, graph, body, relevance.scores)


@router.post("/related", response_model=replies.ListsReply, dependencies=[read_access()])
async def batch_related(
    service: CurrentService, graph: GraphName, body: Annotated[ask.RelatedBatch, json_body(ask.RelatedBatch)]
) -> Response:
    """The most relevant nodes for each of many nodes."""
    return await _answer(service, graph, body, relevance.related)
