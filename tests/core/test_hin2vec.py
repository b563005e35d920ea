import numpy as np
import pytest
from hypothesis import given, settings
from numpy.testing import assert_array_equal
from pydantic import ValidationError

from hinsight_core.errors import InvalidInput, TrainingFailed
from hinsight_core.graph.metapath import parse_metapath
from hinsight_core.hin2vec.config import MOST_METAPATHS, Hin2VecConfig
from hinsight_core.hin2vec.popularity import recent_degrees
from hinsight_core.hin2vec.training import train
from hinsight_core.hin2vec.vectors import NodeVectors
from hinsight_core.progress import finish
from tests.graphs import graph_of, planted_edges, small_graphs

SHOP = graph_of(planted_edges())


def fit(graph, seed=0, threads=1, **options):
    config = Hin2VecConfig(**{"dimensions": 8} | options)
    return finish(train(graph, config, np.random.default_rng(seed), threads))


def vectors_of(embedding, graph, node_type, ids):
    rows = np.array([graph.nodes[node_type].row(str(each)) for each in ids], np.int32)
    return NodeVectors(embedding, graph).of(node_type, rows)


def same_group(embedding, graph, users=range(120)):
    """The share of the five nearest users that are in a user's planted group."""
    vectors = vectors_of(embedding, graph, "user", range(120))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    nearest = np.argsort(-vectors[users] @ vectors.T, axis=1)[:, 1:6]
    return np.mean(nearest % 4 == np.array(users)[:, None] % 4)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"threads": 2},
        {"start": "random"},
        {"start": "random", "threads": 2},
        {"start": "random", "gate": "sigmoid", "steady_gates": False},
        {"start": "random", "matrices": "separate", "replace": "either"},
        {"start": "random", "negative_types": "any", "cycles": "keep", "filter_hops": 1},
        {"start": "random", "metapaths": ["user-item", "user-item-user"]},
        {"preset": "paper", "dimensions": 32, "walk_length": 400},
        {"matrices": "separate", "dimensions": 33},
    ],
    ids=str,
)
def test_planted_groups_are_found(options):
    assert same_group(fit(SHOP, **options), SHOP) > 0.95


def skewed_shop():
    """Items have one of four tastes and very uneven sales. Returns the graph and each item's taste and sales by row."""
    rng = np.random.default_rng(0)
    users = rng.integers(300, size=12_000)
    tastes = np.where(rng.random(len(users)) < 0.8, users % 4, rng.integers(4, size=len(users)))
    items = (1000 * rng.random(len(users)) ** 10).astype(int) * 4 + tastes
    graph = graph_of([(f"user:{user}", "bought", f"item:{item}") for user, item in zip(users, items, strict=True)])
    rows = np.arange(len(graph.nodes["item"]), dtype=np.int32)
    return graph, np.array(graph.nodes["item"].ids(rows), int) % 4, graph.degrees(1)


def test_descent_improves_the_neighbours_of_the_start():
    graph, tastes, sales = skewed_shop()
    asked = np.flatnonzero(sales >= 10)

    def shared_demand(**options):
        """How much the buyers of an item want its neighbours."""
        embedding = fit(graph, dimensions=128, popularity=0, **options)
        units = (embedding.vectors / embedding.lengths[:, None])[embedding.span("item")]
        nearest = np.argsort(-units[asked] @ units.T, axis=1)[:, 1:11]
        return np.mean((tastes[nearest] == tastes[asked, None]) * sales[nearest])

    assert shared_demand() > 1.2 * shared_demand(learning_rate=1e-6)


def test_an_item_with_one_buyer_is_not_nearer_than_one_that_shares_three():
    baskets = {"A1": "s0 s1 s2 a0 a1 a2 a3", "A2": "s0 s1 s2 b0 b1 b2 b3", "rare": "a0"}
    graph = graph_of(
        [(f"user:{u}", "bought", f"item:{item}") for item, users in baskets.items() for u in users.split()]
    )
    vectors = vectors_of(fit(graph, dimensions=128), graph, "item", baskets)
    _, shared, rare = vectors @ vectors[0] / np.linalg.norm(vectors, axis=1)
    assert shared > 1.1 * rare


