"""Walk a meta-path from every row at once, at the cost of one pass over the edges of each hop."""

import numpy as np

from hinsight_core.arrays import Doubles, Ints, Longs
from hinsight_core.compiled import kernel
from hinsight_core.graph.adjacency import Adjacency, walked
from hinsight_core.graph.graph import Graph
from hinsight_core.graph.metapath import MetaPath
from hinsight_core.graph.schema import Hop
from hinsight_core.intrinsics.borrowing import borrowed


class PathSums:
    """Sums of `values` over the ends of each row's walks. Meta-paths that end alike share the work."""

    def __init__(self, graph: Graph, values: Doubles | None = None) -> None:
        """`values` has one for each row of the type where the walks end. Without it, walks are counted."""
        self.graph = graph
        self._sums: dict[tuple[Hop, ...], Doubles] = {} if values is None else {(): values}

    def along(self, hops: tuple[Hop, ...]) -> Doubles:
        """The sum for each row of the type where `hops` start. The result is shared, and must not be changed."""
        if hops not in self._sums:
            if len(hops) == 1 and () not in self._sums:
                self._sums[hops] = self.graph.degrees(hops[0].number).astype(np.float64)
            else:
                sums = np.empty(len(self.graph.nodes[hops[0].source_type]))
                _pull(self.graph.adjacency, hops[0].number, self.along(hops[1:]), sums)
                self._sums[hops] = sums
        return self._sums[hops]


@kernel
def _pull(adjacency: Adjacency, hop: int, values: Doubles, sums: Doubles) -> None:
    adjacency = borrowed(adjacency)
    for row in range(len(sums)):
        targets = walked(adjacency, hop, row)[0]
        total = 0.0
        for edge in range(len(targets)):
            total += values[np.uint32(targets[edge])]
        sums[row] = total


def walk_ends(walks: PathSums, metapath: MetaPath, rows: Ints, draws: Doubles | np.random.Generator) -> Ints:
    """Where one walk from each of `rows` ends. `walks` counts walks, and every row has at least one.

    `draws` numbers the wanted walk among those of its row, or is a generator that picks one with equal chances.
    """
    for at, hop in enumerate(metapath.hops):
        if isinstance(draws, np.random.Generator):
            ranks = draws.random(len(rows)) * walks.along(metapath.hops[at:])[rows]
        else:
            ranks = draws = draws.copy()
        rest = metapath.hops[at + 1 :]
        onward = walks.along(rest) if rest else np.ones(len(walks.graph.nodes[hop.target_type]))
        order, rows = np.lexsort((ranks, rows)), rows.copy()
        _descend(walks.graph.adjacency, hop.number, onward, order, rows, ranks)
    return rows


@kernel
def _descend(adjacency: Adjacency, hop: int, onward: Doubles, order: Longs, rows: Ints, ranks: Doubles) -> None:
    """Move each walk to the target whose onward walks hold its rank. In `order`, a hub's edges are read just once."""
    adjacency = borrowed(adjacency)
    row, edge, passed, chosen = -1, 0, 0.0, 0
    for walk in order:
        if rows[walk] != row:
            row, edge, passed = rows[walk], 0, 0.0
        targets = walked(adjacency, hop, row)[0]
        while edge < len(targets):
            if onward[targets[edge]] > 0:
                chosen = targets[edge]
            if ranks[walk] < passed + onward[targets[edge]]:
                break
            passed += onward[targets[edge]]
            edge += 1
        rows[walk] = chosen
        ranks[walk] -= passed
