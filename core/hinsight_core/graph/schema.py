"""The types of a graph, and the hops that can be taken between them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from hinsight_core.arrays import Bools, Floats, stored
from hinsight_core.errors import InvalidInput, listing

AttributeKind = Literal["number", "boolean", "time", "text", "words", "vector"]


@stored("graph.relation", "edge_type source_type target_type directed min_weight dislike_below negative retention")
@dataclass(frozen=True, order=True)
class Relation:
    """An edge type between two node types. One edge type may join several pairs of types."""

    edge_type: str
    source_type: str
    target_type: str
    directed: bool = False
    min_weight: float | None = None  # Lower weights are written as 0, unless they are dislikes.
    dislike_below: float | None = None
    negative: bool = False  # Every edge is a dislike.
    retention: float | None = None  # Seconds that an event is kept for, counted back from the graph's newest.

    @property
    def key(self) -> tuple[str, str, str]:
        """The same for both ways of writing the relation."""
        return self.edge_type, min(self.source_type, self.target_type), max(self.source_type, self.target_type)

    @property
    def mutual(self) -> bool:
        return self.source_type == self.target_type and not self.directed

    def dislikes(self, weights: Floats) -> Bools:
        """Which of the stored `weights` are dislikes."""
        if self.negative:
            return np.ones(len(weights), np.bool_)
        is_low = weights < np.float32(max(self.dislike_below or 0, 0))
        # Under `min_weight`, a 0 stands for any weight that is neither liked nor disliked.
        return is_low if self.min_weight is None else is_low & (weights != 0)

    def walks(self, weights: Floats) -> Bools:
        """Which of the stored `weights` are walked. Other edges only count as linked, or as dislikes."""
        return (weights > 0) & ~self.dislikes(weights)

    def stored_weights(self, weights: Floats) -> Floats:
        """What the log keeps of the `weights` of a write."""
        if self.min_weight is None:
            return weights
        return np.where((weights < np.float32(self.min_weight)) & ~self.dislikes(weights), np.float32(0), weights)


@stored("graph.attribute", "node_type name kind dimensions")
@dataclass(frozen=True, order=True)
class Attribute:
    """A value that nodes of one type may have. `words` is text that is learned from; a `vector` is the user's own."""

    node_type: str
    name: str
    kind: AttributeKind
    dimensions: int = 0  # Of a vector.

    @property
    def key(self) -> tuple[str, str]:
        return self.node_type, self.name

    @property
    def is_text(self) -> bool:
        return self.kind in ("text", "words")

    @property
    def encoding(self) -> str:
        """Stored values outlive a new declaration only if this stays the same."""
        return "text" if self.is_text else f"{self.kind}{self.dimensions or ''}"


@stored("graph.hop", "number reverse edge_type source_type target_type direction")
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


@stored("graph.schema", "node_types relations attributes")
@dataclass(frozen=True)
class Schema:
    """Types are only ever appended, so that the numbers of hops stay valid."""

    node_types: tuple[str, ...] = ()
    relations: tuple[Relation, ...] = ()
    attributes: tuple[Attribute, ...] = ()

    @staticmethod
    def from_json(data: dict[str, Any]) -> "Schema":
        relations = tuple(Relation(**each) for each in data["relations"])
        return Schema(tuple(data["node_types"]), relations, tuple(Attribute(**a) for a in data.get("attributes", ())))

    def to_json(self) -> dict[str, Any]:
        """What is not declared is left out, so that a schema has one spelling in every release."""
        relations = [
            {name: value for name, value in vars(each).items() if value is not None and (name != "negative" or value)}
            for each in self.relations
        ]
        attributes = {"attributes": [vars(each) for each in self.attributes]} if self.attributes else {}
        return {"node_types": self.node_types, "relations": relations, **attributes}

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

    def relation_of(self, hop: int) -> Relation:
        return self.relations[hop // 2]

    def attributes_of(self, node_type: str) -> dict[str, Attribute]:
        return {each.name: each for each in self.attributes if each.node_type == node_type}

    def extended(self, other: "Schema") -> "Schema":
        """Append the types and attributes of `other` that are new. Known ones stay as they are declared here."""
        known = {attribute.key for attribute in self.attributes}
        schema = Schema(
            tuple(dict.fromkeys(self.node_types + other.node_types)),
            self.relations + tuple(each for each in other.relations if each.key not in self.positions),
            self.attributes + tuple(each for each in other.attributes if each.key not in known),
        )
        return self if schema == self else schema

    def check_node_type(self, name: str) -> None:
        if name not in self.hops_from:
            raise InvalidInput(f"No node type {name!r}; choose from {listing(self.node_types)}.")

    def check_edge_type(self, name: str) -> None:
        if name not in self.edge_types:
            raise InvalidInput(f"No edge type {name!r}; choose from {listing(self.edge_types)}.")
