"""A model together with the changes to its graph since it was trained. Every query reads exactly one view."""

from typing import TypeVar

import pyarrow as pa

from hinsight_core.errors import Conflict
from hinsight_core.graph.graph import Graph
from hinsight_core.graph.nodes import Node
from hinsight_core.graph.patching import patch_graph, turned
from hinsight_core.graph.schema import Schema
from hinsight_core.hin2vec.vectors import Origin
from hinsight_core.model.model import Model
from hinsight_core.model.vectors import VectorQueries
from hinsight_core.prep.queries import PrepQueries
from hinsight_core.ranking.queries import LinkQueries

__all__ = ["Origin", "View"]

Part = TypeVar("Part")


class View:
    def __init__(self, model: Model, graph: Graph | None = None, previous: "View | None" = None) -> None:
        self.model = model
        self.graph = graph = graph or model.graph
        # The newest events are found here once, off the path of requests, and patches then keep them current.
        _ = graph.now
        self.vector_queries: VectorQueries | None = None
        self.prep_queries: PrepQueries | None = None
        self.link_queries: LinkQueries | None = None
        if model.vectors is not None:
            self.vector_queries = VectorQueries(model.vectors, graph, previous.vector_queries if previous else None)
        if model.prep is not None:
            self.prep_queries = PrepQueries(model.prep, graph, previous.prep_queries if previous else None)
        if model.links is not None:
            vectors = self.vector_queries.vectors if self.vector_queries else None
            self.link_queries = LinkQueries(model.links, graph, vectors, self.prep_queries)

    def can_follow(self, schema: Schema) -> bool:
        """False if an edge type that came after the model has changed its direction. Start from the model again."""
        return all(at < len(self.model.graph.schema.relations) for at in turned(self.graph.schema, schema))

    def patched(self, schema: Schema, changes: pa.Table) -> "View":
        return View(self.model, patch_graph(self.graph, schema, changes), self)

    @property
    def hin2vec(self) -> VectorQueries:
        return _trained(self.vector_queries, "hin2vec")

    @property
    def prep(self) -> PrepQueries:
        return _trained(self.prep_queries, "prep")

    @property
    def links(self) -> LinkQueries:
        return _trained(self.link_queries, "links")

    def origin(self, node: Node) -> Origin:
        if self.vector_queries is not None:
            return self.vector_queries.vectors.origin(node)
        return "trained" if node.row < self.graph.nodes[node.type].built else "inferred"


def _trained(part: Part | None, name: str) -> Part:
    if part is None:
        raise Conflict(f'This model was trained with "{name}": null. Train one with "{name}": {{}} to ask this.')
    return part
