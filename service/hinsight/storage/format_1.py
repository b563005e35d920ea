"""Read a model of format 1 as today's. Nothing else knows that format.

In its manifest a dataclass is an object of its fields, a NamedTuple is a list of them, and an array is its position.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hinsight_core.graph.graph import Graph
from hinsight_core.graph.lanes import Lanes
from hinsight_core.graph.metapath import MetaPath
from hinsight_core.graph.nodes import Nodes
from hinsight_core.graph.schema import Hop, Relation, Schema
from hinsight_core.graph.texts import Texts
from hinsight_core.hin2vec.config import Hin2VecConfig
from hinsight_core.hin2vec.embedding import Embedding
from hinsight_core.model.model import Model
from hinsight_core.model.vectors import VectorSpace
from hinsight_core.neighbors import ApproximateIndex, ExactIndex, Index
from hinsight_core.prep.model import PairModel, PrepModel, Side
from hinsight_core.ranking.ranker import LinkModel, Ranker
from hinsight_core.ranking.scorer import Network, Scorer
from hinsight_core.ranking.signals.als import Als
from hinsight_core.ranking.signals.dislikes import Dislikes
from hinsight_core.ranking.signals.ease import Ease
from hinsight_core.ranking.signals.ease_solver import ItemWeights
from hinsight_core.ranking.signals.popularity import Popularity
from hinsight_core.ranking.signals.protocol import Signal
from hinsight_core.ranking.signals.vectors import Vectors
from hinsight_core.ranking.signals.visibility import Visibility
from hinsight_core.ranking.signals.walk_planning import Way
from hinsight_core.ranking.signals.walks import Walks

# A scorer read its features by column. One for each meta-path followed these.
_FEATURES = (
    *("ease/sum", "ease/share", "ease/contrast", "ease/strongest"),
    *("als/product", "als/cosine", "als/length"),
    *("hin2vec/cosine", "hin2vec/cosine to links", "hin2vec/length"),
    *("popularity/degree", "popularity/has links", "popularity/other degree", "popularity/appeal"),
    "prep/visibility",
)
_CONTEXTS = ("popularity/links", "popularity/is visitor", "ease/peak", "als/square")
# What HIN2Vec did before these were options.
_FIXED_OPTIONS = {"negative_power": 0.75, "regularization": 0, "popularity": 0, "path_shares": (1,)}


def convert(outline: Any, arrays: Sequence[NDArray[Any]]) -> Model:
    return _Reader(arrays).model(outline)


class _Reader:
    def __init__(self, arrays: Sequence[NDArray[Any]]) -> None:
        self._arrays = arrays

    def _all(self, positions: Sequence[int]) -> list[Any]:
        return [self._arrays[position] for position in positions]

    def _named(self, old: Any, names: str) -> dict[str, Any]:
        return {name: None if old[name] is None else self._arrays[old[name]] for name in names.split()}

    def model(self, old: Any) -> Model:
        vectors, prep, links = old["vectors"], old["prep"], old["links"]
        return Model(
            self._graph(old["graph"]),
            vectors and self._vectors(vectors),
            prep and PrepModel(tuple(map(self._pair, prep["pairs"]))),
            links and LinkModel(tuple(self._ranker(each, has_vectors=bool(vectors)) for each in links["rankers"])),
        )

    def _graph(self, old: Any) -> Graph:
        """A model's graph was freshly built, so it has no patch."""
        relations = tuple(Relation(**each) for each in old["schema"]["relations"])
        nodes = {
            name: Nodes.build(
                *(Texts(**self._named(each[part], "offsets utf8")).to_arrow() for part in ("built_ids", "built_names"))
            )
            for name, each in old["nodes"].items()
        }
        adjacency, no_events = Lanes.built(*self._all(old["adjacency"][:4])), Lanes.empty(4 * len(relations), np.int64)
        return Graph(Schema(tuple(old["schema"]["node_types"]), relations), nodes, adjacency, no_events)

    def _vectors(self, space: Any) -> VectorSpace:
        old = space["embedding"]
        metapaths = old["config"]["metapaths"]
        options = _FIXED_OPTIONS | old["config"] | {"metapaths": metapaths and tuple(metapaths)}
        embedding = Embedding(
            config=Hin2VecConfig.model_construct(**options),
            spans={name: tuple(span) for name, span in old["spans"].items()},
            typical_lengths=old["typical_lengths"],
            paths=tuple(map(tuple, old["paths"])),
            **self._named(old, "vectors lengths typical_weights path_vectors path_counts end_vectors rotation"),
        )
        return VectorSpace(embedding, {name: self._index(**each) for name, each in space["indexes"].items()})

    def _index(self, exact: Any, approximate: Any) -> Index:
        return Index(
            exact and ExactIndex(**self._named(exact, "nearest floors")),
            approximate and ApproximateIndex(self._arrays[approximate["serialized"]], approximate["probes"]),
        )

    def _pair(self, old: Any) -> PairModel:
        return PairModel(
            types=tuple(old["types"]),
            metapaths=_metapaths(old["metapaths"]),
            dropped=_metapaths(old["dropped"]),
            objective=tuple(old["objective"]),
            sides=tuple(Side(*self._all(side)) for side in old["sides"]),
            baseline_weights={
                name: self._named(each, " ".join(each)) for name, each in old["baseline_weights"].items()
            },
            **self._named(old, "connected_pairs selectivities patterns weights pattern_shares"),
        )

    def _ranker(self, ranker: Any, has_vectors: bool) -> Ranker:
        """Its stored lists of each node's top 40 are left behind."""
        old = ranker["signals"]
        hop, metapaths, ease = Hop(*old["hop"]), _metapaths(old["metapaths"]), ItemWeights(*self._all(old["ease"]))
        popularity, appeal, visibility, other_hops = self._all(old["traits"])
        _, pulls, _, budgets, keeps = (each.tolist() for each in self._all(old["routes"]))
        ways = zip(metapaths, pulls, budgets, keeps, strict=True)
        signals: list[Signal] = [
            Ease(ease),
            Als(*self._all(old["factors"])),
            *([Vectors(old["nominates_by_vector"])] if has_vectors else []),
            Popularity(ease.head, 0.5 * popularity, appeal, other_hops),
            *([Visibility(visibility)] if len(visibility) else []),
            Walks(tuple(Way(metapath, pull[0] >= 0, budget, keep, 0.0) for metapath, pull, budget, keep in ways)),
            Dislikes(np.append(other_hops, hop.reverse).astype(np.int32)),
        ]
        features = (*_FEATURES, *(f"{metapath}/share" for metapath in metapaths))
        return Ranker(hop, tuple(signals), Scorer(features, _CONTEXTS, Network(*self._all(ranker["scorer"]))))


def _metapaths(old: Any) -> tuple[MetaPath, ...]:
    return tuple(MetaPath(tuple(Hop(*hop) for hop in each["hops"])) for each in old)
