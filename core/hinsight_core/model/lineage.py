"""What a model's predecessors knew. A question that had one meaning for them keeps it when the graph gains types."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from hinsight_core.arrays import stored
from hinsight_core.errors import InvalidInput
from hinsight_core.graph.metapath import MetaPath, parse_metapath
from hinsight_core.graph.schema import Hop, Schema

if TYPE_CHECKING:
    from hinsight_core.model.model import Model


@stored("model.generation", "relations ranked")
@dataclass(frozen=True)
class Generation:
    """By name, as each model numbers its hops anew."""

    relations: tuple[tuple[str, str, str], ...]  # The key of each.
    ranked: tuple[tuple[str, str, str], ...]  # The edge type, source type and target type of each ranked hop.


def inherited(previous: "Model | None") -> tuple[Generation, ...]:
    """The generations up to `previous`, oldest first."""
    if previous is None:
        return ()
    ranked = tuple(_name(ranker.hop) for ranker in previous.links.rankers) if previous.links else ()
    latest = Generation(tuple(previous.graph.schema.positions), ranked)
    return (*(each for each in previous.earlier if each != latest), latest)


def remembered_hops(model: "Model", hops: Sequence[Hop]) -> Sequence[Hop]:
    """Of several hops that fit a question, the one that it meant when it last had one meaning. If it never had, all."""
    for generation in reversed(model.earlier):
        if len(known := [hop for hop in hops if _name(hop) in generation.ranked]) == 1:
            return known
    return hops


def remembered_metapath(model: "Model", schema: Schema, text: str) -> MetaPath:
    """Read `text` as a meta-path of `schema`, or else as it was last read when the graph had fewer edge types."""
    try:
        return parse_metapath(schema, text)
    except InvalidInput:
        for generation in reversed(inherited(model)):
            known = set(generation.relations)
            earlier = replace(schema, relations=tuple(each for each in schema.relations if each.key in known))
            with suppress(InvalidInput):
                return parse_metapath(schema, str(parse_metapath(earlier, text)))
        raise


def _name(hop: Hop) -> tuple[str, str, str]:
    return hop.edge_type, hop.source_type, hop.target_type
