"""Find the rows of an upload that join the same two nodes.

Numbering every id would take most of an upload's time. Hashes show cheaply which rows may be repeats, and only those
are compared by their text.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from hinsight.formats.batches import text_buffers
from hinsight.formats.weights import HEAVIEST
from hinsight.machine import upload_threads
from hinsight_core.arrays import Bools, Bytes, Floats, Ints
from hinsight_core.compiled import kernel, map_in_threads
from hinsight_core.errors import InvalidInput, TooLarge
from hinsight_core.graph.adjacency import pair_order

_Hashes = NDArray[np.uint64]

_PART_ROWS = 1 << 18


class Pairs(NamedTuple):
    sources: pa.Array
    targets: pa.Array
    weights: Floats

    def take(self, rows: np.ndarray) -> "Pairs":
        if len(rows) == len(self.weights):
            return self
        places = pa.array(rows)
        return Pairs(self.sources.take(places), self.targets.take(places), self.weights[rows])

    def reversed(self) -> "Pairs":
        return Pairs(self.targets, self.sources, self.weights)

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


def merge_repeats(parts: list[Pairs], mutual: bool, duplicates: str) -> Iterator[Pairs]:
    """Each edge once, in parts of a good size. Empties `parts` as it goes, to free their memory."""
    if count_rows(parts) > 1 and (suspects := _suspects(parts, mutual)):
        _merge(parts, suspects, mutual, duplicates)
    parts.reverse()
    while parts:
        group = [parts.pop()]
        size = len(group[0].weights)
        while parts and (size := size + len(parts[-1].weights)) <= _PART_ROWS:
            group.append(parts.pop())
        sources, targets, weights = zip(*group, strict=True)
        if len(group) == 1:
            yield group[0]
        else:
            yield Pairs(pa.concat_arrays(sources), pa.concat_arrays(targets), np.concatenate(weights))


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


def _merge(parts: list[Pairs], suspects: dict[int, Ints], mutual: bool, duplicates: str) -> None:
    """Give the first row of each edge the merged weight, and drop its other rows."""
    sources, targets = _numbered([parts[at].take(rows) for at, rows in suspects.items()])
    if mutual:
        sources, targets = np.minimum(sources, targets), np.maximum(sources, targets)
    order = pair_order(sources, targets)
    starts = np.flatnonzero(_differs(sources[order]) | _differs(targets[order]))
    del sources, targets
    weights = np.concatenate([parts[at].weights[rows] for at, rows in suspects.items()])[order]
    merged = np.maximum.reduceat(weights, starts) if duplicates == "max" else np.add.reduceat(weights, starts, 0, float)
    if merged.max() > HEAVIEST:
        raise InvalidInput("The weights of a repeated edge add up to more than 3e38; scale them down.")
    weights.fill(-1)
    weights[order[starts]] = merged
    for at, rows in suspects.items():
        parts[at].weights[rows], weights = weights[: len(rows)], weights[len(rows) :]
        parts[at] = parts[at].take(np.flatnonzero(parts[at].weights >= 0))


def _numbered(parts: list[Pairs]) -> list[Ints]:
    """The sources and the targets, with a number for each distinct id."""
    try:
        encoded = pa.chunked_array(
            [part.sources for part in parts] + [part.targets for part in parts]
        ).dictionary_encode()
    except pa.ArrowCapacityError as error:
        raise TooLarge("The ids of the upload's repeated edges take more than 2 GB; use shorter ids.") from error
    return np.split(np.concatenate([chunk.indices.to_numpy() for chunk in encoded.chunks]), 2)


def _differs(ordered: Ints) -> Bools:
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
