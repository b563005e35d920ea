import json
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from hinsight_core.arrays import pack, unpack
from hinsight_core.errors import InvalidInput
from hinsight_core.graph.metapath import parse_metapath
from hinsight_core.prep.config import PrepConfig
from hinsight_core.prep.costs import Costs
from hinsight_core.prep.fitting import Allowance, fit, fit_pair
from hinsight_core.prep.model import PrepModel
from hinsight_core.prep.patterns import FLOOR
from hinsight_core.prep.queries import PrepQueries, Scoring
from hinsight_core.prep.sampling import cycle_counts
from hinsight_core.progress import finish
from tests import prep_oracle
from tests.graphs import graph_of, planted_edges, small_graphs
from tests.walks import count_matrix, fitted, two_way_counts

SHOP = graph_of(planted_edges())


def score(queries, source, target):
    return queries.relevance(queries.graph.node(source), queries.graph.node(target), Scoring()).score


def members(edge_type, group, users):
    return [(f"user:{user}", edge_type, f"{edge_type}:{group}") for user in users]


def all_loads(graph, pair):
    """Of every connected pair."""
    counts = np.stack([two_way_counts(graph, metapath) for metapath in pair.metapaths], axis=-1)
    loads = counts / np.outer(pair.sides[0].visibilities.astype(float), pair.sides[-1].visibilities)[..., None]
    loads = loads[np.triu_indices(len(loads), 1)] if len(pair.sides) == 1 else loads.reshape(-1, loads.shape[-1])
    return loads[loads.any(axis=1)]


def fitted_on_all(graph, texts, seed=0, sample_size=10**6, steps=1e12):
    metapaths = [parse_metapath(graph.schema, text) for text in texts]
    types, allowance = (metapaths[0].source_type, metapaths[0].target_type), Allowance(0, steps, sample_size)
    return fit_pair(graph, types, metapaths, PrepConfig(), allowance, np.random.default_rng(seed))


@given(small_graphs(), st.booleans(), st.booleans(), st.booleans())
def test_the_objective_never_rises(graph, visibility, selectivity, synergy):
    for pair in fitted(graph, visibility=visibility, selectivity=selectivity, synergy=synergy).model.pairs:
        assert np.all(np.diff(pair.objective) <= 1e-7)
        assert_allclose(pair.patterns.sum(axis=1), 1)
        assert np.all(np.isfinite(pair.weights) & (pair.weights > 0))
        assert all(side.visibilities.min() >= 1 for side in pair.sides)


@given(small_graphs())
def test_the_reported_objective_is_that_of_all_pairs_on_a_small_graph(graph):
    for pair in fitted(graph, max_hops=3, max_metapaths=6).model.pairs:
        if pair.metapaths:
            loads = all_loads(graph, pair)
            assert_allclose(pair.connected_pairs, (loads > 0).sum(axis=0))
            corners = prep_oracle.best_corners(loads, pair.selectivities, pair.patterns)
            expected = prep_oracle.objective(loads, pair.selectivities, corners, pair.patterns)
            expected += sum(side.visibilities.sum() for side in pair.sides)
            assert pair.objective[-1] == pytest.approx(expected, rel=1e-3, abs=1e-3)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "texts",
    [["user-user", "user-item-user", "user-user-item-user"], ["item-user", "item-user-user", "item-brand-item-user"]],
)
def test_the_fit_is_at_least_as_good_as_projected_gradient(texts, seed):
    graph, rng = graph_of(planted_edges(users=40, items=24, per_user=4, seed=seed)), np.random.default_rng(seed)
    pair = fitted_on_all(graph, texts, seed)
    loads, floor = all_loads(graph, pair), FLOOR / len(texts)
    corners = prep_oracle.best_corners(loads, pair.selectivities, pair.patterns)
    ours = prep_oracle.objective(loads, pair.selectivities, corners, pair.patterns)

    patterns = prep_oracle.onto_simplex(np.vstack([np.eye(3), rng.dirichlet(np.ones(3), 5)]), floor)
    assert ours <= prep_oracle.descend(loads, rng.dirichlet(np.ones(8), len(loads)), patterns, floor)
    assert ours <= prep_oracle.descend(loads, corners, pair.patterns, floor) + 1e-3 * len(loads)


@pytest.mark.parametrize("texts", [["user-item-user", "user-user-item-user"], ["item-user", "item-user-item-user"]])
def test_visibilities_are_a_stationary_point_over_all_pairs(texts):
    pair = fitted(SHOP, metapaths=texts, synergy=False).model.pairs[0]
    paths = sum(
        weight * two_way_counts(SHOP, each) for weight, each in zip(pair.weights[0], pair.metapaths, strict=True)
    )
    if len(pair.sides) == 1:
        np.fill_diagonal(paths, 0)
    sources, targets = pair.sides[0].visibilities, pair.sides[-1].visibilities
    assert_allclose(sources**2, paths @ (1 / targets), rtol=0.01)
    assert_allclose(targets**2, paths.T @ (1 / sources), rtol=0.01)


