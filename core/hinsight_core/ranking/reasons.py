"""Why a row ranks where it does: each signal's share of its score, the node's own links that count, and paths."""

from typing import NamedTuple

import numpy as np

from hinsight_core.arrays import Doubles, Ints
from hinsight_core.graph.instances import ConcretePath, strongest_paths
from hinsight_core.graph.metapath import MetaPath
from hinsight_core.graph.nodes import Node
from hinsight_core.graph.schema import Hop
from hinsight_core.ranking.query import Query
from hinsight_core.ranking.ranker import Ranker, Ranking
from hinsight_core.ranking.signals.popularity import Popularity
from hinsight_core.ranking.signals.protocol import Feature
from hinsight_core.ranking.signals.walks import Walks
from hinsight_core.ranking.wording import past_tense
from hinsight_core.selection import Ranked

OUTSIDE_POOL = "outside_pool"

_MOST_TRIED = 4  # Meta-paths for one row.
_PATHS_PER_METAPATH = 2
_MOST_PATHS = 5
_ROUNDING = 5e-5
_MOST_SUSPECTS = 32  # Links that are left out in turn, for up to ten rows.
_LATEST_SUSPECTS = 3
_MOST_CAUSES = 3
_LEAST_LOSS = 0.01  # Of a row's score, for a link to be named.
_LEAST_SHARE = 0.15  # Of all that speaks for a row, for a signal to be named.

Link = tuple[Hop, int]


class Reason(NamedTuple):
    shares: dict[str, float]  # Each signal's part of the score, largest first. They add up to it.
    paths: list[ConcretePath]
    because: list[tuple[Node, float]]  # Links of the query node, each with its share of what such links add.
    labels: dict[str, str]  # Plain words for each of `shares`.
    sentences: list[str]


def reasons_for(ranking: Ranking, ranked: Ranked) -> list[Reason]:
    ranker, query, rows = ranking.ranker, ranking.query, ranked.rows.tolist()
    by_feature = ranker.network.shares(ranking.features(ranked.rows), ranking.context)
    labels = {group: label for signal in ranker.signals for group, label in signal.labels.items()}
    labels[OUTSIDE_POOL] = "Not among the first candidates"
    shares = [_by_group(ranker.features, *each) for each in zip(by_feature, ranked.scores.tolist(), strict=True)]
    metapaths = [_telling(ranker, each) for each in shares]
    paths = [_paths(query, own, row, []) for own, row in zip(metapaths, rows, strict=True)]
    reasons = []
    for at, causes in enumerate(_causes(ranking, ranked.rows, paths)):
        because = [(Node(hop.target_type, target), share) for (hop, target), share in causes]
        if query.row < 0:
            starts = [node.row for node, _ in because] or query.basket[::-1].tolist()
            paths[at] = _paths(query, metapaths[at], rows[at], starts)
        sentences = _sentences(ranking, rows[at], by_feature[at], causes)
        reasons.append(Reason(shares[at], paths[at], because, {each: labels[each] for each in shares[at]}, sentences))
    return reasons


def _by_group(features: list[Feature], parts: Doubles, score: float) -> dict[str, float]:
    shares: dict[str, float] = {}
    # Beside a signal's personal features, a fixed trait such as a vector's length only says that a target is popular.
    personal = {feature.group for feature in features if not feature.is_general}
    for feature, part in zip(features, parts.tolist(), strict=True):
        if part:
            group = Popularity.name if feature.is_general and feature.group in personal else feature.group
            shares[group] = shares.get(group, 0.0) + part
    if abs(score - parts.sum()) > _ROUNDING:
        shares[OUTSIDE_POOL] = float(score - parts.sum())
    return dict(sorted(shares.items(), key=lambda each: -each[1]))


def _telling(ranker: Ranker, shares: dict[str, float]) -> list[MetaPath]:
    """A meta-path has a share only if some walk of it arrives."""
    metapaths = [each for signal in ranker.signals if isinstance(signal, Walks) for each in signal.metapaths]
    telling = sorted((each for each in metapaths if str(each) in shares), key=lambda each: -shares[str(each)])
    return (telling or metapaths)[:_MOST_TRIED]


