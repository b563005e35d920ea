"""Path counts as every measure reads them, within a budget of work."""

from collections.abc import Sequence

import numpy as np

from hinsight_core.arrays import NO_ROWS, Doubles, Ints
from hinsight_core.errors import InvalidInput
from hinsight_core.graph.counting import Routes, count_walks, estimate_steps
from hinsight_core.graph.graph import Graph
from hinsight_core.graph.metapath import MetaPath
from hinsight_core.graph.schema import Schema
from hinsight_core.graph.walking import Scratch, most_rows, scratch_for
from hinsight_core.prep.ends import Ends, walk_to_ends

STEP_SECONDS = 1.5e-9
MOST_STEPS = 2_000_000_000


class Budget:
    """The steps that one query may still take. A step is about the time of following one edge."""

    def __init__(self, steps: int) -> None:
        self.steps = self.left = steps

    def spend(self, steps: int) -> None:
        self.left -= steps
        if self.left < 0:
            raise InvalidInput(
                f"This query would take over {self.steps:,} steps along edges. Ask about fewer pairs or candidates at "
                "once, or use a single, shorter meta-path."
            )


def ways(schema: Schema, metapath: MetaPath) -> tuple[MetaPath, ...]:
    """Between nodes of one type a meta-path counts in both directions, so that every measure is symmetric."""
    back = metapath.reversed(schema)
    return (metapath, back) if metapath.source_type == metapath.target_type and back != metapath else (metapath,)


def is_round_trip(schema: Schema, metapath: MetaPath) -> bool:
    """Whether the second half retraces the first."""
    return len(metapath) % 2 == 0 and metapath == metapath.reversed(schema)


class Counter:
    """Counts the walks of some meta-paths that all join the same two types. Each meta-path is a column."""

    def __init__(self, graph: Graph, metapaths: Sequence[MetaPath]) -> None:
        self.graph = graph
        self.metapaths = tuple(metapaths)
        self.ways = [ways(graph.schema, metapath) for metapath in metapaths]
        self.routes = Routes.of(self.ways)
        self._most_rows = most_rows(graph)

    def between(self, sources: Ints, targets: Ints, budget: Budget) -> Doubles:
        """(pairs, meta-paths)"""
        counts, scratch = np.zeros((len(sources), len(self.metapaths))), self.scratch()
        budget.spend(count_walks(self.graph.adjacency, self.routes, sources, targets, scratch, budget.left, counts))
        return counts

    def steps_between(self, sources: Ints, targets: Ints) -> float:
        """An estimate for `between`."""
        return estimate_steps(self.graph.adjacency, self.routes, sources, targets)

    def steps_to_ends(self, source: int) -> float:
        """An estimate for `ends`."""
        return estimate_steps(self.graph.adjacency, self.routes, np.array([source], np.int32), NO_ROWS)

    def ends(self, source: int, budget: Budget) -> Ends:
        """Where the walks from `source` end."""
        row_count = len(self.graph.nodes[self.metapaths[0].target_type]) if self.metapaths else 0
        starts, rows, walks, steps = walk_to_ends(
            self.graph.adjacency, self.routes, source, row_count, self.scratch(), budget.left
        )
        budget.spend(steps)
        return Ends(starts, self.routes.columns, rows, walks)

    def scratch(self) -> Scratch:
        return scratch_for(self._most_rows)


class Cycles:
    """The walks of one meta-path that lead from a row back to itself. Each row is counted when it is first needed."""

    def __init__(self, graph: Graph, metapath: MetaPath) -> None:
        self._counter = Counter(graph, [metapath])
        self._known = np.zeros(len(graph.nodes[metapath.source_type]))  # One more than the count, or 0.

    def of(self, rows: Ints, budget: Budget) -> Doubles:
        unknown = rows[self._known[rows] == 0]
        if len(unknown):
            budget.spend(64 * len(unknown))
            unknown = np.unique(unknown)
            self._known[unknown] = self._counter.between(unknown, unknown, budget)[:, 0] + 1
        return self._known[rows] - 1
