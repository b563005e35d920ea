"""A hop's ranker, and how it ranks a whole catalogue while scoring little of it.

The candidates come first, then the reserve, and then all other rows. A later score is pressed below every score before
it, which keeps the order within its group. So a list is exact, and a score never depends on what was asked.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hinsight_core.arrays import Doubles, Floats, Ints, stored
from hinsight_core.graph.schema import Hop
from hinsight_core.ranking.candidates import CANDIDATES, RESERVE, elect
from hinsight_core.ranking.query import Query
from hinsight_core.ranking.scorer import Network, Scorer, score
from hinsight_core.ranking.signals import registry  # noqa: F401 (a stored signal is found by its declaration)
from hinsight_core.ranking.signals.protocol import Feature, Preparing, Signal
from hinsight_core.selection import Ranked, Selection, best

UNLEARNED = Scorer((), (), Network.linear(np.empty(0, np.float32), 0))

_BATCH_ROWS = 1024
_LEAST_GAP = 1e-4  # Between two groups. It outlasts the rounding of a score to single precision.


@stored("ranking.ranker", "hop signals scorer")
@dataclass(frozen=True)
class Ranker:
    hop: Hop
    signals: tuple[Signal, ...]
    scorer: Scorer = UNLEARNED

    @cached_property
    def features(self) -> list[Feature]:
        return [feature for signal in self.signals for feature in signal.features]

    @cached_property
    def contexts(self) -> list[str]:
        return [f"{signal.name}/{name}" for signal in self.signals for name in signal.contexts]

    @cached_property
    def spans(self) -> list[slice]:
        """Where each signal's features lie."""
        ends = np.cumsum([0, *(len(signal.features) for signal in self.signals)]).tolist()
        return list(map(slice, ends, ends[1:]))

    @cached_property
    def network(self) -> Network:
        return self.scorer.reading(self.features, self.contexts)


@stored("ranking.model", "rankers")
@dataclass(frozen=True)
class LinkModel:
    rankers: tuple[Ranker, ...]

    @cached_property
    def by_hop(self) -> dict[int, Ranker]:
        return {ranker.hop.number: ranker for ranker in self.rankers}

    @cached_property
    def preparing(self) -> list[Preparing]:
        return [signal for ranker in self.rankers for signal in ranker.signals if isinstance(signal, Preparing)]


class Ranking:
    """What every signal makes of one query. Training and serving both read it from here."""

    def __init__(self, ranker: Ranker, query: Query) -> None:
        self.ranker, self.query = ranker, query
        context: list[float] = []
        for signal in ranker.signals:
            query.evidence[signal.name] = evidence = signal.read(query)
            context += evidence.context
        self.context = np.array(context, np.float32)
        # Evidence refers to its query. Left there, its arrays would be freed only by the collector of cycles.
        self.evidence, query.evidence = query.evidence, {}

    def nominees(self, size: int) -> Ints:
        query = self.query
        if query.row_count <= size:
            return query.free_rows()
        return elect(query, [each.nominate(size) for each in self.evidence.values() if each.nominate], size)

    def features(self, rows: Ints) -> Floats:
        """(features, rows), for distinct `rows`."""
        features = np.zeros((len(self.ranker.features), len(rows)), np.float32)
        for evidence, span in zip(self.evidence.values(), self.ranker.spans, strict=True):
            evidence.compute(rows, features[span])
        return features

    def scores(self, rows: Ints) -> Doubles:
        """On their merits, whether or not they are candidates."""
        if len(rows) <= _BATCH_ROWS:
            return score(*self.ranker.network, self.features(rows), self.context)
        return np.concatenate([self.scores(rows[at : at + _BATCH_ROWS]) for at in range(0, len(rows), _BATCH_ROWS)])

    def top(self, selection: Selection) -> Ranked:
        # Linked rows are in no group. Where they are asked for, they stand wherever their own scores put them.
        linked = self.query.links.targets[selection.places(self.query.links.targets)]
        parts = [Ranked(linked, self.scores(linked))] if len(linked) else []
        wanted = min(selection.size, selection.most_eligible(self.query.row_count) - len(linked))
        if selection.allowed is not None and len(selection.allowed) <= RESERVE:
            wanted = min(wanted, len(selection.places(selection.allowed)) - len(linked))
        for group in self._groups(selection):
            parts.append(group)
            wanted -= len(group.rows)
            if wanted <= 0:
                break
        rows, scores = parts[0] if len(parts) == 1 else map(np.concatenate, zip(*parts, strict=True))
        return best(rows, scores, selection.size)

    @cached_property
    def _candidates(self) -> Ranked:
        rows = self.nominees(CANDIDATES)
        return Ranked(rows, self.scores(rows))

    @cached_property
    def _reserve(self) -> Ranked:
        rows = self.nominees(RESERVE)
        rows = rows[~self.query.are_among(rows, self._candidates.rows)]
        return Ranked(rows, _beneath(self._candidates.scores.min(initial=np.inf), self.scores(rows)))

    def _groups(self, selection: Selection) -> Iterator[Ranked]:
        def eligible(group: Ranked) -> Ranked:
            chosen = selection.places(group.rows)
            return Ranked(group.rows[chosen], group.scores[chosen])

        yield eligible(self._candidates)
        yield eligible(self._reserve)
        earlier, rest = (self._candidates, self._reserve), selection.eligible(self.query.row_count)
        rest = rest[
            ~self.query.are_among(rest, np.concatenate([self.query.links.targets, *(each.rows for each in earlier)]))
        ]
        yield Ranked(rest, _beneath(min(each.scores.min(initial=np.inf) for each in earlier), self.scores(rest)))


def _beneath(floor: float, scores: Doubles) -> Doubles:
    """Rises with `scores`, stays under `floor`, and leaves a score that is far under it nearly as it is."""
    if floor == np.inf:
        return scores
    excess = scores - floor
    return np.asarray(floor - _LEAST_GAP + (excess - np.hypot(excess, 1)) / 2)