@pytest.mark.parametrize("steps", [1e12, 2e6])
def test_a_sample_stands_in_for_all_pairs(steps):
    texts = ["user-item-user", "user-user-item-user", "user-item-brand-item-user"]
    graph = graph_of(planted_edges(users=400, items=200))
    exact, sampled = fitted_on_all(graph, texts, sample_size=10**7), fitted_on_all(graph, texts, 0, 20_000, steps)
    assert not np.array_equal(sampled.connected_pairs, exact.connected_pairs)
    assert_allclose(sampled.connected_pairs, exact.connected_pairs, rtol=0.05)
    assert_allclose(sampled.sides[0].visibilities, exact.sides[0].visibilities, rtol=0.1)
    for measure, weights in exact.baseline_weights.items():
        assert_allclose(sampled.baseline_weights[measure]["sd"], weights["sd"], rtol=0.06)


def test_cycles_past_the_budget_are_estimated_without_bias():
    graph = graph_of(planted_edges(users=400, items=400, per_user=3))
    metapath = parse_metapath(graph.schema, "user-item-user-item-user")
    exact = count_matrix(graph, metapath).diagonal()
    assert_array_equal(cycle_counts(Costs(graph), metapath, 1e12, np.random.default_rng(0)), exact)
    estimates = [cycle_counts(Costs(graph), metapath, 0, np.random.default_rng(seed)).sum() for seed in range(10)]
    assert np.mean(estimates) == pytest.approx(exact.sum(), rel=0.06)


def test_visibility_discounts_a_node_that_is_joined_to_everyone():
    edges = [edge for club in range(12) for edge in members("club", club, [f"{club}a", f"{club}b", f"{club}c", "busy"])]
    full, ablated = (fitted(graph_of(edges), visibility=on) for on in (True, False))
    assert score(full, "user:0a", "user:0b") > 2 * score(full, "user:0a", "user:busy")
    assert score(ablated, "user:0a", "user:0b") == score(ablated, "user:0a", "user:busy")


def test_selectivity_favours_a_meta_path_whose_paths_are_scarce():
    # Users 0-9 share all six tags and users 10-19 six others. The two halves share only streets, and one more tag.
    edges = [edge for tag in range(12) for edge in members("tag", tag, range(tag % 2 * 10, tag % 2 * 10 + 10))]
    edges += [edge for user in range(10) for edge in members("street", user, [user, 10 + user])]
    edges += [edge for user in range(10) for edge in members("tag", f"x{user}", [user, 10 + (user + 1) % 10])]
    options = {"metapaths": ["user-tag-user", "user-street-user"], "synergy": False}
    full, ablated = (fitted(graph_of(edges), selectivity=on, **options) for on in (True, False))
    assert score(full, "user:0", "user:10") > 3 * score(full, "user:0", "user:11")
    assert score(ablated, "user:0", "user:10") == pytest.approx(score(ablated, "user:0", "user:11"))


def test_synergy_favours_meta_paths_that_seldom_occur_together():
    # Schoolmates nearly always share a town, and seldom a hobby. Users a and b do the reverse.
    edges = [
        edge for kind in ("school", "town") for n in range(40) for edge in members(kind, n, range(5 * n, 5 * n + 5))
    ]
    edges += [edge for n in range(40) for edge in members("hobby", n, range(n, 200, 40))]
    edges += members("school", "x", "ab") + members("hobby", "x", "ab")
    options = {"metapaths": ["user-school-user", "user-town-user", "user-hobby-user"], "visibility": False}
    full, ablated = (fitted(graph_of(edges), synergy=on, **options) for on in (True, False))
    assert score(full, "user:a", "user:b") > 1.05 * score(full, "user:0", "user:1")
    untempered = fitted(graph_of(edges), synergy_strength=1, **options)
    assert score(untempered, "user:a", "user:b") > 1.3 * score(untempered, "user:0", "user:1")
    assert score(ablated, "user:a", "user:b") == pytest.approx(score(ablated, "user:0", "user:1"))


def test_meta_paths_are_found_for_each_type_and_each_two_joined_types():
    found = {pair.types: set(pair.metapaths) for pair in fitted(SHOP).model.pairs}
    assert set(found) == {("brand", "brand"), ("brand", "item"), ("item", "item"), ("item", "user"), ("user", "user")}
    for text in ("item-user", "item-user-item-user", "item-brand-item-user", "user-item-brand-item-user"):
        metapath = parse_metapath(SHOP.schema, text)
        assert metapath in found[metapath.source_type, metapath.target_type]
    # Each item has one brand, so brand-item-brand leads nowhere.
    assert parse_metapath(SHOP.schema, "brand-item-brand-item") not in found["brand", "item"]
    for metapaths in found.values():
        assert all(one != other.reversed(SHOP.schema) for one, other in combinations(metapaths, 2))


