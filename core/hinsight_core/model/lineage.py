"""What a model's predecessors knew. A question that had one meaning for them keeps it when the graph gains types."""

from collections.abc import Sequence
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
    relations: int  # How many of the schema's relations there were. They are only ever appended.
    ranked: tuple[int, ...]  # The numbers of the hops that had a ranker.


def inherited(previous: "Model | None") -> tuple[Generation, ...]:
    """The generations before a model that succeeds `previous`, oldest first."""
    if previous is None:
        return ()
    ranked = tuple(previous.links.by_hop) if previous.links else ()
    latest = Generation(len(previous.graph.schema.relations), ranked)
    return (*(each for each in previous.earlier if each != latest), latest)


def remembered_hops(model: "Model", hops: Sequence[Hop]) -> Sequence[Hop]:
    """Of several hops that fit a question, the one that it meant when it last had one meaning. If it never had, all."""
    for generation in reversed(model.earlier):
        if len(known := [hop for hop in hops if hop.number in generation.ranked]) == 1:
            return known
    return hops


def remembered_metapath(model: "Model", schema: Schema, text: str) -> MetaPath:
    """Read `text` as a meta-path of `schema`, or else as it was read when the graph had fewer edge types."""
    try:
        return parse_metapath(schema, text)
    except InvalidInput:
        for count in (
            *(generation.relations for generation in model.earlier),
            len(model.graph.schema.relations),
        ):
            try:
                return parse_metapath(replace(schema, relations=schema.relations[:count]), text)
            except InvalidInput:
                continue
        raise
