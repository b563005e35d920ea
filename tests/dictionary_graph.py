"""The obvious model of a graph's changes: two dictionaries."""

import numpy as np

from hinsight_core.graph.adjacency import walked
from hinsight_core.graph.changes import Action


class DictionaryGraph:
    def __init__(self, directed=()):
        self.directed, self.edges, self.names = directed, {}, {}

    def key(self, source, edge_type, target):
        return (edge_type, source, target) if edge_type in self.directed else (edge_type, *sorted((source, target)))

    def apply(self, row):
        source, target = f"{row['source_type']}:{row['source']}", f"{row['target_type']}:{row['target']}"
        edge_type, types = row["edge_type"], {row["source_type"], row["target_type"]}
        related = [key for key in self.edges if key[0] == edge_type and {end.split(":")[0] for end in key[1:]} == types]
        doomed = []
        match row["action"]:
            case Action.SET_EDGE:
                self.edges[self.key(source, edge_type, target)] = row["weight"]
            case Action.DELETE_EDGE:
                doomed = [self.key(source, edge_type, target)]
            case Action.CLEAR_RELATION:
                doomed = related
            case Action.CLEAR_SOURCE:
                doomed = [key for key in related if source in (key[1:2] if edge_type in self.directed else key[1:])]
            case Action.NAME_NODE:
                self.names[source] = row["target"]
            case Action.ERASE_NODE:
                doomed = [key for key in self.edges if source in key[1:]]
                self.names.pop(source, None)
        for key in doomed:
            self.edges.pop(key, None)
        self.names = {node: name for node, name in self.names.items() if name}


def assert_holds(graph, expected):
    for hop in graph.schema.hops.values():
        sources, targets = graph.nodes[hop.source_type], graph.nodes[hop.target_type]
        seen = {}
        for source, target, weight in zip(*graph.hop_edges(hop.number), strict=True):
            ends = [f"{hop.source_type}:{sources.id(source)}", f"{hop.target_type}:{targets.id(target)}"]
            one, other = ends[::-1] if hop.direction == "in" else ends
            seen[expected.key(one, hop.edge_type, other)] = weight
        assert seen == {key: weight for key, weight in expected.edges.items() if key[0] == hop.edge_type}
        for row in range(len(sources)):
            assert (np.diff(walked(graph.adjacency, hop.number, row)[0]) > 0).all()
        assert (graph.matrix(hop.number) != graph.matrix(hop.reverse).T).nnz == 0
    assert {key[0] for key in expected.edges} <= set(graph.schema.edge_types)
    names = {
        f"{node_type}:{nodes.id(row)}": nodes.name(row)
        for node_type, nodes in graph.nodes.items()
        for row in nodes.present()
        if nodes.name(row)
    }
    assert names == expected.names