def _paths(query: Query, metapaths: list[MetaPath], row: int, history: list[int]) -> list[ConcretePath]:
    """The strongest path of each meta-path comes before the second of any. A visitor's start from its `history`."""
    found: list[tuple[int, ConcretePath]] = []
    for metapath in metapaths:
        if query.row >= 0:
            found += enumerate(strongest_paths(query.graph, metapath, query.row, row, _PATHS_PER_METAPATH))
        elif metapath.hops[0] == query.hop:
            rest, starts = MetaPath(metapath.hops[1:]), history[:_PATHS_PER_METAPATH]
            found += enumerate(path for start in starts for path in strongest_paths(query.graph, rest, start, row, 1))
    return [path for _, path in sorted(found, key=lambda each: each[0])[:_MOST_PATHS]]


def _causes(ranking: Ranking, rows: Ints, paths: list[list[ConcretePath]]) -> list[list[tuple[Link, float]]]:
    """For each row, the links without which it would score least. Each suspect is left out in turn."""
    suspects = _suspects(ranking, rows, paths)
    without = [
        Ranking(ranking.ranker, ranking.query.without(hop.number, target)).scores(rows) for hop, target in suspects
    ]
    losses = ranking.scores(rows) - np.array(without).reshape(len(suspects), len(rows))
    causes = []
    for own in losses.T:
        places = [at for at in np.argsort(-own, kind="stable")[:_MOST_CAUSES].tolist() if own[at] >= _LEAST_LOSS]
        causes.append([(suspects[at], float(own[at] / own.clip(0).sum())) for at in places])
    return causes


def _suspects(ranking: Ranking, rows: Ints, paths: list[list[ConcretePath]]) -> list[Link]:
    """The links that may matter to any of `rows`, the likeliest first."""
    query, schema = ranking.query, ranking.query.graph.schema
    suspects = [(path.metapath.hops[0], path.rows[1]) for own in paths for path in own[:1]]
    timed = [hop for hop in schema.hops_from[query.hop.source_type] if hop.target_type == query.hop.target_type]
    for hop in timed:
        suspects += [(hop, target) for target in query.history(hop.number).rows[:_LATEST_SUSPECTS].tolist()]
    suspects += [(query.hop, row) for row in np.intersect1d(rows, query.links.targets).tolist()]
    support = np.zeros((len(query.read), len(rows)))
    for evidence in ranking.evidence.values():
        if evidence.support and support.size:
            own = evidence.support(query.read, rows)
            support += (own - own.mean(axis=0)) / (own.std(axis=0) + 1e-9)
    ranked = query.read[np.argsort(-support, axis=0, kind="stable")[:_MOST_SUSPECTS]]
    suspects = [(query.hop, target) for target in ranked[:1].ravel().tolist()] + suspects
    suspects += [(query.hop, target) for target in ranked[1:].ravel().tolist()]
    return list(dict.fromkeys(suspects))[: max(_MOST_SUSPECTS, 2 * len(rows))]


def _sentences(ranking: Ranking, row: int, parts: Doubles, causes: list[tuple[Link, float]]) -> list[str]:
    """What the signals that carry the score can say of `row`, and the links that count most."""
    query = ranking.query
    sentences: list[str] = []
    shares = [parts[span].sum() for span in ranking.ranker.spans]
    for share, evidence in sorted(zip(shares, ranking.evidence.values(), strict=True), key=lambda each: -each[0]):
        is_own = row in query.links.targets and evidence is ranking.evidence.get("habits")
        if evidence.describe and (is_own or share > _LEAST_SHARE * sum(max(each, 0) for each in shares)):
            sentences += filter(None, [evidence.describe(row)])
    causes = [
        ((hop, target), share)
        for (hop, target), share in causes
        if (hop.target_type, target) != (query.hop.target_type, row)
    ]
    if causes:
        hop, nodes = causes[0][0][0], query.graph.nodes[causes[0][0][0].target_type]
        targets = [target for (each, target), share in causes[:2] if each == hop and share > causes[0][1] / 4]
        names = " and ".join(nodes.name(target) or f"{hop.target_type} {nodes.id(target)}" for target in targets)
        verb = "chose" if hop == query.hop and targets[0] in query.basket else past_tense(hop)
        because = f"Because you {verb} {names}" if verb else f"Because of {names} ({hop.edge_type})"
        sentences.insert(len(sentences) if row in query.links.targets else 0, because)
    return sentences
