"""Settle which way round an upload's relations are written, and whether they have a direction."""

import unicodedata

from hinsight.formats.edge_rows import Kind
from hinsight.formats.options import EdgeOptions
from hinsight.formats.pairs import Pairs, count_rows, share_both_ways
from hinsight.formats.upload import direction_conflict
from hinsight_core.errors import InvalidInput, listing
from hinsight_core.graph.schema import Relation, Schema

# Mutual edges are listed once or twice, nearly all alike. Between these shares the way back seems to mean something.
_AMBIGUOUS_SHARES = (0.01, 0.9)


def settle_relations(
    written: dict[Kind, list[Pairs]], stated: dict[Kind, bool], options: EdgeOptions, stored: Schema
) -> list[Relation]:
    """The relations of `written`, sorted. `stated` is what the file itself says about direction."""
    declared = _declared(options, {kind.edge_type for kind in written} | set(stored.edge_types))
    relations: dict[tuple[str, str, str], Relation] = {}
    # A new relation is turned the way most of its rows are.
    for kind in sorted(written, key=lambda kind: (-count_rows(written[kind]), kind)):
        known = stored.find(*kind)
        relation = known or Relation(*kind)
        if kind.source_type == kind.target_type:
            directed = declared.get(kind.edge_type, stated.get(kind))
            if directed is None:
                directed = known.directed if known else _presumed_directed(kind, written[kind], stored)
            elif known and known.directed != directed and options.mode != "replace":
                raise direction_conflict(known)
            relation = Relation(*kind, directed)
        relations.setdefault(relation.key, relation)
    return sorted(relations.values())


def _declared(options: EdgeOptions, edge_types: set[str]) -> dict[str, bool]:
    declared: dict[str, bool] = {}
    for parameter, names in (("directed", options.directed), ("mutual", options.mutual)):
        for name in (unicodedata.normalize("NFC", name.strip()) for name in names):
            if name not in edge_types:
                choices = listing(sorted(edge_types))
                raise InvalidInput(f"`{parameter}` takes an edge type, and {name!r} is none; choose from {choices}.")
            if declared.setdefault(name, parameter == "directed") != (parameter == "directed"):
                raise InvalidInput(f"The edge type {name!r} cannot be both directed and mutual; choose one.")
    return declared


def _presumed_directed(kind: Kind, parts: list[Pairs], stored: Schema) -> bool:
    for relation in stored.relations:
        if relation.edge_type == kind.edge_type and relation.source_type == relation.target_type:
            return relation.directed
    share = share_both_ways(parts)
    if _AMBIGUOUS_SHARES[0] <= share <= _AMBIGUOUS_SHARES[1]:
        name = kind.edge_type
        raise InvalidInput(
            f"{share:.0%} of the {name!r} pairs appear both ways, so the edges may or may not have a direction. "
            f"Add directed={name} if a-b differs from b-a, or mutual={name} if they are the same edge.",
            edge_type=name,
        )
    return False