def test_logits_of_a_hop_rank_what_a_user_is_likely_to_buy_above_the_bare_products():
    graph, tastes, sales = skewed_shop()
    vectors, rows = NodeVectors(fit(graph, dimensions=32), graph), np.arange(len(sales), dtype=np.int32)
    users = np.array([graph.node(f"user:{user}").row for user in range(0, 300, 4)], np.int32)

    def demand(scores):
        top = np.argsort(graph.matrix(0)[users].toarray() * 1e9 - scores, axis=1)[:, :10]
        return np.mean((tastes[top] == 0) * sales[top])

    logits = np.array([vectors.logits(graph.schema.hops[0], user, rows[:0], rows) for user in users])
    assert demand(logits) > 1.3 * demand(vectors.of("user", users)[:, :-1] @ vectors.of("item", rows)[:, :-1].T)
    history = rows[(tastes == 2) & (sales > 3) & (sales < 20)]
    visitor = vectors.logits(graph.schema.hops[0], None, history, rows)
    assert np.mean(tastes[np.argsort(-visitor)[:20]] == 2) > 0.7


@pytest.mark.parametrize("times", ["in order", "shuffled", "all one"])
def test_popularity_is_recent_only_where_that_foretells_the_latest_events(times):
    rng, at = np.random.default_rng(0), np.arange(6000)
    items = np.where(at < 5300, rng.integers(100, size=len(at)), 100 + rng.integers(50, size=len(at)))
    when = {"in order": at, "shuffled": rng.permutation(at), "all one": 0 * at}[times]
    graph = graph_of([(f"user:{user}", "saw", f"item:{items[user]}", 1, when[user]) for user in at])
    degrees, old, new = recent_degrees(graph, graph.schema.hops[0]), graph.node("item:0"), graph.node("item:100")
    if times == "in order":
        assert degrees[new.row] > 5 * degrees[old.row]
    else:
        assert_array_equal(degrees, graph.degrees(1))


def test_a_preset_gives_way_to_the_options_beside_it():
    config = Hin2VecConfig(preset="paper", walk_length=64)
    assert (config.start, config.offset, config.walk_length) == ("random", False, 64)
    assert Hin2VecConfig.model_validate(config.model_dump()) == config


def test_progress_rises_and_the_loss_falls():
    steps = []
    config = Hin2VecConfig(start="random", walks_per_node=100, max_hops=2)
    finish(train(SHOP, config, np.random.default_rng(0), 1), steps.append)
    fractions, losses = [step.fraction for step in steps], [step.loss for step in steps if step.loss]
    assert fractions == sorted(fractions)
    assert 0.9 < fractions[-1] <= 1
    assert losses[-1] < losses[0] < np.log(6) + 5 * np.log(1.2)


def test_one_thread_and_a_seed_give_the_same_vectors_in_any_row_order():
    edges = planted_edges()
    shuffled = graph_of([edges[at] for at in np.random.default_rng(0).permutation(len(edges))])
    assert_array_equal(fit(shuffled).vectors, fit(SHOP).vectors)
    assert not np.array_equal(fit(SHOP, seed=1).vectors, fit(SHOP).vectors)


@settings(max_examples=30)
@given(small_graphs())
def test_just_the_nodes_with_a_walked_edge_get_a_vector(graph):
    embedding = fit(graph, dimensions=128)
    assert np.isfinite(embedding.vectors).all()
    for node_type, nodes in graph.nodes.items():
        degrees = sum((graph.degrees(hop.number) for hop in graph.schema.hops_from[node_type]), np.zeros(len(nodes)))
        assert_array_equal(embedding.lengths[embedding.span(node_type)] > 0.01, degrees > 0)


