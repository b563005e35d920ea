"""The types of a graph, and the hops that can be taken between them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from hinsight_core.errors import InvalidInput, listing


@dataclass(frozen=True, order=True)
class Relation:
    """An edge type between two node types. One edge type may join several pairs of types."""

    edge_type: str
    source_type: str
    target_type: str
    directed: bool = False

    @property
    def key(self) -> tuple[str, str, str]:
        """The same for both ways of writing the relation."""
        return self.edge_type, min(self.source_type, self.target_type), max(self.source_type, self.target_type)

    @property
    def mutual(self) -> bool:
        return self.source_type == self.target_type and not self.directed


class Hop(NamedTuple):
    """One way across a relation. Relation r has hop 2r and, unless it is mutual, hop 2r + 1 back."""

    number: int
    reverse: int
    edge_type: str
    source_type: str
    target_type: str
    direction: Literal["out", "in"] | None

    def __str__(self) -> str:
        return f"({self.source_type}){self.arrow}({self.target_type})"

    @property
    def arrow(self) -> str:
        return f"{'<' * (self.direction == 'in')}-[{self.edge_type}]-{'>' * (self.direction == 'out')}"


@dataclass(frozen=True)
class Schema:
    """Types are only ever appended, so that the numbers of hops stay valid."""

    node_types: tuple[str, ...] = ()
    relations: tuple[Relation, ...] = ()

    @cached_property
    def hops(self) -> dict[int, Hop]:
        """Every hop by its number."""
        hops = []
        for position, relation in enumerate(self.relations):
            name, source, target, forth = relation.edge_type, relation.source_type, relation.target_type, 2 * position
            if relation.mutual:
                hops.append(Hop(forth, forth, name, source, target, None))
            else:
                hops.append(Hop(forth, forth + 1, name, source, target, "out" if relation.directed else None))
                hops.append(Hop(forth + 1, forth, name, target, source, "in" if relation.directed else None))
        return {hop.number: hop for hop in hops}

    @cached_property
    def hops_from(self) -> dict[str, tuple[Hop, ...]]:
        """The hops that leave each node type."""
        return {name: tuple(hop for hop in self.hops.values() if hop.source_type == name) for name in self.node_types}

    @cached_property
    def edge_types(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(relation.edge_type for relation in self.relations))

    @cached_property
    def positions(self) -> dict[tuple[str, str, str], int]:
        """Where each `Relation.key` stands in `relations`."""
        return {relation.key: position for position, relation in enumerate(self.relations)}

    def find(self, edge_type: str, one_type: str, other_type: str) -> Relation | None:
        position = self.positions.get(Relation(edge_type, one_type, other_type).key)
        return None if position is None else self.relations[position]

    def extended(self, other: "Schema") -> "Schema":
        """Append the types of `other` that are new. Known relations keep their direction."""
        new_relations = tuple(relation for relation in other.relations if relation.key not in self.positions)
        node_types = tuple(dict.fromkeys(self.node_types + other.node_types))
        if not new_relations and node_types == self.node_types:
            return self
        return Schema(node_types, self.relations + new_relations)

    def check_node_type(self, name: str) -> None:
        if name not in self.hops_from:
            raise InvalidInput(f"No node type {name!r}; choose from {listing(self.node_types)}.")

    def check_edge_type(self, name: str) -> None:
        if name not in self.edge_types:
            raise InvalidInput(f"No edge type {name!r}; choose from {listing(self.edge_types)}.")
