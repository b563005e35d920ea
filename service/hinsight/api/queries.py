"""The five query routes, each as GET for one node or pair and POST for a batch."""

from collections.abc import Callable
from contextlib import AsyncExitStack
from typing import Annotated, Any, TypeVar

from fastapi import Request, Response

from hinsight.api.memory import SMALL_BYTES, HeldReply
from hinsight.api.routing import json_body, read_access, routes, service_of
from hinsight.serving import links, relevance, replies, vectors
from hinsight.serving import questions as ask
from hinsight.serving.describing import to_json
from hinsight.serving.work import Work
from hinsight_core.model.view import View

Asked = TypeVar("Asked", bound=ask.Question)

router = routes("Queries")

# About what each adds to a reply.
_ITEM_BYTES, _VECTOR_BYTES, _EXPLANATION_BYTES = 120, 3000, 4000


async def _answer(request: Request, question: Asked, answer: Callable[[View, Asked], Work[Any]]) -> Response:
    service, place = service_of(request), (question.model, question.min_revision)
    served = service.catalog.at_hand(request.path_params["graph"], *place) or await service.model(request, *place)
    answered = await service.queries.run(request, answer(served.view, question))
    reply = {"model": served.model_id, "revision": served.revision, "stale": served.stale, **answered}
    return Response(to_json(reply), media_type="application/json")


async def _answer_batch(
    request: Request, question: Asked, answer: Callable[[View, Asked], Work[Any]], reply_bytes: int
) -> Response:
    if reply_bytes <= SMALL_BYTES:
        return await _answer(request, question, answer)
    service = service_of(request)
    service.queries.deadline(request)
    async with AsyncExitStack() as held:
        await held.enter_async_context(service.replies.held(reply_bytes))
        return HeldReply(bytes((await _answer(request, question, answer)).body), held.pop_all())


def _list_bytes(question: ask.PostList) -> int:
    fields = 10 if "*" in question.fields else len(question.fields)
    is_explained = isinstance(question, ask.LinksBatch) and question.explain
    return question.k * (_ITEM_BYTES * (1 + fields) + _EXPLANATION_BYTES * is_explained)


@router.get("/links", response_model=replies.ListReply)
async def get_links(request: Request, query: Annotated[ask.LinksQuestion, read_access(ask.LinksQuestion)]) -> Response:
    """Recommend: the nodes that a node is most likely to link to next, leaving out those that it is linked to."""
    return await _answer(request, query, links.links)


@router.get("/neighbors", response_model=replies.ListReply)
async def get_neighbors(
    request: Request, query: Annotated[ask.NeighborsQuestion, read_access(ask.NeighborsQuestion)]
) -> Response:
    """The nodes whose vectors are nearest to a node's, by cosine."""
    return await _answer(request, query, vectors.neighbors)


@router.get("/vectors", response_model=replies.VectorReply)
async def get_vector(
    request: Request, query: Annotated[ask.VectorQuestion, read_access(ask.VectorQuestion)]
) -> Response:
    """A node's HIN2Vec vector."""
    return await _answer(request, query, vectors.vector)


@router.get("/relevance", response_model=replies.RelevanceReply)
async def get_relevance(
    request: Request, query: Annotated[ask.RelevanceQuestion, read_access(ask.RelevanceQuestion)]
) -> Response:
    """How relevant two nodes are to each other, and what each meta-path contributes."""
    return await _answer(request, query, relevance.relevance)


@router.get("/related", response_model=replies.ListReply)
async def get_related(
    request: Request, query: Annotated[ask.RelatedQuestion, read_access(ask.RelatedQuestion)]
) -> Response:
    """The nodes that are most relevant to a node."""
    return await _answer(request, query, relevance.related)


@router.post("/links", response_model=replies.ListsReply, dependencies=[read_access()])
async def batch_links(request: Request, body: Annotated[ask.LinksBatch, json_body(ask.LinksBatch)]) -> Response:
    """Recommend for many nodes, or for an anonymous visitor's history."""
    return await _answer_batch(request, body, links.links, len(body.nodes or [""]) * _list_bytes(body))


@router.post("/neighbors", response_model=replies.ListsReply, dependencies=[read_access()])
async def batch_neighbors(
    request: Request, body: Annotated[ask.NeighborsBatch, json_body(ask.NeighborsBatch)]
) -> Response:
    """The nearest neighbours of many nodes."""
    return await _answer_batch(request, body, vectors.neighbors, len(body.nodes) * _list_bytes(body))


@router.post("/vectors", response_model=replies.VectorsReply, dependencies=[read_access()])
async def batch_vectors(
    request: Request, body: Annotated[ask.VectorsQuestion, json_body(ask.VectorsQuestion)]
) -> Response:
    """The vectors of many nodes."""
    return await _answer_batch(request, body, vectors.vectors, len(body.nodes) * _VECTOR_BYTES)


@router.post("/relevance", response_model=replies.ScoresReply, dependencies=[read_access()])
async def batch_relevance(
    request: Request, body: Annotated[ask.RelevanceBatch, json_body(ask.RelevanceBatch)]
) -> Response:
    """The relevance of many pairs."""
    return await _answer_batch(
        request, body, relevance.scores, len(body.pairs) * (_EXPLANATION_BYTES if body.explain else 24)
    )


@router.post("/related", response_model=replies.ListsReply, dependencies=[read_access()])
async def batch_related(request: Request, body: Annotated[ask.RelatedBatch, json_body(ask.RelatedBatch)]) -> Response:
    """The most relevant nodes for each of many nodes."""
    return await _answer_batch(request, body, relevance.related, len(body.nodes) * _list_bytes(body))
