"""The top of each seeker's ranking, worked out at training. It answers for as long as the graph has not changed."""

from typing import NamedTuple

import numpy as np

from hinsight_core.arrays import Doubles, Ints
from hinsight_core.compiled import map_in_threads
from hinsight_core.graph.graph import Graph
from hinsight_core.hin2vec.vectors import NodeVectors
from hinsight_core.progress import Progress, Training
from hinsight_core.ranking import tiers
from hinsight_core.ranking.evidence import Evidence, Links, links_of
from hinsight_core.ranking.pool import RESERVE_SIZE
from hinsight_core.ranking.scorer import Scorer
from hinsight_core.ranking.signals import Signals
from hinsight_core.selection import Ranked, Selection

_LENGTH = 40
_FEWEST_EDGES_PER_SEEKER = 25  # Seekers with many edges are the slow ones, and their lists add little to a training.
_MOST_SEEKERS = 20_000
_BATCH_SEEKERS = 500


class Shortlists(NamedTuple):
    rows: Ints  # (seekers, length), or no seekers at all.
    scores: Doubles

    def ranked(self, links: Links, selection: Selection) -> Ranked | None:
        """What `tiers.ranked` would give, where the seeker's shortlist is enough to tell."""
        if not 0 <= links.row < len(self.rows) or len(selection.places(links.targets)):
            return None
        rows = self.rows[links.row]
        places = selection.places(rows)[: selection.size]
        return Ranked(rows[places], self.scores[links.row][places]) if len(places) == selection.size else None


def shortlist(
    graph: Graph, signals: Signals, scorer: Scorer, vectors: NodeVectors | None, threads: int
) -> Training[Shortlists]:
    hop, degrees = signals.hop, graph.degrees(signals.hop.number)
    is_worthwhile = len(degrees) <= min(degrees.sum() / _FEWEST_EDGES_PER_SEEKER, _MOST_SEEKERS) and len(
        graph.nodes[hop.target_type]
    ) >= max(RESERVE_SIZE, degrees.max() + _LENGTH)
    shape = len(degrees) if is_worthwhile else 0, _LENGTH
    lists = Shortlists(np.empty(shape, np.int32), np.empty(shape))

    def fill(row: int) -> None:
        links = links_of(graph, hop.number, row)
        evidence = Evidence(signals, graph, vectors, links)
        lists.rows[row], lists.scores[row] = tiers.ranked(evidence, scorer, Selection(_LENGTH, links.targets))

    for first in range(0, len(lists.rows), _BATCH_SEEKERS):
        yield Progress("link lists", first / len(lists.rows))
        map_in_threads(fill, range(len(lists.rows))[first : first + _BATCH_SEEKERS], threads)
    return lists
