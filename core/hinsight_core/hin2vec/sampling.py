"""Random walks, and the positive and negative samples that are read from them."""

from typing import NamedTuple

import numpy as np

from hinsight_core.arrays import Floats, Ints, Longs
from hinsight_core.compiled import inlined, kernel
from hinsight_core.graph.schema import Schema
from hinsight_core.hin2vec.config import Hin2VecConfig
from hinsight_core.hin2vec.network import Network
from hinsight_core.hin2vec.paths import SKIPPED, PathTable
from hinsight_core.intrinsics.prefetching import prefetch

# The columns of a sample. The negatives follow TARGET, and each stands in for it.
PATH, ANCHOR, TARGET = 0, 1, 2

_ABREAST = 16  # Walks whose samples alternate. Their vectors stay in the cache from one position to the next.
_CERTAIN = 2**31 - 1


class Walks(NamedTuple):
    nodes: Ints  # (steps + 1, walks)
    hops: Ints  # (steps, walks)


class Walker:
    """Takes each edge of a node in proportion to its strength, in constant time."""

    def __init__(self, network: Network) -> None:
        self._network = network
        is_even = network.strengths.min() == network.strengths.max()
        self._aliases = np.empty((0, 2), np.int32) if is_even else alias_tables(network.starts, network.strengths)

    def walk(self, origins: Ints, steps: int, rng: np.random.Generator) -> Walks:
        """Every origin has an edge. Edges lead both ways, so no walk meets a dead end."""
        walks = Walks(np.empty((steps + 1, len(origins)), np.int32), np.empty((steps, len(origins)), np.int32))
        walks.nodes[0] = origins
        _walk(self._network.starts, self._network.edges, self._aliases, walks.nodes, walks.hops, _seed(rng))
        return walks


class _Rules(NamedTuple):
    chances: Longs  # (longest,): of sampling a path of 1, 2... hops, out of 2**31.
    free_nodes: int  # How many of a path's first nodes it may come back to.
    replace_either: bool
    filter_hops: int
    last_end_shift: int  # How far below a node's row lies its row as the last end of a meta-path.


class _Noise(NamedTuple):
    """Negatives are drawn from pools of nodes: one for each type, or one for all."""

    first_node: Longs  # (pools + 1,)
    aliases: Ints  # (nodes, 2)
    pool_after: Ints  # (hops,): the pool of the node that a hop leads to.
    reverse: Ints  # (hops,)


class Sampler:
    """Reads samples from walks."""

    def __init__(self, network: Network, schema: Schema, table: PathTable, config: Hin2VecConfig) -> None:
        self._network, self._table, self._negatives = network, table, config.negatives
        shift = len(network.degrees) if config.matrices == "separate" else 0
        free_nodes = {"drop": 0, "keep_returns": 1, "keep": table.longest}[config.cycles]
        chances = (np.array(config.sampled_shares[: table.longest]) * 2**31).astype(np.int64)
        self._rules = _Rules(chances, free_nodes, config.replace == "either", config.filter_hops, shift)
        by_type = config.negative_types == "same"
        first_node = network.first_node if by_type else network.first_node[[0, -1]]
        pool_after, reverse = np.zeros((2, len(network.typical_weights)), np.int32)
        for number, hop in schema.hops.items():
            pool_after[number] = schema.node_types.index(hop.target_type) if by_type else 0
            reverse[number] = hop.reverse
        aliases = alias_tables(first_node, (network.degrees > 0) * network.degrees ** np.float32(config.negative_power))
        self._noise = _Noise(first_node, aliases, pool_after, reverse)

    def samples(self, walks: Walks, rng: np.random.Generator) -> Ints:
        """(samples, 3 + negatives): a meta-path's gate, and rows of the matrix of vectors."""
        samples = np.empty((walks.hops.size * self._table.longest, TARGET + 1 + self._negatives), np.int32)
        trie, gates = self._table.trie, self._table.gates
        count = _read(self._network, walks, trie, gates, self._noise, self._rules, samples, _seed(rng))
        return samples[:count]


def _seed(rng: np.random.Generator) -> np.uint64:
    return rng.integers(2**64, dtype=np.uint64)


@kernel
def alias_tables(starts: Longs, weights: Floats) -> Ints:
    """Walker's table for each run of `weights`: a place's chance of standing, and the place to take otherwise."""
    table = np.empty((len(weights), 2), np.int32)
    longest = 0
    for run in range(len(starts) - 1):
        longest = max(longest, starts[run + 1] - starts[run])
    shares, pending = np.empty(longest), np.empty(longest, np.int32)
    for run in range(len(starts) - 1):
        start, size = starts[run], starts[run + 1] - starts[run]
        whole = 0.0
        for at in range(size):
            whole += weights[start + at]
        light, heavy = 0, size  # Light places stack up from the front of `pending`, and heavy ones from its back.
        for at in range(size):
            shares[at] = weights[start + at] / whole * size
            table[start + at, 0], table[start + at, 1] = _CERTAIN, start + at
            if shares[at] < 1:
                pending[light] = at
                light += 1
            else:
                heavy -= 1
                pending[heavy] = at
        while light > 0 and heavy < size:
            taker, giver = pending[light - 1], pending[heavy]
            table[start + taker, 0], table[start + taker, 1] = int(shares[taker] * _CERTAIN), start + giver
            shares[giver] -= 1 - shares[taker]
            if shares[giver] < 1:
                pending[light - 1] = giver
                heavy += 1
            else:
                light -= 1
    return table


