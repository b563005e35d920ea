"""Judge models by their scores: whether a new one is fit to go live, and whether the live one has decayed."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from hinsight.operations.tallies import STORED_SERIES, Point, Trial
from hinsight.storage.graphs import StoredGraph
from hinsight.storage.models import StoredModel

# A score has clearly fallen if it is under this share of the earlier one, and chance cannot account for that.
_KEPT_SHARE = 0.75
_TOLERATED_LOSS = 0.1
_FEWEST_EVENTS = 200


class Standing(NamedTuple):
    ndcg10: float
    low: float
    high: float
    baseline: float

    def is_clearly_below(self, earlier: "Standing") -> bool:
        """Events that are harder for the baseline by as much do not count against a model."""
        has_lost_lead = self.ndcg10 - self.baseline < _KEPT_SHARE * (earlier.ndcg10 - earlier.baseline)
        return self.high < earlier.low and self.ndcg10 < _KEPT_SHARE * earlier.ndcg10 and has_lost_lead


class Task(NamedTuple):
    """Two evaluations can be set side by side only if they are of the same task."""

    edge_type: str
    source_type: str
    target_type: str
    direction: str | None
    split: str


def baseline_of(methods: dict[str, Any]) -> str:
    return "trending" if "trending" in methods else "popularity"


def standings(evaluation: Any) -> dict[Task, Standing]:
    """An evaluation of format 1 has no intervals, and may have been flattered by a leak, so it gives none."""
    found = {}
    for hop in evaluation or ():
        if "split" in hop and (ranker := hop["methods"].get("ranker")):
            baseline = hop["methods"][baseline_of(hop["methods"])]["ndcg10"]
            low, high = ranker["ndcg10_interval"]
            found[Task(*(hop[name] for name in Task._fields))] = Standing(ranker["ndcg10"], low, high, baseline)
    return found


def why_held_back(evaluation: Any, live: StoredModel) -> str | None:
    before = standings(live.evaluation)
    for task, now in standings(evaluation).items():
        if task in before and now.is_clearly_below(before[task]):
            return (
                f"It ranks {task.target_type} for {task.source_type} by {task.edge_type!r} clearly worse than model "
                f"{live.id} did: NDCG@10 is {now.ndcg10:.3f}, against {before[task].ndcg10:.3f}. Check the latest "
                "writes. It goes live if it does as well as that model on new events, or if you activate it."
            )
    return None


def on_trial(graph: StoredGraph, every: Sequence[StoredModel]) -> StoredModel | None:
    """The model that is held back and may still go live: the newest meant to, unless a user has chosen since."""
    newest = next((model for model in every if model.status == "ready" and model.config["activate"]), None)
    return newest if newest and newest.held_back and newest.activations == graph.activations else None


def has_passed(held: StoredModel) -> bool:
    """Whether it does as well as the live model on new events, so that the data had changed and not gone bad."""
    trial = Trial.model_validate(held.trial or {})
    # Relative to the live score, so that events which neither model can foresee prove nothing.
    is_as_good = trial.difference.interval(-1)[0] > -_TOLERATED_LOSS * trial.live.mean
    return trial.difference.count >= _FEWEST_EVENTS and is_as_good


def has_decayed(live: StoredModel) -> bool:
    """Whether its latest scores are clearly below its first, or far below what its evaluation foretold."""
    foretold = {
        task[:3]: each
        for task, each in standings(live.evaluation).items()
        if task.split == "latest" and task.direction != "in"
    }
    for series in STORED_SERIES.validate_python(live.live_score or []):
        earlier, recent = [_standing(series.first)], series.recent
        if evaluated := foretold.get((series.edge_type, series.source_type, series.target_type)):
            # An evaluation draws its events a little differently.
            earlier.append(Standing(*(_KEPT_SHARE * each for each in evaluated)))
        if recent.model.count >= _FEWEST_EVENTS and any(map(_standing(recent).is_clearly_below, earlier)):
            return True
    return False


def _standing(point: Point) -> Standing:
    return Standing(point.model.mean, *point.model.interval(), point.baseline.mean)
