"""Running sums of scores, and the series of them that a live model keeps."""

from collections.abc import Sequence
from datetime import datetime
from functools import reduce
from operator import add
from typing import Any, Self

from pydantic import BaseModel, Field, TypeAdapter

from hinsight_core.metrics import interval_from

_POINT_EVENTS = 200
_MOST_POINTS = 60
_WINDOW_EVENTS = 1000

Interval = tuple[float, float]


class Sums(BaseModel, frozen=True):
    count: int = 0
    total: float = 0
    squares: float = 0

    @classmethod
    def of(cls, *values: float) -> Self:
        return cls(count=len(values), total=sum(values), squares=sum(value * value for value in values))

    def __add__(self, other: "Sums") -> "Sums":
        return Sums(
            count=self.count + other.count, total=self.total + other.total, squares=self.squares + other.squares
        )

    @property
    def mean(self) -> float:
        return self.total / max(self.count, 1)

    def interval(self, lowest: float = 0) -> Interval:
        return interval_from(self.count, self.total, self.squares, lowest)


class Trial(BaseModel):
    """How a model that is held back has done beside the live one."""

    live: Sums = Sums()
    difference: Sums = Sums()


class Point(BaseModel, frozen=True):
    start: datetime
    end: datetime
    model: Sums
    baseline: Sums

    def __add__(self, other: "Point") -> "Point":
        start, end = min(self.start, other.start), max(self.end, other.end)
        return Point(start=start, end=end, model=self.model + other.model, baseline=self.baseline + other.baseline)


class Series(BaseModel):
    edge_type: str
    source_type: str
    target_type: str
    baseline: str
    points: list[Point] = []

    def add(self, point: Point) -> None:
        points = self.points
        if points and points[-1].model.count < _POINT_EVENTS:
            points[-1] += point
        else:
            points.append(point)
        if len(points) > _MOST_POINTS:
            # The first and the latest points keep their detail, as decay is judged by them.
            inner = range(_WINDOW_EVENTS // _POINT_EVENTS, _MOST_POINTS * 2 // 3)
            at = min(inner, key=lambda at: points[at].model.count + points[at + 1].model.count)
            points[at : at + 2] = [points[at] + points[at + 1]]

    @property
    def whole(self) -> Point:
        return _joined(self.points)

    @property
    def recent(self) -> Point:
        """The latest events: about a thousand, or the later half while there are fewer than twice that."""
        return _joined(self.points[-self._window :])

    @property
    def first(self) -> Point:
        return _joined(self.points[: self._window])

    @property
    def _window(self) -> int:
        # The last point is still filling, so it does not stand alone.
        return min(max(len(self.points) // 2, 2), _WINDOW_EVENTS // _POINT_EVENTS)


def _joined(points: Sequence[Point]) -> Point:
    return reduce(add, points)


STORED_SERIES = TypeAdapter(list[Series])


class Score(BaseModel):
    events: int = Field(description="How many were scored. Links that a node makes at one time count as one.")
    ndcg10: float
    ndcg10_interval: Interval = Field(description="At 95%.")
    baseline_ndcg10: float
    baseline_interval: Interval


class ScoreOfPeriod(Score):
    start: datetime
    end: datetime


class LiveScore(Score):
    """How one edge type's ranker has done on a sample of the new links that were written since its training."""

    edge_type: str
    source_type: str
    target_type: str
    baseline: str = Field(description="`trending`, or `popularity` without times.")
    recent: Score = Field(description="On the latest of them, up to about 1,000.")
    series: list[ScoreOfPeriod] = Field(description="Oldest first, by the events' own times where they have any.")


def live_scores(stored: Any) -> list[LiveScore]:
    """The busiest edge type comes first."""
    scores = [
        LiveScore(
            **each.model_dump(exclude={"points"}),
            **_figures(each.whole),
            recent=Score(**_figures(each.recent)),
            series=[ScoreOfPeriod(**_figures(point), start=point.start, end=point.end) for point in each.points],
        )
        for each in STORED_SERIES.validate_python(stored or [])
    ]
    return sorted(scores, key=lambda score: -score.events)


def _figures(point: Point) -> dict[str, Any]:
    model, baseline = point.model, point.baseline
    own = {"events": model.count, "ndcg10": model.mean, "ndcg10_interval": model.interval()}
    return own | {"baseline_ndcg10": baseline.mean, "baseline_interval": baseline.interval()}
