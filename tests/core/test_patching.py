"""Building, patching and folding agree with applying each change by hand, however the changes are batched."""

import copy
from dataclasses import replace
from itertools import pairwise
from random import Random

import numpy as np
import pyarrow as pa
import pytest

from hinsight_core.errors import NotFound
from hinsight_core.graph import adjacency, columns, edge_patching, lane_editing, latest
from hinsight_core.graph.building import build_graph, graph_changes
from hinsight_core.graph.changes import NO_TIME, Action, changes
from hinsight_core.graph.graph import Drift
from hinsight_core.graph.patching import patch_graph
from tests.dictionary_graph import (
    SCHEMA,
    DictionaryGraph,
    assert_holds,
    assert_hop_holds,
    random_changes,
    with_random_meanings,
)
from tests.graphs import attribute_rows, change_row, graph_of, patched, table_of

SEEDS = 15


@pytest.fixture
def _little_room(monkeypatch):
    monkeypatch.setattr(lane_editing, "_SPARE_ENTRIES", 0)
    monkeypatch.setattr(columns, "_SPARE_VALUES", 1)
    monkeypatch.setattr(edge_patching, "_PART_WRITES", 12)
    monkeypatch.setattr(adjacency, "_FEW_PAIRS", 8)
    monkeypatch.setattr(latest, "LATEST_EVENTS", 4)


def everything(graph):
    """All that a query can tell of a graph, row numbers included."""
    hops = [
        [np.stack(each).tolist() for each in (graph.hop_edges(hop), graph.hop_events(hop), graph.latest(hop))]
        + [graph.changed_rows(hop).tolist(), graph.degrees(hop).tolist()]
        for hop in graph.schema.hops
    ]
    nodes = [(each.id_column().to_pylist(), each.erased.tolist()) for each in graph.nodes.values()]
    return graph.schema, hops, nodes, graph.now, graph.drift()


@pytest.mark.usefixtures("_little_room")
@pytest.mark.parametrize("timed", [0, 0.7, 1])
def test_any_batching_gives_the_graph_of_a_dictionary(timed):
    for seed in range(SEEDS):
        random = Random(seed)
        ids = random.choice([2, 4, 40])
        first, rows = (random_changes(random, random.randrange(most), ids, timed) for most in (80, 150))
        expected, base = DictionaryGraph(["follows"]), build_graph(SCHEMA, table_of(first))
        for row in first:
            expected.apply(row)
        assert_holds(base, expected)

        versions = [(base, copy.deepcopy(expected))]
        for start, end in pairwise([0, *sorted(random.choices(range(len(rows) + 1), k=6)), len(rows)]):
            before = everything(versions[-1][0])
            schema = with_random_meanings(random) if seed % 3 == 0 else SCHEMA
            graph = patch_graph(versions[-1][0], schema, table_of(rows[start:end]))
            if random.random() < 0.3:
                patch_graph(versions[-1][0], schema, table_of(random_changes(random, 20, ids + 2, timed)))
            assert everything(versions[-1][0]) == before
            for row in rows[start:end]:
                expected.apply(row)
            versions.append((graph, copy.deepcopy(expected)))
        for version in versions:
            assert_holds(*version)
        assert everything(graph) == everything(patch_graph(base, schema, table_of(rows)))
        assert_holds(build_graph(schema, table_of(first + rows)), expected)
        assert_holds(build_graph(schema, pa.concat_tables([table_of([]), *graph_changes(graph)])), expected)


@pytest.mark.usefixtures("_little_room")
def test_the_past_of_a_graph_has_its_earlier_events_and_their_edges():
    for seed in range(SEEDS):
        random = Random(seed)
        rows, expected = random_changes(random, 150, ids=6), DictionaryGraph(["follows"])
        for row in rows:
            expected.apply(row)
        graph = build_graph(SCHEMA, table_of(rows[: 100 + 50 * (seed % 2)]))
        graph = graph if seed % 2 else patch_graph(graph, SCHEMA, table_of(rows[100:]))
        for time in (3, 1):
            graph = graph.before(time)
            times = {key: {each for each in all_times if each < time} for key, all_times in expected.times.items()}
            expected.edges = {key: w for key, w in expected.edges.items() if times[key] or not expected.times[key]}
            expected.times = times
            for hop in graph.schema.hops.values():
                assert_hop_holds(graph, hop, expected)
                events, matrix = graph.hop_events(hop.number), graph.matrix(hop.number).tocoo()
                last = {(source, target): at for source, target, at in zip(*events, strict=True)}
                wanted = [last.get(pair, NO_TIME) for pair in zip(matrix.row, matrix.col, strict=True)]
                assert graph.last_times(hop.number).tolist() == wanted
                assert graph.is_timed(hop.number) == bool(last)
            for at, relation in enumerate(graph.schema.relations):
                if not relation.mutual:
                    newest = sorted((time, *ends) for *ends, time in zip(*graph.events(relation), strict=True))[-4:]
                    assert [(time, *ends) for *ends, time in zip(*graph.latest(2 * at), strict=True)] == newest
            assert graph.now == max(graph.hop_events(hop).times.max(initial=NO_TIME) for hop in graph.schema.hops)


