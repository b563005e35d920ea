"""The obvious model of a graph's changes, in dictionaries, and random changes to try it with."""

from dataclasses import replace

import numpy as np

from hinsight_core.graph.adjacency import walked
from hinsight_core.graph.changes import NO_TIME, Action
from hinsight_core.graph.schema import Attribute, Relation, Schema
from tests.graphs import change_row

SCHEMA = Schema(
    ("genre", "movie", "user"),
    (
        Relation("rated", "user", "movie", dislike_below=2),
        Relation("friend", "user", "user"),
        Relation("follows", "user", "user", directed=True),
        Relation("has", "movie", "genre"),
    ),
    (
        Attribute("movie", "year", "number"),
        Attribute("movie", "plot", "words"),
        Attribute("user", "taste", "vector", 2),
    ),
)
_VALUES = {
    "year": [np.float64(year).tobytes() for year in (1999, 2001.5)],
    "plot": ["Amélie".encode(), b"A heist", b"War"],
    "taste": [np.float32(vector).tobytes() for vector in ([1, 0], [0.5, 2])],
}
_ODDS = {
    Action.SET_EDGE: 24,
    Action.DELETE_EDGE: 8,
    Action.SET_ATTRIBUTE: 4,
    Action.NAME_NODE: 2,
    Action.ERASE_NODE: 1.5,
    Action.CLEAR_SOURCE: 1,
    Action.EXPIRE_EVENTS: 1,
    Action.CLEAR_RELATION: 0.3,
    Action.CLEAR_ATTRIBUTE: 0.3,
}


def random_changes(random, count, ids=4, timed=0.7):
    """Changes to a graph that has SCHEMA. `random` is a `random.Random`."""
    rows = []
    for action in random.choices(list(_ODDS), list(_ODDS.values()), k=count):
        relation, attribute = random.choice(SCHEMA.relations), random.choice(SCHEMA.attributes)
        ends = [f"{name}:{random.randrange(ids)}" for name in (relation.source_type, relation.target_type)]
        source, target = ends[:: random.choice([1, -1])]
        if action == Action.NAME_NODE:
            rows.append(change_row(action, source, target=random.choice([":Ann", ":Bo", ":"])))
        elif action == Action.ERASE_NODE:
            rows.append(change_row(action, source))
        elif action in (Action.SET_ATTRIBUTE, Action.CLEAR_ATTRIBUTE):
            node, value = (
                f"{attribute.node_type}:{random.randrange(ids)}",
                random.choice([b"", *_VALUES[attribute.name]]),
            )
            rows.append(change_row(action, node, attribute.name, f"{attribute.encoding}:", value=value))
        else:
            time = random.randrange(-1, 5) if random.random() < timed else NO_TIME
            rows.append(change_row(action, source, relation.edge_type, target, random.choice([1, 2, 2.5, 0, -1]), time))
    return rows


def with_random_meanings(random):
    meanings = [{}, {"dislike_below": 2}, {"dislike_below": 2.5}, {"negative": True}]
    rated = replace(SCHEMA.relations[0], **{"dislike_below": None, **random.choice(meanings)})
    friend = replace(SCHEMA.relations[1], **random.choice(meanings))
    return replace(SCHEMA, relations=(rated, friend, *SCHEMA.relations[2:]))


