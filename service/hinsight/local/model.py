"""A model in this process, which answers as a service's does."""

import os
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import xxhash

from hinsight.client.connection import to_json
from hinsight.client.files import Destination, saved_as
from hinsight.client.queries import Queries
from hinsight.local.calls import OnProgress, client_errors, shown
from hinsight.serving.answers import answer
from hinsight.storage.model_file import file_parts, map_file, read_model
from hinsight_core.errors import InvalidInput
from hinsight_core.model.model import Model
from hinsight_core.model.view import View

_CHECKSUM_BYTES = 16


class LocalModel(Queries):
    """`config` is the training request, and `evaluation` what the rankers scored on held-out edges."""

    def __init__(self, model: Model, config: dict[str, Any], evaluation: list[dict[str, Any]] | None) -> None:
        self.config, self.evaluation = config, evaluation
        self._view = View(model)

    def __repr__(self) -> str:
        counts = ", ".join(f"{len(nodes):,} {name}" for name, nodes in self._view.graph.nodes.items())
        return f"<hinsight model of {counts}>"

    def _get(self, route: str, params: Mapping[str, Any]) -> Any:
        return self._answer(route, {name: value for name, value in params.items() if value is not None}, False)

    def _post(self, route: str, question: Mapping[str, Any]) -> Any:
        return self._answer(route, question, True)

    def _answer(self, route: str, parameters: Mapping[str, Any], batch: bool) -> Any:
        with client_errors():
            return answer(self._view, route.removeprefix("/"), orjson.loads(to_json(parameters)), batch)

    def classify(
        self, labels: str, node_type: str | None = None, *, progress: bool | OnProgress = True
    ) -> dict[str, Any]:
        """The HIN2Vec paper's node classification: predict from the vectors what the edge type `labels` links to."""
        from hinsight_core.evaluation.classification import classify, labelled_nodes

        graph, ignored = self._view.graph, self.config["ignore_edge_types"]
        with client_errors():
            graph.schema.check_edge_type(labels)
            if labels not in ignored:
                raise InvalidInput(f"The vectors have learned these labels. Fit with ignore_edge_types=[{labels!r}].")
            rng = np.random.default_rng(self.config["seed"])
            node_type, rows, truth = labelled_nodes(graph, graph.without(ignored), labels, node_type, rng)
            return asdict(shown(classify(self._view.hin2vec.vectors.of(node_type, rows), truth, rng), progress))

    def save(self, destination: Destination) -> None:
        """Write one file for `hinsight.load`. Nothing in it is executable."""
        digest = xxhash.xxh3_128()
        with saved_as(destination) as file:
            for part in file_parts(self._view.model, {"config": self.config, "evaluation": self.evaluation}):
                digest.update(part)
                file.write(part)
            file.write(digest.digest())


def load(path: str | os.PathLike[str]) -> LocalModel:
    """Open a saved model. Its arrays are mapped from the file, so processes share them."""
    path = Path(path).expanduser()
    with client_errors():
        content = map_file(path) if path.stat().st_size else memoryview(b"")
        # Kernels trust their arrays, so a damaged one could crash the process.
        if xxhash.xxh3_128_digest(content[:-_CHECKSUM_BYTES]) != content[-_CHECKSUM_BYTES:]:
            raise InvalidInput(f"{path} is not a model that `save` wrote, or it is cut short or damaged.")
        model, about = read_model(content)
    return LocalModel(model, about["config"], about["evaluation"])
