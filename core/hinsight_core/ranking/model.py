"""What link ranking keeps of a training."""

from dataclasses import dataclass
from functools import cached_property

from hinsight_core.ranking.scorer import Scorer
from hinsight_core.ranking.shortlists import Shortlists
from hinsight_core.ranking.signals import Signals


@dataclass(frozen=True)
class Ranker:
    signals: Signals
    scorer: Scorer
    shortlists: Shortlists


@dataclass(frozen=True)
class LinkModel:
    rankers: tuple[Ranker, ...]

    @cached_property
    def by_hop(self) -> dict[int, Ranker]:
        return {ranker.signals.hop.number: ranker for ranker in self.rankers}
