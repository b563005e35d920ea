"""Fit PReP to a graph, one pair of types at a time."""

from concurrent.futures import ThreadPoolExecutor
from itertools import compress
from typing import NamedTuple

import numpy as np

from hinsight_core.graph.graph import Graph
from hinsight_core.graph.metapath import MetaPath
from hinsight_core.prep.baselines import baseline_weights
from hinsight_core.prep.config import MOST_THREADS, PrepConfig
from hinsight_core.prep.costs import Costs
from hinsight_core.prep.discovery import discover, usable_hops, wanted_pairs
from hinsight_core.prep.model import PairModel, PrepModel
from hinsight_core.prep.patterns import fit_patterns, tempered_weights
from hinsight_core.prep.sampling import cycle_counts, sample_pairs
from hinsight_core.prep.visibility import favour_recent, fit_visibility
from hinsight_core.progress import Progress, Training


class Allowance(NamedTuple):
    """One pair of types' share of the work, so that a fit takes time in proportion to the edges on any schema."""

    pass_steps: float
    counting_steps: float
    sample_size: int

    @staticmethod
    def of(graph: Graph, config: PrepConfig, pair_count: int) -> "Allowance":
        edges = len(graph.adjacency.targets) // 2
        sample_size = config.paths_drawn(edges)
        counting_steps = sample_size * min(2_000, 10_000 / pair_count) + 40 * edges / pair_count
        return Allowance((100_000_000 + 30 * edges) / pair_count, counting_steps, sample_size)


def fit(graph: Graph, config: PrepConfig, rng: np.random.Generator, threads: int) -> Training[PrepModel]:
    """The result does not depend on `threads`."""
    config.check(graph.schema)
    yield Progress("prep", 0.0)
    wanted, hops = wanted_pairs(graph, config), usable_hops(graph)
    allowance = Allowance.of(graph, config, max(1, len(wanted)))

    def fit_one(types: tuple[str, str], pair_rng: np.random.Generator) -> PairModel:
        metapaths = wanted[types] or discover(Costs(graph), hops, types, config, allowance.pass_steps)
        return fit_pair(graph, types, metapaths, config, allowance, pair_rng)

    pairs = []
    with ThreadPoolExecutor(min(threads, MOST_THREADS)) as pool:
        for pair in pool.map(fit_one, wanted, rng.spawn(len(wanted))):
            pairs.append(pair)
            yield Progress("prep", len(pairs) / len(wanted))
    return PrepModel(tuple(pairs))


def fit_pair(
    graph: Graph,
    types: tuple[str, str],
    metapaths: list[MetaPath],
    config: PrepConfig,
    allowance: Allowance,
    rng: np.random.Generator,
) -> PairModel:
    if not metapaths:
        return _unconnected(types, metapaths)
    costs = Costs(graph)
    cycles = [cycle_counts(costs, each, allowance.counting_steps / len(metapaths), rng) for each in metapaths]
    sample = sample_pairs(costs, metapaths, cycles, allowance.sample_size, allowance.counting_steps, rng)
    del costs
    connected = sample.weights @ (sample.counts > 0)
    is_used = connected > 0
    if not is_used.any():
        return _unconnected(types, metapaths)
    used, connected = list(compress(metapaths, is_used)), connected[is_used]
    sample = sample._replace(counts=np.ascontiguousarray(sample.counts[:, is_used]))

    visibility = fit_visibility(graph, used, list(compress(cycles, is_used)), connected, config)
    products = visibility.sides[0].visibilities[sample.sources].astype(np.float64)
    products *= visibility.sides[-1].visibilities[sample.targets]
    loads = sample.counts / products[:, None]
    # Each meta-path's total load is known exactly, so the sample need only say how it is spread.
    loads *= visibility.masses / (sample.weights @ loads)
    patterns = fit_patterns(loads, sample.weights, connected, visibility.rates, config, rng)

    even_pattern = np.log(len(used)) * (connected.sum() - len(used) * sample.weights.sum())
    objective = [each + even_pattern for each in visibility.objective]
    objective += [each + visibility.total for each in patterns.objective]
    return PairModel(
        types=types,
        metapaths=tuple(used),
        dropped=tuple(compress(metapaths, ~is_used)),
        connected_pairs=connected,
        selectivities=patterns.selectivities,
        patterns=patterns.patterns,
        weights=tempered_weights(patterns, visibility.rates, config.synergy_strength),
        pattern_shares=patterns.shares,
        objective=tuple(map(float, objective)),
        sides=tuple(favour_recent(graph, side) if config.recency else side for side in visibility.sides),
        baseline_weights=baseline_weights(graph, used, sample),
    )


def _unconnected(types: tuple[str, str], dropped: list[MetaPath]) -> PairModel:
    """Two types that no path joins: all their pairs score 0."""
    nothing, no_patterns = np.zeros(0), np.zeros((0, 0))
    return PairModel(types, (), tuple(dropped), nothing, nothing, no_patterns, no_patterns, nothing, (), (), {})
