"""Why a row ranks where it does: each signal's share of its score, and concrete paths that lead to it."""

from typing import NamedTuple

import numpy as np

from hinsight_core.arrays import Ints
from hinsight_core.graph.graph import Graph
from hinsight_core.graph.instances import ConcretePath, strongest_paths
from hinsight_core.graph.metapath import MetaPath
from hinsight_core.graph.walking import reach
from hinsight_core.ranking.evidence import Evidence
from hinsight_core.ranking.scorer import Scorer
from hinsight_core.selection import Ranked, best

OUTSIDE_POOL = "outside_pool"

_MOST_TRIED = 5  # Meta-paths for one row.
_PATHS_PER_METAPATH = 2
_MOST_PATHS = 5
_MOST_KEPT = 2000  # Rows that a walk back to a history goes on from.
_ROUNDING = 5e-5


class Reason(NamedTuple):
    shares: dict[str, float]  # Each signal's part of the score, largest first. They add up to it.
    paths: list[ConcretePath]


def reasons_for(graph: Graph, evidence: Evidence, scorer: Scorer, ranked: Ranked) -> list[Reason]:
    signals, reasons = evidence.signals, []
    by_feature = scorer.shares(evidence.features(ranked.rows), evidence.context)
    for row, total, parts in zip(ranked.rows.tolist(), ranked.scores.tolist(), by_feature.tolist(), strict=True):
        shares: dict[str, float] = {}
        for name, part in zip(signals.names, parts, strict=True):
            if part:
                shares[name] = shares.get(name, 0.0) + part
        if abs(total - sum(parts)) > _ROUNDING:
            shares[OUTSIDE_POOL] = total - sum(parts)
        # A meta-path has a share only if some walk of it arrives.
        telling = sorted((each for each in signals.metapaths if str(each) in shares), key=lambda m: -shares[str(m)])
        paths = _paths(graph, evidence, telling or list(signals.metapaths), row)
        reasons.append(Reason(dict(sorted(shares.items(), key=lambda each: -each[1])), paths))
    return reasons


def _paths(graph: Graph, evidence: Evidence, metapaths: list[MetaPath], row: int) -> list[ConcretePath]:
    """The strongest path of each meta-path comes before the second of any. A visitor's start from its history."""
    links = evidence.links
    found: list[tuple[int, ConcretePath]] = []
    for metapath in metapaths[:_MOST_TRIED]:
        if links.row >= 0:
            paths = strongest_paths(graph, metapath, links.row, row, _PATHS_PER_METAPATH)
        elif metapath.hops[0] == evidence.signals.hop:
            paths = _from_history(graph, MetaPath(metapath.hops[1:]), links.targets, row)
        else:
            continue
        found += enumerate(paths)
    return [path for _, path in sorted(found, key=lambda each: each[0])[:_MOST_PATHS]]


def _from_history(graph: Graph, metapath: MetaPath, history: Ints, row: int) -> list[ConcretePath]:
    """A walk back from `row` finds the nodes of the history that it is closest to."""
    back = reach(graph, metapath.reversed(graph.schema), np.array([row], np.int32), np.ones(1), 0.5, _MOST_KEPT)
    is_start = np.isin(back.rows, history) & (back.rows != row)
    starts = best(back.rows[is_start], back.values[is_start], _PATHS_PER_METAPATH).rows
    return [path for start in starts.tolist() for path in strongest_paths(graph, metapath, start, row, 1)]
