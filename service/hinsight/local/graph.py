"""A graph in memory: upload to it as to a service's, and then train."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import IO, Any, BinaryIO, Unpack, cast, get_origin

import httpx
import pyarrow as pa
from pydantic import BaseModel
from threadpoolctl import threadpool_limits

from hinsight.client.bodies import OnBytes
from hinsight.client.options import TrainingOptions
from hinsight.client.uploads import Uploads
from hinsight.cluster import check_address
from hinsight.formats.edges import read_edges
from hinsight.formats.limits import Limits
from hinsight.formats.names import read_names
from hinsight.formats.options import EdgeOptions, NameOptions
from hinsight.formats.upload import Upload, declare
from hinsight.local.calls import OnProgress, Options, checked, client_errors, shown
from hinsight.local.model import LocalModel
from hinsight.machine import usable_cores
from hinsight.operations.retention import expiries, written_times
from hinsight_core.errors import InvalidInput
from hinsight_core.graph.building import build_graph
from hinsight_core.graph.graph import Graph
from hinsight_core.graph.schema import Schema
from hinsight_core.hin2vec.embedding import Embedding
from hinsight_core.model.request import TrainingRequest
from hinsight_core.model.training import Trained, train_model
from hinsight_core.progress import Training
from hinsight_core.ranking.evaluation import FOR_COMPARING

__all__ = ["LocalGraph", "OnProgress"]


class LocalGraph(Uploads):
    """`upload`, `upload_names` and `delete_edges` take and return what the client's do."""

    def __init__(self) -> None:
        self._schema = Schema()
        self._newest: int | None = None  # The time of the newest event.
        self._log: list[pa.Table] = []

    def _send(self, route: str, options: Mapping[str, Any], file: IO[bytes], progress: OnBytes | None) -> Any:
        options, body = dict(options), cast(BinaryIO, file)
        dry_run = bool(options.pop("dry_run", False))
        upload: Upload[BaseModel]
        with client_errors():
            if route == "/nodes":
                upload = read_names(body, _parameters(NameOptions, options), self._schema, Limits())
            else:
                deleting = route == "/edges/delete"
                upload = read_edges(body, _parameters(EdgeOptions, options), self._schema, Limits(), deleting)
            schema = declare(self._schema, upload)
        if not dry_run:
            times = written_times(upload.changes)
            self._log.append(pa.concat_tables([upload.changes, *expiries(self._schema, self._newest, schema, times)]))
            self._schema = schema
            if times and (self._newest is None or times[1] > self._newest):
                self._newest = times[1]
        return {"revision": len(self._log), "dry_run": dry_run, **upload.report.model_dump(mode="json")}

    def build(self) -> Graph:
        """The graph that the uploads add up to, in the form that is trained on."""
        if not self._log:
            raise InvalidInput("There are no edges to learn from; upload some.")
        return build_graph(self._schema, pa.concat_tables(self._log))

    def fit(
        self, *, progress: bool | OnProgress = True, client: Any = None, **options: Unpack[TrainingOptions]
    ) -> LocalModel:
        """Train a model, on this machine or with a Dask `client`. Later uploads do not change it."""
        with client_errors():
            request = checked(TrainingRequest, options)
            model, evaluation = shown(_train(self.build(), request, client), progress)
        scores = [hop.model_dump(mode="json", exclude=set(FOR_COMPARING)) for hop in evaluation or ()]
        return LocalModel(model, request.model_dump(mode="json"), None if evaluation is None else scores)

    def evaluate_links(
        self, edge_type: str, *, k: int = 100, progress: bool | OnProgress = True, **options: Unpack[TrainingOptions]
    ) -> dict[str, Any]:
        """The HIN2Vec paper's link prediction: hide a fifth of `edge_type`, fit vectors to the rest, and rank."""
        from hinsight_core.evaluation.links import evaluate_links

        def embed(seen: Graph) -> Training[Embedding]:
            vectors = (yield from _train(seen, request, None)).model.vectors
            if vectors is None:
                raise InvalidInput("This evaluates the vectors, so hin2vec cannot be null.")
            return vectors.embedding

        with client_errors():
            request = checked(TrainingRequest, {**options, "prep": None, "links": None})
            if k < 1:
                raise InvalidInput("Recall needs k to be at least 1.")
            return asdict(shown(evaluate_links(self.build(), edge_type, embed, k, request.seed), progress))


def _parameters(kind: type[Options], options: Mapping[str, Any]) -> Options:
    """Read `options` as the query string that the client would send: a column may be a number, and a list one value."""
    query = httpx.QueryParams({name: value for name, value in options.items() if value is not None})
    lists = {name for name, field in kind.model_fields.items() if get_origin(field.annotation) is list}
    return checked(kind, {name: query.get_list(name) if name in lists else query.get_list(name)[-1] for name in query})


def _train(graph: Graph, request: TrainingRequest, client: Any) -> Training[Trained]:
    cluster = None
    if client is not None:
        from hinsight_core.cluster import Cluster

        if getattr(client, "scheduler", None) is None:
            raise InvalidInput("`client` must be a Dask client that is still open.")
        if not client.scheduler.address.startswith("inproc://"):
            check_address(client.scheduler.address)
        cluster = Cluster(client, request.threads)
    threads = min(usable_cores(), request.threads or usable_cores())
    with threadpool_limits(threads):
        return (yield from train_model(graph, request, threads, runner=cluster))
