"""What link ranking keeps of a training."""

from dataclasses import dataclass

from hinsight_core.graph.graph import Graph
from hinsight_core.ranking.config import LinksConfig


@dataclass(frozen=True)
class LinkModel:
    hops: tuple[int, ...]


def fit(graph: Graph, config: LinksConfig) -> LinkModel:
    wanted = graph.schema.edge_types if config.edge_types is None else config.edge_types
    hops = (hop.number for hop in graph.schema.hops.values() if hop.edge_type in wanted)
    return LinkModel(tuple(hop for hop in hops if graph.degrees(hop).any()))
