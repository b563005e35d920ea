"""How lists read attributes: `where`, `hidden` and `fields`."""

import math
import operator
import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import pyarrow.compute as pc

from hinsight_core.arrays import Bools, Doubles, Ints
from hinsight_core.errors import InvalidInput, listing
from hinsight_core.graph.columns import Column, TextColumn, VectorColumn
from hinsight_core.graph.graph import Graph
from hinsight_core.graph.schema import Schema
from hinsight_core.model.view import View
from hinsight_core.selection import rows_where, union

HIDDEN = "hidden"

_CONDITION = re.compile(r"(.+?)( *)(<=|>=|!=|=|<|>)(.*)", re.DOTALL)
_COMPARISONS = {
    "=": (operator.eq, "equal"),
    "!=": (operator.ne, "not_equal"),
    "<": (operator.lt, "less"),
    "<=": (operator.le, "less_equal"),
    ">": (operator.gt, "greater"),
    ">=": (operator.ge, "greater_equal"),
}
_BOOLEANS = {"true": 1.0, "false": 0.0, "1": 1.0, "0": 0.0}
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_EXAMPLES = {"number": "4.5", "boolean": "true or false", "time": "2024-03-01 or 2024-03-01T12:00:00Z"}


class Condition(NamedTuple):
    attribute: str
    comparison: str
    value: str

    @staticmethod
    def parse(schema: Schema, text: str) -> "Condition":
        """All that follows the first comparison is the value, so no text can change what is asked."""
        if not (parts := _CONDITION.fullmatch(text)):
            raise InvalidInput(
                f"Write the condition {text[:100]!r} as an attribute, one of {' '.join(_COMPARISONS)}, and a value, "
                "such as price<5."
            )
        name, spaces, comparison, value = parts.groups()
        check_attribute(schema, name)
        return Condition(name, comparison, value.removeprefix(spaces))

    def holds(self, graph: Graph, node_type: str, rows: Ints | None) -> Bools:
        """For each of `rows`, or else for every row. It never holds for a node without the attribute."""
        nodes, among = graph.nodes[node_type], slice(None) if rows is None else rows
        column = nodes.attributes.get(self.attribute)
        if column is None:
            return np.zeros(len(nodes if rows is None else rows), np.bool_)
        values = comparable(column)[among]
        compare, arrow_name = _COMPARISONS[self.comparison]
        if not isinstance(column, TextColumn):
            holds: Bools = compare(values, self._number(column.attribute.kind))
            return holds & ~np.isnan(values) if self.comparison == "!=" else holds
        if self.comparison in ("=", "!="):
            return np.asarray(compare(values, column.code(self.value)) & (values >= 0))
        by_code = pc.call_function(arrow_name, [column.labels.to_arrow(), self.value]).to_numpy(zero_copy_only=False)
        return np.append(by_code, False)[column.codes[among]]

    def _number(self, kind: str) -> float:
        try:
            if kind == "time":
                time = datetime.fromisoformat(self.value)
                return (time.replace(tzinfo=time.tzinfo or UTC) - _EPOCH) // timedelta(microseconds=1)
            number = _BOOLEANS[self.value.lower()] if kind == "boolean" else float(self.value)
        except (KeyError, ValueError):
            number = math.nan
        if math.isnan(number):
            raise InvalidInput(
                f"The attribute {self.attribute!r} holds a {kind}, which {self.value[:100]!r} is not; "
                f"write one like {_EXAMPLES[kind]}."
            )
        return number


def check_attribute(schema: Schema, name: str) -> None:
    if all(attribute.name != name for attribute in schema.attributes):
        known = sorted({attribute.name for attribute in schema.attributes})
        choices = f"choose from {listing(known)}" if known else "upload nodes with `attributes`, and then ask again"
        raise InvalidInput(f"No attribute {name[:100]!r}; {choices}.")


def comparable(column: Column) -> Ints | Doubles:
    """A number for each row, equal where the values are: NaN, or for text -1, where there is none."""
    if isinstance(column, VectorColumn):
        raise InvalidInput(f"The attribute {column.attribute.name!r} holds vectors, which no rule can compare.")
    return column.codes if isinstance(column, TextColumn) else column.values


_unlisted: WeakKeyDictionary[View, dict[str, Ints]] = WeakKeyDictionary()


def unlisted_rows(view: View, node_type: str) -> Ints:
    """The rows that no list may hold: erased and hidden ones."""
    nodes = view.graph.nodes[node_type]
    column = nodes.attributes.get(HIDDEN)
    if column is None or column.attribute.kind in ("time", "vector"):
        return nodes.erased
    by_type = _unlisted.setdefault(view, {})
    if node_type not in by_type:
        # A column in which other words occur too is text.
        spellings = ("true", "True", "TRUE") if column.attribute.is_text else ("1",)
        hidden = [rows_where(Condition(HIDDEN, "=", each).holds(view.graph, node_type, None)) for each in spellings]
        by_type[node_type] = union(nodes.erased, *hidden)
    return by_type[node_type]


def field_values(graph: Graph, node_type: str, names: Sequence[str], rows: Ints) -> list[dict[str, Any]]:
    columns = graph.nodes[node_type].attributes
    names = field_names(graph.schema, node_type, names)
    values = [columns[name].take(rows) if name in columns else [None] * len(rows) for name in names]
    return [{name: column[at] for name, column in zip(names, values, strict=True)} for at in range(len(rows))]


def field_names(schema: Schema, node_type: str, names: Sequence[str]) -> list[str]:
    """`*` stands for all of the type's attributes but its vectors."""
    every = [name for name, attribute in schema.attributes_of(node_type).items() if attribute.kind != "vector"]
    return list(dict.fromkeys(each for name in names for each in (every if name == "*" else [name])))
