"""Suggest the uploads that a table gives, from the names and values of its columns and the graph's types."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from hinsight.formats.columns import Wanted, is_number, plain
from hinsight.formats.profiles import (
    ACTOR,
    EDGE_TYPE,
    ITEM,
    PRICE,
    PRIVATE,
    PRODUCT,
    PROSE,
    RECORD,
    TIME,
    WEIGHT,
    Profile,
    is_one_of,
    singular,
    snake,
)
from hinsight.formats.reports import Suggestion
from hinsight_core.graph.schema import Schema

# An edge type, and the clues to it in the names of the file and its columns.
_VERBS = {
    "rated": r"rating|(\b|_)rated|stars|review",
    "follows": "follow",
    "friend": "friend",
    "cites": "cite|citing|citation",
    "viewed": "(?<!re)view",
    "clicked": "click",
    "played": "play|listen",
    "bought": "bought|buy|purchase|order|invoice|sale|transaction|quantity|qty",
    "tagged": r"(\b|_)tag",
}
_DIRECTIONS = {"follows": "directed", "cites": "directed", "friend": "mutual"}
_STANDARD = Wanted((), optional=("source", "target", "source_type", "target_type", "edge_type", "weight", "time"))


def _first(columns: Iterable[Profile]) -> Profile | None:
    return next(iter(columns), None)


class Suggester:
    """A parameter that the table cannot tell, such as the type of a nameless column, is left as None."""

    def __init__(self, columns: list[Profile], filename: str, stored: Schema) -> None:
        self._all, self._stored = columns, stored
        self._stem = snake(re.split(r"[/\\]", filename)[-1].partition(".")[0])
        self._free = [column for column in columns if column.kind != "empty" or not len(column.texts)]
        self._named = {column.words: column for column in columns}

    def suggestions(self) -> list[Suggestion]:
        found = _STANDARD.matches([column.name for column in self._all], False)
        standard = {role: self._all[places[0]] for role, places in found.items()}
        stored = {singular(snake(name)) for name in self._stored.node_types}
        keys = [column for column in self._free if column.is_key or (column.subject in stored and not column.is_name)]
        if "source" in standard and "target" in standard:
            self._free = [column for column in self._free if column not in standard.values() or column.says(TIME)]
            return [self._interactions(standard["source"], standard["target"], standard)]
        records = [key for key in keys if is_one_of(key.subject, f"({RECORD})?")]
        ends = [key for key in keys if key not in records]
        key = self._named["id"] if {"id", "type"} <= self._named.keys() and len(ends) < 2 else _first(keys + self._free)
        if key is None:
            return []
        is_keyed = key.is_unique or not len(key.texts) or key.words == "id"
        has_name = any(column.is_name and column.core in ("", key.core) for column in self._free if column is not key)
        is_log = len(ends) > 1 and (key in records or not has_name)
        if is_keyed and not is_log and (has_name or len(keys) == 1 or len(self._free) == 1):
            self._free.remove(key)
            links = list(self._links(key, [each for each in self._free if each in ends or each.is_list]))
            return [*links, *self._nodes(key, self._free)]
        return self._log(ends if len(ends) > 1 else keys, records)

    def _log(self, keys: list[Profile], records: list[Profile]) -> list[Suggestion]:
        """A table in which each row joins two nodes, and may describe them too."""
        others = (each for each in self._free if not each.says(f"{WEIGHT}|{TIME}|{EDGE_TYPE}|{PRICE}"))
        ranked = list(dict.fromkeys([*keys, *(each for each in others if each.kind in ("text", "number", "list"))]))
        if len(ranked) < 2:
            return list(self._nodes(ranked[0], self._free)) if ranked else []
        relation = None
        if len(ranked) == len(self._all) == 3 and not keys and ranked[1].kind == ranked[2].kind == "text":
            relation = ranked.pop(1) if ranked[0].overlap(ranked[2]) > ranked[0].overlap(ranked[1]) else None
        actors = (each for word in ACTOR.split("|") for each in ranked if each.subject == word)
        items = [each for each in ranked if is_one_of(each.subject, ITEM)]
        source = _first(actors) or _first(each for each in ranked if each not in items[:1]) or ranked[0]
        if len(items) > 1 and source in items:
            source = items[0]
        target = next(each for each in items + ranked if each is not source)
        self._free = [column for column in self._free if column not in (source, target, relation)]
        found = [self._interactions(source, target, {"edge_type": relation} if relation else {})]
        owned: dict[Profile | None, list[Profile]] = {source: [], target: [], None: []}
        for column in self._free:
            owned[None if column in records else self._owner(column, source, target)].append(column)
        for end in (target, source):
            found += self._links(end, [column for column in owned[end] if column in keys or column.is_list])
        for column in owned[None]:
            if column in records and not column.is_unique:
                found.append(offer := self._edges(column, target, "contains", {}))
                offer.notes.append("This also learns from orders that have no known buyer.")
                offer.recommended = False
            elif column.kind == "text" and column.core and 2 * len(column.distinct) < len(column.texts):
                found += self._links(target, [column])
                found[-1].recommended = False
        for end in (target, source):
            found += self._nodes(
                end, owned[end], found[0].parameters.get("source_type" if end is source else "target_type")
            )
        return found

    def _interactions(self, source: Profile, target: Profile, standard: dict[str, Profile]) -> Suggestion:
        numbers = [each for each in self._free if each.kind in ("number", "empty")]
        clocks = [each for each in numbers if (each.says(TIME) or is_number(each.name)) and each.share(r"^\d{9}") > 0.9]
        times = clocks + [each for each in self._free if each.kind == "time" and not each.says("birth|dob")]
        time = max(times, key=lambda each: (each is standard.get("time"), len(each.distinct)), default=None)
        weights = (
            each
            for word in WEIGHT.split("|")
            for each in self._free
            if each.says(word) and each.share(r"^[-+(]?\d") >= 0.5
        )
        weight = _first(weights) or _first(each for each in numbers[:1] if is_number(each.name) and each is not time)
        kinds = (
            each for each in self._free if each.says(EDGE_TYPE) and each.kind == "text" and len(each.distinct) < 1000
        )
        relation = standard.get("edge_type") or _first(kinds)
        self._free = [column for column in self._free if column not in (time, weight, relation)]

        more: dict[str, Any] = {
            f"{role}_column": standard[role].name for role in ("source_type", "target_type") if role in standard
        }
        if weight and "weight" not in standard:
            more["weight_column"] = weight.name
        if time or any(column.words in ("time", "timestamp") and column.kind == "text" for column in self._all):
            more["time_column"] = time.name if time else ""
        if relation:
            more["edge_type_column"] = relation.name
        clues = [self._stem, weight.words if weight else "", " ".join(each.words for each in self._all)]
        verb = next((verb for clue in clues for verb, pattern in _VERBS.items() if re.search(pattern, clue)), None)
        found = self._edges(source, target, verb, more, [each for each in (weight, time) if each])
        if weight and weight.says("quantity|qty|unit") and weight.share(r"^[-(]"):
            found.parameters["skip_below"] = 0
            found.notes.append(f"Rows with a negative {weight.name} are taken for returns, and are left out.")
        if source.empty and is_one_of(source.subject, ACTOR):
            found.notes.append(f"Rows with no {source.name} are taken for guests, and are left out.")
        if "source" in standard and self._named.keys() & {"declares", "escaped", "directed"}:
            for name in ("source_column", "target_column"):  # Only then are an export's further columns read.
                del found.parameters[name]
        found.summary += "".join(
            f", {how} {each.name}" for how, each in (("weighted by", weight), ("timed by", time)) if each
        )
        return found

    def _edges(
        self, source: Profile, target: Profile, verb: str | None, more: dict[str, Any], used: Iterable[Profile] = ()
    ) -> Suggestion:
        types = (
            [self._shared_type(source, target)] * 2
            if source.is_like(target)
            else [self._type(source), self._type(target)]
        )
        joining = [each for each in self._stored.relations if {each.source_type, each.target_type} == set(types)]
        fitting = [
            each.edge_type
            for each in joining
            if not verb or verb == each.edge_type or re.search(_VERBS.get(verb, "^$"), each.edge_type)
        ]
        edge_type = fitting[0] if fitting and (verb or len(fitting) == 1) else verb or self._stem[:64] or "linked"
        constants = {"source_type": types[0], "target_type": types[1], "edge_type": edge_type}
        parameters: dict[str, Any] = {"source_column": source.name, "target_column": target.name}
        parameters |= {name: value for name, value in constants.items() if f"{name}_column" not in more} | more
        if types[0] == types[1] and "edge_type" in parameters and edge_type in _DIRECTIONS and not fitting:
            parameters[_DIRECTIONS[edge_type]] = ["*"]
        if target.separator:
            parameters["split"] = target.separator
        missing = {
            "" for column in (source, target, *used) if column.empty and not column.says(TIME) and column.kind != "time"
        }
        missing |= {value for column in (source, target, *used) for value in column.placeholders}
        missing |= {
            value
            for value in target.distinct[:1000].to_pylist()
            if target.is_list and is_one_of(value, r"\((no|none)\b.*\)")
        }
        parts = (
            parameters.get(role) or f"[{more.get(f'{role}_column', '?')}]"
            for role in ("source_type", "edge_type", "target_type")
        )
        return Suggestion(route="edges", summary=" ".join(parts), parameters=parameters | {"missing": sorted(missing)})

    def _links(self, key: Profile, columns: list[Profile]) -> Iterator[Suggestion]:
        """Edges from the nodes in `key` to the values of columns that describe them."""
        for column in columns:
            yield self._edges(key, column, f"has_{self._type(column)}" if self._type(column) else "has", {})

    def _nodes(self, key: Profile, columns: list[Profile], node_type: str | None = None) -> Iterator[Suggestion]:
        kinds = self._named.get("type") if key.words == "id" else None
        node_type = node_type or self._type(key)
        if kinds and "declares" in self._named:
            yield Suggestion(route="nodes", summary="nodes with their names and attributes", parameters={})
            return
        columns = [each for each in columns if each not in (key, kinds) and not each.says(f"{PRIVATE}|escaped")]
        prose = [
            each
            for each in columns
            if each.kind == "text" and not each.is_list and (each.says(PROSE) or each.share(r"(\S+\s+){8}") > 0.5)
        ]
        name = _first(each for each in columns if each.is_name) or _first(
            each for each in prose if each.share("(?s).{120}") < 0.1
        )
        vector = _first(each for each in columns if each.kind == "vector")
        kept = [
            each
            for each in columns
            if each not in (name, *prose) and each.kind in ("number", "boolean", "time", "text")
        ]
        attributes = {
            self._attribute(each, node_type): each
            for each in reversed(kept)
            if not each.is_list and not is_number(each.name) and each.words
        }
        parameters: dict[str, Any] = {"type_column": kinds.name} if kinds else {"type": node_type}
        if not kinds or not name or name.words != "name":
            parameters |= {"id_column": key.name, "name_column": name.name if name else ""}
        parameters["attributes"] = [_choice(*pair) for pair in reversed(attributes.items())]
        parameters["text"] = [_choice(self._attribute(each, node_type), each) for each in prose if each is not name]
        parameters |= {"vector_column": vector.name} if vector else {}
        parameters["missing"] = sorted(
            {*[""][: key.empty], *(value for each in (key, *kept) for value in each.placeholders)}
        )
        held = (
            ["names"] * bool(name)
            + [*reversed(attributes)]
            + ["text"] * bool(parameters["text"])
            + ["vectors"] * bool(vector)
        )
        if held:
            yield Suggestion(
                route="nodes",
                summary=f"{'nodes' if kinds else node_type or '[?]'}: {', '.join(held)}",
                parameters=parameters,
            )

    def _owner(self, column: Profile, source: Profile, target: Profile) -> Profile | None:
        """The end that a column describes: the one that its name mentions, or else the one that fixes its value."""
        for end in (target, source):
            if end.subject and column.words.startswith(end.subject + "_"):
                return end
        if column.says(PRICE) and not re.search("total|sum|ship", column.words):
            return target
        best = max((target, source), key=column.follows)
        if len(column.distinct) > 1 and column.follows(best) > 0.9:
            return best
        return target if column.says(f"title|{PROSE}") and target.is_unique else None

    def _type(self, column: Profile) -> str | None:
        word = column.subject or singular(self._stem)
        if not word or is_number(word):
            return None
        return self._known("product" if is_one_of(word, PRODUCT) else word[:64])

    def _known(self, word: str) -> str:
        """The graph's own name for this type. `item` may stand for its only kind of item, and `user` likewise."""
        stored = {singular(snake(name)): name for name in self._stored.node_types}
        family = ITEM if word in ("item", "product") else ACTOR if word in ("user", "customer", "client") else "^$"
        kin = [name for each, name in stored.items() if is_one_of(each, family) and each not in ("session", "visit")]
        return stored.get(word) or (kin[0] if len(kin) == 1 else word)

    def _shared_type(self, source: Profile, target: Profile) -> str | None:
        if core := source.core or target.core:
            return self._known(core)
        return "node" if source.kind == "text" and source.overlap(target) > 0.3 else None

    def _attribute(self, column: Profile, node_type: str | None) -> str:
        name = "price" if is_one_of(column.words, "unit_?price") else column.words.removeprefix(f"{node_type}_")[:64]
        stored = self._stored.attributes_of(node_type or "")
        return next((each for each in stored if plain(each) == plain(name)), name)


def _choice(name: str, column: Profile) -> str:
    return name if plain(name) == plain(column.name) else f"{name}={re.sub('[,=:]', ' ', column.name)}"
