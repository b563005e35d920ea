"""The options that users chose, as JSON, and how they pass from one model to the next while the graph changes."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from hinsight_core.errors import InvalidInput, listing
from hinsight_core.graph.graph import Graph
from hinsight_core.graph.metapath import MetaPath, parse_metapath
from hinsight_core.graph.schema import Hop, Schema

Options = dict[str, Any]

_PATH_PARTS = ("hin2vec", "prep")


def laid_over(options: Options, changes: Options) -> Options:
    """`options`, but for what `changes` names. Naming a preset starts its part afresh."""
    merged = dict(options)
    for name, value in changes.items():
        is_nested = isinstance(value, dict) and isinstance(options.get(name), dict) and "preset" not in value
        merged[name] = laid_over(options[name], value) if is_nested else value
    return merged


def carried_over(options: Options, earlier: Schema, schema: Schema) -> Options:
    """What `options` meant on the `earlier` schema, though types have been added or have changed direction since."""

    def same_hop(hop: Hop) -> Hop:
        forth = 2 * schema.positions[earlier.relation_of(hop.number).key]
        return schema.hops.get(forth + hop.number % 2, schema.hops[forth])

    return _with_paths(options, lambda text: str(MetaPath(tuple(map(same_hop, parse_metapath(earlier, text).hops)))))


def spelled_out(changes: Options, inherited: Options, schema: Schema) -> Options:
    """Write meta-paths in full. A short one that the `inherited` options hold keeps the meaning that it has there."""
    known: dict[str, set[str]] = {}
    for part in _PATH_PARTS:
        for text in _listed(inherited, part, "metapaths"):
            path = parse_metapath(schema, text)
            known.setdefault("-".join([path.source_type, *(hop.target_type for hop in path.hops)]), set()).add(text)

    def in_full(text: str) -> str:
        meanings = known.get(text.strip(), set())
        return min(meanings) if len(meanings) == 1 else str(parse_metapath(schema, text))

    return _with_paths(changes, in_full)


def narrowed(options: Options, inherited: Options, graph: Graph) -> tuple[Options, list[str]]:
    """Leave out what has no edges in `graph` any more, with a note on each. A list that empties takes its default.

    Only `inherited` entries go. A new one that names nothing is a mistake, for the training to refuse.
    """
    present = {hop for hop in graph.schema.hops.values() if graph.degrees(hop.number).any()}

    def has_path(text: str) -> bool:
        with suppress(InvalidInput):
            return present.issuperset(parse_metapath(graph.schema, text).hops)
        return False

    edge_types, node_types = {hop.edge_type for hop in present}, {hop.source_type for hop in present}
    tests: dict[tuple[str, str], Callable[[Any], bool]] = {
        **{(part, "metapaths"): has_path for part in _PATH_PARTS},
        ("prep", "type_pairs"): node_types.issuperset,
        ("links", "edge_types"): edge_types.__contains__,
    }
    ignored = [each for each in options.get("ignore_edge_types", ()) if each in graph.schema.edge_types]
    options, notes = options | {"ignore_edge_types": ignored}, []
    for (part, name), is_present in tests.items():
        entries = _listed(options, part, name)
        if gone := [each for each in entries if each in _listed(inherited, part, name) and not is_present(each)]:
            options[part] = {key: value for key, value in options[part].items() if key != name}
            if kept := [each for each in entries if each not in gone]:
                options[part][name] = kept
            notes.append(f"Left out of {part}.{name}, for lack of edges: {listing(gone)}.")
    return options, notes


def _listed(options: Options, part: str, name: str) -> list[Any]:
    return (options.get(part) or {}).get(name) or []


def _with_paths(options: Options, rewrite: Callable[[str], str]) -> Options:
    paths = {part: _listed(options, part, "metapaths") for part in _PATH_PARTS}
    changes = {part: {"metapaths": list(map(rewrite, texts))} for part, texts in paths.items() if texts}
    return laid_over(options, changes)
