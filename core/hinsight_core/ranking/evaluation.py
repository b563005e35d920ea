"""How well a model ranks links that were kept from it."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np
from pydantic import BaseModel, Field

from hinsight_core.arrays import Bools, Ints, Longs
from hinsight_core.graph.schema import Hop
from hinsight_core.metrics import interval, mean_average_precision, ndcg_each, recall_at

DEPTH = 100
FOR_COMPARING = frozenset(("sample", "ndcg10_each"))  # Stored with a model, and left out of replies.


class Quality(BaseModel, frozen=True):
    ndcg10: float = Field(description="NDCG of the top 10.")
    ndcg10_interval: tuple[float, float] | None = Field(None, description="A 95% confidence interval.")
    recall10: float = Field(description="The share of a list's wanted links that are in its top 10.")
    recall100: float = Field(description="The share of a list's wanted links that are in its top 100.")
    map: float = Field(description="Mean average precision of the top 100.")
    coverage: float = Field(description="The share of the target type that is in the top 10 of some list.")


class HopEvaluation(BaseModel, frozen=True):
    edge_type: str
    source_type: str
    target_type: str
    direction: Literal["out", "in"] | None = Field(description="Null unless the edge type is directed.")
    split: Literal["latest", "random"] = Field("random", description="Which links were kept from the model.")
    nodes: int = Field(description="How many lists of new links were evaluated. With none, `methods` is empty.")
    methods: dict[str, Quality] = Field(description="On new links, by the `method` of a links query.")
    repeats: dict[str, Quality] | None = Field(
        None, description="Where links recur: with `include_linked`, beside the node's own `habits` and `trending`."
    )
    sample: str = Field("", description="Equal for two models that were evaluated on the same links.")
    ndcg10_each: list[float] = Field([], description="The ranker's, list by list.")


class Answers(NamedTuple):
    """Each method's ranking for one question."""

    node: int
    wanted: Ints
    lists: dict[str, Ints]


def evaluate(
    hop: Hop, row_count: int, is_replay: bool, new: Sequence[Answers], with_repeats: Sequence[Answers]
) -> HopEvaluation:
    digest = hashlib.blake2b(digest_size=8)
    for answers in new:
        digest.update(np.append(answers.wanted, [answers.node, -1]).tobytes())
    return HopEvaluation(
        edge_type=hop.edge_type,
        source_type=hop.source_type,
        target_type=hop.target_type,
        direction=hop.direction,
        split="latest" if is_replay else "random",
        nodes=len(new),
        methods=_by_method(new, row_count),
        repeats=_by_method(with_repeats, row_count) or None,
        sample=digest.hexdigest(),
        ndcg10_each=ndcg_each(*_hits(new, "ranker"), 10).round(3).tolist(),
    )


def _by_method(answers: Sequence[Answers], row_count: int) -> Mapping[str, Quality]:
    found = {}
    for method in answers[0].lists if answers else ():
        hits, wanted = _hits(answers, method)
        each = ndcg_each(hits, wanted, 10)
        found[method] = Quality(
            ndcg10=float(each.mean()),
            ndcg10_interval=interval(each),
            recall10=recall_at(hits, wanted, 10),
            recall100=recall_at(hits, wanted, 100),
            map=mean_average_precision(hits, wanted),
            coverage=len(np.unique(np.concatenate([one.lists[method][:10] for one in answers]))) / row_count,
        )
    return found


def _hits(answers: Sequence[Answers], method: str) -> tuple[Bools, Longs]:
    hits = np.zeros((len(answers), DEPTH), np.bool_)
    for at, (_, wanted, lists) in enumerate(answers):
        rows, truth = lists[method][:DEPTH], np.sort(wanted)
        hits[at, : len(rows)] = truth.take(truth.searchsorted(rows), mode="clip") == rows
    return hits, np.array([len(each.wanted) for each in answers], np.int64)
