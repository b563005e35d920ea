"""The route that lays a model's vectors out in the plane."""

from typing import Annotated

import numpy as np
from fastapi import Request
from pydantic import BaseModel, Field

from hinsight.api.routing import GRAPH, CurrentService, ModelId, read_access, routes
from hinsight.serving.describing import describe_node
from hinsight.serving.filters import edge_counts
from hinsight.serving.questions import Text
from hinsight.serving.replies import NodeReply
from hinsight_core.arrays import Ints
from hinsight_core.graph.nodes import Node
from hinsight_core.model.view import View
from hinsight_core.projection import project

router = routes("Models", prefix=GRAPH + "/models/{model_id}")

MOST_POINTS = 5000


class MapQuery(BaseModel, extra="forbid"):
    k: int = Field(2000, ge=1, le=MOST_POINTS, description="The most nodes to place, shared among the types.")
    type: list[Text] = Field([], max_length=256, description="Place only nodes of these types.")


class Point(NodeReply):
    x: Annotated[float, Field(description="From -1 to 1, as is `y`. Only nearness has a meaning.")]
    y: float
    edges: int


class MapReply(BaseModel):
    model: str
    points: list[Point] = Field(description="Type by type, the nodes with the most edges first.")


def _ranked(view: View, node_type: str) -> tuple[Ints, Ints]:
    """The rows that have a trained vector, best-linked first, and how many edges each has."""
    graph = view.graph
    rows = graph.nodes[node_type].present()
    rows = rows[view.hin2vec.vectors.are_trained(node_type, rows)]
    edges = edge_counts(graph, node_type)[rows]
    order = np.argsort(-edges, kind="stable")
    return rows[order], edges[order]


def _shares(sizes: dict[str, int], room: int) -> dict[str, int]:
    """Share by the root of each size, so that a small type is seen too. What one cannot use goes to the larger."""
    shares, waiting = {}, sorted(sizes, key=sizes.__getitem__)
    for at, name in enumerate(waiting):
        claims = sum(sizes[other] ** 0.5 for other in waiting[at:])
        shares[name] = min(sizes[name], round(room * sizes[name] ** 0.5 / max(claims, 1)))
        room -= shares[name]
    return shares


def _points(view: View, query: MapQuery) -> list[Point]:
    graph, vectors = view.graph, view.hin2vec.vectors
    for name in query.type:
        graph.schema.check_node_type(name)
    ranked = {name: _ranked(view, name) for name in graph.nodes if name in query.type or not query.type}
    shares = _shares({name: len(rows) for name, (rows, _) in ranked.items()}, query.k)
    matrices = [np.empty((0, vectors.dimensions), np.float32)]
    chosen: list[tuple[Node, int]] = []
    for name, (rows, edges) in ranked.items():
        matrices.append(vectors.of(name, rows[: shares[name]]))
        chosen += [(Node(name, int(rows[at])), int(edges[at])) for at in range(shares[name])]
    places = project(np.concatenate(matrices)).tolist()
    return [
        {**describe_node(graph, node), "x": round(x, 4), "y": round(y, 4), "edges": count}
        for (node, count), (x, y) in zip(chosen, places, strict=True)
    ]


@router.get("/map")
async def get_map(
    service: CurrentService, request: Request, model_id: ModelId, query: Annotated[MapQuery, read_access(MapQuery)]
) -> MapReply:
    """Coordinates in the plane for the best-linked nodes of each type. Similar vectors lie near each other."""
    served = await service.model(request, model_id)
    return MapReply(model=served.model_id, points=await service.queries.call(request, _points, served.view, query))
