"""Suggest the uploads that a table gives, from the names and values of its columns and the graph's types.

A table is a catalogue, with a row for each node, or a log, whose rows join two nodes and may describe them too.
A parameter that the table cannot tell, such as the type of a column without a name, is left as None.
"""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from hinsight.formats.columns import Wanted, is_number, plain
from hinsight.formats.naming import DIRECTIONS, Naming
from hinsight.formats.profiles import ACTOR, ITEM, PRICE, PRIVATE, RECORD, WEIGHT, Profile
from hinsight.formats.reports import Suggestion

Roles = dict[str, Profile]

_TYPES = ("source_type", "edge_type", "target_type")
_STANDARD = Wanted((), optional=("source", "target", *_TYPES, "weight", "time"))


def suggest(columns: list[Profile], naming: Naming) -> list[Suggestion]:
    """The uploads of edges, and then those of nodes."""
    found = _STANDARD.matches([column.name for column in columns], False)
    standard = {role: columns[places[0]] for role, places in found.items()}
    if {"source", "target"} <= standard.keys():
        return [_interactions(standard, columns, naming)[0]]
    if any(column.words == "declares" for column in columns):
        return [Suggestion(route="nodes", summary="nodes with their names and attributes", parameters={})]
    columns = [column for column in columns if column.kind != "empty" or not len(column.texts)]
    keys = [each for each in columns if each.is_key or (each.subject in naming.stored_types and not each.is_name)]
    if not columns:
        return []
    key = (keys or columns)[0]
    is_catalogue = _is_catalogue(key, keys, columns)
    uploads = _catalogue(key, keys, columns, naming) if is_catalogue else _log(keys, columns, naming)
    return sorted(uploads, key=lambda upload: upload.route)


def _first(columns: Iterable[Profile]) -> Profile | None:
    return next(iter(columns), None)


def _is_catalogue(key: Profile, keys: list[Profile], columns: list[Profile]) -> bool:
    if key.is_about(f"({RECORD})?") and all(any(each.is_about(end) for each in keys) for end in (ACTOR, ITEM)):
        return False
    has_name = any(column.is_name and column.core in ("", key.core) for column in columns if column is not key)
    has_row_each = key.words == "id" or len(key.distinct) >= 0.9 * len(key.texts)
    return has_row_each and (has_name or len(keys) == 1)


def _catalogue(key: Profile, keys: list[Profile], columns: list[Profile], naming: Naming) -> Iterator[Suggestion]:
    others = [column for column in columns if column is not key]
    types = _first(column for column in others if column.words == "type" and key.words == "id")
    node_type = naming.node_type(key)
    if types and node_type in naming.stored.node_types and node_type not in types.distinct.to_pylist():
        types = None  # In a file named for one of the graph's types, `type` is a property of those nodes.
    for column in () if types else others:
        if column in keys or column.is_list or column.is_category:
            yield _link(key, column, naming, recommended=column in keys or column.is_list)
    yield from _nodes(key, types or node_type, others, naming)


def _log(keys: list[Profile], columns: list[Profile], naming: Naming) -> Iterator[Suggestion]:
    records = [key for key in keys if key.is_about(f"({RECORD})?")]
    ends = [key for key in keys if key not in records or len(keys) - len(records) < 2]
    ends += [each for each in columns if each not in ends and each.may_be_end and not (keys and each.is_name)]
    if len(ends) < 2:
        yield from (upload for key in ends for upload in _catalogue(key, keys, columns, naming))
        return
    roles = _ends(ends, is_triple=len(columns) == len(ends) == 3 and not keys)
    upload, rest = _interactions(roles, columns, naming)
    yield upload
    source, target = roles["source"], roles["target"]
    owners = {column: None if column in records else _owner(column, source, target) for column in rest}
    for column, owner in owners.items():
        if owner and (column in keys or column.is_list):
            yield _link(owner, column, naming)
        elif column in records and not column.is_unique:
            offer = _edges({"source": column, "target": target}, "contains", naming, recommended=False)
            offer.notes.append("This also learns from orders that have no known buyer.")
            yield offer
        elif not owner and column.is_category:
            yield _link(target, column, naming, recommended=False)
    for end, node_type in zip((target, source), naming.end_types(source, target)[::-1], strict=True):
        yield from _nodes(end, node_type, [column for column in rest if owners[column] is end], naming)


def _ends(candidates: list[Profile], is_triple: bool) -> Roles:
    """An actor and an item, where there are such, or else the first two."""
    if is_triple:
        subject, verb, other = candidates
        if verb.kind == other.kind == "text" and subject.overlap(other) > subject.overlap(verb):
            return {"source": subject, "edge_type": verb, "target": other}
    actors = [each for word in ACTOR.split("|") for each in candidates if each.subject == word]
    items = [each for each in candidates if each.is_about(ITEM)]
    orders = [each for each in candidates if each.is_about(RECORD) and items]
    source = (actors or orders or candidates)[0]
    return {"source": source, "target": next(each for each in items + candidates if each is not source)}


def _owner(column: Profile, source: Profile, target: Profile) -> Profile | None:
    """The end that a column describes: the one that its name mentions, or else the one that fixes its value."""
    if named := _first(end for end in (target, source) if column.words.startswith(f"{end.subject}_")):
        return named
    if column.says(PRICE) and not re.search("total|sum|ship", column.words):
        return target
    best = max((target, source), key=column.follows)
    if len(column.distinct) > 1 and column.follows(best) > 0.9:
        return best
    return target if (column.is_name or column.is_prose) and target.is_unique else None


