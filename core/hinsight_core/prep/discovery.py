"""Choose the pairs of types to fit, and find meta-paths for them under a budget."""

from itertools import pairwise

from hinsight_core.graph.enumeration import metapaths_between
from hinsight_core.graph.graph import Graph
from hinsight_core.graph.metapath import MetaPath, parse_metapath
from hinsight_core.graph.schema import Hop, Schema
from hinsight_core.prep.config import PrepConfig
from hinsight_core.prep.costs import Costs

_MOST_FOUND_PAIRS = 128  # Each costs time and memory in proportion to its nodes, however few edges it has.
_CANDIDATES_PER_PLACE = 4
_ALWAYS_AFFORDABLE_HOPS = 2
_FREELY_COMBINED_HOPS = 3


def standard(schema: Schema, metapath: MetaPath) -> MetaPath:
    """The one of a meta-path and its reverse that a model holds."""
    return min(metapath, metapath.reversed(schema), key=lambda way: (way.source_type, way.numbers))


def usable_hops(graph: Graph) -> list[Hop]:
    """The hops of a built graph that have edges to walk, those with the most first."""
    sizes = {hop: graph.adjacency.built_size(2 * hop.number) for hop in graph.schema.hops.values()}
    return sorted((hop for hop, size in sizes.items() if size), key=lambda hop: -sizes[hop])


def wanted_pairs(graph: Graph, config: PrepConfig) -> dict[tuple[str, str], list[MetaPath]]:
    """Each pair of types to fit, with the meta-paths given for it. Where there are none, they are to be found."""
    types = list(config.type_pairs)
    if config.metapaths is None:
        found = [(hop.source_type, end) for hop in usable_hops(graph) for end in (hop.source_type, hop.target_type)]
        found += [(name, name) for name in graph.schema.node_types]
        types += list(dict.fromkeys((min(pair), max(pair)) for pair in found))[:_MOST_FOUND_PAIRS]
    pairs: dict[tuple[str, str], list[MetaPath]] = {(min(pair), max(pair)): [] for pair in types}
    given = (standard(graph.schema, parse_metapath(graph.schema, text)) for text in config.metapaths or ())
    for metapath in dict.fromkeys(given):
        pairs.setdefault((metapath.source_type, metapath.target_type), []).append(metapath)
    return dict(sorted(pairs.items()))


def discover(
    costs: Costs, hops: list[Hop], types: tuple[str, str], config: PrepConfig, pass_budget: float
) -> list[MetaPath]:
    """Take meta-paths for as long as the budgets last. `hops` come with the most edges first.

    Shorter ones go first, and of long ones those whose rarest hop is commonest, since they speak of the most nodes.
    """
    chosen: list[MetaPath] = []
    pair_steps, list_steps, pass_steps = 0.0, 0.0, 0
    rank = {number: place for place, hop in enumerate(hops) for number in (hop.number, hop.reverse)}
    for length in range(1, config.max_hops + 1):
        if len(chosen) == config.max_metapaths:
            break
        candidates = _candidates(costs.graph, hops, types, length, _CANDIDATES_PER_PLACE * config.max_metapaths)
        if length > _ALWAYS_AFFORDABLE_HOPS:
            if chosen:
                candidates = [each for each in candidates if pass_steps + costs.of_pass(each) <= pass_budget]
            candidates.sort(key=lambda each: max(rank[hop.number] for hop in each.hops))
        for metapath in candidates:
            with_pair, with_pass = pair_steps + costs.of_average_pair(metapath), pass_steps + costs.of_pass(metapath)
            with_list = list_steps + costs.of_average_list(metapath)
            is_affordable = with_pair <= config.pair_budget and with_pass <= pass_budget
            is_affordable &= length <= _FREELY_COMBINED_HOPS or with_list <= config.list_budget
            # One dear meta-path is better than a score of 0 for every pair.
            if is_affordable or length <= _ALWAYS_AFFORDABLE_HOPS or not chosen:
                chosen.append(metapath)
                pair_steps, list_steps, pass_steps = with_pair, with_list, with_pass
                if len(chosen) == config.max_metapaths:
                    break
    return chosen


def _candidates(graph: Graph, hops: list[Hop], types: tuple[str, str], length: int, limit: int) -> list[MetaPath]:
    # A long meta-path through one of its own end types only repeats, more faintly, what shorter ones say.
    avoiding = types if length > _FREELY_COMBINED_HOPS else ()
    found = metapaths_between(hops, *types, [length], limit, avoiding)
    return [each for each in dict.fromkeys(standard(graph.schema, way) for way in found) if not _idles(graph, each)]


def _idles(graph: Graph, metapath: MetaPath) -> bool:
    """Whether it goes out and back where that can only return to the same node, as city-resident-city does."""
    return any(
        back.number == out.reverse and graph.degrees(back.number).max() <= 1 for out, back in pairwise(metapath.hops)
    )