@pytest.mark.parametrize(
    "edges",
    [
        [("a:1", "follows", "a:2")],
        [("a:1", "follows", "a:1")],
        [("a:1", "paid", "b:1", 1e9), ("a:2", "paid", "b:1", 0.001)],
        [("a:1", "paid", "b:1", 3e38), ("a:1", "paid", "b:2", 3e38), ("a:2", "paid", "b:1", 1e-38)],
        [(f"user:{at}", "lives_in", "city:1") for at in range(3000)],
    ],
    ids=["one edge", "self-loop", "uneven weights", "extreme weights", "hub"],
)
@pytest.mark.parametrize("damp_weights", [True, False])
def test_awkward_graphs_train(edges, damp_weights):
    embedding = fit(graph_of(edges, directed=["follows"], lone=["z:lone"]), damp_weights=damp_weights)
    assert (embedding.lengths[:-1] > 0).all()
    assert embedding.lengths[-1] == 0


def test_metapaths_stay_bounded_with_many_edge_types():
    ends = np.random.default_rng(0).integers(100, size=(2000, 2))
    graph = graph_of([(f"a:{one}", f"kind{at % 200}", f"a:{other}") for at, (one, other) in enumerate(ends)])
    embedding = fit(graph)
    assert len(embedding.paths) == MOST_METAPATHS
    assert embedding.path_counts[-1] > 0


def test_directed_edges_keep_their_direction_in_metapaths():
    graph = graph_of([("p:1", "cites", "p:2"), ("p:3", "cites", "p:2")], directed=["cites"])
    listed = {each.metapath for each in fit(graph).describe(graph.schema)}
    assert listed == {"(p)-[cites]->(p)", "(p)<-[cites]-(p)", "(p)-[cites]->(p)<-[cites]-(p)"}


def test_given_metapaths_are_the_only_ones_learned():
    embedding = fit(SHOP, metapaths=["item-user-item"])
    assert [each.metapath for each in embedding.describe(SHOP.schema)] == ["(item)-[bought]-(user)-[bought]-(item)"]
    assert not embedding.lengths[embedding.span("brand")].any()
    with pytest.raises(InvalidInput, match="did not learn"):
        embedding.gated(embedding.vectors[0], parse_metapath(SHOP.schema, "user-user"), SHOP.schema)


def test_gates_tell_apart_two_metapaths_between_the_same_types():
    """People work with those of their firm, and play with those of their club."""
    rng, people = np.random.default_rng(0), np.arange(400)
    groups = {"works_with": people % 5, "plays_with": people // 5 % 5}
    edges = [
        (f"person:{one}", name, f"person:{other}")
        for name, group in groups.items()
        for one in people
        for other in rng.choice(people[group == group[one]], 8)
    ]
    graph = graph_of(edges)
    embedding = fit(graph, dimensions=32)
    vectors = vectors_of(embedding, graph, "person", people)
    for name, other_name in (list(groups), list(groups)[::-1]):
        path = parse_metapath(graph.schema, f"(person)-[{name}]-(person)")
        logits = embedding.gated(vectors, path, graph.schema) @ vectors.T
        own, other = (np.equal.outer(groups[each], groups[each]) for each in (name, other_name))
        assert np.mean(logits[own & ~other] > rng.permutation(logits[other & ~own])) > 0.8


@pytest.mark.parametrize("learning_rate", [5, 1000])
def test_divergence_fails_with_its_remedy(learning_rate):
    with pytest.raises(TrainingFailed, match=r"Lower hin2vec\.learning_rate"):
        fit(SHOP, learning_rate=learning_rate)


@pytest.mark.parametrize("options", [{"dimensions": 1}, {"learning_rate": float("nan")}, {"metapaths": []}, {"hop": 2}])
def test_impossible_options_are_refused(options):
    with pytest.raises(ValidationError):
        Hin2VecConfig(**options)


def test_a_bad_metapath_names_the_hops_that_exist():
    with pytest.raises(InvalidInput, match=r"no hop user-brand.*\(user\)-\[bought\]-\(item\)"):
        Hin2VecConfig(metapaths=["user-brand"]).check(SHOP.schema)


@pytest.mark.parametrize("options", [{}, {"metapaths": ["user-item-brand-item-user"], "max_hops": 1}])
def test_walks_must_be_long_enough_for_the_metapaths(options):
    with pytest.raises(InvalidInput, match="3 steps holds no meta-path of 4 hops"):
        fit(SHOP, walk_length=3, **options)