def test_edges_that_are_kept_keep_their_events():
    graph = graph_of(
        [
            ("u:a", "saw", "i:x", 1, 5),
            ("u:a", "saw", "i:y", 1, 6),
            ("u:a", "saw", "i:x", 1, 7),
            ("u:a", "got", "i:y", 1, 9),
        ]
    )
    got, saw = graph.schema.relations
    kept = graph.keeping({saw: np.array([True, False])})
    assert (kept.events(saw).times.tolist(), kept.hop_events(3).times.tolist(), kept.now) == ([5, 7], [5, 7], 9)
    assert (graph.without(["got"]).now, graph.without(["got"]).edge_count(got)) == (7, 0)


def test_a_node_that_was_added_and_lost_its_edge_is_gone():
    graph = patched(graph_of([("user:a", "saw", "item:x")]), added=[("user:a", "saw", "item:ghost")])
    graph = patched(graph, deleted=[("user:a", "saw", "item:ghost")])
    with pytest.raises(NotFound):
        graph.node("item:ghost")
    assert graph.nodes["item"].erased.tolist() == [1]


def test_an_attribute_that_is_declared_anew_loses_the_values_of_its_old_kind():
    graph = graph_of([("user:a", "saw", "item:x")], attributes={"item:x": {"size": 42}, "item:y": {"size": 44}})
    rows = attribute_rows({"item:z": {"size": 46}})[1] + [change_row(Action.CLEAR_ATTRIBUTE, "item:", "size")]
    declared, new_rows = attribute_rows({"item:y": {"size": "XL"}})
    graph = patch_graph(graph, replace(graph.schema, attributes=declared), table_of(rows + new_rows))
    items = graph.nodes["item"]
    assert (items.ids(items.present()), items.attributes["size"].take(items.present())) == (["x", "y"], [None, "XL"])


def test_drift_counts_net_changes_to_the_types_that_are_learned():
    edges = [(f"user:{n}", "saw", "item:x") for n in range(5)] + [("item:x", "stock", "shop:1")]
    graph = patched(graph_of(edges), added=[*edges, ("item:x", "stock", "shop:2"), ("user:9", "saw", "item:x")])
    assert (graph.drift(), graph.drift(["stock"])) == (Drift(2, 6), Drift(1, 5))
    assert patched(graph, deleted=[("user:9", "saw", "item:x")]).drift(["stock"]) == Drift(0, 5)


def test_a_dislike_is_not_walked_and_is_known_under_any_edge_type():
    edges = [("user:a", "rated", f"film:{stars}", stars) for stars in (0, 1, 3, 5)]
    edges += [("user:a", "returned", "film:5"), ("user:a", "follows", "user:b", -1)]
    graph = graph_of(edges, ["follows"], rated={"dislike_below": 3}, returned={"negative": True})
    assert graph.nodes["film"].ids(graph.disliked(graph.node("user:a"), "film")) == ["0", "1", "5"]
    assert [graph.degrees(hop)[0] for hop in (0, 2, 4)] == [0, 2, 0]
    assert [graph.disliked(graph.node(user), "user").tolist() for user in ("user:a", "user:b")] == [[1], []]


def test_a_stream_on_one_pair_is_appended_in_place_and_old_views_keep_their_events():
    def events(start, end):
        ids = {"source": pa.repeat("a", end - start), "target": pa.repeat("x", end - start)}
        types = {"edge_type": "saw", "source_type": "user", "target_type": "item"}
        return changes(
            Action.SET_EDGE, **types, **ids, weight=np.ones(end - start, np.float32), time=np.arange(start, end)
        )

    schema = graph_of([("user:a", "saw", "item:x")]).schema
    graphs = [build_graph(schema, events(0, 100_000))]
    for start in range(100_000, 102_000, 100):
        graphs.append(patch_graph(graphs[-1], schema, events(start, start + 100)))
    for at, graph in enumerate(graphs):
        assert np.array_equal(graph.hop_events(1).times, np.arange(100_000 + 100 * at))
    assert len(graphs[-1].timelines.patch_targets) == len(graphs[1].timelines.patch_targets)
    assert not len(graphs[-1].adjacency.patch_targets)