def test_the_budgets_bound_what_is_found():
    lengths = {pair.types: list(map(len, pair.metapaths)) for pair in fitted(SHOP, pair_budget=0).model.pairs}
    assert lengths["user", "user"] == [1, 2, 2]
    assert lengths["brand", "brand"] == [4]
    assert max(len(pair.metapaths) for pair in fitted(SHOP, max_metapaths=2).model.pairs) == 2
    assert max(len(each) for pair in fitted(SHOP, max_hops=2).model.pairs for each in pair.metapaths) == 2


def test_given_meta_paths_are_fitted_alone_and_once_each():
    texts = ["user-item", "item-user", "brand-item-brand", "user-item-user-item-brand-item-user-item-user"]
    described = fitted(SHOP, metapaths=texts, type_pairs=[("user", "brand")]).describe()
    assert [(pair.source_type, pair.target_type, len(pair.dropped)) for pair in described] == [
        ("brand", "brand", 1),
        ("brand", "user", 0),
        ("item", "user", 0),
        ("user", "user", 0),
    ]
    assert [len(pair.metapaths) for pair in described[2:]] == [1, 1]
    assert described[1].metapaths[0].metapath == "(brand)-[made_by]-(item)-[bought]-(user)"


def test_a_bad_option_names_what_exists():
    with pytest.raises(InvalidInput, match=r"no hop user-brand; from user there are .*bought"):
        PrepConfig(metapaths=["user-brand-user"]).check(SHOP.schema)
    with pytest.raises(InvalidInput, match="choose from brand, item, user"):
        PrepConfig(type_pairs=[("user", "shop")]).check(SHOP.schema)


def test_ignored_edge_types_are_not_walked():
    graph = SHOP.without(["friend", "made_by"])
    assert {hop.edge_type for pair in fitted(graph).model.pairs for m in pair.metapaths for hop in m.hops} == {"bought"}
    assert fitted(graph, metapaths=["user-user"]).describe()[0].dropped == ["(user)-[friend]-(user)"]


def test_200_edge_types_give_a_bounded_model():
    rng = np.random.default_rng(0)
    edges = [
        (f"a:{one}", f"e{kind}", f"a:{other}") for kind in range(200) for one, other in rng.integers(30, size=(4, 2))
    ]
    (pair,) = fitted(graph_of(edges)).model.pairs
    assert len(pair.metapaths) == PrepConfig().max_metapaths


def test_a_few_shared_addresses_are_found_among_many_private_ones():
    edges = [(f"user:{user}", "has", f"address:{max(user, 1)}") for user in range(20_000)]
    (pair,) = fitted(graph_of(edges), metapaths=["user-address-user"], sample_size=1000).model.pairs
    assert pair.connected_pairs.tolist() == [1]


def test_a_model_is_the_same_on_any_number_of_threads_and_survives_packing():
    steps = []
    one, two = (finish(fit(SHOP, PrepConfig(), np.random.default_rng(1), threads), steps.append) for threads in (1, 2))
    assert steps[-1].fraction == 1
    (outline, arrays), (other_outline, other_arrays) = pack(one), pack(two)
    assert outline == other_outline
    assert all(map(np.array_equal, arrays, other_arrays))
    opened = unpack(PrepModel, json.loads(json.dumps(outline)), arrays)
    assert score(PrepQueries(opened, SHOP), "user:0", "item:4") == score(PrepQueries(one, SHOP), "user:0", "item:4") > 0


def test_only_the_pairs_of_types_with_the_most_edges_are_found(monkeypatch):
    monkeypatch.setattr("hinsight_core.prep.discovery._MOST_FOUND_PAIRS", 3)
    edges = [(f"item:{at}", f"has{kind}", f"kind{kind}:{at % 2}") for kind in range(6) for at in range(3 + kind)]
    pairs = fitted(graph_of(edges), type_pairs=[("kind0", "item")]).model.pairs
    assert {pair.types for pair in pairs} == {
        ("item", "item"),
        ("item", "kind5"),
        ("kind5", "kind5"),
        ("item", "kind0"),
    }


def test_a_long_meta_path_is_not_found_where_it_would_make_lists_slow():
    edges = [(f"user:{at}", "bought", f"item:{(at + more) % 50}") for at in range(200) for more in range(3)]
    graph = graph_of(edges + [(f"user:{at}", "lives_in", f"city:{at % 2}") for at in range(200)])
    for budget, lengths in ((100_000, [2, 4]), (500, [2])):
        assert list(map(len, fitted(graph, list_budget=budget).model.by_types["item", "item"].metapaths)) == lengths
