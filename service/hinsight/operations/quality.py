"""Judge models by their scores: whether a new one is fit to go live, and whether the live one has decayed."""

from typing import Any, NamedTuple

from hinsight.storage.models import StoredModel

# A score has clearly fallen if it is under this share of the earlier one, and chance cannot account for that.
_KEPT_SHARE = 0.75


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
