"""Rank by one signal alone."""

import numpy as np

from hinsight_core.arrays import Doubles, Floats, Ints
from hinsight_core.errors import InvalidInput
from hinsight_core.graph.nodes import Node
from hinsight_core.prep.queries import Scoring
from hinsight_core.ranking.query import Query
from hinsight_core.ranking.signals.trending import decayed_counts
from hinsight_core.selection import Ranked, Selection, best

MOST_HISTORY = 32  # PReP relates an even spread of a longer one.


def rank_by(method: str, query: Query, selection: Selection) -> Ranked:
    if method == "prep":
        return _by_relevance(query, selection)
    rows = selection.eligible(query.row_count)
    if method == "hin2vec":
        return best(rows, _by_vectors(query, rows), selection.size)
    return best(rows, (_by_latest_events if method == "trending" else _by_degree)(query, rows), selection.size)


def _by_degree(query: Query, rows: Ints) -> Doubles:
    return query.graph.degrees(query.hop.reverse)[rows].astype(np.float64)


def _by_latest_events(query: Query, rows: Ints) -> Doubles:
    """Popularity orders the targets that nobody has chosen of late, and all of them where there are no times."""
    degrees, latest = _by_degree(query, rows), decayed_counts(query.snapshot, query.hop.number)
    if not len(latest.rows):
        return degrees
    counts = np.zeros(query.row_count)
    counts[latest.rows] = latest.values
    return counts[rows] + 1e-4 * degrees / (degrees + 100)


def _by_vectors(query: Query, rows: Ints) -> Floats:
    if query.snapshot.vectors is None:
        raise _untrained("hin2vec")
    return query.snapshot.vectors.logits(query.hop, None if query.row < 0 else query.row, query.links.targets, rows)


def _by_relevance(query: Query, selection: Selection) -> Ranked:
    """For a visitor, the sum of the relevance to each node of its history. Rows that no path reaches score 0."""
    prep, hop = query.snapshot.prep, query.hop
    if prep is None:
        raise _untrained("prep")
    if query.row >= 0:
        nodes, wanted = [Node(hop.source_type, query.row)], selection
    else:
        history = query.links.targets[:: len(query.links.targets) // MOST_HISTORY + 1]
        nodes, wanted = (
            [Node(hop.target_type, row) for row in history.tolist()],
            selection._replace(size=query.row_count),
        )
    sums = np.zeros(query.row_count)
    for node in nodes:
        related = prep.related(node, hop.target_type, wanted, Scoring())
        if query.row >= 0 and len(related.rows) == selection.size:
            return related
        sums[related.rows] += related.scores
    rows = selection.eligible(query.row_count)
    return best(rows, sums[rows], selection.size)


def _untrained(part: str) -> InvalidInput:
    return InvalidInput(f'This model was trained with "{part}": null, so method={part} cannot rank; choose another.')
