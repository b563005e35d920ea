"""How popular nodes are now. The learned dimensions leave that out, so it is put back beside them."""

from collections.abc import Sequence

import numpy as np

from hinsight_core.arrays import Floats
from hinsight_core.graph.graph import Graph
from hinsight_core.graph.schema import Hop

_RECENT_SHARE = 0.1  # Of the edges.
_FEWEST_EVENTS = 200
_HIGHEST_SHARE = 1.25
_WEIGHTS = np.linspace(0, 0.9, 10)
_LEAST_GAIN = 0.02  # In log-likelihood for each event.


def recent_degrees(graph: Graph, hop: Hop) -> Floats:
    """The degree of each of the hop's targets, moved towards its share of the latest events.

    It moves as far as that would have helped to foretell the very latest, so not at all where times say nothing.
    """
    degrees = graph.degrees(hop.reverse).astype(np.float32)
    if not graph.is_timed(hop.number):
        return degrees
    latest, total = graph.latest(hop.number), float(degrees.sum())
    count = min(len(latest.times), int(_RECENT_SHARE * total))
    if count < _FEWEST_EVENTS:
        return degrees
    # Events of one time have no order, so they are never parted.
    first = np.searchsorted(latest.times, latest.times[-count], "right")
    middle = max(np.searchsorted(latest.times, latest.times[-count // 5]), first)
    if middle - first < _FEWEST_EVENTS // 2:
        return degrees
    earlier, later = latest.targets[first:middle], latest.targets[middle:]
    before, after = (np.bincount(targets, minlength=len(degrees)) for targets in (earlier, later))
    by_degree = (np.maximum(degrees[later] - after[later], 0) + 1) / (total + len(degrees))
    likelihoods = np.log(np.outer(1 - _WEIGHTS, by_degree) + np.outer(_WEIGHTS, before[later] / len(earlier))).mean(1)
    weight = _WEIGHTS[likelihoods.argmax()] * (likelihoods.max() > likelihoods[0] + _LEAST_GAIN)
    return np.asarray((1 - weight) * degrees + weight * total * (before + after) / (before + after).sum(), np.float32)


def popularity_shares(graph: Graph, hops: Sequence[Hop], strengths: Floats, weight: float) -> Floats:
    """The last number of one type's vectors, as a share of the length of the rest. `hops` leave that type.

    It follows the adjacency's first eigenvector, which the start leaves out. Without it, a node with one edge is as
    near to a popular node as one that shares hundreds with it. It is capped, so that hubs keep their tastes.
    """
    if not hops:
        return strengths
    recent = sum(recent_degrees(graph, graph.schema.hops[hop.reverse]) for hop in hops)
    degrees = strengths * recent / np.maximum(sum(graph.degrees(hop.number) for hop in hops), 1)
    shares = weight * np.sqrt(degrees * np.count_nonzero(degrees) / degrees.sum())
    return np.asarray(shares / np.sqrt(1 + (shares / _HIGHEST_SHARE) ** 2), np.float32)