@inlined
def _random(state: np.uint64) -> tuple[np.uint64, int, int]:
    """SplitMix64: the next state, and two numbers below 2**31."""
    state += np.uint64(0x9E3779B97F4A7C15)
    bits = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    bits ^= bits >> np.uint64(31)
    return state, np.int64(bits >> np.uint64(33)), np.int64(bits & np.uint64(_CERTAIN))  # type: ignore[return-value]


@kernel
def _walk(starts: Longs, edges: Ints, aliases: Ints, nodes: Ints, hops: Ints, state: np.uint64) -> None:
    """All walks take each step together, so that their waits for memory overlap."""
    places, coins = np.empty(nodes.shape[1], np.int64), np.empty(nodes.shape[1], np.int64)
    for step in range(len(hops)):
        for walk in range(len(places)):
            node = nodes[step, walk]
            state, die, coins[walk] = _random(state)
            places[walk] = starts[node] + (die * (starts[node + 1] - starts[node]) >> 31)
            prefetch(edges, 2 * places[walk])
        if len(aliases):
            for walk in range(len(places)):
                place, other = places[walk], aliases[places[walk], 1]
                places[walk] = place if coins[walk] < aliases[place, 0] else other
        for walk in range(len(places)):
            hops[step, walk], nodes[step + 1, walk] = edges[places[walk], 0], edges[places[walk], 1]


@kernel
def _read(
    network: Network,
    walks: Walks,
    trie: Ints,
    gates: Ints,
    noise: _Noise,
    rules: _Rules,
    samples: Ints,
    state: np.uint64,
) -> int:
    """Fill `samples`, and return how many there are.

    A sample's negatives are the latest draws from its pool, and the first is new. Each draw so serves several samples,
    from different walks, for one fetch of its vector.
    """
    nodes, hops = walks
    first_node, aliases, pool_after, reverse = noise
    starts, edges = network.starts, network.edges
    negatives = samples.shape[1] - TARGET - 1
    latest = np.empty((len(first_node) - 1, negatives), np.int32)
    is_filled = np.zeros(len(latest), np.bool_)
    paths = np.empty(_ABREAST, np.int32)
    count = 0
    for first_walk in range(0, nodes.shape[1], _ABREAST):
        for begin in range(len(hops)):
            for end in range(begin + 1, min(begin + len(rules.chances), len(hops)) + 1):
                state, die, _ = _random(state)
                is_sampled = die < rules.chances[end - begin - 1]
                for walk in range(first_walk, min(first_walk + _ABREAST, nodes.shape[1])):
                    path = 0 if end == begin + 1 else paths[walk - first_walk]
                    if path == SKIPPED:
                        continue
                    path = trie[path, hops[end - 1, walk]]
                    for earlier in range(begin + rules.free_nodes, end):
                        path = SKIPPED if nodes[earlier, walk] == nodes[end, walk] else path
                    paths[walk - first_walk] = path
                    if not is_sampled or path == SKIPPED or gates[path] == SKIPPED:
                        continue

                    anchor, target, anchor_shift = nodes[begin, walk], nodes[end, walk], 0
                    first_hop, last_hop = hops[begin, walk], hops[end - 1, walk]
                    if rules.replace_either:
                        state, _, coin = _random(state)
                        if coin & 1:
                            anchor, target, anchor_shift = target, anchor, rules.last_end_shift
                            first_hop, last_hop = reverse[last_hop], reverse[first_hop]
                    shift = rules.last_end_shift - anchor_shift
                    samples[count, PATH] = gates[path]
                    samples[count, ANCHOR], samples[count, TARGET] = anchor + anchor_shift, target + shift

                    # Unsigned indices spare the check for negative ones.
                    pool, row = np.uint32(pool_after[last_hop]), np.uint64(count)
                    for _ in range(1 if is_filled[pool] else negatives):
                        state, die, coin = _random(state)
                        place = np.uint64(first_node[pool] + (die * (first_node[pool + 1] - first_node[pool]) >> 31))
                        other = aliases[place, 1]
                        drawn = other + (coin < aliases[place, 0]) * (np.int64(place) - other)
                        for at in range(negatives):
                            is_false = (drawn == anchor) | (drawn == target)
                            samples[row, np.uint32(TARGET + 1 + at)] = SKIPPED if is_false else drawn + shift
                            latest[pool, at], drawn = drawn, np.int64(latest[pool, at])
                    is_filled[pool] = True
                    if end - begin <= rules.filter_hops:
                        back_hop = reverse[last_hop] if end - begin == 2 else SKIPPED
                        for at in range(negatives):
                            if _joined(starts, edges, anchor, first_hop, latest[pool, at], back_hop):
                                samples[count, TARGET + 1 + at] = SKIPPED
                    count += 1
    return count


@kernel
def _joined(starts: Longs, edges: Ints, node: int, hop: int, other: int, back_hop: int) -> bool:
    """Whether `hop` leads from `node` to `other` or, given a `back_hop`, to a node that this leads to from `other`."""
    if back_hop == SKIPPED:
        return _has_edge(starts, edges, node, hop, other)
    if starts[node + 1] - starts[node] > starts[other + 1] - starts[other]:
        node, hop, other, back_hop = other, back_hop, node, hop
    for edge in range(starts[node], starts[node + 1]):
        if edges[edge, 0] == hop and _has_edge(starts, edges, other, back_hop, edges[edge, 1]):
            return True
    return False


@inlined
def _has_edge(starts: Longs, edges: Ints, node: int, hop: int, target: int) -> bool:
    low, high = starts[node], starts[node + 1]
    while low < high:
        middle = (low + high) // 2
        if edges[middle, 0] < hop or (edges[middle, 0] == hop and edges[middle, 1] < target):
            low = middle + 1
        else:
            high = middle
    return bool(low < starts[node + 1] and edges[low, 0] == hop and edges[low, 1] == target)
