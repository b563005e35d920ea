"""Routes that show and export what a model has learned."""

from typing import Annotated, Literal

from fastapi import Request, Response
from pydantic import BaseModel, Field

from hinsight.api.files import GIVES_FILE, download
from hinsight.api.routing import GRAPH, CurrentService, GraphName, ModelId, read_access, routes
from hinsight.formats.vectors import write_vectors
from hinsight.serving.describing import describe_node
from hinsight.serving.questions import Direction, OneNode
from hinsight.serving.replies import NodeReply
from hinsight_core.model.vectors import MetaPathVector
from hinsight_core.model.view import View
from hinsight_core.prep.queries import FittedPair, Visibility

router = routes("Models", prefix=GRAPH + "/models/{model_id}")


class MetaPathsReply(BaseModel):
    hin2vec: list[MetaPathVector] | None = Field(description="Meta-path vectors, with frequencies and clusters.")
    prep: list[FittedPair] | None = Field(description="For each pair of types: selectivities, patterns and objective.")


class RankedHop(BaseModel):
    source_type: str
    edge_type: str
    target_type: str
    direction: Direction | None
    timed: bool = Field(description="Whether it has times, which trending and the habits of buying again come from.")


class QueriesReply(BaseModel):
    links: list[RankedHop]
    related: list[tuple[str, str]] = Field(description="The pairs of types that PReP scores, in either order.")
    neighbors: list[str] = Field(description="The types that have vectors.")


class VisibilityQuery(OneNode, extra="forbid"):
    pass


class VisibilityReply(BaseModel):
    node: NodeReply
    visibility: list[Visibility]


class VectorExportQuery(BaseModel, extra="forbid"):
    format: Literal["parquet", "word2vec"] = "parquet"


def _metapaths(view: View) -> MetaPathsReply:
    return MetaPathsReply(
        hin2vec=view.vector_queries.describe() if view.vector_queries else None,
        prep=view.prep_queries.describe() if view.prep_queries else None,
    )


@router.get("/queries", dependencies=[read_access()])
async def get_queries(service: CurrentService, request: Request, model_id: ModelId) -> QueriesReply:
    """What a model can be asked."""
    view = (await service.model(request, model_id)).view
    model, hops = view.model, view.link_queries.hops if view.link_queries else ()
    return QueriesReply(
        links=[RankedHop.model_validate({**hop._asdict(), "timed": view.graph.is_timed(hop.number)}) for hop in hops],
        related=[pair.types for pair in model.prep.pairs if pair.metapaths] if model.prep else [],
        neighbors=list(model.graph.schema.node_types) if model.vectors else [],
    )


@router.get("/metapaths", dependencies=[read_access()])
async def get_metapaths(service: CurrentService, request: Request, model_id: ModelId) -> MetaPathsReply:
    """The meta-paths that a model uses, and what it has learned of them."""
    served = await service.model(request, model_id)
    return await service.queries.call(request, _metapaths, served.view)


@router.get("/visibility")
async def get_visibility(
    service: CurrentService,
    request: Request,
    model_id: ModelId,
    query: Annotated[VisibilityQuery, read_access(VisibilityQuery)],
) -> VisibilityReply:
    """How much PReP discounts a node's paths, towards each type that it is fitted with."""
    view = (await service.model(request, model_id)).view
    node = view.graph.node(query.node)
    visibility = await service.queries.call(request, view.prep.visibility, node)
    return VisibilityReply(node=describe_node(view.graph, node), visibility=visibility)


@router.get("/export", **GIVES_FILE)
async def export_vectors(
    service: CurrentService,
    request: Request,
    graph: GraphName,
    model_id: ModelId,
    query: Annotated[VectorExportQuery, read_access(VectorExportQuery)],
) -> Response:
    """Every node's vector, as Parquet or as word2vec text."""
    served = await service.model(request, model_id)
    parts = write_vectors(served.view.graph, served.view.hin2vec.vectors, query.format)
    return download(
        service.queries.stream(request, parts), f"{graph}-{model_id}-vectors", query.format, served.revision
    )
