"""Apply fresh changes to the nodes of one type."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import count
from typing import NamedTuple

import numpy as np

from hinsight_core.arrays import NO_ROWS, Ints
from hinsight_core.graph.columns import Column, empty_column, written
from hinsight_core.graph.lanes import distinct
from hinsight_core.graph.net_changes import Mentions, NetChanges
from hinsight_core.graph.nodes import NAME, Nodes
from hinsight_core.graph.schema import Attribute

_descriptions = count(1)


class Numbering(NamedTuple):
    """The rows, before and after the changes, of the nodes that they mention. A node without one has -1."""

    codes: Ints  # Sorted positions in `NetChanges.ids`.
    old_rows: Ints
    new_rows: Ints

    def rows(self, codes: Ints) -> Ints:
        return self.new_rows[np.searchsorted(self.codes, codes)]

    def known_rows(self, codes: Ints) -> Ints:
        """The rows that `codes` had before the changes."""
        rows = self.old_rows[np.searchsorted(self.codes, codes)]
        return np.unique(rows[rows >= 0])


def forked(nodes: Nodes) -> Nodes:
    """A copy that shares nothing which a patch appends to."""
    columns = {name: column.forked() for name, column in _columns(nodes).items()}
    return replace(nodes, vocabulary=nodes.vocabulary.forked(), name_texts=columns.pop("", None), attributes=columns)


def number(nodes: Nodes, node_type: str, net: NetChanges, mentioned: Iterable[Ints]) -> tuple[Nodes, Numbering]:
    """Give rows to new nodes in the order of the log, even to those that it drops again: batching must not show."""
    introduced = Mentions.joined(net.introduced.get(node_type, ()))
    erasures = net.erased.get(node_type, Mentions(NO_ROWS, NO_ROWS))
    codes = distinct(np.concatenate([introduced.nodes, erasures.nodes, *mentioned]))
    old_rows = nodes.vocabulary.codes(net.ids.take(codes))
    old_rows[(old_rows < nodes.built) & nodes.are_erased(old_rows)] = -1

    # A built node needs a new row from its first erasure on, and any other node that has none from the start.
    needs_row_after = np.where(old_rows < 0, -1, np.iinfo(np.int64).max)
    places = np.searchsorted(codes, erasures.nodes)
    is_built = old_rows[places] < nodes.built
    np.minimum.at(needs_row_after, places[is_built], 2 * erasures.positions[is_built])
    new_rows = old_rows.copy()
    new_rows[places[is_built]] = -1

    places = np.searchsorted(codes, introduced.nodes)
    needs_row = introduced.positions > needs_row_after[places]
    if needs_row.any():
        places = places[needs_row][np.argsort(introduced.positions[needs_row])]
        places = places[np.sort(np.unique(places, return_index=True)[1])]
        new_rows[places] = np.arange(len(nodes), len(nodes) + len(places))
        nodes = replace(nodes, vocabulary=nodes.vocabulary.extended(net.ids.take(codes[places]).to_pylist()))
    return nodes, Numbering(codes, old_rows, new_rows)


def describe(
    nodes: Nodes, node_type: str, declared: Mapping[str, Attribute], net: NetChanges, numbering: Numbering
) -> tuple[Nodes, Ints]:
    """Write names and attributes. Returns the rows that were written to or erased."""
    erased = numbering.known_rows(net.erased[node_type].nodes) if node_type in net.erased else NO_ROWS
    old, columns, touched = _columns(nodes), {}, [erased]
    has_names = "" in old or (node_type, "") in net.attributes
    for name, attribute in {**declared, **({"": NAME} if has_names else {})}.items():
        column, is_cleared = old.get(name), (node_type, name) in net.cleared_attributes
        if is_cleared or (column is not None and column.attribute != attribute):
            touched.append(np.arange(len(nodes), dtype=np.int32))
        if is_cleared or column is None or column.attribute.encoding != attribute.encoding:
            column = empty_column(attribute, len(nodes))
        elif column.attribute != attribute:
            column = replace(column, attribute=attribute)
        column = column.resized(len(nodes))
        column = column.without(erased) if len(erased) else column
        if (node_type, name) in net.attributes:
            codes, encoded = net.attributes[node_type, name]
            touched.append(numbering.rows(codes))
            column = written(column, touched[-1], encoded)
        columns[name] = column

    rows, names = np.concatenate(touched), columns.pop("", None)
    if not len(rows):
        return replace(nodes, name_texts=names, attributes=columns), rows
    described_in = np.concatenate([nodes.described_in, np.zeros(len(nodes) - len(nodes.described_in), np.int64)])
    described_in[rows] = next(_descriptions)
    gone = np.union1d(nodes.erased, erased[erased < nodes.built]) if len(erased) else nodes.erased
    return Nodes(nodes.vocabulary, names, columns, gone, described_in), rows


def with_presence(nodes: Nodes, added: Ints, have_edges: np.ndarray) -> Nodes:
    """An added node exists while it has an edge, a name or an attribute, as it would in a graph that is built anew."""
    exists = np.any([have_edges, *(column.has(added) for column in _columns(nodes).values())], axis=0)
    flipped = added[exists == nodes.are_erased(added)]
    return replace(nodes, erased=np.setxor1d(nodes.erased, flipped, assume_unique=True)) if len(flipped) else nodes


def _columns(nodes: Nodes) -> dict[str, Column]:
    return nodes.attributes | ({} if nodes.name_texts is None else {"": nodes.name_texts})
