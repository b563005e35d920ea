"""What meta-paths cost to count, known before any pair is counted."""

import numpy as np

from hinsight_core.arrays import Doubles, Ints
from hinsight_core.graph.counting import MEETING_STEPS
from hinsight_core.graph.graph import Graph
from hinsight_core.graph.metapath import MetaPath
from hinsight_core.graph.path_sums import PathSums
from hinsight_core.graph.schema import Hop
from hinsight_core.graph.walking import ROW_STEPS
from hinsight_core.prep.counts import ways


class Costs:
    """Steps of work, as `graph.walking` counts them. The estimates err on the high side."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.walks = PathSums(graph)
        self._whole_steps: dict[int, int] = {}

    def of_pairs(self, metapath: MetaPath, sources: Ints, targets: Ints) -> Doubles:
        """To count the walks between each source and its target."""
        steps = np.zeros(len(sources))
        for way in ways(self.graph.schema, metapath):
            splits = [self._outward(near, sources) + self._outward(far, targets) for near, far in self._splits(way)]
            steps += MEETING_STEPS + np.min(splits, axis=0)
        return steps

    def of_average_pair(self, metapath: MetaPath) -> float:
        splits = [sum(self._outward(half, slice(None)).mean() for half in each) for each in self._splits(metapath)]
        return float(len(ways(self.graph.schema, metapath)) * (MEETING_STEPS + min(splits)))

    def of_average_list(self, metapath: MetaPath) -> float:
        """To walk from one row to all that it reaches."""
        return float(sum(self._outward(way.hops, slice(None)).mean() for way in ways(self.graph.schema, metapath)))

    def of_pass(self, metapath: MetaPath) -> int:
        """To walk from every row at once, which is also the most that a walk from one row can take."""
        return len(ways(self.graph.schema, metapath)) * sum(map(self._whole, metapath.hops))

    def _splits(self, metapath: MetaPath) -> list[tuple[tuple[Hop, ...], tuple[Hop, ...]]]:
        back, length = metapath.reversed(self.graph.schema), len(metapath)
        return [(metapath.hops[:near], back.hops[: length - near]) for near in {length // 2, (length + 1) // 2}]

    def _outward(self, hops: tuple[Hop, ...], rows: Ints | slice) -> Doubles:
        steps = np.zeros(1)
        for taken, hop in enumerate(hops, 1):
            edges = self.walks.along(hops[:taken])[rows]
            steps = steps + np.minimum(edges * (1 if taken == len(hops) else 1 + ROW_STEPS), self._whole(hop))
        return steps

    def _whole(self, hop: Hop) -> int:
        if hop.number not in self._whole_steps:
            degrees = self.graph.degrees(hop.number)
            self._whole_steps[hop.number] = int(degrees.sum()) + ROW_STEPS * len(degrees)
        return self._whole_steps[hop.number]


def level(costs: Doubles, total: float) -> float:
    """The highest cap under which `costs` add up to no more than `total`."""
    ordered = np.sort(costs)
    below = np.cumsum(ordered) - ordered
    caps = (total - below) / np.arange(len(ordered), 0, -1)
    return float(caps[caps < ordered][0]) if (caps < ordered).any() else np.inf
