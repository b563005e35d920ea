"""Rank a whole catalogue while scoring little of it.

The pool comes first, then the reserve, and then all other rows. A score in a later tier is pressed below every score
before it, which keeps the order within the tier. So a list is exact, and a score never depends on what was asked.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hinsight_core.arrays import Doubles, Ints
from hinsight_core.errors import NotQuick
from hinsight_core.ranking.evidence import Evidence
from hinsight_core.ranking.pool import POOL_SIZE, RESERVE_SIZE
from hinsight_core.ranking.scorer import Scorer, score
from hinsight_core.selection import Ranked, Selection, best

_BATCH_ROWS = 1024
_LEAST_GAP = 1e-4  # Between two tiers. It outlasts the rounding of a score to single precision.


class _Tier(NamedTuple):
    rows: Ints  # Those that are eligible.
    scores: Doubles


def ranked(evidence: Evidence, scorer: Scorer, selection: Selection, hurry: bool = False) -> Ranked:
    # Linked rows are in no tier. Where they are asked for, they stand wherever their own scores put them.
    linked = evidence.links.targets[selection.places(evidence.links.targets)]
    if hurry and len(linked) > POOL_SIZE:
        raise NotQuick
    rows, scores = ([linked], [_scores(evidence, scorer, linked)]) if len(linked) else ([], [])
    wanted = selection.size
    if selection.allowed is not None:
        wanted = min(wanted, len(selection.eligible(evidence.row_count)) - len(linked))
    for tier in _tiers(evidence, scorer, selection, hurry):
        rows.append(tier.rows)
        scores.append(tier.scores)
        wanted -= len(tier.rows)
        if wanted <= 0:
            break
    return best(np.concatenate(rows), np.concatenate(scores), selection.size)


def _scores(evidence: Evidence, scorer: Scorer, rows: Ints) -> Doubles:
    if len(rows) <= _BATCH_ROWS:
        return score(scorer, evidence.features(rows), evidence.context)
    batches = (rows[at : at + _BATCH_ROWS] for at in range(0, len(rows), _BATCH_ROWS))
    return np.concatenate([_scores(evidence, scorer, batch) for batch in batches])


def _tiers(evidence: Evidence, scorer: Scorer, selection: Selection, hurry: bool) -> Iterator[_Tier]:
    def eligible(rows: Ints, scores: Doubles) -> _Tier:
        chosen = selection.places(rows)
        return _Tier(rows[chosen], scores[chosen])

    pool, linked = evidence.pool, evidence.links.targets
    scores = _scores(evidence, scorer, pool)
    yield eligible(pool, scores)

    if hurry and evidence.row_count > POOL_SIZE:
        raise NotQuick
    is_left = np.ones(evidence.row_count, np.bool_)
    is_left[pool] = is_left[linked] = False
    reserve = evidence.nominees(RESERVE_SIZE)
    reserve = reserve[is_left[reserve]]
    floor = scores.min(initial=np.inf)
    scores = _beneath(floor, _scores(evidence, scorer, reserve))
    yield eligible(reserve, scores)

    is_left[reserve] = False
    rest = selection.eligible(evidence.row_count)
    rest = rest[is_left[rest]]
    yield _Tier(rest, _beneath(scores.min(initial=floor), _scores(evidence, scorer, rest)))


def _beneath(floor: float, scores: Doubles) -> Doubles:
    """Rises with `scores`, stays under `floor`, and leaves a score that is far under it nearly as it is."""
    if floor == np.inf:
        return scores
    excess = scores - floor
    return np.asarray(floor - _LEAST_GAP + (excess - np.hypot(excess, 1)) / 2)
