"""Which meta-paths have a gate, and the trie that finds one from a walk's hops."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hinsight_core.arrays import Ints
from hinsight_core.hin2vec.config import MOST_METAPATHS

SKIPPED = -1

Hops = tuple[int, ...]


class PathTable(NamedTuple):
    """Gate p belongs to `paths[p]`. One more gate is shared by the meta-paths too rare to have their own."""

    paths: tuple[Hops, ...]
    longest: int
    trie: Ints  # (states, hops): the state after one more hop, or SKIPPED. Every path starts in state 0.
    gates: Ints  # (states,): the gate of the path that ends in a state, or SKIPPED.


def given_paths(paths: Sequence[Hops], hop_count: int) -> PathTable:
    """A table that skips all but `paths`."""
    return PathTable(tuple(paths), max(map(len, paths)), *_trie(paths, hop_count))


def frequent_paths(walked_hops: Ints, longest: int, hop_count: int) -> PathTable:
    """A table of the paths that are most frequent in a trial's hops, (steps, walks)."""
    found: list[tuple[int, Hops]] = []
    shorter: list[Hops] = [()]
    places = np.zeros(walked_hops.shape, np.int64)  # Of each path so far in `shorter`, or negative.
    for length in range(1, min(longest, len(walked_hops)) + 1):
        keys = places[: len(walked_hops) - length + 1] * hop_count + walked_hops[length - 1 :]
        distinct, inverse, counts = np.unique(keys, return_inverse=True, return_counts=True)
        kept = np.argsort(-counts, kind="stable")
        kept = kept[distinct[kept] >= 0][:MOST_METAPATHS]
        shorter = [(*shorter[key // hop_count], key % hop_count) for key in distinct[kept].tolist()]
        found += zip((-counts[kept]).tolist(), shorter, strict=True)
        place_of = np.full(len(distinct), SKIPPED)
        place_of[kept] = np.arange(len(kept))
        places = place_of[inverse].reshape(keys.shape)

    # No path is more frequent than its beginning, or sorts before it, so the kept ones form a trie with no gaps.
    paths = [path for _, path in sorted(found)[:MOST_METAPATHS]]
    trie, gates = _trie(paths, hop_count)
    trie = np.pad(trie, ((0, 1), (0, 0)), constant_values=SKIPPED)
    trie[trie == SKIPPED] = len(gates)
    return PathTable(tuple(paths), longest, trie, np.append(gates, np.int32(len(paths))))


def _trie(paths: Sequence[Hops], hop_count: int) -> tuple[Ints, Ints]:
    beginnings = sorted({path[:length] for path in paths for length in range(len(path) + 1)})
    state_of = {path: state for state, path in enumerate(beginnings)}
    trie = np.full((len(beginnings), hop_count), SKIPPED, np.int32)
    for path in beginnings[1:]:
        trie[state_of[path[:-1]], path[-1]] = state_of[path]
    gates = np.full(len(beginnings), SKIPPED, np.int32)
    gates[[state_of[path] for path in paths]] = np.arange(len(paths))
    return trie, gates
