from collections import Counter
from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from hinsight_core.graph import instances
from hinsight_core.graph.counting import Routes, count_walks
from hinsight_core.graph.enumeration import metapaths_between
from hinsight_core.graph.instances import strongest_paths
from hinsight_core.graph.metapath import parse_metapath
from hinsight_core.graph.path_sums import PathSums, walk_ends
from hinsight_core.graph.schema import Relation, Schema
from hinsight_core.graph.walking import UNLIMITED, most_rows, push, scratch_for
from tests.graphs import graph_of, planted_edges, small_graphs
from tests.walks import all_pairs, count_matrix, graphs_with_metapath, listed_walks


def counted(graph, metapath, sources, targets, budget=UNLIMITED):
    counts, scratch = np.zeros((len(sources), 1)), scratch_for(most_rows(graph))
    steps = count_walks(graph.adjacency, Routes.of([[metapath]]), sources, targets, scratch, budget, counts)
    assert not scratch.sums.any()
    return counts[:, 0], steps


@given(small_graphs(), st.booleans())
def test_enumeration_finds_every_chain_of_hops(graph, avoids):
    hops, types = list(graph.schema.hops.values()), graph.schema.node_types
    avoiding = types[:1] if avoids else ()
    expected = [
        chain
        for length in (1, 2, 3)
        for chain in product(hops, repeat=length)
        if (chain[0].source_type, chain[-1].target_type) == (types[0], types[-1])
        and all(one.target_type == other.source_type not in avoiding for one, other in pairwise(chain))
    ]
    assert [each.hops for each in metapaths_between(hops, types[0], types[-1], (1, 2, 3), 999, avoiding)] == expected


def test_enumeration_is_bounded_with_200_edge_types():
    relations = [Relation(f"e{number}", "a", "a") for number in range(200)] + [Relation("apart", "b", "b")]
    hops = Schema(("a", "b"), tuple(relations)).hops.values()
    assert len(set(metapaths_between(hops, "a", "a", [8], 50))) == 50
    assert metapaths_between(hops, "a", "b", range(1, 9), 50) == []


@given(graphs_with_metapath())
def test_a_push_counts_the_listed_walks_from_one_row(case):
    graph, metapath = case
    scratch, hops = scratch_for(most_rows(graph)), np.array(metapath.numbers, np.int32)
    for row, expected in enumerate(count_matrix(graph, metapath)):
        count, steps = push(graph.adjacency, hops, row, scratch, UNLIMITED)
        assert sorted(scratch.rows[0, :count]) == list(np.flatnonzero(expected))
        assert_array_equal(scratch.values[0, :count], expected[scratch.rows[0, :count]])
        assert push(graph.adjacency, hops, row, scratch, steps - 1) == (0, steps)


@given(graphs_with_metapath(most_hops=5))
def test_counts_match_listed_walks_in_any_order_of_pairs(case):
    graph, metapath = case
    expected = count_matrix(graph, metapath)
    sources, targets = all_pairs(graph, metapath.source_type, metapath.target_type)
    for order in (np.arange(len(sources)), np.argsort(targets, kind="stable")):
        assert_array_equal(counted(graph, metapath, sources[order], targets[order])[0], expected.ravel()[order])
    assert_array_equal(PathSums(graph).along(metapath.hops), expected.sum(axis=1))


def test_counting_goes_round_a_hub_and_stops_at_its_budget():
    graph = graph_of([(f"user:{number}", "lives_in", "city:big") for number in range(5000)])
    pair = np.array([0], np.int32), np.array([1], np.int32)
    counts, steps = counted(graph, parse_metapath(graph.schema, "user-city-user"), *pair)
    assert counts == 1
    assert steps < 20
    twice = parse_metapath(graph.schema, "user-city-user-city-user")
    assert counted(graph, twice, *pair)[0] == 5000
    assert counted(graph, twice, *pair, budget=1000)[1] > 1000


@given(graphs_with_metapath())
def test_numbered_walks_are_every_walk_once(case):
    graph, metapath = case
    walks = [w for row in range(len(graph.nodes[metapath.source_type])) for w in listed_walks(graph, metapath, row)]
    rows = np.array([walk[0] for walk in walks], np.int32)
    ranks = (np.arange(len(rows)) - rows.searchsorted(rows)).astype(float)
    assert walk_ends(PathSums(graph), metapath, rows, ranks).tolist() == [walk[-1] for walk in walks]


def test_random_walks_are_equally_likely():
    graph = graph_of(planted_edges(users=20, items=12))
    metapath = parse_metapath(graph.schema, "user-item-user-item")
    ends = walk_ends(PathSums(graph), metapath, np.zeros(50_000, np.int32), np.random.default_rng(0))
    expected = Counter(walk[-1] for walk in listed_walks(graph, metapath, 0))
    for row, count in expected.items():
        assert np.mean(ends == row) == pytest.approx(count / expected.total(), abs=0.006)


@given(graphs_with_metapath(), st.integers(1, 4))
def test_strongest_paths_are_the_best_of_all_paths_without_a_repeated_node(case, limit):
    graph, metapath = case
    types = [metapath.source_type, *(hop.target_type for hop in metapath.hops)]

    def strength(walk):
        between = zip(pairwise(metapath.hops), walk[1:], strict=False)
        return (
            np.prod([graph.degrees(a.reverse)[row] * graph.degrees(b.number)[row] for (a, b), row in between]) ** -0.5
        )

    for source, target in zip(*map(np.ndarray.tolist, all_pairs(graph, types[0], types[-1])), strict=True):
        expected = {
            walk: strength(walk)
            for walk in listed_walks(graph, metapath, source)
            if walk[-1] == target and len(set(zip(types, walk, strict=True))) == len(walk)
        }
        paths = strongest_paths(graph, metapath, source, target, limit)
        assert len({path.rows for path in paths}) == len(paths)
        assert_allclose([path.strength for path in paths], sorted(expected.values(), reverse=True)[:limit])
        assert_allclose([path.strength for path in paths], [expected[path.rows] for path in paths])


def test_a_search_among_too_many_edges_keeps_to_the_rare_nodes(monkeypatch):
    monkeypatch.setattr(instances, "_MOST_EDGES", 3)
    edges = [(f"film:{number}", "has", "tag:common") for number in range(30)]
    edges += [(f"film:{number}", "has", f"tag:{tag}") for tag in "xy" for number in (0, 2)]
    graph = graph_of([*edges, ("film:1", "has", "tag:z"), ("film:2", "has", "tag:z")])
    metapath = parse_metapath(graph.schema, "film-tag-film-tag-film")
    path = strongest_paths(graph, metapath, graph.node("film:0").row, graph.node("film:1").row, 1)[0]
    assert [graph.nodes["tag"].id(row) for row in path.rows[1::2]] == ["x", "z"]
