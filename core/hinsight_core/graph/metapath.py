"""Meta-paths: sequences of hops, and how users write them."""

import re
from dataclasses import dataclass

from hinsight_core.arrays import stored
from hinsight_core.errors import InvalidInput, listing
from hinsight_core.graph.schema import Hop, Schema

MOST_HOPS = 8

_FIRST_TYPE = re.compile(r"\s*\(([^()]+)\)")
_STEP = re.compile(r"\s*(<?)-\[([^\[\]]+)\]-(>?)\s*\(([^()]+)\)")
_MOST_READINGS = 5


@stored("graph.metapath", "hops")
@dataclass(frozen=True, order=True)
class MetaPath:
    hops: tuple[Hop, ...]

    def __str__(self) -> str:
        return f"({self.source_type})" + "".join(f"{hop.arrow}({hop.target_type})" for hop in self.hops)

    def __len__(self) -> int:
        return len(self.hops)

    @property
    def source_type(self) -> str:
        return self.hops[0].source_type

    @property
    def target_type(self) -> str:
        return self.hops[-1].target_type

    @property
    def numbers(self) -> tuple[int, ...]:
        return tuple(hop.number for hop in self.hops)

    def reversed(self, schema: Schema) -> "MetaPath":
        return MetaPath(tuple(schema.hops[hop.reverse] for hop in self.hops[::-1]))


def parse_metapath(schema: Schema, text: str) -> MetaPath:
    """Read `(user)-[follows]->(user)-[rated]-(movie)`, or `user-movie-user` where that has one meaning."""
    readings = [_read_full(schema, text)] if text.lstrip().startswith("(") else _read_short(schema, text)
    if len(readings) > 1:
        choices = "; ".join(str(MetaPath(hops)) for hops in readings[:_MOST_READINGS])
        raise InvalidInput(f"The meta-path {text!r} has several meanings; write the one you mean, such as {choices}.")
    if not readings[0]:
        raise InvalidInput(f"The meta-path {text!r} has no hop; choose from {listing(schema.hops.values())}.")
    return MetaPath(readings[0])


def _read_full(schema: Schema, text: str) -> tuple[Hop, ...]:
    first = _FIRST_TYPE.match(text)
    hops: list[Hop] = []
    here, at = (first[1], first.end()) if first else ("", 0)
    while step := _STEP.match(text, at):
        schema.check_node_type(here)
        wanted = f"({here}){step[1]}-[{step[2]}]-{step[3]}({step[4]})"
        found = [hop for hop in schema.hops_from[here] if str(hop) == wanted]
        if not found:
            raise _no_such_hop(schema, wanted, here)
        hops += found
        _check_length(len(hops))
        here, at = step[4], step.end()
    if text[at:].strip():
        raise InvalidInput(
            f"Cannot read the meta-path {text[:200]!r} from position {at + 1}; "
            "write it like (user)-[follows]->(user)-[rated]-(movie)."
        )
    return tuple(hops)


def _read_short(schema: Schema, text: str) -> list[tuple[Hop, ...]]:
    types = _split_types(schema, text.strip())
    _check_length(len(types) - 1)
    readings: list[tuple[Hop, ...]] = [()]
    for at in range(len(types) - 1):
        found = [hop for hop in schema.hops_from[types[at]] if hop.target_type == types[at + 1]]
        if not found:
            raise _no_such_hop(schema, f"{types[at]}-{types[at + 1]}", types[at])
        readings = [(*reading, hop) for reading in readings[:_MOST_READINGS] for hop in found]
    return readings


def _split_types(schema: Schema, text: str) -> list[str]:
    """A type's own name may hold hyphens, so the longest known name is taken at each point."""
    longest_first = sorted(schema.node_types, key=len, reverse=True)
    types: list[str] = []
    while text and len(types) <= MOST_HOPS + 1:
        name = next((name for name in longest_first if f"{text}-".startswith(f"{name}-")), text.partition("-")[0])
        schema.check_node_type(name)
        types.append(name)
        text = text[len(name) + 1 :]
    return types


def _check_length(hop_count: int) -> None:
    if hop_count > MOST_HOPS:
        raise InvalidInput(f"A meta-path has at most {MOST_HOPS} hops; shorten it.")


def _no_such_hop(schema: Schema, wanted: str, here: str) -> InvalidInput:
    return InvalidInput(f"The graph has no hop {wanted}; from {here} there are {listing(schema.hops_from[here])}.")
