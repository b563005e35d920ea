"""The route that exports a model's link rankings."""

from typing import Annotated, Literal

from fastapi import Response
from pydantic import BaseModel, Field

from hinsight.api.files import GIVES_FILE, download
from hinsight.api.routing import GRAPH, CurrentService, GraphName, ModelId, read_access, routes
from hinsight.formats.rankings import write_rankings
from hinsight.serving.links import choose_hop

router = routes("Models", prefix=GRAPH + "/models/{model_id}")


class LinkExportQuery(BaseModel, extra="forbid"):
    edge_type: str | None = Field(None, description="May be left out where only one fits.")
    direction: Literal["out", "in"] = Field("out", description="Which way to follow a directed edge type.")
    source_type: str | None = Field(
        None, description="The type of the nodes that get a list. By default, the edges' source type as uploaded."
    )
    type: str | None = Field(None, description="The type of the listed nodes, where the edge type leads to several.")
    k: int = Field(10, ge=1, le=1000, description="Length of each list.")


@router.get("/links", **GIVES_FILE)
async def export_links(
    service: CurrentService,
    graph: GraphName,
    model_id: ModelId,
    query: Annotated[LinkExportQuery, read_access(LinkExportQuery)],
) -> Response:
    """Every node's top k new links as Parquet: `source_type, source, rank, target_type, target, score`."""
    served = await service.catalog.fetch(graph, model_id)
    for node_type in (query.source_type, query.type):
        if node_type is not None:
            served.view.graph.schema.check_node_type(node_type)
    target_types = () if query.type is None else (query.type,)
    hop = choose_hop(served.view, query.edge_type, query.direction, query.source_type, target_types)
    parts = write_rankings(served.view.links, hop, query.k)
    return download(parts, f"{graph}-{model_id}-links", "parquet", served.revision)