def _interactions(given: Roles, columns: list[Profile], naming: Naming) -> tuple[Suggestion, list[Profile]]:
    """The edges between the `given` ends, and the columns that they leave unused."""
    free = [column for column in columns if column not in given.values() or column is given.get("time")]
    times = sorted((each for each in free if each.is_time), key=lambda each: -len(each.distinct))
    weights = [each for word in WEIGHT.split("|") for each in free if each.says(word) and each.has_numbers]
    weights += [each for each in free[:1] if is_number(each.name) and each.kind == "number" and not each.is_time]
    found = {"weight": weights, "time": times, "edge_type": [each for each in free if each.is_edge_type]}
    roles = {role: fitting[0] for role, fitting in found.items() if fitting}
    roles |= {role: column for role, column in given.items() if role != "time" or column.kind != "text"}
    source, target, weight = roles["source"], roles["target"], roles.get("weight")

    verb = naming.verb(weight.words if weight else "", " ".join(each.words for each in columns))
    if source.is_about(RECORD) or target.is_about(RECORD):
        verb = "contains" if source.is_about(RECORD) else "placed"
    upload = _edges(roles, verb, naming)
    if "weight" in given:
        del upload.parameters["weight_column"]  # By default, edge types without weights may leave it empty.
    if "source_type" in given and {"declares", "escaped", "directed"} & {each.words for each in columns}:
        upload.parameters = {}  # An export is read whole only where no columns are chosen.
    if "time" not in roles and any(each.words in ("time", "timestamp") and each.kind != "empty" for each in columns):
        upload.parameters["time_column"] = ""
    if weight and weight.says("quantity|qty|unit") and weight.share(r"^[-(]"):
        upload.parameters["skip_below"] = 0
        upload.notes.append(f"Rows with a negative {weight.name} are taken for returns, and are left out.")
    if source.empty and source.is_about(ACTOR):
        upload.notes.append(f"Rows with no {source.name} are taken for guests, and are left out.")
    return upload, [column for column in free if column not in roles.values()]


def _link(key: Profile, column: Profile, naming: Naming, recommended: bool = True) -> Suggestion:
    """Edges from the nodes in `key` to the values of a column that describes them."""
    verb = "_".join(filter(None, ("has", naming.node_type(column))))
    return _edges({"source": key, "target": column}, verb, naming, recommended)


def _edges(roles: Roles, verb: str | None, naming: Naming, recommended: bool = True) -> Suggestion:
    target, types = roles["target"], naming.end_types(roles["source"], roles["target"])
    constants = dict(zip(_TYPES, (types[0], edge_type := naming.edge_type(verb, types), types[1]), strict=True))
    parameters: dict[str, Any] = {f"{role}_column": column.name for role, column in roles.items()}
    parameters |= {role: name for role, name in constants.items() if role not in roles}
    is_new = edge_type not in naming.stored.edge_types and "edge_type" not in roles
    if types[0] == types[1] and is_new and edge_type in DIRECTIONS:
        parameters[DIRECTIONS[edge_type]] = ["*"]
    if target.separator:
        parameters["split"] = target.separator
    missing = {value for column in roles.values() for value in column.placeholders}
    missing |= {"" for role in ("source", "target", "weight") if role in roles and roles[role].empty}
    summary = " ".join(f"[{roles[role].name}]" if role in roles else constants[role] or "[?]" for role in _TYPES)
    for role, how in (("weight", "weighted"), ("time", "timed")):
        summary += f", {how} by {roles[role].name}" if role in roles else ""
    parameters["missing"] = sorted(missing)
    return Suggestion(route="edges", summary=summary, parameters=parameters, recommended=recommended)


def _nodes(key: Profile, types: Profile | str | None, columns: list[Profile], naming: Naming) -> Iterator[Suggestion]:
    """Names, attributes, text and vectors for the nodes in `key`, if `columns` have any."""
    node_type = None if isinstance(types, Profile) else types
    columns = [each for each in columns if each is not types and not each.says(f"{PRIVATE}|escaped")]
    titles = [each for each in columns if each.is_prose and each.share("(?s).{120}") < 0.1]
    name = _first([each for each in columns if each.is_name] + titles)
    vector = _first(each for each in columns if each.kind == "vector")
    kept = {
        naming.attribute(each, node_type): each
        for each in columns
        if each is not name and each.words and not (each.is_list or each.kind == "vector" or is_number(each.name))
    }
    parameters: dict[str, Any] = {"type_column": types.name} if isinstance(types, Profile) else {"type": types}
    if key.name != "id" or not name or name.name != "name":  # An export's `escaped` is read only without these.
        parameters |= {"id_column": key.name, "name_column": name.name if name else ""}
    for attribute, column in kept.items():
        reference = re.sub("[,=:]", " ", column.name)  # A column is found whatever its punctuation.
        choice = attribute if plain(attribute) == plain(column.name) else f"{attribute}={reference}"
        parameters.setdefault("text" if column.is_prose else "attributes", []).append(choice)
    if vector:
        parameters["vector_column"] = vector.name
    missing = {value for column in (key, *kept.values()) for value in column.placeholders}
    parameters["missing"] = sorted(missing | ({""} if key.empty else set()))
    if held := ["names"] * bool(name) + list(kept) + ["vectors"] * bool(vector):
        subject = "nodes" if isinstance(types, Profile) else types or "[?]"
        yield Suggestion(route="nodes", summary=f"{subject}: {', '.join(held)}", parameters=parameters)
