"""Compare models on the same events, none of which any of them has learned from."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, Literal

import sqlalchemy as sa
from pydantic import BaseModel, Field

from hinsight.operations.quality import baseline_of
from hinsight.operations.scoring import Followed, replay_since
from hinsight.operations.tallies import Interval, Sums
from hinsight.settings import Settings
from hinsight.storage import graphs, models
from hinsight.storage.graphs import StoredGraph
from hinsight.storage.model_cache import ModelCache
from hinsight.storage.models import StoredModel
from hinsight.storage.rebuilding import check_rebuild
from hinsight_core.errors import Conflict
from hinsight_core.model.scoring import Link, Scored

MOST_MODELS = 8
# Under this many later events, the evaluations say more if they can be compared.
_ENOUGH_EVENTS = 100


class BaselineScore(BaseModel):
    method: str
    ndcg10: float
    ndcg10_interval: Interval


class ModelScore(BaseModel):
    model: str
    ndcg10: float
    ndcg10_interval: Interval = Field(description="At 95%.")
    difference: float = Field(description="This model's NDCG@10 less the first model's.")
    difference_interval: Interval = Field(description="Paired by event, so it is narrower than the two suggest.")
    verdict: Literal["better", "worse", "unclear"] | None = Field(description="Than the first model.")


class EdgeTypeComparison(BaseModel):
    edge_type: str
    source_type: str
    target_type: str
    events: int
    baseline: BaselineScore
    scores: list[ModelScore]


class Comparison(BaseModel):
    models: list[str]
    basis: Literal["later_events", "held_out", "none"]
    detail: str = Field(description="Which events were used, or why there are none.")
    edge_types: list[EdgeTypeComparison]


class Comparer:
    """Without `model_ids`, it compares the live model and then the other ready ones."""

    def __init__(self, engine: sa.Engine, settings: Settings, name: str, model_ids: Sequence[str]) -> None:
        self._engine, self._settings = engine, settings
        self._scored: dict[Link, list[Scored]] = defaultdict(list)
        with engine.connect() as connection:
            self._graph = graphs.get(connection, name)
            self._models = _chosen(connection, self._graph, model_ids)
            check_rebuild(connection, self._graph, settings, after=min(model.revision for model in self._models))
        self._after = max(model.revision for model in self._models)

    def score(self, count: int) -> Iterator[None]:
        """Score up to `count` of the events that are later than every model, with a pause after each."""
        if self._after < self._graph.revision:
            cache = ModelCache(self._settings.data_dir)
            followed = [Followed.open(self._engine, cache, model) for model in self._models]
            for scored in replay_since(self._engine, self._graph, followed, self._after).scores(count, seed=0):
                self._scored[scored.link].append(scored)
                yield

    def result(self) -> Comparison:
        ids = [model.id for model in self._models]
        later = sorted((_on_later_events(ids, each) for each in self._scored.values()), key=lambda each: -each.events)
        if (not later or later[0].events < _ENOUGH_EVENTS) and (held_out := _on_held_out_events(self._models)):
            detail = "On the events that each model's own evaluation hid, which are the same."
            return Comparison(models=ids, basis="held_out", detail=detail, edge_types=held_out)
        if later:
            detail = f"On new links written after revision {self._after}, each ranked before it was applied."
            return Comparison(models=ids, basis="later_events", detail=detail, edge_types=later)
        detail = (
            "These models' evaluations hid different events, and since the newest was trained no known node has made "
            "a new link that all of them rank. Write more events, or train them on one revision with one seed."
        )
        return Comparison(models=ids, basis="none", detail=detail, edge_types=[])


def _chosen(connection: sa.Connection, graph: StoredGraph, model_ids: Sequence[str]) -> list[StoredModel]:
    chosen = [models.get(connection, graph, model_id) for model_id in dict.fromkeys(model_ids)]
    if not chosen:
        ready = [
            each for each in models.of_graph(connection, graph.id) if each.status == "ready" and each.config["links"]
        ]
        chosen = sorted(ready, key=lambda model: model.id != graph.live_model_id)[:MOST_MODELS]
    for model in chosen:
        if model.status != "ready":
            raise Conflict(f"Model {model.id} is {model.status}; only ready models can be compared.")
        if not model.config["links"]:
            raise Conflict(f'Model {model.id} was trained with "links": null, so it has no rankings to compare.')
    if not chosen:
        raise Conflict(f"Graph {graph.name!r} has no ready model that ranks links; train one.")
    return chosen


def _on_later_events(ids: list[str], scored: list[Scored]) -> EdgeTypeComparison:
    sums = Sums.of(*(each.baseline_ndcg10 for each in scored))
    baseline = BaselineScore(method=scored[-1].baseline, ndcg10=sums.mean, ndcg10_interval=sums.interval())
    return _compared(ids, scored[0].link, list(zip(*(each.ndcg10 for each in scored), strict=True)), baseline)


def _on_held_out_events(chosen: list[StoredModel]) -> list[EdgeTypeComparison]:
    """A `sample` is a digest of rows, which mean the same only within one revision."""

    def by_sample(model: StoredModel) -> dict[tuple[Link, str], Any]:
        hops = (hop for hop in model.evaluation or () if hop.get("ndcg10_each") and hop["direction"] != "in")
        return {((hop["edge_type"], hop["source_type"], hop["target_type"]), hop["sample"]): hop for hop in hops}

    found, evaluations = [], [by_sample(model) for model in chosen]
    for (link, sample), first in evaluations[0].items() if len({model.revision for model in chosen}) == 1 else ():
        if all((link, sample) in each for each in evaluations):
            method = baseline_of(first["methods"])
            baseline = BaselineScore.model_validate({"method": method, **first["methods"][method]})
            scores = [each[link, sample]["ndcg10_each"] for each in evaluations]
            found.append(_compared([model.id for model in chosen], link, scores, baseline))
    return found


def _compared(
    ids: list[str], link: Link, scores: Sequence[Sequence[float]], baseline: BaselineScore
) -> EdgeTypeComparison:
    rows: list[ModelScore] = []
    for model_id, own in zip(ids, scores, strict=True):
        sums, difference = Sums.of(*own), Sums.of(*(one - first for one, first in zip(own, scores[0], strict=True)))
        low, high = difference.interval(-1) if rows else (0.0, 0.0)
        rows.append(
            ModelScore(
                model=model_id,
                ndcg10=sums.mean,
                ndcg10_interval=sums.interval(),
                difference=difference.mean,
                difference_interval=(low, high),
                verdict=("better" if low > 0 else "worse" if high < 0 else "unclear") if rows else None,
            )
        )
    edge_type, source_type, target_type = link
    types = {"edge_type": edge_type, "source_type": source_type, "target_type": target_type}
    return EdgeTypeComparison(**types, events=len(scores[0]), baseline=baseline, scores=rows)
