"""Find the rows of an upload that join the same two nodes.

Numbering every id would take most of an upload's time. Hashes show cheaply which rows may be repeats, and only those
are compared by their text.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from hinsight.formats.batches import text_buffers
from hinsight.formats.limits import HEAVIEST
from hinsight.machine import upload_threads
from hinsight_core.arrays import Bools, Bytes, Floats, Ints, Longs
from hinsight_core.compiled import kernel, map_in_threads
from hinsight_core.errors import InvalidInput, TooLarge
from hinsight_core.graph.adjacency import pair_order
from hinsight_core.graph.changes import NO_TIME

_Hashes = NDArray[np.uint64]

_PART_ROWS = 1 << 18
_NO_TIMES = np.broadcast_to(np.array(NO_TIME), 1 << 40)


class Pairs(NamedTuple):
    sources: pa.Array
    targets: pa.Array
    weights: Floats
    times: Longs

    @property
    def is_timed(self) -> bool:
        return self.times.strides != (0,)

    def take(self, rows: np.ndarray) -> "Pairs":
        if len(rows) == len(self.weights):
            return self
        places, times = pa.array(rows), self.times[rows] if self.is_timed else no_times(len(rows))
        return Pairs(self.sources.take(places), self.targets.take(places), self.weights[rows], times)

    def reversed(self) -> "Pairs":
        return Pairs(self.targets, self.sources, self.weights, self.times)

    def count_loops(self) -> int:
        return int(pc.equal(self.sources, self.targets).true_count)


def count_rows(parts: list[Pairs]) -> int:
    return sum(len(part.weights) for part in parts)


def share_both_ways(parts: list[Pairs]) -> float:
    """Of the pairs of two different ids, the share that is listed as a-b and also as b-a."""
    if count_rows(parts) < 2:
        return 0
    arrows = np.concatenate([_arrows(part) for part in parts])
    arrows.sort()
    steps = arrows[1:] ^ arrows[:-1]
    return int(np.count_nonzero(steps == 1)) / (1 + int(np.count_nonzero(steps > 1)))


def merge_repeats(parts: list[Pairs], mutual: bool, duplicates: str) -> tuple[list[Pairs], list[Pairs]]:
    """One row for each edge and time, with the edge's merged weight, in parts of a good size.

    Also returns, once more, each edge's rows past its first. Empties `parts` as it goes, to free their memory.
    """
    suspects = _suspects(parts, mutual) if count_rows(parts) > 1 else {}
    further = _merge(parts, suspects, mutual, duplicates) if suspects else []
    merged = []
    parts.reverse()
    while parts:
        group = [parts.pop()]
        size = len(group[0].weights)
        while parts and (size := size + len(parts[-1].weights)) <= _PART_ROWS:
            group.append(parts.pop())
        merged.append(group[0] if len(group) == 1 else _joined(group))
    return merged, further


def _joined(parts: list[Pairs]) -> Pairs:
    sources, targets, weights, times = zip(*parts, strict=True)
    all_times = np.concatenate(times) if any(each.is_timed for each in parts) else no_times(count_rows(parts))
    return Pairs(pa.concat_arrays(sources), pa.concat_arrays(targets), np.concatenate(weights), all_times)


def no_times(count: int) -> Longs:
    """A column that takes no memory."""
    return _NO_TIMES[:count]


def _suspects(parts: list[Pairs], mutual: bool) -> dict[int, Ints]:
    """By part, some rows that include every repeated one."""
    threads = upload_threads(len(parts))
    keys = map_in_threads(lambda part: _keys(_hashes(part.sources), _hashes(part.targets), mutual), parts, threads)
    ordered = np.concatenate(keys)
    ordered.sort()
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    del ordered
    bits = min(len(repeated).bit_length() + 6, 26)
    is_marked = np.zeros(1 << bits, np.bool_)
    is_marked[repeated >> (64 - bits)] = True
    rows = map_in_threads(lambda each: np.flatnonzero(is_marked[each >> (64 - bits)]).astype(np.int32), keys, threads)
    return {at: each for at, each in enumerate(rows) if len(each)}


def _merge(parts: list[Pairs], suspects: dict[int, Ints], mutual: bool, duplicates: str) -> list[Pairs]:
    chosen = [parts[at].take(rows) for at, rows in suspects.items()]
    sources, targets = _numbered(chosen)
    weights, times = np.concatenate([each.weights for each in chosen]), np.concatenate([each.times for each in chosen])
    del chosen
    if mutual:
        sources, targets = np.minimum(sources, targets), np.maximum(sources, targets)
    by_time = np.argsort(times, kind="stable")
    order = by_time[pair_order(sources[by_time], targets[by_time])]
    starts_edge = _differs(sources[order]) | _differs(targets[order])
    starts = np.flatnonzero(starts_edge)
    lengths = np.diff(starts, append=len(order))
    if duplicates == "latest":
        merged = weights[order[starts + lengths - 1]]
    elif duplicates == "sum":
        merged = np.add.reduceat(weights[order], starts, 0, float)
    else:
        merged = np.maximum.reduceat(weights[order], starts)
    if np.abs(merged).max() > HEAVIEST:
        raise InvalidInput("The weights of a repeated edge add up to more than 3e38; scale them down.")
    weights[order] = merged.repeat(lengths)
    is_first, is_kept = np.empty_like(starts_edge), np.empty_like(starts_edge)
    is_first[order], is_kept[order] = starts_edge, starts_edge | _differs(times[order])
    further, start = [], 0
    for at, rows in suspects.items():
        span = slice(start, start := start + len(rows))
        parts[at].weights[rows] = weights[span]
        further.append(parts[at].take(rows[is_kept[span] & ~is_first[span]]))
        parts[at] = parts[at].take(np.delete(np.arange(len(parts[at].weights)), rows[~is_kept[span]]))
    return further


def _numbered(parts: list[Pairs]) -> list[Ints]:
    """The sources and the targets, with a number for each distinct id."""
    try:
        encoded = pa.chunked_array(
            [part.sources for part in parts] + [part.targets for part in parts]
        ).dictionary_encode()
    except pa.ArrowCapacityError as error:
        raise TooLarge("The ids of the upload's repeated edges take more than 2 GB; use shorter ids.") from error
    return np.split(np.concatenate([chunk.indices.to_numpy() for chunk in encoded.chunks]), 2)


def _differs(ordered: np.ndarray) -> Bools:
    return np.concatenate(([True], ordered[1:] != ordered[:-1]))


def _keys(sources: _Hashes, targets: _Hashes, mutual: bool) -> _Hashes:
    return sources + (targets if mutual else targets * np.uint64(0x9E3779B97F4A7C15))


def _arrows(part: Pairs) -> _Hashes:
    """A hash of each pair that is no self-loop, whose last bit tells which way round it is."""
    sources, targets = _hashes(part.sources), _hashes(part.targets)
    arrows = _keys(sources, targets, mutual=True) << 1 | (sources < targets)
    return np.asarray(arrows[sources != targets], np.uint64)


def _hashes(texts: pa.Array) -> _Hashes:
    hashes = np.empty(len(texts), np.uint64)
    offsets, utf8 = text_buffers(texts)
    offsets.flags.writeable = utf8.flags.writeable = False  # One compiled form, wherever the buffers came from.
    _hash(offsets, utf8, hashes)
    return hashes


@kernel
def _hash(offsets: Ints, utf8: Bytes, hashes: _Hashes) -> None:
    """FNV-1a, stirred so that sums of hashes are as good as random."""
    for row in range(len(hashes)):
        state = np.uint64(0xCBF29CE484222325)
        for at in range(offsets[row], offsets[row + 1]):
            state = (state ^ np.uint64(utf8[at])) * np.uint64(0x100000001B3)
        state = (state ^ state >> np.uint64(32)) * np.uint64(0xD6E8FEB86659FD93)
        hashes[row] = state ^ state >> np.uint64(32)
