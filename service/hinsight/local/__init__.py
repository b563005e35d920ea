"""hinsight with no server or database, on the service's own code for reading, training and answering."""

from collections.abc import Mapping
from typing import Any

from hinsight.client.bodies import Rows
from hinsight.local.graph import LocalGraph, OnProgress
from hinsight.local.model import LocalModel, load
from hinsight_core.model.request import TrainingRequest

__all__ = ["LocalGraph", "LocalModel", "fit", "load"]


def fit(
    edges: Rows,
    *,
    nodes: Rows | None = None,
    node_options: Mapping[str, Any] | None = None,
    progress: bool | OnProgress = True,
    client: Any = None,
    **options: Any,
) -> LocalModel:
    """Train a model on `edges`: a path, an open file, a data frame, a NetworkX graph or a list of dictionaries.

    `options` are those of an upload and of a training request. `nodes` has names and attributes, and is read with
    `node_options`. `client` is a Dask client to train with. For edges in several files, use `LocalGraph`.
    """
    training = {name: options.pop(name) for name in TrainingRequest.model_fields if name in options}
    graph = LocalGraph()
    graph.upload(edges, **options)
    if nodes is not None:
        graph.upload_names(nodes, **(node_options or {}))
    return graph.fit(progress=progress, client=client, **training)
