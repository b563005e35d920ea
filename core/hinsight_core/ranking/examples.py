"""Lists of candidates with their features, each marked with whether it is a hidden link."""

from typing import NamedTuple

import numpy as np

from hinsight_core.arrays import Bools, Floats, Ints
from hinsight_core.graph.adjacency import linked
from hinsight_core.hin2vec.vectors import NodeVectors
from hinsight_core.progress import Progress, Training
from hinsight_core.ranking.evidence import Evidence, Links, links_of
from hinsight_core.ranking.holdout import Holdout
from hinsight_core.ranking.pool import POOL_SIZE
from hinsight_core.ranking.signals import CONTEXTS, Signals

_NEWCOMER_SIZES = (0, 1, 2, 3, 5, 8, 12)


class Examples(NamedTuple):
    """Lists are padded to one length with the row -1."""

    seekers: Ints  # (lists,)
    rows: Ints  # (lists, length)
    features: Floats  # (lists, length, features)
    contexts: Floats  # (lists, contexts)
    is_hidden: Bools  # (lists, length)


def gather(
    signals: Signals,
    holdout: Holdout,
    vectors: NodeVectors | None,
    seekers: Ints,
    newcomers: Ints,
    rng: np.random.Generator,
) -> Training[Examples]:
    """A list for each of `seekers`, and then for each of `newcomers` as if it had only a few of its edges.

    The latter teach the ranker about new nodes and visitors, which a graph of settled nodes has no example of.
    """
    seen, hop, everyone = holdout.seen, signals.hop, np.concatenate([seekers, newcomers])
    shape = len(everyone), min(POOL_SIZE, len(seen.nodes[hop.target_type]))
    rows, is_hidden = np.full(shape, -1, np.int32), np.zeros(shape, np.bool_)
    features = np.zeros((*shape, len(signals.names)), np.float32)
    contexts = np.empty((len(everyone), CONTEXTS), np.float32)
    is_marked = np.zeros(len(seen.nodes[hop.target_type]), np.bool_)

    def are_among(pool: Ints, targets: Ints) -> Bools:
        is_marked[targets] = True
        found = is_marked[pool]
        is_marked[targets] = False
        return found

    for at, seeker in enumerate(everyone.tolist()):
        if at % 200 == 0:
            yield Progress("link rankers", at / len(everyone))
        links = links_of(seen, hop.number, seeker)
        evidence = Evidence(signals, seen, vectors, links if at < len(seekers) else _as_newcomer(links, rng))
        pool = evidence.pool[~are_among(evidence.pool, linked(seen.adjacency, hop.number, seeker))]
        pool = pool[pool != seeker] if hop.source_type == hop.target_type else pool
        rows[at, : len(pool)], features[at, : len(pool)], contexts[at] = pool, evidence.features(pool), evidence.context
        is_hidden[at, : len(pool)] = are_among(pool, linked(holdout.hidden.adjacency, hop.number, seeker))
    return Examples(everyone, rows, features, contexts, is_hidden)


def _as_newcomer(links: Links, rng: np.random.Generator) -> Links:
    kept = np.sort(rng.permutation(len(links.targets))[: _NEWCOMER_SIZES[rng.integers(len(_NEWCOMER_SIZES))]])
    return Links(-1 if len(kept) else links.row, links.targets[kept], links.weights[kept])
