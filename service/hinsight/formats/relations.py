"""Settle what an upload's edge types remember: their direction, and what their weights mean."""

import unicodedata
from dataclasses import replace
from urllib.parse import parse_qsl, urlencode

import numpy as np

from hinsight.formats.batches import Reading, shown
from hinsight.formats.columns import plain
from hinsight.formats.edge_rows import EdgeRows
from hinsight.formats.options import EdgeOptions, WeightOptions
from hinsight.formats.pairs import count_rows, share_both_ways
from hinsight.formats.upload import DAY_SECONDS, Meanings, direction_conflict, retention_days
from hinsight_core.arrays import Floats
from hinsight_core.errors import InvalidInput, listing
from hinsight_core.graph.schema import Relation, Schema

_MUTUAL_SHARE = 0.9  # Where more of the pairs than this are listed both ways, the way round means nothing.
_RATINGS = ("rating", "stars")


class _Declared(WeightOptions, frozen=True):
    """An export's column `declares`, which is written as a query string."""

    negative: bool | None = None


def declares(relation: Relation) -> str:
    meaning = vars(relation) | {"retention_days": retention_days(relation), "negative": relation.negative or None}
    return urlencode({name: meaning[name] for name in _Declared.model_fields if meaning[name] is not None})


def settle_meanings(rows: EdgeRows, options: EdgeOptions, stored: Schema, reading: Reading) -> Meanings:
    """What the parameters say, or else an export's column, or else a column of ratings."""
    edge_types = {kind.edge_type for kind in rows.written} | ({options.edge_type} & set(stored.edge_types))
    meanings: Meanings = {name: {} for name in edge_types if name}
    for (kind, role), text in rows.stated.items():
        if role == "declares":
            try:
                meanings[kind.edge_type] |= _meaning(
                    _Declared.model_validate(dict(parse_qsl(text, strict_parsing=True)))
                )
            except ValueError as error:
                message = f"{shown(text)} is not what an export has in the column `declares`. Rename the column."
                raise InvalidInput(message, column=role) from error
    given, column = _meaning(options), reading.read_as.columns.get("weight", "")
    is_rating = plain(column) in _RATINGS and bool(rows.written)
    settled = {each.edge_type for each in stored.relations if each.dislike_below is not None or each.negative}
    for name, meaning in meanings.items():
        meaning |= given | ({"negative": False} if "" in options.negative else {})
        parts = [part.weights for kind, each in rows.written.items() if kind.edge_type == name for part in each]
        if len(meanings) > 1 and all((each == 1).all() for each in parts):
            if "dislike_below" in given:  # The file's other edge types, which have no weights, are not disliked.
                del meaning["dislike_below"]
        elif is_rating and "dislike_below" not in meaning and name not in settled and (scale := _scale(parts)):
            meaning["dislike_below"] = middle = sum(scale) / 2
            reading.notes.append(
                f"The column {shown(column)} is taken to run from {scale[0]:g} to {scale[1]:g}, so {name!r} edges "
                f"under {middle:g} are dislikes. Give dislike_below to change that, or 0 for no dislikes."
            )
    for name in _named("negative", options.negative, {*meanings, *stored.edge_types}):
        for each in list(meanings) if name == "*" else [name]:
            meanings.setdefault(each, {})["negative"] = True
    return {name: meaning for name, meaning in meanings.items() if meaning}


def _meaning(options: WeightOptions) -> dict[str, object]:
    meaning: dict[str, object] = {}
    if options.min_weight is not None:
        meaning["min_weight"] = options.min_weight or None
    if options.dislike_below is not None:
        meaning["dislike_below"] = options.dislike_below
    if options.retention_days is not None:
        meaning["retention"] = options.retention_days * DAY_SECONDS or None
    return meaning | ({"negative": True} if isinstance(options, _Declared) and options.negative else {})


def _scale(parts: list[Floats]) -> tuple[float, float] | None:
    """The smallest usual scale that holds the ratings. One with negative ratings has its middle at 0 already."""
    ratings = np.unique(np.concatenate(parts))
    low, high = float(ratings[0]), float(ratings[-1])
    if low < 0:
        return None
    if high <= 1 and low < 0.5:
        return 0, 1
    return 0 if low < 0.5 else 0.5 if (ratings % 1).any() else 1, next(
        (top for top in (5, 10, 20, 100) if high <= top), high
    )


def settle_relations(
    rows: EdgeRows, meanings: Meanings, options: EdgeOptions, stored: Schema, notes: list[str]
) -> list[Relation]:
    """The relations that were written, sorted."""
    written = rows.written
    declared = _directions(options, {kind.edge_type for kind in written} | set(stored.edge_types))
    relations: dict[tuple[str, str, str], Relation] = {}
    undeclared = set()
    # A new relation is turned the way most of its rows are.
    for kind in sorted(written, key=lambda kind: (-count_rows(written[kind]), kind)):
        relation = known = stored.find(*kind)
        siblings = [] if known else [each for each in stored.relations if each.edge_type == kind.edge_type]
        if relation is None:
            relation = replace(siblings[0], **kind._asdict(), directed=False) if siblings else Relation(*kind)
        if kind.source_type == kind.target_type:
            stated = rows.stated.get((kind, "directed"))
            everything = declared.get("*") if not known or options.mode == "replace" else None
            inherited = (
                each.directed for each in ([known] if known else siblings) if each.source_type == each.target_type
            )
            choices = (declared.get(kind.edge_type), stated and stated == "1", everything, *inherited)
            directed = next((choice for choice in choices if choice is not None), None)
            if directed is None and share_both_ways(written[kind]) <= _MUTUAL_SHARE:
                undeclared.add(kind.edge_type)
            if known and known.directed != directed and options.mode != "replace":
                raise direction_conflict(known)
            if known and declared.get(kind.edge_type, declared.get("*", directed)) != directed:
                notes.append(f"{kind.edge_type!r} stays {'directed' if directed else 'mutual'}, as it is stored.")
            relation = relation if relation.directed == bool(directed) else replace(relation, directed=bool(directed))
        meaning = meanings.get(kind.edge_type)
        relations.setdefault(relation.key, replace(relation, **meaning) if meaning else relation)
    if undeclared:
        names = sorted(undeclared)
        raise InvalidInput(
            f"Say whether these edge types, which join nodes of one type, have a direction: {', '.join(names)}. Add "
            f"directed={names[0]} if a-b differs from b-a, or mutual={names[0]} if they are the same edge. "
            "directed=* or mutual=* covers all that you do not name.",
            parameter="directed",
            choices=["*", *names],
            edge_type=names[0],
            edge_types=names,
        )
    return sorted(relations.values(), key=lambda each: (each.edge_type, each.source_type, each.target_type))


def _directions(options: EdgeOptions, edge_types: set[str]) -> dict[str, bool]:
    directed, mutual = _named("directed", options.directed, edge_types), _named("mutual", options.mutual, edge_types)
    for name in directed & mutual:
        raise InvalidInput(f"{name!r} cannot be both directed and mutual; choose one.", parameter="directed")
    return {name: name in directed for name in directed | mutual}


def _named(parameter: str, written: list[str], edge_types: set[str]) -> set[str]:
    names = {unicodedata.normalize("NFC", name.strip()) for name in written if name}
    for name in sorted(names - edge_types - {"*"}):
        message = f"`{parameter}` takes an edge type, and {name!r} is none; choose from {listing(sorted(edge_types))}."
        raise InvalidInput(message, parameter=parameter, choices=sorted(edge_types))
    return names
