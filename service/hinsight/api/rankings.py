"""The routes that export a model's link rankings."""

from typing import Annotated

from fastapi import Request, Response

from hinsight.api.files import GIVES_FILE, download
from hinsight.api.routing import GRAPH, json_body, read_access, routes, service_of
from hinsight.serving.exporting import write_rankings
from hinsight.serving.questions import LinkExport, LinkExportBatch

router = routes("Models", prefix=GRAPH + "/models/{model_id}")


async def _export(request: Request, question: LinkExport | LinkExportBatch) -> Response:
    service = service_of(request)
    served = await service.model(request, request.path_params["model_id"])
    parts = await service.queries.call(request, write_rankings, served.view, question)
    name = f"{request.path_params['graph']}-{served.model_id}-links"
    return download(service.queries.stream(request, parts), name, "parquet", served.revision)


@router.get("/links", **GIVES_FILE)
async def export_links(request: Request, query: Annotated[LinkExport, read_access(LinkExport)]) -> Response:
    """Every node's top k links as Parquet: `source_type, source, rank, target_type, target, score` and `fields`."""
    return await _export(request, query)


@router.post("/links", dependencies=[read_access()], **GIVES_FILE)
async def export_arranged_links(
    request: Request, body: Annotated[LinkExportBatch, json_body(LinkExportBatch)]
) -> Response:
    """The same export with its options as JSON, which may also hold `boosts` and `promote`."""
    return await _export(request, body)
