"""How well a model ranks links that were hidden from it."""

from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np
from pydantic import BaseModel, Field

from hinsight_core.arrays import Ints
from hinsight_core.graph.adjacency import linked
from hinsight_core.graph.graph import Graph
from hinsight_core.graph.schema import Hop
from hinsight_core.metrics import mean_average_precision, ndcg_at, recall_at

DEPTH = 100


class Quality(BaseModel, frozen=True):
    ndcg10: float = Field(description="NDCG of the top 10.")
    recall10: float = Field(description="The share of a node's hidden links that are in its top 10.")
    recall100: float = Field(description="The share of a node's hidden links that are in its top 100.")
    map: float = Field(description="Mean average precision of the top 100.")
    coverage: float = Field(description="The share of the target type that is in the top 10 of some evaluated node.")


class HopEvaluation(BaseModel, frozen=True):
    edge_type: str
    source_type: str
    target_type: str
    direction: Literal["out", "in"] | None = Field(description="Null unless the edge type is directed.")
    nodes: int = Field(description="How many nodes were evaluated. With none, `methods` is empty.")
    methods: dict[str, Quality] = Field(description="By the `method` of a links query.")


def evaluate(hidden: Graph, hop: Hop, seekers: Ints, lists: Mapping[str, Sequence[Ints]]) -> HopEvaluation:
    """`lists` holds each method's ranking for each of `seekers`, which all have hidden links."""
    truths = [linked(hidden.adjacency, hop.number, seeker) for seeker in seekers.tolist()]
    row_count = len(hidden.nodes[hop.target_type])
    return HopEvaluation(
        edge_type=hop.edge_type,
        source_type=hop.source_type,
        target_type=hop.target_type,
        direction=hop.direction,
        nodes=len(seekers),
        methods={method: _quality(each, truths, row_count) for method, each in lists.items() if truths},
    )


def _quality(rankings: Sequence[Ints], truths: Sequence[Ints], row_count: int) -> Quality:
    hits, wanted = np.zeros((len(truths), DEPTH), np.bool_), np.array([len(truth) for truth in truths])
    for at, (rows, truth) in enumerate(zip(rankings, truths, strict=True)):
        hits[at, : len(rows)] = truth.take(truth.searchsorted(rows), mode="clip") == rows
    return Quality(
        ndcg10=ndcg_at(hits, wanted, 10),
        recall10=recall_at(hits, wanted, 10),
        recall100=recall_at(hits, wanted, 100),
        map=mean_average_precision(hits, wanted),
        coverage=len(np.unique(np.concatenate([rows[:10] for rows in rankings]))) / row_count,
    )