class DictionaryGraph:
    def __init__(self, directed=()):
        self.directed, self.edges, self.times, self.names, self.attributes = directed, {}, {}, {}, {}

    def key(self, source, edge_type, target):
        return (edge_type, source, target) if edge_type in self.directed else (edge_type, *sorted((source, target)))

    def apply(self, row):
        source, target = f"{row['source_type']}:{row['source']}", f"{row['target_type']}:{row['target']}"
        edge_type, types = row["edge_type"], {row["source_type"], row["target_type"]}
        related = [key for key in self.edges if key[0] == edge_type and {end.split(":")[0] for end in key[1:]} == types]
        edge, time, doomed = self.key(source, edge_type, target), row["time"], []
        match row["action"]:
            case Action.SET_EDGE:
                self.edges[edge] = row["weight"]
                self.times[edge] = self.times.get(edge, set()) | ({time} - {NO_TIME})
            case Action.DELETE_EDGE if time == NO_TIME or self.times.get(edge) == {time}:
                doomed = [edge]
            case Action.DELETE_EDGE:
                self.times.get(edge, set()).discard(time)
            case Action.EXPIRE_EVENTS:
                doomed = [key for key in related if self.times[key] and max(self.times[key]) < time]
                self.times |= {key: {each for each in self.times[key] if each >= time} for key in related}
            case Action.CLEAR_RELATION:
                doomed = related
            case Action.CLEAR_SOURCE:
                doomed = [key for key in related if source in (key[1:2] if edge_type in self.directed else key[1:])]
            case Action.NAME_NODE:
                self.names[source] = row["target"]
            case Action.SET_ATTRIBUTE:
                self.attributes[source, edge_type] = row["value"]
            case Action.CLEAR_ATTRIBUTE:
                self.attributes |= {key: b"" for key in self.attributes if key[1] == edge_type}
            case Action.ERASE_NODE:
                doomed = [key for key in self.edges if source in key[1:]]
                self.names.pop(source, None)
                self.attributes |= {key: b"" for key in self.attributes if key[0] == source}
        for key in doomed:
            self.edges.pop(key, None)
            self.times.pop(key, None)
        self.names = {node: name for node, name in self.names.items() if name}
        self.attributes = {key: value for key, value in self.attributes.items() if value}

    @property
    def nodes(self):
        return {*self.names, *(node for node, _ in self.attributes), *(node for key in self.edges for node in key[1:])}


def assert_holds(graph, expected):
    for hop in graph.schema.hops.values():
        assert_hop_holds(graph, hop, expected)
    assert {key[0] for key in expected.edges} <= set(graph.schema.edge_types)
    names, attributes, present, built = {}, {}, set(), set()
    for node_type, nodes in graph.nodes.items():
        rows = nodes.present()
        references = [f"{node_type}:{each}" for each in nodes.ids(rows)]
        assert [graph.node(each).row for each in references] == rows.tolist()
        present.update(references)
        built.update(each for each, row in zip(references, rows, strict=True) if row < nodes.built)
        names |= {node: name for node, name in zip(references, nodes.names(rows), strict=True) if name}
        for name, column in nodes.attributes.items():
            assert column.to_arrow().take(rows).to_pylist() == column.take(rows)
            values = zip(references, column.take(rows), strict=True)
            attributes |= {(node, name): _encoded(value) for node, value in values if value is not None}
    assert (names, attributes, present) == (expected.names, expected.attributes, expected.nodes | built)


def assert_hop_holds(graph, hop, expected):
    sources, targets, number = graph.nodes[hop.source_type], graph.nodes[hop.target_type], hop.number

    def key(source, target):
        ends = [f"{hop.source_type}:{sources.id(source)}", f"{hop.target_type}:{targets.id(target)}"]
        return expected.key(ends[hop.direction == "in"], hop.edge_type, ends[hop.direction != "in"])

    edges = {key: weight for key, weight in expected.edges.items() if key[0] == hop.edge_type}
    assert {key(*ends): weight for *ends, weight in zip(*graph.hop_edges(number), strict=True)} == edges
    events = {(key(*ends), time) for *ends, time in zip(*graph.hop_events(number, unwalked=True), strict=True)}
    assert events == {(key, time) for key in edges for time in expected.times[key]}

    relation = graph.schema.relation_of(number)
    disliked = {key for key, weight in edges.items() if relation.negative or weight < (relation.dislike_below or 0)}
    assert {key(*ends) for *ends, _ in zip(*graph.dislikes(number), strict=True)} == disliked
    walked_events = []
    for row in range(len(sources)):
        row_targets = walked(graph.adjacency, number, row)[0].tolist()
        assert row_targets == sorted(set(row_targets))
        assert len(row_targets) == graph.degrees(number)[row]
        assert all(edges[key(row, each)] > 0 and key(row, each) not in disliked for each in row_targets)
        walked_events += sorted((row, time, each) for each in row_targets for time in expected.times[key(row, each)])
    assert [(row, time, each) for row, each, time in zip(*graph.hop_events(number), strict=True)] == walked_events


def _encoded(value):
    if isinstance(value, str):
        return value.encode()
    return (np.float32 if isinstance(value, list) else np.float64)(value).tobytes()
