"""A trained model. It never changes."""

from dataclasses import dataclass

from hinsight_core.arrays import stored
from hinsight_core.graph.graph import Graph
from hinsight_core.model.lineage import Generation
from hinsight_core.model.vectors import VectorSpace
from hinsight_core.prep.model import PrepModel
from hinsight_core.ranking.ranker import LinkModel


@stored("model", "graph vectors prep links earlier")
@dataclass(frozen=True)
class Model:
    graph: Graph
    vectors: VectorSpace | None
    prep: PrepModel | None
    links: LinkModel | None
    earlier: tuple[Generation, ...] = ()
